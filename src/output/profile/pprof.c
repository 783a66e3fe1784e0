/* pprof's profile.proto. Its few messages need only two of the protocol buffers' encodings. */
#include "output/profile/profile.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,

	ID = 1, /* of a mapping, a location or a function */

	TYPE_NAME = 1,
	TYPE_UNIT,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL,
	LABEL_KEY = 1,
	LABEL_STRING,
	LABEL_NUMBER,
	LABEL_UNIT,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

struct encoder {
	const struct profile *profile;
	struct text *out;
	struct map strings, mappings; /* each to its number, plus 1 for a string */
};

static void put_varint(struct text *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		text_putc(out, number | 0x80);
	text_putc(out, number);
}

static void put_number(struct text *out, unsigned field, uint64_t number)
{
	put_varint(out, field << 3);
	put_varint(out, number);
}

static void put_bytes(struct text *out, unsigned field, const void *bytes, size_t size)
{
	put_varint(out, field << 3 | 2);
	put_varint(out, size);
	text_append(out, bytes, size);
}

/* Frees the message. */
static void put_message(struct text *out, unsigned field, struct text *message)
{
	put_bytes(out, field, message->bytes, message->length);
	text_free(message);
}

/* Fields may come in any order, so a new string goes straight into the table. */
static uint64_t string_number(struct encoder *encoder, const char *string)
{
	void **slot = map_slot(&encoder->strings, string, strlen(string));

	if (!*slot) {
		*slot = (void *)encoder->strings.entries.count;
		put_bytes(encoder->out, PROFILE_STRING, string, strlen(string));
	}
	return (uintptr_t)*slot - 1;
}

static uint64_t mapping_number(struct encoder *encoder, const char *module)
{
	void **slot = map_slot(&encoder->mappings, module, strlen(module));
	struct text mapping = { 0 };

	if (!*slot) {
		*slot = (void *)encoder->mappings.entries.count;
		put_number(&mapping, ID, (uintptr_t)*slot);
		put_number(&mapping, MAPPING_FILE, string_number(encoder, module));
		put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
		put_message(encoder->out, PROFILE_MAPPING, &mapping);
	}
	return (uintptr_t)*slot;
}

static void put_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
	struct text type = { 0 };

	put_number(&type, TYPE_NAME, string_number(encoder, name));
	put_number(&type, TYPE_UNIT, string_number(encoder, unit));
	put_message(encoder->out, field, &type);
}

static void put_frame(struct encoder *encoder, const struct profile_frame *frame)
{
	struct text function = { 0 }, line = { 0 }, location = { 0 };

	put_number(&function, ID, frame->index + 1);
	put_number(&function, FUNCTION_NAME, string_number(encoder, frame->function));
	put_number(&function, FUNCTION_FILE, string_number(encoder, frame->file));
	put_message(encoder->out, PROFILE_FUNCTION, &function);

	put_number(&line, LINE_FUNCTION, frame->index + 1);
	put_number(&line, LINE_NUMBER, frame->line);
	put_number(&location, ID, frame->index + 1);
	if (*frame->module)
		put_number(&location, LOCATION_MAPPING, mapping_number(encoder, frame->module));
	put_message(&location, LOCATION_LINE, &line);
	put_message(encoder->out, PROFILE_LOCATION, &location);
}

static bool is_sampled(const struct profile *profile)
{
	return !profile->is_off_cpu && !profile->summed;
}

/* pprof drops a label whose number is 0, unless it has a unit. Its default unit is the key. */
static void put_label(struct encoder *encoder, struct text *sample,
		      const struct profile_label *label)
{
	struct text message = { 0 };

	put_number(&message, LABEL_KEY, string_number(encoder, label->key));
	if (label->string)
		put_number(&message, LABEL_STRING, string_number(encoder, label->string));
	else if (label->number)
		put_number(&message, LABEL_NUMBER, label->number);
	else
		put_number(&message, LABEL_UNIT, string_number(encoder, label->key));
	put_message(sample, SAMPLE_LABEL, &message);
}

/* The process is a label, which pprof can filter by, and not a frame. */
static void put_sample(struct encoder *encoder, const struct profile_part *part)
{
	const struct profile_sample *sample = part->sample;
	struct text message = { 0 }, locations = { 0 };
	bool has_process = sample->frames[0]->kind == PROFILE_PROCESS;

	for (size_t i = sample->count; i-- > has_process;)
		put_varint(&locations, sample->frames[i]->index + 1);
	put_message(&message, SAMPLE_LOCATIONS, &locations);
	put_number(&message, SAMPLE_VALUE, part->weight);
	if (is_sampled(encoder->profile))
		put_number(&message, SAMPLE_VALUE, part->weight * encoder->profile->period);
	if (has_process)
		put_label(encoder, &message,
			  &(struct profile_label){ "process", sample->frames[0]->function });
	for (size_t i = 0; i < part->label_count; i++)
		put_label(encoder, &message, part->labels[i]);
	put_message(encoder->out, PROFILE_SAMPLE, &message);
}

void profile_write_pprof(const struct profile *profile, struct text *out)
{
	struct encoder encoder = { profile, out };
	const char *measure = profile->summed ?: profile->is_off_cpu ? "off_cpu" : "cpu";
	const char *unit = profile->summed ? "count" : "nanoseconds";

	string_number(&encoder, "");
	if (is_sampled(profile))
		put_type(&encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
	put_type(&encoder, PROFILE_SAMPLE_TYPE, measure, unit);
	put_type(&encoder, PROFILE_PERIOD_TYPE, measure, unit);
	put_number(out, PROFILE_PERIOD, is_sampled(profile) ? profile->period : 1);
	put_number(out, PROFILE_TIME, profile->start);
	put_number(out, PROFILE_DURATION, profile->duration);
	map_for_each(entry, &profile->frames) {
		if (((const struct profile_frame *)entry->value)->kind != PROFILE_PROCESS)
			put_frame(&encoder, entry->value);
	}
	map_for_each(entry, &profile->parts)
		put_sample(&encoder, entry->value);
	map_free(&encoder.strings);
	map_free(&encoder.mappings);
}

/*
 * Writes pprof's profile.proto. A location that lacks a name has no line, and its mapping does not
 * claim to have functions. That is how pprof and the stores of profiles know what to look up.
 * If it fetched the profile over HTTP, pprof also asks that server, at /debug/pprof/symbol.
 */
#include "output/profile/pprof_fields.h"
#include "output/profile/profile.h"
#include "output/profile/protobuf.h"

/* What the locations of a mapping have, and how much was spent in them. */
struct mapping_use {
	const struct profile_mapping *mapping;
	bool lacks_names, has_lines;
	uint64_t weight;
	const struct profile_part *counted_in;
};

struct encoder {
	const struct profile *profile;
	struct text *out;
	struct map strings, functions; /* each to its number, plus 1 for a string */
};

/* Fields may come in any order, so a new string goes straight into the table. */
static void put_string(struct encoder *encoder, struct text *message, unsigned field,
		       const char *string)
{
	void **slot = map_slot(&encoder->strings, string, strlen(string));

	if (!*slot) {
		*slot = (void *)encoder->strings.entries.count;
		protobuf_put_string(encoder->out, PPROF_STRING, string);
	}
	protobuf_put_optional(message, field, (uintptr_t)*slot - 1);
}

static void put_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
	struct text type = { 0 };

	put_string(encoder, &type, TYPE_NAME, name);
	put_string(encoder, &type, TYPE_UNIT, unit);
	protobuf_put_message(encoder->out, field, &type);
}

/*
 * `go tool pprof` would take offsets in a file for its addresses, and give wrong names. So a file
 * that could not be read keeps its placeholders, which only `dowse symbolize` replaces.
 */
static bool is_left_to_name(const struct profile_location *location)
{
	return location->mapping && location->mapping->layout == LAYOUT_LINKED &&
	       location->count == 1 && !location->frames[0]->line &&
	       !profile_frame_has_name(location->frames[0]);
}

static void note_uses(const struct profile_part *part, struct mapping_use *uses)
{
	for (size_t i = 0; i < part->location_count; i++) {
		const struct profile_location *location = part->locations[i];

		if (!location->mapping)
			continue;

		struct mapping_use *use = &uses[location->mapping->index];

		use->lacks_names |= is_left_to_name(location);
		use->has_lines |= location->frames[0]->line != 0;
		use->weight += use->counted_in == part ? 0 : part->weight;
		use->counted_in = part;
	}
}

static bool is_program(const struct profile_mapping *mapping)
{
	const char *name = basename(mapping->path);

	return mapping->layout != LAYOUT_NONE && *name != '[' && !strstr(name, ".so") &&
	       !strstr(name, ".ko");
}

/* pprof takes the first mapping for the program that is named on its command line. */
static int compare_uses(const void *left, const void *right)
{
	const struct mapping_use *a = left, *b = right;

	if (is_program(a->mapping) != is_program(b->mapping))
		return is_program(a->mapping) ? -1 : 1;
	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->mapping->index < b->mapping->index ? -1 : 1;
}

static void put_mapping(struct encoder *encoder, const struct mapping_use *use)
{
	const struct profile_mapping *mapping = use->mapping;
	bool has_lines = !use->lacks_names && use->has_lines;
	struct text message = { 0 };

	protobuf_put_integer(&message, MAPPING_ID, mapping->index + 1);
	protobuf_put_optional(&message, MAPPING_START, mapping->start);
	protobuf_put_optional(&message, MAPPING_LIMIT, mapping->limit);
	protobuf_put_optional(&message, MAPPING_OFFSET, mapping->offset);
	put_string(encoder, &message, MAPPING_FILE, mapping->path);
	put_string(encoder, &message, MAPPING_BUILD_ID, mapping->build_id);
	protobuf_put_optional(&message, MAPPING_HAS_FUNCTIONS, !use->lacks_names);
	protobuf_put_optional(&message, MAPPING_HAS_FILES, has_lines);
	protobuf_put_optional(&message, MAPPING_HAS_LINES, has_lines);
	protobuf_put_optional(&message, MAPPING_HAS_INLINED, has_lines);
	protobuf_put_optional(&message, MAPPING_IS_LINKED, mapping->layout == LAYOUT_LINKED);
	protobuf_put_message(encoder->out, PPROF_MAPPING, &message);
}

static void put_mappings(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	size_t count = profile->mappings.entries.count;
	AUTO_FREE struct mapping_use *uses = xcalloc(count + 1, sizeof(*uses));

	for (size_t i = 0; i < count; i++)
		uses[i].mapping = profile->mappings.entries.items[i].value;
	map_for_each(entry, &profile->parts)
		note_uses(entry->value, uses);
	qsort(uses, count, sizeof(*uses), compare_uses);
	for (size_t i = 0; i < count; i++)
		put_mapping(encoder, &uses[i]);
}

static uint64_t function_id(struct encoder *encoder, const struct profile_frame *frame)
{
	AUTO_FREE char *key = xasprintf("%s\n%s", frame->function, frame->file);
	void **slot = map_slot(&encoder->functions, key, strlen(key));
	struct text message = { 0 };

	if (!*slot) {
		*slot = (void *)encoder->functions.entries.count;
		protobuf_put_integer(&message, FUNCTION_ID, (uintptr_t)*slot);
		put_string(encoder, &message, FUNCTION_NAME, frame->function);
		put_string(encoder, &message, FUNCTION_FILE, frame->file);
		protobuf_put_message(encoder->out, PPROF_FUNCTION, &message);
	}
	return (uintptr_t)*slot;
}

static void put_lines(struct encoder *encoder, struct text *message,
		      const struct profile_location *location)
{
	for (size_t i = location->count; i--;) {
		struct text line = { 0 };

		protobuf_put_integer(&line, LINE_FUNCTION,
				     function_id(encoder, location->frames[i]));
		protobuf_put_optional(&line, LINE_NUMBER, location->frames[i]->line);
		protobuf_put_message(message, LOCATION_LINE, &line);
	}
}

static void put_location(struct encoder *encoder, const struct profile_location *location)
{
	enum profile_frame_kind kind = location->frames[0]->kind;
	struct text message = { 0 };

	if (kind == PROFILE_PROCESS)
		return;
	protobuf_put_integer(&message, LOCATION_ID, location->index + 1);
	if (location->mapping)
		protobuf_put_integer(&message, LOCATION_MAPPING, location->mapping->index + 1);
	protobuf_put_optional(&message, LOCATION_ADDRESS, location->address);
	if (is_left_to_name(location))
		protobuf_put_optional(&message, LOCATION_FUNCTION_START, location->function_start);
	else
		put_lines(encoder, &message, location);
	if (kind != PROFILE_USER)
		protobuf_put_integer(&message, LOCATION_KIND, kind);
	protobuf_put_message(encoder->out, PPROF_LOCATION, &message);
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

	put_string(encoder, &message, LABEL_KEY, label->key);
	if (label->string)
		put_string(encoder, &message, LABEL_STRING, label->string);
	else if (label->number)
		protobuf_put_integer(&message, LABEL_NUMBER, label->number);
	else
		put_string(encoder, &message, LABEL_UNIT, label->key);
	protobuf_put_message(sample, SAMPLE_LABEL, &message);
}

/* The process is a label, which pprof can filter by, and not a frame. */
static void put_sample(struct encoder *encoder, const struct profile_part *part)
{
	const struct profile_frame *root = part->locations[0]->frames[0];
	struct text message = { 0 }, locations = { 0 };
	bool has_process = root->kind == PROFILE_PROCESS;

	for (size_t i = part->location_count; i-- > has_process;)
		protobuf_put_varint(&locations, part->locations[i]->index + 1);
	protobuf_put_message(&message, SAMPLE_LOCATIONS, &locations);
	protobuf_put_integer(&message, SAMPLE_VALUE, part->weight);
	if (is_sampled(encoder->profile))
		protobuf_put_integer(&message, SAMPLE_VALUE,
				     part->weight * encoder->profile->period);
	if (has_process)
		put_label(encoder, &message, &(struct profile_label){ "process", root->function });
	for (size_t i = 0; i < part->label_count; i++)
		put_label(encoder, &message, part->labels[i]);
	protobuf_put_message(encoder->out, PPROF_SAMPLE, &message);
}

void profile_write_pprof(const struct profile *profile, struct text *out)
{
	struct encoder encoder = { profile, out };
	const char *measure = profile->summed ?: profile->is_off_cpu ? "off_cpu" : "cpu";
	const char *unit = profile->summed ? "count" : "nanoseconds";

	put_string(&encoder, out, PPROF_DEFAULT_SAMPLE_TYPE, ""); /* must be the first string */
	if (is_sampled(profile))
		put_type(&encoder, PPROF_SAMPLE_TYPE, "samples", "count");
	put_type(&encoder, PPROF_SAMPLE_TYPE, measure, unit);
	put_type(&encoder, PPROF_PERIOD_TYPE, measure, unit);
	protobuf_put_integer(out, PPROF_PERIOD, is_sampled(profile) ? profile->period : 1);
	protobuf_put_integer(out, PPROF_TIME, profile->start);
	protobuf_put_integer(out, PPROF_DURATION, profile->duration);
	put_mappings(&encoder);
	map_for_each(entry, &profile->locations)
		put_location(&encoder, entry->value);
	map_for_each(entry, &profile->parts)
		put_sample(&encoder, entry->value);
	map_free(&encoder.strings);
	map_free(&encoder.functions);
}

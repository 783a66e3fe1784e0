#include "output/profile/pprof_file.h"

#include "output/profile/pprof_fields.h"

enum {
	/* An item takes two bytes in a file, and a hundred times that in memory. */
	ITEM_LIMIT = 4 << 20,
};

typedef void field_parser(struct pprof_file *file, struct reader message);

void pprof_file_free(struct pprof_file *file)
{
	text_free(&file->bytes);
	text_free(&file->additions);
	map_free(&file->mappings_by_id);
	map_free(&file->functions_by_id);
	map_free(&file->locations_by_id);
	map_free(&file->new_functions);
	arena_free(&file->arena);
}

static void note_damage(struct pprof_file *file, const char *damage)
{
	file->damage = file->damage ?: damage;
}

static void check_item_count(struct pprof_file *file, size_t count)
{
	if (count > ITEM_LIMIT)
		note_damage(file, "it has more than 4,194,304 strings, functions and locations");
}

/* Gives nothing more once the file is known to be damaged. */
static bool next_field(struct pprof_file *file, struct reader *message,
		       struct protobuf_field *field)
{
	if (!file->damage && protobuf_next(message, field))
		return true;
	if (message->failed)
		note_damage(file, "it is cut short, or is no protocol buffer");
	return false;
}

/* The last of its fields with this number, or 0. */
static uint64_t integer_in(struct pprof_file *file, struct reader message, unsigned number)
{
	uint64_t integer = 0;

	for (struct protobuf_field field; next_field(file, &message, &field);) {
		if (field.number == number)
			integer = field.integer;
	}
	return integer;
}

static const char *string_in(struct pprof_file *file, struct reader message, unsigned number)
{
	uint64_t index = integer_in(file, message, number);

	if (index < file->strings.count)
		return file->strings.items[index];
	note_damage(file, "it refers to a string that it does not have");
	return "";
}

static void define(struct pprof_file *file, struct map *by_id, uint64_t id, void *item)
{
	void **slot = map_slot(by_id, &id, sizeof(id));

	if (!id || *slot)
		note_damage(file, "an ID is 0, or is used twice");
	*slot = item;
}

static void *look_up(struct pprof_file *file, const struct map *by_id, uint64_t id)
{
	void *item = map_get(by_id, &id, sizeof(id));

	if (!item)
		note_damage(file, "it refers to an ID that it does not define");
	return item;
}

static void parse_string(struct pprof_file *file, struct reader string)
{
	vec_push_in(&file->arena, &file->strings,
		    string.size
			    ? arena_strndup(&file->arena, (const char *)string.bytes, string.size)
			    : "");
}

static void parse_type(struct pprof_file *file, struct reader message)
{
	vec_push_in(&file->arena, &file->types,
		    { string_in(file, message, TYPE_NAME), string_in(file, message, TYPE_UNIT) });
}

/* That is pprof's way to say that the addresses need no adjusting. */
static bool spans_all(const struct pprof_mapping *mapping)
{
	return !mapping->start && !mapping->offset &&
	       (!mapping->limit || mapping->limit == UINT64_MAX);
}

static void parse_mapping(struct pprof_file *file, struct reader message)
{
	struct pprof_mapping *mapping = ARENA_NEW(
		&file->arena, struct pprof_mapping, integer_in(file, message, MAPPING_ID),
		integer_in(file, message, MAPPING_START), integer_in(file, message, MAPPING_LIMIT),
		integer_in(file, message, MAPPING_OFFSET), string_in(file, message, MAPPING_FILE),
		string_in(file, message, MAPPING_BUILD_ID), message, file->mappings.count);

	mapping->is_linked = spans_all(mapping) || integer_in(file, message, MAPPING_IS_LINKED);
	define(file, &file->mappings_by_id, mapping->id, mapping);
	vec_push_in(&file->arena, &file->mappings, mapping);
}

static void parse_function(struct pprof_file *file, struct reader message)
{
	const char *name = string_in(file, message, FUNCTION_NAME);
	const char *symbol = string_in(file, message, FUNCTION_SYMBOL);
	struct pprof_function *function = ARENA_NEW(
		&file->arena, struct pprof_function, integer_in(file, message, FUNCTION_ID),
		*name ? name : symbol, string_in(file, message, FUNCTION_FILE));

	define(file, &file->functions_by_id, function->id, function);
}

static void parse_line(struct pprof_file *file, struct reader message,
		       struct pprof_location *location)
{
	uint64_t function = integer_in(file, message, LINE_FUNCTION);

	check_item_count(file, ++file->item_count);
	if (function)
		vec_push_in(&file->arena, &location->lines,
			    { look_up(file, &file->functions_by_id, function),
			      integer_in(file, message, LINE_NUMBER) });
}

static void parse_location(struct pprof_file *file, struct reader message)
{
	uint64_t mapping = integer_in(file, message, LOCATION_MAPPING);
	struct pprof_location *location =
		ARENA_NEW(&file->arena, struct pprof_location,
			  mapping ? look_up(file, &file->mappings_by_id, mapping) : NULL,
			  integer_in(file, message, LOCATION_ADDRESS),
			  integer_in(file, message, LOCATION_FUNCTION_START),
			  integer_in(file, message, LOCATION_KIND), .message = message,
			  .index = file->locations.count);

	define(file, &file->locations_by_id, integer_in(file, message, LOCATION_ID), location);
	vec_push_in(&file->arena, &file->locations, location);
	for (struct protobuf_field field; next_field(file, &message, &field);) {
		if (field.number == LOCATION_LINE)
			parse_line(file, field.contents, location);
	}
}

static struct reader whole_file(const struct pprof_file *file)
{
	return reader_over(file->bytes.bytes, file->bytes.length, false);
}

static void parse_each(struct pprof_file *file, unsigned number, field_parser *parse)
{
	struct reader rest = whole_file(file);

	for (struct protobuf_field field; next_field(file, &rest, &field);) {
		if (field.number == number) {
			check_item_count(file, ++file->item_count);
			parse(file, field.contents);
		}
	}
}

static void check_sample_size(struct pprof_file *file, const struct pprof_sample *sample)
{
	if (sample->locations.count + sample->labels.count > PROFILE_DEPTH_LIMIT)
		note_damage(file, "a sample has more than 16,384 frames and labels");
	if (sample->values.count > file->types.count)
		note_damage(file, "a sample has more values than there are types");
}

static void parse_label(struct pprof_file *file, struct reader message, struct pprof_sample *sample)
{
	const char *string = string_in(file, message, LABEL_STRING);

	vec_push(&sample->labels, { string_in(file, message, LABEL_KEY), *string ? string : NULL,
				    integer_in(file, message, LABEL_NUMBER) });
	check_sample_size(file, sample);
}

/* Some of a sample's values, or of its locations. */
static void parse_integers(struct pprof_file *file, struct protobuf_field field,
			   struct pprof_sample *sample)
{
	for (uint64_t integer; !file->damage && protobuf_next_integer(&field, &integer);) {
		if (field.number == SAMPLE_VALUE)
			vec_push(&sample->values, integer);
		else
			vec_push(&sample->locations,
				 look_up(file, &file->locations_by_id, integer));
		check_sample_size(file, sample);
	}
	if (field.contents.failed)
		note_damage(file, "a sample is cut short");
}

static void parse_sample(struct pprof_file *file, struct reader message,
			 struct pprof_sample *sample)
{
	sample->locations.count = sample->values.count = sample->labels.count = 0;
	for (struct protobuf_field field; next_field(file, &message, &field);) {
		if (field.number == SAMPLE_LABEL)
			parse_label(file, field.contents, sample);
		else if (field.number == SAMPLE_LOCATIONS || field.number == SAMPLE_VALUE)
			parse_integers(file, field, sample);
	}
	if (sample->values.count < file->types.count)
		note_damage(file, "a sample has fewer values than there are types");
}

bool pprof_next_sample(struct pprof_file *file, struct reader *rest, struct pprof_sample *sample)
{
	for (struct protobuf_field field; next_field(file, rest, &field);) {
		if (field.number == PPROF_SAMPLE) {
			parse_sample(file, field.contents, sample);
			return !file->damage;
		}
	}
	return false;
}

void pprof_sample_free(struct pprof_sample *sample)
{
	vec_free(&sample->locations);
	vec_free(&sample->values);
	vec_free(&sample->labels);
}

static void check_samples(struct pprof_file *file)
{
	CLEANUP(pprof_sample_free) struct pprof_sample sample = { 0 };

	for (struct reader rest = whole_file(file); pprof_next_sample(file, &rest, &sample);)
		continue;
}

/* Fields come in any order, so each kind is read after those that it refers to. */
struct error *pprof_parse(struct text *bytes, struct pprof_file *file)
{
	file->bytes = *bytes;
	*bytes = (struct text){ 0 };
	parse_each(file, PPROF_STRING, parse_string);
	if (!file->strings.count || *file->strings.items[0])
		note_damage(file, "it has no table of strings");
	parse_each(file, PPROF_SAMPLE_TYPE, parse_type);
	if (!file->types.count)
		note_damage(file, "it does not say what its samples measure");
	parse_each(file, PPROF_MAPPING, parse_mapping);
	parse_each(file, PPROF_FUNCTION, parse_function);
	parse_each(file, PPROF_LOCATION, parse_location);
	check_samples(file);
	file->default_type = string_in(file, whole_file(file), PPROF_DEFAULT_SAMPLE_TYPE);
	file->start = integer_in(file, whole_file(file), PPROF_TIME);
	file->duration = integer_in(file, whole_file(file), PPROF_DURATION);
	file->period = integer_in(file, whole_file(file), PPROF_PERIOD);
	return file->damage ? error_new("cannot read it as pprof: %s", file->damage) : NULL;
}

bool pprof_location_has_name(const struct pprof_location *location)
{
	const char *name = location->lines.count ? vec_last(&location->lines).function->name : "";

	return *name && *name != '[';
}

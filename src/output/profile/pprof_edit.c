/* Gives a pprof file's locations new lines. Every other field is copied, known or not. */
#include "output/profile/pprof_fields.h"
#include "output/profile/pprof_file.h"

/* What the locations of one mapping have. */
struct mapping_flags {
	bool lacks_names, has_lines;
};

static const char *add_string(struct pprof_file *file, struct text *message, unsigned field,
			      const char *string)
{
	if (!*string)
		return "";
	protobuf_put_integer(message, field, file->strings.count);
	protobuf_put_string(&file->additions, PPROF_STRING, string);
	vec_push_in(&file->arena, &file->strings, arena_strdup(&file->arena, string));
	return vec_last(&file->strings);
}

static uint64_t unused_function_id(struct pprof_file *file)
{
	do
		file->last_new_id++;
	while (map_get(&file->functions_by_id, &file->last_new_id, sizeof(file->last_new_id)));
	return file->last_new_id;
}

static const struct pprof_function *add_function(struct pprof_file *file, const char *name,
						 const char *symbol, const char *path)
{
	CLEANUP(text_free) struct text key = { 0 };
	struct text message = { 0 };

	text_printf(&key, "%s%c%s%c%s", name, 0, symbol, 0, path);

	void **slot = map_slot(&file->new_functions, key.bytes, key.length);

	if (*slot)
		return *slot;

	struct pprof_function function = { unused_function_id(file) };

	protobuf_put_integer(&message, FUNCTION_ID, function.id);
	function.name = add_string(file, &message, FUNCTION_NAME, name);
	function.file = add_string(file, &message, FUNCTION_FILE, path);
	add_string(file, &message, FUNCTION_SYMBOL, strcmp(symbol, name) ? symbol : "");
	protobuf_put_message(&file->additions, PPROF_FUNCTION, &message);
	return *slot = arena_copy(&file->arena, &function, sizeof(function));
}

void pprof_add_line(struct pprof_file *file, struct pprof_location *location, const char *function,
		    const char *symbol, const char *path, unsigned line)
{
	if (!location->has_new_names)
		location->lines.count = location->function_start = 0;
	location->has_new_names = location->mapping->has_new_names = true;
	vec_push_in(&file->arena, &location->lines,
		    { add_function(file, function, symbol, path ?: ""), line });
}

static void copy_except(struct text *out, struct reader message, bool (*is_replaced)(uint64_t))
{
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		if (!is_replaced(field.number))
			text_append(out, field.whole.bytes, field.whole.size);
	}
}

static bool is_name_field(uint64_t number)
{
	return number == LOCATION_LINE || number == LOCATION_FUNCTION_START;
}

static bool is_flag_field(uint64_t number)
{
	return number >= MAPPING_HAS_FUNCTIONS && number <= MAPPING_HAS_INLINED;
}

static bool is_list_field(uint64_t number)
{
	return number == PPROF_MAPPING || number == PPROF_LOCATION;
}

static void put_location(struct text *out, const struct pprof_location *location)
{
	struct text message = { 0 };

	if (!location->has_new_names) {
		text_append(&message, location->message.bytes, location->message.size);
	} else {
		copy_except(&message, location->message, is_name_field);
		vec_for_each(line, &location->lines) {
			struct text encoded = { 0 };

			protobuf_put_integer(&encoded, LINE_FUNCTION, line->function->id);
			protobuf_put_optional(&encoded, LINE_NUMBER, line->number);
			protobuf_put_message(&message, LOCATION_LINE, &encoded);
		}
	}
	protobuf_put_message(out, PPROF_LOCATION, &message);
}

/* pprof looks up nothing more in a mapping that has any of the flags. */
static void put_mapping(struct text *out, const struct pprof_mapping *mapping,
			const struct mapping_flags *flags)
{
	struct text message = { 0 };

	if (!mapping->has_new_names) {
		text_append(&message, mapping->message.bytes, mapping->message.size);
	} else {
		bool has_lines = flags->has_lines && !flags->lacks_names;

		copy_except(&message, mapping->message, is_flag_field);
		protobuf_put_optional(&message, MAPPING_HAS_FUNCTIONS, !flags->lacks_names);
		protobuf_put_optional(&message, MAPPING_HAS_FILES, has_lines);
		protobuf_put_optional(&message, MAPPING_HAS_LINES, has_lines);
		protobuf_put_optional(&message, MAPPING_HAS_INLINED, has_lines);
	}
	protobuf_put_message(out, PPROF_MAPPING, &message);
}

void pprof_write(const struct pprof_file *file, struct text *out)
{
	AUTO_FREE struct mapping_flags *flags = xcalloc(file->mappings.count + 1, sizeof(*flags));

	copy_except(out, reader_over(file->bytes.bytes, file->bytes.length, false), is_list_field);
	text_append(out, file->additions.bytes, file->additions.length);
	vec_for_each(each, &file->locations) {
		const struct pprof_location *location = *each;

		put_location(out, location);
		if (!location->mapping)
			continue;
		flags[location->mapping->index].lacks_names |= !location->lines.count;
		flags[location->mapping->index].has_lines |=
			location->lines.count && location->lines.items->number;
	}
	vec_for_each(mapping, &file->mappings)
		put_mapping(out, *mapping, &flags[(*mapping)->index]);
}

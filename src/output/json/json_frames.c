/* A stack as objects: one for each of the strings that json_value() gives it. */
#include "elf/symbols.h"
#include "output/json/json_sink.h"
#include "output/profile/stack_builder.h"

static void put_function(struct json *json, const char *symbol)
{
	AUTO_FREE char *plain = demangle(symbol, true);

	json_string(json, "function", plain ?: symbol);
	if (plain)
		json_string(json, "symbol", symbol);
}

static void put_source(struct json *json, const struct source_frame *source)
{
	if (!source->path || !source->line)
		return;
	json_string(json, "file", source->path);
	json_unsigned(json, "line", source->line);
}

/* `level` counts the functions that were inlined at the frame, from the innermost. */
static void put_name(struct json *json, struct frame frame, const struct frame_name *name,
		     size_t level)
{
	bool is_inlined = level + 1 < name->source_count;
	const char *symbol = is_inlined ? name->source[level].function : name->symbol;

	json_string(json, "kind", profile_kind_name(profile_kind_of(frame)));
	if (name->module)
		json_string(json, "module", name->module);
	if (symbol)
		put_function(json, symbol);
	if (is_inlined)
		json_bool(json, "inlined", true);
	else if (name->has_start)
		json_unsigned(json, "offset", name->offset);
	if (name->is_stub)
		json_bool(json, "plt", true);
	if (name->source_count)
		put_source(json, &name->source[level]);
}

static void put_frame(struct json *json, struct frame frame, struct names *names)
{
	char hex[2 * BUILD_ID_MAX + 1];
	struct frame_name name;

	/* A record may come often, and a source line is slow to find. */
	if (names->symbolizer->with_source_lines && frame.kind == FRAME_NATIVE)
		symbolize_for_later(names->symbolizer, frame);
	symbolize(names->symbolizer, frame, &name);

	struct frame_mapping mapping =
		frame_mapping(names->symbolizer, &names->kernel, frame, &name);

	build_id_hex(&mapping.build_id, hex);
	for (size_t level = 0; level < MAX(name.source_count, 1); level++) {
		json_open_object(json, NULL);
		put_name(json, frame, &name, level);
		profile_address_members(json, mapping.layout, hex, mapping.address);
		json_close(json);
	}
}

static void put_user_frames(struct json *json, const struct user_stack *stack, struct names *names)
{
	for (size_t i = 0; i < stack->count; i++)
		put_frame(json, stack->frames[i], names);
	if (!user_stack_truncation(stack))
		return;
	json_open_object(json, NULL);
	json_string(json, "kind", profile_kind_name(PROFILE_NOTE));
	json_string(json, "reason", user_stack_truncation(stack));
	json_close(json);
}

bool type_has_frames(const struct type *type)
{
	return type_is_stack(type) && type->form != TRACE_BRANCHES;
}

void json_frames(struct json *json, const char *key, struct typed_value stack, struct names *names)
{
	const uint64_t *words = stack.bytes;

	json_open_array(json, key);
	if (stack.type->form == TRACE_STACK) {
		for (size_t i = 0; i < stack.type->count && words[i]; i++)
			put_frame(json, kernel_frame(words[i], i), names);
	} else if (words[0]) {
		put_user_frames(json, (const struct user_stack *)words[0], names);
	}
	json_close(json);
}

#include "symbolize/script_function.h"

struct script_function {
	const char *language, *name, *path;
};

struct frame script_frame(struct symbolizer *symbolizer, const char *language,
			  const struct script_place *place)
{
	const char *function = place->function, *path = place->path;
	struct arena *arena = &symbolizer->arena;
	CLEANUP(text_free) struct text key = { 0 };

	text_printf(&key, "%s%c%s%c%s", language, 0, function, 0, path ?: "");

	uintptr_t *number =
		(uintptr_t *)map_slot(&symbolizer->script_numbers, key.bytes, key.length);

	if (!*number) {
		vec_push_in(arena, &symbolizer->script_functions,
			    { arena_strdup(arena, language), arena_strdup(arena, function),
			      path ? arena_strdup(arena, path) : NULL });
		*number = symbolizer->script_functions.count;
	}
	return (struct frame){ place->line, *number, FRAME_SCRIPT, .is_near = place->is_near };
}

void script_frame_name(const struct symbolizer *symbolizer, struct frame frame,
		       struct frame_name *name)
{
	const struct script_function *function =
		&symbolizer->script_functions.items[frame.module - 1];

	name->module = function->language;
	name->symbol = function->name;
	name->source[0] =
		(struct source_frame){ function->name, function->path, .line = frame.offset };
	name->source_count = 1;
	name->is_near = frame.is_near;
}

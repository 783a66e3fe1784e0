#include "symbolize/script_function.h"

struct script_function {
	const char *language, *name, *path; /* they lie in its key */
	uint32_t number;
	bool is_kept;
};

static struct script_function *add_function(struct symbolizer *symbolizer, const char *key)
{
	struct script_function *function = xcalloc(1, sizeof(*function));
	const char *name = key + strlen(key) + 1, *path = name + strlen(name) + 1;

	*function =
		(struct script_function){ key, name, *path ? path : NULL,
					  numbered_add(&symbolizer->script_functions, function) };
	return function;
}

struct frame script_frame(struct symbolizer *symbolizer, const char *language,
			  const struct script_place *place)
{
	struct map *by_name = &symbolizer->script_functions_by_name;
	CLEANUP(text_free) struct text key = { 0 };

	text_printf(&key, "%s%c%s%c%s", language, 0, place->function, 0, place->path ?: "");

	void **slot = map_slot(by_name, key.bytes, key.length);
	const struct script_function *function = *slot =
		*slot ?: add_function(symbolizer, vec_last(&by_name->entries).key);

	return (struct frame){ place->line, function->number, FRAME_SCRIPT,
			       .is_near = place->is_near };
}

void script_frame_keep(const struct symbolizer *symbolizer, struct frame frame)
{
	struct script_function *function =
		numbered_get(&symbolizer->script_functions, frame.module);

	function->is_kept = true;
}

static bool free_unless_kept(const struct map_entry *entry, void *numbers)
{
	struct script_function *function = entry->value;

	if (function->is_kept) {
		function->is_kept = false;
		return false;
	}
	numbered_remove(numbers, function->number);
	free(function);
	return true;
}

void script_function_forget_unkept(struct symbolizer *symbolizer)
{
	map_remove_if(&symbolizer->script_functions_by_name, free_unless_kept,
		      &symbolizer->script_functions);
}

void script_frame_name(const struct symbolizer *symbolizer, struct frame frame,
		       struct frame_name *name)
{
	const struct script_function *function =
		numbered_get(&symbolizer->script_functions, frame.module);

	name->module = function->language;
	name->symbol = function->name;
	name->source[0] =
		(struct source_frame){ function->name, function->path, .line = frame.offset };
	name->source_count = 1;
	name->is_near = frame.is_near;
}

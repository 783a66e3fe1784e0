/* Writes a type as C does. */
#include <inttypes.h>

#include "base/text.h"
#include "types/type_store.h"

enum {
	/* Damaged BTF can make a function take a pointer to itself. */
	DEEPEST_PROTOTYPE = 4,
};

static void spell(struct text *text, const struct type *type, unsigned depth);

static bool is_derived(const struct type *type)
{
	return !type->alias && (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY ||
				type->kind == TYPE_FUNCTION);
}

static bool needs_parentheses(const struct type *type)
{
	return type->kind == TYPE_POINTER && is_derived(type->target) &&
	       type->target->kind != TYPE_POINTER;
}

static void spell_name(struct text *text, const struct type *type)
{
	if (type->alias) {
		text_puts(text, type->alias);
		return;
	}
	if (type->kind == TYPE_ENUM)
		text_puts(text, "enum ");
	else if (type_is_record(type))
		text_puts(text, type->kind == TYPE_STRUCT ? "struct " : "union ");
	text_puts(text, type->name ? type->name : "(anonymous)");
}

/* The part that stands before the place of a declared name. */
static void spell_left(struct text *text, const struct type *type)
{
	if (!is_derived(type)) {
		spell_name(text, type);
		return;
	}
	spell_left(text, type->target);
	if (!is_derived(type->target))
		text_putc(text, ' ');
	if (type->kind == TYPE_POINTER)
		text_puts(text, needs_parentheses(type) ? "(*" : "*");
}

static void spell_parameters(struct text *text, const struct type *function, unsigned depth)
{
	struct member_list parameters = type_members(function);

	text_putc(text, '(');
	for (size_t i = 0; i < parameters.count && depth < DEEPEST_PROTOTYPE; i++) {
		text_puts(text, i ? ", " : "");
		spell(text, parameters.items[i].type, depth + 1);
	}
	text_putc(text, ')');
}

static void spell(struct text *text, const struct type *type, unsigned depth)
{
	spell_left(text, type);
	for (; is_derived(type); type = type->target) {
		if (type->kind == TYPE_ARRAY)
			text_printf(text, "[%" PRIu64 "]", type->count);
		else if (type->kind == TYPE_FUNCTION)
			spell_parameters(text, type, depth);
		else if (needs_parentheses(type))
			text_putc(text, ')');
	}
}

const char *type_spelling(struct type_store *store, const struct type *type)
{
	CLEANUP(text_free) struct text text = { 0 };

	spell(&text, type, 0);
	return arena_strdup(&store->arena, text_string(&text));
}

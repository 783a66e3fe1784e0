#include "output/names.h"

#include <inttypes.h>

#include "elf/kallsyms.h"
#include "output/branch_history.h"
#include "symbolize/user_stack.h"

struct names {
	struct kallsyms *kallsyms;
	struct text description;
	struct map stand_ins; /* from a form and a name to the first word that printed so */
	struct arena arena;
};

struct names *names_create(void)
{
	struct names *names = xcalloc(1, sizeof(*names));

	*names = (struct names){ .kallsyms = kallsyms_create(NULL) };
	return names;
}

void names_destroy(struct names *names)
{
	kallsyms_destroy(names->kallsyms);
	text_free(&names->description);
	map_free(&names->stand_ins);
	arena_free(&names->arena);
	free(names);
}

/* `form` says how much to tell: the module, the function too, or also the offset. */
static void name_kernel(struct names *names, uint64_t address, enum trace_form form,
			struct text *out)
{
	const struct kernel_symbol *symbol = address ? kallsyms_at(names->kallsyms, address) : NULL;

	if (!symbol) {
		text_printf(out, "0x%" PRIx64, address);
		return;
	}
	text_puts(out, symbol->module);
	if (form != TRACE_MODULE)
		text_printf(out, "`%s", symbol->name);
	if (form == TRACE_STACK && address != symbol->address)
		text_printf(out, "+0x%" PRIx64, address - symbol->address);
}

void names_kernel_address(struct names *names, uint64_t address, struct text *out)
{
	name_kernel(names, address, TRACE_STACK, out);
}

static void describe_user(const struct user_stack *stack, struct text *out)
{
	const char *const *lines;

	for (size_t i = 0, count = user_stack_lines(stack, &lines); i < count; i++) {
		text_puts(out, i ? "\n" : "");
		text_puts(out, lines[i]);
	}
}

const char *names_describe(struct names *names, const struct type *type, const void *bytes)
{
	const uint64_t *words = bytes;
	struct text *out = &names->description;

	out->length = 0;
	if (type->form >= TRACE_USER_STACK) {
		describe_user((const struct user_stack *)words[0], out);
	} else if (type->form == TRACE_BRANCHES) {
		history_describe(bytes, &(struct kernel_names){ names->kallsyms }, out);
	} else if (type->form != TRACE_STACK) {
		name_kernel(names, words[0], type->form, out);
	} else {
		for (size_t i = 0; i < type->count && words[i]; i++) {
			text_puts(out, i ? "\n" : "");
			names_kernel_address(names, words[i], out);
		}
	}
	return text_string(out);
}

static bool is_symbol(const struct type *type)
{
	return type->kind == TYPE_TRACE && !type_is_stack(type);
}

static void use_stand_ins(void *context, const struct aggregation *aggregation, void *key)
{
	struct names *names = context;

	vec_for_each(field, &aggregation->keys) {
		char *word = (char *)key + field->offset;

		if (!is_symbol(field->type))
			continue;
		names_describe(names, field->type, word);
		text_putc(&names->description, (char)field->type->form);

		void **first = map_slot(&names->stand_ins, names->description.bytes,
					names->description.length);

		if (!*first)
			*first = arena_copy(&names->arena, word, sizeof(uint64_t));
		memcpy(word, *first, sizeof(uint64_t));
	}
}

void names_merge_rows(struct names *names, struct agg_table *table)
{
	vec_for_each(field, &table->aggregation->keys) {
		if (is_symbol(field->type)) {
			agg_table_rekey(table, use_stand_ins, names);
			return;
		}
	}
}

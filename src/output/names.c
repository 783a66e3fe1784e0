#include "output/names.h"

#include "output/branch_history.h"
#include "symbolize/user_stack.h"

void names_free(struct names *names)
{
	text_free(&names->description);
	map_free(&names->stand_ins);
	kernel_mappings_free(&names->kernel);
}

const char *names_describe(struct names *names, const struct type *type, const void *bytes)
{
	const uint64_t *words = bytes;
	struct text *out = &names->description;

	out->length = 0;
	if (type->form >= TRACE_USER_STACK) {
		text_puts(out, user_stack_text((const struct user_stack *)words[0]));
	} else if (type->form == TRACE_BRANCHES) {
		history_describe(bytes, names->symbolizer, out);
	} else if (type->form != TRACE_STACK) {
		frame_print(names->symbolizer, kernel_frame(words[0], false),
			    type->form == TRACE_MODULE ? FORM_MODULE : FORM_FUNCTION, out);
	} else {
		for (size_t i = 0; i < type->count && words[i]; i++) {
			text_puts(out, i ? "\n" : "");
			frame_print(names->symbolizer, kernel_frame(words[i], i), FORM_STACK, out);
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
			*first = arena_copy(&names->symbolizer->arena, word, sizeof(uint64_t));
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

/* Matches a format's conversions with printf()'s arguments, or with printa()'s keys. */
#include "lang/checker.h"
#include "record/format.h"

/* NULL after a fault. */
static const struct format *check_format(struct checker *checker, const struct ast_node *call,
					 const struct expr *given)
{
	struct source_loc loc = call->list.items[0]->loc;
	const char *text = notes_of(given)->whole_string;
	const struct format *format = NULL;

	if (given->kind != EXPR_STRING)
		fail(checker, loc, is_string_like(given->type) ? "D_PRINTF_ARG_FMT" : "D_PROTO_ARG",
		     "the format of %s() must be a string constant, not %s", call->name,
		     is_string_like(given->type) ? "one that varies"
						 : spell_type_of(checker, given));
	else if (!*text && strcmp(call->name, "freopen"))
		fail(checker, loc, "D_PRINTF_FMT_EMPTY", "the format of %s() is empty", call->name);
	else
		diagnose_error(&checker->session->diagnostics, loc, "D_SYNTAX",
			       format_parse(checker->arena, text, &format));
	return failed(checker) ? NULL : format;
}

static struct expr *as_argument_of(struct checker *checker, const struct format_piece *piece,
				   struct expr *value)
{
	value = as_recorded(checker, value);
	if (piece->argument == FORMAT_STRING && is_string_like(value->type) &&
	    (value->type->kind == TYPE_POINTER || !value->type->size))
		return coerce(checker, value, string_type(checker));
	if (piece->argument == FORMAT_SCALAR || piece->argument == FORMAT_ADDRESS)
		return decay(checker, value, false);
	if (piece->argument != FORMAT_USER_ADDRESS || !type_is_scalar(value->type))
		return value;

	struct expr *name = new_builtin(checker, notes_of(value)->loc, BUILTIN_USER_NAME,
					type_trace(checker->types, TRACE_USER_ADDRESS, 1));

	add_operand(checker, name, convert(checker, value, value_type(checker, VALUE_ADDRESS)));
	return name;
}

static void check_star(struct checker *checker, const struct ast_node *call,
		       struct expr *const *values, const struct format_piece *piece,
		       struct stmt *stmt)
{
	size_t index = stmt->operands.count + 1;

	if (index >= call->list.count) {
		fail(checker, call->loc, "D_PRINTF_DYN_PROTO",
		     "%s() has no argument for the * in %s", call->name, piece->spelling);
		return;
	}

	struct expr *value = values[index];

	if (!type_is_integer(value->type))
		fail(checker, call->list.items[index]->loc, "D_PRINTF_DYN_TYPE",
		     "the * in %s takes an integer, not %s", piece->spelling,
		     spell_type_of(checker, value));
	add_field(checker, stmt, value);
}

static void check_conversion(struct checker *checker, const struct ast_node *call,
			     struct expr *const *values, const struct format_piece *piece,
			     struct stmt *stmt)
{
	if (piece->aggregated)
		fail(checker, call->list.items[0]->loc, "D_PRINTF_AGG_CONV",
		     "%s is for printa(), not %s()", piece->spelling, call->name);
	if (piece->width_argument)
		check_star(checker, call, values, piece, stmt);
	if (piece->precision_argument)
		check_star(checker, call, values, piece, stmt);

	size_t index = stmt->operands.count + 1;

	if (index >= call->list.count) {
		fail(checker, call->loc, "D_PRINTF_ARG_PROTO", "%s() has no argument for %s",
		     call->name, piece->spelling);
		return;
	}

	struct expr *value = as_argument_of(checker, piece, values[index]);

	if (!format_accepts(piece, value->type))
		fail(checker, call->list.items[index]->loc, "D_PRINTF_ARG_TYPE",
		     "%s takes %s, not %s%s", piece->spelling, format_wanted(piece),
		     spell_type_of(checker, value),
		     piece->argument == FORMAT_STRING && value->kind == EXPR_ARGUMENT
			     ? "; copyinstr() reads a process's string, and stringof() the kernel's"
			     : "");
	add_field(checker, stmt, value);
	vec_last(&stmt->action->fields).title = title_of_value(call->list.items[index]);
}

void check_printf(struct checker *checker, const struct ast_node *call, struct stmt *stmt)
{
	struct expr **values = arena_array(checker->arena, call->list.count, sizeof(*values));

	for (size_t i = 0; i < call->list.count; i++)
		values[i] = check_expression(checker, call->list.items[i]);

	const struct format *format = check_format(checker, call, values[0]);

	if (!format)
		return;
	stmt->action->format = format;
	vec_for_each(piece, &format->pieces)
		if (piece->argument != FORMAT_NOTHING)
			check_conversion(checker, call, values, piece, stmt);

	size_t used = stmt->operands.count + 1;

	if (used < call->list.count)
		fail(checker, call->list.items[used]->loc, "D_PRINTF_ARG_EXTRA",
		     "the format has no conversion for this argument");
}

static void require_same_keys(struct checker *checker, struct source_loc loc,
			      const struct aggregation *first, const struct aggregation *other)
{
	if (first->keys.count != other->keys.count) {
		fail(checker, loc, "D_PRINTA_AGGKEY",
		     "@%s has %zu keys and @%s has %zu, so they cannot be printed together",
		     first->name, first->keys.count, other->name, other->keys.count);
		return;
	}
	for (size_t i = 0; i < first->keys.count; i++) {
		const struct type *a = first->keys.items[i].type, *b = other->keys.items[i].type;

		if (!type_same(a, b) && !(type_is_integer(a) && type_is_integer(b)) &&
		    !pointers_agree(a, b))
			fail(checker, loc, "D_PRINTA_AGGPROTO",
			     "key %zu is %s in @%s and %s in @%s, so they cannot be printed "
			     "together",
			     i + 1, spell(checker, a), first->name, spell(checker, b), other->name);
	}
}

static void match_keys(struct checker *checker, struct source_loc loc, const struct format *format,
		       const struct aggregation *aggregation)
{
	const struct field *keys = aggregation->keys.items;
	size_t next = 0;

	vec_for_each(piece, &format->pieces) {
		size_t stars = piece->width_argument + piece->precision_argument;

		if (piece->argument == FORMAT_NOTHING)
			continue;
		if (next + stars + !piece->aggregated > aggregation->keys.count) {
			fail(checker, loc,
			     next + stars > aggregation->keys.count ? "D_PRINTF_DYN_PROTO"
								    : "D_PRINTF_ARG_PROTO",
			     "@%s has no key left for %s; its value takes a conversion with @, "
			     "such as %%@d",
			     aggregation->name, piece->spelling);
			return;
		}
		for (; stars; stars--)
			if (!type_is_integer(keys[next++].type))
				fail(checker, loc, "D_PRINTF_DYN_TYPE",
				     "the * in %s takes an integer key", piece->spelling);

		const struct type *type =
			piece->aggregated ? value_type(checker, VALUE_INT64) : keys[next++].type;

		if (!format_accepts(piece, type))
			fail(checker, loc, "D_PRINTF_ARG_TYPE",
			     "%s takes %s, but that %s of @%s is %s", piece->spelling,
			     format_wanted(piece), piece->aggregated ? "value" : "key",
			     aggregation->name, spell(checker, type));
	}
}

void check_printa(struct checker *checker, const struct ast_node *call, struct stmt *stmt)
{
	struct action *action = stmt->action;
	const struct expr *first = check_expression(checker, call->list.items[0]);
	bool has_format = first->type->kind == TYPE_STRING;

	if (has_format && call->list.count == 1)
		fail(checker, call->loc, "D_PRINTA_PROTO",
		     "printa() takes an aggregation after its format");
	for (size_t i = has_format; i < call->list.count; i++) {
		struct aggregation *aggregation =
			check_aggregation_name(checker, call->list.items[i], "D_PRINTA_AGGARG");

		if (!aggregation)
			return;
		vec_push_in(checker->arena, &action->aggregations, aggregation);
		require_same_keys(checker, call->list.items[i]->loc, action->aggregations.items[0],
				  aggregation);
	}
	action->format = has_format ? check_format(checker, call, first) : NULL;
	if (action->format)
		match_keys(checker, call->list.items[0]->loc, action->format,
			   action->aggregations.items[0]);
}

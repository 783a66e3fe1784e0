/*
 * enumstr() and strerror(): from a number to its text. The table is known when the script is
 * checked, so each call becomes a binary search, written as nested ?: expressions.
 */
#include "base/errno_name.h"
#include "lang/checker.h"

typedef VEC(struct enumerator) name_table;

struct name_search {
	struct checker *checker;
	struct source_loc loc;
	const struct name_binding *number;
};

static struct expr *choose(const struct name_search *search, enum binary_op op, int64_t bound,
			   struct expr *if_true, struct expr *if_false)
{
	struct checker *checker = search->checker;
	struct expr *number = read_binding(checker, search->loc, search->number);
	struct expr *test = new_binary(checker, search->loc, op, number,
				       new_integer(checker, search->loc, number->type, bound));

	if (is_constant(test))
		return test->integer ? if_true : if_false;

	struct expr *choice = new_unary(checker, EXPR_CONDITIONAL, if_true->type, test);

	add_operand(checker, choice, if_true);
	add_operand(checker, choice, if_false);
	return choice;
}

/* It gives "" for a number that has no entry. */
static struct expr *bisect(const struct name_search *search, const struct enumerator *entries,
			   size_t count)
{
	size_t half = count / 2;

	if (!count)
		return new_string(search->checker, search->loc, "");
	if (count == 1)
		return choose(search, OP_EQUAL, entries->value,
			      new_string(search->checker, search->loc, entries->name),
			      bisect(search, NULL, 0));
	return choose(search, OP_LESS, entries[half].value, bisect(search, entries, half),
		      bisect(search, entries + half, count - half));
}

/* Of two names for one value, the first is kept. */
static void add_entry(struct checker *checker, name_table *table, struct enumerator entry)
{
	size_t at = table->count;

	while (at && table->items[at - 1].value > entry.value)
		at--;
	if (at && table->items[at - 1].value == entry.value)
		return;
	vec_push_in(checker->arena, table, entry);
	memmove(table->items + at + 1, table->items + at, (table->count - 1 - at) * sizeof(entry));
	table->items[at] = entry;
}

/* text = the search, text[0] ? text : strjoin(prefix, lltostr(number)) */
static struct expr *look_up(struct checker *checker, struct source_loc loc, struct expr *number,
			    const name_table *table, const char *prefix)
{
	const struct type *string = string_type(checker);
	struct name_search search = {
		checker, loc,
		bind_value(checker, "", convert(checker, number, value_type(checker, VALUE_INT64)),
			   NULL)
	};
	const struct name_binding *text =
		bind_value(checker, "", bisect(&search, table->items, table->count), search.number);
	struct expr *digits = new_builtin(checker, loc, BUILTIN_LLTOSTR, string);
	struct expr *unnamed = new_builtin(checker, loc, BUILTIN_STRJOIN, string);
	struct expr *result =
		new_unary(checker, EXPR_CONDITIONAL, string,
			  new_binary(checker, loc, OP_NOT_EQUAL, read_binding(checker, loc, text),
				     new_string(checker, loc, "")));

	add_operand(checker, digits, read_binding(checker, loc, search.number));
	add_operand(checker, unnamed, new_string(checker, loc, prefix));
	add_operand(checker, unnamed, digits);
	add_operand(checker, result, read_binding(checker, loc, text));
	add_operand(checker, result, unnamed);
	return enclose(checker, text, result);
}

static struct expr *check_enumstr(struct checker *checker, const struct ast_node *call)
{
	struct expr *value = check_expression(checker, call->list.items[0]);
	name_table table = { 0 };

	if (value->type->kind != TYPE_ENUM && !notes_of(value)->is_stand_in)
		return fail(checker, call->list.items[0]->loc, "D_PROTO_ARG",
			    "enumstr() takes an enum, not %s%s", spell_type_of(checker, value),
			    type_is_integer(value->type) ? "; cast it, as in (enum NAME)value"
							 : "");

	struct enumerator_list all = type_enumerators(value->type);

	for (size_t i = 0; i < all.count; i++) {
		/* Extended as a value of the type would be. */
		const struct expr *constant =
			new_integer(checker, call->loc, value->type, all.items[i].value);

		add_entry(checker, &table,
			  (struct enumerator){ all.items[i].name, constant->integer });
	}
	return look_up(checker, call->loc, value, &table, "");
}

static struct expr *check_strerror(struct checker *checker, const struct ast_node *call)
{
	name_table table = { 0 };

	for (int code = 0; code <= MAX_ERRNO; code++) {
		if (strerrordesc_np(code))
			add_entry(checker, &table,
				  (struct enumerator){ strerrordesc_np(code), code });
	}
	return look_up(checker, call->loc, check_argument(checker, call, 0, VALUE_INT), &table,
		       "Unknown error ");
}

static const struct {
	struct signature signature;
	struct expr *(*check)(struct checker *checker, const struct ast_node *call);
} naming_functions[] = {
	{ { "enumstr", 1, 1 }, check_enumstr },
	{ { "strerror", 1, 1 }, check_strerror },
};

struct expr *check_naming_call(struct checker *checker, const struct ast_node *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(naming_functions); i++) {
		if (strcmp(call->name, naming_functions[i].signature.name))
			continue;
		return check_argument_count(checker, call, &naming_functions[i].signature)
			       ? naming_functions[i].check(checker, call)
			       : new_string(checker, call->loc, "");
	}
	return NULL;
}

void offer_naming_functions(struct suggestion *suggestion)
{
	for (size_t i = 0; i < ARRAY_SIZE(naming_functions); i++)
		suggestion_offer(suggestion, naming_functions[i].signature.name);
}

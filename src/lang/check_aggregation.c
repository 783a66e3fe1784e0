/* `@name[keys] = function(...)`. The first such statement fixes what the others must agree with. */
#include <inttypes.h>

#include "lang/checker.h"

struct aggregating_rule {
	struct signature signature;
	enum aggregating_function function;
	unsigned weight_at; /* which argument is the weight; 0 if there is none */
};

static const struct aggregating_rule rules[] = {
	{ { "count", 0, 0 }, AGGREGATE_COUNT },
	{ { "sum", 1, 1 }, AGGREGATE_SUM },
	{ { "avg", 1, 1 }, AGGREGATE_AVG },
	{ { "stddev", 1, 1 }, AGGREGATE_STDDEV },
	{ { "min", 1, 1 }, AGGREGATE_MIN },
	{ { "max", 1, 1 }, AGGREGATE_MAX },
	{ { "quantize", 1, 2 }, AGGREGATE_QUANTIZE, 1 },
	{ { "lquantize", 3, 5 }, AGGREGATE_LQUANTIZE, 4 },
	{ { "llquantize", 5, 6 }, AGGREGATE_LLQUANTIZE, 5 },
};

const struct signature *find_aggregating_function(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (!strcmp(rules[i].signature.name, name))
			return &rules[i].signature;
	return NULL;
}

void offer_aggregating_functions(struct suggestion *suggestion)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		suggestion_offer(suggestion, rules[i].signature.name);
}

static const char *aggregation_key(struct checker *checker, const struct ast_node *name)
{
	return arena_printf(checker->arena, "@%s", name->name);
}

bool is_aggregation_syntax(const struct ast_node *node)
{
	while (node->kind == NODE_SUBSCRIPT)
		node = node->left;
	return node->kind == NODE_AGGREGATION;
}

struct aggregation *check_aggregation_name(struct checker *checker, const struct ast_node *node,
					   const char *tag)
{
	if (node->kind != NODE_AGGREGATION) {
		check_expression(checker, node);
		fail(checker, node->loc, tag, "an aggregation's name, such as @a, is wanted here");
		return NULL;
	}

	const char *key = aggregation_key(checker, node);
	const struct d_symbol *symbol = find_own_symbol(checker, key);

	if (!symbol)
		fail(checker, node->loc, "D_IDENT_UNDEF",
		     "%s has not been assigned before this point%s", key,
		     near_symbol(checker, key, false));
	return symbol ? symbol->aggregation : NULL;
}

/* A constant that shapes a histogram. Its tags are `tag` with TYPE or VAL after it. */
struct parameter {
	const char *name, *tag;
	int64_t least, most;
	bool is_step; /* DTrace counts one that is not positive as being of the wrong type */
};

static int64_t check_parameter(struct checker *checker, const struct ast_node *call, size_t index,
			       struct parameter parameter)
{
	const struct expr *given = check_expression(checker, call->list.items[index]);
	bool is_huge = is_constant(given) && given->integer < 0 && !given->type->is_signed;
	bool is_wrong_type =
		!is_constant(given) || (parameter.is_step && given->integer <= 0 && !is_huge);

	if (!type_is_integer(given->type) && !parameter.is_step)
		fail(checker, call->list.items[index]->loc, "D_PROTO_ARG",
		     "the %s of %s() must be an integer, not %s", parameter.name, call->name,
		     spell_type_of(checker, given));
	if (!is_wrong_type && !is_huge && given->integer >= parameter.least &&
	    given->integer <= parameter.most)
		return given->integer;
	fail(checker, call->list.items[index]->loc,
	     arena_printf(checker->arena, "%s%s", parameter.tag, is_wrong_type ? "TYPE" : "VAL"),
	     "the %s of %s() must be a constant from %" PRId64 " to %" PRId64, parameter.name,
	     call->name, parameter.least, parameter.most);
	return parameter.least;
}

static void shape_linear(struct checker *checker, const struct ast_node *call,
			 struct aggregation *shape)
{
	shape->low = check_parameter(
		checker, call, 1,
		(struct parameter){ "lower bound", "D_LQUANT_BASE", INT32_MIN, INT32_MAX });
	shape->high = check_parameter(
		checker, call, 2,
		(struct parameter){ "upper bound", "D_LQUANT_LIM", INT32_MIN, INT32_MAX });
	if (shape->low >= shape->high)
		fail(checker, call->loc, "D_LQUANT_MISMATCH",
		     "the lower bound of lquantize() must be below the upper");
	shape->step = call->list.count < 4
			      ? 1
			      : check_parameter(checker, call, 3,
						(struct parameter){ "step", "D_LQUANT_STEP", 1,
								    UINT16_MAX, true });

	int64_t buckets = (shape->high - shape->low) / shape->step;

	if (!buckets)
		fail(checker, call->loc, "D_LQUANT_STEPLARGE",
		     "the step of lquantize() is larger than its range");
	if (buckets > UINT16_MAX)
		fail(checker, call->loc, "D_LQUANT_STEPSMALL",
		     "this lquantize() has %" PRId64 " buckets, and %d is the most", buckets,
		     UINT16_MAX);
}

/* 0 if it does not fit. */
static int64_t power(int64_t base, int64_t exponent)
{
	int64_t result = 1;

	while (exponent--)
		if (__builtin_mul_overflow(result, base, &result))
			return 0;
	return result;
}

static void shape_logarithmic(struct checker *checker, const struct ast_node *call,
			      struct aggregation *shape)
{
	shape->factor =
		check_parameter(checker, call, 1,
				(struct parameter){ "factor", "D_LLQUANT_FACTOR", 2, UINT16_MAX });
	shape->low = check_parameter(
		checker, call, 2,
		(struct parameter){ "low magnitude", "D_LLQUANT_LMAG", 0, UINT16_MAX });
	shape->high = check_parameter(
		checker, call, 3,
		(struct parameter){ "high magnitude", "D_LLQUANT_HMAG", shape->low, UINT16_MAX });
	shape->step = check_parameter(
		checker, call, 4,
		(struct parameter){ "step count", "D_LLQUANT_STEP", 1, UINT16_MAX, true });
	if (!power(shape->factor, shape->high + 1))
		fail(checker, call->list.items[3]->loc, "D_LLQUANT_HMAGVAL",
		     "%" PRId64 " to the power %" PRId64 " does not fit in 64 bits", shape->factor,
		     shape->high + 1);

	int64_t first_range = power(shape->factor, MAX(shape->low, 1) + 1);

	if (shape->step <= shape->factor ? shape->factor % shape->step
					 : shape->step % shape->factor || first_range % shape->step)
		fail(checker, call->list.items[4]->loc, "D_LLQUANT_STEPVAL",
		     "the step count of llquantize() must divide the factor, or be a multiple of "
		     "it that divides %" PRId64,
		     first_range);
}

static const char *mismatch_tag(const struct aggregation *a, const struct aggregation *b)
{
	bool is_linear = a->function == AGGREGATE_LQUANTIZE;

	if (a->function != b->function)
		return "D_AGG_REDEF";
	if (a->factor != b->factor)
		return "D_LLQUANT_MATCHFACTOR";
	if (a->low != b->low)
		return is_linear ? "D_LQUANT_MATCHBASE" : "D_LLQUANT_MATCHLMAG";
	if (a->high != b->high)
		return is_linear ? "D_LQUANT_MATCHLIM" : "D_LLQUANT_MATCHHMAG";
	if (a->step != b->step)
		return is_linear ? "D_LQUANT_MATCHSTEP" : "D_LLQUANT_MATCHSTEPS";
	return NULL;
}

static const char *spell_function(struct checker *checker, const struct aggregation *aggregation)
{
	const struct aggregating_rule *rule = rules;

	while (rule->function != aggregation->function)
		rule++;
	if (!aggregation->step)
		return arena_printf(checker->arena, "%s()", rule->signature.name);
	return arena_printf(checker->arena, "%s(..., %s%" PRId64 ", %" PRId64 ", %" PRId64 ")",
			    rule->signature.name,
			    aggregation->factor ? arena_printf(checker->arena, "%" PRId64 ", ",
							       aggregation->factor)
						: "",
			    aggregation->low, aggregation->high, aggregation->step);
}

static struct expr *check_amount(struct checker *checker, const struct ast_node *call, size_t index)
{
	struct expr *amount = check_expression(checker, call->list.items[index]);

	if (type_is_scalar(amount->type))
		return convert(checker, amount, value_type(checker, VALUE_INT64));
	return fail(checker, call->list.items[index]->loc, index ? "D_PROTO_ARG" : "D_AGG_SCALAR",
		    "%s() takes an integer here, not %s", call->name,
		    spell_type_of(checker, amount));
}

static void check_function(struct checker *checker, const struct ast_node *call, struct stmt *stmt,
			   struct aggregation *shape)
{
	const struct signature *signature =
		call->kind == NODE_CALL ? find_aggregating_function(call->name) : NULL;

	if (!signature) {
		check_expression(checker, call);
		fail(checker, call->loc, "D_AGG_FUNC",
		     "an aggregation takes the result of count(), sum(), quantize() or their kin");
		return;
	}

	const struct aggregating_rule *rule =
		CONTAINER_OF(signature, struct aggregating_rule, signature);

	if (!check_argument_count(checker, call, signature))
		return;
	shape->function = rule->function;
	stmt->value = call->list.count ? check_amount(checker, call, 0) : NULL;
	if (rule->function == AGGREGATE_LQUANTIZE)
		shape_linear(checker, call, shape);
	if (rule->function == AGGREGATE_LLQUANTIZE)
		shape_logarithmic(checker, call, shape);
	if (rule->weight_at && rule->weight_at < call->list.count)
		stmt->weight = check_amount(checker, call, rule->weight_at);
}

static const char *name_of_key(const struct ast_node *key)
{
	return key->kind == NODE_NAME || key->kind == NODE_DOT || key->kind == NODE_ARROW
		       ? key->name
		       : NULL;
}

static struct d_symbol *add_aggregation(struct checker *checker, const char *key,
					struct aggregation shape, const struct ast_node *target,
					const expr_list *keys)
{
	struct aggregation *aggregation = arena_copy(checker->arena, &shape, sizeof(shape));

	aggregation->index = checker->program->aggregations.count;
	for (size_t i = 0; i < keys->count; i++)
		vec_push_in(checker->arena, &aggregation->keys,
			    { keys->items[i]->type, .name = name_of_key(target->list.items[i]),
			      .title = title_of_value(target->list.items[i]) });
	vec_push_in(checker->arena, &checker->program->aggregations, aggregation);
	return add_symbol(checker, key,
			  (struct d_symbol){ SYMBOL_AGGREGATION, .aggregation = aggregation });
}

/* After `@a[0]`, the key of `@a[arg0]` must not be cut to an int, or two keys would become one. */
static void widen_key(struct checker *checker, struct d_symbol *symbol, size_t index,
		      struct expr *key)
{
	const struct type **type = &symbol->aggregation->keys.items[index].type;

	if (checker->started || !type_is_integer(*type) || !type_is_integer(key->type) ||
	    key->type->size <= (*type)->size ||
	    (is_constant(key) && convert(checker, key, *type)->integer == key->integer))
		return;
	*type = key->type;
	vec_for_each(update, &symbol->updates)
		(*update)->operands.items[index] =
			convert(checker, (*update)->operands.items[index], *type);
}

static void match_keys(struct checker *checker, struct source_loc loc, const char *key,
		       struct d_symbol *symbol, expr_list *keys)
{
	const struct aggregation *aggregation = symbol->aggregation;
	type_list types = { 0 };

	for (size_t i = 0; i < aggregation->keys.count; i++) {
		if (i < keys->count)
			widen_key(checker, symbol, i, keys->items[i]);
		vec_push_in(checker->arena, &types, aggregation->keys.items[i].type);
	}
	match_types(checker, loc, key, keys, &types);
}

struct stmt *check_aggregation(struct checker *checker, const struct ast_node *assignment)
{
	const struct ast_node *target = assignment->left;
	const struct ast_node *name = target->kind == NODE_SUBSCRIPT ? target->left : target;
	struct stmt *stmt = new_stmt(checker, name->loc, STMT_AGGREGATE);
	struct aggregation shape = { name->name };

	if (name->kind != NODE_AGGREGATION)
		fail(checker, target->loc, "D_AGG_MDIM",
		     "an aggregation has one pair of brackets, with commas between its keys");
	if (target->list.count > MAX_AGGREGATION_KEYS)
		fail(checker, target->loc, "D_NOTUPREG", "an aggregation has at most %d keys",
		     MAX_AGGREGATION_KEYS);
	vec_for_each(key, &target->list)
		vec_push_in(checker->arena, &stmt->operands, check_key(checker, *key));
	check_function(checker, assignment->right, stmt, &shape);
	if (failed(checker))
		return stmt;

	const char *key = aggregation_key(checker, name);
	struct d_symbol *symbol =
		find_own_symbol(checker, key)
			?: add_aggregation(checker, key, shape, target, &stmt->operands);
	const char *tag = mismatch_tag(symbol->aggregation, &shape);

	match_keys(checker, name->loc, key, symbol, &stmt->operands);
	if (tag)
		fail(checker, assignment->right->loc, tag,
		     "%s was first assigned %s, so it cannot take %s", key,
		     spell_function(checker, symbol->aggregation), spell_function(checker, &shape));
	stmt->aggregation = symbol->aggregation;
	if (!failed(checker))
		vec_push_in(checker->arena, &symbol->updates, stmt);
	return stmt;
}

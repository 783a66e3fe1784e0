/* Actions: the statements that send a record out of the kernel, or steer a speculation. */
#include "lang/checker.h"

struct action_rule {
	struct signature signature;
	enum action_kind kind;
	void (*check)(struct checker *checker, const struct ast_node *call, struct stmt *stmt);
};

struct stmt *new_action(struct checker *checker, struct source_loc loc, enum action_kind kind)
{
	struct stmt *stmt = new_stmt(checker, loc, STMT_ACTION);

	stmt->action = ARENA_NEW(checker->arena, struct action, kind);
	return stmt;
}

static bool is_constant_string(const struct expr *value)
{
	if (value->kind == EXPR_CONDITIONAL)
		return is_constant_string(value->operands.items[1]) &&
		       is_constant_string(value->operands.items[2]);
	return value->kind == EXPR_STRING;
}

void add_field(struct checker *checker, struct stmt *stmt, struct expr *value)
{
	vec_push_in(checker->arena, &stmt->operands, value);
	vec_push_in(checker->arena, &stmt->action->fields,
		    (struct field){ value->type, .is_constant = is_constant_string(value) });
}

const char *title_of_value(const struct ast_node *node)
{
	switch (node->kind) {
	case NODE_NAME:
	case NODE_DOT:
	case NODE_ARROW:
	case NODE_CALL:
		return node->name;
	case NODE_ASSIGN:
	case NODE_SUBSCRIPT:
	case NODE_CAST:
	case NODE_STRINGOF:
		return title_of_value(node->left);
	default:
		return NULL;
	}
}

static void check_trace(struct checker *checker, const struct ast_node *call, struct stmt *stmt)
{
	struct expr *value = as_recorded(checker, check_expression(checker, call->list.items[0]));

	if (value->type->kind == TYPE_VOID)
		fail(checker, call->list.items[0]->loc,
		     is_dynamic(value) ? "D_TRACE_DYN" : "D_TRACE_VOID",
		     "trace() cannot record %s%s", spell_type_of(checker, value),
		     notes_of(value)->translation      ? "; print() can"
		     : notes_of(value)->is_aggregation ? "; printa() can"
						       : "");
	add_field(checker, stmt, value->type->size ? value : decay(checker, value, false));
}

/* __record(NAME = VALUE, ...) is how the scripts of Dowse's own commands talk to their sinks. */
static void check_named_values(struct checker *checker, const struct ast_node *call,
			       struct stmt *stmt)
{
	vec_for_each(item, &call->list) {
		if ((*item)->kind != NODE_ASSIGN || (*item)->left->kind != NODE_NAME) {
			fail(checker, (*item)->loc, "D_PROTO_ARG", "%s() takes NAME = VALUE",
			     call->name);
			return;
		}
		add_field(checker, stmt,
			  as_recorded(checker, check_expression(checker, (*item)->right)));
		vec_last(&stmt->action->fields).name = (*item)->left->name;
	}
}

/* The pointer is evaluated once, and kept in a this-> variable for the second field. */
static void print_through(struct checker *checker, struct stmt *stmt, struct expr *pointer)
{
	struct source_loc loc = notes_of(pointer)->loc;
	const char *name = arena_printf(checker->arena, "print of %p", (const void *)pointer->type);
	const struct d_symbol *symbol =
		find_own_symbol(checker, variable_key(checker, SCOPE_CLAUSE, name))
			?: add_variable(checker, SCOPE_CLAUSE, name, pointer->type,
					(type_list){ 0 });
	struct expr *stored = new_expr(checker, loc, EXPR_VARIABLE, pointer->type);
	struct expr *loaded = new_expr(checker, loc, EXPR_VARIABLE, pointer->type);
	struct expr *assignment = new_unary(checker, EXPR_ASSIGN, pointer->type, stored);

	stored->variable = loaded->variable = symbol->variable;
	add_operand(checker, assignment, pointer);
	add_field(checker, stmt, assignment);
	add_field(checker, stmt, dereference(checker, loc, loaded));
}

static void check_print(struct checker *checker, const struct ast_node *call, struct stmt *stmt)
{
	struct source_loc loc = call->list.items[0]->loc;
	struct expr *value = check_all_arguments(checker, call->list.items[0]);

	if (value) {
		stmt->action->shows_zeros = true;
		add_field(checker, stmt, value);
		return;
	}
	value = check_operand(checker, call->list.items[0]);
	value = notes_of(value)->translation ? translate_whole(checker, value)
					     : as_recorded(checker, value);
	if (is_null(value) ||
	    (value->type->kind == TYPE_POINTER && !has_sized_target(checker, value->type)))
		fail(checker, loc, "D_PRINT_SIZE",
		     "print() cannot show what %s points at, which has no size",
		     is_null(value) ? "NULL" : spell(checker, value->type));
	else if (!value->type->size || (call->list.items[0]->kind == NODE_INTEGER))
		fail(checker, loc, "D_PROTO_ARG",
		     "print() takes a pointer or a value with a type to show, not %s",
		     value->type->size ? "a bare number" : spell_type_of(checker, value));
	else if (value->type->kind == TYPE_POINTER)
		print_through(checker, stmt, value);
	else
		add_field(checker, stmt, value);
}

static void check_tracemem(struct checker *checker, const struct ast_node *call, struct stmt *stmt)
{
	struct expr *address = decay(checker, check_expression(checker, call->list.items[0]), true);
	const struct expr *size = check_argument(checker, call, 1, VALUE_INT64);

	if (!type_is_scalar(address->type))
		fail(checker, call->list.items[0]->loc, "D_TRACEMEM_ADDR",
		     "tracemem() takes an address, not %s", spell_type_of(checker, address));
	if (!is_constant(size) || size->integer <= 0 || size->integer > MAX_TYPE_BYTES)
		fail(checker, call->list.items[1]->loc, "D_TRACEMEM_SIZE",
		     "the size in tracemem() must be a constant from 1 to %d; a third argument may "
		     "vary",
		     MAX_TYPE_BYTES);
	if (failed(checker))
		return;

	const struct type *bytes =
		type_array(checker->types, type_integer(1, false), size->integer);

	address = convert(
		checker, address,
		type_pointer(checker->types, bytes, address->type->space, sizeof(uint64_t)));
	add_field(checker, stmt, dereference(checker, call->loc, address));
	if (call->list.count > 2)
		add_field(checker, stmt, check_argument(checker, call, 2, VALUE_INT64));
}

static void check_destructive_format(struct checker *checker, const struct ast_node *call,
				     struct stmt *stmt)
{
	check_printf(checker, call, stmt);
	note_destructive(checker, call);
}

static void check_strings(struct checker *checker, const struct ast_node *call, struct stmt *stmt)
{
	for (size_t i = 0; i < call->list.count; i++)
		add_field(checker, stmt, check_argument(checker, call, i, VALUE_STRING));
}

static void check_integer(struct checker *checker, const struct ast_node *call, struct stmt *stmt)
{
	add_field(checker, stmt, check_argument(checker, call, 0, VALUE_INT));
}

static void check_on_aggregation(struct checker *checker, const struct ast_node *call,
				 struct stmt *stmt)
{
	enum action_kind kind = stmt->action->kind;
	const char *tag = kind == ACTION_CLEAR   ? "D_CLEAR_AGGARG"
			  : kind == ACTION_TRUNC ? "D_TRUNC_AGGARG"
						 : "D_NORMALIZE_AGGARG";

	vec_push_in(checker->arena, &stmt->action->aggregations,
		    check_aggregation_name(checker, call->list.items[0], tag));
	if (call->list.count > 1)
		add_field(checker, stmt, check_argument(checker, call, 1, VALUE_INT64));
	else if (kind == ACTION_TRUNC)
		add_field(checker, stmt,
			  new_integer(checker, call->loc, value_type(checker, VALUE_INT64), 0));
}

static void refuse_impossible(struct checker *checker, const struct ast_node *call,
			      UNUSED struct stmt *stmt)
{
	if (call->list.count)
		check_argument(checker, call, 0, VALUE_INT64);
	fail(checker, call->loc, "D_UNSUPPORTED",
	     "%s() is not possible: BPF lets no probe halt or hold up the kernel", call->name);
}

static const struct action_rule rules[] = {
	{ { "printf", 1, UINT32_MAX }, ACTION_PRINTF, check_printf },
	{ { "printa", 1, UINT32_MAX }, ACTION_PRINTA, check_printa },
	{ { "trace", 1, 1 }, ACTION_TRACE, check_trace },
	{ { "__record", 1, UINT32_MAX }, ACTION_TRACE, check_named_values },
	{ { "print", 1, 1 }, ACTION_PRINT, check_print },
	{ { "tracemem", 2, 3 }, ACTION_TRACEMEM, check_tracemem },
	{ { "exit", 1, 1 }, ACTION_EXIT, check_integer },
	{ { "system", 1, UINT32_MAX }, ACTION_SYSTEM, check_destructive_format },
	{ { "freopen", 1, UINT32_MAX }, ACTION_FREOPEN, check_destructive_format },
	{ { "ftruncate", 0, 0 }, ACTION_FTRUNCATE, check_strings },
	{ { "setopt", 1, 2 }, ACTION_SETOPT, check_strings },
	{ { "clear", 1, 1 }, ACTION_CLEAR, check_on_aggregation },
	{ { "trunc", 1, 2 }, ACTION_TRUNC, check_on_aggregation },
	{ { "normalize", 2, 2 }, ACTION_NORMALIZE, check_on_aggregation },
	{ { "denormalize", 1, 1 }, ACTION_DENORMALIZE, check_on_aggregation },
	{ { "speculate", 1, 1 }, ACTION_SPECULATE, check_integer },
	{ { "commit", 1, 1 }, ACTION_COMMIT, check_integer },
	{ { "discard", 1, 1 }, ACTION_DISCARD, check_integer },
	{ { "panic", 0, 0 }, .check = refuse_impossible },
	{ { "breakpoint", 0, 0 }, .check = refuse_impossible },
	{ { "chill", 1, 1 }, .check = refuse_impossible },
};

const struct signature *find_action(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (!strcmp(rules[i].signature.name, name))
			return &rules[i].signature;
	return NULL;
}

void offer_actions(struct suggestion *suggestion)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		suggestion_offer(suggestion, rules[i].signature.name);
}

struct stmt *check_action(struct checker *checker, const struct ast_node *call)
{
	const struct action_rule *rule =
		CONTAINER_OF(find_action(call->name), struct action_rule, signature);
	struct stmt *stmt = new_action(checker, call->loc, rule->kind);

	if (check_argument_count(checker, call, &rule->signature))
		rule->check(checker, call, stmt);
	return stmt;
}

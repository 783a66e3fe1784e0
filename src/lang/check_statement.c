/* Statements, and the order that speculation demands of a clause's actions. */
#include "lang/provider.h"

struct stmt *new_stmt(struct checker *checker, struct source_loc loc, enum stmt_kind kind)
{
	return ARENA_NEW(checker->arena, struct stmt, kind, position_of(loc));
}

bool is_tentative(const struct checker *checker)
{
	return checker->clause.first_pass && checker->clause.conditionals;
}

void postpone_unassigned(struct checker *checker)
{
	if (!is_tentative(checker) ||
	    !(failed_with(checker, "D_IDENT_UNDEF") || failed_with(checker, "D_VAR_UNDEF")))
		return;
	forget_failure(checker);
	checker->clause.postponed = true;
}

static void order_speculate(struct checker *checker, struct source_loc loc)
{
	struct clause_state *clause = &checker->clause;

	if (clause->speculated || clause->loops)
		fail(checker, loc, "D_SPEC_SPEC", "a clause may speculate only once");
	else if (clause->committed)
		fail(checker, loc, "D_SPEC_COMM", "speculate() cannot follow commit()");
	else if (clause->recorded)
		fail(checker, loc, "D_SPEC_DREC",
		     "speculate() must come before all that the clause records");
	clause->speculated = true;
}

static void order_commit(struct checker *checker, struct source_loc loc)
{
	if (checker->clause.speculated)
		fail(checker, loc, "D_COMM_SPEC",
		     "commit() cannot follow speculate(); give it a clause of its own");
	else if (checker->clause.recorded)
		fail(checker, loc, "D_COMM_DREC",
		     "commit() cannot follow an action that records; give it a clause of its own");
	checker->clause.committed = true;
}

static void order_record(struct checker *checker, struct source_loc loc, const struct stmt *stmt)
{
	struct clause_state *clause = &checker->clause;
	bool aggregates = stmt->kind == STMT_AGGREGATE;

	if (clause->committed)
		fail(checker, loc, aggregates ? "D_AGG_COMM" : "D_DREC_COMM",
		     "%s cannot follow commit()",
		     aggregates ? "an aggregation" : "an action that records");
	else if (clause->speculated && (aggregates || stmt->action->kind == ACTION_EXIT))
		fail(checker, loc, aggregates ? "D_AGG_SPEC" : "D_EXIT_SPEC",
		     "%s cannot follow speculate(): it could not be undone",
		     aggregates ? "an aggregation" : "exit()");
	clause->recorded = true;
}

static void order(struct checker *checker, struct source_loc loc, const struct stmt *stmt)
{
	enum action_kind kind = stmt->action ? stmt->action->kind : ACTION_DEFAULT;

	if (kind == ACTION_SPECULATE)
		order_speculate(checker, loc);
	else if (kind == ACTION_COMMIT)
		order_commit(checker, loc);
	else if (kind != ACTION_DISCARD && stmt->kind != STMT_EXPRESSION)
		order_record(checker, loc, stmt);
}

static struct stmt *check_value_statement(struct checker *checker, const struct ast_node *node)
{
	if (node->kind == NODE_SUBSCRIPT && is_aggregation_syntax(node))
		fail(checker, node->loc, "D_AGG_NULL", "this aggregation is given nothing");

	struct expr *value = check_expression(checker, node);
	struct stmt *stmt;

	if (node->kind == NODE_AGGREGATION)
		fail(checker, node->loc, "D_AGG_NULL", "this aggregation is given nothing");
	if (is_misplaced(value))
		fail(checker, node->loc, "D_CG_EXPR", "%s cannot stand alone here",
		     spell_type_of(checker, value));
	if (node->kind == NODE_CALL && value->type->kind == TYPE_TRACE) {
		stmt = new_action(checker, node->loc, ACTION_TRACE);
		add_field(checker, stmt, value);
	} else {
		stmt = new_stmt(checker, node->loc, STMT_EXPRESSION);
		vec_push_in(checker->arena, &stmt->operands, value);
	}
	return stmt;
}

static struct stmt *check_simple(struct checker *checker, const struct ast_node *node)
{
	struct stmt *stmt;

	if (node->kind == NODE_CALL && find_action(node->name))
		stmt = check_action(checker, node);
	else if (node->kind == NODE_ASSIGN && !node->binary && is_aggregation_syntax(node->left))
		stmt = check_aggregation(checker, node);
	else
		stmt = check_value_statement(checker, node);
	order(checker, node->loc, stmt);
	return stmt;
}

/* Each branch follows what stood before the `if`, and what comes after follows both. */
static void check_branches(struct checker *checker, const struct ast_node *node, struct stmt *stmt)
{
	struct clause_state *clause = &checker->clause, before = *clause;

	check_statement(checker, node->left, &stmt->body);

	struct clause_state first = *clause;

	clause->speculated = before.speculated;
	clause->committed = before.committed;
	clause->recorded = before.recorded;
	check_statement(checker, node->right, &stmt->otherwise);
	clause->speculated |= first.speculated;
	clause->committed |= first.committed;
	clause->recorded |= first.recorded;
}

static void check_if(struct checker *checker, const struct ast_node *node, stmt_list *list)
{
	struct stmt *stmt = new_stmt(checker, node->loc, STMT_IF);

	stmt->condition =
		check_condition(checker, node->condition, "D_OP_SCALAR", "the condition of if");
	postpone_unassigned(checker);
	if (notes_of(stmt->condition)->is_test) {
		check_statement(checker, stmt->condition->integer ? node->left : node->right, list);
		return;
	}
	check_branches(checker, node, stmt);
	vec_push_in(checker->arena, list, stmt);
}

static struct stmt *check_loop(struct checker *checker, const struct ast_node *node)
{
	struct stmt *stmt = new_stmt(checker, node->loc, STMT_LOOP);

	if (node->condition)
		stmt->condition = check_condition(checker, node->condition, "D_OP_SCALAR",
						  "a loop's condition");
	postpone_unassigned(checker);
	checker->clause.loops++;
	check_statement(checker, node->left, &stmt->body);
	check_statement(checker, node->right, &stmt->step);
	checker->clause.loops--;
	return stmt;
}

static struct stmt *check_jump(struct checker *checker, const struct ast_node *node)
{
	bool is_break = node->kind == NODE_BREAK;

	if (!checker->clause.loops)
		fail(checker, node->loc, "D_SYNTAX", "%s can stand only in a loop",
		     is_break ? "break" : "continue");
	return new_stmt(checker, node->loc, is_break ? STMT_BREAK : STMT_CONTINUE);
}

/* `VERBOSE ? printf(...) : 1;` is how scripts for DTrace, which has no `if`, take options. */
static void check_choice(struct checker *checker, const struct ast_node *node, stmt_list *list)
{
	const struct expr *condition = check_expression(checker, node->condition);

	if (is_constant(condition))
		check_statement(checker, condition->integer ? node->left : node->right, list);
	else
		vec_push_in(checker->arena, list, check_simple(checker, node));
}

static void check_by_kind(struct checker *checker, const struct ast_node *node, stmt_list *list)
{
	switch (node->kind) {
	case NODE_BLOCK:
	case NODE_COMMA:
		vec_for_each(child, &node->list)
			check_statement(checker, *child, list);
		break;
	case NODE_IF:
		check_if(checker, node, list);
		break;
	case NODE_CONDITIONAL:
		check_choice(checker, node, list);
		break;
	case NODE_LOOP:
		vec_push_in(checker->arena, list, check_loop(checker, node));
		break;
	case NODE_FIRE:
		vec_push_in(checker->arena, list, check_fire(checker, node));
		break;
	case NODE_BREAK:
	case NODE_CONTINUE:
		vec_push_in(checker->arena, list, check_jump(checker, node));
		break;
	default:
		vec_push_in(checker->arena, list, check_simple(checker, node));
	}
}

void check_statement(struct checker *checker, const struct ast_node *node, stmt_list *list)
{
	if (!node || failed(checker))
		return;

	bool is_conditional = node->kind == NODE_IF || node->kind == NODE_LOOP;

	checker->clause.conditionals += is_conditional;
	check_by_kind(checker, node, list);
	postpone_unassigned(checker);
	checker->clause.conditionals -= is_conditional;
}

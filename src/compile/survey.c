#include "compile/survey.h"

#include "compile/passes.h"

enum {
	USUAL_ROUTINE_DEPTH = 2
};

void visit_expr(struct visitor *visitor, const struct expr *expr)
{
	if (!expr || !visitor->expr)
		return;
	visitor->expr(visitor, expr);
	vec_for_each(operand, &expr->operands)
		visit_expr(visitor, *operand);
}

static void visit_statements(struct visitor *visitor, const stmt_list *statements)
{
	vec_for_each(stmt, statements)
		visit_stmt(visitor, *stmt);
}

void visit_stmt(struct visitor *visitor, const struct stmt *stmt)
{
	if (visitor->stmt)
		visitor->stmt(visitor, stmt);
	vec_for_each(operand, &stmt->operands)
		visit_expr(visitor, *operand);
	visit_expr(visitor, stmt->value);
	visit_expr(visitor, stmt->weight);
	visitor->loop_nesting += stmt->kind == STMT_LOOP;
	visit_expr(visitor, stmt->condition);

	visitor->nesting++;
	visit_statements(visitor, &stmt->body);
	visit_statements(visitor, &stmt->otherwise);
	visit_statements(visitor, &stmt->step);
	visitor->loop_nesting -= stmt->kind == STMT_LOOP;
	visitor->nesting--;

	if (stmt->kind == STMT_FIRE && visitor->follow_fire) {
		clause_list fired = clauses_of(visitor->follow_fire, stmt->probe->id);

		vec_for_each(clause, &fired)
			visit_clause(visitor, *clause);
	}
}

void visit_clause(struct visitor *visitor, const struct clause *clause)
{
	visit_expr(visitor, clause->predicate);
	visit_statements(visitor, &clause->body);
}

/* How many functions of the runtime are active at once. The linker checks the result. */
static unsigned routine_depth(enum builtin builtin)
{
	switch (builtin) {
	case BUILTIN_BRANCHES:
	case BUILTIN_USTACK:
	case BUILTIN_USTACKDEPTH:
		return USUAL_ROUTINE_DEPTH + 3;
	case BUILTIN_USER_NAME:
	case BUILTIN_UCALLER:
	case BUILTIN_PROGENYOF:
		return USUAL_ROUTINE_DEPTH + 2;
	default:
		return USUAL_ROUTINE_DEPTH;
	}
}

static void note_calls(struct survey *survey, unsigned depth)
{
	survey->call_depth = MAX(survey->call_depth, survey->visitor.loop_nesting + depth);
}

static void survey_expr(struct visitor *visitor, const struct expr *expr)
{
	struct survey *survey = CONTAINER_OF(visitor, struct survey, visitor);

	survey->weight += expr->kind == EXPR_STRING ? 1 + strlen(expr->string) / 32 : 1;
	survey->reads_old |= expr->kind == EXPR_OLD_VALUE;
	if (expr->kind == EXPR_BUILTIN) {
		survey->builtins[expr->builtin] = true;
		note_calls(survey, routine_depth(expr->builtin));
	}
	if (expr->kind == EXPR_BUILTIN && expr->builtin == BUILTIN_BRANCHES)
		survey->arguments |= 1; /* at a fault, it says where */
	if (expr->kind == EXPR_ARGUMENT && expr->integer < MAX_PROBE_ARGUMENTS)
		survey->arguments |= 1U << expr->integer;
}

static void survey_stmt(struct visitor *visitor, const struct stmt *stmt)
{
	struct survey *survey = CONTAINER_OF(visitor, struct survey, visitor);

	survey->weight += stmt->kind == STMT_AGGREGATE || stmt->kind == STMT_ACTION ? 4 : 1;
	survey->loops += stmt->kind == STMT_LOOP;
	note_calls(survey, (stmt->kind == STMT_LOOP) + USUAL_ROUTINE_DEPTH);
	survey->records |= stmt->kind == STMT_ACTION;
	survey->exits |= stmt->kind == STMT_ACTION && stmt->action->kind == ACTION_EXIT;
}

struct survey survey_start(const struct bpf_image *follow_fire)
{
	return (struct survey){ .visitor = { survey_expr, survey_stmt, follow_fire },
				.call_depth = USUAL_ROUTINE_DEPTH };
}

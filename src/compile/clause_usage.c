#include "compile/clause_usage.h"

#include "arch/condition.h"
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

bool reads_user_memory(const struct expr *expr)
{
	bool is_builtin = expr->kind == EXPR_BUILTIN;

	if (is_builtin && (expr->builtin == BUILTIN_COPYIN || expr->builtin == BUILTIN_COPYINSTR ||
			   expr->builtin == BUILTIN_COPYINTO))
		return true;
	if (!is_builtin && expr->kind != EXPR_DEREFERENCE &&
	    (expr->kind != EXPR_CONVERT || expr->type->kind != TYPE_STRING))
		return false;
	vec_for_each(operand, &expr->operands) {
		if ((*operand)->type->kind == TYPE_POINTER && (*operand)->type->space == SPACE_USER)
			return true;
	}
	return false;
}

/* How many functions of the runtime are active at once. The linker checks the result. */
static unsigned routine_depth(enum builtin builtin)
{
	switch (builtin) {
	case BUILTIN_BRANCHES:
	case BUILTIN_JSTACK:
	case BUILTIN_USTACK:
	case BUILTIN_USTACKDEPTH:
		return USUAL_ROUTINE_DEPTH + 3;
	case BUILTIN_USER_NAME:
	case BUILTIN_UCALLER:
	case BUILTIN_USER_CODE:
	case BUILTIN_PROGENYOF:
	case BUILTIN_PODUID:
		return USUAL_ROUTINE_DEPTH + 2;
	case BUILTIN_CONTAINERID:
		return USUAL_ROUTINE_DEPTH + 1;
	default:
		return USUAL_ROUTINE_DEPTH;
	}
}

static void note_calls(struct clause_usage *usage, unsigned depth)
{
	usage->call_depth = MAX(usage->call_depth, usage->visitor.loop_nesting + depth);
}

static bool is_flags_register(const struct expr *expr)
{
	if (expr->kind == EXPR_NAMED && string_starts_with(expr->string, "regs["))
		return strtoul(expr->string + strlen("regs["), NULL, 10) ==
		       condition_flags_offset();
	return expr->kind == EXPR_USER_REGISTER && expr->integer == condition_flags_offset();
}

static void note_expr(struct visitor *visitor, const struct expr *expr)
{
	struct clause_usage *usage = CONTAINER_OF(visitor, struct clause_usage, visitor);

	usage->weight += expr->kind == EXPR_STRING ? 1 + strlen(expr->string) / 32 : 1;
	usage->reads_old |= expr->kind == EXPR_OLD_VALUE;
	usage->reads_registers |= expr->kind == EXPR_USER_REGISTER || expr->kind == EXPR_NAMED;
	usage->reads_flags |= is_flags_register(expr);
	usage->reads_user |= reads_user_memory(expr);
	if (expr->kind == EXPR_BUILTIN) {
		usage->builtins[expr->builtin] = true;
		note_calls(usage, routine_depth(expr->builtin));
	}
	if (expr->kind == EXPR_BUILTIN && expr->builtin == BUILTIN_BRANCHES)
		usage->arguments |= 1; /* at a fault, it says where */
	if (expr->kind == EXPR_ARGUMENT && expr->integer < MAX_PROBE_ARGUMENTS)
		usage->arguments |= 1U << expr->integer;
}

static void note_stmt(struct visitor *visitor, const struct stmt *stmt)
{
	struct clause_usage *usage = CONTAINER_OF(visitor, struct clause_usage, visitor);

	usage->weight += stmt->kind == STMT_AGGREGATE || stmt->kind == STMT_ACTION ? 4 : 1;
	usage->loops += stmt->kind == STMT_LOOP;
	note_calls(usage, (stmt->kind == STMT_LOOP) + USUAL_ROUTINE_DEPTH);
	usage->records |= stmt->kind == STMT_ACTION;
	usage->exits |= stmt->kind == STMT_ACTION && stmt->action->kind == ACTION_EXIT;
}

struct clause_usage clause_usage_start(const struct bpf_image *follow_fire)
{
	return (struct clause_usage){ .visitor = { note_expr, note_stmt, follow_fire },
				      .call_depth = USUAL_ROUTINE_DEPTH };
}

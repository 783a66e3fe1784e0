/*
 * Waiting for a page of user memory at the entry of a system call.
 *
 * The clauses cannot sleep there: most kernels forbid it, and the others skip every firing on the
 * CPU meanwhile. So a firing that meets an absent page is suspended. It keeps its frame, which
 * holds all of its state, and the call goes ahead. Two more programs, made from the same clauses
 * and so with the same layout of the frame, resume it in the same thread:
 *
 *   - after each page fault that the call takes, before the call has seen or changed the data;
 *   - at the call's return, before the clauses of `return`. A page that is absent then is a fault.
 *
 * Only the statement that met the page runs again. A resuming program reaches it along a chain of
 * tests, one at each such statement and each call of a function, so every jump goes forwards.
 */
#include "abi/suspension.h"
#include "compile/lower/lower.h"

#define SAVED(member)                    \
	((struct ir_value){ VALUE_FRAME, \
			    .number = SUSPENSION_OFFSET + offsetof(struct suspension, member) })

/* What a statement has done so far, in the order that it is evaluated. */
struct statement_scan {
	bool reads_user, has_effect;
	bool is_unrepeatable; /* it reads user memory after an effect */
	VEC(const struct variable *) variables_read;
	struct arena *arena;
};

/* Setting a this-> variable twice does no harm, unless the statement has used its old value. */
static bool assignment_is_repeatable(const struct statement_scan *scan, const struct expr *expr)
{
	const struct expr *target = expr->operands.items[0];

	if (target->kind != EXPR_VARIABLE || target->variable->scope != SCOPE_CLAUSE ||
	    expr->reads_old)
		return false;
	vec_for_each(variable, &scan->variables_read) {
		if (*variable == target->variable)
			return false;
	}
	return true;
}

static bool has_effect(const struct statement_scan *scan, const struct expr *expr)
{
	static const bool changes_state[BUILTIN_COUNT] = {
		[BUILTIN_STRTOK] = true,  [BUILTIN_BCOPY] = true,      [BUILTIN_COPYINTO] = true,
		[BUILTIN_COPYOUT] = true, [BUILTIN_COPYOUTSTR] = true, [BUILTIN_SPECULATION] = true,
		[BUILTIN_RAISE] = true,   [BUILTIN_DROP_WAIT] = true,
	};

	if (expr->kind == EXPR_ASSIGN)
		return !assignment_is_repeatable(scan, expr);
	return expr->kind == EXPR_BUILTIN && changes_state[expr->builtin];
}

static void scan_expr(struct statement_scan *scan, const struct expr *expr, bool is_assigned)
{
	if (!expr)
		return;
	for (size_t i = 0; i < expr->operands.count; i++)
		scan_expr(scan, expr->operands.items[i], expr->kind == EXPR_ASSIGN && !i);

	/* An element of a process's array is read only after its index is known. */
	if (reads_user_memory(expr) || (scan->reads_user && expr->kind == EXPR_ELEMENT)) {
		scan->reads_user = true;
		scan->is_unrepeatable |= scan->has_effect;
	}
	if (expr->kind == EXPR_VARIABLE && !is_assigned)
		vec_push_in(scan->arena, &scan->variables_read, expr->variable);
	scan->has_effect |= has_effect(scan, expr);
}

/* Nested statements do not count: each has a resume point of its own. */
static bool can_wait_for_page(struct lowering *lowering, const struct stmt *stmt)
{
	struct statement_scan scan = { .arena = lowering->arena };

	vec_for_each(operand, &stmt->operands)
		scan_expr(&scan, *operand, false);
	scan_expr(&scan, stmt->value, false);
	scan_expr(&scan, stmt->weight, false);
	scan_expr(&scan, stmt->condition, false);
	return scan.reads_user && !scan.is_unrepeatable;
}

bool firings_may_wait(const struct compiled_prog *prog)
{
	return prog->may_suspend || prog->resumes;
}

static bool is_resuming(const struct lowering *lowering)
{
	return lowering->prog->resumes && !lowering->in_error_probe;
}

void begin_resume_chain(struct lowering *lowering)
{
	struct ir_function *ir = lowering->ir;

	if (!is_resuming(lowering))
		return;
	lowering->function->resume_test = ir_label(ir);
	ir_branch(ir, BPF_JNE, ir_load(ir, SAVED(point), WORD), constant(0),
		  lowering->function->resume_test);
}

void end_resume_chain(struct lowering *lowering)
{
	if (lowering->function->resume_test)
		ir_place(lowering->ir, lowering->function->resume_test);
}

/* What follows runs only on the way to a point that has been lowered, up to the label returned. */
static label add_resume_test(struct lowering *lowering)
{
	struct ir_function *ir = lowering->ir;
	label usual = ir_label(ir);

	ir_jump(ir, usual);
	ir_place(ir, lowering->function->resume_test);
	lowering->function->resume_test = ir_label(ir);
	ir_branch(ir, BPF_JGT, ir_load(ir, SAVED(point), WORD), constant(lowering->resume_points),
		  lowering->function->resume_test);
	return usual;
}

void resume_through_call(struct lowering *lowering, const struct lowered_function *callee)
{
	if (is_resuming(lowering) && callee->has_resume_point)
		ir_place(lowering->ir, add_resume_test(lowering));
	lowering->function->has_resume_point |= callee->has_resume_point;
}

void mark_resume_point(struct lowering *lowering, const struct stmt *stmt)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value used = displaced(lowering->scratch, offsetof(struct scratch, used));

	lowering->can_suspend = firings_may_wait(lowering->prog) && !lowering->in_error_probe &&
				can_wait_for_page(lowering, stmt);
	if (!lowering->can_suspend)
		return;
	lowering->resume_points++;
	lowering->function->has_resume_point = true;
	if (is_resuming(lowering)) {
		label usual = add_resume_test(lowering);

		ir_store(ir, SAVED(point), WORD, constant(0));
		if (lowering->scratch.kind)
			ir_store(ir, used, WORD, ir_load(ir, SAVED(scratch_used), WORD));
		ir_place(ir, usual);
	}
	if (lowering->scratch.kind)
		ir_store(ir, SAVED(scratch_used), WORD, ir_load(ir, used, WORD));
}

static void try_to_suspend(struct lowering *lowering, struct ir_value absent)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value frame = offset_of(lowering, (struct ir_value){ VALUE_FRAME });
	label cannot = ir_label(ir);

	vec_for_each(site, &lowering->prog->sites) {
		if ((*site)->never_returns)
			ir_branch(ir, BPF_JEQ, site_probe_id(lowering),
				  constant((*site)->probe->id), cannot);
	}
	ir_branch(ir, BPF_JEQ,
		  ir_call(ir, "firing_suspend", frame, constant(lowering->resume_points), absent),
		  constant(0), cannot);
	leave(lowering, COMPLETION_SUSPEND);
	ir_place(ir, cannot);
}

void check_user_read(struct lowering *lowering, struct ir_value status, struct ir_value address,
		     struct ir_value size)
{
	struct ir_function *ir = lowering->ir;
	label fine = ir_label(ir);

	if (lowering->prog->resumes)
		fault_if(lowering, BPF_JNE, ir_load(ir, SAVED(has_executed), WORD), constant(0),
			 FAULT_NOT_IN_MEMORY, address);
	ir_branch(ir, BPF_JSGE, status, constant(0), fine);

	struct ir_value absent = ir_call(ir, "find_absent_byte", address, size);

	fault_if(lowering, BPF_JEQ, absent, constant(0), FAULT_BAD_ADDRESS, address);
	if (lowering->can_suspend && lowering->prog->may_suspend)
		try_to_suspend(lowering, absent);
	fault(lowering, constant(FAULT_NOT_IN_MEMORY), address);
	ir_place(ir, fine);
}

void save_suspended_firing(struct lowering *lowering)
{
	struct ir_function *ir = lowering->ir;

	if (!lowering->prog->may_suspend || lowering->prog->resumes)
		return;
	ir_store(ir, SAVED(timestamp), WORD, ir_helper(ir, BPF_FUNC_ktime_get_ns));
	for (size_t i = 0; i < SAVED_ARGUMENTS; i++) {
		if (lowering->usage.arguments & 1U << i)
			ir_store(ir, displaced(SAVED(arguments), i * WORD), WORD,
				 site_argument(lowering, i));
	}
}

/* Every system call on the machine comes through here, so the first test is the cheapest. */
void resume_firing(struct lowering *lowering, label none)
{
	struct ir_function *ir = lowering->ir;

	ir_branch(ir, BPF_JEQ,
		  ir_load(ir, memory_at(offsetof(struct trace_control, suspended)), WORD),
		  constant(0), none);
	ir_branch(ir, BPF_JNE, ir_load(ir, memory_at(offsetof(struct trace_control, closed)), WORD),
		  constant(0), none);

	struct ir_value frame = ir_call(ir, "firing_resume");

	ir_branch(ir, BPF_JEQ, frame, constant(0), none);
	ir_set_frame(ir, ir_memory(ir, memory_at(0), frame, true));
	lowering->origin.arguments = SAVED(arguments);
	lowering->origin.argument_count = SAVED_ARGUMENTS;

	/* The code that sets up a new firing becomes unreachable, but its locals keep their places.
	 */
	lowering->function->resume_test = ir_label(ir);
	ir_jump(ir, lowering->function->resume_test);
}

struct ir_value firing_time(struct lowering *lowering)
{
	if (lowering->prog->resumes)
		return ir_load(lowering->ir, SAVED(timestamp), WORD);
	return ir_helper(lowering->ir, BPF_FUNC_ktime_get_ns);
}

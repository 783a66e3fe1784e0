#include "compile/lower/lower.h"

static void lower_if(struct lowering *lowering, const struct stmt *stmt)
{
	struct ir_function *ir = lowering->ir;
	label otherwise = ir_label(ir), done = ir_label(ir);

	lower_branch(lowering, stmt->condition, false, otherwise);
	lower_statements(lowering, &stmt->body);
	ir_jump(ir, done);
	ir_place(ir, otherwise);
	lower_statements(lowering, &stmt->otherwise);
	ir_place(ir, done);
}

/* One iteration of a loop, as a function. `turns` is a local that counts the iterations. */
static void lower_turn(struct lowering *lowering, const struct stmt *loop, struct ir_value turns)
{
	struct ir_function *ir = lowering->ir;
	label go_on = ir_label(ir), step = ir_label(ir);
	struct clause_usage usage = clause_usage_start(NULL);

	begin_resume_chain(lowering);
	mark_resume_point(lowering, loop);
	if (loop->condition) {
		lower_branch(lowering, loop->condition, true, go_on);
		leave(lowering, COMPLETION_BREAK);
		ir_place(ir, go_on);
	}

	struct ir_value taken = ir_load(ir, turns, WORD);

	fault_if(lowering, BPF_JGE, taken, constant(lowering->image->options->looplimit),
		 FAULT_LOOP_LIMIT, taken);
	ir_store(ir, turns, WORD, ir_alu(ir, BPF_ADD, taken, constant(1)));

	lowering->function->exits[COMPLETION_CONTINUE] = step;
	lower_statements(lowering, &loop->body);
	ir_place(ir, step);
	lower_statements(lowering, &loop->step);

	visit_stmt(&usage.visitor, loop);
	if (usage.records)
		send_record(lowering, false);
}

static void lower_loop(struct lowering *lowering, const struct stmt *loop)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value turns = frame_local(lowering, WORD);
	struct lowered_function turn;
	struct clause_usage usage = clause_usage_start(lowering->image);

	visit_stmt(&usage.visitor, loop);
	if (!has_room_for_calls(lowering, usage.call_depth)) {
		lowering_fail(lowering, "loops are nested too deeply for BPF, which allows only 8 "
					"calls in a chain");
		return;
	}

	struct lowered_function *caller = begin_function(lowering, &turn, "turn");

	lower_turn(lowering, loop, turns);
	end_function(lowering, caller);
	ir_store(ir, turns, WORD, constant(0));
	call_until_break(lowering, &turn, lowering->image->options->looplimit);
}

/* Returns the address of a new local. */
static struct ir_value store_truth(struct lowering *lowering, const struct expr *condition)
{
	struct ir_value truth = local(lowering, WORD);

	ir_store(lowering->ir, truth, WORD,
		 hide_from_verifier(lowering, lower_value(lowering, condition)));
	return truth;
}

static void lower_fire(struct lowering *lowering, const struct stmt *stmt)
{
	clause_list clauses = clauses_of(lowering->image, stmt->probe->id);
	struct probe_origin outer = lowering->origin;
	size_t count = stmt->operands.count;
	struct clause_usage usage = clause_usage_start(NULL);

	vec_for_each(clause, &clauses)
		visit_clause(&usage.visitor, *clause);

	struct ir_value arguments = local(lowering, count * WORD);

	/* An argument that no clause reads is not even computed. */
	for (size_t i = 0; i < count; i++) {
		if (usage.arguments & 1U << i)
			ir_store(lowering->ir, displaced(arguments, i * WORD), WORD,
				 hide_from_verifier(
					 lowering, lower_value(lowering, stmt->operands.items[i])));
	}

	struct ir_value in_scope =
		stmt->condition ? store_truth(lowering, stmt->condition) : outer.in_scope;

	lowering->origin = (struct probe_origin){ stmt->probe, arguments, count, in_scope };
	lower_clauses(lowering, &clauses, false);
	lowering->origin = outer;
}

static void lower_statement(struct lowering *lowering, const void *items, size_t index)
{
	const stmt_list *statements = items;
	const struct stmt *stmt = statements->items[index];
	struct clause_lowering *state = lowering->clause;
	struct locals before = lowering->used;

	state->position = stmt->position;
	if (statements == &state->clause->body)
		state->statement = index + 1;
	if (stmt->kind != STMT_LOOP)
		mark_resume_point(lowering, stmt);

	switch (stmt->kind) {
	case STMT_EXPRESSION:
		lower_value(lowering, stmt->operands.items[0]);
		break;
	case STMT_ACTION:
		lower_action(lowering, stmt);
		break;
	case STMT_AGGREGATE:
		lower_aggregate(lowering, stmt);
		break;
	case STMT_IF:
		lower_if(lowering, stmt);
		break;
	case STMT_LOOP:
		lower_loop(lowering, stmt);
		break;
	case STMT_BREAK:
		leave(lowering, COMPLETION_BREAK);
		break;
	case STMT_CONTINUE:
		leave(lowering, COMPLETION_CONTINUE);
		break;
	case STMT_FIRE:
		lower_fire(lowering, stmt);
		break;
	}
	lowering->used = before;
}

static void visit_one(struct visitor *visitor, const void *items, size_t index)
{
	visit_stmt(visitor, ((const stmt_list *)items)->items[index]);
}

void lower_statements(struct lowering *lowering, const stmt_list *statements)
{
	lower_sequence(lowering, &(struct sequence){ statements->count, statements, visit_one,
						     lower_statement });
}

/* A clause: its predicate, its body, its record, and what happens if it faults or exits. */
#include "compile/lower/lower.h"

/* ERROR's arg0 to arg5. */
enum {
	ERROR_PROBE_ID = 1,
	ERROR_CLAUSE,
	ERROR_SITE,
	ERROR_KIND,
	ERROR_VALUE,
	ERROR_ARGUMENT_COUNT,
};

struct clause_run {
	const clause_list *clauses;
	bool guarded;
};

static void stop_if_exited(struct lowering *lowering)
{
	struct ir_function *ir = lowering->ir;
	label going_on = ir_label(ir);

	ir_branch(ir, BPF_JEQ, ir_load(ir, memory_at(offsetof(struct trace_control, exit)), WORD),
		  constant(0), going_on);
	leave(lowering, COMPLETION_STOP);
	ir_place(ir, going_on);
}

static void fire_error_probe(struct lowering *lowering, struct ir_value site, struct ir_value value)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value arguments[ERROR_ARGUMENT_COUNT] = {
		constant(0),
		[ERROR_PROBE_ID] = probe_id(lowering),
		[ERROR_CLAUSE] = constant(lowering->clause->clause->number),
		[ERROR_SITE] = constant(0),
		[ERROR_KIND] = ir_alu(ir, BPF_RSH, site, constant(32)),
		[ERROR_VALUE] = value,
	};

	for (size_t i = 0; i < ERROR_ARGUMENT_COUNT; i++)
		ir_store(ir, displaced(lowering->error_arguments, i * WORD), WORD, arguments[i]);
	call_function(lowering, lowering->error_probe);
	if (lowering->error_probe_exits)
		stop_if_exited(lowering);
}

/* The clause's own record is never sent, so a clause prints all of its output or none. */
static void handle_fault(struct lowering *lowering)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value id = probe_id(lowering);
	struct ir_value site =
		ir_load(ir, displaced(lowering->fault, offsetof(struct fault_payload, site)), WORD);
	struct ir_value value = ir_load(
		ir, displaced(lowering->fault, offsetof(struct fault_payload, value)), WORD);

	ir_call(ir, "record_fault", id, site, value);
	if (lowering->error_probe && !lowering->in_error_probe)
		fire_error_probe(lowering, site, value);
}

/* Only after the record is sent, so that the engine finds it when it wakes. */
static void carry_out_exit(struct lowering *lowering)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value exit = ir_load(ir, lowering->clause->exit, WORD);
	label not_called = ir_label(ir);

	ir_branch(ir, BPF_JEQ, exit, constant(0), not_called);
	ir_call(ir, "tracing_exit", exit);
	leave(lowering, COMPLETION_STOP);
	ir_place(ir, not_called);
}

/* As in DTrace, `timestamp` is constant within a clause. */
static void take_timestamp_for(struct lowering *lowering, const struct clause_usage *usage)
{
	struct clause_lowering *state = lowering->clause;

	if (state->timestamp.kind ||
	    !(usage->builtins[BUILTIN_TIMESTAMP] || usage->builtins[BUILTIN_WALLTIMESTAMP] ||
	      (usage->records && usage->loops)))
		return;
	state->timestamp = local(lowering, WORD);
	ir_store(lowering->ir, state->timestamp, WORD, firing_time(lowering));
}

static void lower_predicate(struct lowering *lowering, struct expr *predicate, label skip)
{
	struct clause_usage usage = clause_usage_start(NULL);

	visit_expr(&usage.visitor, predicate);
	take_timestamp_for(lowering, &usage);

	struct locals before = lowering->used;

	lowering->clause->position = predicate->position;
	mark_resume_point(lowering, &(struct stmt){ .condition = predicate });
	lower_branch(lowering, predicate, false, skip);
	lowering->used = before;
}

static void lower_and_send(struct lowering *lowering)
{
	label *on_end = &lowering->function->exits[COMPLETION_END], outer_on_end = *on_end;

	*on_end = ir_label(lowering->ir);
	lower_statements(lowering, &lowering->clause->clause->body);
	send_record(lowering, true);
	ir_place(lowering->ir, *on_end);
	*on_end = outer_on_end;
}

/* However the body is left, the engine must learn what becomes of the records that it holds. */
static void lower_with_verdict(struct lowering *lowering)
{
	struct ir_function *ir = lowering->ir;
	label *exits = lowering->function->exits;
	label on_fault = exits[COMPLETION_FAULT], on_stop = exits[COMPLETION_STOP];
	label faulted = ir_label(ir), stopped = ir_label(ir), done = ir_label(ir);

	exits[COMPLETION_FAULT] = faulted;
	exits[COMPLETION_STOP] = stopped; /* by a clause that this one fires */
	lower_and_send(lowering);
	exits[COMPLETION_FAULT] = on_fault;
	exits[COMPLETION_STOP] = on_stop;
	send_verdict(lowering, ITEM_CONFIRM);
	ir_jump(ir, done);

	ir_place(ir, faulted);
	send_verdict(lowering, ITEM_RETRACT);
	leave(lowering, COMPLETION_FAULT);
	ir_place(ir, stopped);
	send_verdict(lowering, ITEM_CONFIRM);
	leave(lowering, COMPLETION_STOP);
	ir_place(ir, done);
}

static void lower_body(struct lowering *lowering)
{
	struct clause_lowering *state = lowering->clause;
	struct clause_usage usage = clause_usage_start(NULL);

	visit_clause(&usage.visitor, state->clause);
	take_timestamp_for(lowering, &usage);
	if (usage.exits) {
		state->exit = local(lowering, WORD);
		ir_store(lowering->ir, state->exit, WORD, constant(0));
	}
	begin_record(lowering);
	if (state->record.provisional.kind)
		lower_with_verdict(lowering);
	else
		lower_and_send(lowering);
	if (usage.exits)
		carry_out_exit(lowering);
}

void empty_scratch(struct lowering *lowering)
{
	ir_store(lowering->ir, displaced(lowering->scratch, offsetof(struct scratch, used)), WORD,
		 constant(0));
}

/* Where all of a program's clauses are alike in this, its entry has made the test. */
static void skip_unless_in_scope(struct lowering *lowering, const struct clause *clause, label skip)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value stated = lowering->origin.in_scope;

	if (!scope_filters_clause(lowering->image->options, clause) || lowering->in_error_probe)
		return;
	if (stated.kind)
		ir_branch(ir, BPF_JEQ, ir_load(ir, stated, WORD), constant(0), skip);
	else if (prog_fires_for_thread(lowering->prog) &&
		 !scope_filters_prog(lowering->image, lowering->prog))
		ir_branch(ir, BPF_JEQ, ir_call(ir, "scope_has_current"), constant(0), skip);
}

static void lower_clause(struct lowering *lowering, const void *items, size_t index)
{
	const struct clause_run *run = items;
	const struct clause *clause = run->clauses->items[index];
	struct ir_function *ir = lowering->ir;
	struct clause_lowering state = { clause, clause->position }, *outer = lowering->clause;
	struct locals before = lowering->used;
	label *on_fault = &lowering->function->exits[COMPLETION_FAULT];
	label outer_on_fault = *on_fault, next = ir_label(ir);

	lowering->clause = &state;
	*on_fault = ir_label(ir);
	if (run->guarded)
		skip_unless_enabled(lowering, index, next);
	skip_unless_in_scope(lowering, clause, next);
	if (lowering->scratch.kind && !outer && !lowering->keeps_scratch)
		empty_scratch(lowering);

	if (clause->predicate)
		lower_predicate(lowering, clause->predicate, next);
	lower_body(lowering);
	if (state.may_fault) {
		ir_jump(ir, next);
		ir_place(ir, *on_fault);
		handle_fault(lowering);
	}
	ir_place(ir, next);

	*on_fault = outer_on_fault;
	lowering->clause = outer;
	lowering->used = before;
}

static void visit_one(struct visitor *visitor, const void *items, size_t index)
{
	visit_clause(visitor, ((const struct clause_run *)items)->clauses->items[index]);
}

void lower_clauses(struct lowering *lowering, const clause_list *clauses, bool guarded)
{
	struct clause_run run = { clauses, guarded };

	lower_sequence(lowering, &(struct sequence){ clauses->count, &run, visit_one, lower_clause,
						     guarded ? skip_unless_any_enabled : NULL });
}

/* ERROR runs where the fault was, so each program has its own copy. */
void lower_error_probe(struct lowering *lowering)
{
	uint32_t id = PROBE_ERROR;
	const struct enabling *enabling = map_get(&lowering->image->enablings, &id, sizeof(id));
	struct probe_origin origin = lowering->origin;
	struct lowered_function handler;

	if (!enabling)
		return;
	lowering->error_arguments = frame_local(lowering, ERROR_ARGUMENT_COUNT * WORD);
	lowering->origin = (struct probe_origin){ enabling->probe, lowering->error_arguments,
						  ERROR_ARGUMENT_COUNT };
	lowering->in_error_probe = true;

	struct lowered_function *caller = begin_function(lowering, &handler, "error");

	handler.depth++; /* the clause that faults may be in a function of its own */
	lower_clauses(lowering, &enabling->clauses, false);
	end_function(lowering, caller);

	lowering->error_probe = handler.ir;
	lowering->error_probe_exits = handler.returned & 1U << COMPLETION_STOP;
	lowering->in_error_probe = false;
	lowering->origin = origin;
	lowering->used = lowering->most_used; /* its locals are not for the clauses that call it */
}

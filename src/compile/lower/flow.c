#include "compile/lower/lower.h"

void lowering_fail(struct lowering *lowering, const char *format, ...)
{
	va_list args;

	if (lowering->error)
		return;
	va_start(args, format);
	lowering->error = error_new("%s", arena_vprintf(lowering->arena, format, args));
	va_end(args);
	if (lowering->clause) {
		struct position at = lowering->clause->position;

		lowering->error =
			error_wrap(lowering->error, "%s:%u:%u", at.file, at.line, at.column);
	}
}

struct ir_value context(struct lowering *lowering)
{
	lowering->ir->takes_context = true;
	return lowering->function->context;
}

void leave(struct lowering *lowering, enum completion completion)
{
	struct lowered_function *function = lowering->function;

	if (function->exits[completion]) {
		ir_jump(function->ir, function->exits[completion]);
	} else {
		function->returned |= 1U << completion;
		ir_return(function->ir, constant(completion));
	}
}

static uint32_t fault_site(struct lowering *lowering)
{
	struct bpf_image *image = lowering->image;
	const struct clause_lowering *state = lowering->clause;
	struct fault site = { .clause = state->clause->number,
			      .action = state->statement,
			      .file = state->position.file,
			      .line = state->position.line };
	vec_push_in(&image->arena, &image->faults, site);
	return image->faults.count - 1;
}

void fault(struct lowering *lowering, struct ir_value kind, struct ir_value value)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value site = ir_alu(ir, BPF_OR, ir_alu(ir, BPF_LSH, kind, constant(32)),
				      constant(fault_site(lowering)));

	ir_store(ir, displaced(lowering->fault, offsetof(struct fault_payload, value)), WORD,
		 value);
	ir_store(ir, displaced(lowering->fault, offsetof(struct fault_payload, site)), WORD, site);
	lowering->clause->may_fault = true;
	leave(lowering, COMPLETION_FAULT);
}

static void fault_when(struct lowering *lowering, uint8_t code, struct ir_value left,
		       struct ir_value right, struct ir_value kind, struct ir_value value)
{
	label fine = ir_label(lowering->ir);

	ir_branch(lowering->ir, opposite_condition(code), left, right, fine);
	fault(lowering, kind, value);
	ir_place(lowering->ir, fine);
}

void fault_if(struct lowering *lowering, uint8_t code, struct ir_value left, struct ir_value right,
	      enum fault_kind kind, struct ir_value value)
{
	fault_when(lowering, code, left, right, constant(kind), value);
}

void mark_kernel_read(struct lowering *lowering)
{
	vec_last(&lowering->image->faults).reads_kernel = true;
}

void fault_unless_place(struct lowering *lowering, struct ir_value place, struct ir_value value)
{
	fault_when(lowering, BPF_JLT, place, constant(LOWEST_PLACE), place, value);
}

bool has_room_for_calls(const struct lowering *lowering, unsigned depth)
{
	return lowering->function->depth + depth <= MAX_CALL_DEPTH;
}

struct lowered_function *begin_function(struct lowering *lowering,
					struct lowered_function *function, const char *name)
{
	struct lowered_function *caller = lowering->function;
	struct ir_function *ir =
		ir_function_create(lowering->arena, arena_printf(lowering->arena, "%s_%zu", name,
								 lowering->functions.count));

	vec_push_in(lowering->arena, &lowering->functions, ir);
	*function = (struct lowered_function){ ir, ir_begin_with_frame(ir, memory_at(0)),
					       caller->depth + 1 };
	lowering->function = function;
	lowering->ir = ir;
	return caller;
}

void end_function(struct lowering *lowering, struct lowered_function *caller)
{
	end_resume_chain(lowering);
	ir_return(lowering->ir, constant(COMPLETION_NEXT));
	lowering->function = caller;
	lowering->ir = caller->ir;
}

struct ir_value call_function(struct lowering *lowering, const struct ir_function *callee)
{
	struct ir_value frame = offset_of(lowering, (struct ir_value){ VALUE_FRAME });

	if (callee->takes_context)
		return ir_call(lowering->ir, callee->name, frame, context(lowering));
	return ir_call(lowering->ir, callee->name, frame);
}

void follow_completion(struct lowering *lowering, const struct lowered_function *callee,
		       struct ir_value completion)
{
	for (enum completion each = COMPLETION_FAULT; each < COMPLETION_COUNT; each++) {
		if (!(callee->returned & 1U << each))
			continue;

		label other = ir_label(lowering->ir);

		ir_branch(lowering->ir, BPF_JNE, completion, constant(each), other);
		leave(lowering, each);
		ir_place(lowering->ir, other);
	}
}

/*
 * The verifier checks the body's function once, but walks this loop to its limit. So the loop is
 * minimal, and its exit comes first, which keeps the verifier's stack of pending states short.
 */
void call_until_break(struct lowering *lowering, struct lowered_function *turn, uint64_t limit)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value counter = ir_tracked(ir, ir_variable(ir));
	label top = ir_label(ir), again = ir_label(ir), out = ir_label(ir);

	turn->returned &= ~(1U << COMPLETION_BREAK);
	resume_through_call(lowering, turn);
	ir_move(ir, counter, constant(0));
	ir_place(ir, top);

	struct ir_value completion = call_function(lowering, turn->ir);

	ir_branch(ir, BPF_JEQ, completion, constant(COMPLETION_NEXT), again);
	follow_completion(lowering, turn, completion);
	ir_jump(ir, out);
	ir_place(ir, again);
	ir_move(ir, counter, ir_tracked(ir, ir_alu(ir, BPF_ADD, counter, constant(1))));
	ir_branch(ir, BPF_JLE, counter, constant(limit), top);
	ir_place(ir, out);
}

/* An item cannot be outlined if its own calls would then exceed BPF's call depth. */
static size_t weight_of(const struct lowering *lowering, const struct sequence *sequence,
			size_t index)
{
	struct clause_usage usage = clause_usage_start(lowering->image);

	sequence->visit(&usage.visitor, sequence->items, index);
	if (!has_room_for_calls(lowering, 1 + usage.call_depth))
		return lowering->function_weight + 1;
	return usage.weight;
}

/* Where the run that starts at `first` must end to fit one function. */
static size_t end_of_run(const struct lowering *lowering, const struct sequence *sequence,
			 size_t first)
{
	size_t end = first, weight = 0;

	while (end < sequence->count &&
	       (weight += weight_of(lowering, sequence, end)) <= lowering->function_weight)
		end++;
	return end;
}

void lower_sequence(struct lowering *lowering, const struct sequence *sequence)
{
	bool split = !lowering->compact && end_of_run(lowering, sequence, 0) < sequence->count;

	for (size_t next = 0; next < sequence->count;) {
		size_t end = split ? end_of_run(lowering, sequence, next) : next;

		/* An item too large for any function stays; its parts are outlined. */
		if (end == next) {
			sequence->lower(lowering, sequence->items, next++);
			continue;
		}

		struct lowered_function part;
		struct lowered_function *caller = begin_function(lowering, &part, "part");

		begin_resume_chain(lowering);
		for (size_t i = next; i < end; i++)
			sequence->lower(lowering, sequence->items, i);
		end_function(lowering, caller);

		label skip = ir_label(lowering->ir);

		if (sequence->guard)
			sequence->guard(lowering, next, end, skip);
		resume_through_call(lowering, &part);
		follow_completion(lowering, &part, call_function(lowering, part.ir));
		ir_place(lowering->ir, skip);
		next = end;
	}
}

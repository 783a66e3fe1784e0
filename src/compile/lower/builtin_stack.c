/* Kernel stacks and symbols. */
#include "compile/lower/builtin.h"

/* The kernel's default for perf_event_max_stack. */
enum {
	DEEPEST_STACK = 127
};

/* The call of an fentry trampoline returns at most this far into the function. */
enum {
	LONGEST_PATCH_SITE = 12
};

/*
 * A probe that has no registers unwinds from the helper's call, so the stack starts with this
 * program's functions and the trampoline that ran it. ERROR's depth is one more than is certain.
 */
static unsigned own_frames(const struct lowering *lowering)
{
	if (lowering->prog->mechanism->context != CONTEXT_ARGUMENTS)
		return 0;
	return lowering->function->depth - lowering->in_error_probe + 1;
}

static struct ir_value get_stack(struct lowering *lowering, struct ir_value frames, uint64_t size)
{
	return ir_helper(lowering->ir, BPF_FUNC_get_stack, context(lowering), frames,
			 constant(size), constant(own_frames(lowering)));
}

/*
 * A function that calls its trampoline is on the stack, but one that jumps to it is not, and must
 * be put there. Which it does changes as any tracer attaches to the function's return. Under a
 * kretprobe the function has always left the stack.
 */
static struct ir_value stack_from_function(struct lowering *lowering, struct ir_value frames,
					   uint64_t size)
{
	struct ir_function *ir = lowering->ir;
	const struct site *site = lowering->prog->sites.items[0];
	struct ir_value function = site->is_after_return
					   ? ir_helper(ir, BPF_FUNC_get_func_ip, context(lowering))
					   : constant(site->number);
	struct ir_value found = ir_variable(ir);
	label done = ir_label(ir);

	ir_move(ir, found, get_stack(lowering, frames, size));
	ir_branch(ir, BPF_JSLT, found, constant(0), done);
	ir_branch(ir, BPF_JEQ, function, constant(0), done);
	ir_branch(ir, BPF_JLE, ir_alu(ir, BPF_SUB, ir_load(ir, frames, WORD), function),
		  constant(LONGEST_PATCH_SITE), done);
	ir_store(ir, frames, WORD, function);
	if (size > WORD)
		ir_move(ir, found,
			ir_alu(ir, BPF_ADD,
			       get_stack(lowering, displaced(frames, WORD), size - WORD),
			       constant(WORD)));
	ir_place(ir, done);
	return found;
}

/* Returns the size of the frames that were found. The kernel zeroes the rest. */
static struct ir_value capture_stack(struct lowering *lowering, struct ir_value frames,
				     uint64_t size)
{
	/* BEGIN and END fire nowhere in the kernel; all that would show is Dowse running them. */
	if (!lowering->prog->mechanism->attach) {
		zero_bytes(lowering, frames, size);
		return constant(0);
	}
	if (lowering->prog->sites.items[0]->is_after_return ||
	    (lowering->prog->mechanism->program_type == BPF_PROG_TYPE_TRACING &&
	     !lowering->in_error_probe))
		return stack_from_function(lowering, frames, size);
	return get_stack(lowering, frames, size);
}

struct ir_value lower_stack(struct lowering *lowering, const struct expr *call)
{
	struct ir_value frames = frame_local(lowering, call->type->size);

	capture_stack(lowering, frames, call->type->size);
	return frames;
}

struct ir_value lower_kernel_name(struct lowering *lowering, const struct expr *call)
{
	struct ir_value address = frame_local(lowering, WORD);

	ir_store(lowering->ir, address, WORD, lower_operand(lowering, call, 0));
	return address;
}

struct ir_value lower_caller(struct lowering *lowering, UNUSED const struct expr *call)
{
	struct ir_value frames = local(lowering, 2 * WORD);

	capture_stack(lowering, frames, 2 * WORD);
	return ir_load(lowering->ir, displaced(frames, WORD), WORD);
}

struct ir_value lower_stackdepth(struct lowering *lowering, UNUSED const struct expr *call)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value size = capture_stack(lowering, frame_local(lowering, DEEPEST_STACK * WORD),
					     DEEPEST_STACK * WORD);

	fault_if(lowering, BPF_JSLT, size, constant(0), FAULT_BAD_STACK, constant(0));
	return ir_alu(ir, BPF_DIV, size, constant(WORD));
}

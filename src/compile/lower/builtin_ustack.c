/* User stacks and symbols. Each is one word, which abi/ustack.h explains. */
#include "abi/frame_form.h"
#include "abi/jstack.h"
#include "abi/tail_call.h"
#include "arch/arch.h"
#include "compile/lower/builtin.h"

/* Calls a routine whose first argument is a struct ustack_work, with `size` bytes in all. */
static struct ir_value call_unwinder(struct lowering *lowering, const char *routine, uint64_t size,
				     struct ir_value first, struct ir_value second)
{
	struct locals used = lowering->used;
	struct ir_value work = frame_local(lowering, size);

	/* After a tail call, the stack is shown as it was at the jump. */
	if (lowering->tail_call.kind)
		copy_bytes(lowering, displaced(work, offsetof(struct ustack_work, tail_call_pc)),
			   displaced(lowering->tail_call, offsetof(struct tail_call, pc)),
			   2 * WORD);

	struct ir_value result =
		ir_call(lowering->ir, routine, offset_of(lowering, work), first, second);

	lowering->used = used;
	return result;
}

static struct ir_value in_memory(struct lowering *lowering, struct ir_value word)
{
	struct ir_value place = frame_local(lowering, WORD);

	ir_store(lowering->ir, place, WORD, word);
	return place;
}

struct ir_value lower_ustack(struct lowering *lowering, const struct expr *call)
{
	uint64_t frames = MIN(call->type->count, MAX_USER_FRAMES);

	return in_memory(lowering, call_unwinder(lowering, "d_ustack", USTACK_WORK_SIZE(frames),
						 constant(frames), (struct ir_value){ 0 }));
}

struct ir_value lower_jstack(struct lowering *lowering, const struct expr *call)
{
	uint64_t frames = MIN(call->type->count, MAX_USER_FRAMES);
	struct ir_value thread =
		arch_host()->thread_pointers[0] ? thread_pointer(lowering, false) : constant(0);

	return in_memory(lowering, call_unwinder(lowering, "d_jstack", JSTACK_WORK_SIZE(frames),
						 constant(frames), thread));
}

struct ir_value lower_user_name(struct lowering *lowering, const struct expr *call)
{
	enum frame_form form = call->type->form == TRACE_USER_MODULE   ? FORM_MODULE
			       : call->type->form == TRACE_USER_SYMBOL ? FORM_FUNCTION
								       : FORM_ADDRESS;
	struct ir_value address = lower_operand(lowering, call, 0);

	return in_memory(lowering, call_unwinder(lowering, "d_uaddr", USTACK_WORK_SIZE(2), address,
						 constant(form)));
}

struct ir_value lower_ucaller(struct lowering *lowering, UNUSED const struct expr *call)
{
	return call_unwinder(lowering, "d_ucaller", USTACK_WORK_SIZE(0), (struct ir_value){ 0 },
			     (struct ir_value){ 0 });
}

struct ir_value lower_ustackdepth(struct lowering *lowering, UNUSED const struct expr *call)
{
	return call_unwinder(lowering, "d_ustackdepth", USTACK_WORK_SIZE(0), (struct ir_value){ 0 },
			     (struct ir_value){ 0 });
}

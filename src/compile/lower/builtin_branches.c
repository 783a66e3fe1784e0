/* branches(): a struct branch_history in the frame, which the routines of bpf/branch.bpf.c fill. */
#include "abi/ustack.h"
#include "compile/lower/builtin.h"
#include "probe/branch/recorder.h"

#define MEMBER(history, name) displaced(history, offsetof(struct branch_history, name))

static bool is_at_fault(const struct lowering *lowering, const struct branch_recorder *recorder)
{
	const struct probe_name wanted = { "fault", "", "",
					   recorder->in_kernel ? "kernel" : "user" };

	return lowering->origin.probe && probe_name_matches(&wanted, &lowering->origin.probe->name);
}

static void find_places(struct lowering *lowering, struct ir_value history)
{
	struct locals used = lowering->used;
	struct ir_value work = offset_of(lowering, frame_local(lowering, USTACK_WORK_SIZE(2)));

	ir_call(lowering->ir, "branch_find_places", offset_of(lowering, history), work);
	lowering->used = used;
}

struct ir_value lower_branches(struct lowering *lowering, const struct expr *call)
{
	const struct branch_recorder *recorder = recorder_of(lowering->image->catalog);
	struct ir_function *ir = lowering->ir;
	struct ir_value history = frame_local(lowering, call->type->size);
	uint64_t depth = call->operands.count ? (uint64_t)call->operands.items[0]->integer
					      : lowering->image->options->branchdepth;
	uint64_t room =
		(call->type->size - sizeof(struct branch_history)) / sizeof(struct history_entry);
	bool at_fault = is_at_fault(lowering, recorder);
	struct ir_value pc = at_fault ? lower_argument(lowering, 0) : constant(0);

	if (recorder->source == BRANCHES_FROM_HARDWARE)
		ir_call(ir, "branch_take_snapshot", constant(at_fault), pc);
	zero_bytes(lowering, history, call->type->size);
	ir_store(ir, MEMBER(history, source), 1, constant(recorder->source));
	ir_store(ir, MEMBER(history, in_kernel), 1, constant(recorder->in_kernel));
	ir_store(ir, MEMBER(history, at_fault), 1, constant(at_fault));
	ir_store(ir, MEMBER(history, depth), sizeof(uint16_t), constant((int64_t)depth));
	ir_store(ir, MEMBER(history, fault_pc), WORD, pc);
	ir_call(ir, "d_branches", offset_of(lowering, history), constant((int64_t)room));
	if (!recorder->in_kernel)
		find_places(lowering, history);
	else if (at_fault && lowering->image->options->branches_to_console)
		ir_call(ir, "branch_print", offset_of(lowering, history));
	return history;
}

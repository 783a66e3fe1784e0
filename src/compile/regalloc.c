/*
 * Linear-scan register allocation (Poletto and Sarkar). A register lives from its first mention to
 * its last, in one place: a machine register, or a spill slot that the emitter loads at each use.
 */
#include "compile/ir.h"

enum {
	CLOBBERED_BY_CALLS = 1 << BPF_REG_0 | 1 << BPF_REG_1 | 1 << BPF_REG_2 | 1 << BPF_REG_3,
	KEPT_BY_CALLS = 1 << BPF_REG_6 | 1 << BPF_REG_7 | 1 << BPF_REG_8 | 1 << BPF_REG_9,
};

struct interval {
	uint32_t id;
	uint32_t start, end; /* instruction numbers, from 1 */
	uint32_t copies;     /* a register to coalesce with, to save a move */
	int8_t preferred;    /* or a machine register that would, or -1 */
};

struct spill_slot {
	struct ir_value address;
	uint32_t busy_until;
};

struct allocator {
	struct ir_function *ir;
	struct spill_room *room;
	struct interval *intervals; /* by register */
	uint32_t *calls_before;     /* by instruction */
	uint32_t frame_set_at;      /* UINT32_MAX if it never is */
	struct interval *holder[MAX_BPF_REG];
	VEC(struct spill_slot) slots;
};

static void note_mentions(struct allocator *allocator, const struct ir_insn *instruction,
			  uint32_t at)
{
	struct interval *result = &allocator->intervals[instruction->result];

	for (size_t i = 0; i < IR_MAX_INPUTS; i++) {
		if (instruction->in[i].kind != VALUE_REGISTER)
			continue;

		struct interval *input = &allocator->intervals[instruction->in[i].id];

		input->end = at;
		if (instruction->op == IR_CALL && input->preferred < 0)
			input->preferred = BPF_REG_1 + i;
	}
	if (instruction->result && !result->start) {
		*result = (struct interval){ instruction->result, at, .preferred = -1 };
		if (instruction->op == IR_CALL)
			result->preferred = BPF_REG_0;
		else if (instruction->op == IR_CONTEXT)
			result->preferred = BPF_REG_1 + instruction->code;
		else if (instruction->in[0].kind == VALUE_REGISTER)
			result->copies = instruction->in[0].id;
	}
	result->end = at;
}

/* What is live at the top of a loop stays live to the jump back. */
static void extend_over_loop(struct allocator *allocator, uint32_t top, uint32_t bottom)
{
	for (size_t i = 1; i < allocator->ir->registers.count; i++) {
		struct interval *interval = &allocator->intervals[i];

		if (interval->start < top && interval->end > top)
			interval->end = bottom + 1;
	}
}

static void find_intervals(struct allocator *allocator)
{
	const struct ir_function *ir = allocator->ir;
	AUTO_FREE uint32_t *placed_at = xcalloc(ir->label_count, sizeof(*placed_at));

	for (uint32_t at = 1; at <= ir->code.count; at++) {
		const struct ir_insn *instruction = &ir->code.items[at - 1];

		note_mentions(allocator, instruction, at);
		allocator->calls_before[at + 1] =
			allocator->calls_before[at] + (instruction->op == IR_CALL);
		if (instruction->op == IR_SET_FRAME)
			allocator->frame_set_at = at;
		if (instruction->op == IR_LABEL)
			placed_at[instruction->target] = at;
		if ((instruction->op == IR_JUMP || instruction->op == IR_BRANCH) &&
		    placed_at[instruction->target])
			extend_over_loop(allocator, placed_at[instruction->target], at);
	}
}

static struct ir_value *home_of(const struct allocator *allocator, const struct interval *interval)
{
	return &allocator->ir->registers.items[interval->id].home;
}

static void spill(struct allocator *allocator, const struct interval *interval)
{
	struct spill_room *room = allocator->room;
	bool may_use_frame = !allocator->ir->registers.items[interval->id].tracked &&
			     interval->start > allocator->frame_set_at;
	struct spill_slot *chosen = NULL;

	vec_for_each(slot, &allocator->slots) {
		if (!chosen && slot->busy_until < interval->start &&
		    (may_use_frame || slot->address.kind == VALUE_STACK))
			chosen = slot;
	}
	if (!chosen) {
		struct ir_value address = { VALUE_FRAME, .number = room->frame_used };

		if (may_use_frame && room->stack_used >= room->stack_limit) {
			room->frame_used += sizeof(uint64_t);
		} else {
			room->stack_used += sizeof(uint64_t);
			address = (struct ir_value){ VALUE_STACK,
						     .number = -(int64_t)room->stack_used };
		}
		vec_push(&allocator->slots, { address });
		chosen = &vec_last(&allocator->slots);
	}
	chosen->busy_until = interval->end;
	*home_of(allocator, interval) = chosen->address;
}

/* The machine registers that would keep the interval's value, as a mask. */
static unsigned usable_registers(const struct allocator *allocator, const struct interval *interval)
{
	unsigned usable = KEPT_BY_CALLS;

	if (allocator->calls_before[interval->end] ==
		    allocator->calls_before[interval->start + 1] ||
	    interval->end == interval->start)
		usable |= CLOBBERED_BY_CALLS;
	if (allocator->frame_set_at != UINT32_MAX)
		usable &= ~(1U << REG_FRAME);
	return usable;
}

static int choose_free(const struct allocator *allocator, const struct interval *interval,
		       unsigned available)
{
	struct ir_value copied = allocator->ir->registers.items[interval->copies].home;

	if (copied.kind == VALUE_REGISTER && available & 1U << copied.id)
		return copied.id;
	if (interval->preferred >= 0 && available & 1U << interval->preferred)
		return interval->preferred;
	return __builtin_ctz(available);
}

static void allocate_one(struct allocator *allocator, struct interval *interval)
{
	unsigned usable = usable_registers(allocator, interval), available = 0;
	const struct interval *longest = interval;
	int machine = -1;

	for (int i = 0; i < MAX_BPF_REG; i++) {
		const struct interval *holder = allocator->holder[i];

		if (!(usable & 1U << i))
			continue;
		if (!holder || holder->end <= interval->start) {
			available |= 1U << i;
		} else if (holder->end > longest->end) {
			longest = holder;
			machine = i;
		}
	}
	if (available)
		machine = choose_free(allocator, interval, available);
	else
		spill(allocator, longest);
	if (machine >= 0) {
		allocator->holder[machine] = interval;
		*home_of(allocator, interval) = (struct ir_value){ VALUE_REGISTER, machine };
	}
}

void ir_allocate(struct ir_function *ir, struct spill_room *room)
{
	AUTO_FREE struct interval *intervals = xcalloc(ir->registers.count, sizeof(*intervals));
	AUTO_FREE uint32_t *calls_before = xcalloc(ir->code.count + 2, sizeof(*calls_before));
	struct allocator allocator = { ir, room, intervals, calls_before, UINT32_MAX };

	find_intervals(&allocator);
	for (uint32_t at = 1; at <= ir->code.count; at++) {
		struct interval *interval = &intervals[ir->code.items[at - 1].result];

		if (interval->start == at)
			allocate_one(&allocator, interval);
	}
	vec_free(&allocator.slots);
}

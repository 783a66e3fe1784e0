/*
 * Clean-up passes over a function. Constants were folded as it was built; these remove what that
 * left behind. The verifier refuses unreachable code, so the second pass is not optional.
 */
#include "compile/ir.h"

enum {
	/* In instructions. A function cannot be split where a pointer is live: see split.c. */
	LONGEST_REUSE = 128,
	STORAGE_FLAGS = 3, /* the input of bpf_task_storage_get() that asks to create */
};

static bool ends_block(const struct ir_insn *instruction)
{
	return instruction->op == IR_JUMP || instruction->op == IR_RETURN;
}

static bool is_jump(const struct ir_insn *instruction)
{
	return instruction->op == IR_JUMP || instruction->op == IR_BRANCH;
}

static void compact(struct ir_function *ir)
{
	size_t kept = 0;

	vec_for_each(instruction, &ir->code) {
		if (instruction->op != IR_NOTHING)
			ir->code.items[kept++] = *instruction;
	}
	ir->code.count = kept;
}

/* Sends each jump straight to where its target leads, so that equal places get one label. */
static void thread_jumps(struct ir_function *ir)
{
	AUTO_FREE label *leads_to = xcalloc(ir->label_count, sizeof(*leads_to));
	label following = 0;

	/* Only a loop jumps backwards, so going from the end settles nearly every target first. */
	for (size_t i = ir->code.count; i--;) {
		struct ir_insn *instruction = &ir->code.items[i];

		if (is_jump(instruction) && leads_to[instruction->target])
			instruction->target = leads_to[instruction->target];
		if (instruction->op == IR_LABEL)
			following = leads_to[instruction->target] =
				following ?: instruction->target;
		else
			following = instruction->op == IR_JUMP ? instruction->target : 0;
	}
}

/* A loop is entered from above, so whatever can be reached is reached going forwards. */
static void remove_unreachable(struct ir_function *ir)
{
	AUTO_FREE bool *targeted = xcalloc(ir->label_count, sizeof(*targeted));
	bool reachable = true;

	vec_for_each(instruction, &ir->code) {
		if (instruction->op == IR_LABEL)
			reachable |= targeted[instruction->target];
		if (!reachable)
			instruction->op = IR_NOTHING;
		else if (is_jump(instruction))
			targeted[instruction->target] = true;
		if (ends_block(instruction))
			reachable = false;
	}
	vec_for_each(instruction, &ir->code) {
		if (instruction->op == IR_LABEL && !targeted[instruction->target])
			instruction->op = IR_NOTHING;
	}
	compact(ir);
}

static bool is_label(const struct ir_function *ir, size_t at, label name)
{
	return at < ir->code.count && ir->code.items[at].op == IR_LABEL &&
	       ir->code.items[at].target == name;
}

/* Drops a jump to the next instruction, and turns a branch over a jump into one branch. */
static void straighten(struct ir_function *ir)
{
	for (size_t i = 0; i + 1 < ir->code.count; i++) {
		struct ir_insn *jump = &ir->code.items[i], *next = jump + 1;

		if (is_jump(jump) && is_label(ir, i + 1, jump->target)) {
			jump->op = IR_NOTHING;
		} else if (jump->op == IR_BRANCH && next->op == IR_JUMP &&
			   is_label(ir, i + 2, jump->target)) {
			jump->code = opposite_condition(jump->code);
			jump->target = next->target;
			next->op = IR_NOTHING;
		}
	}
	compact(ir);
}

static bool has_effect(const struct ir_insn *instruction)
{
	if (instruction->op == IR_CALL)
		return instruction->callee ||
		       (instruction->target != BPF_FUNC_get_current_task_btf &&
			instruction->target != BPF_FUNC_task_pt_regs);
	return instruction->op >= IR_STORE;
}

static void count_uses(const struct ir_insn *instruction, uint32_t *uses, int change)
{
	for (size_t i = 0; i < IR_MAX_INPUTS; i++) {
		if (instruction->in[i].kind == VALUE_REGISTER)
			uses[instruction->in[i].id] += change;
	}
}

static void remove_unused(struct ir_function *ir)
{
	AUTO_FREE uint32_t *uses = xcalloc(ir->registers.count, sizeof(*uses));

	vec_for_each(instruction, &ir->code)
		count_uses(instruction, uses, 1);
	for (size_t i = ir->code.count; i--;) {
		struct ir_insn *instruction = &ir->code.items[i];

		if (uses[instruction->result])
			continue;
		instruction->result = 0;
		if (!has_effect(instruction)) {
			count_uses(instruction, uses, -1);
			instruction->op = IR_NOTHING;
		}
	}
	compact(ir);
}

/* Where the jumps to a label are. */
struct jump_range {
	size_t first, last;
};

static struct jump_range *find_jumps(const struct ir_function *ir)
{
	struct jump_range *jumps = xcalloc(ir->label_count, sizeof(*jumps));

	for (size_t i = 0; i < ir->code.count; i++) {
		if (is_jump(&ir->code.items[i]))
			jumps[ir->code.items[i].target].last = i;
	}
	for (size_t i = ir->code.count; i--;) {
		if (is_jump(&ir->code.items[i]))
			jumps[ir->code.items[i].target].first = i;
	}
	return jumps;
}

static bool gets_task_storage(const struct ir_insn *instruction)
{
	return instruction->op == IR_CALL && !instruction->callee &&
	       instruction->target == BPF_FUNC_task_storage_get;
}

/*
 * All thread-locals in task storage share one value, so a lookup can take the result of an earlier
 * one that dominates it. A BPF function that is called in between might create the value.
 */
static void reuse_task_storage(struct ir_function *ir)
{
	AUTO_FREE struct jump_range *jumps = find_jumps(ir);
	uint32_t storage = 0;
	size_t found_at = 0;

	for (size_t i = 0; i < ir->code.count; i++) {
		struct ir_insn *instruction = &ir->code.items[i];
		bool is_way_in = instruction->op == IR_LABEL &&
				 (jumps[instruction->target].first < found_at ||
				  jumps[instruction->target].last > i);

		if (is_way_in || instruction->callee || i - found_at > LONGEST_REUSE)
			storage = 0;
		if (!gets_task_storage(instruction))
			continue;
		if (storage && instruction->result && !instruction->in[STORAGE_FLAGS].number) {
			*instruction = (struct ir_insn){ IR_MOVE, .result = instruction->result,
							 .in = { { VALUE_REGISTER, storage } } };
		} else {
			storage = instruction->result;
			found_at = i;
		}
	}
}

void ir_optimize(struct ir_function *ir)
{
	size_t before;

	do {
		before = ir->code.count;
		thread_jumps(ir);
		remove_unreachable(ir);
		straighten(ir);
		remove_unused(ir);
	} while (ir->code.count < before);
	reuse_task_storage(ir);
	remove_unused(ir);
}

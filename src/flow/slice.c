/* Finds the registers and stack slots whose contents can become the function's result. */
#include "flow/state_graph.h"

static cell_set only(int cell)
{
	return cell == NO_CELL ? 0 : UINT64_C(1) << cell;
}

/* The offset from the entry's sp of a stack operand, or of a register that points at the stack. */
static int64_t frame_position(const struct cfg *cfg, const struct cfg_node *node, int reg,
			      int64_t distance)
{
	int32_t base = reg == cfg->decoder->stack_register   ? node->stack_offset
		       : reg == cfg->decoder->frame_register ? node->frame_offset
							     : UNKNOWN_OFFSET;

	return base == UNKNOWN_OFFSET ? UNKNOWN_OFFSET : base + distance;
}

/* A slot is keyed by its least significant byte, so that a narrow load finds a wide store. */
int64_t slot_position(const struct cfg *cfg, const struct cfg_node *node,
		      const struct operand *operand)
{
	return frame_position(cfg, node, operand->reg,
			      operand->value +
				      (cfg->decoder->is_big_endian ? operand->size - 1 : 0));
}

static int slot_at(const struct slice *slice, int64_t position)
{
	for (int i = 0; i < slice->slot_count; i++) {
		if (slice->slots[i] == position)
			return FIRST_SLOT_CELL + i;
	}
	return NO_CELL;
}

int slice_cell(const struct slice *slice, const struct cfg_node *node,
	       const struct operand *operand)
{
	if (operand->kind == OPERAND_REGISTER)
		return operand->reg;
	if (operand->kind != OPERAND_MEMORY)
		return NO_CELL;
	return slot_at(slice, slot_position(slice->cfg, node, operand));
}

/* As slice_cell(), but a slot that is new gets a cell while there are any left. */
static cell_set claim(struct slice *slice, const struct cfg_node *node,
		      const struct operand *operand)
{
	int64_t position = slot_position(slice->cfg, node, operand);

	if (operand->kind == OPERAND_MEMORY && position != UNKNOWN_OFFSET &&
	    slot_at(slice, position) == NO_CELL &&
	    slice->slot_count < (int)ARRAY_SIZE(slice->slots))
		slice->slots[slice->slot_count++] = position;
	return only(slice_cell(slice, node, operand));
}

/* A call clobbers only flags and result: any other register read after it must be preserved. */
cell_set slice_changed(const struct slice *slice, const struct cfg_node *node)
{
	const struct instruction *instruction = &node->instruction;
	cell_set changed = instruction->writes | only(slice_cell(slice, node, &instruction->to));

	if (instruction->sets_flags || instruction->control == CONTROL_CALL)
		changed |= only(FLAGS_CELL);
	if (instruction->control == CONTROL_CALL && !node->keeps_result)
		changed |= only(slice->cfg->decoder->result_register);
	return changed;
}

const struct operand *varying_operand(const struct instruction *instruction)
{
	if (instruction->operation < OPERATION_ADD ||
	    instruction->operation > OPERATION_SHIFT_SIGNED)
		return NULL;
	if (instruction->right.kind == OPERAND_CONSTANT)
		return &instruction->left;
	return instruction->left.kind == OPERAND_CONSTANT ? &instruction->right : NULL;
}

static struct liveness live_after(const struct slice *slice, const struct cfg_node *node)
{
	struct liveness live = { 0 };

	if (node->exit == EXIT_RETURN)
		live.copied = only(slice->cfg->decoder->result_register);
	for (size_t i = 0; i <= node->jumps_to.count; i++) {
		const struct cfg_node *to = i ? node->jumps_to.items[i - 1] : node->next;

		if (to) {
			live.copied |= slice->before[cfg_node_index(slice->cfg, to)].copied;
			live.folded |= slice->before[cfg_node_index(slice->cfg, to)].folded;
		}
	}
	return live;
}

static struct liveness live_before(struct slice *slice, const struct cfg_node *node)
{
	const struct instruction *instruction = &node->instruction;
	struct liveness after = live_after(slice, node);
	cell_set to = only(slice_cell(slice, node, &instruction->to));
	cell_set kept = ~slice_changed(slice, node);
	struct liveness live = { after.copied & kept, after.folded & kept };
	cell_set *same_use = after.copied & to ? &live.copied : &live.folded;

	if (instruction->is_conditional && instruction->condition.flags)
		live.folded |= only(FLAGS_CELL);
	if (!((after.copied | after.folded) & to))
		return live;
	if (instruction->to.partial)
		live.folded |= to;
	if (instruction->operation == OPERATION_MOVE ||
	    instruction->operation == OPERATION_EXTEND ||
	    instruction->operation == OPERATION_SELECT)
		*same_use |= claim(slice, node, &instruction->left) |
			     claim(slice, node, &instruction->right);
	else if (varying_operand(instruction))
		live.folded |= claim(slice, node, varying_operand(instruction));
	return live;
}

/* The slot whose address the instruction puts into a register. */
static cell_set addressed_slot(const struct slice *slice, const struct cfg_node *node)
{
	const struct instruction *instruction = &node->instruction;
	const struct decoder *decoder = slice->cfg->decoder;
	bool is_sum = instruction->operation == OPERATION_ADD &&
		      instruction->right.kind == OPERAND_CONSTANT;

	if ((!is_sum && instruction->operation != OPERATION_MOVE) ||
	    instruction->left.kind != OPERAND_REGISTER ||
	    instruction->to.kind != OPERAND_REGISTER ||
	    instruction->to.reg == decoder->stack_register)
		return 0;

	struct operand slot = { OPERAND_MEMORY, sizeof(int32_t), .reg = instruction->left.reg,
				.value = is_sum ? instruction->right.value : 0 };
	int narrow = slice_cell(slice, node, &slot);

	slot.size = sizeof(int64_t);
	return only(narrow == NO_CELL ? slice_cell(slice, node, &slot) : narrow);
}

cell_set slice_lent(const struct slice *slice, const struct cfg_node *node)
{
	cell_set lent = 0;

	if (node->instruction.control != CONTROL_CALL)
		return 0;
	for (; node > slice->cfg->nodes.items && node[-1].next == node &&
	       node[-1].instruction.control == CONTROL_NEXT;
	     node--)
		lent |= addressed_slot(slice, node - 1);
	return lent;
}

struct slice *slice_result(struct arena *arena, const struct cfg *cfg)
{
	struct slice *slice = ARENA_NEW(arena, struct slice, .cfg = cfg);

	slice->before = arena_array(arena, cfg->nodes.count, sizeof(*slice->before));
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = cfg->nodes.count; i--;) {
			struct liveness live = live_before(slice, &cfg->nodes.items[i]);

			grew |= live.copied != slice->before[i].copied ||
				live.folded != slice->before[i].folded;
			slice->before[i] = live;
		}
	}
	return slice;
}

bool returns_its_argument(const struct cfg *cfg)
{
	CLEANUP(arena_free) struct arena arena = { 0 };

	vec_for_each(node, &cfg->nodes) {
		const struct instruction *instruction = &node->instruction;

		if (instruction->is_conditional ||
		    (instruction->control != CONTROL_NEXT && node->exit != EXIT_RETURN) ||
		    instruction->operation == OPERATION_EXTEND ||
		    (instruction->operation == OPERATION_MOVE &&
		     MIN(instruction->left.size, instruction->to.size) < cfg->decoder->word_size))
			return false;
	}
	return cfg->nodes.count && cfg->decoder->argument_count &&
	       slice_result(&arena, cfg)->before[0].copied ==
		       only(cfg->decoder->argument_registers[0]);
}

/* Finds the registers and stack slots whose contents can become the function's result. */
#include "flow/states.h"

static cell_set only(int cell)
{
	return cell == NO_CELL ? 0 : UINT64_C(1) << cell;
}

/* Of an address in the stack frame, or of a register that points there, from the entry's stack. */
static int64_t frame_position(const struct code *code, const struct point *point, int reg,
			      int64_t distance)
{
	int32_t base = reg == code->decoder->stack_register   ? point->stack_offset
		       : reg == code->decoder->frame_register ? point->frame_offset
							      : UNKNOWN_OFFSET;

	return base == UNKNOWN_OFFSET ? UNKNOWN_OFFSET : base + distance;
}

/* A slot goes by its least significant byte, so that a narrow load finds a wide store. */
static int64_t slot_position(const struct code *code, const struct point *point,
			     const struct operand *operand)
{
	return frame_position(code, point, operand->reg,
			      operand->value +
				      (code->decoder->is_big_endian ? operand->size - 1 : 0));
}

static int slot_at(const struct slice *slice, int64_t position)
{
	for (int i = 0; i < slice->slot_count; i++) {
		if (slice->slots[i] == position)
			return FIRST_SLOT_CELL + i;
	}
	return NO_CELL;
}

int slice_cell(const struct slice *slice, const struct point *point, const struct operand *operand)
{
	if (operand->kind == OPERAND_REGISTER)
		return operand->reg;
	if (operand->kind != OPERAND_MEMORY)
		return NO_CELL;
	return slot_at(slice, slot_position(slice->code, point, operand));
}

/* As slice_cell(), but a slot that is new gets a cell while there are any left. */
static cell_set claim(struct slice *slice, const struct point *point, const struct operand *operand)
{
	int64_t position = slot_position(slice->code, point, operand);

	if (operand->kind == OPERAND_MEMORY && position != UNKNOWN_OFFSET &&
	    slot_at(slice, position) == NO_CELL &&
	    slice->slot_count < (int)ARRAY_SIZE(slice->slots))
		slice->slots[slice->slot_count++] = position;
	return only(slice_cell(slice, point, operand));
}

/*
 * Of the registers, a call is taken to change only its result: code that reads any other afterwards
 * knows that it was kept.
 */
cell_set slice_changed(const struct slice *slice, const struct point *point)
{
	const struct instruction *instruction = &point->instruction;
	cell_set changed = instruction->writes | only(slice_cell(slice, point, &instruction->to));

	if (instruction->sets_flags || instruction->control == CONTROL_CALL)
		changed |= only(FLAGS_CELL);
	if (instruction->control == CONTROL_CALL && !point->keeps_result)
		changed |= only(slice->code->decoder->result_register);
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

static struct liveness live_after(const struct slice *slice, const struct point *point)
{
	struct liveness live = { 0 };

	if (point->exit == EXIT_RETURN)
		live.copied = only(slice->code->decoder->result_register);
	for (size_t i = 0; i <= point->jumps_to.count; i++) {
		const struct point *to = i ? point->jumps_to.items[i - 1] : point->next;

		if (to) {
			live.copied |= slice->before[point_index(slice->code, to)].copied;
			live.folded |= slice->before[point_index(slice->code, to)].folded;
		}
	}
	return live;
}

static struct liveness live_before(struct slice *slice, const struct point *point)
{
	const struct instruction *instruction = &point->instruction;
	struct liveness after = live_after(slice, point);
	cell_set to = only(slice_cell(slice, point, &instruction->to));
	cell_set kept = ~slice_changed(slice, point);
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
		*same_use |= claim(slice, point, &instruction->left) |
			     claim(slice, point, &instruction->right);
	else if (varying_operand(instruction))
		live.folded |= claim(slice, point, varying_operand(instruction));
	return live;
}

/* The slot whose address the instruction puts into a register. */
static cell_set addressed_slot(const struct slice *slice, const struct point *point)
{
	const struct instruction *instruction = &point->instruction;
	const struct decoder *decoder = slice->code->decoder;
	bool is_sum = instruction->operation == OPERATION_ADD &&
		      instruction->right.kind == OPERAND_CONSTANT;

	if ((!is_sum && instruction->operation != OPERATION_MOVE) ||
	    instruction->left.kind != OPERAND_REGISTER ||
	    instruction->to.kind != OPERAND_REGISTER ||
	    instruction->to.reg == decoder->stack_register)
		return 0;

	struct operand slot = { OPERAND_MEMORY, sizeof(int32_t), .reg = instruction->left.reg,
				.value = is_sum ? instruction->right.value : 0 };
	int narrow = slice_cell(slice, point, &slot);

	slot.size = sizeof(int64_t);
	return only(narrow == NO_CELL ? slice_cell(slice, point, &slot) : narrow);
}

cell_set slice_lent(const struct slice *slice, const struct point *point)
{
	cell_set lent = 0;

	if (point->instruction.control != CONTROL_CALL)
		return 0;
	for (; point > slice->code->points.items && point[-1].next == point &&
	       point[-1].instruction.control == CONTROL_NEXT;
	     point--)
		lent |= addressed_slot(slice, point - 1);
	return lent;
}

struct slice *slice_result(struct arena *arena, const struct code *code)
{
	struct slice *slice = ARENA_NEW(arena, struct slice, .code = code);

	slice->before = arena_array(arena, code->points.count, sizeof(*slice->before));
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = code->points.count; i--;) {
			struct liveness live = live_before(slice, &code->points.items[i]);

			grew |= live.copied != slice->before[i].copied ||
				live.folded != slice->before[i].folded;
			slice->before[i] = live;
		}
	}
	return slice;
}

bool returns_its_argument(const struct code *code)
{
	CLEANUP(arena_free) struct arena arena = { 0 };

	vec_for_each(point, &code->points) {
		const struct instruction *instruction = &point->instruction;

		if (instruction->is_conditional ||
		    (instruction->control != CONTROL_NEXT && point->exit != EXIT_RETURN) ||
		    instruction->operation == OPERATION_EXTEND ||
		    (instruction->operation == OPERATION_MOVE &&
		     MIN(instruction->left.size, instruction->to.size) < code->decoder->word_size))
			return false;
	}
	return code->points.count && code->decoder->argument_count &&
	       slice_result(&arena, code)->before[0].copied ==
		       only(code->decoder->argument_registers[0]);
}

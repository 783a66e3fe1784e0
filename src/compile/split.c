/*
 * Cuts a function that is too long for BPF's 16-bit jumps into pieces, each a function of its own.
 * lower/ divides code between statements; this pass can cut through the middle of one.
 *
 * A piece is a run of instructions that no loop and no tracked register crosses. The other
 * registers that cross its ends move to the frame. The caller keeps the labels by which the piece
 * is entered, and passes the number of the one taken in the frame. The piece returns the number of
 * the jump or the return by which it is left, and the caller carries that out.
 */
#include "compile/ir.h"

enum {
	SLOT_SIZE = sizeof(uint64_t),
};

/* The first and the last instruction that mention a register or a label, counted from 1. */
struct span {
	uint32_t first, last;
};

struct piece {
	uint32_t start, end; /* it has the instructions after `start`, up to `end` */
	struct ir_function *ir;
	struct ir_value context;
	VEC(label) entries;        /* the caller's labels; number 0 is the piece's start */
	VEC(struct ir_insn) exits; /* likewise, number 0 is its end */
};

struct splitter {
	struct ir_function *ir;
	struct split_plan *plan;
	struct ir_insn *code; /* as it was */
	uint32_t count;
	uint32_t context; /* the register, or 0 */
	struct span *registers, *labels;
	uint32_t *placed_at;            /* by label */
	uint32_t *slots;                /* by register: its place in the frame, or 0 */
	uint32_t *new_ids, *new_labels; /* what a register or a label is called in its piece */
	struct ir_value entry_taken;    /* in the frame */
	VEC(struct piece) pieces;
};

static bool is_jump(const struct ir_insn *instruction)
{
	return instruction->op == IR_JUMP || instruction->op == IR_BRANCH;
}

static void mention(struct span *span, uint32_t at)
{
	*span = (struct span){ span->first ?: at, at };
}

static void find_spans(struct splitter *splitter)
{
	for (uint32_t at = 1; at <= splitter->count; at++) {
		const struct ir_insn *instruction = &splitter->code[at - 1];

		for (size_t i = 0; i < IR_MAX_INPUTS; i++) {
			if (instruction->in[i].kind == VALUE_REGISTER)
				mention(&splitter->registers[instruction->in[i].id], at);
		}
		if (instruction->result)
			mention(&splitter->registers[instruction->result], at);
		if (is_jump(instruction) || instruction->op == IR_LABEL)
			mention(&splitter->labels[instruction->target], at);
		if (instruction->op == IR_LABEL)
			splitter->placed_at[instruction->target] = at;
		if (instruction->op == IR_CONTEXT && instruction->code == splitter->ir->takes_frame)
			splitter->context = instruction->result;
	}
}

/* For each instruction, how many loops and tracked registers forbid a cut behind it. */
static int32_t *count_crossings(const struct splitter *splitter)
{
	const struct ir_function *ir = splitter->ir;
	int32_t *crossings = arena_array(ir->arena, splitter->count + 1, sizeof(*crossings));

	for (uint32_t id = 1; id < ir->registers.count; id++) {
		if (ir->registers.items[id].tracked && id != splitter->context) {
			crossings[splitter->registers[id].first]++;
			crossings[splitter->registers[id].last]--;
		}
	}
	for (label each = 1; each < ir->label_count; each++) {
		crossings[splitter->placed_at[each]]++;
		crossings[splitter->labels[each].last]--;
	}
	for (uint32_t at = 1; at <= splitter->count; at++)
		crossings[at] += crossings[at - 1];
	return crossings;
}

/* What comes before the frame is set cannot pass values through it. */
static uint32_t end_of_head(const struct splitter *splitter)
{
	uint32_t frame_set = 1;

	while (splitter->code[frame_set - 1].op != IR_SET_FRAME)
		frame_set++;

	uint32_t end = frame_set;

	for (uint32_t at = 0; at < frame_set; at++) {
		uint32_t id = splitter->code[at].result;

		if (id && id != splitter->context)
			end = MAX(end, splitter->registers[id].last);
	}
	return end;
}

/* The tail stays too, since it may release the frame. */
static void choose_pieces(struct splitter *splitter)
{
	const int32_t *crossings = count_crossings(splitter);
	uint32_t start = end_of_head(splitter), length = splitter->plan->piece_length;

	while (crossings[start])
		start++;
	for (uint32_t end = start; end + length / 2 < splitter->count; end++) {
		if (end - start < length || crossings[end])
			continue;
		vec_push_in(splitter->ir->arena, &splitter->pieces, { start, end });
		start = end;
	}
}

static struct ir_value frame_slot(uint32_t offset)
{
	return (struct ir_value){ VALUE_FRAME, .number = offset };
}

static uint32_t take_slot(struct splitter *splitter)
{
	splitter->plan->frame_used += SLOT_SIZE;
	return splitter->plan->frame_used - SLOT_SIZE;
}

static bool crosses(struct span span, uint32_t cut)
{
	return span.first <= cut && cut < span.last;
}

static void assign_slots(struct splitter *splitter)
{
	splitter->entry_taken = frame_slot(take_slot(splitter));
	for (uint32_t id = 1; id < splitter->ir->registers.count; id++) {
		struct span span = splitter->registers[id];
		bool is_shared = false;

		vec_for_each(piece, &splitter->pieces)
			is_shared |= crosses(span, piece->start) || crosses(span, piece->end);
		if (is_shared && id != splitter->context)
			splitter->slots[id] = take_slot(splitter);
	}
}

/* Within the caller, `piece` is NULL. */
static uint32_t register_in(struct splitter *splitter, struct piece *piece, uint32_t id)
{
	if (!piece)
		return id;
	if (id == splitter->context) {
		piece->ir->takes_context = true;
		return piece->context.id;
	}
	if (!splitter->new_ids[id]) {
		splitter->new_ids[id] = ir_variable(piece->ir).id;
		vec_last(&piece->ir->registers) = splitter->ir->registers.items[id];
	}
	return splitter->new_ids[id];
}

static void copy_instruction(struct splitter *splitter, struct piece *piece, struct ir_insn copy)
{
	struct ir_function *ir = piece ? piece->ir : splitter->ir;
	uint32_t result_slot = splitter->slots[copy.result];

	for (struct ir_value *input = copy.in; input < copy.in + IR_MAX_INPUTS; input++) {
		if (input->kind != VALUE_REGISTER)
			continue;

		uint32_t slot = splitter->slots[input->id];

		input->id = slot ? ir_load(ir, frame_slot(slot), SLOT_SIZE).id
				 : register_in(splitter, piece, input->id);
	}
	if (copy.result)
		copy.result = result_slot ? ir_variable(ir).id
					  : register_in(splitter, piece, copy.result);
	vec_push_in(ir->arena, &ir->code, copy);
	if (result_slot)
		ir_store(ir, frame_slot(result_slot), SLOT_SIZE,
			 (struct ir_value){ VALUE_REGISTER, copy.result });
}

/* Generated functions return only constants. */
static int64_t exit_number(struct piece *piece, struct ir_insn exit)
{
	for (size_t i = 0; i < piece->exits.count; i++) {
		const struct ir_insn *known = &piece->exits.items[i];

		if (known->op == exit.op && known->target == exit.target &&
		    known->in[0].number == exit.in[0].number)
			return i + 1;
	}
	vec_push_in(piece->ir->arena, &piece->exits, exit);
	return piece->exits.count;
}

static void leave_piece(struct splitter *splitter, struct piece *piece, struct ir_insn way_out)
{
	label staying = ir_label(piece->ir);
	struct ir_insn exit = way_out;

	if (way_out.op == IR_BRANCH) {
		exit = (struct ir_insn){ IR_JUMP, .target = way_out.target };
		way_out.code = opposite_condition(way_out.code);
		way_out.target = staying;
		copy_instruction(splitter, piece, way_out);
	}
	ir_return(piece->ir, constant(exit_number(piece, exit)));
	ir_place(piece->ir, staying);
}

static void begin_piece(struct splitter *splitter, struct piece *piece)
{
	struct arena *arena = splitter->ir->arena;
	struct ir_function *ir = piece->ir = ir_function_create(
		arena, arena_printf(arena, "%s_from_%u", splitter->ir->name, piece->start));

	piece->context = ir_begin_with_frame(ir, splitter->plan->memory);

	struct ir_value taken = ir_load(ir, splitter->entry_taken, SLOT_SIZE);

	for (uint32_t at = piece->start; at < piece->end; at++) {
		label place = splitter->code[at].target;

		if (splitter->code[at].op != IR_LABEL)
			continue;
		splitter->new_labels[place] = ir_label(ir);
		if (splitter->labels[place].first > piece->start)
			continue;
		vec_push_in(arena, &piece->entries, place);
		ir_branch(ir, BPF_JEQ, taken, constant(piece->entries.count),
			  splitter->new_labels[place]);
	}
}

static void build_piece(struct splitter *splitter, struct piece *piece)
{
	begin_piece(splitter, piece);
	for (uint32_t at = piece->start; at < piece->end; at++) {
		struct ir_insn instruction = splitter->code[at];

		if (instruction.op == IR_RETURN ||
		    (is_jump(&instruction) &&
		     splitter->placed_at[instruction.target] > piece->end)) {
			leave_piece(splitter, piece, instruction);
			continue;
		}
		if (is_jump(&instruction) || instruction.op == IR_LABEL)
			instruction.target = splitter->new_labels[instruction.target];
		copy_instruction(splitter, piece, instruction);
	}
	ir_return(piece->ir, constant(0));
}

static void call_piece(struct splitter *splitter, const struct piece *piece)
{
	struct ir_function *ir = splitter->ir;
	struct ir_value context = { piece->ir->takes_context ? VALUE_REGISTER : VALUE_NONE,
				    splitter->context };
	label call = ir_label(ir);

	for (size_t i = 0; i <= piece->entries.count; i++) {
		if (i)
			ir_place(ir, piece->entries.items[i - 1]);
		ir_store(ir, splitter->entry_taken, SLOT_SIZE, constant(i));
		ir_jump(ir, call);
	}
	ir_place(ir, call);

	struct ir_value exit =
		ir_call(ir, piece->ir->name, ir_load(ir, frame_slot(0), SLOT_SIZE), context);

	for (size_t i = 0; i < piece->exits.count; i++) {
		label other = ir_label(ir);

		ir_branch(ir, BPF_JNE, exit, constant(i + 1), other);
		vec_push_in(ir->arena, &ir->code, piece->exits.items[i]);
		ir_place(ir, other);
	}
}

static struct splitter start_splitter(struct ir_function *ir, struct split_plan *plan)
{
	struct arena *arena = ir->arena;
	size_t registers = ir->registers.count, labels = ir->label_count;

	return (struct splitter){
		ir,
		plan,
		ir->code.items,
		ir->code.count,
		.registers = arena_array(arena, registers, sizeof(struct span)),
		.labels = arena_array(arena, labels, sizeof(struct span)),
		.placed_at = arena_array(arena, labels, sizeof(uint32_t)),
		.slots = arena_array(arena, registers, sizeof(uint32_t)),
		.new_ids = arena_array(arena, registers, sizeof(uint32_t)),
		.new_labels = arena_array(arena, labels, sizeof(label)),
	};
}

void ir_split(struct ir_function *ir, struct split_plan *plan, ir_function_list *functions)
{
	struct splitter splitter = start_splitter(ir, plan);
	uint32_t at = 0;

	find_spans(&splitter);
	choose_pieces(&splitter);
	assign_slots(&splitter);
	ir->code = (typeof(ir->code)){ 0 };
	vec_for_each(piece, &splitter.pieces) {
		while (at < piece->start)
			copy_instruction(&splitter, NULL, splitter.code[at++]);
		build_piece(&splitter, piece);
		call_piece(&splitter, piece);
		vec_push_in(ir->arena, functions, piece->ir);
		at = piece->end;
	}
	while (at < splitter.count)
		copy_instruction(&splitter, NULL, splitter.code[at++]);
}

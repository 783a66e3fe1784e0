/*
 * Allocated IR to BPF instructions. Two machine registers are kept out of allocation, and carry
 * spilled values, wide constants and addresses within one IR instruction.
 */
#include "compile/object.h"

struct insn_emitter {
	const struct ir_function *ir;
	struct arena *arena;
	struct object_function *out;
	uint32_t *placed_at; /* by label */
	VEC(struct pending_jump {
		uint32_t at;
		label target;
	}) jumps;
};

/* A base register and an offset, as loads and stores take them. */
struct memory_operand {
	uint8_t base;
	int16_t offset;
};

static void put(struct insn_emitter *emitter, uint8_t code, uint8_t to, uint8_t from,
		int16_t offset, int32_t immediate)
{
	vec_push_in(emitter->arena, &emitter->out->code, { code, to, from, offset, immediate });
}

static void refer_to(struct insn_emitter *emitter, const char *symbol)
{
	vec_push_in(emitter->arena, &emitter->out->references,
		    { emitter->out->code.count, arena_strdup(emitter->arena, symbol) });
}

static void put_wide(struct insn_emitter *emitter, uint8_t to, uint8_t meaning, int32_t low,
		     int32_t high)
{
	put(emitter, LOAD_WIDE, to, meaning, 0, low);
	put(emitter, 0, 0, 0, 0, high);
}

static void put_move(struct insn_emitter *emitter, uint8_t to, uint8_t from)
{
	if (to != from)
		put(emitter, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

static void put_add(struct insn_emitter *emitter, uint8_t to, int32_t addend)
{
	if (addend)
		put(emitter, BPF_ALU64 | BPF_ADD, to, 0, 0, addend);
}

static uint8_t width_of(unsigned size)
{
	return size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
}

static bool is_immediate(struct ir_value value)
{
	return ir_is_constant(value) && value.number == (int32_t)value.number;
}

static struct ir_value home_of(const struct insn_emitter *emitter, uint32_t id)
{
	return emitter->ir->registers.items[id].home;
}

/* The machine register that the value is an offset from, or -1. */
static int base_of(const struct insn_emitter *emitter, struct ir_value value)
{
	if (value.kind == VALUE_REGISTER && home_of(emitter, value.id).kind == VALUE_REGISTER)
		return home_of(emitter, value.id).id;
	return value.kind == VALUE_STACK ? BPF_REG_10 : value.kind == VALUE_FRAME ? REG_FRAME : -1;
}

static struct memory_operand operand_for(struct insn_emitter *emitter, struct ir_value pointer,
					 uint8_t temporary);

static void load_into(struct insn_emitter *emitter, uint8_t to, struct ir_value value)
{
	int base = base_of(emitter, value);

	if (base >= 0) {
		put_move(emitter, to, base);
		put_add(emitter, to, value.number);
	} else if (value.kind == VALUE_REGISTER) {
		struct memory_operand slot = operand_for(emitter, home_of(emitter, value.id), to);

		put(emitter, BPF_LDX | BPF_MEM | BPF_DW, to, slot.base, slot.offset, 0);
		put_add(emitter, to, value.number);
	} else if (value.kind == VALUE_MAP) {
		put_wide(emitter, to, BPF_PSEUDO_MAP_FD, value.id, 0);
	} else if (value.kind == VALUE_MAP_DATA) {
		put_wide(emitter, to, BPF_PSEUDO_MAP_VALUE, value.id, value.number);
	} else if (is_immediate(value)) {
		put(emitter, BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value.number);
	} else {
		put_wide(emitter, to, 0, value.number, value.number >> 32);
	}
}

/* A machine register that holds the value: its own, or `temporary`. */
static uint8_t in_register(struct insn_emitter *emitter, struct ir_value value, uint8_t temporary)
{
	if (base_of(emitter, value) >= 0 && !value.number)
		return base_of(emitter, value);
	load_into(emitter, temporary, value);
	return temporary;
}

static struct memory_operand operand_for(struct insn_emitter *emitter, struct ir_value pointer,
					 uint8_t temporary)
{
	/* The offset stays in the instruction where it can: a context allows no arithmetic. */
	bool keeps_offset =
		pointer.kind != VALUE_MAP_DATA && pointer.number == (int16_t)pointer.number;
	int16_t offset = keeps_offset ? pointer.number : 0;

	return (struct memory_operand){
		in_register(emitter, displaced(pointer, -offset), temporary), offset
	};
}

/* The register to compute a result in; settle() then moves or spills it to its home. */
static uint8_t destination(const struct insn_emitter *emitter, const struct ir_insn *instruction)
{
	struct ir_value home = home_of(emitter, instruction->result);

	return home.kind == VALUE_REGISTER ? home.id : REG_TEMPORARY;
}

static void settle(struct insn_emitter *emitter, const struct ir_insn *instruction, uint8_t from)
{
	struct ir_value home = home_of(emitter, instruction->result);

	if (home.kind == VALUE_REGISTER) {
		put_move(emitter, home.id, from);
	} else if (instruction->result) {
		struct memory_operand slot = operand_for(
			emitter, home, from == REG_TEMPORARY ? REG_OTHER_TEMPORARY : REG_TEMPORARY);

		put(emitter, BPF_STX | BPF_MEM | BPF_DW, slot.base, from, slot.offset, 0);
	}
}

static void emit_alu(struct insn_emitter *emitter, const struct ir_insn *instruction, uint8_t to)
{
	struct ir_value right = instruction->in[1];
	uint8_t code = BPF_ALU64 | instruction->code;

	if (is_immediate(right)) {
		load_into(emitter, to, instruction->in[0]);
		put(emitter, code | BPF_K, to, 0, 0, right.number);
		return;
	}

	uint8_t from = in_register(emitter, right, REG_OTHER_TEMPORARY);

	if (from == to) {
		put_move(emitter, REG_OTHER_TEMPORARY, from);
		from = REG_OTHER_TEMPORARY;
	}
	load_into(emitter, to, instruction->in[0]);
	put(emitter, code | BPF_X, to, from, 0, 0);
}

static void emit_extend(struct insn_emitter *emitter, const struct ir_insn *instruction, uint8_t to)
{
	unsigned excess = 64 - instruction->size * 8;

	load_into(emitter, to, instruction->in[0]);
	if (instruction->code) {
		put(emitter, BPF_ALU64 | BPF_LSH | BPF_K, to, 0, 0, excess);
		put(emitter, BPF_ALU64 | BPF_ARSH | BPF_K, to, 0, 0, excess);
	} else if (instruction->size == 4) {
		put(emitter, BPF_ALU | BPF_MOV | BPF_X, to, to, 0, 0);
	} else {
		put(emitter, BPF_ALU64 | BPF_AND | BPF_K, to, 0, 0, UINT64_MAX >> excess);
	}
}

/* The bound and the addition stay together, so no spill can come between them. */
static void emit_indexing(struct insn_emitter *emitter, const struct ir_insn *instruction,
			  uint8_t to)
{
	const uint8_t offset = REG_OTHER_TEMPORARY;

	load_into(emitter, offset, instruction->in[1]);
	if (instruction->op == IR_MEMORY) {
		refer_to(emitter, instruction->code ? "word_mask" : "memory_mask");
		put(emitter, BPF_ALU64 | BPF_AND | BPF_K, offset, 0, 0, 0);
	} else {
		put(emitter, BPF_JMP | BPF_JLE | BPF_K, offset, 0, 1, instruction->in[2].number);
		load_into(emitter, offset, constant(0));
	}
	load_into(emitter, to, instruction->in[0]);
	put(emitter, BPF_ALU64 | BPF_ADD | BPF_X, to, offset, 0, 0);
}

static void emit_store(struct insn_emitter *emitter, const struct ir_insn *instruction)
{
	struct memory_operand place = operand_for(emitter, instruction->in[0], REG_TEMPORARY);
	uint8_t width = width_of(instruction->size);
	struct ir_value value = instruction->in[1];

	if (instruction->op == IR_ATOMIC_ADD) {
		load_into(emitter, REG_OTHER_TEMPORARY, value);
		put(emitter, BPF_STX | BPF_ATOMIC | width, place.base, REG_OTHER_TEMPORARY,
		    place.offset, BPF_ADD | (instruction->result ? BPF_FETCH : 0));
		settle(emitter, instruction, REG_OTHER_TEMPORARY);
	} else if (is_immediate(value)) {
		put(emitter, BPF_ST | BPF_MEM | width, place.base, 0, place.offset, value.number);
	} else {
		uint8_t from = in_register(emitter, value, REG_OTHER_TEMPORARY);

		put(emitter, BPF_STX | BPF_MEM | width, place.base, from, place.offset, 0);
	}
}

static bool is_waited_on(const int *sources, int machine)
{
	for (size_t i = 0; i < IR_MAX_INPUTS; i++) {
		if (sources[i] == machine)
			return true;
	}
	return false;
}

/* Moves sources[i] to argument i for each that is not -1, as if all at once. */
static void shuffle_arguments(struct insn_emitter *emitter, int *sources)
{
	for (;;) {
		int blocked = -1;
		bool moved = false;

		for (int i = 0; i < IR_MAX_INPUTS; i++) {
			if (sources[i] < 0)
				continue;
			if (sources[i] != BPF_REG_1 + i && is_waited_on(sources, BPF_REG_1 + i)) {
				blocked = i;
				continue;
			}
			put_move(emitter, BPF_REG_1 + i, sources[i]);
			sources[i] = -1;
			moved = true;
		}
		if (blocked < 0)
			return;
		if (!moved) { /* only cycles are left, so r0 is free */
			put_move(emitter, BPF_REG_0, sources[blocked]);
			sources[blocked] = BPF_REG_0;
		}
	}
}

static void emit_call(struct insn_emitter *emitter, const struct ir_insn *call)
{
	int sources[IR_MAX_INPUTS];

	for (size_t i = 0; i < IR_MAX_INPUTS; i++)
		sources[i] = base_of(emitter, call->in[i]);
	shuffle_arguments(emitter, sources);
	for (size_t i = 0; i < IR_MAX_INPUTS; i++) {
		if (base_of(emitter, call->in[i]) >= 0)
			put_add(emitter, BPF_REG_1 + i, call->in[i].number);
		else if (call->in[i].kind != VALUE_NONE)
			load_into(emitter, BPF_REG_1 + i, call->in[i]);
	}
	if (call->callee)
		refer_to(emitter, call->callee);
	put(emitter, BPF_JMP | BPF_CALL, 0, call->callee ? BPF_PSEUDO_CALL : 0, 0, call->target);
	settle(emitter, call, BPF_REG_0);
}

static void emit_jump(struct insn_emitter *emitter, const struct ir_insn *jump)
{
	if (jump->op == IR_JUMP) {
		put(emitter, BPF_JMP | BPF_JA, 0, 0, 0, 0);
	} else {
		uint8_t left = in_register(emitter, jump->in[0], REG_TEMPORARY);

		if (is_immediate(jump->in[1]))
			put(emitter, BPF_JMP | jump->code | BPF_K, left, 0, 0, jump->in[1].number);
		else
			put(emitter, BPF_JMP | jump->code | BPF_X, left,
			    in_register(emitter, jump->in[1], REG_OTHER_TEMPORARY), 0, 0);
	}
	vec_push_in(emitter->ir->arena, &emitter->jumps,
		    { emitter->out->code.count - 1, jump->target });
}

static void emit_computation(struct insn_emitter *emitter, const struct ir_insn *instruction)
{
	uint8_t to = destination(emitter, instruction);
	struct memory_operand place;

	switch (instruction->op) {
	case IR_ALU:
		emit_alu(emitter, instruction, to);
		break;
	case IR_EXTEND:
		emit_extend(emitter, instruction, to);
		break;
	case IR_TO_BIG_ENDIAN:
		load_into(emitter, to, instruction->in[0]);
		put(emitter, BPF_ALU | BPF_END | BPF_TO_BE, to, 0, 0, instruction->size * 8);
		break;
	case IR_INDEX:
	case IR_MEMORY:
		emit_indexing(emitter, instruction, to);
		break;
	case IR_LOAD:
		place = operand_for(emitter, instruction->in[0], REG_TEMPORARY);
		put(emitter, BPF_LDX | BPF_MEM | width_of(instruction->size), to, place.base,
		    place.offset, 0);
		break;
	case IR_CONTEXT:
		put_move(emitter, to, BPF_REG_1 + instruction->code);
		break;
	default:
		load_into(emitter, to, instruction->in[0]);
	}
	settle(emitter, instruction, to);
}

static void emit_instruction(struct insn_emitter *emitter, const struct ir_insn *instruction)
{
	switch (instruction->op) {
	case IR_STORE:
	case IR_ATOMIC_ADD:
		emit_store(emitter, instruction);
		break;
	case IR_SET_FRAME:
		load_into(emitter, REG_FRAME, instruction->in[0]);
		break;
	case IR_CALL:
		emit_call(emitter, instruction);
		break;
	case IR_LABEL:
		emitter->placed_at[instruction->target] = emitter->out->code.count;
		break;
	case IR_JUMP:
	case IR_BRANCH:
		emit_jump(emitter, instruction);
		break;
	case IR_RETURN:
		load_into(emitter, BPF_REG_0, instruction->in[0]);
		put(emitter, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
		break;
	default:
		emit_computation(emitter, instruction);
	}
}

struct error *emit_function(const struct ir_function *ir, struct arena *arena,
			    struct object_function *function)
{
	/* The kernel lengthens code as it inlines helpers, and fails if a jump then overflows. */
	const int longest_jump = INT16_MAX * 3 / 4;
	AUTO_FREE uint32_t *placed_at = xcalloc(ir->label_count, sizeof(*placed_at));
	struct insn_emitter emitter = { ir, arena, function, placed_at };

	*function = (struct object_function){ .name = arena_strdup(arena, ir->name),
					      .verified_alone = true };
	if (ir->takes_frame)
		function->parameters[function->parameter_count++] = PARAMETER_SCALAR;
	if (ir->takes_context)
		function->parameters[function->parameter_count++] = PARAMETER_CONTEXT;

	vec_for_each(instruction, &ir->code)
		emit_instruction(&emitter, instruction);
	vec_for_each(jump, &emitter.jumps) {
		int distance = (int)placed_at[jump->target] - (int)jump->at - 1;

		if (abs(distance) > longest_jump)
			return error_new("the clauses of one probe are too large: even divided "
					 "among as many BPF functions as the kernel allows, one "
					 "has more than %d instructions",
					 longest_jump);
		function->code.items[jump->at].off = distance;
	}
	return NULL;
}

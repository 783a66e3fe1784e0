/* arm64: branches, hints and hazards. Every instruction is one little-endian word. */
#include "arch/aarch64_decoder.h"

#include <elf.h>

#include "arch/capstone.h"

enum {
	LENGTH = 4,
	FLAGS_SHIFT = 28, /* N, Z, C and V, from the top of the word down */
	ALWAYS = 14,
};

static const char *const names[] = { "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",
				     "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
				     "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
				     "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp" };

/* Capstone 4 is older than pointer authentication and branch targets. */
static const struct {
	uint32_t word;
	const char *name;
} newer[] = {
	{ 0xd50320ff, "xpaclri" }, { 0xd503233f, "paciasp" }, { 0xd503237f, "pacibsp" },
	{ 0xd50323bf, "autiasp" }, { 0xd50323ff, "autibsp" }, { 0xd503241f, "bti" },
	{ 0xd503245f, "bti c" },   { 0xd503249f, "bti j" },   { 0xd50324df, "bti jc" },
	{ 0xd65f0bff, "retaa" },   { 0xd65f0fff, "retab" },
};

struct condition aarch64_condition(unsigned code)
{
	enum {
		V = 1,
		C = 2,
		Z = 4,
		N = 8
	};
	static const struct condition even[] = {
		{ RELATION_EQUAL, Z, .truth = 0x2 },
		{ RELATION_NOT_BELOW, C, .truth = 0x2 },
		{ RELATION_NEGATIVE, N, .truth = 0x2 },
		{ RELATION_OTHER, V, .truth = 0x2 },
		{ RELATION_ABOVE, Z | C, .truth = 0x2 },
		{ RELATION_NOT_LESS, N | V, .truth = 0x9 },
		{ RELATION_GREATER, N | Z | V, .truth = 0x21 },
		{ RELATION_OTHER, 0, .truth = 0x1 },
	};
	struct condition condition = even[code >> 1];

	condition.flags <<= FLAGS_SHIFT;
	condition.counter = NOT_A_REGISTER;
	if (code & 1 && code < ALWAYS)
		condition_negate(&condition);
	return condition;
}

static void forbid(struct instruction *instruction, const char *hazard)
{
	instruction->uprobe_hazard = instruction->kprobe_hazard = hazard;
}

static void go_relative(uint32_t word, struct instruction *instruction, unsigned lowest,
			unsigned width)
{
	instruction->control = CONTROL_JUMP;
	instruction->target = instruction->address + LENGTH * aarch64_signed(word, lowest, width);
}

/* cbz, cbnz, tbz and tbnz look at a register, and leave the flags alone. */
static void describe_test_and_branch(uint32_t word, struct instruction *instruction)
{
	bool tests_bit = aarch64_field(word, 25, 1), if_zero = !aarch64_field(word, 24, 1);
	struct operand tested = aarch64_register(word, 0, word >> 31 ? 8 : 4);
	uint64_t mask = tests_bit ? UINT64_C(1) << ((word >> 31) << 5 | aarch64_field(word, 19, 5))
				  : UINT64_MAX >> (64 - 8 * tested.size);

	go_relative(word, instruction, 5, tests_bit ? 14 : 19);
	instruction_set(instruction, tests_bit ? OPERATION_TEST : OPERATION_COMPARE, tested,
			operand_constant(tests_bit ? (int64_t)mask : 0));
	instruction->is_conditional = true;
	instruction->condition = (struct condition){
		.relation = if_zero ? RELATION_EQUAL : RELATION_NOT_EQUAL,
		.counter = MAX(tested.reg, 0),
		.counter_mask = tested.kind == OPERAND_REGISTER ? mask : 0,
		.truth = 1 << (if_zero ? ORDER_EQUAL : ORDER_ABOVE),
	};
}

static void describe_branch_to_register(uint32_t word, struct instruction *instruction)
{
	static const enum control_flow controls[] = { CONTROL_JUMP, CONTROL_CALL, CONTROL_RETURN };
	unsigned kind = aarch64_field(word, 21, 3);

	if (kind >= ARRAY_SIZE(controls)) {
		instruction->control = CONTROL_STOP;
		forbid(instruction, "a return from an exception");
		return;
	}
	instruction->control = controls[kind];
	instruction->is_indirect = instruction->control != CONTROL_RETURN;
	/* retaa and retab have no register field. */
	instruction->left =
		aarch64_register((word & ~0x400U) == 0xd65f0bff ? AARCH64_LINK << 5 : word, 5, 8);
	instruction->reads = operand_registers(&instruction->left);
	if (aarch64_field(word, 11, 1))
		forbid(instruction, "a branch that authenticates its target, which probes refuse");
}

static void describe_exception(uint32_t word, struct instruction *instruction)
{
	bool is_call = !aarch64_field(word, 21, 3);

	instruction->control = is_call ? CONTROL_CALL : CONTROL_STOP;
	instruction->is_indirect = instruction->is_system_call = is_call;
	forbid(instruction, is_call ? "a system call, which a single step runs past" : "a trap");
}

static void describe_hint(uint32_t word, struct instruction *instruction)
{
	enum {
		HINT_XPACLRI = 7,
		HINT_PACIAZ = 24, /* the first of four that sign */
		HINT_AUTIAZ = 28, /* and of four that authenticate */
		HINT_BTI = 32,
	};
	unsigned number = aarch64_field(word, 5, 7);

	instruction->is_padding = !number;
	instruction->is_landing = (number & ~6U) == HINT_BTI;
	instruction->signs_link = number == HINT_XPACLRI || (number & ~7U) == HINT_PACIAZ;
	if (instruction->signs_link)
		instruction->reads = instruction->writes = 1U << AARCH64_LINK;
	if ((number & ~3U) == HINT_AUTIAZ)
		forbid(instruction, "an authentication of the return address, which probes refuse");
	else if (number && !instruction->is_landing && !instruction->signs_link)
		forbid(instruction, "a hint that probes refuse");
}

static void describe_system(uint32_t word, struct instruction *instruction)
{
	struct operand reg = aarch64_register(word, 0, 8);
	bool is_barrier = (word & 0xfffff01f) == 0xd503301f;

	if (aarch64_field(word, 21, 1)) {
		instruction->to = reg.kind == OPERAND_REGISTER ? reg : (struct operand){ 0 };
		instruction->writes = operand_registers(&reg);
		if ((word & ~31U) == 0xd53b4220)
			forbid(instruction, "a read of the interrupt masks, which a step changes");
	} else if (!is_barrier) {
		instruction->reads = operand_registers(&reg);
		instruction->sets_flags = (word & ~31U) == 0xd51b4200;
		if ((word & 0xfff80000) != 0xd5080000)
			forbid(instruction, "a write to a system register, which probes refuse");
	}
}

static void describe_control(uint32_t word, struct instruction *instruction)
{
	if ((word & 0x7c000000) == 0x14000000) {
		go_relative(word, instruction, 0, 26);
		instruction->control = word >> 31 ? CONTROL_CALL : CONTROL_JUMP;
	} else if ((word & 0x7c000000) == 0x34000000) {
		describe_test_and_branch(word, instruction);
	} else if ((word & 0xff000000) == 0x54000000) {
		go_relative(word, instruction, 5, 19);
		instruction->is_conditional = aarch64_field(word, 0, 4) < ALWAYS;
		instruction->condition = aarch64_condition(aarch64_field(word, 0, 4));
	} else if ((word & 0xfe000000) == 0xd6000000) {
		describe_branch_to_register(word, instruction);
	} else if ((word & 0xff000000) == 0xd4000000) {
		describe_exception(word, instruction);
	} else if ((word & 0xfffff01f) == 0xd503201f) {
		describe_hint(word, instruction);
	} else if ((word & 0xffc00000) == 0xd5000000) {
		describe_system(word, instruction);
	} else {
		forbid(instruction, "a branch of a kind that Dowse does not know");
	}
	if (instruction->control == CONTROL_CALL)
		instruction->writes = instruction->is_system_call ? 1 : 1U << AARCH64_LINK;
}

static uint32_t word_at(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static bool decode(const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *instruction)
{
	if (size < LENGTH)
		return false;

	uint32_t word = word_at(bytes);

	*instruction = (struct instruction){ address, LENGTH };
	if (word <= UINT16_MAX) {
		instruction->control = CONTROL_STOP;
		forbid(instruction, "a trap");
	} else if (aarch64_field(word, 26, 3) == 5) {
		describe_control(word, instruction);
	} else {
		aarch64_describe_effect(word, instruction);
	}
	return true;
}

static void print(const uint8_t *bytes, size_t size, uint64_t address, const char *target,
		  struct text *text)
{
	for (size_t i = 0; size >= LENGTH && i < ARRAY_SIZE(newer); i++) {
		if (word_at(bytes) == newer[i].word) {
			text_puts(text, newer[i].name);
			return;
		}
	}
	capstone_print(EM_AARCH64, bytes, MIN(size, LENGTH), address, target, text);
}

static void see_through(struct instruction *instruction, const char *name)
{
	if (instruction->control == CONTROL_CALL && !strcmp(name, "_mcount"))
		instruction->control = CONTROL_NEXT;
}

/* Relocations of an address's two halves are not applied: they only name the symbol. */
static bool relocation(unsigned type, struct relocation_form *form)
{
	switch (type) {
	case R_AARCH64_ABS64:
	case R_AARCH64_PREL64:
		*form = (struct relocation_form){ 8, type == R_AARCH64_PREL64 };
		return true;
	case R_AARCH64_ABS32:
	case R_AARCH64_PREL32:
		*form = (struct relocation_form){ 4, type == R_AARCH64_PREL32 };
		return true;
	case R_AARCH64_JUMP26:
	case R_AARCH64_CALL26:
		*form = (struct relocation_form){ 4, true, .shift = 2, .kept = 0xfc000000 };
		return true;
	case R_AARCH64_CONDBR19:
		*form = (struct relocation_form){ 4, true, .shift = 2, .kept = 0xff00001f };
		return true;
	case R_AARCH64_TSTBR14:
		*form = (struct relocation_form){ 4, true, .shift = 2, .kept = 0xfff8001f };
		return true;
	default:
		*form = (struct relocation_form){ 4, .kept = UINT32_MAX };
		return type >= R_AARCH64_ADR_PREL_PG_HI21 && type <= R_AARCH64_LDST64_ABS_LO12_NC;
	}
}

static void print_flags(uint64_t flags, struct text *text)
{
	const char *separator = "";

	for (int i = 0; i < 4; i++) {
		if (flags >> (FLAGS_SHIFT + 3 - i) & 1) {
			text_printf(text, "%s%c", separator, "NZCV"[i]);
			separator = " ";
		}
	}
}

const struct decoder aarch64_decoder = {
	.word_size = 8,
	.table_distance_size = 4,
	.link_register = AARCH64_LINK,
	.stack_register = AARCH64_STACK,
	.frame_register = 29,
	.result_register = 0,
	.argument_registers = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.argument_count = 8,
	.register_names = names,
	.register_count = ARRAY_SIZE(names),
	.pc_name = "pc",
	.flags_name = "pstate",
	.decode = decode,
	.print = print,
	.see_through = see_through,
	.relocation = relocation,
	.print_flags = print_flags,
};

/*
 * Machine instructions in terms that fit any processor: how long each is, where control goes next,
 * what it does to the general registers, and whether a probe may sit on it. Registers have their
 * DWARF numbers.
 */
#pragma once

#include "arch/condition.h"
#include "base/text.h"

enum control_flow {
	CONTROL_NEXT,
	CONTROL_CALL,
	CONTROL_JUMP,
	CONTROL_RETURN,
	CONTROL_STOP, /* a trap or a halt */
};

enum operand_kind {
	OPERAND_NONE,
	OPERAND_CONSTANT,
	OPERAND_REGISTER,
	OPERAND_MEMORY, /* at reg + value, or at an address of some other form if reg is none */
};

struct operand {
	enum operand_kind kind;
	uint8_t size;
	bool partial; /* a write preserves the rest of the register */
	int16_t reg;
	int64_t value;
};

enum operation {
	OPERATION_OTHER,  /* `to` and the `writes` get values that are not described */
	OPERATION_MOVE,   /* to = left, zero-extended */
	OPERATION_EXTEND, /* to = left, sign-extended */
	OPERATION_ADD,    /* to = left + right, and so on */
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_AND,
	OPERATION_OR,
	OPERATION_XOR,
	OPERATION_SHIFT_LEFT,
	OPERATION_SHIFT_RIGHT,
	OPERATION_SHIFT_SIGNED,
	OPERATION_SELECT,  /* to = condition ? left : right */
	OPERATION_COMPARE, /* compares left with right */
	OPERATION_TEST,    /* compares left & right with 0 */
};

struct instruction {
	uint64_t address;
	uint8_t length;
	bool is_padding; /* a no-op, as used for alignment */
	bool is_landing; /* a landing pad for indirect branches */
	bool repeats;    /* a string instruction with x86's rep prefix */
	bool signs_link; /* only signs or authenticates the return address */

	enum control_flow control;
	bool is_conditional; /* a jump or return that may fall through, or a SELECT */
	bool is_indirect;    /* a jump or call that goes where `left` says, not to `target` */
	bool is_system_call; /* a kind of indirect call */
	struct condition condition;
	uint64_t target;
	uint64_t reference; /* a fixed address that it loads, or that may be a table's; or 0 */
	uint64_t page;      /* a page base that it loads, as adrp does; or 0 */

	enum operation operation;
	struct operand to, left, right;
	int stack_change;       /* added to the stack pointer, after the operands were found */
	uint32_t reads, writes; /* sets of general registers; pushing and popping do not count */
	bool sets_flags; /* a branch that is a COMPARE or a TEST does not: it decides for itself */
	bool reads_flags, overwrites_flags; /* some of the status flags, and all; only for x86 */
	bool tests_result;                  /* the flags are those of comparing `to` with 0 */
	bool is_logical; /* an unsigned comparison, whatever the later condition */

	/* Why a probe must not go here, to follow "it is"; or NULL. */
	const char *uprobe_hazard, *kprobe_hazard;
	bool kernel_emulates;    /* under a uprobe, with no single step; known only for x86 */
	bool reserves, releases; /* an exclusive load, and the store that fails after any trap */
	bool borrows_reference;  /* it executes the one instruction at its `reference` */
};

/* base + (index << scale) + displacement, plus the instruction's own address if it is relative. */
struct effective_address {
	int base, index; /* or NOT_A_REGISTER */
	unsigned scale;
	int64_t displacement;
	bool is_relative;
};

/* What one kind of ELF relocation stores. */
struct relocation_form {
	unsigned size;
	bool is_relative;
	unsigned shift; /* how many of the value's low bits are dropped */
	uint64_t kept;  /* the bits around the field that takes it */
};

struct decoder {
	unsigned word_size;
	bool is_big_endian;
	unsigned return_address_size; /* what a call pushes; if 0, it sets the `link_register` */
	unsigned entry_frame_size;    /* from the stack pointer at an entry up to DWARF's CFA */
	unsigned table_distance_size; /* in a jump table that holds distances from itself */
	int link_register;
	int stack_register, frame_register, result_register;
	int argument_registers[8], argument_count;
	bool kprobes_decode_all; /* the kernel decodes a whole function to optimise a probe in it */

	/* The general registers by number, and two more, as `struct arch` names what holds them. */
	const char *const *register_names;
	int register_count;
	const char *pc_name, *flags_name;

	/* False if the bytes do not start with a whole, valid instruction. */
	bool (*decode)(const uint8_t *bytes, size_t size, uint64_t address,
		       struct instruction *instruction);

	/* Appends an instruction as assembly. `target`, if given, names a branch's address. */
	void (*print)(const uint8_t *bytes, size_t size, uint64_t address, const char *target,
		      struct text *text);

	/*
	 * Given its target's name, rewrites a branch to a thunk as the return or indirect branch
	 * that the thunk performs.
	 */
	void (*see_through)(struct instruction *instruction, const char *target_name);

	/* The address of a memory-indirect branch's pointer. NULL if the ISA has no such branch. */
	bool (*branch_slot)(const uint8_t *bytes, size_t size, struct effective_address *slot);

	/* False for a kind that code does not use. */
	bool (*relocation)(unsigned type, struct relocation_form *form);

	/* Appends the names of the flags that are set. */
	void (*print_flags)(uint64_t flags, struct text *text);
};

/* Takes an ELF header's e_machine. NULL if there is no decoder for it. */
const struct decoder *decoder_for(unsigned machine);

/* For decoders: notes what is read and, if all its operands have a form, the operation. */
void instruction_set(struct instruction *instruction, enum operation operation, struct operand left,
		     struct operand right);

static inline struct operand operand_constant(int64_t value)
{
	return (struct operand){ OPERAND_CONSTANT, 8, .reg = NOT_A_REGISTER, .value = value };
}

/* The operand's register, or its base register, as a register set. */
static inline uint32_t operand_registers(const struct operand *operand)
{
	return operand->kind >= OPERAND_REGISTER && operand->reg >= 0 ? 1U << operand->reg : 0;
}

static inline bool instruction_compares(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_COMPARE ||
	       instruction->operation == OPERATION_TEST;
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}

static inline bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->control == CONTROL_NEXT || instruction->control == CONTROL_CALL ||
	       instruction->is_conditional;
}

static inline bool instruction_is_branch(const struct instruction *instruction)
{
	return instruction->is_conditional && instruction->control != CONTROL_NEXT;
}

static inline uint32_t argument_register_set(const struct decoder *decoder)
{
	uint32_t registers = 0;

	for (int i = 0; i < decoder->argument_count; i++)
		registers |= 1U << decoder->argument_registers[i];
	return registers;
}

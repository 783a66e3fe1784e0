/*
 * s390x: lengths, branches and hazards. An instruction's first two bits give its length, so one
 * that is newer than Dowse still has the right boundaries.
 */
#include "arch/s390x_decoder.h"

#include <elf.h>
#include <stdlib.h>

#include "arch/capstone.h"

enum {
	ALWAYS = 15,
	IF_EQUAL = 8,
	IF_LOW = 4,
	IF_HIGH = 2,
};

static const char *const names[] = { "r0", "r1", "r2",  "r3",  "r4",  "r5",  "r6",  "r7",
				     "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15" };

static unsigned length_of(uint8_t first)
{
	return first < 0x40 ? 2 : first < 0xc0 ? 4 : 6;
}

static uint8_t extension_of(const uint8_t *bytes)
{
	switch (bytes[0]) {
	case 0x01:
	case 0xb2:
	case 0xb3:
	case 0xb9:
	case 0xe5:
		return bytes[1];
	case 0xa5:
	case 0xa7:
	case 0xc0:
	case 0xc2:
	case 0xc4:
	case 0xc6:
	case 0xc8:
	case 0xcc:
		return bytes[1] & 0xf;
	case 0xe3:
	case 0xe6:
	case 0xe7:
	case 0xeb ... 0xed:
		return bytes[5];
	default:
		return 0;
	}
}

/* A comparison never sets condition code 3, so that bit of the mask is ignored. */
static enum relation relation_of(unsigned mask)
{
	static const enum relation by_mask[] = {
		RELATION_OTHER, RELATION_GREATER,  RELATION_LESS,        RELATION_NOT_EQUAL,
		RELATION_EQUAL, RELATION_NOT_LESS, RELATION_NOT_GREATER, RELATION_OTHER,
	};

	return by_mask[mask >> 1];
}

struct condition s390x_condition(unsigned mask)
{
	struct condition condition = { relation_of(mask), UINT64_C(3) << S390X_CC_SHIFT,
				       NOT_A_REGISTER };

	for (unsigned code = 0; code < 4; code++)
		condition.truth |= (mask >> (3 - code) & 1) << code;
	return condition;
}

static void go_relative(const struct s390x_instruction *z, struct instruction *instruction,
			enum control_flow control, unsigned width)
{
	instruction->control = control;
	instruction->target = instruction->address + 2 * s390x_signed(z, 16, width);
}

/* A branch to register 0 goes nowhere. */
static void go_to_register(const struct s390x_instruction *z, struct instruction *instruction,
			   enum control_flow control, unsigned field)
{
	struct operand where = s390x_register(z, field, 8);

	if (!where.reg)
		return;
	instruction->reads |= 1U << where.reg;
	instruction->is_indirect = control != CONTROL_JUMP || where.reg != S390X_LINK;
	instruction->control = instruction->is_indirect ? control : CONTROL_RETURN;
	instruction->left = where;
}

static void go_to_address(const struct s390x_instruction *z, struct instruction *instruction,
			  enum control_flow control, unsigned index)
{
	if (!index && !s390x_field(z, 20, 12)) {
		go_to_register(z, instruction, control, 16);
		return;
	}
	instruction->control = control;
	instruction->is_indirect = true;
	instruction->reads |= (1U << index | 1U << s390x_field(z, 16, 4)) & ~1U;
}

/* With an empty mask, a branch is how one writes a no-op. */
static void apply_mask(struct instruction *instruction, unsigned mask)
{
	if (!mask) {
		*instruction = (struct instruction){ instruction->address, instruction->length,
						     .is_padding = true };
	} else if (mask != ALWAYS && instruction->control != CONTROL_NEXT) {
		instruction->is_conditional = true;
		instruction->condition = s390x_condition(mask);
	}
}

static bool describe_branch_on_condition(const struct s390x_instruction *z,
					 struct instruction *instruction)
{
	switch (z->opcode) {
	case 0x0700: /* bcr */
		go_to_register(z, instruction, CONTROL_JUMP, 12);
		break;
	case 0x4700: /* bc */
	case 0xe347: /* bic */
		go_to_address(z, instruction, CONTROL_JUMP, s390x_field(z, 12, 4));
		break;
	case 0xa704: /* brc */
	case 0xc004: /* brcl */
		go_relative(z, instruction, CONTROL_JUMP, 8 * instruction->length - 16);
		break;
	default:
		return false;
	}
	apply_mask(instruction, s390x_field(z, 8, 4));
	return true;
}

static bool describe_call(const struct s390x_instruction *z, struct instruction *instruction)
{
	switch (z->opcode) {
	case 0x0a00: /* svc */
		instruction->control = CONTROL_CALL;
		instruction->is_indirect = instruction->is_system_call = true;
		instruction->writes = 1U << s390x_decoder.result_register;
		return true;
	case 0x0500: /* balr */
	case 0x0d00: /* basr */
		go_to_register(z, instruction, CONTROL_CALL, 12);
		break;
	case 0x4500: /* bal */
	case 0x4d00: /* bas */
		go_to_address(z, instruction, CONTROL_CALL, s390x_field(z, 12, 4));
		break;
	case 0xa705: /* bras */
	case 0xc005: /* brasl */
		go_relative(z, instruction, CONTROL_CALL, 8 * instruction->length - 16);
		break;
	default:
		return false;
	}
	instruction->writes = 1U << s390x_field(z, 8, 4);
	return true;
}

/* It counts down, and branches unless that gives 0. */
static bool describe_branch_on_count(const struct s390x_instruction *z,
				     struct instruction *instruction)
{
	uint64_t mask = z->opcode == 0xa706   ? UINT32_MAX       /* brct */
			: z->opcode == 0xa707 ? UINT64_MAX       /* brctg */
			: z->opcode == 0xcc06 ? UINT64_MAX << 32 /* brcth */
					      : 0;
	int counter = (int)s390x_field(z, 8, 4);

	if (!mask)
		return false;
	go_relative(z, instruction, CONTROL_JUMP, 8 * instruction->length - 16);
	instruction->is_conditional = true;
	instruction->condition = (struct condition){
		.relation = RELATION_OTHER,
		.counter = counter,
		.counter_mask = mask,
		.counter_value = mask & -mask,
		.truth = 1 << ORDER_ABOVE | 1 << ORDER_BELOW,
	};
	instruction->reads = instruction->writes = 1U << counter;
	return true;
}

static struct condition compared_condition(const struct instruction *instruction, unsigned mask)
{
	const struct operand *left = &instruction->left, *right = &instruction->right;
	uint64_t bits = UINT64_MAX >> (64 - 8 * left->size);

	return (struct condition){
		.relation = relation_of(mask),
		.counter = left->reg,
		.counter_mask = bits,
		.counter_value = right->value & bits,
		.truth = !!(mask & IF_EQUAL) << ORDER_EQUAL | !!(mask & IF_LOW) << ORDER_BELOW |
			 !!(mask & IF_HIGH) << ORDER_ABOVE,
		.has_rival = right->kind == OPERAND_REGISTER,
		.rival = right->reg,
		.sign = instruction->is_logical ? 0 : bits ^ bits >> 1,
	};
}

static const char *index_branch_name(unsigned opcode)
{
	return opcode == 0x8400   ? "brxh"
	       : opcode == 0x8500 ? "brxle"
	       : opcode == 0xec44 ? "brxhg"
	       : opcode == 0xec45 ? "brxlg"
				  : NULL;
}

/* It adds the second register to the first, and compares that with the odd one of its pair. */
static bool describe_branch_on_index(const struct s390x_instruction *z,
				     struct instruction *instruction)
{
	unsigned size = instruction->length == 6 ? 8 : 4;
	struct instruction test = { .left = s390x_register(z, 8, size),
				    .right = s390x_register(z, 12, size) };
	int8_t stride = test.right.reg;

	if (!index_branch_name(z->opcode))
		return false;
	test.right.reg |= 1;
	go_relative(z, instruction, CONTROL_JUMP, 16);
	instruction->is_conditional = true;
	instruction->condition =
		compared_condition(&test, z->opcode & 0x101 ? IF_LOW | IF_EQUAL : IF_HIGH);
	instruction->condition.relation = RELATION_OTHER;
	instruction->condition.has_stride = true;
	instruction->condition.stride = (uint8_t)stride;
	instruction->writes = operand_registers(&test.left);
	instruction->reads = instruction->writes | 1U << stride | operand_registers(&test.right);
	return true;
}

/* crj, cgij, clrb and the rest: sixteen opcodes, in which each trait has a bit. */
static bool describe_compare_and_branch(const struct s390x_instruction *z,
					struct instruction *instruction)
{
	unsigned kind = z->opcode & 0x7e, size = z->opcode & 2 ? 4 : 8;
	bool has_constant = z->opcode & 8, is_logical = z->opcode & 1;

	if (z->opcode >> 8 != 0xec ||
	    (kind != 0x64 && kind != 0x76 && kind != 0x7c && kind != 0x7e))
		return false;
	if (z->opcode & 0x80)
		go_to_address(z, instruction, CONTROL_JUMP, 0);
	else
		go_relative(z, instruction, CONTROL_JUMP, 16);

	struct instruction test = {
		.left = s390x_register(z, 8, size),
		.right = has_constant ? operand_constant(is_logical ? (int64_t)s390x_field(z, 32, 8)
								    : s390x_signed(z, 32, 8))
				      : s390x_register(z, 12, size),
		.is_logical = is_logical,
	};

	instruction->is_conditional = instruction->control != CONTROL_NEXT;
	instruction->condition =
		compared_condition(&test, s390x_field(z, has_constant ? 12 : 32, 4));
	instruction->reads |= operand_registers(&test.left) | operand_registers(&test.right);
	if (!instruction->is_indirect) {
		instruction->operation = OPERATION_COMPARE;
		instruction->left = test.left;
		instruction->right = test.right;
		instruction->is_logical = is_logical;
	}
	return true;
}

/* Opcode 0 is invalid. Compilers emit a trap as a jump into the jump's own second halfword. */
static bool is_trap(const struct s390x_instruction *z, const struct instruction *instruction)
{
	return !z->opcode || (instruction->control == CONTROL_JUMP &&
			      instruction->target == instruction->address + 2);
}

/* The kernel single-steps out of line, and refuses instructions for which that is unsafe. */
static const char *hazard_of(const struct s390x_instruction *z)
{
	switch (z->opcode) {
	case 0x4400: /* ex */
	case 0xc600: /* exrl */
		return "an execute instruction, which probes refuse";
	case 0x0a00: /* svc */
		return "a system call, which a single step runs past";
	case 0xaf00: /* mc */
		return "a trap";
	case 0xe560: /* tbegin */
	case 0xe561: /* tbeginc */
	case 0xb2f8: /* tend */
		return "the start or end of a transaction";
	case 0x0101: /* pr */
	case 0x0b00: /* bsm */
	case 0x0c00: /* bassm */
	case 0x8200: /* lpsw */
	case 0x8300: /* diag */
	case 0xac00: /* stnsm */
	case 0xad00: /* stosm */
	case 0xb218: /* pc */
	case 0xb228: /* pt */
	case 0xb240: /* bakr */
	case 0xb258: /* bsg */
	case 0xb25a: /* bsa */
	case 0xb2b2: /* lpswe */
	case 0xb98d: /* epsw */
	case 0xeb71: /* lpswey */
		return "an instruction that uses the PSW itself, which probes refuse";
	default:
		return NULL;
	}
}

static bool decode(const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *instruction)
{
	if (!size || size < length_of(bytes[0]))
		return false;

	struct s390x_instruction z = { .opcode = bytes[0] << 8 | extension_of(bytes) };

	*instruction = (struct instruction){ address, length_of(bytes[0]) };
	for (unsigned i = 0; i < instruction->length; i++)
		z.bits |= (uint64_t)bytes[i] << (56 - 8 * i);
	instruction->uprobe_hazard = instruction->kprobe_hazard = hazard_of(&z);
	if (!describe_branch_on_condition(&z, instruction) && !describe_call(&z, instruction) &&
	    !describe_branch_on_count(&z, instruction) &&
	    !describe_branch_on_index(&z, instruction) &&
	    !describe_compare_and_branch(&z, instruction))
		s390x_describe_effect(&z, instruction);
	if (is_trap(&z, instruction))
		*instruction = (struct instruction){
			address, instruction->length,
			.control = instruction->is_conditional ? CONTROL_NEXT : CONTROL_STOP,
			.uprobe_hazard = "a trap", .kprobe_hazard = "a trap"
		};
	instruction->borrows_reference = z.opcode == 0xc600;
	return true;
}

static void print(const uint8_t *bytes, size_t size, uint64_t address, const char *target,
		  struct text *text)
{
	bool is_whole = size && size >= length_of(bytes[0]);
	const char *name = is_whole ? index_branch_name(bytes[0] << 8 | extension_of(bytes)) : NULL;

	if (name && target) /* Capstone 4 lacks these */
		text_printf(text, "%s %%r%d, %%r%d, %s", name, bytes[1] >> 4, bytes[1] & 15,
			    target);
	else
		capstone_print(EM_S390, bytes, is_whole ? length_of(bytes[0]) : size, address,
			       target, text);
}

/* An expoline is named for the register that it branches to, as __s390_indirect_jump_r14 is. */
static void see_through(struct instruction *instruction, const char *name)
{
	static const char prefix[] = "__s390_indirect_jump_r";

	if (instruction->control == CONTROL_CALL && !(instruction->writes >> S390X_LINK & 1)) {
		instruction->control = CONTROL_NEXT; /* into ftrace, which links through r0 */
	} else if (!strncmp(name, prefix, strlen(prefix))) {
		int8_t reg = (int8_t)(strtoul(name + strlen(prefix), NULL, 10) % ARRAY_SIZE(names));

		instruction->target = 0;
		instruction->is_indirect =
			instruction->control != CONTROL_JUMP || reg != S390X_LINK;
		instruction->left = (struct operand){ OPERAND_REGISTER, 8, .reg = reg };
		if (!instruction->is_indirect)
			instruction->control = CONTROL_RETURN;
	}
}

/* An unloaded module has no GOT, so a GOT load is treated as a reference to the symbol. */
static bool relocation(unsigned type, struct relocation_form *form)
{
	switch (type) {
	case R_390_64:
	case R_390_PC64:
		*form = (struct relocation_form){ 8, type == R_390_PC64 };
		return true;
	case R_390_32:
	case R_390_PC32:
		*form = (struct relocation_form){ 4, type == R_390_PC32 };
		return true;
	case R_390_PC16DBL:
	case R_390_PLT16DBL:
		*form = (struct relocation_form){ 2, true, .shift = 1 };
		return true;
	default:
		*form = (struct relocation_form){ 4, true, .shift = 1 };
		return type == R_390_PC32DBL || type == R_390_PLT32DBL || type == R_390_GOTENT;
	}
}

static void print_flags(uint64_t flags, struct text *text)
{
	text_printf(text, "cc=%d", (int)(flags >> S390X_CC_SHIFT & 3));
}

const struct decoder s390x_decoder = {
	.word_size = 8,
	.is_big_endian = true,
	.entry_frame_size = 160,
	.table_distance_size = 8,
	.link_register = S390X_LINK,
	.stack_register = S390X_STACK,
	.frame_register = 11,
	.result_register = 2,
	.argument_registers = { 2, 3, 4, 5, 6 },
	.argument_count = 5,
	.register_names = names,
	.register_count = ARRAY_SIZE(names),
	.pc_name = "pswa",
	.flags_name = "pswm",
	.decode = decode,
	.print = print,
	.see_through = see_through,
	.relocation = relocation,
	.print_flags = print_flags,
};

/* x86 decoding, through Zydis. */
#include "arch/x86_decoder.h"

#include <elf.h>

enum {
	LINUX_SYSTEM_CALL_VECTOR = 0x80
};

static const char *const names_64[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
					"r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15" };
static const char *const names_32[] = { "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi" };

static bool parse(bool wide, const uint8_t *bytes, size_t size, struct x86_instruction *x86)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, bytes, size, &x86->info, x86->operands));
}

static bool is_system_call(const struct x86_instruction *x86)
{
	return x86->info.meta.category == ZYDIS_CATEGORY_SYSCALL ||
	       (x86->info.mnemonic == ZYDIS_MNEMONIC_INT &&
		x86->operands[0].imm.value.u == LINUX_SYSTEM_CALL_VECTOR);
}

static enum control_flow control_of(const struct x86_instruction *x86)
{
	switch (x86->info.mnemonic) {
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
		return CONTROL_STOP;
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_XEND:
	case ZYDIS_MNEMONIC_XABORT:
		return CONTROL_NEXT;
	default:
		break;
	}
	switch (x86->info.meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return CONTROL_CALL;
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return CONTROL_JUMP;
	case ZYDIS_CATEGORY_RET:
		return CONTROL_RETURN;
	default:
		return is_system_call(x86) ? CONTROL_CALL : CONTROL_NEXT;
	}
}

static uint64_t wrap(const struct x86_instruction *x86, uint64_t address)
{
	return x86->info.machine_mode == ZYDIS_MACHINE_MODE_LONG_64 ? address : (uint32_t)address;
}

static void describe_control(const struct x86_instruction *x86, struct instruction *instruction)
{
	const ZydisDecodedOperand *first = &x86->operands[0];

	instruction->control = control_of(x86);
	if (instruction->control != CONTROL_CALL && instruction->control != CONTROL_JUMP)
		return;
	instruction->is_system_call = is_system_call(x86);
	instruction->is_conditional = x86->info.meta.category == ZYDIS_CATEGORY_COND_BR;
	if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first->imm.is_relative)
		instruction->target = wrap(x86, instruction_end(instruction) + first->imm.value.s);
	else
		instruction->is_indirect = true;
}

static uint64_t find_reference(const struct x86_instruction *x86, uint64_t next_address)
{
	for (unsigned i = 0; i < x86->info.operand_count_visible; i++) {
		const ZydisDecodedOperandMem *mem = &x86->operands[i].mem;

		if (x86->operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		if (mem->base == ZYDIS_REGISTER_RIP)
			return next_address + mem->disp.value;
		if (!mem->base && mem->segment != ZYDIS_REGISTER_FS &&
		    mem->segment != ZYDIS_REGISTER_GS)
			return wrap(x86, mem->disp.value);
	}
	return 0;
}

static bool decode(bool wide, const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *instruction)
{
	struct x86_instruction x86;

	if (!parse(wide, bytes, size, &x86))
		return false;
	*instruction = (struct instruction){
		.address = address,
		.length = x86.info.length,
		.is_padding = x86.info.mnemonic == ZYDIS_MNEMONIC_NOP ||
			      x86.info.mnemonic == ZYDIS_MNEMONIC_INT3,
		.is_landing = x86.info.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
			      x86.info.mnemonic == ZYDIS_MNEMONIC_ENDBR32,
		.repeats = x86.info.attributes &
			   (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE),
		.reference = find_reference(&x86, address + x86.info.length),
		.uprobe_hazard = x86_uprobe_hazard(&x86),
		.kprobe_hazard = x86_kprobe_hazard(&x86),
		.kernel_emulates = x86_uprobe_emulates(&x86),
	};
	describe_control(&x86, instruction);
	x86_describe_effect(&x86, instruction);
	return true;
}

static void print(bool wide, const uint8_t *bytes, size_t size, uint64_t address,
		  const char *target, struct text *text)
{
	struct x86_instruction x86;

	if (!parse(wide, bytes, size, &x86) || !x86_print(&x86, address, target, text))
		text_puts(text, "(bad)");
}

/* As in __x86_indirect_thunk_rax. */
static struct operand register_in_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(names_64); i++) {
		if (!strcmp(strrchr(name, '_') + 1, names_64[i]))
			return (struct operand){ OPERAND_REGISTER, sizeof(uint64_t), .reg = i };
	}
	return (struct operand){ OPERAND_NONE };
}

static void see_through(struct instruction *instruction, const char *name)
{
	if (instruction->control == CONTROL_JUMP && strstr(name, "_return_thunk")) {
		instruction->control = CONTROL_RETURN;
		instruction->target = 0;
	} else if (!strncmp(name, "__x86_indirect_", strlen("__x86_indirect_"))) {
		instruction->is_indirect = true;
		instruction->target = 0;
		instruction->left = register_in_name(name);
	} else if (instruction->control == CONTROL_CALL &&
		   (!strcmp(name, "__fentry__") || !strcmp(name, "mcount"))) {
		instruction->control = CONTROL_NEXT;
	}
}

static bool relocation_64(unsigned type, struct relocation_form *form)
{
	*form = (struct relocation_form){
		.size = type == R_X86_64_64 ? 8 : 4,
		.is_relative = type == R_X86_64_PC32 || type == R_X86_64_PLT32,
	};
	return form->is_relative || type == R_X86_64_64 || type == R_X86_64_32 ||
	       type == R_X86_64_32S;
}

static bool relocation_32(unsigned type, struct relocation_form *form)
{
	*form = (struct relocation_form){ 4, type == R_386_PC32 || type == R_386_PLT32 };
	return form->is_relative || type == R_386_32;
}

static void print_flags(uint64_t flags, struct text *text)
{
	static const char *const names[] = { [0] = "CF", [2] = "PF", [4] = "AF",  [6] = "ZF",
					     [7] = "SF", [9] = "IF", [10] = "DF", [11] = "OF" };
	const char *separator = "";

	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++) {
		if (names[bit] && flags >> bit & 1) {
			text_printf(text, "%s%s", separator, names[bit]);
			separator = " ";
		}
	}
}

static bool decode_64(const uint8_t *bytes, size_t size, uint64_t address,
		      struct instruction *instruction)
{
	return decode(true, bytes, size, address, instruction);
}

static bool decode_32(const uint8_t *bytes, size_t size, uint64_t address,
		      struct instruction *instruction)
{
	return decode(false, bytes, size, address, instruction);
}

static void print_64(const uint8_t *bytes, size_t size, uint64_t address, const char *target,
		     struct text *text)
{
	print(true, bytes, size, address, target, text);
}

static void print_32(const uint8_t *bytes, size_t size, uint64_t address, const char *target,
		     struct text *text)
{
	print(false, bytes, size, address, target, text);
}

static bool branch_slot_64(const uint8_t *bytes, size_t size, struct effective_address *slot)
{
	struct x86_instruction x86;

	return parse(true, bytes, size, &x86) && x86_effective_address(&x86, slot);
}

static bool branch_slot_32(const uint8_t *bytes, size_t size, struct effective_address *slot)
{
	struct x86_instruction x86;

	return parse(false, bytes, size, &x86) && x86_effective_address(&x86, slot);
}

const struct decoder x86_64_decoder = {
	.word_size = 8,
	.kprobes_decode_all = true,
	.return_address_size = 8,
	.entry_frame_size = 8,
	.table_distance_size = 4,
	.stack_register = 7,
	.frame_register = 6,
	.result_register = 0,
	.argument_registers = { 5, 4, 1, 2, 8, 9 },
	.argument_count = 6,
	.register_names = names_64,
	.register_count = ARRAY_SIZE(names_64),
	.pc_name = "rip",
	.flags_name = "rfl",
	.decode = decode_64,
	.print = print_64,
	.see_through = see_through,
	.branch_slot = branch_slot_64,
	.relocation = relocation_64,
	.print_flags = print_flags,
};

const struct decoder x86_32_decoder = {
	.word_size = 4,
	.return_address_size = 4,
	.entry_frame_size = 4,
	.table_distance_size = 4,
	.stack_register = 4,
	.frame_register = 5,
	.result_register = 0,
	.register_names = names_32,
	.register_count = ARRAY_SIZE(names_32),
	.pc_name = "rip",
	.flags_name = "rfl",
	.decode = decode_32,
	.print = print_32,
	.see_through = see_through,
	.branch_slot = branch_slot_32,
	.relocation = relocation_32,
	.print_flags = print_flags,
};

/*
 * The instructions that a probe must stay off. A probe replaces its instruction with a breakpoint,
 * so the kernel has to emulate the original or step a copy of it somewhere else. It refuses some
 * instructions, and accepts a few that it then gets wrong.
 */
#include "arch/x86_decoder.h"

static bool has_prefix(const struct x86_instruction *x86, uint8_t prefix)
{
	for (unsigned i = 0; i < x86->info.raw.prefix_count; i++) {
		if (x86->info.raw.prefixes[i].value == prefix)
			return true;
	}
	return false;
}

static bool loads_stack_segment(const struct x86_instruction *x86)
{
	const ZydisDecodedOperand *first = &x86->operands[0];

	return x86->info.operand_count_visible && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       first->reg.value == ZYDIS_REGISTER_SS &&
	       first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static const char *common_hazard(const struct x86_instruction *x86)
{
	switch (x86->info.mnemonic) {
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return "a trap";
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return "a return from an interrupt";
	case ZYDIS_MNEMONIC_XBEGIN:
		return "the start of a transaction";
	default:
		break;
	}
	if (x86->info.meta.category == ZYDIS_CATEGORY_INTERRUPT)
		return "a trap";
	if (x86->info.meta.category == ZYDIS_CATEGORY_SYSCALL ||
	    x86->info.meta.category == ZYDIS_CATEGORY_SYSRET)
		return "a system call, which a single step runs past";
	if (x86->info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return "a far branch";
	if (loads_stack_segment(x86))
		return "a load of the stack segment, which a single step runs past";
	return NULL;
}

static const char *uprobe_prefix_hazard(const struct x86_instruction *x86)
{
	if (has_prefix(x86, 0xf0))
		return "locked, which uprobes refuse";
	if (has_prefix(x86, 0x26) || has_prefix(x86, 0x2e) || has_prefix(x86, 0x36) ||
	    has_prefix(x86, 0x3e))
		return "prefixed with a segment or notrack, which uprobes refuse";
	if (has_prefix(x86, 0x66) && x86->info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
		return "a branch with a size prefix, which uprobes refuse";
	return NULL;
}

const char *x86_uprobe_hazard(const struct x86_instruction *x86)
{
	/* Uprobes have looked at the opcode alone, and so emulated vzeroupper as `ja`. */
	if (x86->info.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return "a VEX or EVEX instruction, which uprobes can mistake for a branch";
	switch (x86->info.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		if (x86->info.length == 5)
			return "a 5-byte nop, whose uprobe can overwrite the red zone";
		break;
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return "a push of the flags, which would save the trap flag of the step";
	case ZYDIS_MNEMONIC_CLI:
	case ZYDIS_MNEMONIC_STI:
		return "privileged";
	default:
		break;
	}
	if (x86->info.meta.category == ZYDIS_CATEGORY_IO ||
	    x86->info.meta.category == ZYDIS_CATEGORY_IOSTRINGOP)
		return "privileged";
	return common_hazard(x86) ?: uprobe_prefix_hazard(x86);
}

const char *x86_kprobe_hazard(const struct x86_instruction *x86)
{
	if (x86->info.mnemonic == ZYDIS_MNEMONIC_ENDBR64)
		return "the landing pad of indirect calls";
	if ((x86->info.mnemonic == ZYDIS_MNEMONIC_CALL ||
	     x86->info.mnemonic == ZYDIS_MNEMONIC_JMP) &&
	    x86->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		return "a branch through memory, which kprobes refuse";
	return common_hazard(x86);
}

/* See branch_setup_xol_ops() and push_setup_xol_ops() in the kernel's arch/x86/kernel/uprobes.c. */
bool x86_uprobe_emulates(const struct x86_instruction *x86)
{
	uint8_t opcode = x86->info.opcode;

	if (x86->info.opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return x86->info.meta.category == ZYDIS_CATEGORY_COND_BR;
	if (opcode >> 3 == 0x50 >> 3)
		return x86->info.length == 1 || (x86->info.length == 2 && has_prefix(x86, 0x41));
	return opcode >> 4 == 7 || opcode == 0x90 || opcode == 0xe8 || opcode == 0xe9 ||
	       opcode == 0xeb;
}

/* Zydis says jz and movsxd where the GNU tools, and so oopses and gdb, say je and movslq. */
#include "arch/x86_decoder.h"

static void print_conditional_mnemonic(const struct x86_instruction *x86, struct text *text)
{
	static const char *const suffixes[] = { "o", "no", "b", "ae", "e", "ne", "be", "a",
						"s", "ns", "p", "np", "l", "ge", "le", "g" };
	ZydisInstructionCategory category = x86->info.meta.category;
	const char *stem = category == ZYDIS_CATEGORY_CMOV    ? "cmov"
			   : category == ZYDIS_CATEGORY_SETCC ? "set"
							      : "j";

	text_printf(text, "%s%s", stem, suffixes[x86->info.opcode & 0xf]);
}

static bool has_condition_code(const struct x86_instruction *x86)
{
	ZydisInstructionCategory category = x86->info.meta.category;

	return category == ZYDIS_CATEGORY_CMOV || category == ZYDIS_CATEGORY_SETCC ||
	       (category == ZYDIS_CATEGORY_COND_BR && x86->info.opcode >= 0x70 &&
		x86->info.opcode < 0x90);
}

static void init_formatter(ZydisFormatter *formatter)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} settings[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
		{ ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS, ZYDIS_SIGNEDNESS_AUTO },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		ZydisFormatterSetProperty(formatter, settings[i].property, settings[i].value);
}

static const char *integer_suffix(unsigned bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *x87_suffix(const ZydisDecodedOperand *memory)
{
	switch (memory->element_type) {
	case ZYDIS_ELEMENT_TYPE_FLOAT32:
		return "s";
	case ZYDIS_ELEMENT_TYPE_FLOAT64:
		return "l";
	case ZYDIS_ELEMENT_TYPE_FLOAT80:
		return "t";
	case ZYDIS_ELEMENT_TYPE_INT:
		return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
	default:
		return "";
	}
}

/* The size of an operand in memory is spelt out where no register implies it. */
static const char *size_suffix(const struct x86_instruction *x86)
{
	const ZydisDecodedOperand *first = &x86->operands[0], *second = &x86->operands[1];
	bool has_register =
		x86->info.operand_count_visible > 1 && second->type == ZYDIS_OPERAND_TYPE_REGISTER;

	if (x86->info.meta.category == ZYDIS_CATEGORY_X87_ALU &&
	    x86->info.operand_count_visible == 1 && first->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return x87_suffix(first);
	if (!x86->info.operand_count_visible || first->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return "";
	switch (x86->info.meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
		return has_register ? "" : integer_suffix(first->size);
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_SHIFT:
		return x86->info.operand_count_visible > 2 ? "" : integer_suffix(first->size);
	case ZYDIS_CATEGORY_WIDENOP:
		return integer_suffix(first->size);
	default:
		return "";
	}
}

static const char *plain_mnemonic(const ZydisDecodedInstruction *info)
{
	static const struct {
		ZydisMnemonic mnemonic;
		const char *name;
	} renamed[] = {
		{ ZYDIS_MNEMONIC_CBW, "cbtw" },  { ZYDIS_MNEMONIC_CWDE, "cwtl" },
		{ ZYDIS_MNEMONIC_CDQE, "cltq" }, { ZYDIS_MNEMONIC_CWD, "cwtd" },
		{ ZYDIS_MNEMONIC_CDQ, "cltd" },  { ZYDIS_MNEMONIC_CQO, "cqto" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
		if (renamed[i].mnemonic == info->mnemonic)
			return renamed[i].name;
	}
	if (info->mnemonic == ZYDIS_MNEMONIC_MOV &&
	    (info->raw.imm[0].size == 64 || info->raw.disp.size == 64))
		return "movabs";
	return ZydisMnemonicGetString(info->mnemonic);
}

static void print_mnemonic(const struct x86_instruction *x86, struct text *text)
{
	ZydisMnemonic mnemonic = x86->info.mnemonic;

	if (has_condition_code(x86))
		print_conditional_mnemonic(x86, text);
	else if (mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
		 mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		text_printf(text, "mov%c%s%s", mnemonic == ZYDIS_MNEMONIC_MOVZX ? 'z' : 's',
			    integer_suffix(x86->operands[1].size),
			    integer_suffix(x86->operands[0].size));
	else if (x86->info.meta.category == ZYDIS_CATEGORY_STRINGOP)
		text_printf(text, "%.4s%s", plain_mnemonic(&x86->info),
			    integer_suffix(x86->operands[0].size));
	else
		text_printf(text, "%s%s", plain_mnemonic(&x86->info), size_suffix(x86));
}

static bool is_indirect_branch(const ZydisDecodedInstruction *info)
{
	return (info->mnemonic == ZYDIS_MNEMONIC_CALL || info->mnemonic == ZYDIS_MNEMONIC_JMP) &&
	       !info->raw.imm[0].size;
}

bool x86_print(const struct x86_instruction *x86, uint64_t address, const char *target,
	       struct text *text)
{
	struct x86_instruction shown = *x86;
	ZydisFormatter formatter;
	char line[256];

	/* A long nop encodes a register that means nothing. */
	if (x86->info.mnemonic == ZYDIS_MNEMONIC_NOP)
		shown.info.operand_count_visible = MIN(shown.info.operand_count_visible, 1);
	init_formatter(&formatter);
	if (ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &shown.info, shown.operands,
							shown.info.operand_count_visible, line,
							sizeof(line), address, NULL)))
		return false;

	const char *mnemonic = strstr(line, ZydisMnemonicGetString(x86->info.mnemonic)) ?: line;
	const char *operands = strchrnul(mnemonic, ' ');

	text_append(text, line, mnemonic - line);
	print_mnemonic(x86, text);
	if (*operands)
		text_printf(text, " %s%s", is_indirect_branch(&x86->info) ? "*" : "",
			    target && x86->info.raw.imm[0].is_relative ? target : operands + 1);
	return true;
}

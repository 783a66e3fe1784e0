/* The x86 decoders, and what their files share. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/decoder.h"

extern const struct decoder x86_64_decoder, x86_32_decoder;

struct x86_instruction {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Fills in the operation, its operands, the condition and the register sets. */
void x86_describe_effect(const struct x86_instruction *x86, struct instruction *instruction);

/* Of the first operand. False unless that is in memory, and in no segment of its own. */
bool x86_effective_address(const struct x86_instruction *x86, struct effective_address *address);

/* `target`, if given, names a branch's address. False if the instruction cannot be written. */
bool x86_print(const struct x86_instruction *x86, uint64_t address, const char *target,
	       struct text *text);

const char *x86_uprobe_hazard(const struct x86_instruction *x86);
const char *x86_kprobe_hazard(const struct x86_instruction *x86);
bool x86_uprobe_emulates(const struct x86_instruction *x86);

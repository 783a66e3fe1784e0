/* Shared by the files of the arm64 decoder. */
#pragma once

#include "arch/decoder.h"

enum {
	AARCH64_LINK = 30,
	AARCH64_STACK = 31,
};

extern const struct decoder aarch64_decoder;

static inline uint32_t aarch64_field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((1U << width) - 1);
}

static inline int64_t aarch64_signed(uint32_t word, unsigned lowest, unsigned width)
{
	return (int64_t)((uint64_t)word << (64 - lowest - width)) >> (64 - width);
}

/* The register that the five bits from `lowest` on name. Number 31 is the constant 0. */
struct operand aarch64_register(uint32_t word, unsigned lowest, unsigned size);

/* Decodes a four-bit condition code. */
struct condition aarch64_condition(unsigned code);

/* For any instruction outside the group of branches and system instructions. */
void aarch64_describe_effect(uint32_t word, struct instruction *instruction);

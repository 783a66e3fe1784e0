/* Shared by the files of the s390x decoder. */
#pragma once

#include "arch/decoder.h"

enum {
	S390X_LINK = 14,
	S390X_STACK = 15,
	S390X_CC_SHIFT = 44, /* in the PSW's mask */
};

struct s390x_instruction {
	uint64_t bits;   /* its first byte is the highest */
	uint16_t opcode; /* the first byte, above whatever extends it */
};

extern const struct decoder s390x_decoder;

/* Bits are numbered from the left, as in the Principles of Operation. */
static inline uint64_t s390x_field(const struct s390x_instruction *z, unsigned first,
				   unsigned width)
{
	return z->bits << first >> (64 - width);
}

static inline int64_t s390x_signed(const struct s390x_instruction *z, unsigned first,
				   unsigned width)
{
	return (int64_t)(z->bits << first) >> (64 - width);
}

/* The general register that the four bits from `first` on name. */
struct operand s390x_register(const struct s390x_instruction *z, unsigned first, unsigned size);

/* Decodes a condition-code mask. */
struct condition s390x_condition(unsigned mask);

/* For any instruction that is not a branch. */
void s390x_describe_effect(const struct s390x_instruction *z, struct instruction *instruction);

/* The general instructions that compilers use, branches apart. */
#pragma once

#include "arch/decoder.h"

/* Where the operands are. In a 6-byte instruction, RX, RS and SI have a long displacement. */
enum s390x_format {
	RR,       /* two registers, in the second byte */
	RRE,      /* two registers, in the fourth byte */
	RRF,      /* those, and a third register */
	RX,       /* a register, and memory at base + index + displacement */
	RSY,      /* the same with a mask in place of the index */
	RS,       /* a register, if long a second one, and how far to shift */
	MULTIPLE, /* a range of registers, and memory */
	RI,       /* a register and a signed constant */
	RI_PART,  /* a register and an unsigned constant, moved `second` bytes to the left */
	RIE,      /* two registers and a signed constant */
	RELATIVE, /* a register, and memory at a distance from the instruction */
	SI,       /* memory and a byte */
	SIL,      /* memory and a halfword */
	SS,       /* two places in memory, and their length */
};

enum s390x_trait {
	CC = 1,       /* it sets the condition code, as every comparison does */
	TESTS = 2,    /* by comparing its result with 0 */
	LOGICAL = 4,  /* it compares without signs */
	STORES = 8,   /* its result goes to the second operand */
	NEGATES = 16, /* it subtracts from 0 */
	ADDRESS = 32, /* it uses the address, not what is there */
	PAIRS = 64,   /* it changes both registers and their partners */
};

struct s390x_opcode {
	uint16_t opcode;
	uint8_t format, operation;
	uint8_t first, second; /* the operands' sizes; 0 for one that is no general register */
	uint8_t traits;
};

const struct s390x_opcode *s390x_opcode_find(uint16_t opcode);

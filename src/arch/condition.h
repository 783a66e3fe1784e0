/* What a conditional instruction tests. */
#pragma once

#include "base/macros.h"

enum {
	NOT_A_REGISTER = -1
};

/* The relation between the last comparison's operands. Each even value precedes its negation. */
enum relation {
	RELATION_EQUAL,
	RELATION_NOT_EQUAL,
	RELATION_LESS,
	RELATION_NOT_LESS,
	RELATION_GREATER,
	RELATION_NOT_GREATER,
	RELATION_BELOW, /* unsigned */
	RELATION_NOT_BELOW,
	RELATION_ABOVE,
	RELATION_NOT_ABOVE,
	RELATION_NEGATIVE, /* their difference */
	RELATION_NOT_NEGATIVE,
	RELATION_OTHER,
};

/* The result of comparing a register with a branch's other operand. */
enum order {
	ORDER_ABOVE,
	ORDER_EQUAL,
	ORDER_BELOW,
};

/*
 * When a conditional instruction acts. Pack the `flags` bits of the flags register together, lowest
 * first. If there is a `counter`, put above them its order against `counter_value` or the `rival`
 * register, both sides masked and with the `sign` bit flipped. That number picks a bit of `truth`.
 */
struct condition {
	enum relation relation;
	uint64_t flags;
	uint64_t counter_mask, counter_value;
	uint64_t truth;
	uint64_t sign;
	int16_t counter; /* or NOT_A_REGISTER */
	int16_t rival;
	int16_t stride; /* this register is added to the counter first */
	bool has_rival, has_stride;
};

/* `registers` are the general ones, by number. */
bool condition_holds(const struct condition *condition, uint64_t flags, const uint64_t *registers);

/* For a condition on the flags alone. */
void condition_negate(struct condition *condition);

/* Where this machine's struct pt_regs keeps the flags, and a general register. */
uint16_t condition_flags_offset(void);
uint16_t condition_register_offset(int number);

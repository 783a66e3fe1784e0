/* What a conditional instruction tests. */
#pragma once

#include "base/macros.h"

enum {
	NOT_A_REGISTER = -1
};

/* How the two sides of the last comparison stand. Each even one is followed by its opposite. */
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

/*
 * When a conditional instruction acts. Pack the `flags` bits of the flags register together, lowest
 * first, and put above them a 1 if (counter & counter_mask) == counter_value. That number picks a
 * bit of `truth`.
 */
struct condition {
	enum relation relation;
	uint32_t flags;
	int counter; /* or NOT_A_REGISTER */
	uint64_t counter_mask, counter_value;
	uint64_t truth;
};

bool condition_holds(const struct condition *condition, uint64_t flags, uint64_t counter);

/* Where this machine's struct pt_regs keeps the flags, and the counter of a condition that has one.
 */
uint16_t condition_flags_offset(void);
uint16_t condition_counter_offset(const struct condition *condition);

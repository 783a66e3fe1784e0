/* What the generators share: a seeded choice, and text with holes in it. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../src/base/macros.h"

struct generator {
	uint64_t state;
	unsigned depth;

	/* Prints what the hole $LETTER stands for. */
	void (*fill)(struct generator *generator, char letter);
};

/* splitmix64, so that a seed gives the same text everywhere. */
static inline uint64_t random_word(struct generator *generator)
{
	uint64_t word = generator->state += UINT64_C(0x9e3779b97f4a7c15);

	word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
	return word ^ word >> 31;
}

static inline unsigned below(struct generator *generator, size_t limit)
{
	return random_word(generator) % limit;
}

/* Prints a pattern, filling its holes from left to right. */
static inline void expand(struct generator *generator, const char *pattern)
{
	generator->depth++;
	for (; *pattern; pattern++) {
		if (*pattern == '$')
			generator->fill(generator, *++pattern);
		else
			putchar(*pattern);
	}
	generator->depth--;
}

#define PICK(generator, array) ((array)[below(generator, ARRAY_SIZE(array))])
#define EXPAND_ONE_OF(generator, patterns) expand(generator, PICK(generator, patterns))

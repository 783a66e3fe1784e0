/* What to show of a deciding test: where it is written, and which values explain it. */
#pragma once

#include "flow/outcome.h"
#include "inspect/describe.h"

enum witness_style {
	STYLE_SIGNED,
	STYLE_UNSIGNED,
	STYLE_POINTER,
	STYLE_REGISTER,
};

/* A variable, a member or a register that can be read just before the test. */
struct witness {
	const char *name;
	const char *absence; /* why it cannot be read, or NULL */
	struct formula formula;
	enum witness_style style;
	unsigned bits;
	Dwarf_Die type; /* unless it is a register */
};

typedef VEC(struct witness) witness_list;

/* Where an instruction is written. */
struct citation {
	struct source_frame frames[SOURCE_FRAMES_MAX];
	size_t count;  /* 0 without debug information */
	size_t chosen; /* the frame that its reader wrote, as against a helper from a header */
};

void citation_find(const struct spot *spot, const struct outcome *outcome,
		   struct citation *citation);

/* A conditional move takes its line from the value that it moves, so its comparison's is used. */
void citation_of_test(const struct spot *test, const struct outcome *outcome,
		      struct citation *citation);

/* The comparison that a conditional instruction acts on, if it comes shortly before; or NULL. */
const struct point *comparison_before(const struct code *code, const struct point *test);

/* The call whose result the test looks at, or NULL. */
const struct point *tested_call(const struct code *code, const struct point *test);

/* Those that the test's line mentions; or else its function's variables; or else registers. */
void witnesses_find(struct arena *arena, struct sources *sources, const struct spot *test,
		    const struct citation *citation, witness_list *witnesses);

void witness_print(struct text *out, const struct witness *witness, uint64_t value);

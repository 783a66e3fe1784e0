/* The values that explain a deciding test. */
#pragma once

#include "inspect/merged.h"

enum witness_style {
	STYLE_SIGNED,
	STYLE_UNSIGNED,
	STYLE_POINTER,
	STYLE_REGISTER,
	STYLE_ENUMERATOR, /* is neither read nor shown: its formula is one constant */
};

/* A variable, a member or a register. */
struct witness {
	const char *name;
	const char *absence; /* why it cannot be read, or NULL */
	struct formula formula;
	const struct cfg_node *kept_at; /* if it is gone by the test: where to read it earlier */
	uint32_t tests;                 /* the merged tests that mention it */
	enum witness_style style;
	bool is_mask; /* the source picks bits out of it */
	unsigned bits;
	Dwarf_Die type; /* unless it is a register */
};

typedef VEC(struct witness) witness_list;

/* Those that the test's line mentions; or else its function's variables; or else registers. */
void witnesses_find(struct arena *arena, struct sources *sources, const struct insn_ref *test,
		    const struct citation *citation, const struct merged *merged,
		    witness_list *witnesses);

/* Each takes the value of the witness's formula. */
struct c_integer witness_number(const struct witness *witness, uint64_t value);
void witness_print(struct text *out, const struct witness *witness, uint64_t value);

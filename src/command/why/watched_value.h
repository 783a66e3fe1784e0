/* The values that explain a deciding test. */
#pragma once

#include "command/why/merged_tests.h"
#include "types/type.h"

enum watched_value_style {
	STYLE_SIGNED,
	STYLE_UNSIGNED,
	STYLE_POINTER,
	STYLE_REGISTER,
	STYLE_RESULT,     /* a callee's, in a register; is not shown */
	STYLE_ENUMERATOR, /* is neither read nor shown: its location expression is one constant */
};

/* A variable, a member or a register. */
struct watched_value {
	const char *name;
	const char *absence; /* why it cannot be read, or NULL */
	struct location_expr expr;
	const struct cfg_node *kept_at; /* if it is gone by the test: where to read it earlier */
	uint32_t tests;                 /* the merged tests that mention it */
	enum watched_value_style style;
	bool is_mask; /* the source picks bits out of it */
	unsigned bits;
	const struct type *type; /* unless it is a register */
};

typedef VEC(struct watched_value) watched_value_list;

/* Finds the values on the test's line; or else the function's variables; or else registers. */
void watched_values_find(struct arena *arena, struct type_store *types,
			 struct source_cache *sources, const struct insn_ref *test,
			 const struct inline_stack *inlines, const struct merged_tests *merged,
			 watched_value_list *watched_values);

/* Adds the register that the test compares, if it may hold a callee's result. */
void watched_values_add_result(struct arena *arena, const struct insn_ref *test,
			       watched_value_list *watched_values);

/* Each takes the value of its location expression. */
struct c_integer watched_value_number(const struct watched_value *watched, uint64_t value);
void watched_value_print(struct text *out, const struct watched_value *watched, uint64_t value);

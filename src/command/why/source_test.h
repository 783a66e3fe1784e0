/* Just enough of C to read and evaluate a run of tests such as `if (len > MAX) goto bad;`. */
#pragma once

#include "command/inspect/describe.h"

struct source_test {
	unsigned line, last_line; /* of the `if`, and of the end of its condition */
	const char *condition;    /* with the file's own plain macros expanded */
};

typedef VEC(struct source_test) source_test_list;

/*
 * Appends the `if` whose condition is on the frame's line, with those that stand right before and
 * after it, if all of them leave or do the same thing.
 */
void source_tests_around(struct source_cache *sources, const struct source_frame *frame,
			 source_test_list *tests);

/* An integer as C computes with it. */
struct c_integer {
	bool is_known, is_wide, is_unsigned;
	uint64_t bits; /* extended to 64 */
};

/* `name` may be any plain access, such as "req->len", "*end" or "parts[i].size". */
typedef struct c_integer name_reader(void *context, const char *name, size_t length);

/* Unknown if it depends on a name that is, on a call, or on syntax beyond plain operators. */
struct c_integer evaluate_condition(const char *text, name_reader *read, void *context);

/* The length of the identifier that starts the text; of one member or subscript; and of both. */
size_t word_length(const char *text);
size_t step_length(const char *text);
size_t access_length(const char *text);

/*
 * A place in a user program, or a stack of them. It is the same in every process that runs the same
 * code.
 *
 * In the kernel, ustack(), usym() and their kin give a 64-bit number. The engine turns that into a
 * pointer to one of these before a sink or a table sees it. Equal stacks have equal pointers.
 */
#pragma once

#include "symbolize/symbolizer.h"

struct user_stack {
	struct symbolizer *symbolizer;
	char *text; /* this and the next are private */
	bool is_kept;

	uint32_t form; /* enum frame_form */
	uint32_t end;  /* enum unwind_end */
	size_t count;
	struct frame frames[]; /* innermost first */
};

const struct user_stack *user_stack_intern(struct symbolizer *symbolizer, enum frame_form form,
					   unsigned end, const struct frame *frames, size_t count);

/* Why a stack ends before its outermost frame; NULL if it does not. */
const char *user_stack_truncation(const struct user_stack *stack);

/* Each frame as frame_print() gives it, then the reason for any truncation. Accepts NULL. */
const char *user_stack_text(const struct user_stack *stack);

/* Saves it from the next symbolizer_forget(), which calls the second of these. */
void user_stack_keep(const struct user_stack *stack);
void user_stack_forget_unkept(struct symbolizer *symbolizer);

/*
 * A place in a user program, or a stack of them, as files and offsets. It can be named after the
 * process has gone, and is the same in every process that runs the same code.
 *
 * In the kernel, ustack(), usym() and their kin give a 64-bit number. The engine turns that into a
 * pointer to one of these before a sink or a table sees it. Equal stacks have equal pointers.
 */
#pragma once

#include "base/macros.h"

struct user_module;

enum user_stack_form {
	USER_STACK,
	USER_ADDRESS,  /* module`function+0x1c */
	USER_FUNCTION, /* module`function */
	USER_MODULE,
};

struct user_frame {
	struct user_module *module;
	uint64_t offset : 63; /* in the file; an address if the code has no file */
	uint64_t is_return : 1;
};

struct user_stack {
	struct user_modules *owner; /* private */
	const char *const *lines;   /* private */
	uint32_t line_count;        /* private */

	uint16_t form; /* enum user_stack_form */
	uint16_t end;  /* enum unwind_end */
	size_t count;
	struct user_frame frames[]; /* innermost first */
};

/*
 * What to print: one line for a single place. For a stack, one for each frame and, with srclines,
 * for each inlined function, then one that says why if it ends early. NULL has no lines. The text
 * comes from the traced program, so it may hold any bytes.
 */
size_t user_stack_lines(const struct user_stack *stack, const char *const **lines);

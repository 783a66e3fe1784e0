/* Where one build of Perl keeps what a stack needs. The rest is the same from 5.36 to 5.44. */
#pragma once

#include <stdint.h>

enum {
	PERL_OP_DEPTH = 64, /* of the trees that are searched for a line */
};

/* What a code_message describes: a place in a sub. Its `number` is the line. */
enum perl_code_kind {
	PERL_SUB,
	PERL_EVAL,
	PERL_MAIN,
};

enum perl_object {
	PERL_PACKAGE, /* this and the next end with a NUL and a byte of flags */
	PERL_NAME,
	PERL_PATH, /* which ends at its first NUL */
};

struct perl_layout {
	/* Addresses in the file; the first is 0 in a build without threads, and the second not with
	 * glibc. */
	uint64_t first_interpreter, thread_key;

	/* Offsets in the interpreter or, without threads, addresses in the file. */
	uint64_t op, statement, stack_info;
};

struct perl_walk {
	uint64_t stack_info, contexts;
	int64_t context;        /* the index of the next one to look at */
	uint64_t statement, op; /* where the frame that is being looked for stands */
	uint64_t has_begun;
	uint64_t is_return_op; /* `op` is the one that follows a call */

	/* A search of the statement's tree for `op`. */
	uint64_t searched_key, visiting, depth, visits_left, statement_type, is_climbing;
	uint32_t lines[PERL_OP_DEPTH];
};

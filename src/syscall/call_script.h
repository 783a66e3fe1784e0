/*
 * The D that records whole system calls, and the reading of its records. A call sends one at its
 * entry, one for each piece of memory behind its arguments, and one at its return. All have
 * `thread`; the first and the last also have `process` and `began`.
 *
 * The script that comes before defines `is_traced`, and declares self->began. Clauses that come
 * after can read this->is_traced.
 */
#pragma once

#include "record/record.h"
#include "syscall/call.h"

struct call_script {
	struct map calls;      /* the set of their names */
	uint64_t buffer_limit; /* how many bytes to copy of what is read or written */

	/* If not NULL, the call's "entry" or "return" sends its `stack` where this D holds. */
	const char *stack_probe, *stack_condition;
};

enum {
	DEFAULT_BUFFER_LIMIT = 32
};

/* Raises the sizes that such a script needs, unless the user has changed them. */
void call_script_make_room(struct options *options);

/* Adds the names of the calls that a glob stands for to a set. */
MUST_USE struct error *syscalls_add_matching(struct catalog *catalog, const char *glob,
					     struct map *set);

void call_script_write(const struct call_script *script, struct text *out);

/* Appends a clause for the "entry" or the "return" of every call. */
void call_script_put_clause(const struct call_script *script, const char *end, const char *body,
			    struct text *out);

/* A bad pointer in an argument, which then shows as its address. */
bool call_script_expects_fault(const struct fault *fault);

/* These take the three kinds of record. */
void call_take_entry(struct traced_syscall *call, const char *name, struct record record);
void call_take_piece(struct traced_syscall *call, struct record record);
void call_take_return(struct traced_syscall *call, const struct firing *firing,
		      struct record record);

static inline bool record_is_call_entry(struct record record)
{
	return record_field(record, "is_wide");
}

static inline bool record_is_call_return(struct record record)
{
	return record_field(record, "result");
}

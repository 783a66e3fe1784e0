/*
 * The engine's side of the in-kernel unwinder: see abi/ustack.h for how the two work together.
 * A script that names no place in a user program has none, and every function here accepts NULL.
 */
#pragma once

#include "engine/loaded_image.h"

struct user_stacks;

/* Starts to load the tables of the target and of what is probed, on a thread, while the kernel
 * verifies the programs. */
MUST_USE struct error *user_stacks_create(struct loaded_image *loaded, struct user_stacks **stacks);

/* Call before any of the functions below. */
void user_stacks_await_tables(struct user_stacks *stacks);

void user_stacks_destroy(struct user_stacks *stacks);
DEFINE_CLEANUP(struct user_stacks *, user_stacks_destroy)

/* Loads the tables of the files that the catalog has heard of since. */
void user_stacks_preload(struct user_stacks *stacks);

/* Becomes readable when user_stacks_serve() has urgent work. */
int user_stacks_messages_fd(const struct user_stacks *stacks);

/* How soon user_stacks_serve() has work in any case, in nanoseconds. */
uint64_t user_stacks_timeout(const struct user_stacks *stacks);

/*
 * Opens new files, lets idle ones go, and finishes deferred stacks. Returns true when it is time to
 * drain the aggregations, in which each deferred stack has taken a key of its own.
 */
bool user_stacks_serve(struct user_stacks *stacks);

/* In a record's payload or a key, makes each user stack a pointer to a struct user_stack. */
void user_stacks_resolve(struct user_stacks *stacks, const struct field *fields, size_t count,
			 void *bytes);

/*
 * Frees the stacks, names and code that have been idle for two calls. No pointer to a stack may be
 * held, and the aggregations must have been read since the last call.
 */
void user_stacks_forget(struct user_stacks *stacks);

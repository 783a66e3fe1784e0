/* dowse stack: what each thread of a process is doing now. */
#pragma once

#include "arch/arch.h"
#include "engine/ustack/thread_walker.h"
#include "session/session.h"
#include "syscall/call.h"

enum {
	LOCKING_FRAMES = 4 /* the innermost, which tell what a futex is for */
};

struct mutex_wait {
	uint64_t address;  /* 0 if it waits for none */
	const char *name;  /* of the variable, or NULL */
	pid_t inner_owner; /* as the process numbers its threads; 0 if the mutex does not say */
	struct listed_thread *owner; /* NULL if it is none of them */
};

struct listed_thread {
	pid_t tid;
	enum walk_result result;
	struct thread_stack stack;
	struct traced_syscall syscall; /* its name is NULL if the thread is in none, or runs */
	struct mutex_wait mutex;
	bool leads_cycle; /* it is the first of those that wait for each other */
};

struct thread_listing {
	struct session session;
	struct thread_walker *walker;
	VEC(struct listed_thread) threads;
	struct arena arena;
};

/* collect.c: fills in all but the mutexes. */
MUST_USE struct error *listing_collect(struct thread_listing *listing);

/* mutex.c */
void listing_find_mutexes(struct thread_listing *listing);

/* print.c */
void listing_print(struct thread_listing *listing, struct text *out);
void listing_print_json(struct thread_listing *listing, struct text *out);

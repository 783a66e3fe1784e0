/* The system calls that have failed, one for each place that a program made them from. */
#pragma once

#include "command/why/chain.h"
#include "syscall/call.h"

/* Its members are of the last time that it failed. */
struct failed_call {
	struct traced_syscall call;
	pid_t pid;
	char *program, *stack;
	struct trail trail;

	int error;
	const struct trail_entry *report; /* if the call did not return the error: what had it */

	uint64_t run, count; /* the last run that had it, and how often that did */
	bool is_routine;
	bool is_chosen; /* to be explained */
	bool is_explained;
};

typedef VEC(struct failed_call *) failed_call_list;

struct failed_calls {
	struct map by_place;
	struct call_printer printer;
	uint64_t forgotten; /* for want of room */
};

void failed_call_free(struct failed_call *failed);
void failed_calls_free(struct failed_calls *calls);

/* Takes over all that `failed` owns, and leaves it zeroed. */
void failed_calls_add(struct failed_calls *calls, struct failed_call *failed);

/* Appends them on the heap: the chosen first and the routine last, and of each the latest first. */
void failed_calls_rank(const struct failed_calls *calls, failed_call_list *ranked);

/* routine.c: whether programs expect such a failure, as when they look for a locale. */
bool failure_is_routine(const struct failed_call *failed, const char *arguments);

/* print_failed.c. The chain may be NULL. */
void failed_call_print(struct text *out, struct failed_calls *calls,
		       const struct why_settings *settings, const struct failed_call *failed,
		       const struct chain *chain);
void failed_call_print_json(struct failed_calls *calls, const struct failed_call *failed,
			    const struct chain *chain);

/* Only the line with the call and its error. */
void failed_call_print_line(struct text *out, struct failed_calls *calls,
			    const struct failed_call *failed);

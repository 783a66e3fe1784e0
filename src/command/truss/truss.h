/*
 * dowse truss: system calls as strace prints them, without stopping the process. Probes send a
 * record at a call's entry, one for each piece of memory behind its arguments, and one at its
 * return. The sink puts each thread's records together, and prints a call when it has returned or
 * has waited for long.
 */
#pragma once

#include "session/session.h"
#include "syscall/call_script.h"

struct truss_settings {
	VEC(const char *) filters; /* the values of -e */
	int error;                 /* with only_failed, the one to show, or 0 for any */
	bool only_failed, shows_time, shows_duration, shows_stack;
};

struct traced_thread {
	pid_t pid, tid;
	struct traced_syscall call; /* its name is NULL between calls */
	char *stack;                /* of that call, or NULL */
	bool lacks_arguments;       /* the entry was not seen */
	bool is_unfinished;         /* the start of the call has been printed */
};

struct truss {
	struct sink sink;
	struct session session;
	struct truss_settings settings;
	struct call_script script;
	struct map threads; /* by tid */
	struct call_printer printer;
	struct writer writer;
	uint64_t now;          /* the timestamp of the last record */
	int64_t clock_offset;  /* from `timestamp` to the time of day */
	bool has_many_threads; /* at any time so far */
	bool has_lost_records;
};

/* script.c: chooses the calls, and adds the D. */
MUST_USE struct error *truss_add_scripts(struct truss *truss);

/* sink.c */
struct sink truss_sink(void);
struct traced_thread *truss_thread(struct truss *truss, pid_t pid, pid_t tid);
void truss_forget_thread(struct truss *truss, struct traced_thread *thread);

/* past.c: calls that began before the probes. One is for before attaching, and one for after. */
void truss_note_past(struct truss *truss);
void truss_confirm_past(struct truss *truss);

/* print.c: each writes one line, as text or JSON. */
void truss_print_start(struct truss *truss);
void truss_print_call(struct truss *truss, const struct traced_thread *thread);
void truss_print_unfinished(struct truss *truss, const struct traced_thread *thread);
void truss_print_signal(struct truss *truss, const struct traced_thread *thread, int signal,
			pid_t sender);
void truss_print_exit(struct truss *truss, const struct traced_thread *thread, int status);
void truss_print_drops(struct truss *truss, const struct drops *drops);

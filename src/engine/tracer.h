/* Runs a checked program on the kernel. Every command that traces is a client of this. */
#pragma once

#include <stdio.h>

#include "lang/tree.h"

struct script;
struct target;
struct tracer;

/* Compiles, and needs no privilege. The program and the catalog must outlive the tracer. */
MUST_USE struct error *tracer_create(struct program *program, struct catalog *catalog,
				     struct tracer **tracer);
void tracer_destroy(struct tracer *tracer);
DEFINE_CLEANUP(struct tracer *, tracer_destroy)

/* Has the script matched again whenever a watched process loads a library. */
void tracer_follow(struct tracer *tracer, struct script *script);

/* Of each CPU. Less than `bufsize` if there is no room for that. */
uint64_t tracer_buffer_size(const struct tracer *tracer);

void tracer_print_code(const struct tracer *tracer, FILE *out);

/* Loads and attaches everything. No probe has any effect before tracer_run(). */
MUST_USE struct error *tracer_attach(struct tracer *tracer);

/*
 * Fires BEGIN, releases the targets if there are any, and feeds the sink until the script exits,
 * the last target ends, or the descriptor `signals` is readable. Then it detaches and fires END.
 * Afterwards the aggregations' tables are complete. *status is set by exit(), and to 1 by the
 * overhead limit.
 */
MUST_USE struct error *tracer_run(struct tracer *tracer, struct target *target, int signals,
				  struct sink *sink, int *status);

/*
 * For a sink, in ready(), flush() or targets_ended(): attaches the probes that it has kept back,
 * and those of sources that it has added to the script. Needs tracer_follow().
 */
MUST_USE struct error *tracer_add_probes(struct tracer *tracer);

/* Work that shares the engine's loop, such as a server's. It must never block. */
struct tracer_service {
	int fd; /* readable when it has work */

	/* Returns how soon to call it again in any case, in nanoseconds. */
	uint64_t (*serve)(struct tracer_service *service);
};

void tracer_set_service(struct tracer *tracer, struct tracer_service *service);

/* Has the sink's totals() called as of `time`, or soon after. The options must want totals. */
void tracer_ask_totals(struct tracer *tracer, uint64_t time);

/*
 * Keeps a long run's memory flat. It is for totals(), once the sink has emptied every table that
 * has a user stack. The script must keep no such stack in a variable or a record.
 */
void tracer_forget_stacks(struct tracer *tracer);

/* The clock of the firings' timestamps. */
uint64_t tracer_now(const struct tracer *tracer);

/* For a sink that has seen enough: ends the run as exit() would. */
void tracer_stop(struct tracer *tracer);
bool tracer_has_stopped(const struct tracer *tracer);

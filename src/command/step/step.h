/* `dowse step`: ptrace steps a process, probes follow the kernel, and both print alike. */
#pragma once

#include "command/inspect/describe.h"
#include "command/inspect/probing.h"
#include "process/target.h"

struct step_settings {
	struct inspected_program *inspected;
	struct source_cache *sources;
	const function_list *functions;
	const char *name;
	const char *scope; /* a D predicate for the processes to follow, or NULL */

	/* The instructions to show, if not all. */
	const struct cfg_node *first, *last;

	uint64_t count; /* of calls */
	uint64_t limit; /* of instructions in one call */
	bool over;      /* do not go into callees */
	bool all_registers;
	bool as_json;
	bool announces; /* that it is waiting for a call */
};

enum {
	FLAGS_INDEX = 32
};

/* The general registers by number, and the flags. */
struct registers {
	uint64_t values[FLAGS_INDEX + 1];
	uint64_t pc;
};

struct step_line {
	uint64_t address;
	const char *place, *assembly;
	const char *source; /* or NULL */
};

/* One call, as far as it has come. Its text is printed when it is over, to keep threads apart. */
struct transcript {
	struct text text;
	pid_t thread;
	uint64_t shown;
	const char *source;
};

static inline bool step_shows(const struct step_settings *settings, const struct cfg_node *node)
{
	return !settings->first || (node && node >= settings->first && node <= settings->last);
}

/* `address` is where the instruction runs. */
struct step_line step_line_of(struct arena *arena, struct source_cache *sources,
			      const struct insn_ref *insn, uint64_t address);

/* The registers that differ, as a set of indexes. */
uint64_t registers_changed(const struct decoder *decoder, const struct registers *before,
			   const struct registers *after);

struct executed_step {
	const struct step_line *line;
	unsigned depth;
	const struct registers *before, *after; /* either may be NULL */
	uint64_t changed;
	const char *remark; /* or NULL */
};

void transcript_add(struct transcript *transcript, const struct step_settings *settings,
		    const struct executed_step *step);

/* Prints it with `ending` below, if that is not NULL, and frees its text. */
void transcript_finish(struct transcript *transcript, const struct step_settings *settings,
		       uint64_t number, const char *ending);

/* Returns when it has the calls, the process ends, or a signal asks it to. */
MUST_USE struct error *step_process(const struct step_settings *settings, struct target *target,
				    uint64_t *calls);

struct kernel_stepper {
	struct sink sink;
	const struct step_settings *settings;
	struct probing probing;
	struct tracer *tracer; /* the caller's to set before the run */

	struct map insns; /* by probe ID */
	struct map lines; /* by CFG node */
	struct map calls;
	uint64_t finished;
	struct arena arena;
};

/* Writes the script into `probing`, and makes the sink ready. */
MUST_USE struct error *kernel_stepper_prepare(struct kernel_stepper *stepper);

/* Prints the calls that are still open. */
void kernel_stepper_finish(struct kernel_stepper *stepper);
void kernel_stepper_free(struct kernel_stepper *stepper);

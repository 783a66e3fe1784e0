/*
 * What why and step share to run on the tracer: a script whose probes are instructions that they
 * have already found, and a sink for its records.
 *
 * A call is known by its thread and by `dowse_frame`, the stack pointer at its entry. Unlike a
 * count of entries and returns, that survives longjmp(), exceptions and lost firings.
 */
#pragma once

#include "command/inspect/inspected_program.h"
#include "probe/instruction.h"

struct probing {
	struct catalog *catalog;
	pid_t pid; /* whose code it is; 0 for the kernel's */
	struct text script;
	struct map probes;
};

void probing_free(struct probing *probing);

/* The one probe before the instruction or, if `returned`, after the function that starts there. */
const struct probe *probing_probe(struct probing *probing, const struct insn_ref *insn,
				  bool returned);

/*
 * D for the frame of the call that the instruction runs in. Where the code does not show that, it
 * is the last call of function `number` in the thread, which probing_entry() keeps.
 */
const char *probing_frame(struct probing *probing, const struct insn_ref *insn, size_t number);

/* Appends statements for the entry's clause. */
void probing_entry(struct probing *probing, const struct code_function *function, size_t number);

/* Appends "provider:::name ". */
void probing_describe(struct probing *probing, const struct probe *probe);

/* After attaching: whether the kernel refused the probe on an instruction. */
bool probing_was_refused(const struct probing *probing, const struct cfg_node *node);

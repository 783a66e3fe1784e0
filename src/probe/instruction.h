/* Probes on single instructions: what kinst, pid, `dowse why` and `dowse step` share. */
#pragma once

#include "flow/kernel.h"
#include "flow/select.h"
#include "probe/probe.h"

/* The catalog's one view of the kernel's code, with the debug files of -x object. */
MUST_USE struct error *instruction_kernel(struct catalog *catalog, struct kernel_code **kernel);

/* The same for probes in a module, which is awaited if it is named in full and only installed. */
MUST_USE struct error *instruction_kernel_for(struct catalog *catalog, const char *module,
					      struct kernel_code **kernel);

/* Awaits the modules that a command line names for insmod or modprobe. */
MUST_USE struct error *instruction_await_modules_of(struct catalog *catalog, const char *command);

/* Fails, and says how to raise the limit, if that is too many instructions to probe. */
MUST_USE struct error *instruction_check_limit(const struct options *options, size_t count);

/* Why no probe can go at the function's start, or anywhere in it; to follow a colon. Or NULL. */
const char *function_probe_obstacle(const struct code_function *function);

/* Says on standard error which instructions were left out, and why. */
void instruction_report_skipped(const struct selector *selector);

/* Whether it is a tail call whose return probe waits for the return: see abi/tail_call.h. */
bool instruction_returns_later(const struct insn_ref *insn);

/* Warns if a selected return probe cannot wait, as in the kernel and in Go. */
void instruction_report_early_returns(const struct selector *selector);

/* A site with its arguments. It has a mechanism only in the kernel: see uprobe_site(). */
struct site instruction_site(struct catalog *catalog, const struct probe *probe,
			     const struct insn_ref *insn, bool is_return);

/* From a kernel's BTF, or else from DWARF. NULL if neither describes the function. */
const struct type *function_result_type(struct catalog *catalog,
					const struct code_function *function);

/* The types of args[] at the entry of a kernel function, if BTF has them. */
void instruction_entry_types(struct catalog *catalog, const struct insn_ref *insn,
			     type_list *types);

/*
 * Makes a probe for a client that has found its instruction itself. No other description matches
 * it. With `has_returned` it fires after the return from the kernel function that starts there.
 */
const struct probe *insn_probe_add(struct catalog *catalog, const struct insn_ref *insn,
				   bool has_returned, pid_t pid);

/* Lets the probe's clauses read a location expression by name. */
void insn_probe_define(struct catalog *catalog, const struct probe *probe, const char *name,
		       const struct location_expr *expr);

/* These take any probe. */
bool insn_probe_has_returned(const struct probe *probe);
bool insn_probe_was_refused(const struct probe *probe);

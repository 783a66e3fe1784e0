/*
 * Kprobes in a module that is yet to be loaded. Each is an event in tracefs, by module and symbol.
 * The kernel plants it whenever that module comes, before the module's init runs.
 */
#pragma once

#include "flow/scope.h"
#include "probe/probe.h"

/* Makes a site one of these. With `returns`, the instruction is the first of its function. */
void awaited_kprobe_site(struct catalog *catalog, const struct insn_ref *insn, bool returns,
			 struct site *site);

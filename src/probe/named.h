/*
 * What a probe on an instruction can read by name: `taken`, regs[] and the function's C variables.
 * A name is one of those identifiers, "local.NAME" for a variable alone, "local.NAME.MEMBER", or
 * "regs[OFFSET]" with the register's place in struct pt_regs.
 */
#pragma once

#include "flow/location_expr.h"
#include "probe/probe.h"

struct named_value {
	const struct type *type; /* NULL if the probe has nothing of that name */
	bool is_address;         /* each site gives where it lies, and `type` is a pointer to it */
	bool is_in_parts;        /* a Go value, which is read part by part: see go.h */
	size_t sites, missing; /* how many sites the probe has, and at how many it cannot be read */
	const char *absence;   /* why not, at the first of them: a whole sentence */
};

MUST_USE struct error *probe_named_value(struct catalog *catalog, const struct probe *probe,
					 const char *name, struct named_value *value);

/* NULL if it cannot be read there. It has only saved registers. Equal ones are one object. */
const struct location_expr *site_location(struct catalog *catalog, const struct site *site,
					  const char *name);

/* For a name that a probe on an instruction does not know: a hint that starts with "; ", or "". */
const char *probe_naming_hint(struct catalog *catalog, const struct probe *probe, const char *name);

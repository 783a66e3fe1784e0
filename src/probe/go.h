/*
 * What a probe in a Go function reads. A Go value may be spread over registers, so the checker
 * asks for each part by a name of its own. These are the names, beside those of named.h:
 *
 *	args[N], NAME, local.NAME	a value; this gives only its type, and whether it is there
 *	VALUE@OFFSET:SIZE		an integer or a pointer inside it
 *	&VALUE@OFFSET:SIZE		the address of a part that lies in memory
 *	goid				the goroutine's number, unless a variable has that name
 */
#pragma once

#include "flow/scope.h"
#include "probe/user_types.h"

#define NAMED_GOID "#goid" /* the same, whatever variables there are */

struct go_value {
	const struct type *type; /* NULL if the probe has nothing of that name */
	bool is_whole;
	const char *absence; /* why it cannot be read, to follow "it is" */
	struct location_expr expr;
};

bool function_is_go(const struct code_function *function);

/* Replaces a site's argN with the words of Go's convention, if its function is Go's. */
void go_place_arguments(struct catalog *catalog, struct site *site, bool is_return);

/* As user_arguments(). */
MUST_USE struct error *go_arguments(struct catalog *catalog, const struct code_function *function,
				    bool at_return, struct typed_arguments *arguments);

void go_value_named(struct catalog *catalog, const struct probe *probe, const struct insn_ref *insn,
		    const char *name, struct go_value *value);

/* Finds the value that a piece of C such as `req->len`, `*end` or `parts[i].size` stands for. */
#pragma once

#include "command/why/watched_value.h"

struct access_scope {
	struct insn_ref insn;
	const struct merged_tests *merged;
	local_list locals;
};

/* The watched value keeps `text` as its name. False unless that is a variable's integer or pointer.
 */
bool access_read(const struct access_scope *scope, const char *text, struct watched_value *watched);

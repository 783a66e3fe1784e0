/* Finds the value that a piece of C such as `req->len`, `*end` or `parts[i].size` stands for. */
#pragma once

#include "command/why/watched_value.h"

struct access_scope {
	struct type_store *types;
	struct insn_ref insn;
	const struct merged_tests *merged;
	local_list locals;
};

/* False unless `text` stands for an integer or a pointer. The value keeps it as its name. */
bool access_read(const struct access_scope *scope, const char *text, struct watched_value *watched);

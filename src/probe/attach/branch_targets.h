/*
 * Which bytes of an x86-64 file a branch could lead to, directly or through an address that the
 * file holds. It errs towards yes, but cannot see an address that is computed as the code runs.
 */
#pragma once

#include "probe/user_object.h"

/* The first call for a file reads all of it. */
bool may_be_branch_target(struct catalog *catalog, const struct user_object *object,
			  uint64_t address);

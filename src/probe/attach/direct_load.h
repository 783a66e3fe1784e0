/* Whether programs can read kernel memory without a helper, and how: see bpf/direct_load.h. */
#pragma once

#include <linux/bpf.h>

#include "probe/probe.h"

#define DIRECT_LOAD_KFUNC "bpf_rdonly_cast"

struct direct_load {
	uint32_t type;        /* the BTF ID of a struct that starts with a word; 0 if they cannot */
	struct bpf_insn cast; /* the call of the kfunc, or else something that any kernel takes */
};

NEVER_NULL const struct direct_load *direct_load(struct catalog *catalog);

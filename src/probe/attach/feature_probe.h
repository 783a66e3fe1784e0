/* Asks the kernel whether it takes a kind of program, by loading one that does nothing. */
#pragma once

#include <bpf/bpf.h>

#include "base/error.h"

/* `options` may be NULL. The caller closes `*fd`. */
MUST_USE struct error *feature_probe_load(enum bpf_prog_type type,
					  struct bpf_prog_load_opts *options, int *fd);

/* The same, for a caller that wants only the answer. */
MUST_USE struct error *feature_probe_can_load(enum bpf_prog_type type,
					      struct bpf_prog_load_opts *options);

/* The same, with a program of the caller's. */
MUST_USE struct error *feature_probe_can_load_code(enum bpf_prog_type type,
						   const struct bpf_insn *code, size_t count,
						   struct bpf_prog_load_opts *options);

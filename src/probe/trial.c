#include "probe/trial.h"

#include <errno.h>

#include "base/file.h"

struct error *trial_load(enum bpf_prog_type type, const struct bpf_prog_load_opts *options, int *fd)
{
	static const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
						   { BPF_JMP | BPF_EXIT } };

	*fd = bpf_prog_load(type, "dowse", "GPL", nothing, ARRAY_SIZE(nothing), options);
	return *fd < 0 ? error_system(errno, "loading a program failed") : NULL;
}

struct error *trial_can_load(enum bpf_prog_type type, const struct bpf_prog_load_opts *options)
{
	AUTO_CLOSE int fd = -1;

	return trial_load(type, options, &fd);
}

#include "probe/attach/feature_probe.h"

#include <errno.h>

#include "base/file.h"

static struct error *load_code(enum bpf_prog_type type, const struct bpf_insn *code, size_t count,
			       struct bpf_prog_load_opts *options, int *fd)
{
	*fd = bpf_prog_load(type, "dowse", "GPL", code, count, options);
	return *fd < 0 ? error_system(errno, "loading a program failed") : NULL;
}

struct error *feature_probe_load(enum bpf_prog_type type, struct bpf_prog_load_opts *options,
				 int *fd)
{
	static const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
						   { BPF_JMP | BPF_EXIT } };

	return load_code(type, nothing, ARRAY_SIZE(nothing), options, fd);
}

struct error *feature_probe_can_load(enum bpf_prog_type type, struct bpf_prog_load_opts *options)
{
	AUTO_CLOSE int fd = -1;

	return feature_probe_load(type, options, &fd);
}

struct error *feature_probe_can_load_code(enum bpf_prog_type type, const struct bpf_insn *code,
					  size_t count, struct bpf_prog_load_opts *options)
{
	AUTO_CLOSE int fd = -1;

	return load_code(type, code, count, options, &fd);
}

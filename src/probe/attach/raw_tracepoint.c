#include "probe/attach/raw_tracepoint.h"

#include <bpf/bpf.h>
#include <errno.h>

struct error *raw_tracepoint_link(struct attachment *attachment, const char *name, int program_fd)
{
	int link = bpf_raw_tracepoint_open(name, program_fd);

	if (link < 0 && errno == ENOENT)
		return error_new("this kernel has no tracepoint %s: use one built with "
				 "CONFIG_TRACEPOINTS and CONFIG_BPF_EVENTS",
				 name);
	if (link < 0)
		return error_system(errno, "cannot attach to the tracepoint %s", name);
	vec_push(&attachment->links, link);
	return NULL;
}

struct error *raw_tracepoint_attach(struct attachment *attachment)
{
	return raw_tracepoint_link(attachment, attachment->sites[0]->name, attachment->program_fd);
}

#include "probe/attach/perf.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "options/options.h"

struct error *perf_attach(struct attachment *attachment, size_t site, struct perf_event_attr *event,
			  pid_t pid, int cpu)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = attachment->cookies[site]);

	event->size = sizeof(*event);
	event->disabled = true;

	/* The link keeps the event open. */
	AUTO_CLOSE int fd = syscall(SYS_perf_event_open, event, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && errno == EACCES)
		return error_system(errno,
				    "cannot open a perf event, which here takes CAP_SYS_ADMIN, or "
				    "perhaps a lower kernel.perf_event_paranoid");
	if (fd < 0)
		return error_system(errno, "cannot open a perf event");

	int link = bpf_link_create(attachment->program_fd, fd, BPF_PERF_EVENT, &options);

	if (link < 0)
		return error_system(errno, "cannot attach to a perf event");
	vec_push(&attachment->links, link);

	/* A tracepoint runs its programs anyway, and enabling the event would only add work. */
	if (event->type != PERF_TYPE_TRACEPOINT && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return error_system(errno, "cannot enable a perf event");
	return NULL;
}

struct error *perf_attach_cpus(struct attachment *attachment, size_t site,
			       struct perf_event_attr *event, bool only_first)
{
	int64_t chosen = attachment->options->cpu;
	int cpus = libbpf_num_possible_cpus();
	bool attached = false;

	for (int cpu = 0; cpu < cpus && !(attached && only_first); cpu++) {
		if (chosen >= 0 && cpu != chosen)
			continue;

		struct error *error = perf_attach(attachment, site, event, -1, cpu);

		if (error && error->code != ENODEV) /* ENODEV: the CPU is off line */
			return error;
		attached |= !error;
		error_free(error);
	}
	return attached ? NULL : error_system(ENODEV, "no CPU can give the perf event");
}

/* The program belongs to the tracepoint, so one event serves every CPU. */
struct error *perf_attach_trace_event(struct attachment *attachment, size_t site, uint64_t id)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT, .config = id };

	return perf_attach_cpus(attachment, site, &event, true);
}

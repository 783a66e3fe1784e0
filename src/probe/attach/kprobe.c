#include "probe/attach/kprobe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/progress.h"
#include "probe/attach/perf.h"
#include "probe/probe.h"

#define PMU_TYPE_FILE "/sys/bus/event_source/devices/kprobe/type"

enum {
	PMU_RETURN_PROBE = 1,
	NAMED_REFUSALS = 3,
};

struct refusals {
	size_t count, optional;
	struct text names;
};

static struct error *read_pmu_type(uint32_t *type)
{
	CLEANUP(text_free) struct text text = { 0 };
	struct error *error = file_read(PMU_TYPE_FILE, 64, &text);

	*type = strtoul(text_string(&text), NULL, 10);
	if (!error)
		return NULL;
	error_free(error);
	return error_new("this kernel cannot probe its own functions: use one built with "
			 "CONFIG_KPROBE_EVENTS");
}

struct error *kprobes_available(void)
{
	uint32_t type;

	return read_pmu_type(&type);
}

struct error *ftrace_check_switch(void)
{
	CLEANUP(text_free) struct text text = { 0 };

	error_free(file_read("/proc/sys/kernel/ftrace_enabled", 64, &text));
	if (*text_string(&text) != '0')
		return NULL;
	return error_new(
		"kernel functions cannot be probed while the sysctl kernel.ftrace_enabled is 0");
}

bool kprobe_error_is_refusal(int code)
{
	return code == EINVAL || code == EILSEQ || code == ENOENT || code == EBUSY ||
	       code == EADDRNOTAVAIL || code == ERANGE;
}

bool kprobe_is_allowed(uint64_t address)
{
	struct perf_event_attr event = { .size = sizeof(event),
					 .kprobe_addr = address,
					 .disabled = true };

	error_free(read_pmu_type(&event.type));

	AUTO_CLOSE int fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0 || !kprobe_error_is_refusal(errno);
}

static void note_refusal(struct refusals *refusals, const struct site *site)
{
	const struct probe_name *name = &site->probe->name;

	if (site->was_refused)
		*site->was_refused = true;
	if (site->is_quiet)
		return;
	if (refusals->count < NAMED_REFUSALS)
		text_printf(&refusals->names, "%s%s:%s:%s:%s", refusals->count ? ", " : "",
			    name->provider, name->module, name->function, name->name);
	refusals->count++;
	refusals->optional += site->was_refused != NULL;
}

static struct error *conclude(const struct attachment *attachment, struct refusals *refusals,
			      struct error *error)
{
	if (refusals->count > NAMED_REFUSALS)
		text_printf(&refusals->names, " and %zu more", refusals->count - NAMED_REFUSALS);
	if (!error && refusals->count) {
		error = error_new("the kernel does not allow a probe at %s",
				  text_string(&refusals->names));
		if (refusals->count < attachment->count || refusals->optional == refusals->count)
			error_report(TAKE(error));
	}
	text_free(&refusals->names);
	return error;
}

/*
 * A process that Ctrl-C kills cannot end until its kprobes are gone, which can take minutes. So the
 * signal is held back while they are attached, and they are taken away with their progress shown.
 */
struct interrupt {
	sigset_t held, old_mask;
};

static struct interrupt interrupt_hold(void)
{
	struct interrupt interrupt;

	sigemptyset(&interrupt.held);
	sigaddset(&interrupt.held, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt.held, &interrupt.old_mask);
	return interrupt;
}

static void interrupt_release(struct interrupt *interrupt)
{
	sigprocmask(SIG_SETMASK, &interrupt->old_mask, NULL);
}

/* Once tracing has begun, the tracer handles the signal. */
static struct error *interrupt_check(const struct interrupt *interrupt)
{
	if (sigismember(&interrupt->old_mask, SIGINT) ||
	    sigtimedwait(&interrupt->held, NULL, &(struct timespec){ 0 }) < 0)
		return NULL;
	return error_new("interrupted while attaching kernel probes");
}

static struct error *attach_each(struct attachment *attachment)
{
	CLEANUP(progress_end)
	struct progress progress = progress_begin("attaching kernel probes", attachment->count);
	CLEANUP(interrupt_release) struct interrupt interrupt = interrupt_hold();
	bool returns = attachment->sites[0]->mechanism == &kretprobe_mechanism;
	struct refusals refusals = { 0 };
	uint32_t type;
	struct error *error = read_pmu_type(&type);

	for (size_t i = 0; !error && i < attachment->count; i++) {
		struct perf_event_attr event = {
			.type = type,
			.config = returns ? PMU_RETURN_PROBE : 0,
			.kprobe_addr = attachment->sites[i]->number,
		};

		/* The program belongs to the kprobe, so one event serves every CPU. */
		error = perf_attach_cpus(attachment, i, &event, true);
		if (error && kprobe_error_is_refusal(error->code)) {
			note_refusal(&refusals, attachment->sites[i]);
			error_free(TAKE(error));
		}
		error = error ?: interrupt_check(&interrupt);
		progress_reach(&progress, i + 1);
	}
	progress_end(&progress);
	return conclude(attachment, &refusals, error);
}

static int link_batch(const struct attachment *attachment, const size_t *indexes, size_t count)
{
	bool returns = attachment->sites[0]->mechanism == &kretprobe_multi_mechanism;
	AUTO_FREE unsigned long *addresses = xcalloc(count, sizeof(*addresses));
	AUTO_FREE __u64 *cookies = xcalloc(count, sizeof(*cookies));
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .kprobe_multi = {
			    .flags = returns ? BPF_F_KPROBE_MULTI_RETURN : 0,
			    .cnt = count,
			    .addrs = addresses,
			    .cookies = cookies,
		    });

	for (size_t i = 0; i < count; i++) {
		addresses[i] = attachment->sites[indexes[i]]->number;
		cookies[i] = attachment->cookies[indexes[i]];
	}
	return bpf_link_create(attachment->program_fd, 0, BPF_TRACE_KPROBE_MULTI, &options);
}

/* The kernel takes all addresses or none, so a refused batch is halved down to the culprit. */
static struct error *attach_batch(struct attachment *attachment, const size_t *indexes,
				  size_t count, struct refusals *refusals)
{
	int link = link_batch(attachment, indexes, count);

	if (link >= 0) {
		vec_push(&attachment->links, link);
		return NULL;
	}
	if (!kprobe_error_is_refusal(-link))
		return error_system(-link, "cannot attach to the kernel's functions");
	if (count == 1) {
		note_refusal(refusals, attachment->sites[*indexes]);
		return NULL;
	}
	TRY(attach_batch(attachment, indexes, count / 2, refusals));
	return attach_batch(attachment, indexes + count / 2, count - count / 2, refusals);
}

/* A link has one cookie for an address, so a function's second name needs a link of its own. */
static struct error *attach_together(struct attachment *attachment)
{
	CLEANUP(map_free) struct map seen = { 0 };
	AUTO_FREE size_t *firsts = xcalloc(attachment->count, sizeof(*firsts));
	struct refusals refusals = { 0 };
	struct error *error = NULL;
	size_t count = 0;

	for (size_t i = 0; !error && i < attachment->count; i++) {
		const struct site *site = attachment->sites[i];
		void **slot = map_slot(&seen, &site->number, sizeof(site->number));

		if (*slot)
			error = attach_batch(attachment, &i, 1, &refusals);
		else
			firsts[count++] = i;
		*slot = attachment;
	}
	return conclude(attachment, &refusals,
			error ?: attach_batch(attachment, firsts, count, &refusals));
}

/* struct bpf_link_info is newer than some distributions' headers. */
struct link_info {
	uint32_t type, id;
	uint64_t program;
	union {
		struct {
			uint64_t addresses, count_and_flags, missed;
		} multi;
		struct {
			uint32_t type, padding;
			uint64_t name, length_and_offset, address, missed;
		} event;
	};
};

uint64_t kprobe_link_missed(int link)
{
	enum {
		EVENT_KPROBE = 3,
		EVENT_KRETPROBE,
	};
	struct link_info info;
	uint32_t size = sizeof(info);

	memset(&info, 0, size);
	if (bpf_obj_get_info_by_fd(link, &info, &size))
		return 0;
	if (info.type == BPF_LINK_TYPE_KPROBE_MULTI)
		return info.multi.missed;
	if (info.type == BPF_LINK_TYPE_PERF_EVENT &&
	    (info.event.type == EVENT_KPROBE || info.event.type == EVENT_KRETPROBE))
		return info.event.missed;
	return 0;
}

#define KPROBE_MECHANISM(title, type, function)                                               \
	{                                                                                     \
		.name = (title), .program_type = BPF_PROG_TYPE_KPROBE, .attach_type = (type), \
		.context = CONTEXT_REGISTERS, .selector = SELECT_COOKIE, .attach = (function) \
	}

const struct mechanism kprobe_mechanism = KPROBE_MECHANISM("kprobe", 0, attach_each);
const struct mechanism kretprobe_mechanism = KPROBE_MECHANISM("kretprobe", 0, attach_each);
const struct mechanism kprobe_multi_mechanism =
	KPROBE_MECHANISM("kprobe_multi", BPF_TRACE_KPROBE_MULTI, attach_together);
const struct mechanism kretprobe_multi_mechanism =
	KPROBE_MECHANISM("kretprobe_multi", BPF_TRACE_KPROBE_MULTI, attach_together);

#include "probe/attach/tracepoint_iterator.h"

#include <bpf/btf.h>

#include "base/file.h"
#include "probe/attach/feature_probe.h"
#include "probe/attach/kprobe.h"
#include "probe/attach/preemption.h"
#include "probe/attach/raw_tracepoint.h"
#include "probe/kernel.h"

enum {
	IDLE_CALLBACKS = 2
};

/* These fire with preemption on, and seldom or never in an interrupt. */
static const char *const in_threads[] = {
	"block_bio_queue",
	"block_getrq",
	"block_split",
	"btrfs_*",
	"ext4_*",
	"iomap_*",
	"mm_filemap_*",
	"module_*",
	"nfs*",
	"page_fault_user",
	"sched_prepare_exec",
	"sched_process_e*",
	"sched_process_fork",
	"sched_process_wait",
	"sys_enter",
	"sys_exit",
	"task_newtask",
	"xfs_*",
};

/* PREEMPT_RT handles the interrupts of disks and networks in threads too. */
static const char *const in_threads_on_rt[] = { "block_*", "inet_*", "napi_*", "net*", "tcp_*" };

static bool any_matches(const char *const *globs, size_t count, const char *tracepoint)
{
	for (size_t i = 0; i < count; i++) {
		if (glob_matches(globs[i], tracepoint))
			return true;
	}
	return false;
}

static bool fires_in_threads(const char *tracepoint)
{
	return any_matches(in_threads, ARRAY_SIZE(in_threads), tracepoint) ||
	       (any_matches(in_threads_on_rt, ARRAY_SIZE(in_threads_on_rt), tracepoint) &&
		kernel_is_preempt_rt());
}

static bool can_attach_kprobes(struct catalog *catalog)
{
	struct error *error = ftrace_check_switch();

	error_free(error);
	return !error && kernel_btf_has(catalog, BTF_KIND_FUNC, "register_fprobe_ips");
}

uint64_t tracepoint_iterator_address(struct catalog *catalog, const char *tracepoint)
{
	AUTO_FREE char *name = xasprintf("__traceiter_%s", tracepoint);
	const struct kernel_symbol *iterator = NULL;

	if (fires_in_threads(tracepoint) && raw_tracepoints_are_preemptible(catalog) &&
	    can_attach_kprobes(catalog))
		error_free(kallsyms_find(kernel_symbols(catalog), NULL, name, &iterator));
	return iterator ? iterator->address : 0;
}

static struct error *attach(struct attachment *attachment)
{
	AUTO_CLOSE int idle = -1;

	TRY(feature_probe_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, &idle));
	for (size_t i = 0; i < attachment->count * IDLE_CALLBACKS; i++)
		TRY(raw_tracepoint_link(attachment, attachment->sites[i / IDLE_CALLBACKS]->name,
					idle));
	return kprobe_multi_mechanism.attach(attachment);
}

const struct mechanism tracepoint_iterator_mechanism = {
	.name = "tracepoint iterator",
	.program_type = BPF_PROG_TYPE_KPROBE,
	.attach_type = BPF_TRACE_KPROBE_MULTI,
	.context = CONTEXT_REGISTERS,
	.selector = SELECT_COOKIE,
	.attach = attach,
};

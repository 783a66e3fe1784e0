#include "engine/features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "engine/baseline.h"
#include "probe/attach/feature_probe.h"
#include "probe/attach/kprobe.h"
#include "probe/attach/preemption.h"
#include "probe/attach/uprobe.h"
#include "probe/kernel.h"

#define SOME_FUNCTION "vfs_read"

enum {
	MAX_SETTING_SIZE = 4096
};

/* Gives NULL if the feature is there. An error's code is EPERM or EACCES if we may not look. */
typedef struct error *check_fn(struct catalog *catalog);

static struct error *undecided(struct error *error)
{
	if (error)
		error->code = EPERM;
	return error;
}

static struct error *has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	if (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability))
		return NULL;
	return error_new("this process does not have it");
}

static struct error *can_open_event(uint32_t type, uint64_t config)
{
	struct perf_event_attr event = { type, sizeof(event), config, .sample_period = 10000000,
					 .disabled = true };
	AUTO_CLOSE int fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && errno == EACCES)
		return error_new("the kernel refuses this process a perf event");
	if (fd < 0 && errno == ENOENT)
		return error_new("the kernel has found no such counter");
	return fd < 0 ? error_system(errno, "opening a perf event failed") : NULL;
}

static struct error *has_symbol(struct catalog *catalog, const char *name)
{
	const struct kernel_symbol *symbol;

	TRY(undecided(kallsyms_find(kernel_symbols(catalog), NULL, name, &symbol)));
	return symbol ? NULL : error_new("the kernel has no %s()", name);
}

static struct error *has_probe(struct catalog *catalog, struct probe_name name)
{
	probe_list matches = { 0 };

	TRY(catalog_match(catalog, &name, &matches));
	return matches.count ? NULL : error_new("no %s probe was found", name.provider);
}

/* Whether a file in /proc or /sys is there and has this text in it. */
static bool setting_has(const char *path, const char *text)
{
	CLEANUP(text_free) struct text setting = { 0 };

	error_free(file_read(path, MAX_SETTING_SIZE, &setting));
	return strstr(text_string(&setting), text);
}

static struct error *check_bpf(UNUSED struct catalog *catalog)
{
	return feature_probe_can_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL);
}

/* The kernel's own answer counts: a container's capabilities, for one, are not enough. */
static struct error *check_privilege(struct catalog *catalog)
{
	struct error *error = check_bpf(catalog);
	bool refused = error && error->code == EPERM;

	error_free(error);
	return refused ? error_new("the kernel refuses this process a tracing program") : NULL;
}

static struct error *check_baseline(struct catalog *catalog)
{
	TRY(check_bpf(catalog));
	return baseline_check();
}

static struct error *check_admin(UNUSED struct catalog *catalog)
{
	return has_capability(CAP_SYS_ADMIN);
}

static struct error *check_ptrace(UNUSED struct catalog *catalog)
{
	return has_capability(CAP_SYS_PTRACE);
}

static struct error *check_symbols(struct catalog *catalog)
{
	struct kernel_symbols symbols;

	return kallsyms_all(kernel_symbols(catalog), &symbols);
}

static struct error *check_btf(struct catalog *catalog)
{
	const struct btf *btf;

	return type_store_btf(catalog->types, NULL, &btf);
}

static struct error *check_jit(UNUSED struct catalog *catalog)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);
	AUTO_CLOSE int fd = -1;

	TRY(feature_probe_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, &fd));
	if (bpf_obj_get_info_by_fd(fd, &info, &size))
		return error_system(errno, "asking about a program failed");
	return info.jited_prog_len ? NULL : error_new("the kernel interprets BPF");
}

/* Lockdown withholds the helper, which shows even where securityfs is not mounted. */
static struct error *check_kernel_reads(struct catalog *catalog)
{
	TRY(check_bpf(catalog));
	if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_probe_read_kernel,
				    NULL) > 0)
		return NULL;
	return error_new("the kernel is locked down for confidentiality");
}

/* Loading a program that can write to a process leaves a warning in the kernel's log. */
static struct error *check_no_lockdown(struct catalog *catalog)
{
	static const char path[] = "/sys/kernel/security/lockdown";

	if (!access(path, R_OK))
		return setting_has(path, "[none]") ? NULL : error_new("the kernel is locked down");

	struct error *absent = has_symbol(catalog, "lockdown_is_locked_down");

	if (!absent)
		return undecided(error_new("cannot read %s: is securityfs mounted?", path));
	if (!absent->code)
		error_free(TAKE(absent));
	return absent;
}

static struct error *check_syscalls(struct catalog *catalog)
{
	return has_probe(catalog, (struct probe_name){ "rawtp", "", "", "sys_enter" });
}

static struct error *check_trace_events(struct catalog *catalog)
{
	return has_probe(catalog, (struct probe_name){ "sdt", "", "", "sched_switch" });
}

static struct error *check_timers(UNUSED struct catalog *catalog)
{
	return can_open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

static struct error *check_counters(UNUSED struct catalog *catalog)
{
	return can_open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

static struct error *has_event_source(const char *name)
{
	AUTO_FREE char *path = xasprintf("/sys/bus/event_source/devices/%s", name);

	return access(path, F_OK) ? error_new("there is no %s", path) : NULL;
}

static struct error *check_uprobes(UNUSED struct catalog *catalog)
{
	return has_event_source("uprobe");
}

static struct error *check_uprobe_multi(struct catalog *catalog)
{
	TRY(feature_probe_can_load(BPF_PROG_TYPE_KPROBE, NULL));
	if (uprobe_mechanism(catalog)->attach_type)
		return NULL;
	return error_new("the kernel has no multi-link that follows a whole process");
}

static struct error *check_kprobes(UNUSED struct catalog *catalog)
{
	return has_event_source("kprobe");
}

static struct error *check_ftrace(UNUSED struct catalog *catalog)
{
	return ftrace_check_switch();
}

static struct error *check_kprobe_multi(struct catalog *catalog)
{
	TRY(check_kprobes(catalog));
	return has_symbol(catalog, "register_fprobe_ips");
}

static struct error *check_fentry(struct catalog *catalog)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY);

	TRY(check_kprobes(catalog));
	TRY(check_jit(catalog));
	TRY(check_btf(catalog));
	TRY(has_symbol(catalog, "register_ftrace_direct"));
	options.attach_btf_id = libbpf_find_vmlinux_btf_id(SOME_FUNCTION, BPF_TRACE_FENTRY);
	return feature_probe_can_load(BPF_PROG_TYPE_TRACING, &options);
}

/* The series that added this member (Linux 6.7) also began to count in trace_call_bpf(). */
static struct error *check_missed_counts(struct catalog *catalog)
{
	uint64_t offset;

	TRY(check_btf(catalog));

	struct error *error = type_kernel_offset(catalog->types, "struct bpf_link_info",
						 "kprobe_multi.missed", &offset);

	if (!error)
		return NULL;
	error_free(error);
	return error_new("the kernel counts them only for raw tracepoints and fentry");
}

/* The unwinder searches a process's mappings in the tree that Linux 6.1 put them in. */
static struct error *check_maple_tree(struct catalog *catalog)
{
	uint64_t offset;

	TRY(check_btf(catalog));
	return type_kernel_offset(catalog->types, "struct mm_struct", "mm_mt", &offset);
}

static struct error *check_exact_syscalls(struct catalog *catalog)
{
	if (!raw_tracepoints_are_preemptible(catalog))
		return NULL;
	return error_wrap(check_admin(catalog), "the kernel preempts, so this takes CAP_SYS_ADMIN");
}

static struct error *check_exact_tracepoints(struct catalog *catalog)
{
	if (!raw_tracepoints_are_preemptible(catalog))
		return NULL;
	return error_new(
		"the kernel skips one while another thread is preempted in it. Dowse avoids "
		"that for processes, file systems and io:::start, and counts the rest");
}

static struct error *check_exact_returns(struct catalog *catalog)
{
	TRY(check_kprobes(catalog));
	if (!kernel_preempts(catalog) || kernel_btf_has(catalog, BTF_KIND_FUNC, "fprobe_return"))
		return NULL;
	return error_new(
		"the kernel skips one while another thread is preempted in it. Dowse counts those");
}

#define BUILT_WITH "use a kernel built with "

static const struct {
	check_fn *check;
	struct feature feature;
} checks[] = {
	{ check_privilege,
	  { "privilege", "all tracing", "run as root, or with CAP_BPF and CAP_PERFMON", true } },
	{ check_bpf, { "bpf", "all tracing", BUILT_WITH "CONFIG_BPF_EVENTS", true } },
	{ check_baseline, { "recent-bpf", "all tracing", "use Linux 6.1 or later", true } },
	{ check_btf,
	  { "btf", "kernel types, and the variables and providers that use them",
	    BUILT_WITH "CONFIG_DEBUG_INFO_BTF", true } },
	{ check_kernel_reads,
	  { "kernel-reads", "nearly every script, and all of fbt and kinst",
	    "boot without lockdown=confidentiality", true } },
	{ check_no_lockdown,
	  { "no-lockdown", "copyout() and copyoutstr()",
	    "boot without lockdown, which Secure Boot often turns on" } },
	{ check_jit,
	  { "jit", "fentry, and speed: interpreted probes are several times slower",
	    "set the sysctl net.core.bpf_jit_enable to 1, or " BUILT_WITH "CONFIG_BPF_JIT" } },
	{ check_admin,
	  { "cap-sys-admin", "sdt, the overhead limit, and on some kernels pid and USDT probes",
	    "run as root" } },
	{ check_ptrace,
	  { "cap-sys-ptrace", "user probes and stacks in the processes of other users",
	    "run as root, or add CAP_SYS_PTRACE" } },
	{ check_symbols,
	  { "kallsyms", "fbt, kinst, `variables and the names in stack()",
	    "run as root or add CAP_SYSLOG, and keep the sysctl kernel.kptr_restrict below 2" } },
	{ check_syscalls,
	  { "tracepoints", "syscall and rawtp, and the providers built on them",
	    BUILT_WITH "CONFIG_FTRACE_SYSCALLS" } },
	{ check_trace_events, { "trace-events", "sdt", BUILT_WITH "CONFIG_EVENT_TRACING" } },
	{ check_timers,
	  { "timers", "profile and tick probes, and dowse profile",
	    "run as root, or with CAP_PERFMON and the sysctl kernel.perf_event_paranoid below "
	    "3" } },
	{ check_counters,
	  { "hardware-counters", "cpc probes on cycles, cache misses and the like",
	    "run as root; in a virtual machine, have its host pass the counters on" } },
	{ check_uprobes,
	  { "uprobes", "pid and USDT probes, and dowse why on a program",
	    BUILT_WITH "CONFIG_UPROBE_EVENTS" } },
	{ check_uprobe_multi,
	  { "uprobe-multi", "attaching and detaching many user probes at once",
	    "use Linux 6.10 or later" } },
	{ check_maple_tree,
	  { "maple-tree", "ustack(), dowse profile and dowse crash", "use Linux 6.1 or later" } },
	{ check_kprobes,
	  { "kprobes", "fbt, kinst, I/O waits and packets; why, step and crash on the kernel",
	    BUILT_WITH "CONFIG_KPROBE_EVENTS" } },
	{ check_ftrace, { "ftrace-not-off", "fbt", "set the sysctl kernel.ftrace_enabled to 1" } },
	{ check_kprobe_multi,
	  { "kprobe-multi", "attaching and detaching many fbt probes at once",
	    BUILT_WITH "CONFIG_KPROBE_EVENTS and CONFIG_FPROBE" } },
	{ check_fentry,
	  { "fentry", "the cheapest fbt probes; kprobes serve in their place",
	    BUILT_WITH "kprobes, a JIT and CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS" } },
	{ check_missed_counts,
	  { "missed-counts", "reports of the kprobe and sdt firings that the kernel skips",
	    "use Linux 6.7 or later" } },
	{ check_exact_syscalls,
	  { "exact-syscalls", "every syscall firing under preemption", "run as root" } },
	{ check_exact_tracepoints,
	  { "exact-rawtp", "every rawtp firing under preemption, and of the providers built on it",
	    "where a script reports missed firings, use the sdt probe of the same name" } },
	{ check_exact_returns,
	  { "exact-fbt-return", "every fbt return under preemption",
	    "use Linux 6.14 or later, or boot with preempt=voluntary" } },
};

feature_list features_probe(struct arena *arena)
{
	CLEANUP(options_free) struct options options = options_default();
	CLEANUP(catalog_destroy_at) struct catalog *catalog = catalog_create(&options, 0);
	feature_list features = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct feature feature = checks[i].feature;
		struct error *error = checks[i].check(catalog);

		if (error) {
			bool forbidden = error->code == EPERM || error->code == EACCES;

			feature.support = forbidden ? SUPPORT_UNKNOWN : SUPPORT_NO;
			feature.reason = arena_strdup(arena, error->message);
		}
		error_free(error);
		vec_push_in(arena, &features, feature);
	}
	return features;
}

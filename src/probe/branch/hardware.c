/*
 * The processor's branch records (Intel's and AMD's LBR). They run while a perf event
 * that samples branches is on the CPU, and bpf_get_branch_snapshot() reads them. Our events never
 * overflow. They are pinned, so perf gives them the records for good or tells us that it cannot.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "probe/attach/raw_tracepoint.h"
#include "probe/branch/recorder.h"
#include "probe/kernel.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"
#define DEPTH_FILE "/caps/branches"
#define NEVER (UINT64_C(1) << 62)

enum {
	CPUINFO_LIMIT = 16 << 20,
};

typedef VEC(uint64_t) number_list;

/* What the events are for, and those that are open. */
struct events {
	const struct options *options;
	bool in_kernel;
	uint64_t filter;
	VEC(int) open;
};

static void events_close(struct events *events)
{
	vec_for_each(fd, &events->open)
		close(*fd);
	vec_free(&events->open);
}

static uint64_t read_number(const char *path)
{
	CLEANUP(text_free) struct text text = { 0 };

	error_free(file_read(path, 64, &text));
	return strtoull(text_string(&text), NULL, 10);
}

/* A processor with two kinds of core has a PMU for each. */
static void find_pmus(number_list *types)
{
	CLEANUP(globfree) glob_t found = { 0 };

	glob(PMU_FOLDER "/*" DEPTH_FILE, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		AUTO_FREE char *type =
			xasprintf("%.*s/type", (int)(strlen(path) - strlen(DEPTH_FILE)), path);

		if (read_number(path))
			vec_push(types, read_number(type));
	}
}

static bool has_cpu_flag(const char *flag)
{
	CLEANUP(text_free) struct text processors = { 0 };
	AUTO_FREE char *word = xasprintf(" %s", flag);

	error_free(file_read("/proc/cpuinfo", CPUINFO_LIMIT, &processors));
	return strstr(text_string(&processors), word);
}

static struct error *explain_absence(void)
{
	return error_new(has_cpu_flag("hypervisor") ? "this virtual machine is not given any"
						    : "the kernel knows of none on this processor");
}

/*
 * The kernel gives a record a PERF_BR_* type only as it filters in software, which discards a
 * branch to address 0 unless the processor tells the types (Architectural LBR). Only with Intel's
 * older LBR can that filter be avoided: by asking for every branch of both modes, and for no types.
 */
static uint64_t filter_of(const struct events *events)
{
	uint64_t typed = PERF_SAMPLE_BRANCH_TYPE_SAVE |
			 (events->in_kernel ? PERF_SAMPLE_BRANCH_KERNEL : PERF_SAMPLE_BRANCH_USER);

	if (events->options->branchfilter == BRANCHES_CALLS)
		return typed | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN;
	if (!events->in_kernel || has_cpu_flag("arch_lbr") || has_cpu_flag("amd_lbr_v2"))
		return typed | PERF_SAMPLE_BRANCH_ANY;
	return PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
}

static struct error *taken(void)
{
	return error_new("they are in use, as by perf with another branch filter");
}

/* A pinned event that has lost its place on the CPU reads as empty. */
static struct error *open_event(struct events *events, uint64_t pmu, pid_t thread, int cpu)
{
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES | pmu << PERF_PMU_TYPE_SHIFT,
		.sample_period = NEVER,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = events->filter,
		.pinned = true,
		.inherit = thread > 0,
		.inherit_thread = thread > 0,
		.exclude_kernel = !events->in_kernel,
	};
	int fd = (int)syscall(SYS_perf_event_open, &event, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	uint64_t count;

	/* The CPU is off line or of the other kind, or the thread has ended. */
	if (fd < 0 && (errno == ENODEV || errno == ENOENT || errno == ESRCH))
		return NULL;
	if (fd < 0)
		return errno == EBUSY ? taken() : error_system(errno, "perf refuses them");
	vec_push(&events->open, fd);
	return read(fd, &count, sizeof(count)) ? NULL : taken();
}

static struct error *open_for_process(struct events *events, uint64_t pmu, pid_t pid)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%d/task/*", pid);
	CLEANUP(globfree) glob_t threads = { 0 };

	glob(pattern, GLOB_NOSORT, NULL, &threads);
	for (size_t i = 0; i < threads.gl_pathc; i++)
		TRY(open_event(events, pmu, (pid_t)strtol(basename(threads.gl_pathv[i]), NULL, 10),
			       -1));
	return NULL;
}

static struct error *open_events(struct events *events, pid_t pid)
{
	AUTO_VEC number_list pmus = { 0 };

	find_pmus(&pmus);
	events->filter = pmus.count ? filter_of(events) : 0;
	vec_for_each(type, &pmus) {
		uint64_t pmu = pmus.count > 1 ? *type : 0;

		if (!events->in_kernel)
			TRY(open_for_process(events, pmu, pid));
		for (int cpu = 0; events->in_kernel && cpu < libbpf_num_possible_cpus(); cpu++)
			TRY(open_event(events, pmu, -1, cpu));
	}
	return events->open.count ? NULL : explain_absence();
}

/* Some processors have records that only a sample can carry. */
static bool can_take_snapshot(void)
{
	static const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_1, .imm = -(int)sizeof(struct hardware_record) },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = sizeof(struct hardware_record) },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_branch_snapshot },
		{ BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_test_run_opts, run);
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code,
					       ARRAY_SIZE(code), NULL);

	return program >= 0 && !bpf_prog_test_run_opts(program, &run) && (int)run.retval > 0;
}

static struct error *find_variable(struct catalog *catalog, const char *name, uint64_t *address)
{
	const struct kernel_symbol *symbol;

	TRY(kallsyms_find(kernel_symbols(catalog), "vmlinux", name, &symbol));
	if (!symbol)
		return error_new("this kernel hides `%s, which tells how many are valid", name);
	*address = symbol->address;
	return NULL;
}

static struct error *find_lbr_member(struct catalog *catalog, const char *path, uint64_t *address)
{
	uint64_t offset;

	TRY(find_variable(catalog, "cpu_hw_events", address));
	TRY(type_kernel_offset(catalog->types, "struct cpu_hw_events", path, &offset));
	*address += offset;
	return NULL;
}

/* See valid_hardware_records(). */
static struct error *find_lbr_addresses(struct catalog *catalog)
{
	struct lbr_addresses *lbr = &recorder_of(catalog)->lbr;

	TRY(find_lbr_member(catalog, "lbr_stack.nr", &lbr->count));
	TRY(find_lbr_member(catalog, "lbr_users", &lbr->users));
	TRY(find_lbr_member(catalog, "lbr_pebs_users", &lbr->pebs_users));
	return find_variable(catalog, "__per_cpu_offset", &lbr->cpu_offsets);
}

/* A held command is not running, so the events are tested on our own process. */
static struct error *try_events(struct catalog *catalog)
{
	CLEANUP(events_close)
	struct events trial = { catalog->options, recorder_of(catalog)->in_kernel };

	TRY(open_events(&trial, getpid()));
	if (!can_take_snapshot())
		return error_new("this kernel cannot give this processor's to BPF");
	return find_lbr_addresses(catalog);
}

struct error *hardware_check(struct catalog *catalog)
{
	return error_wrap(try_events(catalog), "no hardware branch records");
}

/* This hook is attached last, so the verifier has seen all programs even if it fails. */
static struct error *attach_with_events(struct attachment *attachment)
{
	struct catalog *catalog = (struct catalog *)attachment->sites[0]->detail;
	CLEANUP(events_close)
	struct events events = { catalog->options, recorder_of(catalog)->in_kernel };

	TRY(hardware_check(catalog));
	TRY(error_wrap(open_events(&events, catalog->target), "no hardware branch records"));
	while (events.open.count)
		vec_push(&attachment->links, vec_pop(&events.open));
	return attachment->sites[0]->name ? raw_tracepoint_attach(attachment) : NULL;
}

struct error *hardware_hooks(struct catalog *catalog, hook_list *hooks)
{
	static const struct mechanism with_events = {
		.name = "the hardware's branch records",
		.program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
		.attach = attach_with_events,
	};
	const struct type *page_fault = NULL;

	/* The programs need the addresses now. attach_with_events() reports their lack. */
	error_free(find_lbr_addresses(catalog));
	if (recorder_of(catalog)->in_kernel) {
		/* Not every processor has this tracepoint. */
		TRY(type_find_kernel(catalog->types, "vmlinux", "btf_trace_page_fault_kernel",
				     &page_fault));
		recorder_hook_tracepoint(catalog, page_fault ? "page_fault_kernel" : NULL,
					 "branch_on_page_fault", hooks);
	} else {
		recorder_hook_tracepoint(catalog, "signal_generate", "branch_on_signal", hooks);
	}

	struct site *site = vec_last(hooks).sites.items;

	site->mechanism = &with_events;
	site->detail = catalog;
	return NULL;
}

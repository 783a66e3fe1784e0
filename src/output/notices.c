#include "output/notices.h"

#include <inttypes.h>

static const struct {
	const char *name, *tag, *noun, *remark;
} kinds[DROP_KIND_COUNT] = {
	[DROP_PRINCIPAL] = { "record", "PRINCIPAL", "drop" },
	[DROP_AGGREGATION] = { "aggregation", "AGGREGATION", "aggregation drop" },
	[DROP_DYNAMIC] = { "variable", "DYNAMIC", "dynamic variable drop" },
	[DROP_SPECULATIVE] = { "speculative", "SPEC", "speculative drop" },
	[DROP_SPECULATION_UNAVAILABLE] = { "speculation", "SPECUNAVAIL", "failed speculation",
					   "no speculative buffer available" },
	[DROP_SCRATCH] = { "nested", "SCRATCH", "dropped firing", "probes nested too deeply" },
	[DROP_MISSED] = { "missed", "MISSED", "missed firing", "skipped by the kernel" },
	[DROP_BRANCH] = { "branch", "BRANCH", "dropped branch record",
			  "no memory for a thread's history" },
	[DROP_SUSPENDED] = { "unfinished", "UNFINISHED", "unfinished firing",
			     "still waiting for a page of user memory" },
	[DROP_RETURN] = { "return", "RETURN", "missed return", "after a tail call" },
	[DROP_WAIT] = { "wait", "WAIT", "dropped wait", "a context switch was not seen" },
	[DROP_SCRIPT] = { "script", "SCRIPT", "incomplete stack", "script frames are missing" },
};

static const char *fault_format(enum fault_kind kind)
{
	switch (kind) {
	case FAULT_BAD_ADDRESS:
		return "invalid address (0x%" PRIx64 ")";
	case FAULT_ILLEGAL_OPERATION:
		return "illegal operation";
	case FAULT_DIVIDE_BY_ZERO:
		return "divide-by-zero";
	case FAULT_NO_SCRATCH:
		return "out of scratch space";
	case FAULT_BAD_STACK:
		return "bad stack";
	case FAULT_BAD_SIZE:
		return "invalid size (0x%" PRIx64 ")";
	case FAULT_BAD_INDEX:
		return "index out of bounds (%" PRId64 ")";
	case FAULT_LOOP_LIMIT:
		return "loop ran past looplimit";
	case FAULT_GO_CONVENTION:
		return "Go's calling convention leaves argN in doubt (use args[] or uregs[])";
	case FAULT_OPTIMISED_OUT:
		return "variable is optimised out, or not in scope,";
	case FAULT_NOT_MAPPED:
		return "variable's file is not loaded in the current process,";
	case FAULT_NOT_IN_MEMORY:
		return "page not in memory (0x%" PRIx64 ")";
	}
	return "unknown fault";
}

/* Above vm.mmap_min_addr's default, and below the kernel's half on x86-64 and arm64. */
static bool could_be_user_address(uint64_t address)
{
	return address >= 0x10000 && address < UINT64_C(1) << 48;
}

static const char *fault_advice(const struct fault *fault)
{
	if (fault->kind == FAULT_NOT_IN_MEMORY)
		return "; read it after the process has used it, or in a pid probe, which can wait "
		       "for the page";
	if (fault->kind == FAULT_BAD_ADDRESS && fault->reads_kernel &&
	    could_be_user_address(fault->value))
		return "; for a process's memory, use copyinstr(), copyin() or a userland pointer";
	return "";
}

void describe_fault(struct text *out, const struct fault *fault)
{
	text_printf(out, fault_format(fault->kind), fault->value);
}

const char *drop_name(enum drop_kind kind)
{
	return kinds[kind].name;
}

void notice_fault(const struct firing *firing, const struct fault *fault)
{
	const struct probe_name *probe = firing->probe;
	CLEANUP(text_free) struct text line = { 0 };

	text_printf(&line, "error on probe ID %" PRIu32 " (%s:%s:%s:%s): ", firing->probe_id,
		    probe->provider, probe->module, probe->function, probe->name);
	describe_fault(&line, fault);
	if (fault->action)
		text_printf(&line, " in action #%" PRIu32, fault->action);
	else
		text_puts(&line, " in predicate");
	if (fault->file)
		text_printf(&line, " at %s:%" PRIu32, fault->file, fault->line);
	notice("%s%s", text_string(&line), fault_advice(fault));
}

void notice_drops(const struct options *options, const struct drops *drops)
{
	CLEANUP(text_free) struct text line = { 0 };
	bool per_cpu = drops->kind != DROP_DYNAMIC && drops->kind != DROP_WAIT &&
		       drops->kind != DROP_SPECULATIVE &&
		       drops->kind != DROP_SPECULATION_UNAVAILABLE;

	if (options->droptags)
		text_printf(&line, "[DTRACEDROP_%s] ", kinds[drops->kind].tag);
	text_printf(&line, "%" PRIu64 " %s%s", drops->count, kinds[drops->kind].noun,
		    drops->count == 1 ? "" : "s");
	if (per_cpu && drops->cpu >= 0)
		text_printf(&line, " on CPU %d", drops->cpu);
	if (kinds[drops->kind].remark)
		text_printf(&line, " (%s)", kinds[drops->kind].remark);
	notice("%s", text_string(&line));
}

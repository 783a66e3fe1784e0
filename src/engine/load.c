/* Creating a map or loading a program, and saying why if the kernel refuses. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>

#include "base/file.h"
#include "engine/loaded_image.h"

enum {
	LOG_SIZE = 64 << 20, /* untouched pages cost nothing, and old kernels keep only the start */
	LOG_LINES_SHOWN = 12,
};

DEFINE_CLEANUP(struct btf *, btf__free)

static struct error *refusal(int code, const char *doing)
{
	if (code == EPERM)
		return error_new(
			"tracing needs root, or CAP_BPF and CAP_PERFMON: run dowse with sudo");
	if (code == ENOSYS)
		return error_new("this kernel has no BPF: use one built with CONFIG_BPF_SYSCALL");
	if (code == ENOMEM)
		return error_new(
			"the kernel has too little memory to %s: lower bufsize, aggsize or "
			"dynvarsize",
			doing);
	return error_system(code, "cannot %s", doing);
}

static struct error *load_btf(const struct btf *btf, int *fd)
{
	uint32_t size;
	const void *bytes = btf__raw_data(btf, &size);

	*fd = bpf_btf_load(bytes, size, NULL);
	return *fd < 0 ? refusal(errno, "load BTF") : NULL;
}

struct error *create_map(const struct map_spec *spec, int *fd)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = spec->flags);
	AUTO_CLOSE int btf_fd = -1;
	const int first = 0;

	if (spec->type == BPF_MAP_TYPE_TASK_STORAGE) { /* the only kind that insists on types */
		CLEANUP(btf__free_at) struct btf *btf = allocated(btf__new_empty());

		options.btf_key_type_id = btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED);
		options.btf_value_type_id = btf__add_struct(btf, "value", spec->value_size);
		TRY(load_btf(btf, &btf_fd));
		options.btf_fd = btf_fd;
	}
	*fd = bpf_map_create(spec->type, spec->name, spec->key_size, spec->value_size,
			     spec->max_entries, &options);
	if (*fd < 0 ||
	    (spec->contents && bpf_map_update_elem(*fd, &first, spec->contents, BPF_ANY)))
		return refusal(errno, "create a BPF map");
	return NULL;
}

/* The verifier knows a context by its struct's name. A trace event's has none, so needs a tag. */
static const char *context_name(enum bpf_prog_type type)
{
	if (type == BPF_PROG_TYPE_KPROBE)
		return "bpf_user_pt_regs_t";
	return type == BPF_PROG_TYPE_PERF_EVENT ? "bpf_perf_event_data" : "bpf_raw_tracepoint_args";
}

static int describe_function(struct btf *btf, int word, const struct object_function *function,
			     enum bpf_prog_type type, bool alone)
{
	uint32_t count = alone ? function->parameter_count : 0;
	int parameters[IR_MAX_INPUTS], tagged = -1;

	for (uint32_t i = 0; i < count; i++) {
		int32_t size = function->parameters[i];

		if (size == PARAMETER_SCALAR)
			parameters[i] = word;
		else if (size == PARAMETER_CONTEXT && type == BPF_PROG_TYPE_TRACEPOINT)
			parameters[tagged = (int)i] = btf__add_ptr(btf, 0);
		else if (size == PARAMETER_CONTEXT)
			parameters[i] =
				btf__add_ptr(btf, btf__add_struct(btf, context_name(type), 0));
		else
			parameters[i] = btf__add_ptr(btf, btf__add_struct(btf, "state", size));
	}

	int prototype = btf__add_func_proto(btf, word);

	for (uint32_t i = 0; i < count; i++)
		btf__add_func_param(btf, "argument", parameters[i]);

	int id = btf__add_func(btf, function->name, alone ? BTF_FUNC_GLOBAL : BTF_FUNC_STATIC,
			       prototype);

	if (tagged >= 0)
		btf__add_decl_tag(btf, "arg:ctx", id, tagged);
	return id;
}

static struct error *describe_functions(const struct compiled_prog *prog,
					struct bpf_func_info *info, int *btf_fd)
{
	CLEANUP(btf__free_at) struct btf *btf = allocated(btf__new_empty());
	int word = btf__add_int(btf, "long", sizeof(uint64_t), BTF_INT_SIGNED);

	for (size_t i = 0; i < prog->functions.count; i++) {
		const struct linked_function *linked = &prog->functions.items[i];

		info[i].insn_off = linked->start;
		info[i].type_id = describe_function(btf, word, linked->function,
						    prog->mechanism->program_type,
						    i && linked->function->verified_alone);
	}
	return load_btf(btf, btf_fd);
}

static const char *last_lines(const char *log)
{
	const char *start = strchr(log, '\0');

	for (int lines = 0; start > log; start--) {
		if (start[-1] == '\n' && ++lines > LOG_LINES_SHOWN)
			break;
	}
	return start;
}

/* Where the log names a helper that the program may not call, or NULL. */
static const char *withheld_helper(const char *log)
{
	static const char *const complaints[] = { "unknown func ", "invalid func ",
						  "cannot use helper " };

	for (size_t i = 0; i < ARRAY_SIZE(complaints); i++) {
		const char *found = strstr(log, complaints[i]);

		if (found)
			return found + strlen(complaints[i]);
	}
	return NULL;
}

static struct error *explain_rejection(const struct compiled_prog *prog, int code, const char *log)
{
	const char *mechanism = prog->mechanism->name, *helper = withheld_helper(log);

	if (code == EPERM || code == ENOSYS || code == ENOMEM || code == EMFILE || code == ENFILE)
		return refusal(code, "load a BPF program");
	if (code == E2BIG)
		return error_new(
			"the clauses on %s are too much for the kernel's verifier: use fewer "
			"loops, or a lower looplimit",
			mechanism);
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		return error_new(
			"this kernel has no BTF: use one built with CONFIG_DEBUG_INFO_BTF");
	if (helper)
		return error_new("this kernel does not let the script use %.*s: use Linux 6.1 or "
				 "later, without lockdown",
				 (int)strcspn(helper, "#\n"), helper);
	if (!*log)
		return error_system(code,
				    "this kernel cannot run programs on %s: use one built with "
				    "CONFIG_BPF_EVENTS",
				    mechanism);
	return error_system(code,
			    "the kernel's verifier rejected the program on %s, which is a bug in "
			    "Dowse. Its log ends:\n%sThe result",
			    mechanism, last_lines(log));
}

struct error *load_program(const struct compiled_prog *prog, const struct bpf_insn *code, int *fd)
{
	const struct mechanism *mechanism = prog->mechanism;
	const struct site *site = prog->sites.items[0];
	AUTO_FREE struct bpf_func_info *info = xcalloc(prog->functions.count, sizeof(*info));
	AUTO_FREE char *log = NULL;
	AUTO_CLOSE int btf_fd = -1;

	TRY(describe_functions(prog, info, &btf_fd));

	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = mechanism->attach_type,
		    .prog_flags = prog->sleepable ? BPF_F_SLEEPABLE : 0,
		    .attach_btf_id = site->btf_id, .attach_btf_obj_fd = site->btf_fd,
		    .prog_btf_fd = btf_fd, .func_info = info,
		    .func_info_cnt = prog->functions.count, .func_info_rec_size = sizeof(*info));

	*fd = bpf_prog_load(mechanism->program_type, "dowse", "Dual MIT/GPL", code,
			    prog->code.count, &options);
	if (*fd >= 0)
		return NULL;

	int first_failure = errno;

	/* Keeping a log is slow, so only the second try does. */
	options.log_buf = log = xcalloc(1, LOG_SIZE);
	options.log_size = LOG_SIZE;
	options.log_level = 1;

	*fd = bpf_prog_load(mechanism->program_type, "dowse", "Dual MIT/GPL", code,
			    prog->code.count, &options);
	return *fd < 0 ? explain_rejection(prog, first_failure, log) : NULL;
}

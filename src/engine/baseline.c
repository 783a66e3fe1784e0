#include "engine/baseline.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/file.h"
#include "base/memory.h"
#include "probe/attach/feature_probe.h"
#include "types/btf/check.h"

/* The verifier's refusal is the only sign of a missing feature: a lack of memory, say, is none. */
static bool is_accepted(struct error *error)
{
	bool is_refused = error && error->code == EINVAL;

	error_free(error);
	return !is_refused;
}

/* 5ffa25502b5a, Linux 5.12 */
static bool has_atomics(void)
{
	static const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8 },
		{ BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_10, BPF_REG_0, -8, BPF_CMPXCHG },
		{ BPF_JMP | BPF_EXIT },
	};

	return is_accepted(feature_probe_can_load_code(BPF_PROG_TYPE_RAW_TRACEPOINT, code,
						       ARRAY_SIZE(code), NULL));
}

static int add_function(struct btf *btf, const char *name, int result, int parameter)
{
	int prototype = btf__add_func_proto(btf, result);

	if (parameter)
		btf__add_func_param(btf, "argument", parameter);
	return btf__add_func(btf, name, parameter ? BTF_FUNC_GLOBAL : BTF_FUNC_STATIC, prototype);
}

/* e5069b9c23b3, Linux 5.12 */
static bool has_pointer_arguments(void)
{
	static const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_1 },
		{ BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = 1 },
		{ BPF_JMP | BPF_EXIT },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	CLEANUP(btf__free_at) struct btf *btf = allocated(btf__new_empty());
	int word = btf__add_int(btf, "long", sizeof(uint64_t), BTF_INT_SIGNED);
	int caller = add_function(btf, "caller", word, 0);
	int callee = add_function(btf, "callee", word, btf__add_ptr(btf, word));
	struct bpf_func_info functions[] = { { 0, caller }, { 3, callee } };
	uint32_t size;
	const void *bytes = btf__raw_data(btf, &size);
	AUTO_CLOSE int btf_fd = bpf_btf_load(bytes, size, NULL);

	if (btf_fd < 0)
		return errno != EINVAL;

	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_btf_fd = btf_fd, .func_info = functions,
		    .func_info_cnt = ARRAY_SIZE(functions),
		    .func_info_rec_size = sizeof(functions[0]));

	return is_accepted(feature_probe_can_load_code(BPF_PROG_TYPE_RAW_TRACEPOINT, code,
						       ARRAY_SIZE(code), &options));
}

static bool has_helper(enum bpf_func_id helper)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, helper, NULL) != 0;
}

/* a10787e6d58c, Linux 5.13 */
static bool has_task_storage(void)
{
	return has_helper(BPF_FUNC_task_storage_get);
}

/* 7adfc6c9b315, Linux 5.15 */
static bool has_cookies(void)
{
	return has_helper(BPF_FUNC_get_attach_cookie);
}

/* dd6e10fbd9fb, Linux 5.15 */
static bool has_task_registers(void)
{
	return has_helper(BPF_FUNC_task_pt_regs);
}

/* 64ad7556c75e, Linux 6.0 */
static bool has_sleepable_uprobes(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);

	return is_accepted(feature_probe_can_load(BPF_PROG_TYPE_KPROBE, &options));
}

/* 96da3f7d489d, Linux 6.1. Before it, a perf event program could use only preallocated maps. */
static bool has_allocation_in_probes(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	AUTO_CLOSE int map =
		bpf_map_create(BPF_MAP_TYPE_HASH, "dowse", sizeof(int), sizeof(int), 1, &options);
	const struct bpf_insn code[] = {
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, .imm = map },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};

	return map < 0 || is_accepted(feature_probe_can_load_code(BPF_PROG_TYPE_PERF_EVENT, code,
								  ARRAY_SIZE(code), NULL));
}

struct error *baseline_check(void)
{
	static const struct {
		bool (*is_present)(void);
		const char *name;
	} features[] = {
		{ has_atomics, "atomic compare-and-swap" },
		{ has_pointer_arguments, "pointer arguments to global functions" },
		{ has_task_storage, "task-local storage" },
		{ has_cookies, "attach cookies" },
		{ has_task_registers, "bpf_task_pt_regs()" },
		{ has_sleepable_uprobes, "sleepable uprobes" },
		{ has_allocation_in_probes, "hash maps that can grow inside a probe" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (!features[i].is_present())
			return error_new(
				"this kernel is too old: its BPF lacks %s, which Linux 6.1 or "
				"later has",
				features[i].name);
	}
	return NULL;
}

struct error *baseline_diagnose(void)
{
	struct error *refusal = feature_probe_can_load(BPF_PROG_TYPE_KPROBE, NULL);

	if (!refusal)
		return baseline_check();
	error_free(refusal);
	return NULL;
}

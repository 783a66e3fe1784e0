#include "probe/attach/direct_load.h"

#include <bpf/btf.h>

#include "probe/attach/feature_probe.h"

/* The kfunc came with Linux 6.2, and needs a JIT compiler that can call one. */
static bool is_accepted(const struct direct_load *load)
{
	const struct bpf_insn trial[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_1 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = load->type },
		load->cast,
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	struct error *refusal =
		feature_probe_can_load_code(BPF_PROG_TYPE_KPROBE, trial, ARRAY_SIZE(trial), NULL);
	bool accepted = !refusal;

	error_free(refusal);
	return accepted;
}

static struct direct_load find_direct_load(struct catalog *catalog)
{
	const struct btf *btf = NULL;

	error_free(type_store_btf(catalog->types, NULL, &btf));

	int kfunc = btf ? btf__find_by_name_kind(btf, DIRECT_LOAD_KFUNC, BTF_KIND_FUNC) : 0;
	int type = btf ? btf__find_by_name_kind(btf, "__kernel_timespec", BTF_KIND_STRUCT) : 0;
	struct direct_load load = {
		type, { BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_KFUNC_CALL, .imm = kfunc }
	};

	if (kfunc > 0 && type > 0 && is_accepted(&load))
		return load;
	return (struct direct_load){ .cast = { BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 } };
}

const struct direct_load *direct_load(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, direct_load);

	if (!state->value) {
		struct direct_load found = find_direct_load(catalog);

		state->value = arena_copy(&catalog->arena, &found, sizeof(found));
	}
	return state->value;
}

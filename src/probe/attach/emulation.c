#include "probe/attach/emulation.h"

#include <elf.h>

#include "arch/x86_emulator.h"
#include "flow/select.h"
#include "probe/attach/feature_probe.h"

static const struct bpf_insn write_register[] = {
	{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
	{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0, .off = 144 },
	{ BPF_JMP | BPF_EXIT },
};

bool site_has_user_instruction(const struct site *site)
{
	return site->insn && site->mechanism->may_sleep;
}

static bool kernel_has_member(struct catalog *catalog, const char *type, const char *path,
			      uint64_t *offset)
{
	struct error *lack = type_kernel_offset(catalog->types, type, path, offset);

	error_free(lack);
	return !lack;
}

/*
 * The series that let a program write the registers (Linux 6.18) also made the kernel skip the
 * instruction when the pc has changed, in commit 4363264111e1.
 */
static bool kernel_allows_emulation(struct catalog *catalog)
{
	struct error *refusal = feature_probe_can_load_code(BPF_PROG_TYPE_KPROBE, write_register,
							    ARRAY_SIZE(write_register), NULL);
	uint64_t offset;

	error_free(refusal);
	return !refusal && kernel_has_member(catalog, "struct uprobe_task", "auprobe", &offset) &&
	       kernel_has_member(catalog, "struct uprobe", "consumers.prev", &offset) &&
	       kernel_has_member(catalog, "struct uprobe", "arch.insn", &offset);
}

bool programs_can_emulate(struct catalog *catalog)
{
	if (catalog->options->emulation != EMULATION_ALL || arch_host()->elf_machine != EM_X86_64)
		return false;

	struct catalog_state *state = catalog_state(catalog, write_register);

	if (!state->value)
		state->value = arena_copy(
			&catalog->arena, &(bool){ kernel_allows_emulation(catalog) }, sizeof(bool));
	return *(const bool *)state->value;
}

uint64_t shadow_stack_features_offset(struct catalog *catalog)
{
	uint64_t offset;

	return kernel_has_member(catalog, "struct task_struct", "thread.features", &offset) ? offset
											    : 0;
}

static bool is_known_to_emulator(const struct cfg_node *node)
{
	uint64_t code = 0;

	memcpy(&code, node->piece->bytes + cfg_node_offset(node),
	       MIN(sizeof(code), node->instruction.length));
	return x86_is_return(code) || x86_emulate(&(struct x86_thread){ 0 }, code);
}

enum trap_kind site_trap_kind(struct catalog *catalog, const struct site *site)
{
	const struct uprobe_place *place = site->detail;

	if (place->is_moved)
		return TRAP_MOVED;
	if (site->insn->node->instruction.kernel_emulates)
		return TRAP_KERNEL_EMULATES;
	if (place->object->file->machine == EM_X86_64 && !site->precedes_entry &&
	    is_known_to_emulator(site->insn->node) && programs_can_emulate(catalog))
		return TRAP_PROGRAM_EMULATES;
	return TRAP_STEPPED;
}

#include "probe/attach/emulation.h"

#include <elf.h>

#include "arch/thread.h"
#include "arch/x86_emulator.h"
#include "flow/select.h"
#include "probe/attach/feature_probe.h"

enum {
	PC_OFFSET = 128, /* these are in struct pt_regs */
	SP_OFFSET = 152,
	LOOKAHEAD = 32, /* instructions */
};

static const struct bpf_insn write_registers[] = {
	{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
	{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0 },
	{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0, PC_OFFSET },
	{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0, SP_OFFSET },
	{ BPF_JMP | BPF_EXIT },
};

/* By bpf/emulate.bpf.c. */
static const char *const members_read[][2] = {
	{ "struct uprobe_task", "auprobe" },
	{ "struct uprobe_task", "vaddr" },
	{ "struct uprobe", "consumers.prev" },
	{ "struct uprobe", "arch.insn" },
	{ "struct uprobe_dispatch_data", "tu" },
	{ "struct trace_uprobe", "consumer.cons_node" },
	{ "struct bpf_uprobe_multi_run_ctx", "uprobe" },
	{ "struct bpf_uprobe", "consumer" },
};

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
	struct error *refusal = feature_probe_can_load_code(BPF_PROG_TYPE_KPROBE, write_registers,
							    ARRAY_SIZE(write_registers), NULL);
	uint64_t offset;

	error_free(refusal);
	for (size_t i = 0; !refusal && i < ARRAY_SIZE(members_read); i++) {
		if (!kernel_has_member(catalog, members_read[i][0], members_read[i][1], &offset))
			return false;
	}
	return !refusal;
}

bool programs_can_emulate(struct catalog *catalog)
{
	if (catalog->options->emulation != EMULATION_ALL || arch_host()->elf_machine != EM_X86_64)
		return false;

	struct catalog_state *state = catalog_state(catalog, write_registers);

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

static bool decode_at(const struct elf_file *file, uint64_t address,
		      struct instruction *instruction)
{
	uint8_t bytes[LONGEST_INSTRUCTION];
	struct error *error = elf_file_copy_address(file, address, bytes, sizeof(bytes));

	error_free(error);
	return !error &&
	       decoder_for(file->machine)->decode(bytes, sizeof(bytes), address, instruction);
}

/* A PLT stub's jump is one. The dynamic linker may run on the way, and it keeps no flags. */
static bool branches_to_import(const struct elf_file *file, const struct instruction *instruction)
{
	if (!instruction->is_indirect || instruction->reads)
		return false;

	const struct elf_section *section = elf_file_section_at(file, instruction->reference);

	return section && string_starts_with(section->name, ".got");
}

/* Only a hazard, such as `xbegin` or `int`, can branch and not say so. */
static bool has_one_successor(const struct instruction *instruction)
{
	return instruction->control == CONTROL_NEXT
		       ? !instruction->kprobe_hazard || instruction->is_landing
		       : instruction->target && !instruction->is_conditional;
}

/*
 * Follows the one path from an instruction. A call proves nothing: assembly code passes a carry to
 * its helpers, and Go keeps the flags across some.
 */
static bool are_flags_dead_after(const struct elf_file *file, struct instruction instruction)
{
	for (int i = 0; i < LOOKAHEAD; i++) {
		uint64_t next = instruction.target ?: instruction_end(&instruction);

		if (!decode_at(file, next, &instruction) || instruction.reads_flags)
			return false;
		if (instruction.overwrites_flags || branches_to_import(file, &instruction))
			return true;
		if (!has_one_successor(&instruction))
			return false;
	}
	return false;
}

static enum trap_kind kind_with_emulator(const struct elf_file *file, const struct cfg_node *node)
{
	struct x86_thread thread = { 0 };
	uint64_t code = 0;

	memcpy(&code, node->piece->bytes + cfg_node_offset(node),
	       MIN(sizeof(code), node->instruction.length));
	if (x86_is_return(code) || x86_emulate(&thread, code, false))
		return TRAP_PROGRAM_EMULATES;
	return x86_emulate(&thread, code, true) && are_flags_dead_after(file, node->instruction)
		       ? TRAP_PROGRAM_EMULATES_ARITHMETIC
		       : TRAP_STEPPED;
}

enum trap_kind site_trap_kind(struct catalog *catalog, const struct site *site)
{
	if (!site->insn || !site->mechanism->may_sleep)
		return TRAP_NONE;

	const struct uprobe_place *place = site->detail;

	if (site->insn->node->instruction.kernel_emulates)
		return TRAP_KERNEL_EMULATES;
	if (place->object->file->machine != EM_X86_64 || site->on_return ||
	    !programs_can_emulate(catalog))
		return TRAP_STEPPED;
	return kind_with_emulator(place->object->file, site->insn->node);
}

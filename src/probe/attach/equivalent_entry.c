#include "probe/attach/equivalent_entry.h"

#include <elf.h>

#include "elf/go_functions.h"
#include "flow/select.h"
#include "probe/attach/branch_targets.h"

enum {
	LONGEST_PREFIX = 32, /* in bytes, and so the bits of a set of offsets */
};

/* A load through a register may fault, and that call's `entry` would be lost. */
static bool cannot_fault(const struct instruction *instruction)
{
	bool reads_memory = instruction->left.kind == OPERAND_MEMORY ||
			    instruction->right.kind == OPERAND_MEMORY;

	if (instruction->is_landing)
		return true;
	if (instruction->operation == OPERATION_OTHER)
		return false;
	return !reads_memory || (!instruction->reads && instruction->reference);
}

static bool is_unobservable(const struct decoder *decoder, const struct instruction *instruction)
{
	uint32_t observed = argument_register_set(decoder) | 1U << decoder->stack_register;
	uint32_t written = instruction->writes | operand_registers(&instruction->to);

	return instruction->control == CONTROL_NEXT && !instruction->stack_change &&
	       instruction->to.kind != OPERAND_MEMORY && !(written & observed) &&
	       cannot_fault(instruction);
}

static bool is_emulated_push(const struct instruction *instruction)
{
	return instruction->kernel_emulates && instruction->stack_change &&
	       instruction->control == CONTROL_NEXT;
}

/* One that leaves the function may be a site of its `return`, which must come after `entry`. */
static bool is_emulated_branch(const struct code_piece *piece,
			       const struct instruction *instruction)
{
	return instruction->kernel_emulates && instruction_is_branch(instruction) &&
	       instruction->target - piece->address < piece->size;
}

/*
 * Returns the distance to the push or branch, or 0, and a bit for each instruction's distance up to
 * there. A branch may head a loop, and be reached in a way that no scan finds. So it must test the
 * flags of the first instruction, which a compiler never carries across an indirect jump.
 */
static unsigned find_equivalent(const struct cfg_node *first, const struct decoder *decoder,
				uint32_t *boundaries)
{
	const uint8_t *bytes = first->piece->bytes + cfg_node_offset(first);
	size_t size = first->piece->size - cfg_node_offset(first);
	struct instruction instruction = first->instruction;
	bool has_first_flags = instruction.sets_flags;

	for (unsigned at = instruction.length;
	     is_unobservable(decoder, &instruction) && at < MIN(size, LONGEST_PREFIX);
	     at += instruction.length) {
		if (!decoder->decode(bytes + at, size - at, first->instruction.address + at,
				     &instruction))
			return 0;
		*boundaries |= 1U << at;
		if (is_emulated_push(&instruction) ||
		    (has_first_flags && is_emulated_branch(first->piece, &instruction)))
			return at;
		has_first_flags &= !instruction.sets_flags;
	}
	return 0;
}

void move_to_equivalent_entry(struct catalog *catalog, struct site *site)
{
	struct uprobe_place place = *(const struct uprobe_place *)site->detail;
	const struct cfg_node *first = site->insn->node;
	uint32_t boundaries = 0;

	if (place.object->file->machine != EM_X86_64 || elf_file_is_go(place.object->file))
		return;

	unsigned distance =
		find_equivalent(first, site->insn->function->module->decoder, &boundaries);

	if (!distance)
		return;
	for (unsigned at = 1; at <= distance; at++) {
		if (boundaries >> at & 1 &&
		    may_be_branch_target(catalog, place.object, first->instruction.address + at))
			return;
	}
	place.offset += distance;
	site->trap = TRAP_MOVED;
	site->detail = arena_copy(&catalog->arena, &place, sizeof(place));
}

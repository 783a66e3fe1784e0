#include "probe/attach/equivalent_entry.h"

#include <elf.h>
#include <endian.h>

#include "elf/go_functions.h"
#include "flow/select.h"

enum {
	LONGEST_PREFIX = 32, /* in bytes, and so the bits of a set of offsets */
	LONGEST_BRANCH = 5,
	SCANNED_AT_ONCE = 1 << 16,
	LARGEST_SCANNED = 1 << 29,
};

/* A bit for each byte of a file's code, which is set if some bytes could be a branch to it. */
struct branch_targets {
	uint64_t start, size;
	uint8_t bits[];
};

static void mark_targets(struct branch_targets *targets, const uint8_t *bytes, size_t size,
			 uint64_t address)
{
	for (size_t at = 0; at < size; at++) {
		uint8_t opcode = bytes[at];
		uint64_t target = UINT64_MAX;
		uint32_t distance;

		memcpy(&distance, bytes + at + 1, sizeof(distance));
		if (opcode == 0xe8 || opcode == 0xe9 || (opcode >> 4 == 8 && bytes[at - 1] == 0x0f))
			target = address + at + 5 + (int32_t)le32toh(distance);
		else if (opcode >> 4 == 7 || opcode == 0xeb || opcode >> 2 == 0xe0 >> 2)
			target = address + at + 2 + (int8_t)bytes[at + 1];
		target -= targets->start;
		if (target < targets->size)
			targets->bits[target / 8] |= 1 << target % 8;
	}
}

static struct error *scan_segment(const struct elf_file *file, const struct elf_segment *segment,
				  struct branch_targets *targets)
{
	AUTO_FREE uint8_t *buffer = xcalloc(1, 1 + SCANNED_AT_ONCE + LONGEST_BRANCH);

	for (uint64_t done = 0; done < segment->file_size; done += SCANNED_AT_ONCE) {
		uint64_t left = segment->file_size - done;

		buffer[0] = buffer[SCANNED_AT_ONCE];
		TRY(elf_file_copy(file, segment->offset + done, buffer + 1,
				  MIN(left, SCANNED_AT_ONCE + LONGEST_BRANCH)));
		mark_targets(targets, buffer + 1, MIN(left, SCANNED_AT_ONCE),
			     segment->address + done);
	}
	return NULL;
}

static bool is_code(const struct elf_segment *segment)
{
	return segment->type == PT_LOAD && segment->flags & PF_X;
}

/*
 * Assembly code jumps into other functions, as glibc's mempcpy() does into memcpy(), and no symbol
 * tells. So every byte of the file's code is taken for the start of an instruction.
 */
static struct branch_targets *scan_file(struct arena *arena, const struct elf_file *file)
{
	uint64_t start = UINT64_MAX, end = 0;

	vec_for_each(segment, &file->segments) {
		start = is_code(segment) ? MIN(start, segment->address) : start;
		end = is_code(segment) ? MAX(end, segment->address + segment->file_size) : end;
	}

	uint64_t size = start < end && end - start <= LARGEST_SCANNED ? end - start : 0;
	struct branch_targets *targets = arena_alloc(arena, sizeof(*targets) + size / 8 + 1);

	targets->start = start;
	targets->size = size;
	vec_for_each(segment, &file->segments) {
		struct error *error = targets->size && is_code(segment)
					      ? scan_segment(file, segment, targets)
					      : NULL;

		targets->size = error ? 0 : targets->size;
		error_free(error);
	}
	return targets;
}

static void destroy_scans(void *scans)
{
	map_free(scans);
}

static bool may_be_branch_target(struct catalog *catalog, const struct user_object *object,
				 uint64_t address)
{
	struct catalog_state *state = catalog_state(catalog, destroy_scans);

	state->value = state->value ?: arena_alloc(&catalog->arena, sizeof(struct map));
	state->destroy = destroy_scans;

	void **slot = map_slot(state->value, &object, sizeof(object));
	const struct branch_targets *targets = *slot =
		*slot ?: scan_file(&catalog->arena, object->file);
	uint64_t at = address - targets->start;

	return at >= targets->size || targets->bits[at / 8] >> at % 8 & 1;
}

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

	return instruction->control == CONTROL_NEXT && !instruction->stack_change &&
	       instruction->to.kind != OPERAND_MEMORY && !(instruction->writes & observed) &&
	       cannot_fault(instruction);
}

/*
 * Returns the distance to the push, or 0, and a bit for each instruction's distance up to there. A
 * later branch would be emulated too, but a jump table can lead to one, and never to a first push.
 */
static unsigned find_push(const struct cfg_node *first, const struct decoder *decoder,
			  uint32_t *boundaries)
{
	const uint8_t *bytes = first->piece->bytes + cfg_node_offset(first);
	size_t size = first->piece->size - cfg_node_offset(first);
	struct instruction instruction = first->instruction;

	for (unsigned at = instruction.length;
	     is_unobservable(decoder, &instruction) && at < MIN(size, LONGEST_PREFIX);
	     at += instruction.length) {
		if (!decoder->decode(bytes + at, size - at, first->instruction.address + at,
				     &instruction))
			return 0;
		*boundaries |= 1U << at;
		if (instruction.kernel_emulates && instruction.stack_change)
			return instruction.control == CONTROL_NEXT ? at : 0;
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

	unsigned distance = find_push(first, site->insn->function->module->decoder, &boundaries);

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

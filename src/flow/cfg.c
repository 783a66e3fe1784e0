/* Decodes each piece from its start, as objdump does, and marks what must not be probed. */
#include "flow/cfg.h"

#include <inttypes.h>

#include "flow/cfg_edges.h"

const struct code_piece *cfg_piece_around(const struct cfg *cfg, uint64_t address)
{
	vec_for_each(piece, &cfg->pieces) {
		if (address - piece->address < piece->size)
			return piece;
	}
	return NULL;
}

struct cfg_node *cfg_node_around(const struct cfg *cfg, uint64_t address)
{
	const struct code_piece *piece = cfg_piece_around(cfg, address);
	size_t low = 0, high = piece ? cfg->nodes.count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct cfg_node *node = &cfg->nodes.items[middle];

		if (node->piece == piece &&
		    address - node->instruction.address < node->instruction.length)
			return node;
		if (node->piece == piece ? node->instruction.address < address
					 : node->piece < piece)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

struct cfg_node *cfg_node_at(const struct cfg *cfg, uint64_t address)
{
	struct cfg_node *node = cfg_node_around(cfg, address);

	return node && node->instruction.address == address ? node : NULL;
}

struct error *cfg_find_offset(const struct cfg *cfg, const struct code_piece *piece,
			      uint64_t offset, const struct cfg_node **node)
{
	const struct cfg_node *around = cfg_node_around(cfg, piece->address + offset);

	if (offset >= piece->size)
		return error_new("%s+%#" PRIx64
				 " is past the end of the function, which is %#zx bytes long",
				 piece->name, offset, piece->size);
	if (!around)
		return error_new("%s+%#" PRIx64 " lies past bytes that do not decode", piece->name,
				 offset);
	if (cfg_node_offset(around) != offset)
		return error_new("%s+%#" PRIx64 " is inside an instruction; the nearest boundaries "
				 "are +0x%" PRIx64 " and +0x%" PRIx64,
				 piece->name, offset, cfg_node_offset(around),
				 cfg_node_offset(around) + around->instruction.length);
	*node = around;
	return NULL;
}

const char *cfg_node_hazard(const struct cfg_node *node, bool in_kernel)
{
	if (!node->is_certain)
		return "not certain to be an instruction";
	return in_kernel ? node->instruction.kprobe_hazard : node->instruction.uprobe_hazard;
}

const struct cfg_node *cfg_node_skip_hazards(const struct cfg_node *node, uint32_t registers)
{
	const struct cfg_node *later = node;

	for (; cfg_node_hazard(later, false); later = later->next) {
		const struct instruction *skipped = &later->instruction;

		if (!later->next || later->next->is_jumped_to || skipped->control != CONTROL_NEXT ||
		    skipped->writes & registers || skipped->stack_change ||
		    skipped->to.kind == OPERAND_MEMORY)
			return node;
	}
	return later;
}

static void name_target(const struct cfg *cfg, const struct cfg_environment *around,
			struct cfg_node *node)
{
	struct instruction *instruction = &node->instruction;
	uint64_t address = instruction->is_indirect ? instruction->reference : instruction->target;

	if ((instruction->control != CONTROL_CALL && instruction->control != CONTROL_JUMP) ||
	    !around->name_at || (instruction->is_indirect && !address))
		return;
	node->target_name = around->name_at(around->context, address);
	if (node->target_name && !instruction->is_indirect) {
		cfg->decoder->see_through(instruction, node->target_name);
		if (instruction->is_indirect || instruction->control == CONTROL_RETURN)
			node->target_name = NULL;
	}
}

/* False if it stops at bytes that are no instruction. */
static bool decode_piece(struct cfg *cfg, const struct code_piece *piece,
			 const struct cfg_environment *around)
{
	for (size_t offset = 0; offset < piece->size;) {
		struct cfg_node node = { .piece = piece,
					 .stack_offset = UNKNOWN_OFFSET,
					 .frame_offset = UNKNOWN_OFFSET };

		if (!cfg->decoder->decode(piece->bytes + offset, piece->size - offset,
					  piece->address + offset, &node.instruction))
			return false;
		name_target(cfg, around, &node);
		vec_push(&cfg->nodes, node);
		offset += node.instruction.length;
	}
	return true;
}

/* The nodes grow on the heap, since an arena would keep every smaller copy of them. */
static void move_nodes(struct arena *arena, struct cfg *cfg)
{
	AUTO_FREE struct cfg_node *nodes = cfg->nodes.items;

	cfg->nodes.items =
		nodes ? arena_copy(arena, nodes, cfg->nodes.count * sizeof(*nodes)) : NULL;
	cfg->nodes.capacity = cfg->nodes.count;
}

static void forbid(struct cfg_node *node, const char *hazard)
{
	struct instruction *instruction = &node->instruction;

	instruction->uprobe_hazard = instruction->uprobe_hazard ?: hazard;
	instruction->kprobe_hazard = instruction->kprobe_hazard ?: hazard;
}

static bool has_emulator_quirk(const struct instruction *instruction, struct emulator_quirks kinds)
{
	if (instruction->control == CONTROL_NEXT)
		return instruction->reference && kinds.references;
	if (instruction->is_conditional)
		return kinds.conditional;
	return instruction->is_indirect || instruction->control == CONTROL_RETURN ? kinds.indirect
										  : kinds.direct;
}

/* Marks probe hazards that come from context: the piece, the emulator or another instruction. */
static void spread_hazards(struct cfg *cfg, struct emulator_quirks quirks)
{
	const struct cfg_node *reserving = NULL;

	vec_for_each(node, &cfg->nodes) {
		struct cfg_node *borrowed = node->instruction.borrows_reference
						    ? cfg_node_at(cfg, node->instruction.reference)
						    : NULL;

		forbid(node, node->piece->hazard);
		if (has_emulator_quirk(&node->instruction, quirks))
			forbid(node, "one that this emulator cannot single-step");
		if (borrowed)
			forbid(borrowed, "run by an execute instruction, out of its place");
		if (node->instruction.reserves)
			reserving = node;
		if (!node->instruction.releases)
			continue;
		for (struct cfg_node *inside = node; reserving && inside > reserving; inside--)
			forbid(inside,
			       "inside an exclusive sequence, which a probe would repeat for ever");
		reserving = NULL;
	}
}

struct cfg *cfg_build(struct arena *arena, const struct decoder *decoder,
		      const struct code_piece *pieces, size_t piece_count,
		      const struct cfg_environment *env)
{
	struct cfg *cfg = ARENA_NEW(arena, struct cfg, .decoder = decoder);
	struct cfg_environment around = env ? *env : (struct cfg_environment){ 0 };
	bool is_whole = true;

	for (size_t i = 0; i < piece_count; i++)
		vec_push_in(arena, &cfg->pieces, pieces[i]);
	vec_for_each(piece, &cfg->pieces)
		is_whole &= decode_piece(cfg, piece, &around);
	move_nodes(arena, cfg);
	if (cfg->nodes.count)
		cfg_add_edges(arena, cfg, &around, is_whole);
	spread_hazards(cfg, around.quirks);
	return cfg;
}

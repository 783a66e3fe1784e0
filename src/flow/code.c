/* Decodes each piece from its start, as objdump does, and marks what must not be probed. */
#include "flow/code.h"

#include <inttypes.h>

#include "flow/links.h"

const struct code_piece *code_piece_around(const struct code *code, uint64_t address)
{
	vec_for_each(piece, &code->pieces) {
		if (address - piece->address < piece->size)
			return piece;
	}
	return NULL;
}

struct point *code_point_around(const struct code *code, uint64_t address)
{
	const struct code_piece *piece = code_piece_around(code, address);
	size_t low = 0, high = piece ? code->points.count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct point *point = &code->points.items[middle];

		if (point->piece == piece &&
		    address - point->instruction.address < point->instruction.length)
			return point;
		if (point->piece == piece ? point->instruction.address < address
					  : point->piece < piece)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

struct point *code_point_at(const struct code *code, uint64_t address)
{
	struct point *point = code_point_around(code, address);

	return point && point->instruction.address == address ? point : NULL;
}

struct error *code_find_offset(const struct code *code, const struct code_piece *piece,
			       uint64_t offset, const struct point **point)
{
	const struct point *around = code_point_around(code, piece->address + offset);

	if (offset >= piece->size)
		return error_new("%s+%#" PRIx64
				 " is past the end of the function, which is %#zx bytes long",
				 piece->name, offset, piece->size);
	if (!around)
		return error_new("%s+%#" PRIx64 " lies past bytes that do not decode", piece->name,
				 offset);
	if (point_offset(around) != offset)
		return error_new("%s+%#" PRIx64 " is inside an instruction; the nearest boundaries "
				 "are +0x%" PRIx64 " and +0x%" PRIx64,
				 piece->name, offset, point_offset(around),
				 point_offset(around) + around->instruction.length);
	*point = around;
	return NULL;
}

const char *point_hazard(const struct point *point, bool in_kernel)
{
	if (!point->is_certain)
		return "not certain to be an instruction";
	return in_kernel ? point->instruction.kprobe_hazard : point->instruction.uprobe_hazard;
}

static void name_target(const struct code *code, const struct code_surroundings *around,
			struct point *point)
{
	struct instruction *instruction = &point->instruction;
	uint64_t address = instruction->is_indirect ? instruction->reference : instruction->target;

	if ((instruction->control != CONTROL_CALL && instruction->control != CONTROL_JUMP) ||
	    !around->name_at || (instruction->is_indirect && !address))
		return;
	point->target_name = around->name_at(around->context, address);
	if (point->target_name && !instruction->is_indirect) {
		code->decoder->see_through(instruction, point->target_name);
		if (instruction->is_indirect || instruction->control == CONTROL_RETURN)
			point->target_name = NULL;
	}
}

/* False if it stops at bytes that are no instruction. */
static bool decode_piece(struct arena *arena, struct code *code, const struct code_piece *piece,
			 const struct code_surroundings *around)
{
	for (size_t offset = 0; offset < piece->size;) {
		struct point point = { .piece = piece,
				       .stack_offset = UNKNOWN_OFFSET,
				       .frame_offset = UNKNOWN_OFFSET };

		if (!code->decoder->decode(piece->bytes + offset, piece->size - offset,
					   piece->address + offset, &point.instruction))
			return false;
		name_target(code, around, &point);
		vec_push_in(arena, &code->points, point);
		offset += point.instruction.length;
	}
	return true;
}

static void forbid(struct point *point, const char *hazard)
{
	struct instruction *instruction = &point->instruction;

	instruction->uprobe_hazard = instruction->uprobe_hazard ?: hazard;
	instruction->kprobe_hazard = instruction->kprobe_hazard ?: hazard;
}

static bool is_misstepped(const struct instruction *instruction, struct missteps kinds)
{
	if (instruction->control == CONTROL_NEXT)
		return instruction->reference && kinds.references;
	if (instruction->is_conditional)
		return kinds.conditional;
	return instruction->is_indirect || instruction->control == CONTROL_RETURN ? kinds.indirect
										  : kinds.direct;
}

/* The hazards that an instruction owes to another, or to its place. */
static void spread_hazards(struct code *code, struct missteps missteps)
{
	const struct point *reserving = NULL;

	vec_for_each(point, &code->points) {
		struct point *borrowed = point->instruction.borrows_reference
						 ? code_point_at(code, point->instruction.reference)
						 : NULL;

		forbid(point, point->piece->hazard);
		if (is_misstepped(&point->instruction, missteps))
			forbid(point, "one that this emulator cannot single-step");
		if (borrowed)
			forbid(borrowed, "run by an execute instruction, out of its place");
		if (point->instruction.reserves)
			reserving = point;
		if (!point->instruction.releases)
			continue;
		for (struct point *inside = point; reserving && inside > reserving; inside--)
			forbid(inside,
			       "inside an exclusive sequence, which a probe would repeat for ever");
		reserving = NULL;
	}
}

struct code *code_decode(struct arena *arena, const struct decoder *decoder,
			 const struct code_piece *pieces, size_t piece_count,
			 const struct code_surroundings *surroundings)
{
	struct code *code = ARENA_NEW(arena, struct code, .decoder = decoder);
	struct code_surroundings around =
		surroundings ? *surroundings : (struct code_surroundings){ 0 };
	bool is_whole = true;

	for (size_t i = 0; i < piece_count; i++)
		vec_push_in(arena, &code->pieces, pieces[i]);
	vec_for_each(piece, &code->pieces)
		is_whole &= decode_piece(arena, code, piece, &around);
	if (code->points.count)
		code_link(arena, code, &around, is_whole);
	spread_hazards(code, around.missteps);
	return code;
}

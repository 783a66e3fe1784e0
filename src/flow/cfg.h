/* One function's control-flow graph (CFG), with a node for each instruction and marked exits. */
#pragma once

#include "arch/arch.h"
#include "arch/decoder.h"
#include "base/error.h"
#include "base/vec.h"

/* A run of bytes with a symbol of its own: the function's body, or its .cold part. */
struct code_piece {
	const char *name;
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
	const char *hazard; /* of every instruction in it, or NULL */
};

/* The program around the function. Either callback may be NULL, at some loss of precision. */
struct cfg_environment {
	/* The function or import that starts exactly there, or NULL. */
	const char *(*name_at)(void *context, uint64_t address);
	/* Reads a jump table's entry. */
	bool (*read)(void *context, uint64_t address, unsigned size, uint64_t *value);
	void *context;
	struct emulator_quirks quirks;
};

enum exit_kind {
	EXIT_NONE,
	EXIT_RETURN,
	EXIT_TAIL_CALL,
};

#define UNKNOWN_OFFSET INT32_MIN

/* One instruction of the CFG. A conditional exit leaves only if its condition holds. */
struct cfg_node {
	struct instruction instruction;
	const struct code_piece *piece;
	const char *target_name; /* of the function that it calls or jumps to, or NULL */
	enum exit_kind exit;
	bool keeps_result; /* a call to code that leaves the result register alone */

	struct cfg_node *next;           /* by falling through, or NULL */
	VEC(struct cfg_node *) jumps_to; /* one, or all the cases of a switch */
	uint64_t stray_case;             /* an address outside the function that its table gives */
	bool is_jumped_to;
	bool is_reached; /* reachable from the entry; an exception handler is not */
	bool is_certain; /* it is an instruction, and not data that happens to decode */

	/* The stack and frame pointers before the instruction, relative to the entry's sp. */
	int32_t stack_offset, frame_offset;
};

struct cfg {
	const struct decoder *decoder;
	VEC(struct code_piece) pieces; /* the entry is the start of the first */
	VEC(struct cfg_node) nodes;    /* piece by piece, in the order of their addresses */
};

/* Each piece is decoded up to its end, or to the first bytes that are no instruction. */
struct cfg *cfg_build(struct arena *arena, const struct decoder *decoder,
		      const struct code_piece *pieces, size_t piece_count,
		      const struct cfg_environment *env);

/* The piece that holds the address, or NULL. */
const struct code_piece *cfg_piece_around(const struct cfg *cfg, uint64_t address);

/* The instruction that holds the address, or NULL. */
struct cfg_node *cfg_node_around(const struct cfg *cfg, uint64_t address);

/* The instruction that starts at the address, or NULL. */
struct cfg_node *cfg_node_at(const struct cfg *cfg, uint64_t address);

/* Finds an instruction by its offset in a piece. An error names the nearest boundaries. */
MUST_USE struct error *cfg_find_offset(const struct cfg *cfg, const struct code_piece *piece,
				       uint64_t offset, const struct cfg_node **node);

/* Why no probe may go there, to follow "it is"; or NULL. */
const char *cfg_node_hazard(const struct cfg_node *node, bool in_kernel);

/* The node or, if no uprobe may go there, a later one that sees the same stack and `registers`. */
const struct cfg_node *cfg_node_skip_hazards(const struct cfg_node *node, uint32_t registers);

static inline uint64_t cfg_node_offset(const struct cfg_node *node)
{
	return node->instruction.address - node->piece->address;
}

static inline size_t cfg_node_index(const struct cfg *cfg, const struct cfg_node *node)
{
	return node - cfg->nodes.items;
}

/* Unreachable padding. */
static inline bool cfg_node_is_filler(const struct cfg_node *node)
{
	return node->instruction.is_padding && !node->is_reached;
}

/* A call or a tail call of a function. */
static inline bool cfg_node_calls(const struct cfg_node *node)
{
	return node->exit == EXIT_TAIL_CALL ||
	       (node->instruction.control == CONTROL_CALL && !node->instruction.is_system_call);
}

/* The outcome analysis's path-sensitive CFG: a node for each block and state of the result. */
#pragma once

#include "flow/outcome.h"

/* Registers have their numbers; then come the flags, and some slots of the stack frame. */
enum {
	FLAGS_CELL = 32,
	FIRST_SLOT_CELL,
	CELL_COUNT = 64,
	NO_CELL = -1,
};

typedef uint64_t cell_set;

/* The cells that are live for the result, before one instruction. */
struct liveness {
	cell_set copied; /* may be returned as they are */
	cell_set folded; /* matter only if they are constants; has the flags if they are needed */
};

/* The backward slice from the result. */
struct slice {
	const struct cfg *cfg;
	struct liveness *before; /* by CFG node */
	int32_t slots[CELL_COUNT - FIRST_SLOT_CELL];
	int slot_count;
};

struct slice *slice_result(struct arena *arena, const struct cfg *cfg);
int slice_cell(const struct slice *slice, const struct cfg_node *node,
	       const struct operand *operand);

/* Of a memory operand, from the entry's sp; UNKNOWN_OFFSET unless it is on the stack. */
int64_t slot_position(const struct cfg *cfg, const struct cfg_node *node,
		      const struct operand *operand);

/* Every cell that an instruction changes. */
cell_set slice_changed(const struct slice *slice, const struct cfg_node *node);

/* The stack slots whose addresses escape to a call. */
cell_set slice_lent(const struct slice *slice, const struct cfg_node *node);

/* The one operand of an arithmetic instruction that is not a constant, or NULL. */
const struct operand *varying_operand(const struct instruction *instruction);

enum abstract_value_kind {
	ABSTRACT_UNKNOWN, /* or known not to be wanted */
	ABSTRACT_CONSTANT,
	ABSTRACT_OPAQUE, /* whatever its origin gave */
};

/* Has no padding, so that states can be hashed as bytes. */
struct abstract_value {
	uint64_t bits;   /* of a constant; or the cell that a callee stored an opaque value in */
	uint32_t origin; /* 1 + the index of the CFG node that made it; 0 for the caller */
	uint8_t kind;
	uint8_t size;  /* how many of a constant's bytes are known */
	uint8_t folds; /* constant folds so far; a limit keeps loop counters finite */
	bool is_stale; /* its origin has run again since */
};

struct cell_value {
	uint64_t cell;
	struct abstract_value value;
};

typedef VEC(struct state_node *) state_list;

struct state_edge {
	struct state_node *to;
	enum direction direction;
	uint32_t refuted; /* the origin of a value that cannot be wanted on this edge, or 0 */
};

/* A straight-line run of instructions, in one abstract state. */
struct state_node {
	uint32_t index;
	const struct cfg_node *first, *last;
	const struct cell_value *held; /* before `last` */
	size_t held_count;
	cell_set returnable;          /* the cells that may become the result, before `first` */
	VEC(struct state_edge) edges; /* from `last` */
	state_list sources;

	bool is_exit; /* then it has only `result`, and the instruction that left as `last` */
	struct abstract_value result;
};

/* Which results are reachable from a state, relative to one outcome. */
enum {
	LEADS_TO_IT = 1,
	LEADS_ELSEWHERE = 2,
	LEADS_TO_ITS_LIKE = 4,
	LEADS_TO_SUCCESS = 8,
};

struct state_graph {
	state_list states; /* the entry is first */
	struct return_range wanted;
	uint8_t *watched;      /* by CFG node: a bit for each enum direction */
	bool has_unseen_exits; /* no return has a probe */
	uint8_t **marks;       /* by outcome and state */
	bool **settled;        /* likewise: nothing else can be returned any more */
};

MUST_USE struct error *explore_states(struct arena *arena, const struct cfg *cfg,
				      struct state_graph *graph);

/* The value that returning a constant gives. */
int64_t constant_result(const struct return_range *wanted, const struct abstract_value *value);

/* Whether returning the value is that outcome. */
bool is_exactly(const struct outcome_analysis *analysis, const struct abstract_value *value,
		const struct outcome *outcome);

void choose_watches(struct outcome_analysis *analysis, struct arena *arena, bool whole_path);

/* A node's successors: its jump targets, then its fall-through, which may be NULL. */
static inline const struct cfg_node *successor(const struct cfg_node *node, size_t index)
{
	return index < node->jumps_to.count ? node->jumps_to.items[index] : node->next;
}

static inline bool is_watched(const struct outcome_analysis *analysis, const struct cfg_node *node,
			      enum direction direction)
{
	return analysis->graph->watched[cfg_node_index(analysis->cfg, node)] >> direction & 1;
}

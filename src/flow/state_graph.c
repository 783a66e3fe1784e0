/*
 * Runs a function on symbolic values, along all of its paths at once.
 *
 * A value is a constant, or "whatever instruction N gave". Where paths meet, only the cells in the
 * result's slice are kept, so the states stay few. A test of a constant goes one way only; that is
 * how `if (ret)` in clean-up code is known to decide nothing.
 */
#include "flow/state_graph.h"

#include "base/map.h"

enum {
	MAX_NODES = 1 << 18,
	MAX_FOLDS = 3,
};

/* What is known of the last comparison. Has no padding. */
struct flags_state {
	struct abstract_value left;
	uint64_t right;
	uint16_t operation; /* COMPARE, TEST, or OTHER if the operands are not known */
	uint8_t size;
	bool is_logical;
	uint32_t known; /* 1 + a relation that holds, or 0 */
};

struct abstract_state {
	struct abstract_value cells[CELL_COUNT];
	struct flags_state flags;
	uint32_t refuted; /* by the branch just taken, as in struct state_edge */
};

/* A state's identity. Only the first `count` cells belong to it. */
struct key {
	uint32_t node, count;
	struct flags_state flags;
	struct cell_value held[CELL_COUNT];
};

struct explorer {
	struct arena *arena;
	const struct cfg *cfg;
	const struct slice *slice;
	struct state_graph *graph;
	struct map states;
	VEC(const struct key *) keys; /* by state; NULL for an exit */
};

static uint64_t low_bytes(uint64_t bits, unsigned size)
{
	return size < 8 ? bits & ((UINT64_C(1) << 8 * size) - 1) : bits;
}

static int64_t with_sign(uint64_t bits, unsigned size)
{
	return size && size < 8 ? (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size)
				: (int64_t)bits;
}

int64_t wanted_normalise(const struct return_range *wanted, uint64_t bits)
{
	return with_sign(bits, wanted->size ?: bits >> 32 ? 8 : 4);
}

int64_t constant_result(const struct return_range *wanted, const struct abstract_value *value)
{
	return wanted_normalise(wanted, low_bytes(value->bits, value->size));
}

static uint32_t origin_of(const struct explorer *explorer, const struct cfg_node *node)
{
	return cfg_node_index(explorer->cfg, node) + 1;
}

static struct abstract_value made_by(const struct explorer *explorer, const struct cfg_node *node)
{
	return (struct abstract_value){ .kind = ABSTRACT_OPAQUE,
					.origin = origin_of(explorer, node) };
}

static struct abstract_value read_operand(const struct explorer *explorer,
					  const struct abstract_state *machine,
					  const struct cfg_node *node,
					  const struct operand *operand)
{
	int cell = slice_cell(explorer->slice, node, operand);

	if (operand->kind == OPERAND_CONSTANT)
		return (struct abstract_value){ operand->value, origin_of(explorer, node),
						ABSTRACT_CONSTANT, 8 };
	if (cell == NO_CELL)
		return made_by(explorer, node);

	struct abstract_value value = machine->cells[cell];

	if (value.kind == ABSTRACT_CONSTANT && value.size < operand->size)
		return made_by(explorer, node);
	/* A slot that nothing is known to have stored into. */
	if (value.kind == ABSTRACT_OPAQUE && !value.origin && cell >= FIRST_SLOT_CELL &&
	    explorer->slice->slots[cell - FIRST_SLOT_CELL] < 0)
		return made_by(explorer, node);
	if (value.kind == ABSTRACT_CONSTANT)
		value.bits = low_bytes(value.bits, operand->size);
	return value;
}

static void write_result(const struct explorer *explorer, struct abstract_state *machine,
			 const struct cfg_node *node, struct abstract_value value)
{
	const struct operand *to = &node->instruction.to;
	int cell = slice_cell(explorer->slice, node, to);

	if (cell == NO_CELL)
		return;

	const struct abstract_value *old = &machine->cells[cell];

	if (value.kind == ABSTRACT_CONSTANT) {
		value.bits = low_bytes(value.bits, to->size);
		value.size = to->kind == OPERAND_REGISTER && !to->partial ? 8 : MIN(to->size, 8);
		if (to->partial && old->kind == ABSTRACT_CONSTANT && old->size > to->size) {
			value.bits |= old->bits - low_bytes(old->bits, to->size);
			value.size = old->size;
		}
	}
	machine->cells[cell] = value;
}

static uint64_t calculate(enum operation operation, uint64_t left, uint64_t right, unsigned size)
{
	unsigned distance = right & (size == 8 ? 63 : 31);

	switch (operation) {
	case OPERATION_ADD:
		return left + right;
	case OPERATION_SUBTRACT:
		return left - right;
	case OPERATION_MULTIPLY:
		return left * right;
	case OPERATION_AND:
		return left & right;
	case OPERATION_OR:
		return left | right;
	case OPERATION_XOR:
		return left ^ right;
	case OPERATION_SHIFT_LEFT:
		return left << distance;
	case OPERATION_SHIFT_RIGHT:
		return left >> distance;
	default:
		return with_sign(left, size) >> distance;
	}
}

static struct abstract_value arithmetic(const struct explorer *explorer,
					const struct abstract_state *machine,
					const struct cfg_node *node)
{
	const struct instruction *instruction = &node->instruction;
	struct operand narrowed = instruction->left;

	narrowed.size = MIN(narrowed.size, instruction->to.size);

	struct abstract_value left = read_operand(explorer, machine, node, &narrowed);
	struct abstract_value right = read_operand(explorer, machine, node, &instruction->right);
	unsigned folds = left.folds + right.folds + 1;

	if (left.kind != ABSTRACT_CONSTANT || right.kind != ABSTRACT_CONSTANT || folds > MAX_FOLDS)
		return made_by(explorer, node);
	return (struct abstract_value){ calculate(instruction->operation, left.bits, right.bits,
						  instruction->to.size),
					origin_of(explorer, node), ABSTRACT_CONSTANT, 8, folds };
}

static struct abstract_value copy(const struct explorer *explorer,
				  const struct abstract_state *machine, const struct cfg_node *node,
				  const struct operand *from)
{
	struct abstract_value value = read_operand(explorer, machine, node, from);

	if (node->instruction.operation == OPERATION_EXTEND)
		value.bits = with_sign(value.bits, from->size);
	return value;
}

static void compare(const struct explorer *explorer, struct abstract_state *machine,
		    const struct cfg_node *node)
{
	const struct instruction *instruction = &node->instruction;
	struct abstract_value right = read_operand(explorer, machine, node, &instruction->right);

	machine->flags = (struct flags_state){ 0 };
	if (right.kind == ABSTRACT_CONSTANT)
		machine->flags = (struct flags_state){
			read_operand(explorer, machine, node, &instruction->left), right.bits,
			instruction->operation, instruction->left.size, instruction->is_logical
		};
}

/* Applies an instruction. A SELECT with DIRECTION_ANY counts as a computation. */
static void execute(const struct explorer *explorer, struct abstract_state *machine,
		    const struct cfg_node *node, enum direction direction)
{
	const struct instruction *instruction = &node->instruction;
	enum operation operation = instruction->operation;
	cell_set changed = slice_changed(explorer->slice, node) | slice_lent(explorer->slice, node);
	struct abstract_value result = made_by(explorer, node);
	int to = slice_cell(explorer->slice, node, &instruction->to);

	for (int cell = 0; cell < CELL_COUNT; cell++) {
		if (machine->cells[cell].kind == ABSTRACT_OPAQUE &&
		    machine->cells[cell].origin == result.origin)
			machine->cells[cell].is_stale = true;
	}
	if (operation == OPERATION_MOVE || operation == OPERATION_EXTEND)
		result = copy(explorer, machine, node, &instruction->left);
	else if (operation == OPERATION_SELECT && direction != DIRECTION_ANY)
		result = copy(explorer, machine, node,
			      direction == DIRECTION_TAKEN ? &instruction->left
							   : &instruction->right);
	else if (operation >= OPERATION_ADD && operation <= OPERATION_SHIFT_SIGNED)
		result = arithmetic(explorer, machine, node);
	if (changed >> FLAGS_CELL & 1)
		machine->flags = (struct flags_state){ 0 };
	if (instruction->tests_result)
		machine->flags =
			(struct flags_state){ result, 0, OPERATION_COMPARE, instruction->to.size };
	if (instruction_compares(instruction) && instruction->sets_flags)
		compare(explorer, machine, node);
	for (int cell = 0; cell < CELL_COUNT; cell++) {
		if (changed >> cell & 1 && cell != to && cell != FLAGS_CELL)
			machine->cells[cell] = made_by(explorer, node);
		/* What a callee stores in a slot is another value than its result. */
		if (changed >> cell & 1 && cell != to && cell >= FIRST_SLOT_CELL &&
		    cell != FLAGS_CELL)
			machine->cells[cell].bits = cell;
	}
	write_result(explorer, machine, node, result);
}

static bool relates(const struct flags_state *comparison, enum relation relation, uint64_t left)
{
	unsigned size = comparison->size;
	uint64_t right = comparison->right;
	bool holds;

	if (comparison->operation == OPERATION_TEST) {
		left &= right;
		right = 0;
	}
	switch (relation & ~1) {
	case RELATION_EQUAL:
		holds = !low_bytes(left ^ right, size);
		break;
	case RELATION_LESS:
		holds = with_sign(left, size) < with_sign(right, size);
		break;
	case RELATION_GREATER:
		holds = with_sign(left, size) > with_sign(right, size);
		break;
	case RELATION_BELOW:
		holds = low_bytes(left, size) < low_bytes(right, size);
		break;
	case RELATION_ABOVE:
		holds = low_bytes(left, size) > low_bytes(right, size);
		break;
	default:
		holds = with_sign(left - right, size) < 0;
	}
	return holds != (relation & 1);
}

/* A range that is wider than the error numbers is too long to try, and may hold anything. */
static bool wanted_may_relate(const struct return_range *wanted,
			      const struct flags_state *comparison, enum relation relation)
{
	for (int64_t value = wanted->low;; value++) {
		if (relates(comparison, relation, value) ||
		    (uint64_t)value - wanted->low > MAX_ERRNO)
			return true;
		if (value == wanted->high)
			return false;
	}
}

static bool is_same_opaque(const struct abstract_value *a, const struct abstract_value *b)
{
	return a->kind == ABSTRACT_OPAQUE && b->kind == ABSTRACT_OPAQUE && a->origin == b->origin &&
	       a->bits == b->bits && a->origin && !a->is_stale && !b->is_stale;
}

/* Refines the state by assuming a branch direction. False if that direction is infeasible. */
static bool assume(const struct explorer *explorer, struct abstract_state *machine,
		   const struct cfg_node *node, enum direction direction)
{
	struct flags_state *flags = &machine->flags;
	enum relation relation = node->instruction.condition.relation;

	if (relation == RELATION_OTHER)
		return true;
	relation ^= direction == DIRECTION_NOT_TAKEN;
	if (flags->known == 1 + (relation ^ 1))
		return false;
	flags->known = 1 + relation;
	if (flags->is_logical && relation >= RELATION_LESS && relation < RELATION_BELOW)
		relation += RELATION_BELOW - RELATION_LESS;
	if (flags->operation == OPERATION_OTHER ||
	    (flags->operation == OPERATION_TEST && flags->is_logical && relation >= RELATION_LESS))
		return true;
	if (flags->left.kind == ABSTRACT_CONSTANT)
		return relates(flags, relation, flags->left.bits);
	if (flags->left.kind != ABSTRACT_OPAQUE ||
	    wanted_may_relate(&explorer->graph->wanted, flags, relation))
		return true;
	machine->refuted = flags->left.is_stale || flags->left.bits ? 0 : flags->left.origin;
	for (int cell = 0; cell < CELL_COUNT; cell++) {
		if (is_same_opaque(&machine->cells[cell], &flags->left))
			machine->cells[cell] = (struct abstract_value){ 0 };
	}
	return true;
}

/* Builds the state's key, dropping the cells that are dead from here on. */
static void make_key(const struct explorer *explorer, const struct abstract_state *machine,
		     const struct cfg_node *node, struct key *key)
{
	const struct liveness *live = &explorer->slice->before[cfg_node_index(explorer->cfg, node)];
	bool holds_compared = machine->flags.left.kind == ABSTRACT_CONSTANT;

	key->node = cfg_node_index(explorer->cfg, node);
	key->count = 0;
	for (int cell = 0; cell < CELL_COUNT; cell++) {
		struct abstract_value value = machine->cells[cell];
		bool is_copied = live->copied >> cell & 1;

		if (!value.kind ||
		    !(is_copied || (live->folded >> cell & 1 && value.kind == ABSTRACT_CONSTANT)))
			continue;
		if (value.kind == ABSTRACT_CONSTANT &&
		    !(is_copied && wanted_holds(&explorer->graph->wanted,
						constant_result(&explorer->graph->wanted, &value))))
			value.origin = 0;
		holds_compared |= is_same_opaque(&value, &machine->flags.left);
		key->held[key->count++] = (struct cell_value){ cell, value };
	}
	key->flags = (struct flags_state){ 0 };
	if (live->folded >> FLAGS_CELL & 1)
		key->flags = holds_compared ? machine->flags
					    : (struct flags_state){ .known = machine->flags.known };
}

static size_t key_size(const struct key *key)
{
	return offsetof(struct key, held) + key->count * sizeof(key->held[0]);
}

static struct state_node *add_state(struct explorer *explorer, const struct key *key)
{
	struct state_node *state =
		ARENA_NEW(explorer->arena, struct state_node, .index = explorer->keys.count);

	vec_push_in(explorer->arena, &explorer->graph->states, state);
	vec_push(&explorer->keys, key);
	return state;
}

static struct state_node *node_at(struct explorer *explorer, const struct abstract_state *machine,
				  const struct cfg_node *node)
{
	struct key key;

	make_key(explorer, machine, node, &key);

	void **slot = map_slot(&explorer->states, &key, key_size(&key));

	if (!*slot) {
		struct state_node *state =
			add_state(explorer, arena_copy(explorer->arena, &key, key_size(&key)));

		state->first = node;
		state->returnable = explorer->slice->before[key.node].copied;
		*slot = state;
	}
	return *slot;
}

static struct state_node *exit_at(struct explorer *explorer, const struct abstract_state *machine,
				  const struct cfg_node *node)
{
	struct state_node *state = add_state(explorer, NULL);

	state->is_exit = true;
	state->last = node;
	state->result = node->exit == EXIT_TAIL_CALL
				? made_by(explorer, node)
				: machine->cells[explorer->cfg->decoder->result_register];
	return state;
}

static void add_edge(struct explorer *explorer, struct state_node *from, struct state_node *to,
		     struct state_edge edge)
{
	edge.to = to;
	vec_push_in(explorer->arena, &from->edges, edge);
	vec_push_in(explorer->arena, &to->sources, from);
}

static void go_on(struct explorer *explorer, struct state_node *state,
		  struct abstract_state machine, enum direction direction)
{
	const struct cfg_node *node = state->last;
	bool is_branch = instruction_is_branch(&node->instruction);
	bool decides_alone = is_branch && instruction_compares(&node->instruction);
	struct flags_state flags = machine.flags;

	if (decides_alone)
		compare(explorer, &machine, node);
	if (direction != DIRECTION_ANY && !assume(explorer, &machine, node, direction))
		return;
	if (decides_alone)
		machine.flags = flags;
	execute(explorer, &machine, node, direction);

	struct state_edge edge = { NULL, direction, machine.refuted };

	if (direction != DIRECTION_NOT_TAKEN && node->exit)
		add_edge(explorer, state, exit_at(explorer, &machine, node), edge);
	for (size_t i = 0; direction != DIRECTION_NOT_TAKEN && i < node->jumps_to.count; i++)
		add_edge(explorer, state, node_at(explorer, &machine, node->jumps_to.items[i]),
			 edge);
	if (node->next && !(is_branch && direction == DIRECTION_TAKEN))
		add_edge(explorer, state, node_at(explorer, &machine, node->next), edge);
}

static bool branches(const struct explorer *explorer, const struct cfg_node *node)
{
	int cell = slice_cell(explorer->slice, node, &node->instruction.to);

	if (node->instruction.operation != OPERATION_SELECT)
		return instruction_is_branch(&node->instruction);
	if (!node->next || cell == NO_CELL)
		return false;

	const struct liveness *live =
		&explorer->slice->before[cfg_node_index(explorer->cfg, node->next)];

	return (live->copied | live->folded) >> cell & 1;
}

static void expand(struct explorer *explorer, struct state_node *state, const struct key *key)
{
	struct abstract_state machine = { .flags = key->flags };
	const struct cfg_node *node = state->first;
	struct key at_end;

	for (uint32_t i = 0; i < key->count; i++)
		machine.cells[key->held[i].cell] = key->held[i].value;
	for (; node->next && !node->next->is_jumped_to && !branches(explorer, node);
	     node = node->next)
		execute(explorer, &machine, node, DIRECTION_ANY);
	state->last = node;
	make_key(explorer, &machine, node, &at_end);
	state->held = arena_copy(explorer->arena, at_end.held, at_end.count * sizeof(*at_end.held));
	state->held_count = at_end.count;
	if (branches(explorer, node)) {
		go_on(explorer, state, machine, DIRECTION_TAKEN);
		go_on(explorer, state, machine, DIRECTION_NOT_TAKEN);
	} else {
		go_on(explorer, state, machine, DIRECTION_ANY);
	}
}

struct error *explore_states(struct arena *arena, const struct cfg *cfg, struct state_graph *graph)
{
	struct explorer explorer = { arena, cfg, slice_result(arena, cfg), graph };
	struct abstract_state at_entry = { 0 };

	for (int cell = 0; cell < CELL_COUNT; cell++)
		at_entry.cells[cell].kind = ABSTRACT_OPAQUE;
	node_at(&explorer, &at_entry, cfg->nodes.items);
	for (size_t i = 0; i < graph->states.count && graph->states.count <= MAX_NODES; i++) {
		if (explorer.keys.items[i])
			expand(&explorer, graph->states.items[i], explorer.keys.items[i]);
	}
	map_free(&explorer.states);
	vec_free(&explorer.keys);
	if (graph->states.count > MAX_NODES)
		return error_new("%s is too intricate: its result can stand in more than %d ways",
				 cfg->pieces.items[0].name, MAX_NODES);
	return NULL;
}

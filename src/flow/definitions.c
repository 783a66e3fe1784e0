#include "flow/definitions.h"

#include "base/map.h"
#include "flow/state_graph.h"

/* A register or a stack slot, just before an instruction. Has no padding. */
struct holder_at {
	uint32_t node;
	int32_t reg;  /* or NOT_A_REGISTER */
	int64_t slot; /* its offset from the entry's sp */
};

typedef VEC(const struct cfg_node *) predecessor_list;

struct definition_search {
	const struct cfg *cfg;
	definition_list *definitions;
	predecessor_list *predecessors; /* by node */
	struct map seen;
	VEC(struct holder_at) pending;
	struct arena arena;
};

static void find_predecessors(struct definition_search *search)
{
	const struct cfg *cfg = search->cfg;

	search->predecessors =
		arena_array(&search->arena, cfg->nodes.count, sizeof(predecessor_list));
	vec_for_each(node, &cfg->nodes) {
		for (size_t i = 0; node->is_reached && i <= node->jumps_to.count; i++) {
			const struct cfg_node *to = successor(node, i);

			if (to)
				vec_push_in(&search->arena,
					    &search->predecessors[cfg_node_index(cfg, to)], node);
		}
	}
}

static void seek(struct definition_search *search, const struct cfg_node *node, int reg,
		 int64_t slot)
{
	struct holder_at holder = { cfg_node_index(search->cfg, node), reg, slot };
	void **seen = map_slot(&search->seen, &holder, sizeof(holder));

	if (!*seen)
		vec_push_in(&search->arena, &search->pending, holder);
	*seen = search;
}

static void seek_registers(struct definition_search *search, const struct cfg_node *node,
			   uint32_t registers)
{
	for (; registers; registers &= registers - 1)
		seek(search, node, __builtin_ctz(registers), 0);
}

static void add(struct definition_search *search, struct definition definition)
{
	vec_for_each(known, search->definitions) {
		if (known->node == definition.node && known->kind == definition.kind)
			return;
	}
	vec_push(search->definitions, definition);
}

bool operand_is_on_stack(const struct cfg *cfg, const struct cfg_node *node,
			 const struct operand *operand)
{
	return operand->kind == OPERAND_MEMORY &&
	       slot_position(cfg, node, operand) != UNKNOWN_OFFSET;
}

const struct operand *instruction_loaded(const struct instruction *instruction)
{
	if (instruction->control != CONTROL_NEXT || !instruction->writes)
		return NULL;
	if (instruction->left.kind == OPERAND_MEMORY)
		return &instruction->left;
	return instruction->to.kind == OPERAND_MEMORY && instruction->operation == OPERATION_OTHER
		       ? &instruction->to
		       : NULL;
}

static uint32_t value_register(const struct operand *operand)
{
	return operand->kind == OPERAND_REGISTER ? operand_registers(operand) : 0;
}

uint32_t instruction_inputs(const struct instruction *instruction)
{
	if (instruction->operation != OPERATION_OTHER)
		return value_register(&instruction->left) | value_register(&instruction->right);
	return instruction->reads &
	       ~(instruction->to.kind == OPERAND_MEMORY ? operand_registers(&instruction->to) : 0);
}

/* The instruction has written the value that is sought. */
static void take_writer(struct definition_search *search, const struct cfg_node *node)
{
	const struct instruction *instruction = &node->instruction;
	const struct operand *loaded = instruction_loaded(instruction);

	if (loaded && operand_is_on_stack(search->cfg, node, loaded))
		seek(search, node, NOT_A_REGISTER, slot_position(search->cfg, node, loaded));
	else if (loaded)
		add(search, (struct definition){ DEFINED_BY_LOAD, node });
	else if (instruction->operation == OPERATION_MOVE &&
		 instruction->left.kind == OPERAND_CONSTANT)
		add(search,
		    (struct definition){ DEFINED_AS_CONSTANT, node, instruction->left.value });
	if (!loaded || instruction->operation != OPERATION_OTHER)
		seek_registers(search, node, instruction_inputs(instruction));
}

static bool writes(const struct cfg *cfg, const struct cfg_node *node, struct holder_at holder)
{
	const struct operand *to = &node->instruction.to;

	if (holder.reg != NOT_A_REGISTER)
		return node->instruction.writes >> holder.reg & 1;
	return to->kind == OPERAND_MEMORY && slot_position(cfg, node, to) == holder.slot;
}

static void step_back(struct definition_search *search, struct holder_at holder)
{
	const struct cfg *cfg = search->cfg;

	if (!holder.node && holder.reg != NOT_A_REGISTER)
		add(search, (struct definition){ DEFINED_BY_CALLER, cfg->nodes.items });
	vec_for_each(each, &search->predecessors[holder.node]) {
		const struct cfg_node *node = *each;

		if (node->instruction.control == CONTROL_CALL && !node->keeps_result &&
		    holder.reg == cfg->decoder->result_register)
			add(search, (struct definition){ DEFINED_BY_CALL, node });
		else if (writes(cfg, node, holder))
			take_writer(search, node);
		else
			seek(search, node, holder.reg, holder.slot);
	}
}

void find_definitions(const struct cfg *cfg, const struct cfg_node *node, uint32_t registers,
		      definition_list *definitions)
{
	struct definition_search search = { cfg, definitions };

	find_predecessors(&search);
	seek_registers(&search, node, registers);
	while (search.pending.count)
		step_back(&search, vec_pop(&search.pending));
	map_free(&search.seen);
	arena_free(&search.arena);
}

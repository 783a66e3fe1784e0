#include "command/why/stores.h"

#include "base/progress.h"
#include "flow/definitions.h"
#include "probe/provider/fbt.h"

enum {
	MOST_STORES = 150,
	LONG_DISPLACEMENT = 128, /* from which x86 spends four bytes on it */
};

struct store_finder {
	struct why_plan *plan;
	const struct instruction *load; /* NULL to take stores at any place outside the stack */
	int64_t value;
	enum store_search search;
	value_probe_list *stores;
	struct map visited;
};

bool has_plain_address(const struct instruction *instruction, const struct operand *memory)
{
	return memory->kind == OPERAND_MEMORY &&
	       (memory->size == sizeof(int32_t) || memory->size == sizeof(int64_t)) &&
	       (memory->reg != NOT_A_REGISTER || instruction->reference);
}

struct operand stored_operand(const struct insn_ref *insn)
{
	const struct instruction *instruction = &insn->node->instruction;
	uint32_t inputs = instruction_inputs(instruction);

	if (!has_plain_address(instruction, &instruction->to) || instruction->stack_change)
		return (struct operand){ OPERAND_NONE };
	if (instruction->operation == OPERATION_MOVE && instruction->left.kind != OPERAND_MEMORY)
		return instruction->left;

	/* An exchange stores its one input; cmpxchg also reads the register that it writes. */
	if (inputs & (inputs - 1))
		inputs &= ~instruction->writes;
	if (instruction->operation != OPERATION_OTHER || !instruction->writes ||
	    __builtin_popcount(inputs) != 1)
		return (struct operand){ OPERAND_NONE };
	return (struct operand){ OPERAND_REGISTER, instruction->to.size,
				 .reg = (int16_t)__builtin_ctz(inputs) };
}

static bool is_the_error(const struct store_finder *finder, int64_t constant)
{
	return llabs((int32_t)constant) == llabs(finder->value);
}

/* A stack slot is of interest only for what is made here: most hold spilled arguments. */
static bool may_store_error(const struct store_finder *finder, const struct insn_ref *insn,
			    bool is_on_stack)
{
	struct operand source = stored_operand(insn);
	AUTO_VEC definition_list definitions = { 0 };

	if (source.kind == OPERAND_CONSTANT)
		return is_the_error(finder, source.value);
	if (source.kind == OPERAND_REGISTER)
		find_definitions(insn->function->cfg, insn->node, operand_registers(&source),
				 &definitions);
	vec_for_each(definition, &definitions) {
		if (definition->kind == DEFINED_AS_CONSTANT
			    ? is_the_error(finder, definition->value)
			    : finder->search != STORES_OF_CONSTANT &&
				      (!is_on_stack || definition->kind == DEFINED_BY_CALL))
			return true;
	}
	return false;
}

static bool is_same_member(const struct instruction *load, const struct instruction *store)
{
	const struct operand *loaded = instruction_loaded(load);

	return load->reference == store->reference &&
	       (load->reference || loaded->value == store->to.value);
}

/* `may_own_it`: the memory may be a variable of this function, which passed on its address. */
static void search_function(struct store_finder *finder, const struct code_function *function,
			    bool may_own_it)
{
	void **visited = map_slot(&finder->visited, (const void *)&function, sizeof(void *));

	if (*visited || !function || fbt_is_unsafe(function->symbol->name))
		return;
	*visited = finder;
	vec_for_each(node, &function->cfg->nodes) {
		struct insn_ref insn = { function, node };

		if (node->instruction.to.kind != OPERAND_MEMORY || cfg_node_hazard(node, true) ||
		    finder->stores->count == MOST_STORES)
			continue;

		bool is_on_stack = operand_is_on_stack(function->cfg, node, &node->instruction.to);

		if ((is_on_stack
			     ? may_own_it
			     : !finder->load || is_same_member(finder->load, &node->instruction)) &&
		    may_store_error(finder, &insn, is_on_stack))
			vec_push_in(&finder->plan->arena, finder->stores,
				    plan_value_probe(finder->plan,
						     (struct value_probe){ VALUE_STORE, insn }));
	}
}

static void search_callees(struct store_finder *finder, const struct code_function *function)
{
	vec_for_each(node, &function->cfg->nodes)
		search_function(finder,
				inspected_program_callee(finder->plan->inspected,
							 &(struct insn_ref){ function, node }),
				false);
}

/* Decoding the whole kernel is slow, so take only functions that hold the displacement's bytes. */
static void search_module(struct store_finder *finder, struct code_module *module)
{
	const struct symbol_table *table = module->symbols;
	int32_t displacement = (int32_t)instruction_loaded(finder->load)->value;
	CLEANUP(text_free) struct text code = { 0 };
	CLEANUP(progress_end)
	struct progress progress = progress_begin("looking for stores", table->symbols.count);

	vec_for_each(symbol, &table->symbols) {
		const struct code_function *function = NULL;

		if (symbol->kind != SYMBOL_FUNCTION)
			continue;
		code.length = 0;

		struct error *error = module->ops->read(
			module, symbol->address, text_extend(&code, symbol->size), symbol->size);

		if (!error && memmem(code.bytes, code.length, &displacement, sizeof(displacement)))
			error = code_module_function(module, symbol, &function);
		error_free(error);
		search_function(finder, function, false);
		progress_reach(&progress, symbol - table->symbols.items);
	}
}

static void search_kernel(struct store_finder *finder)
{
	const code_module_list *modules;

	if (finder->load->reference || instruction_loaded(finder->load)->value < LONG_DISPLACEMENT)
		return;
	error_free(kernel_code_modules(finder->plan->inspected->kernel, &modules));
	vec_for_each(module, modules)
		search_module(finder, *module);
}

const value_probe_list *stores_find(struct why_plan *plan, const struct store_query *query,
				    enum store_search search)
{
	uintptr_t key[] = { (uintptr_t)query->load.node, (uintptr_t)query->value, search };
	void **slot = map_slot(&plan->store_searches, key, sizeof(key));

	if (*slot)
		return *slot;
	*slot = arena_alloc(&plan->arena, sizeof(value_probe_list));

	struct store_finder finder = { plan, &query->load.node->instruction, query->value, search,
				       *slot };

	if (search == STORES_NEAR) {
		vec_for_each(function, query->near)
			search_function(&finder, *function, true);
		vec_for_each(function, query->near)
			search_callees(&finder, *function);
	} else {
		search_kernel(&finder);
	}
	map_free(&finder.visited);
	return finder.stores;
}

void stores_through_pointers(struct why_plan *plan, const struct code_function *function,
			     int64_t value, value_probe_list *stores)
{
	struct store_finder finder = { plan, NULL, value, STORES_NEAR, stores };

	search_function(&finder, function, false);
	map_free(&finder.visited);
}

/*
 * Follows an error that was not simply returned by a callee: it was stored and loaded, negated,
 * translated, or passed as an argument. The code gives the instructions that may have made it, and
 * value probes show which one did.
 */
#include "command/why/chain.h"
#include "flow/definitions.h"

enum {
	NEAR_LEVELS = 4 /* of the chain, in whose functions a store is sought first */
};

static const struct chain_step end = { STEP_END };

static bool is_same_error(int64_t a, int64_t b)
{
	return llabs(a) == llabs(b);
}

/* Requests the probe, and gives its last hit before the step, or NULL. */
static const struct trail_entry *last_hit(struct chain_builder *builder,
					  const struct chain_step *step, enum value_probe_kind kind,
					  const struct cfg_node *node)
{
	struct value_probe *probe = plan_value_probe(
		builder->plan, (struct value_probe){ kind, { step->insn.function, node } });

	if (!value_probe_site(probe).node || cfg_node_hazard(value_probe_site(probe).node, true))
		return NULL;
	chain_require(builder, &probe->arming);
	for (size_t i = step->before; i--;) {
		const struct trail_entry *hit = &builder->trail->entries.items[i];

		if (hit->probe == probe &&
		    (kind == VALUE_REACHED || is_same_error(hit->value, step->value)))
			return hit;
	}
	return NULL;
}

/* What shows that a definition made the value. The one with the latest `order` did. */
struct evidence {
	const struct definition *definition;
	const struct trail_entry *order, *last;
	uint64_t callee;
};

/* Other paths may join right after the call, so the call itself must have come before. */
static struct evidence evidence_of_call(struct chain_builder *builder,
					const struct chain_step *step,
					const struct definition *definition)
{
	const struct trail_entry *call = last_hit(builder, step, VALUE_REACHED, definition->node);
	const struct trail_entry *result = last_hit(builder, step, VALUE_RESULT, definition->node);
	const struct trail_entry *bulk = bulk_return_to(builder, step, definition->node);

	if (call && result && result > call)
		return (struct evidence){ definition, call, result, call->address };
	return bulk ? (struct evidence){ definition, bulk, bulk, bulk->address }
		    : (struct evidence){ 0 };
}

static bool loads_plainly(const struct cfg_node *node)
{
	return has_plain_address(&node->instruction, instruction_loaded(&node->instruction));
}

static struct evidence evidence_of(struct chain_builder *builder, const struct chain_step *step,
				   const struct definition *definition)
{
	if (definition->kind == DEFINED_BY_CALL)
		return evidence_of_call(builder, step, definition);

	const struct trail_entry *hit = NULL;

	if (definition->kind == DEFINED_BY_LOAD && loads_plainly(definition->node))
		hit = last_hit(builder, step, VALUE_LOAD, definition->node);
	else if (definition->kind == DEFINED_AS_CONSTANT &&
		 is_same_error((int32_t)definition->value, step->value))
		hit = last_hit(builder, step, VALUE_REACHED, definition->node);
	return (struct evidence){ definition, hit, hit };
}

static void add_insn_level(struct chain_builder *builder, const struct chain_step *step,
			   enum level_kind kind, const char *words)
{
	CLEANUP(text_free) struct text decision = { 0 };

	text_puts(&decision, words);
	why_print_insn(&decision, builder->plan, &step->insn);
	chain_add(builder,
		  (struct chain_level){ kind, step->insn, step->value,
					why_insn_position(&step->insn) },
		  &decision);
}

static const char *unseen_place(const struct chain_builder *builder)
{
	return builder->chain->is_unfinished ? "at a place that was not watched"
					     : "at a place that Dowse could not find";
}

struct chain_step follow_definitions(struct chain_builder *builder, struct chain_step step)
{
	AUTO_VEC definition_list definitions = { 0 };
	struct evidence best = { 0 };

	find_definitions(step.insn.function->cfg, step.insn.node, step.registers, &definitions);
	vec_for_each(definition, &definitions) {
		struct evidence evidence = evidence_of(builder, &step, definition);

		if (evidence.order && (!best.order || evidence.order > best.order))
			best = evidence;
	}
	if (!best.order) {
		if (builder->chain->levels.count &&
		    vec_last(&builder->chain->levels).kind == LEVEL_LOAD)
			chain_remark(builder, "it was decided earlier, %s\n",
				     unseen_place(builder));
		return end;
	}
	step.insn.node = best.definition->node;
	if (best.definition->kind == DEFINED_AS_CONSTANT) {
		step.value = (int32_t)best.definition->value;
		add_insn_level(builder, &step, LEVEL_SET, "the error was set at ");
		return end;
	}
	step.before = chain_index(builder, best.last) + 1;
	step.value = best.last->value;
	if (best.definition->kind == DEFINED_BY_LOAD) {
		add_insn_level(builder, &step, LEVEL_LOAD, "the error was loaded at ");
		step.kind = STEP_LOAD;
		return step;
	}
	add_insn_level(builder, &step, LEVEL_CALL, "the error came from the call at ");
	return chain_descend(builder, step,
			     inspected_program_callee(builder->plan->inspected, &step.insn)
				     ?: chain_function_at(builder, best.callee));
}

static bool require_all(struct chain_builder *builder, const value_probe_list *probes)
{
	bool is_complete = true;

	vec_for_each(probe, probes)
		is_complete &= chain_require(builder, &(*probe)->arming) ||
			       (*probe)->arming.state == ARMING_REFUSED;
	return is_complete;
}

static bool is_store_of(const struct trail_entry *entry, int64_t value)
{
	return entry && entry->probe && entry->probe->kind == VALUE_STORE &&
	       is_same_error(entry->value, value);
}

/* The last store of the error at the load's address, in this thread or any other; or NULL. */
static const struct trail_entry *find_store(const struct chain_builder *builder,
					    const struct trail_entry *load, bool *is_own)
{
	const struct trail_entry *other =
		map_get(&builder->trails->stores, &load->address, sizeof(load->address));

	if (!is_store_of(other, load->value) || other->timestamp > load->timestamp)
		other = NULL;
	for (const struct trail_entry *own = load; own-- > builder->trail->entries.items;) {
		*is_own = is_store_of(own, load->value) && own->address == load->address &&
			  (!other || other->timestamp < own->timestamp);
		if (*is_own)
			return own;
	}
	return other;
}

static struct chain_step follow_store(struct chain_builder *builder, struct chain_step step,
				      const struct trail_entry *store, bool is_own)
{
	struct operand source = stored_operand(&store->probe->insn);
	CLEANUP(text_free) struct text callers = { 0 };

	step.insn = store->probe->insn;
	step.value = store->value;
	add_insn_level(builder, &step, LEVEL_STORE, "the error was stored at ");
	text_put_indented(&callers, "  ",
			  strchrnul(store->text, '\n') + !!strchr(store->text, '\n'));
	chain_remark(builder, "%scalled from\n%s", is_own ? "" : "that was outside this call, and ",
		     text_string(&callers));
	if (!is_own || source.kind != OPERAND_REGISTER)
		return end;
	step.kind = STEP_DEFINITIONS;
	step.registers = operand_registers(&source);
	step.before = chain_index(builder, store);
	return step;
}

static void list_near_functions(const struct chain *chain, function_list *near)
{
	for (size_t i = chain->levels.count; i-- && near->count < NEAR_LEVELS;)
		vec_push(near, chain->levels.items[i].insn.function);
}

struct chain_step follow_load(struct chain_builder *builder, struct chain_step step)
{
	AUTO_VEC function_list near = { 0 };
	struct store_query query = { step.insn, step.value, &near };
	const struct trail_entry *load = NULL, *store = NULL;
	bool is_own = false, has_looked = true;

	list_near_functions(builder->chain, &near);
	if (loads_plainly(step.insn.node))
		load = last_hit(builder, &step, VALUE_LOAD, step.insn.node);
	if (load)
		store = find_store(builder, load, &is_own);
	if (store)
		return follow_store(builder, step, store, is_own);
	for (enum store_search search = STORES_NEAR;
	     has_looked && search < (load ? STORE_SEARCH_COUNT : STORES_NEAR + 1) &&
	     loads_plainly(step.insn.node);
	     search++)
		has_looked = require_all(builder, stores_find(builder->plan, &query, search));
	chain_remark(builder, "it was decided earlier, and stored %s\n", unseen_place(builder));
	return end;
}

struct chain_step follow_pointer_result(struct chain_builder *builder, struct chain_step step)
{
	value_probe_list stores = { 0 };
	uintptr_t key[] = { (uintptr_t)step.insn.function, (uintptr_t)step.value };
	void **known = map_slot(&builder->plan->store_searches, key, sizeof(key));

	if (!*known) {
		stores_through_pointers(builder->plan, step.insn.function, step.value, &stores);
		*known = arena_copy(&builder->plan->arena, &stores, sizeof(stores));
	}
	require_all(builder, *known);
	for (size_t i = step.before; i--;) {
		const struct trail_entry *entry = &builder->trail->entries.items[i];

		if (is_store_of(entry, step.value) &&
		    entry->probe->insn.function == step.insn.function)
			return follow_store(builder, step, entry, true);
	}
	chain_remark(builder, "no verdict: %s was not seen to return it\n",
		     step.insn.function->symbol->name);
	return end;
}

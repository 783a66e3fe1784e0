/*
 * A function may have returned an error with no watch in it: its probes were not there yet, or the
 * kernel allows none. Its code may still leave only one cause. The returns in bulk show which
 * callee failed. And the calls that it made, which its callees report, show its path almost as
 * watches do.
 */
#include "command/why/chain.h"
#include "flow/select.h"
#include "probe/provider/fbt.h"

static const struct code_function *callee_at(const struct chain_builder *builder,
					     const struct chain_step *step,
					     const struct cfg_node *call)
{
	return inspected_program_callee(builder->plan->inspected,
					&(struct insn_ref){ step->insn.function, call });
}

static bool holds(const struct code_function *function, uint64_t address)
{
	return cfg_piece_around(function->cfg, address);
}

static bool is_probed_in_bulk(const struct chain_builder *builder,
			      const struct code_function *function)
{
	struct probe_name name = { "rawfbt", function->module->name, function->symbol->name,
				   "return" };
	probe_list probes = { 0 };

	error_free(catalog_match(builder->plan->catalog, &name, &probes));
	return probes.count;
}

static bool is_bulk_return(const struct trail_entry *entry, const struct chain_step *step)
{
	return entry->kind == ENTRY_BULK && entry->value == -llabs(step->value);
}

const struct trail_entry *bulk_return_before(const struct chain_builder *builder,
					     const struct chain_step *step)
{
	for (size_t i = step->before; i--;) {
		if (is_bulk_return(&builder->trail->entries.items[i], step))
			return &builder->trail->entries.items[i];
	}
	return NULL;
}

/* After a tail call, the return address is of no use. The callee returned last, then. */
const struct trail_entry *bulk_return_to(const struct chain_builder *builder,
					 const struct chain_step *step, const struct cfg_node *call)
{
	const struct code_function *callee = callee_at(builder, step, call);

	for (size_t i = step->before; i--;) {
		const struct trail_entry *entry = &builder->trail->entries.items[i];

		if (!is_bulk_return(entry, step))
			continue;
		if (!call->exit ? entry->return_address == instruction_end(&call->instruction)
		    : callee    ? holds(callee, entry->address)
				: i + 1 == step->before &&
				       !holds(step->insn.function, entry->return_address))
			return entry;
		if (callee && holds(callee, entry->return_address) &&
		    !is_probed_in_bulk(builder, callee))
			return entry;
	}
	return NULL;
}

static void skip_own_return(const struct chain_builder *builder, struct chain_step *step)
{
	for (size_t i = step->before; i--;) {
		const struct trail_entry *entry = &builder->trail->entries.items[i];

		if (is_bulk_return(entry, step) && holds(step->insn.function, entry->address)) {
			step->before = i;
			return;
		}
	}
}

static bool infer_from_bulk(struct chain_builder *builder, struct chain_step *step,
			    struct inference *inference)
{
	const struct outcome_analysis *analysis = step->traced->analysis;
	const struct trail_entry *last = NULL;
	const struct outcome *chosen = NULL;

	vec_for_each(outcome, &analysis->outcomes) {
		const struct trail_entry *entry =
			outcome->kind == OUTCOME_CALL
				? bulk_return_to(builder, step, outcome->origin)
				: NULL;

		if (entry && (!last || entry > last)) {
			last = entry;
			chosen = outcome;
		}
	}
	if (!last)
		return false;
	vec_push(&inference->causes, (struct return_cause){ chosen });
	inference->callee = chain_function_at(builder, last->address);
	inference->is_inferred = !analysis_passes_on(analysis, chosen);
	step->before = chain_index(builder, last) + 1;
	return true;
}

static bool is_ruled_out_by_bulk(const struct chain_builder *builder, const struct chain_step *step,
				 const struct outcome *outcome)
{
	if (!builder->trails->has_bulk || step->insn.function->module->is_awaited ||
	    outcome->kind != OUTCOME_CALL)
		return false;

	const struct code_function *callee = callee_at(builder, step, outcome->origin);

	return !callee || is_probed_in_bulk(builder, callee);
}

static void add_test(return_cause_list *causes, struct return_cause cause)
{
	vec_for_each(known, causes) {
		if (known->test.node == cause.test.node &&
		    known->test.direction == cause.test.direction)
			return;
	}
	vec_push(causes, cause);
}

/* The kernel may have skipped a return in bulk, so its absence is no proof. */
static void list_possible_causes(const struct chain_builder *builder, const struct chain_step *step,
				 struct inference *inference)
{
	vec_for_each(outcome, &step->traced->analysis->outcomes) {
		bool is_constant = outcome->kind == OUTCOME_CONSTANT;

		if (is_constant && outcome->value != step->value)
			continue;
		if (is_ruled_out_by_bulk(builder, step, outcome))
			inference->is_inferred = true;
		else if (!is_constant || !outcome->tests.count)
			vec_push(&inference->causes, (struct return_cause){ outcome });
		for (size_t i = 0; is_constant && i < outcome->tests.count; i++)
			add_test(&inference->causes,
				 (struct return_cause){ outcome, outcome->tests.items[i] });
	}
}

static struct value_probe *callee_probe(const struct chain_builder *builder,
					const struct chain_step *step, const struct cfg_node *node)
{
	const struct code_function *callee =
		node->instruction.control == CONTROL_CALL && node->is_reached
			? callee_at(builder, step, node)
			: NULL;
	struct insn_ref entry = callee && callee->cfg->nodes.count ? function_entry_insn(callee)
								   : (struct insn_ref){ 0 };

	if (!entry.node || cfg_node_hazard(entry.node, true) ||
	    fbt_is_unsafe(callee->symbol->name) ||
	    node->instruction.target != callee->symbol->address)
		return NULL;
	return plan_value_probe(builder->plan,
				(struct value_probe){ VALUE_CALLEE, entry, step->insn.function });
}

/* Returns whether every callee that takes a probe has had one throughout. */
static bool watch_calls(struct chain_builder *builder, const struct chain_step *step)
{
	AUTO_VEC VEC(const struct cfg_node *) calls = { 0 };
	bool is_complete = true;

	vec_for_each(node, &step->insn.function->cfg->nodes) {
		struct value_probe *probe = callee_probe(builder, step, node);

		if (probe && chain_require(builder, &probe->arming))
			vec_push(&calls, node);
		else if (probe)
			is_complete &= probe->arming.state == ARMING_REFUSED;
	}
	if (is_complete && !step->traced->is_seen_by_callees)
		analysis_watch_calls(step->traced->analysis, &builder->plan->arena, calls.items,
				     calls.count);
	step->traced->is_seen_by_callees |= is_complete;
	return is_complete;
}

/* A callee's own tail call has the same return address, and is told by its target. */
static void list_calls_made(const struct chain_builder *builder, const struct chain_step *step,
			    branch_edge_list *events)
{
	for (size_t i = 0; i < step->before; i++) {
		const struct trail_entry *hit = &builder->trail->entries.items[i];
		const struct cfg_node *call =
			hit->probe && hit->probe->caller == step->insn.function
				? cfg_node_around(step->insn.function->cfg, hit->address - 1)
				: NULL;

		if (call && call->instruction.target == hit->probe->insn.function->symbol->address)
			vec_push(events, (struct branch_edge){ call });
	}
}

/* Nothing shows where the last call of the function began, so the longest end that fits is it. */
static bool replay_calls(struct chain_builder *builder, const struct chain_step *step,
			 struct inference *inference)
{
	AUTO_VEC branch_edge_list events = { 0 };

	if (!watch_calls(builder, step))
		return false;
	list_calls_made(builder, step, &events);
	for (size_t first = 0; !inference->causes.count && first < MAX(events.count, 1); first++)
		analysis_explain(step->traced->analysis,
				 first ? events.items + first : events.items, events.count - first,
				 NULL, step->value, &inference->causes);
	return inference->is_seen = inference->causes.count;
}

void infer_causes(struct chain_builder *builder, struct chain_step *step,
		  struct inference *inference)
{
	const struct outcome_analysis *analysis = step->traced->analysis;
	bool is_wrapper =
		analysis->outcomes.count == 1 && analysis->outcomes.items->kind == OUTCOME_CALL;

	skip_own_return(builder, step);
	if (step->traced->arming.state == ARMING_REFUSED && !is_wrapper &&
	    !step->insn.function->module->is_awaited && replay_calls(builder, step, inference))
		return;
	if (infer_from_bulk(builder, step, inference))
		return;
	if (is_wrapper)
		vec_push(&inference->causes, (struct return_cause){ analysis->outcomes.items });
	else
		list_possible_causes(builder, step, inference);
}

/* Where the probes of one function go, and what they read. */
#include "base/progress.h"
#include "command/why/plan.h"
#include "probe/instruction.h"

/* Skips results that come from a callee: the call explains those, not the test after it. */
static const struct outcome *outcome_decided_by(const struct traced_function *traced,
						struct branch_edge branch)
{
	vec_for_each(outcome, &traced->analysis->outcomes) {
		if (outcome->kind != OUTCOME_CALL && branch_edge_list_has(&outcome->tests, branch))
			return outcome;
	}
	return NULL;
}

static void add_watch(struct why_plan *plan, struct traced_function *traced,
		      struct branch_watch watch)
{
	struct insn_ref insn = { traced->function, watch.branch.node };
	const struct outcome *outcome = outcome_decided_by(traced, watch.branch);
	struct inline_stack inlines;

	if (outcome) {
		inline_stack_of_test(&insn, outcome, &inlines);
		merged_tests_find(plan->sources, &insn, &inlines, &watch.merged);
		watched_values_find(&plan->arena, plan->catalog->types, plan->sources, &insn,
				    &inlines, &watch.merged, &watch.watched_values);
		if (outcome->kind == OUTCOME_CONSTANT && traced->function->module->is_live &&
		    traced->depth < plan->settings->depth)
			watched_values_add_result(&plan->arena, &insn, &watch.watched_values);
	}
	vec_push_in(&plan->arena, &traced->watches, watch);
}

/* The instruction just after a branch, if it takes a probe and has the same registers. */
static const struct cfg_node *landing_of(struct branch_edge edge, bool in_kernel)
{
	const struct cfg_node *branch = edge.node, *landing = branch->next;

	if (!instruction_is_branch(&branch->instruction) || branch->instruction.writes)
		return NULL;
	if (edge.direction == DIRECTION_TAKEN)
		landing = branch->jumps_to.count == 1 ? branch->jumps_to.items[0] : NULL;
	return landing && !cfg_node_hazard(landing, in_kernel) ? landing : NULL;
}

static void find_watches(struct why_plan *plan, struct traced_function *traced)
{
	bool in_kernel = traced->function->module->is_live;
	AUTO_VEC branch_edge_list unprobed = { 0 };

	vec_for_each(branch, &traced->analysis->watches) {
		if (cfg_node_hazard(branch->node, in_kernel) && landing_of(*branch, in_kernel))
			vec_push(&unprobed, *branch);
	}
	analysis_avoid_hazards(traced->analysis, &plan->arena, in_kernel);

	CLEANUP(progress_end)
	struct progress progress = progress_begin("finding the variables of each test",
						  traced->analysis->watches.count);

	vec_for_each(branch, &traced->analysis->watches) {
		add_watch(plan, traced, (struct branch_watch){ *branch });
		progress_reach(&progress, traced->watches.count);
	}
	vec_for_each(branch, &unprobed)
		add_watch(plan, traced,
			  (struct branch_watch){ *branch, landing_of(*branch, in_kernel) });
}

struct error *plan_probes(struct why_plan *plan, struct traced_function *traced)
{
	const struct code_function *function = traced->function;
	bool in_kernel = function->module->is_live;

	/* For a kernel's callee, the attachment will tell, which is quicker than a trial. */
	if (traced->is_root || !in_kernel || !function_entry_insn(function).node ||
	    cfg_node_hazard(function_entry_insn(function).node, true))
		traced->obstacle = function_probe_obstacle(function);
	if (traced->obstacle && traced->is_root)
		return error_new("%s cannot be probed: %s%s", function->symbol->name,
				 traced->obstacle,
				 in_kernel ? "; ask about its caller, or the failing command" : "");
	if (traced->obstacle) {
		traced->arming.state = ARMING_REFUSED;
		return NULL;
	}
	find_endings(&plan->arena, plan->inspected, function, &traced->endings);
	if (!traced->endings.count && traced->is_root)
		return error_new("%s has no return that can be probed", function->symbol->name);
	find_watches(plan, traced);
	return NULL;
}

const struct branch_watch *traced_watch(const struct traced_function *traced,
					struct branch_edge branch)
{
	vec_for_each(watch, &traced->watches) {
		if (watch->branch.node == branch.node &&
		    watch->branch.direction == branch.direction)
			return watch;
	}
	return NULL;
}

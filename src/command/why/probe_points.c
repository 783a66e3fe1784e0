/* Where the probes of one function go, and what they read. */
#include "command/why/plan.h"
#include "probe/instruction.h"

enum {
	MAX_TAIL_CALLEES = 16
};

static bool has_hazard(const struct insn_ref *insn)
{
	const char *hazard = cfg_node_hazard(insn->node, insn->function->module->is_live);

	if (hazard)
		notice("skipping %s: it is %s", insn_ref_name(insn), hazard);
	return hazard;
}

static void add_ending(struct why_plan *plan, struct traced_function *traced,
		       struct call_ending ending)
{
	if (ending.kind == ENDING_RETURNED || !has_hazard(&ending.insn))
		vec_push_in(&plan->arena, &traced->endings, ending);
}

/* A kretprobe can miss calls, so it is only for tail calls and returns that cannot be probed. */
static void find_kernel_endings(struct why_plan *plan, struct traced_function *traced)
{
	const struct code_function *function = traced->function;
	bool needs_return_probe = false;

	vec_for_each(node, &function->cfg->nodes) {
		if (node->exit == EXIT_RETURN && !cfg_node_hazard(node, true))
			add_ending(plan, traced,
				   (struct call_ending){ { function, node }, ENDING_RETURN });
		else
			needs_return_probe |= node->exit && node->is_reached;
	}
	if (needs_return_probe)
		add_ending(plan, traced,
			   (struct call_ending){ { function, function->cfg->nodes.items },
						 ENDING_RETURNED });
}

static bool is_listed(const function_list *functions, const struct code_function *function)
{
	vec_for_each(known, functions) {
		if (*known == function)
			return true;
	}
	return false;
}

/* A uretprobe would harm the process, so follow tail calls and probe their targets' returns. */
static void find_user_endings(struct why_plan *plan, struct traced_function *traced)
{
	function_list chain = { 0 };

	vec_push_in(&plan->arena, &chain, traced->function);
	for (size_t i = 0; i < chain.count; i++) {
		vec_for_each(node, &chain.items[i]->cfg->nodes) {
			struct insn_ref insn = { chain.items[i], node };
			const struct code_function *next =
				node->exit == EXIT_TAIL_CALL
					? inspected_program_callee(plan->inspected, &insn)
					: NULL;

			if (next && !is_listed(&chain, next) && chain.count < MAX_TAIL_CALLEES)
				vec_push_in(&plan->arena, &chain, next);
			if (node->exit && !(next && is_listed(&chain, next)))
				add_ending(plan, traced,
					   (struct call_ending){ insn, node->exit == EXIT_RETURN
									       ? ENDING_RETURN
									       : ENDING_UNSEEN });
		}
	}
}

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
	vec_for_each(branch, &traced->analysis->watches)
		add_watch(plan, traced, (struct branch_watch){ *branch });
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
	if (in_kernel)
		find_kernel_endings(plan, traced);
	else
		find_user_endings(plan, traced);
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

#include "command/why/why.h"
#include "flow/select.h"
#include "probe/instruction.h"

enum {
	MAX_TRACED = 64,
	MAX_TAIL_CALLEES = 16,
};

static struct traced_function *find_traced(const struct why_plan *plan,
					   const struct code_function *function)
{
	vec_for_each(traced, &plan->traced) {
		if ((*traced)->function == function)
			return *traced;
	}
	return NULL;
}

static struct return_range wanted_from(const struct why_plan *plan,
				       const struct code_function *function)
{
	struct return_range wanted = plan->settings->wanted;
	unsigned word = function->module->decoder->word_size;
	int size = function_result_size(function);

	wanted.size = size > 0                  ? MIN(next_power_of_two(size), word)
		      : word < sizeof(uint64_t) ? word
						: 0;
	if (wanted.low == wanted.high && wanted.low > 0)
		wanted.low = wanted.high = wanted_normalise(&wanted, wanted.low);
	return wanted;
}

static const uint64_t *find_source_tests(struct why_plan *plan,
					 const struct code_function *function)
{
	uint64_t *tests = arena_array(&plan->arena, function->cfg->nodes.count, sizeof(*tests));
	struct source_frame frames[SOURCE_FRAMES_MAX];

	vec_for_each(node, &function->cfg->nodes) {
		uint64_t *test = &tests[cfg_node_index(function->cfg, node)];
		size_t count = instruction_is_branch(&node->instruction)
				       ? code_module_source_at(function->module,
							       node->instruction.address, frames)
				       : 0;

		for (size_t i = 0; i < count && frames->line; i++)
			*test = hash_bytes((uint64_t[]){ *test, frames[i].line, frames[i].column },
					   sizeof(uint64_t[3]));
	}
	return tests;
}

static const char *reported_name(struct why_plan *plan, const struct code_function *function)
{
	const char *symbol = function->symbol->name;
	AUTO_FREE char *stem = allocated(strndup(symbol, stem_length(symbol)));
	AUTO_FREE char *plain = demangle(stem, false);

	return plan->settings->names_each ? arena_strdup(&plan->arena, plain ?: stem)
					  : plan->settings->name;
}

static struct error *add_traced(struct why_plan *plan, const struct code_function *function,
				unsigned depth, struct traced_function **traced)
{
	if (plan->traced.count == MAX_TRACED)
		return error_new(
			"that would follow more than %d functions; name fewer, or lower --depth",
			MAX_TRACED);
	*traced = ARENA_NEW(&plan->arena, struct traced_function, plan->traced.count, function,
			    wanted_from(plan, function), reported_name(plan, function),
			    .depth = depth);
	vec_push_in(&plan->arena, &plan->traced, *traced);
	function_study_calls(function);

	struct outcome_query query = { function->cfg, (*traced)->wanted, plan->settings->whole_path,
				       find_source_tests(plan, function) };

	return analyse_outcomes(&plan->arena, &query, &(*traced)->analysis);
}

/* A call of a function's own .part does not count towards the depth. */
static struct error *add_callees(struct why_plan *plan, struct traced_function *traced)
{
	vec_for_each(outcome, &traced->analysis->outcomes) {
		const struct code_function *function =
			outcome->kind == OUTCOME_CALL
				? inspected_program_callee(
					  plan->inspected,
					  &(struct insn_ref){ traced->function, outcome->origin })
				: NULL;
		struct traced_function *callee = NULL;

		if (function && function_result_size(function)) {
			unsigned depth =
				traced->depth + !(function_is_part(function) &&
						  same_stem(function->symbol->name,
							    traced->function->symbol->name));

			callee = depth > plan->settings->depth ? NULL : find_traced(plan, function);
			if (!callee && depth <= plan->settings->depth)
				TRY(add_traced(plan, function, depth, &callee));
		}
		if (callee)
			callee->is_callee = true;
		vec_push_in(&plan->arena, &traced->callees, callee);
	}
	return NULL;
}

static struct error *check_root(const struct code_function *function)
{
	if (function->symbol->kind == SYMBOL_IFUNC)
		return error_new(
			"%s only chooses among implementations; name the one that it picks",
			function->symbol->name);
	if (!function_result_size(function))
		return error_new("%s returns nothing", function->symbol->name);
	return NULL;
}

struct error *plan_make(struct why_plan *plan, const function_list *roots)
{
	CLEANUP(text_free) struct text wanted = { 0 };
	struct error *unfit = NULL;
	size_t outcome_count = 0;

	vec_for_each(root, roots) {
		struct traced_function *traced;

		error_free(unfit);
		unfit = check_root(*root);
		if (unfit)
			continue;
		TRY(add_traced(plan, *root, 0, &traced));
		traced->is_root = true;
		outcome_count += traced->analysis->outcomes.count;
	}
	if (!plan->traced.count)
		return unfit;
	error_free(unfit);
	why_print_wanted(&wanted, plan->settings);
	if (!outcome_count)
		return error_new("no path through %s returns %s", plan->settings->name,
				 text_string(&wanted));
	for (size_t i = 0; i < plan->traced.count; i++)
		TRY(add_callees(plan, plan->traced.items[i]));
	return NULL;
}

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
		watched_values_find(&plan->arena, plan->types, plan->sources, &insn, &inlines,
				    &watch.merged, &watch.watched_values);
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

struct error *plan_tracing(struct why_plan *plan)
{
	vec_for_each(each, &plan->traced) {
		struct traced_function *traced = *each;
		const char *obstacle = function_probe_obstacle(traced->function);

		if (obstacle)
			return error_new("%s cannot be probed: %s", traced->function->symbol->name,
					 obstacle);
		if (traced->function->module->is_live)
			find_kernel_endings(plan, traced);
		else
			find_user_endings(plan, traced);
		if (!traced->endings.count && traced->is_root)
			return error_new("%s has no return that can be probed",
					 traced->function->symbol->name);
		find_watches(plan, traced);
	}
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

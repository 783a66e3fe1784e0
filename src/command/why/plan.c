#include "command/why/plan.h"

#include "command/why/print.h"

enum {
	MAX_TRACED = 64,
	MOST_KERNEL_WATCHES = 200, /* at the start; the others are added if they are needed */
};

void plan_free(struct why_plan *plan)
{
	map_free(&plan->value_probes);
	map_free(&plan->store_searches);
	arena_free(&plan->arena);
}

static struct traced_function *find_traced(const struct why_plan *plan,
					   const struct code_function *function,
					   struct return_range wanted)
{
	vec_for_each(traced, &plan->traced) {
		if ((*traced)->function == function && (*traced)->wanted.low <= wanted.low &&
		    (*traced)->wanted.high >= wanted.high)
			return *traced;
	}
	return NULL;
}

static struct return_range wanted_from(const struct code_function *function,
				       struct return_range wanted)
{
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

	return plan->settings->names_each || !plan->settings->name
		       ? arena_strdup(&plan->arena, plain ?: stem)
		       : plan->settings->name;
}

static struct error *add_traced(struct why_plan *plan, const struct code_function *function,
				struct return_range wanted, unsigned depth,
				struct traced_function **traced)
{
	*traced = ARENA_NEW(&plan->arena, struct traced_function, plan->traced.count, function,
			    wanted_from(function, wanted), reported_name(plan, function),
			    .depth = depth);
	vec_push_in(&plan->arena, &plan->traced, *traced);
	function_study_calls(function);

	struct outcome_query query = { function->cfg, (*traced)->wanted, plan->settings->whole_path,
				       find_source_tests(plan, function), function->module };
	struct error *error = analyse_outcomes(&plan->arena, &query, &(*traced)->analysis);

	if (error) {
		(*traced)->obstacle = arena_strdup(&plan->arena, error->message);
		(*traced)->arming.state = ARMING_REFUSED;
	}
	return error;
}

struct traced_function *plan_study(struct why_plan *plan, const struct code_function *function,
				   int64_t value, unsigned depth)
{
	struct return_range wanted = { value, value };
	struct traced_function *traced = find_traced(plan, function, wanted);

	if (traced)
		return traced;
	error_free(add_traced(plan, function, wanted, depth, &traced));
	traced->is_callee = true;
	return traced;
}

struct value_probe *plan_value_probe(struct why_plan *plan, struct value_probe wanted)
{
	uintptr_t key[] = { wanted.kind, (uintptr_t)wanted.insn.node, (uintptr_t)wanted.caller };
	void **slot = map_slot(&plan->value_probes, key, sizeof(key));

	if (!*slot)
		*slot = arena_copy(&plan->arena, &wanted, sizeof(wanted));
	return *slot;
}

unsigned depth_of_callee(const struct code_function *caller, unsigned depth,
			 const struct code_function *callee)
{
	return depth +
	       !(function_is_part(callee) && same_stem(callee->symbol->name, caller->symbol->name));
}

static struct error *request(struct why_plan *plan, const struct code_function *function,
			     unsigned depth, struct traced_function **traced)
{
	if (plan->traced.count == MAX_TRACED)
		return error_new(
			"that would follow more than %d functions; name fewer, or lower --depth",
			MAX_TRACED);
	TRY(add_traced(plan, function, plan->settings->wanted, depth, traced));
	(*traced)->arming.state = ARMING_REQUESTED;
	return NULL;
}

static bool has_room(const struct why_plan *plan)
{
	size_t watches = 0;

	vec_for_each(traced, &plan->traced)
		watches += (*traced)->analysis ? (*traced)->analysis->watches.count : 0;
	return watches <= MOST_KERNEL_WATCHES && plan->traced.count < MAX_TRACED;
}

static bool can_wait(const struct why_plan *plan, const struct code_function *function)
{
	return function->module->is_live && plan->catalog &&
	       !(has_room(plan) && (plan->settings->has_depth || function->module->is_awaited));
}

static struct error *request_callees(struct why_plan *plan, const struct traced_function *traced)
{
	vec_for_each(outcome, &traced->analysis->outcomes) {
		const struct code_function *function =
			outcome->kind == OUTCOME_CALL
				? inspected_program_callee(
					  plan->inspected,
					  &(struct insn_ref){ traced->function, outcome->origin })
				: NULL;

		if (!function || !function_result_size(function))
			continue;

		unsigned depth = depth_of_callee(traced->function, traced->depth, function);
		struct traced_function *callee =
			find_traced(plan, function, wanted_from(function, plan->settings->wanted));

		if (depth > plan->settings->depth)
			continue;
		if (!callee && (depth == traced->depth || !can_wait(plan, function)))
			TRY(request(plan, function, depth, &callee));
		if (callee)
			callee->is_callee = true;
	}
	return NULL;
}

void plan_anticipate(struct why_plan *plan, const struct code_function *function)
{
	struct traced_function *traced = NULL;
	size_t first = plan->traced.count;

	if (!has_room(plan) ||
	    find_traced(plan, function, wanted_from(function, plan->settings->wanted)))
		return;
	error_free(request(plan, function, 0, &traced));
	if (traced)
		traced->is_callee = true;
	for (size_t i = first; i < plan->traced.count; i++) {
		if (plan->traced.items[i]->analysis)
			error_free(request_callees(plan, plan->traced.items[i]));
	}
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

struct error *plan_add_roots(struct why_plan *plan, const function_list *roots)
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
		TRY(request(plan, *root, 0, &traced));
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
		TRY(request_callees(plan, plan->traced.items[i]));
	return NULL;
}

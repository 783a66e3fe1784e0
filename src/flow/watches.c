/* Chooses the few branches that a tracer must watch to tell which test decided a call. */
#include "flow/state_graph.h"

static void watch(struct outcome_analysis *analysis, const struct cfg_node *node,
		  enum direction direction)
{
	uint8_t *directions = &analysis->graph->watched[cfg_node_index(analysis->cfg, node)];

	if (direction == DIRECTION_ANY && node->instruction.is_conditional)
		*directions |= 1 << DIRECTION_TAKEN | 1 << DIRECTION_NOT_TAKEN;
	else
		*directions |= 1 << direction;
}

static bool share_a_test(const struct outcome *a, const struct outcome *b)
{
	vec_for_each(test, &a->tests) {
		if (branch_edge_list_has(&b->tests, *test))
			return true;
	}
	return false;
}

/* Finds the edges after which outcome `kept` is still reachable and `lost` no longer is. */
static void find_divergences(const struct outcome_analysis *analysis, size_t kept, size_t lost,
			     branch_edge_list *branches)
{
	const uint8_t *to_kept = analysis->graph->marks[kept],
		      *to_lost = analysis->graph->marks[lost];

	vec_for_each(state, &analysis->graph->states) {
		vec_for_each(edge, &(*state)->edges) {
			struct branch_edge branch = { (*state)->last, edge->direction };

			if (to_lost[(*state)->index] & to_kept[edge->to->index] &
				    ~to_lost[edge->to->index] & LEADS_TO_IT &&
			    !branch_edge_list_has(branches, branch))
				vec_push(branches, branch);
		}
	}
}

/*
 * If one test decides two outcomes that may be equal, watch the edges where their paths diverge. If
 * they diverge at the same edge, as at the end of a loop, watch their origins too.
 */
static void tell_apart(struct outcome_analysis *analysis, size_t first, size_t second)
{
	const struct outcome *outcomes = analysis->outcomes.items;
	AUTO_VEC branch_edge_list to_first = { 0 };
	AUTO_VEC branch_edge_list to_second = { 0 };
	bool overlap = false;

	if ((outcomes[first].kind == OUTCOME_CONSTANT &&
	     outcomes[second].kind == OUTCOME_CONSTANT) ||
	    !share_a_test(&outcomes[first], &outcomes[second]))
		return;
	find_divergences(analysis, first, second, &to_first);
	find_divergences(analysis, second, first, &to_second);
	vec_for_each(branch, to_first.count <= to_second.count ? &to_first : &to_second)
		watch(analysis, branch->node, branch->direction);
	vec_for_each(branch, &to_first)
		overlap |= branch_edge_list_has(&to_second, *branch);
	if (overlap && outcomes[first].kind != OUTCOME_ARGUMENT)
		watch(analysis, outcomes[first].origin, DIRECTION_ANY);
	if (overlap && outcomes[second].kind != OUTCOME_ARGUMENT)
		watch(analysis, outcomes[second].origin, DIRECTION_ANY);
}

/* After a retry, the tests that fired before it no longer say what will be returned. */
static void watch_retries(struct outcome_analysis *analysis, size_t outcome)
{
	const bool *settled = analysis->graph->settled[outcome];

	vec_for_each(state, &analysis->graph->states) {
		vec_for_each(edge, &(*state)->edges) {
			if (settled[(*state)->index] && !settled[edge->to->index] &&
			    analysis->graph->marks[outcome][edge->to->index] & LEADS_TO_IT)
				watch(analysis, (*state)->last, edge->direction);
		}
	}
}

static void list_watches(struct outcome_analysis *analysis, struct arena *arena)
{
	analysis->watches.count = 0;
	vec_for_each(node, &analysis->cfg->nodes) {
		for (enum direction direction = DIRECTION_ANY; direction <= DIRECTION_NOT_TAKEN;
		     direction++) {
			if (is_watched(analysis, node, direction))
				vec_push_in(arena, &analysis->watches,
					    (struct branch_edge){ node, direction });
		}
	}
}

void choose_watches(struct outcome_analysis *analysis, struct arena *arena, bool whole_path)
{
	for (size_t i = 0; i < analysis->outcomes.count; i++) {
		vec_for_each(test, &analysis->outcomes.items[i].tests)
			watch(analysis, test->node, test->direction);
		watch_retries(analysis, i);
		for (size_t other = 0; other < i; other++)
			tell_apart(analysis, other, i);
	}
	vec_for_each(node, &analysis->cfg->nodes) {
		if (whole_path && node->is_reached && instruction_is_branch(&node->instruction))
			watch(analysis, node, DIRECTION_ANY);
	}
	list_watches(analysis, arena);
}

void analysis_avoid_hazards(struct outcome_analysis *analysis, struct arena *arena, bool in_kernel)
{
	const struct cfg *cfg = analysis->cfg;
	AUTO_FREE bool *seen = xcalloc(cfg->nodes.count, sizeof(*seen));
	AUTO_VEC VEC(const struct cfg_node *) pending = { 0 };

	vec_for_each(branch, &analysis->watches) {
		if (cfg_node_hazard(branch->node, in_kernel))
			vec_push(&pending, branch->node);
	}
	while (pending.count) {
		const struct cfg_node *node = vec_pop(&pending);
		size_t index = cfg_node_index(cfg, node);

		if (!cfg_node_hazard(node, in_kernel)) {
			watch(analysis, node, DIRECTION_ANY);
			continue;
		}
		analysis->graph->watched[index] = 0;
		for (size_t i = 0; !seen[index] && i <= node->jumps_to.count; i++) {
			if (successor(node, i))
				vec_push(&pending, successor(node, i));
		}
		seen[index] = true;
	}
	list_watches(analysis, arena);
}

void analysis_watch_calls(struct outcome_analysis *analysis, struct arena *arena,
			  const struct cfg_node *const *calls, size_t count)
{
	memset(analysis->graph->watched, 0, analysis->cfg->nodes.count);
	for (size_t i = 0; i < count; i++)
		watch(analysis, calls[i], DIRECTION_ANY);
	analysis->graph->has_unseen_exits = true;
	list_watches(analysis, arena);
}

void analysis_unwatch(struct outcome_analysis *analysis, const struct cfg_node *node)
{
	size_t kept = 0;

	analysis->graph->watched[cfg_node_index(analysis->cfg, node)] = 0;
	vec_for_each(branch, &analysis->watches) {
		if (branch->node != node)
			analysis->watches.items[kept++] = *branch;
	}
	analysis->watches.count = kept;
}

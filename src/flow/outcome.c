/*
 * A test decides an outcome if another result was still possible before it, and is not after it.
 * So several tests that jump to one `return -EINVAL` each decide, whether the constant is loaded
 * before or after them, and clean-up code that branches but returns the same either way does not.
 *
 * Clean-up code may also replace the result: `out: if (flush()) ret = -EIO;`. That test is the last
 * chance of another result, yet it only lets through whatever arrives. It is told from a real one
 * by being reached with other results too, and its replacing direction is then disregarded. So is a
 * way that drops the result to start again, as in `if (stale) goto retry;`.
 */
#include "flow/outcome.h"

#include "flow/state_graph.h"

struct analyser {
	struct arena *arena;
	struct outcome_analysis *analysis;
	struct state_graph *graph;
	const uint64_t *source_tests;
	struct code_module *module;
	state_list *first_passes; /* by the CFG node that they end at */
	state_list pending;
};

static const struct cfg_node *origin_node(const struct cfg *cfg, const struct abstract_value *value)
{
	return &cfg->nodes.items[value->origin ? value->origin - 1 : 0];
}

static enum outcome_kind kind_of(const struct cfg *cfg, const struct abstract_value *value)
{
	const struct instruction *origin = &origin_node(cfg, value)->instruction;

	if (value->kind == ABSTRACT_CONSTANT)
		return OUTCOME_CONSTANT;
	if (!value->origin)
		return OUTCOME_ARGUMENT;
	if (origin->control != CONTROL_NEXT)
		return OUTCOME_CALL;
	if (origin->left.kind == OPERAND_MEMORY &&
	    (origin->operation == OPERATION_MOVE || origin->operation == OPERATION_EXTEND ||
	     origin->operation == OPERATION_SELECT))
		return OUTCOME_LOAD;
	return OUTCOME_COMPUTED;
}

static bool is_wanted(const struct outcome_analysis *analysis, const struct abstract_value *value)
{
	const struct return_range *wanted = &analysis->graph->wanted;

	return value->kind == ABSTRACT_OPAQUE ||
	       (value->kind == ABSTRACT_CONSTANT &&
		wanted_holds(wanted, constant_result(wanted, value)));
}

/* Whether the value matches the outcome. Constants match by value, whatever their origin. */
static bool is_alike(const struct outcome_analysis *analysis, const struct abstract_value *value,
		     const struct outcome *outcome)
{
	if (!value->kind || kind_of(analysis->cfg, value) != outcome->kind)
		return false;
	if (value->kind == ABSTRACT_CONSTANT)
		return constant_result(&analysis->graph->wanted, value) == outcome->value;
	return origin_node(analysis->cfg, value) == outcome->origin;
}

bool is_exactly(const struct outcome_analysis *analysis, const struct abstract_value *value,
		const struct outcome *outcome)
{
	return is_alike(analysis, value, outcome) &&
	       origin_node(analysis->cfg, value) == outcome->origin;
}

static struct outcome *outcome_of(const struct outcome_analysis *analysis,
				  const struct abstract_value *value)
{
	vec_for_each(outcome, &analysis->outcomes) {
		if (is_exactly(analysis, value, outcome))
			return outcome;
	}
	return NULL;
}

static int compare_outcomes(const void *left, const void *right)
{
	const struct outcome *a = left, *b = right;

	return (a->origin > b->origin) - (a->origin < b->origin)
		       ?: (a->value > b->value) - (a->value < b->value);
}

static void list_outcomes(struct analyser *analyser)
{
	struct outcome_analysis *analysis = analyser->analysis;

	vec_for_each(state, &analyser->graph->states) {
		const struct abstract_value *result = &(*state)->result;

		if (!is_wanted(analysis, result) || outcome_of(analysis, result))
			continue;
		vec_push_in(analyser->arena, &analysis->outcomes,
			    (struct outcome){
				    kind_of(analysis->cfg, result),
				    origin_node(analysis->cfg, result),
				    result->kind == ABSTRACT_CONSTANT
					    ? constant_result(&analyser->graph->wanted, result)
					    : 0,
			    });
	}
	vec_sort(&analysis->outcomes, compare_outcomes);
}

/* Numbers the CFG nodes in post-order: only a back edge leads to a number that is not lower. */
static uint32_t *post_order(struct arena *arena, const struct cfg *cfg)
{
	uint32_t *order = arena_array(arena, cfg->nodes.count, sizeof(*order)), next = 0;
	AUTO_FREE size_t *tried = xcalloc(cfg->nodes.count, sizeof(*tried));
	AUTO_VEC VEC(size_t) path = { 0 };

	vec_push(&path, 0);
	while (path.count) {
		size_t index = vec_last(&path);
		const struct cfg_node *node = &cfg->nodes.items[index];

		if (tried[index] > node->jumps_to.count) {
			order[vec_pop(&path)] = next++;
			continue;
		}

		const struct cfg_node *to = successor(node, tried[index]++);

		if (to && !tried[cfg_node_index(cfg, to)])
			vec_push(&path, cfg_node_index(cfg, to));
	}
	return order;
}

/* Finds the states in which each branch is reachable without a back edge. */
static void find_first_passes(struct analyser *analyser)
{
	const struct cfg *cfg = analyser->analysis->cfg;
	const uint32_t *order = post_order(analyser->arena, cfg);
	AUTO_FREE bool *seen = xcalloc(analyser->graph->states.count, sizeof(*seen));

	analyser->first_passes = arena_array(analyser->arena, cfg->nodes.count, sizeof(state_list));
	vec_push(&analyser->pending, analyser->graph->states.items[0]);
	while (analyser->pending.count) {
		struct state_node *state = vec_pop(&analyser->pending);
		size_t last = cfg_node_index(cfg, state->last);

		vec_push_in(analyser->arena, &analyser->first_passes[last], state);
		vec_for_each(edge, &state->edges) {
			if (edge->to->is_exit || seen[edge->to->index] ||
			    order[cfg_node_index(cfg, edge->to->first)] >= order[last])
				continue;
			seen[edge->to->index] = true;
			vec_push(&analyser->pending, edge->to);
		}
	}
}

static bool holds_alike(const struct outcome_analysis *analysis, const struct state_node *state,
			uint64_t cell, const struct outcome *outcome)
{
	for (size_t i = 0; i < state->held_count; i++) {
		if (state->held[i].cell == cell)
			return is_alike(analysis, &state->held[i].value, outcome);
	}
	return false;
}

/* Whether the constant arrives at this branch in a cell where other results arrive too. */
static bool passes_through(const struct analyser *analyser, const struct state_node *state,
			   const struct outcome *outcome)
{
	const struct outcome_analysis *analysis = analyser->analysis;
	const state_list *others =
		&analyser->first_passes[cfg_node_index(analysis->cfg, state->last)];

	for (size_t i = 0; outcome->kind == OUTCOME_CONSTANT && i < state->held_count; i++) {
		if (!is_exactly(analysis, &state->held[i].value, outcome))
			continue;
		vec_for_each(other, others) {
			if (!holds_alike(analysis, *other, state->held[i].cell, outcome))
				return true;
		}
	}
	return false;
}

static cell_set cells_holding(const struct outcome_analysis *analysis,
			      const struct state_node *state, const struct outcome *outcome)
{
	cell_set cells = 0;

	for (size_t i = 0; i < state->held_count; i++)
		cells |= (cell_set)is_alike(analysis, &state->held[i].value, outcome)
			 << state->held[i].cell;
	return cells;
}

/* Whether the edge to `to` kills the outcome, which another edge keeps live, yet may redo it. */
static bool is_retry(const struct outcome_analysis *analysis, const struct state_node *from,
		     const struct state_node *to, const struct outcome *outcome,
		     const uint8_t *marks)
{
	cell_set kept = 0;

	vec_for_each(edge, &from->edges)
		kept |= edge->to->returnable;
	return marks[to->index] & LEADS_TO_IT && !to->is_exit &&
	       cells_holding(analysis, from, outcome) & kept & ~to->returnable;
}

static bool has_edge_sure_of_it(const struct state_node *state, const uint8_t *marks)
{
	vec_for_each(edge, &state->edges) {
		if ((marks[edge->to->index] & (LEADS_TO_ITS_LIKE | LEADS_TO_SUCCESS)) ==
		    LEADS_TO_ITS_LIKE)
			return true;
	}
	return false;
}

static bool serves_other_results(const struct outcome_analysis *analysis,
				 const struct state_node *state, const struct outcome *outcome,
				 const uint8_t *marks)
{
	return !has_edge_sure_of_it(state, marks) && !cells_holding(analysis, state, outcome);
}

/* Tail duplication may copy clean-up code for each result, so check the test's other copies. */
static bool is_copied_clean_up(const struct analyser *analyser, const struct state_node *state,
			       const struct outcome *outcome, const uint8_t *marks, bool retries)
{
	const struct cfg *cfg = analyser->analysis->cfg;
	uint64_t test = analyser->source_tests
				? analyser->source_tests[cfg_node_index(cfg, state->last)]
				: 0;

	if (!test ||
	    (retries ? outcome->kind != OUTCOME_CONSTANT : marks[state->index] & LEADS_TO_SUCCESS))
		return false;
	for (size_t i = 0; i < cfg->nodes.count; i++) {
		if (analyser->source_tests[i] != test)
			continue;
		vec_for_each(copy, &analyser->first_passes[i]) {
			if (retries ? serves_other_results(analyser->analysis, *copy, outcome,
							   marks)
				    : !(marks[(*copy)->index] & LEADS_TO_ITS_LIKE))
				return true;
		}
	}
	return false;
}

static unsigned line_of(const struct analyser *analyser, const struct cfg_node *node)
{
	struct source_frame frames[SOURCE_FRAMES_MAX];

	return analyser->module && code_module_source_at(analyser->module,
							 node->instruction.address, frames)
		       ? frames->line
		       : 0;
}

/* As in `error = -EXDEV; if (a != b) goto out;`, where this branch comes after `out`. */
static bool was_set_for_earlier_test(const struct analyser *analyser,
				     const struct state_node *state, const struct outcome *outcome)
{
	unsigned set = outcome->kind == OUTCOME_CONSTANT ? line_of(analyser, outcome->origin) : 0;

	vec_for_each(source, &state->sources) {
		if (set && line_of(analyser, (*source)->last) == set + 1 &&
		    line_of(analyser, state->last) > set + 2)
			return true;
	}
	return false;
}

static bool is_disregarded(const struct analyser *analyser, const struct state_node *from,
			   const struct state_node *to, const struct outcome *outcome,
			   const uint8_t *marks)
{
	bool retries = is_retry(analyser->analysis, from, to, outcome, marks);

	/* In its own copy of the clean-up, the constant may be loaded only after the test. */
	if (!retries && marks[to->index] & LEADS_TO_IT && marks[to->index] & LEADS_TO_SUCCESS &&
	    has_edge_sure_of_it(from, marks) && was_set_for_earlier_test(analyser, from, outcome))
		return is_copied_clean_up(analyser, from, outcome, marks, true);
	return (retries || marks[from->index] & ~marks[to->index] & LEADS_TO_IT) &&
	       (passes_through(analyser, from, outcome) ||
		is_copied_clean_up(analyser, from, outcome, marks, retries));
}

/* Propagates a mark backwards from the states in the worklist. */
static void spread(struct analyser *analyser, const struct outcome *outcome, uint8_t *marks,
		   uint8_t mark)
{
	while (analyser->pending.count) {
		const struct state_node *state = vec_pop(&analyser->pending);

		marks[state->index] |= mark;
		vec_for_each(source, &state->sources) {
			if (marks[(*source)->index] & mark ||
			    (mark == LEADS_ELSEWHERE &&
			     is_disregarded(analyser, *source, state, outcome, marks)))
				continue;
			marks[(*source)->index] |= mark;
			vec_push(&analyser->pending, *source);
		}
	}
}

static uint8_t marks_of_exit(const struct outcome_analysis *analysis,
			     const struct abstract_value *result, const struct outcome *outcome)
{
	int64_t value = result->kind == ABSTRACT_CONSTANT
				? constant_result(&analysis->graph->wanted, result)
				: 0;

	return (is_exactly(analysis, result, outcome) ? LEADS_TO_IT : 0) |
	       (is_alike(analysis, result, outcome) ? LEADS_TO_ITS_LIKE : LEADS_ELSEWHERE) |
	       (is_error_value(value) ? 0 : LEADS_TO_SUCCESS);
}

static bool *find_settled(struct analyser *analyser, const struct outcome *outcome, uint8_t *marks)
{
	static const uint8_t order[] = { LEADS_TO_IT, LEADS_TO_ITS_LIKE, LEADS_TO_SUCCESS,
					 LEADS_ELSEWHERE };
	const struct state_graph *graph = analyser->graph;
	bool *settled = arena_array(analyser->arena, graph->states.count, sizeof(*settled));

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		vec_for_each(state, &graph->states) {
			if ((*state)->is_exit &&
			    marks_of_exit(analyser->analysis, &(*state)->result, outcome) &
				    order[i])
				vec_push(&analyser->pending, *state);
		}
		spread(analyser, outcome, marks, order[i]);
	}
	for (size_t i = 0; i < graph->states.count; i++)
		settled[i] = (marks[i] & (LEADS_TO_IT | LEADS_ELSEWHERE)) == LEADS_TO_IT;
	return settled;
}

bool branch_edge_list_has(const branch_edge_list *branches, struct branch_edge branch)
{
	vec_for_each(known, branches) {
		if (known->node == branch.node && known->direction == branch.direction)
			return true;
	}
	return false;
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch_edge *a = left, *b = right;

	return (a->node > b->node) - (a->node < b->node) ?: (int)a->direction - (int)b->direction;
}

static void find_tests(struct analyser *analyser, struct outcome *outcome, const bool *settled)
{
	vec_for_each(state, &analyser->graph->states) {
		vec_for_each(edge, &(*state)->edges) {
			struct branch_edge test = { (*state)->last, edge->direction };

			if (!settled[(*state)->index] && settled[edge->to->index] &&
			    !branch_edge_list_has(&outcome->tests, test))
				vec_push_in(analyser->arena, &outcome->tests, test);
		}
	}
	vec_sort(&outcome->tests, compare_branches);
}

struct error *analyse_outcomes(struct arena *arena, const struct outcome_query *query,
			       struct outcome_analysis **analysis)
{
	const struct cfg *cfg = query->cfg;
	struct state_graph *graph = ARENA_NEW(arena, struct state_graph, .wanted = query->wanted);
	struct analyser analyser = { arena,
				     ARENA_NEW(arena, struct outcome_analysis, cfg, .graph = graph),
				     graph, query->source_tests, query->module };

	if (!cfg_node_at(cfg, cfg->pieces.items[0].address))
		return error_new("%s does not start with an instruction",
				 cfg->pieces.items[0].name);
	TRY(explore_states(arena, cfg, graph));
	list_outcomes(&analyser);
	find_first_passes(&analyser);
	*analysis = analyser.analysis;
	graph->watched = arena_array(arena, cfg->nodes.count, sizeof(*graph->watched));
	graph->settled = arena_array(arena, (*analysis)->outcomes.count, sizeof(*graph->settled));
	graph->marks = arena_array(arena, (*analysis)->outcomes.count, sizeof(*graph->marks));
	for (size_t i = 0; i < (*analysis)->outcomes.count; i++) {
		graph->marks[i] = arena_array(arena, graph->states.count, sizeof(**graph->marks));
		graph->settled[i] =
			find_settled(&analyser, &(*analysis)->outcomes.items[i], graph->marks[i]);
		find_tests(&analyser, &(*analysis)->outcomes.items[i], graph->settled[i]);
	}
	choose_watches(*analysis, arena, query->whole_path);
	vec_free(&analyser.pending);
	return NULL;
}

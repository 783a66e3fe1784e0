/*
 * Recovers a call's path from the watches that fired: follows every path through the state graph
 * that fires exactly those, then walks back from the exit to the deciding test.
 */
#include "base/map.h"
#include "flow/state_graph.h"

/* A state, and the number of events consumed on entering it. */
struct visit {
	const struct state_node *state;
	size_t events_seen;
	VEC(struct arrival) arrivals;
	const struct outcome *traced_for;
};

struct arrival {
	struct visit *from;
	enum direction direction;
};

struct replay {
	const struct outcome_analysis *analysis;
	const struct branch_edge *events;
	size_t event_count;
	struct arena arena;
	struct map visited;
	VEC(struct visit *) visits;
};

static struct visit *visit_of(struct replay *replay, const struct state_node *state,
			      size_t events_seen)
{
	size_t key[] = { state->index, events_seen };
	void **slot = map_slot(&replay->visited, key, sizeof(key));

	if (!*slot) {
		*slot = ARENA_NEW(&replay->arena, struct visit, state, events_seen);
		vec_push_in(&replay->arena, &replay->visits, *slot);
	}
	return *slot;
}

/* False if taking this edge would have fired a watch other than the next event. */
static bool pass(const struct replay *replay, const struct cfg_node *node, enum direction direction,
		 size_t *seen)
{
	if (!is_watched(replay->analysis, node, direction))
		return true;
	if (*seen == replay->event_count)
		return false;

	const struct branch_edge *event = &replay->events[(*seen)++];

	return event->node == node && event->direction == direction;
}

static void follow(struct replay *replay, struct visit *visit)
{
	const struct state_node *state = visit->state;
	size_t seen = visit->events_seen;

	for (const struct cfg_node *node = state->first; node && node != state->last;
	     node = node->next) {
		if (!pass(replay, node, DIRECTION_ANY, &seen))
			return;
	}
	vec_for_each(edge, &state->edges) {
		size_t seen_after = seen;

		if (!pass(replay, state->last, edge->direction, &seen_after))
			continue;

		struct visit *next = visit_of(replay, edge->to, seen_after);

		vec_push_in(&replay->arena, &next->arrivals,
			    (struct arrival){ visit, edge->direction });
	}
}

/* Equal constants behind the same test are one explanation. */
static void add_cause(return_cause_list *causes, struct return_cause cause)
{
	vec_for_each(known, causes) {
		bool are_constants = known->outcome->kind == OUTCOME_CONSTANT &&
				     cause.outcome->kind == OUTCOME_CONSTANT;
		bool is_same_test = known->test.node == cause.test.node &&
				    known->test.direction == cause.test.direction;

		if (are_constants ? is_same_test : known->outcome == cause.outcome) {
			if (cause.events_seen > known->events_seen)
				*known = cause;
			return;
		}
	}
	vec_push(causes, cause);
}

static void trace_back(const struct replay *replay, struct visit *exit,
		       const struct outcome *outcome, return_cause_list *causes)
{
	const struct outcome_analysis *analysis = replay->analysis;
	const bool *settled = analysis->graph->settled[outcome - analysis->outcomes.items];
	AUTO_VEC VEC(struct visit *) pending = { 0 };

	vec_push(&pending, exit);
	while (pending.count) {
		struct visit *visit = vec_pop(&pending);

		if (visit == replay->visits.items[0])
			add_cause(causes, (struct return_cause){ outcome });
		vec_for_each(arrival, &visit->arrivals) {
			struct visit *from = arrival->from;

			if (!settled[from->state->index]) {
				add_cause(causes, (struct return_cause){
							  outcome,
							  { from->state->last, arrival->direction },
							  visit->events_seen });
			} else if (from->traced_for != outcome) {
				from->traced_for = outcome;
				vec_push(&pending, from);
			}
		}
	}
}

static bool ends_the_call(const struct replay *replay, const struct visit *visit,
			  const struct cfg_node *exit)
{
	const struct state_node *state = visit->state;

	return state->is_exit && visit->events_seen == replay->event_count &&
	       (exit ? state->last == exit
		     : replay->analysis->graph->has_unseen_exits ||
				state->last->exit == EXIT_TAIL_CALL ||
				cfg_node_hazard(state->last, true));
}

void analysis_explain(const struct outcome_analysis *analysis, const struct branch_edge *events,
		      size_t count, const struct cfg_node *exit, int64_t value,
		      return_cause_list *causes)
{
	struct replay replay = { analysis, events, count };

	visit_of(&replay, analysis->graph->states.items[0], 0);
	for (size_t i = 0; i < replay.visits.count; i++)
		follow(&replay, replay.visits.items[i]);
	vec_for_each(visit, &replay.visits) {
		if (!ends_the_call(&replay, *visit, exit))
			continue;
		vec_for_each(outcome, &analysis->outcomes) {
			if (is_exactly(analysis, &(*visit)->state->result, outcome) &&
			    (outcome->kind != OUTCOME_CONSTANT || outcome->value == value))
				trace_back(&replay, *visit, outcome, causes);
		}
	}
	map_free(&replay.visited);
	arena_free(&replay.arena);
}

static bool runs(const struct state_node *state, const struct cfg_node *node)
{
	return !state->is_exit && node >= state->first && node <= state->last;
}

bool analysis_passes_on(const struct outcome_analysis *analysis, const struct outcome *outcome)
{
	uint32_t origin = cfg_node_index(analysis->cfg, outcome->origin) + 1;
	AUTO_FREE bool *seen = xcalloc(analysis->graph->states.count, sizeof(*seen));
	AUTO_VEC state_list pending = { 0 };

	if (outcome->origin->exit)
		return true;
	vec_for_each(state, &analysis->graph->states) {
		if (runs(*state, outcome->origin))
			vec_push(&pending, *state);
	}
	while (pending.count) {
		const struct state_node *state = vec_pop(&pending);

		if (state->is_exit && !is_exactly(analysis, &state->result, outcome))
			return false;
		vec_for_each(edge, &state->edges) {
			if (edge->refuted == origin || seen[edge->to->index])
				continue;
			seen[edge->to->index] = true;
			vec_push(&pending, edge->to);
		}
	}
	return true;
}

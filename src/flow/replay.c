/*
 * Recovers a call's path from the few watches that fired: it follows every way through the state
 * graph on which exactly those would have, and then walks back from the exit to the deciding test.
 */
#include "base/map.h"
#include "flow/states.h"

/* A node, entered when so many events had happened. */
struct visit {
	const struct state_node *node;
	size_t events_seen;
	VEC(struct arrival) arrivals;
	const struct outcome *traced_for;
};

struct arrival {
	struct visit *from;
	enum way way;
};

struct replay {
	const struct analysis *analysis;
	const struct fork *events;
	size_t event_count;
	struct arena arena;
	struct map visited;
	VEC(struct visit *) visits;
};

static struct visit *visit_of(struct replay *replay, const struct state_node *node,
			      size_t events_seen)
{
	size_t key[] = { node->index, events_seen };
	void **slot = map_slot(&replay->visited, key, sizeof(key));

	if (!*slot) {
		*slot = ARENA_NEW(&replay->arena, struct visit, node, events_seen);
		vec_push_in(&replay->arena, &replay->visits, *slot);
	}
	return *slot;
}

/* False if passing there would have given an event that did not come next. */
static bool pass(const struct replay *replay, const struct point *point, enum way way, size_t *seen)
{
	if (!is_watched(replay->analysis, point, way))
		return true;
	if (*seen == replay->event_count)
		return false;

	const struct fork *event = &replay->events[(*seen)++];

	return event->point == point && event->way == way;
}

static void follow(struct replay *replay, struct visit *visit)
{
	const struct state_node *node = visit->node;
	size_t seen = visit->events_seen;

	for (const struct point *point = node->first; point && point != node->last;
	     point = point->next) {
		if (!pass(replay, point, WAY_ANY, &seen))
			return;
	}
	vec_for_each(edge, &node->edges) {
		size_t seen_after = seen;

		if (!pass(replay, node->last, edge->way, &seen_after))
			continue;

		struct visit *next = visit_of(replay, edge->to, seen_after);

		vec_push_in(&replay->arena, &next->arrivals, (struct arrival){ visit, edge->way });
	}
}

/* Equal constants behind the same test are one explanation. */
static void add_verdict(verdict_list *verdicts, struct verdict verdict)
{
	vec_for_each(known, verdicts) {
		bool are_constants = known->outcome->kind == OUTCOME_CONSTANT &&
				     verdict.outcome->kind == OUTCOME_CONSTANT;
		bool is_same_test = known->test.point == verdict.test.point &&
				    known->test.way == verdict.test.way;

		if (are_constants ? is_same_test : known->outcome == verdict.outcome) {
			if (verdict.events_seen > known->events_seen)
				*known = verdict;
			return;
		}
	}
	vec_push(verdicts, verdict);
}

static void trace_back(const struct replay *replay, struct visit *exit,
		       const struct outcome *outcome, verdict_list *verdicts)
{
	const struct analysis *analysis = replay->analysis;
	const bool *settled = analysis->graph->settled[outcome - analysis->outcomes.items];
	AUTO_VEC VEC(struct visit *) pending = { 0 };

	vec_push(&pending, exit);
	while (pending.count) {
		struct visit *visit = vec_pop(&pending);

		if (visit == replay->visits.items[0])
			add_verdict(verdicts, (struct verdict){ outcome });
		vec_for_each(arrival, &visit->arrivals) {
			struct visit *from = arrival->from;

			if (!settled[from->node->index]) {
				add_verdict(verdicts,
					    (struct verdict){ outcome,
							      { from->node->last, arrival->way },
							      visit->events_seen });
			} else if (from->traced_for != outcome) {
				from->traced_for = outcome;
				vec_push(&pending, from);
			}
		}
	}
}

static bool ends_the_call(const struct replay *replay, const struct visit *visit,
			  const struct point *exit)
{
	const struct state_node *node = visit->node;

	return node->is_exit && visit->events_seen == replay->event_count &&
	       (exit ? node->last == exit
		     : node->last->exit == EXIT_TAIL_CALL || point_hazard(node->last, true));
}

void analysis_explain(const struct analysis *analysis, const struct fork *events, size_t count,
		      const struct point *exit, int64_t value, verdict_list *verdicts)
{
	struct replay replay = { analysis, events, count };

	visit_of(&replay, analysis->graph->nodes.items[0], 0);
	for (size_t i = 0; i < replay.visits.count; i++)
		follow(&replay, replay.visits.items[i]);
	vec_for_each(visit, &replay.visits) {
		if (!ends_the_call(&replay, *visit, exit))
			continue;
		vec_for_each(outcome, &analysis->outcomes) {
			if (is_exactly(analysis, &(*visit)->node->result, outcome) &&
			    (outcome->kind != OUTCOME_CONSTANT || outcome->value == value))
				trace_back(&replay, *visit, outcome, verdicts);
		}
	}
	map_free(&replay.visited);
	arena_free(&replay.arena);
}

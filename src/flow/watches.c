/* Chooses the few forks that a tracer must watch to tell which test decided a call. */
#include "flow/states.h"

static void watch(struct analysis *analysis, const struct point *point, enum way way)
{
	uint8_t *ways = &analysis->graph->watched[point_index(analysis->code, point)];

	if (way == WAY_ANY && point->instruction.is_conditional)
		*ways |= 1 << WAY_TAKEN | 1 << WAY_NOT_TAKEN;
	else
		*ways |= 1 << way;
}

static bool share_a_test(const struct outcome *a, const struct outcome *b)
{
	vec_for_each(test, &a->tests) {
		if (fork_list_has(&b->tests, *test))
			return true;
	}
	return false;
}

/* The forks at which a call that could still have come to either outcome gives up the second. */
static void find_partings(const struct analysis *analysis, size_t kept, size_t lost,
			  fork_list *forks)
{
	const uint8_t *to_kept = analysis->graph->marks[kept],
		      *to_lost = analysis->graph->marks[lost];

	vec_for_each(node, &analysis->graph->nodes) {
		vec_for_each(edge, &(*node)->edges) {
			struct fork fork = { (*node)->last, edge->way };

			if (to_lost[(*node)->index] & to_kept[edge->to->index] &
				    ~to_lost[edge->to->index] & LEADS_TO_IT &&
			    !fork_list_has(forks, fork))
				vec_push(forks, fork);
		}
	}
}

/*
 * Where one test settles two outcomes that may be equal, the fork at which they parted tells which
 * it is. If they part at the same one, as at the end of a loop, it takes their origins.
 */
static void tell_apart(struct analysis *analysis, size_t first, size_t second)
{
	const struct outcome *outcomes = analysis->outcomes.items;
	AUTO_VEC fork_list to_first = { 0 };
	AUTO_VEC fork_list to_second = { 0 };
	bool overlap = false;

	if ((outcomes[first].kind == OUTCOME_CONSTANT &&
	     outcomes[second].kind == OUTCOME_CONSTANT) ||
	    !share_a_test(&outcomes[first], &outcomes[second]))
		return;
	find_partings(analysis, first, second, &to_first);
	find_partings(analysis, second, first, &to_second);
	vec_for_each(fork, to_first.count <= to_second.count ? &to_first : &to_second)
		watch(analysis, fork->point, fork->way);
	vec_for_each(fork, &to_first)
		overlap |= fork_list_has(&to_second, *fork);
	if (overlap && outcomes[first].kind != OUTCOME_ARGUMENT)
		watch(analysis, outcomes[first].origin, WAY_ANY);
	if (overlap && outcomes[second].kind != OUTCOME_ARGUMENT)
		watch(analysis, outcomes[second].origin, WAY_ANY);
}

/* After a retry, the tests that fired before it no longer say what will be returned. */
static void watch_retries(struct analysis *analysis, size_t outcome)
{
	const bool *settled = analysis->graph->settled[outcome];

	vec_for_each(node, &analysis->graph->nodes) {
		vec_for_each(edge, &(*node)->edges) {
			if (settled[(*node)->index] && !settled[edge->to->index] &&
			    analysis->graph->marks[outcome][edge->to->index] & LEADS_TO_IT)
				watch(analysis, (*node)->last, edge->way);
		}
	}
}

static void list_watches(struct analysis *analysis, struct arena *arena)
{
	analysis->watches.count = 0;
	vec_for_each(point, &analysis->code->points) {
		for (enum way way = WAY_ANY; way <= WAY_NOT_TAKEN; way++) {
			if (is_watched(analysis, point, way))
				vec_push_in(arena, &analysis->watches, (struct fork){ point, way });
		}
	}
}

void choose_watches(struct analysis *analysis, struct arena *arena, bool whole_path)
{
	for (size_t i = 0; i < analysis->outcomes.count; i++) {
		vec_for_each(test, &analysis->outcomes.items[i].tests)
			watch(analysis, test->point, test->way);
		watch_retries(analysis, i);
		for (size_t other = 0; other < i; other++)
			tell_apart(analysis, other, i);
	}
	vec_for_each(point, &analysis->code->points) {
		if (whole_path && point->is_reached && instruction_is_branch(&point->instruction))
			watch(analysis, point, WAY_ANY);
	}
	list_watches(analysis, arena);
}

void analysis_avoid_hazards(struct analysis *analysis, struct arena *arena, bool in_kernel)
{
	const struct code *code = analysis->code;
	AUTO_FREE bool *seen = xcalloc(code->points.count, sizeof(*seen));
	AUTO_VEC VEC(const struct point *) pending = { 0 };

	vec_for_each(fork, &analysis->watches) {
		if (point_hazard(fork->point, in_kernel))
			vec_push(&pending, fork->point);
	}
	while (pending.count) {
		const struct point *point = vec_pop(&pending);
		size_t index = point_index(code, point);

		if (!point_hazard(point, in_kernel)) {
			watch(analysis, point, WAY_ANY);
			continue;
		}
		analysis->graph->watched[index] = 0;
		for (size_t i = 0; !seen[index] && i <= point->jumps_to.count; i++) {
			if (successor(point, i))
				vec_push(&pending, successor(point, i));
		}
		seen[index] = true;
	}
	list_watches(analysis, arena);
}

void analysis_unwatch(struct analysis *analysis, const struct point *point)
{
	size_t kept = 0;

	analysis->graph->watched[point_index(analysis->code, point)] = 0;
	vec_for_each(fork, &analysis->watches) {
		if (fork->point != point)
			analysis->watches.items[kept++] = *fork;
	}
	analysis->watches.count = kept;
}

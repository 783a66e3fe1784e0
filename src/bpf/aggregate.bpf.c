/* Finding an aggregation's value for a key, and the arithmetic of the aggregating functions. */
#include "bpf/runtime.h"

enum {
	MAX_TRIES = 8, /* a value belongs to one CPU, so only a nested probe can interfere */
	MAX_MAGNITUDES = 64,
};

/*
 * A sleepable program is outside RCU, so it counts itself while it updates an aggregation that has
 * generations: see engine/quiesce.c. Returns the counter's place, for aggregation_end_update().
 */
ROUTINE uint64_t aggregation_begin_update(void)
{
	uint64_t counter = LINKED(cpu_areas) + get_smp_processor_id() * LINKED(cpu_area_size) +
			   offsetof(struct cpu_area, updating) +
			   ONCE(control()->epoch) % 2 * sizeof(uint64_t);

	/* Only an atomic operation whose result is used orders the accesses around it. */
	uint64_t others = __sync_fetch_and_add((uint64_t *)words_at(counter), 1);

	PIN(others);
	return counter;
}

ROUTINE uint64_t aggregation_end_update(uint64_t counter)
{
	return __sync_fetch_and_add((uint64_t *)words_at(counter), -1);
}

/* Takes `cost` from this CPU's aggsize, or gives it back if it is negative. */
ROUTINE uint64_t aggregation_charge(uint64_t cost)
{
	uint64_t *used = &cpu_area(get_smp_processor_id())->aggregation_used;

	return __sync_fetch_and_add(used, cost) + cost <= LINKED(aggsize);
}

/*
 * Adds a key that `map` lacks. That map allocates as it grows, which can fail for a moment while
 * interrupts are off, so `reserve` is a small one that never allocates. The engine merges them.
 */
PER_CALL void *aggregation_insert(void *map, void *reserve, const void *key, uint64_t cost)
{
	void *value = NULL;
	bool added = false;

	if (aggregation_charge(cost)) {
		added = !map_update(map, key, MAP_DATA(zeros), UPDATE_IF_ABSENT);
		value = map_lookup(map, key);
		if (!value) {
			added = !map_update(reserve, key, MAP_DATA(zeros), UPDATE_IF_ABSENT);
			value = map_lookup(reserve, key);
		}
	}
	if (!added)
		aggregation_charge(-cost);
	if (!value)
		count_drop(DROP_AGGREGATION);
	return value;
}

PER_CALL uint64_t aggregate_greatest(uint64_t *greatest, uint64_t value)
{
#pragma nounroll
	for (uint64_t try = 0; try < MAX_TRIES; try++) {
		uint64_t old = ONCE(*greatest);

		if (value <= old || __sync_val_compare_and_swap(greatest, old, value) == old)
			break;
	}
	return 0;
}

/* Adds the value's square to a 128-bit sum, low word first. */
PER_CALL uint64_t aggregate_square(uint64_t *sum, int64_t value)
{
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	uint64_t low = (uint32_t)magnitude, high = magnitude >> 32;
	uint64_t middle = low * high;
	uint64_t square = magnitude * magnitude;
	uint64_t overflow = high * high + (middle >> 31) + (square < low * low);

	overflow += __sync_fetch_and_add(&sum[0], square) + square < square;
	__sync_fetch_and_add(&sum[1], overflow);
	return 0;
}

ROUTINE uint64_t lquantize_bucket(int64_t value, int64_t low, uint64_t step, uint64_t levels)
{
	uint64_t level = ((uint64_t)value - low) / step;

	return value < low ? 0 : 1 + (level < levels ? level : levels);
}

/* How many buckets a value lies from the middle one. `bound` is factor^low. */
ROUTINE uint64_t llquantize_distance(int64_t value, uint64_t factor, uint64_t bound,
				     uint64_t magnitudes, uint64_t steps)
{
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	uint64_t distance = 1;

	if (magnitude < bound)
		return 0;
	if (bound == 1 && steps > factor) { /* too few integers for that many steps */
		if (magnitude < factor)
			return magnitude;
		distance = bound = factor;
		magnitudes--;
	}

#pragma nounroll
	for (uint64_t i = 0; i < MAX_MAGNITUDES && i < magnitudes; i++) {
		if (magnitude / factor < bound) {
			uint64_t width = steps > factor ? bound / (steps / factor)
							: bound * (factor / steps);

			return distance + magnitude / width - bound / width;
		}
		distance += steps - steps / factor;
		bound *= factor;
		PIN(i);
	}
	return distance;
}

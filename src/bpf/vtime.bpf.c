/*
 * vtimestamp: the time that a thread has spent on a CPU. A thread is followed from the first time
 * that it asks, by a program on the scheduler's switch.
 */
#include "bpf/runtime.h"

enum {
	TASK_DEAD = 0x80,
	READ_TRIES = 4,
};

struct switch_arguments {
	uint64_t preempted, previous, next, previous_state;
};

PER_CALL uint64_t vtime_on_switch(const struct switch_arguments *arguments)
{
	uint64_t thread = get_current_pid_tgid();
	uint64_t *spent = map_lookup(MAP(vtimes), &thread);
	struct cpu_area *area = cpu_area(get_smp_processor_id());
	uint64_t now = ktime_get_ns();

	if (spent && area->switched_at)
		*spent += now - area->switched_at;
	area->switched_at = now;
	if (spent && arguments->previous_state == TASK_DEAD)
		map_delete(MAP(vtimes), &thread);
	return 0;
}

ROUTINE uint64_t vtime_now(void)
{
	uint64_t thread = get_current_pid_tgid();
	uint64_t time = 1; /* never 0, which scripts use to mean "not set" */
	struct cpu_area *area = cpu_area(get_smp_processor_id());
	const uint64_t *spent = map_lookup(MAP(vtimes), &thread);

	if (!spent) {
		map_update(MAP(vtimes), &thread, &time, UPDATE_IF_ABSENT);
		spent = map_lookup(MAP(vtimes), &thread);
	}
	if (!spent) {
		count_drop(DROP_DYNAMIC);
		return 0;
	}
	if (!ONCE(area->switched_at))
		area->switched_at = ktime_get_ns();

#pragma nounroll
	for (uint64_t try = 0; try < READ_TRIES; try++) {
		uint64_t since = ONCE(area->switched_at);

		time = ONCE(*spent) + ktime_get_ns() - since;
		if (since == ONCE(area->switched_at)) /* not preempted meanwhile */
			break;
	}
	return time;
}

#include "command/profile/earlier_waits.h"

#include "record/agg_table.h"

void earlier_waits_free(struct earlier_waits *waits)
{
	thread_walker_destroy(waits->walker);
	map_free(&waits->sleepers);
	arena_free(&waits->arena);
}

static const struct sleeper *sleeper(const struct earlier_waits *waits, uint64_t task,
				     uint64_t switches)
{
	return map_get(&waits->sleepers, (uint64_t[]){ task, switches }, 2 * sizeof(uint64_t));
}

static void read_thread(struct earlier_waits *waits, pid_t pid, pid_t tid)
{
	struct thread_stack thread;

	if (!thread_walker_read_state(waits->walker, tid, &thread.state) ||
	    thread.state.members.exit_state)
		return;

	const struct sleeper *known =
		sleeper(waits, thread.state.members.task, thread_switches(&thread.state));

	if (!known && thread_walk(waits->walker, tid, false, &thread) == THREAD_WALKED) {
		const uint64_t key[] = { thread.state.members.task,
					 thread_switches(&thread.state) };

		known = *map_slot(&waits->sleepers, key, sizeof(key)) =
			ARENA_NEW(&waits->arena, struct sleeper, thread, pid,
				  cgroup_names_of_thread(&waits->arena, tid));
	}
	if (known)
		vec_push_in(&waits->arena, &waits->latest, known);
}

/* False if it has gone, or is Dowse. */
static bool enter_process(struct earlier_waits *waits, pid_t pid)
{
	AUTO_PROCESS struct process *process = NULL;

	if (pid != getpid())
		error_free(process_open(pid, &process));
	thread_walker_enter(waits->walker, process);
	return process;
}

static void read_cgroup(struct earlier_waits *waits)
{
	pid_list tids = { 0 };
	pid_t entered = 0;

	cgroup_list_threads(waits->cgroup, &waits->arena, &tids);
	vec_for_each(tid, &tids) {
		pid_t pid = process_of_thread(*tid);

		if (pid != entered)
			entered = enter_process(waits, pid) ? pid : 0;
		if (entered)
			read_thread(waits, pid, *tid);
	}
}

void earlier_waits_read(struct earlier_waits *waits)
{
	pid_list pids = { 0 };

	waits->latest.count = 0;
	if (waits->cgroup)
		read_cgroup(waits);
	else if (waits->root)
		process_list_tree(waits->root, &waits->arena, &pids);
	else
		process_list(&waits->arena, &pids);
	vec_for_each(pid, &pids) {
		pid_list tids = { 0 };

		if (enter_process(waits, *pid))
			process_list_threads(*pid, &waits->arena, &tids);
		vec_for_each(tid, &tids)
			read_thread(waits, *pid, *tid);
	}
}

/* The script misses a wake-up if the kernel skips it, or the thread has left the cgroup. */
static bool sleeps_on(const struct earlier_waits *waits, const struct thread_stack *thread)
{
	struct thread_state now;

	return thread_walker_read_state(waits->walker, thread->tid, &now) &&
	       !thread_is_runnable(&now) && now.members.task == thread->state.members.task &&
	       thread_switches(&now) == thread_switches(&thread->state);
}

uint64_t earlier_waits_list(const struct earlier_waits *waits,
			    const struct aggregation *first_switch, uint64_t began,
			    earlier_wait_list *list)
{
	const struct field *keys = first_switch->keys.items;
	CLEANUP(map_free) struct map switched = { 0 };
	uint64_t dropped = 0;

	map_for_each(entry, &first_switch->table->rows) {
		uint64_t task = field_integer(&keys[0], entry->key);
		uint64_t woke = ((const struct agg_row *)entry->value)->value[0];

		*map_slot(&switched, &task, sizeof(task)) = entry;
		if (woke)
			vec_push(list, { field_bytes(&keys[2], entry->key),
					 sleeper(waits, task, field_integer(&keys[1], entry->key)),
					 woke });
	}
	vec_for_each(each, &waits->latest) {
		const struct thread_stack *thread = &(*each)->thread;
		const struct task_members *members = &thread->state.members;
		const struct map_entry *first =
			map_get(&switched, &members->task, sizeof(members->task));

		if (members->start_time >= began)
			continue;
		if (first)
			dropped += (uint64_t)field_integer(&keys[1], first->key) >
				   thread_switches(&thread->state);
		else if (sleeps_on(waits, thread))
			vec_push(list, { members->name, *each });
		else
			dropped++;
	}
	return dropped;
}

/* Process and thread IDs, for when Dowse runs in a pid namespace. */
#include "bpf/task.h"

enum {
	DEEPEST_NAMESPACE = 32
};

/* A pid has a number in its own namespace and in each that encloses that one. */
ROUTINE uint64_t pid_number(uint64_t pid)
{
	uint64_t entry = pid + FIELD(pid, numbers);
	uint64_t levels = int_at(pid + FIELD(pid, level));

	if (!LINKED(pid_namespace))
		return int_at(entry + FIELD(upid, nr));
#pragma nounroll
	for (uint64_t level = 1; level <= DEEPEST_NAMESPACE && level <= levels; level++) {
		entry += UPID_SIZE;

		uint64_t common = word_at(entry + FIELD(upid, ns)) + FIELD(pid_namespace, ns);

		if (int_at(common + FIELD(ns_common, inum)) == LINKED(pid_namespace))
			return int_at(entry + FIELD(upid, nr));
	}
	return 0;
}

INLINE uint64_t number_of_process(uint64_t task)
{
	if (!LINKED(pid_namespace))
		return int_at(task + FIELD(task_struct, tgid));
	return pid_number(word_at(word_at(task + FIELD(task_struct, group_leader)) +
				  FIELD(task_struct, thread_pid)));
}

ROUTINE uint64_t process_number(uint64_t task)
{
	return number_of_process(task);
}

ROUTINE uint64_t current_process_number(void)
{
	return number_of_process(get_current_task());
}

ROUTINE uint64_t current_thread_number(void)
{
	return pid_number(word_at(get_current_task() + FIELD(task_struct, thread_pid)));
}

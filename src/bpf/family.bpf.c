/* Keeps the list of the followed processes: see probe/family.h. */
#include "bpf/family.h"

enum {
	CLONE_THREAD = 0x10000
};

struct fork_arguments {
	uint64_t parent, child;
};

struct new_task_arguments {
	uint64_t task, clone_flags;
};

ROUTINE uint64_t family_has_current(void)
{
	uint64_t pid = current_process_number();

	return (ONCE(family()->members[MEMBER_WORD(pid)]) & MEMBER_BIT(pid)) != 0;
}

/* The child has not run yet. */
PER_CALL uint64_t family_on_fork(const struct fork_arguments *arguments)
{
	uint64_t child = arguments->child;
	uint64_t id = pid_number(word_at(child + FIELD(task_struct, thread_pid)));
	uint64_t *word = &family()->members[MEMBER_WORD(id)];

	if (LINKED(follow) && family_has_current() && id == process_number(child))
		__sync_fetch_and_or(word, MEMBER_BIT(id));
	else if (ONCE(*word) & MEMBER_BIT(id))
		__sync_fetch_and_and(word, ~MEMBER_BIT(id));
	return 0;
}

/*
 * Stands in for bpf_get_attach_cookie() under an event with many uprobes. Each has its cookie as
 * its one argument, and uprobe_dispatcher() leaves word in the thread of which one it is running.
 */
ROUTINE uint64_t inherited_uprobe_cookie(void)
{
	uint64_t state = word_at(get_current_task() + FIELD(task_struct, utask));
	uint64_t dispatch = word_at(state + FIELD(uprobe_task, vaddr));
	uint64_t uprobe = word_at(dispatch + FIELD(uprobe_dispatch_data, tu));
	uint64_t argument = uprobe + FIELD(trace_uprobe, tp) + FIELD(trace_probe, args);

	return word_at(word_at(argument + FIELD(probe_arg, code)) + FIELD(fetch_insn, immediate));
}

INLINE uint64_t note_fork(const struct new_task_arguments *arguments, uint64_t process)
{
	if (process == LINKED(target) && !(arguments->clone_flags & CLONE_THREAD))
		control()->target_has_forked = true;
	return 0;
}

/* For a run that does not follow the target's children. */
PER_CALL uint64_t target_on_fork(const struct new_task_arguments *arguments)
{
	return note_fork(arguments, get_current_pid_tgid() >> 32);
}

/* Only this variant needs the kernel's types, which take time to read. */
PER_CALL uint64_t target_on_fork_in_namespace(const struct new_task_arguments *arguments)
{
	return note_fork(arguments, current_process_number());
}

ROUTINE uint64_t target_note_firing(uint64_t clauses)
{
	if (clauses & ~ONCE(control()->fired))
		__sync_fetch_and_or(&control()->fired, clauses);
	return 0;
}

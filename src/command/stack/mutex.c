/*
 * Which pthread mutex a thread waits for, and who holds it. A futex is only a word, and condition
 * variables, malloc() and other languages wait on those too. So an owner is believed only where the
 * kernel defines one, or where both the caller and the memory are those of a mutex.
 */
#include <inttypes.h>
#include <linux/futex.h>

#include "abi/unwind_table.h"
#include "command/stack/stack.h"
#include "process/process_memory.h"

enum {
	CONTENDED = 2, /* the lock word of a plain mutex that has waiters */
	GLIBC_KIND_BITS = 0x3ff,
};

/* The start of glibc's pthread_mutex_t. In a 32-bit program the last two change places. */
struct glibc_mutex {
	uint32_t lock, count, owner, users, kind;
};

enum locking_caller {
	CALLER_IS_OTHER,
	CALLER_HAS_NO_NAME,  /* in a stripped libc, after a tail call */
	CALLER_IS_CONDITION, /* which takes its mutex again after the wait */
	CALLER_IS_MUTEX,
};

static enum locking_caller caller_of(struct symbolizer *symbolizer, const struct user_stack *stack)
{
	enum locking_caller caller = CALLER_HAS_NO_NAME;
	uint32_t library = 0;
	struct frame_name name;

	for (size_t i = 0; i < MIN(stack->count, LOCKING_FRAMES); i++) {
		symbolize(symbolizer, stack->frames[i], &name);
		if (!i && name.module && !strcmp(name.module, "[vdso]"))
			continue; /* where a 32-bit program makes its calls */
		library = library ?: stack->frames[i].module;
		if (stack->frames[i].module != library)
			break;
		if (name.symbol && strstr(name.symbol, "pthread_mutex_"))
			return CALLER_IS_MUTEX;
		if (name.symbol && strstr(name.symbol, "pthread_cond_"))
			return CALLER_IS_CONDITION;
		caller = name.symbol ? CALLER_IS_OTHER : caller;
	}
	return caller;
}

static bool is_held(const struct glibc_mutex *mutex, unsigned word_size)
{
	uint32_t users = word_size == 4 ? mutex->kind : mutex->users;
	uint32_t kind = word_size == 4 ? mutex->users : mutex->kind;

	return mutex->owner && mutex->owner <= FUTEX_TID_MASK && users &&
	       !(kind & ~GLIBC_KIND_BITS);
}

/* A timed wait that was stopped goes on under this name, with its arguments still in place. */
static bool is_restarted(const struct listed_thread *thread)
{
	return !strcmp(thread->syscall.name, "restart_syscall");
}

/* Returns whether the futex is a mutex. */
static bool read_owner(struct thread_listing *listing, const struct listed_thread *thread,
		       pid_t *owner)
{
	CLEANUP(process_memory_close)
	struct process_memory memory = { listing->session.target->process };
	const uint64_t *arguments = thread->syscall.arguments;
	int operation = (int)arguments[1] & FUTEX_CMD_MASK;
	struct glibc_mutex mutex = { 0 };

	process_memory_read(&memory, arguments[0], &mutex, sizeof(mutex));
	*owner = (pid_t)(mutex.lock & FUTEX_TID_MASK);

	/* A thread may have been stopped on its way out of the call, with the lock. */
	if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2)
		return !is_restarted(thread) && *owner != process_inner_tid(thread->tid);
	if ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) ||
	    mutex.lock != (uint32_t)arguments[2])
		return false;

	enum locking_caller caller =
		caller_of(listing->session.catalog->symbolizer, thread->stack.user);
	bool has_owner = caller != CALLER_IS_OTHER && is_held(&mutex, thread->stack.word_size);

	/* A robust mutex has its owner in the word, as do some of musl's. */
	if (mutex.lock & FUTEX_WAITERS) {
		*owner = mutex.lock & FUTEX_OWNER_DIED ? 0 : *owner;
		return caller == CALLER_IS_MUTEX || (has_owner && (pid_t)mutex.owner == *owner);
	}
	*owner = has_owner ? (pid_t)mutex.owner : 0;
	if (caller == CALLER_IS_CONDITION && operation != FUTEX_WAIT)
		return false;
	return caller == CALLER_IS_MUTEX || (has_owner && mutex.lock == CONTENDED);
}

static void find_mutex(struct thread_listing *listing, struct listed_thread *thread)
{
	struct mutex_wait *wait = &thread->mutex;
	const char *call = thread->syscall.name;
	uint64_t offset;

	if (!call ||
	    (strcmp(call, "futex") && strcmp(call, "futex_time64") && !is_restarted(thread)) ||
	    thread->stack.user->end == UNWIND_LOCKED ||
	    !read_owner(listing, thread, &wait->inner_owner))
		return;
	wait->address = thread->syscall.arguments[0];
	wait->name = thread_walker_variable_at(listing->walker, wait->address, &offset);
	if (wait->name && offset)
		wait->name = arena_printf(&listing->arena, "%s+0x%" PRIx64, wait->name, offset);
}

static void find_owners(struct thread_listing *listing)
{
	CLEANUP(map_free) struct map by_inner_tid = { 0 };

	vec_for_each(thread, &listing->threads) {
		pid_t inner = process_inner_tid(thread->tid);

		if (inner && !thread->stack.state.members.exit_state)
			*map_slot(&by_inner_tid, &inner, sizeof(inner)) = thread;
	}
	vec_for_each(thread, &listing->threads) {
		if (thread->mutex.address)
			thread->mutex.owner =
				map_get(&by_inner_tid, &thread->mutex.inner_owner, sizeof(pid_t));
	}
}

/* The threads were read one by one, so a cycle is real only if none of them has run since. */
static bool leads_cycle(struct thread_listing *listing, const struct listed_thread *first)
{
	const struct listed_thread *thread = first->mutex.owner;

	for (size_t i = 0; thread && thread > first && i < listing->threads.count; i++)
		thread = thread->mutex.owner;
	if (thread != first)
		return false;
	do {
		if (!thread_walker_is_current(listing->walker, thread->tid, &thread->stack.state))
			return false;
		thread = thread->mutex.owner;
	} while (thread != first);
	return true;
}

void listing_find_mutexes(struct thread_listing *listing)
{
	vec_for_each(thread, &listing->threads)
		find_mutex(listing, thread);
	find_owners(listing);
	vec_for_each(thread, &listing->threads)
		thread->leads_cycle = leads_cycle(listing, thread);
}

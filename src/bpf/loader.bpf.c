/*
 * Tells the engine that a watched process may have new code, and holds the thread that loaded it.
 *
 * The thread waits inside its probe, so no signal is sent, other threads run on, and the time limit
 * holds whatever becomes of Dowse. BPF cannot sleep for a given time, so the wait is a busy one.
 */
#include "bpf/branch.h"
#include "bpf/family.h"

HELPER(117, long, send_signal_thread, uint64_t signal);
HELPER(158, void *, get_current_task_btf, void);
HELPER(174, uint64_t, get_attach_cookie, void *context);
HELPER(191, long, copy_from_user_task, void *to, uint64_t size, uint64_t from, void *task,
       uint64_t flags);

ROUTINE uint64_t current_thread_number(void);

enum {
	FORCE_WAKEUP = 2,
	SIGCONT_BIT = 1 << (18 - 1),
};

struct hold {
	uint64_t ticket;
	uint64_t slot_value;
	uint64_t mapped_address;
	struct hold_timer timer;
	uint64_t is_over;
};

INLINE volatile struct holds *holds(void)
{
	return &control()->holds;
}

INLINE volatile uint64_t *slot_of(uint64_t ticket)
{
	return &holds()->waiting[ticket % HOLD_SLOTS];
}

INLINE uint64_t take_ticket(uint64_t request)
{
	uint64_t ticket = __sync_fetch_and_add(&holds()->requested, 1) + 1;

	holds()->requests[ticket % HOLD_REQUESTS] = ticket << HOLD_TICKET_SHIFT | request;
	return ticket;
}

INLINE void ring_doorbell(void)
{
	uint64_t nothing = 0;

	ringbuf_output(MAP(doorbell), &nothing, sizeof(nothing), FORCE_WAKEUP);
}

/*
 * This helper goes through get_user_pages(), whose cond_resched() lets the engine have the CPU even
 * on a kernel that does not preempt. It fails once the thread has been killed.
 */
INLINE bool yield(uint64_t mapped_address)
{
	uint8_t byte;

	return !copy_from_user_task(&byte, 1, mapped_address, get_current_task_btf(), 0);
}

ROUTINE uint64_t hold_goes_on(struct hold *hold)
{
	if (!hold)
		return false;
	hold->is_over = holds()->served >= hold->ticket || ONCE(control()->closed) ||
			*slot_of(hold->ticket) == (hold->slot_value | HOLD_PARKED) ||
			!yield(hold->mapped_address);
	return !hold->is_over && !hold_has_expired(holds(), &hold->timer, ktime_get_ns());
}

/* The verifier walks every iteration, so 2^30 iterations are six nested loops. */
#define DEFINE_REPEAT(name, step)                                                  \
	ROUTINE uint64_t name(struct hold *hold)                                   \
	{                                                                          \
		_Pragma("nounroll") for (uint64_t i = 0; i < STEPS_PER_BATCH; i++) \
		{                                                                  \
			if (!step(hold))                                           \
				return false;                                      \
		}                                                                  \
		return true;                                                       \
	}

DEFINE_REPEAT(hold_for_2_5_turns, hold_goes_on)
DEFINE_REPEAT(hold_for_2_10_turns, hold_for_2_5_turns)
DEFINE_REPEAT(hold_for_2_15_turns, hold_for_2_10_turns)
DEFINE_REPEAT(hold_for_2_20_turns, hold_for_2_15_turns)
DEFINE_REPEAT(hold_for_2_25_turns, hold_for_2_20_turns)
DEFINE_REPEAT(hold_for_2_30_turns, hold_for_2_25_turns)

/* The cookie is the PC's offset in the context. The verifier can add it only to a scalar. */
INLINE uint64_t program_counter(void *context)
{
	void *copy = context;

	return word_at(word_at((uint64_t)&copy) + get_attach_cookie(context));
}

/* Returns whether the hold ended before its time was up. */
INLINE bool hold_thread(uint64_t thread, uint64_t mapped_address, uint64_t (*wait)(struct hold *))
{
	if (ONCE(control()->closed))
		return true;

	uint64_t ticket = take_ticket(thread), now = ktime_get_ns();
	struct hold hold = { .ticket = ticket,
			     .slot_value = ticket << HOLD_TICKET_SHIFT | thread,
			     .mapped_address = mapped_address,
			     .timer = { now, now, 0 } };

	ring_doorbell();
	if (holds()->stalled != holds()->served + 1) {
		*slot_of(ticket) = hold.slot_value;
		wait(&hold);
		__sync_val_compare_and_swap(slot_of(ticket), hold.slot_value, 0);
	}
	if (!hold.is_over)
		hold_give_up(holds());
	return hold.is_over;
}

/* For generated code, which leaves room for one call less in the chain. */
ROUTINE uint64_t hold_for_engine(uint64_t thread, uint64_t mapped_address)
{
	return hold_thread(thread, mapped_address, hold_for_2_25_turns);
}

/* The dynamic linker has changed its list of libraries. */
PER_CALL uint64_t loader_changed(void *context)
{
	hold_thread((uint32_t)get_current_pid_tgid(), program_counter(context),
		    hold_for_2_30_turns);
	return 0;
}

/* Only this variant needs the kernel's types, which take time to read. */
PER_CALL uint64_t loader_changed_in_namespace(void *context)
{
	hold_thread(current_thread_number(), program_counter(context), hold_for_2_30_turns);
	return 0;
}

/*
 * A stop is harmless to a child of Dowse that has just run exec(): it has one thread and no signal
 * handlers. It must also die with Dowse, and not find a blocked SIGCONT pending afterwards.
 */
INLINE bool may_stop(uint64_t task)
{
	return branch_setup()->hold_signal && int_at(task + FIELD(task_struct, pdeath_signal)) &&
	       !(word_at(task + FIELD(task_struct, blocked)) & SIGCONT_BIT);
}

/* The software branch recorder follows its process across exec(). A tracepoint cannot wait. */
PER_CALL uint64_t branch_on_exec(void)
{
	uint64_t task = get_current_task();

	if (process_number(task) != branch_setup()->target || ONCE(control()->closed))
		return 0;

	if (may_stop(task) && !send_signal_thread(branch_setup()->hold_signal))
		holds()->execs_stopped++;
	else
		holds()->execs_unheld++;
	take_ticket(branch_setup()->target);
	ring_doorbell();
	return 0;
}

/* A followed process may now have a linker without a probe, or none, and nothing would hold it. */
PER_CALL uint64_t family_on_exec(void)
{
	if (!family_has_current() || ONCE(control()->closed))
		return 0;
	if (!word_at(get_current_task() + FIELD(task_struct, perf_event_ctxp)))
		__sync_fetch_and_add(&family()->unprobed_execs, 1);
	take_ticket(current_process_number() | HOLD_AFTER_EXEC);
	ring_doorbell();
	return 0;
}

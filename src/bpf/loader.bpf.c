/* Tells the engine that a watched process may have new code. */
#include "bpf/branch.h"

HELPER(117, long, send_signal_thread, uint64_t signal);
HELPER(174, uint64_t, get_attach_cookie, void *context);

enum {
	FORCE_WAKEUP = 2
};

/* The signal, unless it is 0, holds the process until its new probes are in place. */
INLINE uint64_t announce(uint64_t signal)
{
	if (ONCE(control()->closed))
		return 0;
	if (signal)
		send_signal_thread(signal);
	__sync_fetch_and_add(&control()->loader_changes, 1);
	ringbuf_output(MAP(doorbell), &signal, sizeof(signal), FORCE_WAKEUP);
	return 0;
}

/* The dynamic linker has changed its list of libraries. */
PER_CALL uint64_t loader_changed(void *context)
{
	return announce(get_attach_cookie(context));
}

/* The software branch recorder follows its process into another program. */
PER_CALL uint64_t branch_on_exec(void)
{
	const struct branch_setup *setup = branch_setup();

	return process_number(get_current_task()) == setup->target ? announce(setup->hold_signal)
								   : 0;
}

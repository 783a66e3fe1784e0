/* Runs when a watched process's dynamic linker has changed its list of libraries. */
#include "bpf/runtime.h"

HELPER(117, long, send_signal_thread, uint64_t signal);
HELPER(174, uint64_t, get_attach_cookie, void *context);

enum {
	FORCE_WAKEUP = 2
};

/* The cookie is the signal that holds the process until its new probes are in place, or 0. */
PER_CALL uint64_t loader_changed(void *context)
{
	uint64_t signal = get_attach_cookie(context);

	if (ONCE(control()->closed))
		return 0;
	if (signal)
		send_signal_thread(signal);
	__sync_fetch_and_add(&control()->loader_changes, 1);
	ringbuf_output(MAP(doorbell), &signal, sizeof(signal), FORCE_WAKEUP);
	return 0;
}

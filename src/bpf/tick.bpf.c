/* A tick probe's timer runs several times in each period: see probe/provider/profile.c. */
#include "bpf/runtime.h"

/* `due` is the time of the next tick, or 0 before the timer's first run. */
PER_CALL uint64_t tick_is_due(uint64_t *due, uint64_t period, uint64_t step)
{
	uint64_t now = ktime_get_ns();

	if (!*due)
		*due = now - step + period;
	if (now + step / 2 < *due)
		return false;

	/* Catch up on one late tick, but not on every tick of a long pause. */
	*due = (*due + period < now ? now : *due) + period;
	return true;
}

/*
 * Where threads sleep, by kernel stack and user stack, in microseconds.
 */

#pragma D option quiet

self uint64_t began, switches;

/* The kernel may skip an event. A thread that has run since it went to sleep has a stale wait. */
sched:::sleep, sched:::on-cpu
/self->began && self->switches != __context_switches[curthread]/
{
	self->began = self->switches = 0;
	__drop_wait();
}

sched:::sleep
/tool_traces/
{
	self->began = timestamp;
	self->switches = __context_switches[curthread];
}

sched:::on-cpu
/self->began/
{
	@asleep_microseconds[stack(), execname, jstack()] = sum((timestamp - self->began + 500) / 1000);
	self->began = self->switches = 0;
}

END
{
	printa("%-4k    %s: %@d microseconds%-4k", @asleep_microseconds);
}

/*
 * Counts of the stacks that lead to a probe.
 *
 * $1: a probe, such as fbt::submit_bio:entry, sched:::sleep or 'pid$target::malloc:entry'.
 */

#pragma D option quiet

$$1
/tool_traces/
{
	@stacks[stack(), execname, jstack()] = count();
}

END
{
	printa("%-4k    %s: %@d times%-4k", @stacks);
}

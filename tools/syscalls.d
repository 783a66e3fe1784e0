/*
 * Counts and times of system calls.
 */

#pragma D option quiet

syscall:::entry
/tool_traces/
{
	@calls[probefunc] = count();
	self->began = timestamp;
}

syscall:::return
/self->began/
{
	@nanoseconds[probefunc] = sum(timestamp - self->began);
	@errors[probefunc] = sum(errno != 0);
	self->began = 0;
}

END
{
	normalize(@nanoseconds, 1000);
	if (tool_keeps_heading)
		printf("%-24s %10s %10s %14s\n", "CALL", "COUNT", "ERRORS", "TIME(us)");
	printa("%-24s %@10d %@10d %@14d\n", @calls, @errors, @nanoseconds);
}

/*
 * Counts of the system calls that fail, and why.
 */

#pragma D option quiet

syscall:::return
/errno && tool_traces/
{
	@failures[execname, probefunc, errno, errno_name[errno]] = count();
}

END
{
	if (tool_keeps_heading)
		printf("%-16s %-24s %5s %-16s %8s\n", "COMMAND", "CALL", "ERRNO", "NAME", "COUNT");
	printa("%-16s %-24s %5d %-16s %@8d\n", @failures);
}

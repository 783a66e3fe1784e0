/*
 * Counts of calls to the functions that match.
 *
 * $1: PROVIDER:MODULE:FUNCTION, such as 'fbt::tcp_send*' or 'pid$target:libc:str*'.
 */

#pragma D option quiet

$$1:entry
/tool_traces/
{
	@calls[probemod, probefunc] = count();
}

END
{
	if (tool_has_heading)
		printf("%-20s %-40s %10s\n", "MODULE", "FUNCTION", "COUNT");
	printa("%-20s %-40s %@10d\n", @calls);
}

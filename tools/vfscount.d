/*
 * Counts of calls to the kernel's vfs_ functions.
 */

#pragma D option quiet

fbt:vmlinux:vfs_*:entry
/tool_traces/
{
	@calls[probefunc] = count();
}

END
{
	if (tool_has_heading)
		printf("%-32s %10s\n", "FUNCTION", "COUNT");
	printa("%-32s %@10d\n", @calls);
}

/*
 * The pages that each process reads back from swap.
 */

#pragma D option quiet

vminfo:::anonpgin
/tool_traces/
{
	@pages[pid, execname] = sum(arg0);
}

END
{
	if (tool_has_heading)
		printf("%7s %-16s %10s\n", "PID", "COMMAND", "PAGES");
	printa("%7d %-16s %@10d\n", @pages);
}

/*
 * Each request to flush the cache of a disk, or of an md or dm device.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %s\n", "PID", "COMMAND", "DEVICE");
}

io:::start
/tool_traces && args[0]->b_flags & B_FLUSH/
{
	printf("%7d %-16s %s\n", pid, execname, args[1]->dev_statname);
}

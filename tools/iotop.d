/*
 * The processes that start the most I/O, at intervals.
 *
 * $1: the interval in seconds (default 1).
 */

#pragma D option quiet
#pragma D option aggsortrev
#pragma D option defaultargs

inline int interval = $1 ? $1 : 1;

int seconds;
int busy;

io:::start
/tool_traces/
{
	this->flags = args[0]->b_flags;
	@read[pid, execname, args[1]->dev_statname] = sum(this->flags & B_READ ? args[0]->b_bcount : 0);
	@written[pid, execname, args[1]->dev_statname] = sum(this->flags & B_WRITE ? args[0]->b_bcount : 0);
	@count[pid, execname, args[1]->dev_statname] = count();
	busy = 1;
}

tick-1s, END
/(probename == "END" || ++seconds % interval == 0) && busy/
{
	busy = 0;
	if (tool_keeps_heading)
		printf("\n%Y\n%7s %-16s %-8s %8s %12s %12s\n", walltimestamp, "PID", "COMMAND", "DEVICE", "I/Os",
		       "READ", "WRITTEN");
	printa("%7d %-16s %-8s %@8d %@12d %@12d\n", @count, @read, @written);
	trunc(@count);
	trunc(@read);
	trunc(@written);
}

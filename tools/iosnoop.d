/*
 * Each disk or NFS I/O as it completes, with who began it.
 *
 * --wide names the error of one that failed.
 */

#pragma D option quiet

struct origin {
	uint64_t time;
	pid_t pid;
	char command[16];
};

struct origin origin[uintptr_t];

BEGIN
/tool_keeps_heading/
{
	printf("%-16s %7s %-8s %s %10s %8s %9s %s\n", "COMMAND", "PID", "DEVICE", "D", "BLOCK", "BYTES",
	       "TIME(us)", "FILE");
}

io:::start
/tool_traces/
{
	origin[arg0].time = timestamp;
	origin[arg0].pid = pid;
	origin[arg0].command = execname;
}

io:::done
/origin[arg0].time/
{
	this->flags = args[0]->b_flags;
	this->direction = this->flags & B_READ ? "R" : this->flags & B_DISCARD ? "D" : args[0]->b_bcount ? "W" : "F";
	this->failure = !(this->flags & B_ERROR) ? "" :
		tool_is_wide ? strjoin(" ", errno_name[args[0]->b_error]) : " (failed)";
	printf("%-16s %7d %-8s %s %10d %8d %9d %s%s\n", origin[arg0].command, origin[arg0].pid,
	       args[1]->dev_statname, this->direction, args[0]->b_blkno, args[0]->b_bcount,
	       this->microseconds = (timestamp - origin[arg0].time) / 1000, args[2]->fi_pathname, this->failure);
	origin[arg0] = 0;
}

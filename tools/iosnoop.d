/*
 * Each disk or NFS I/O as it completes, with who began it.
 */

#pragma D option quiet

struct origin {
	uint64_t time;
	pid_t pid;
	char command[16];
};

struct origin origin[uintptr_t];

BEGIN
{
	printf("%-16s %7s %-8s %s %10s %8s %9s %s\n", "COMMAND", "PID", "DEVICE", "D", "BLOCK", "BYTES",
	       "TIME(us)", "FILE");
}

io:::start
/!$target || progenyof($target)/
{
	origin[arg0].time = timestamp;
	origin[arg0].pid = pid;
	origin[arg0].command = execname;
}

io:::done
/origin[arg0].time/
{
	this->flags = args[0]->b_flags;
	printf("%-16s %7d %-8s %s %10d %8d %9d %s%s\n", origin[arg0].command, origin[arg0].pid,
	       args[1]->dev_statname,
	       this->flags & B_READ ? "R" : this->flags & B_DISCARD ? "D" : args[0]->b_bcount ? "W" : "F",
	       args[0]->b_blkno, args[0]->b_bcount, (timestamp - origin[arg0].time) / 1000,
	       args[2]->fi_pathname, this->flags & B_ERROR ? " (failed)" : "");
	origin[arg0] = 0;
}

/*
 * Each read, write or sync of a file that was slow.
 *
 * $1: the least time to show, in milliseconds (default 10).
 */

#pragma D option quiet
#pragma D option defaultargs

inline uint64_t threshold = ($$1 == "" ? 10 : $1) * 1000000;

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-6s %10s %9s %s\n", "PID", "COMMAND", "CALL", "BYTES", "TIME(us)", "FILE");
}

fsinfo:::read, fsinfo:::write, fsinfo:::fsync
/args->time >= threshold && tool_traces && tool_is_regular[(struct file *)arg0]/
{
	printf("%7d %-16s %-6s %10d %9d %s\n", pid, execname, probename, this->bytes = probename == "fsync" ? 0 : args->result,
	       this->microseconds = args->time / 1000, args->file->fi_pathname);
}

/*
 * Each new program, with its arguments.
 *
 * --wide adds the programs that could not be run.
 */

#pragma D option quiet

BEGIN
/tool_keeps_heading/
{
	if (tool_is_wide)
		printf("%-12s ", "RESULT");
	printf("%7s %7s %5s %s\n", "PID", "PPID", "UID", "ARGUMENTS");
}

proc:::exec-success
/tool_traces/
{
	if (tool_is_wide)
		printf("%-12s ", this->result = tool_result[0]);
	printf("%7d %7d %5d %s\n", pid, ppid, uid, execargs);
}

syscall::execve:entry, syscall::execveat:entry
/tool_is_wide && tool_traces/
{
	self->path = probefunc == "execve" ? arg0 : arg1;
}

syscall::execve:return, syscall::execveat:return
/tool_is_wide && self->path/
{
	if (errno)
		printf("%-12s %7d %7d %5d %s\n", this->result = tool_result[errno], pid, ppid, uid,
		       this->path = errno == EFAULT ? "<bad address>" : copyinstr(self->path));
	self->path = 0;
}

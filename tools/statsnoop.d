/*
 * Each file whose status is asked for by name, and the result.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-12s %s\n", "PID", "COMMAND", "RESULT", "PATH");
}

/* Processors differ in which of these they have, and a glob need not find them all. */
inline int takes_path_first[string call] = call == "stat" || call == "lstat" || call == "statfs" ||
	call == "stat64" || call == "lstat64" || call == "statfs64";

syscall::*stat*:entry
/tool_traces && takes_path_first[probefunc]/
{
	self->path = arg0;
}

syscall::*fstatat*:entry, syscall::statx:entry
/tool_traces/
{
	self->path = arg1;
}

/* With an empty path, the call is about a descriptor. */
syscall::*stat*:return
/self->path/
{
	this->path = errno == EFAULT ? "<bad address>" : copyinstr(self->path);
	self->path = 0;
	if (this->path != "")
		printf("%7d %-16s %-12s %s\n", pid, execname, this->result = tool_result[errno], this->path);
}

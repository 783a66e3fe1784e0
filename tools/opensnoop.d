/*
 * Each file that is opened, and the result.
 *
 * --wide shows errors by name.
 */

#pragma D option quiet

BEGIN
/tool_keeps_heading/
{
	if (tool_is_wide)
		printf("%7s %-16s %4s %-12s %s\n", "PID", "COMMAND", "FD", "RESULT", "PATH");
	else
		printf("%7s %-16s %4s %5s %s\n", "PID", "COMMAND", "FD", "ERRNO", "PATH");
}

syscall::open:entry, syscall::creat:entry
/tool_traces/
{
	self->path = arg0;
}

syscall::openat:entry, syscall::openat2:entry
/tool_traces/
{
	self->path = arg1;
}

/* The path is read last, when the kernel has brought its page in. */
syscall::open:return, syscall::creat:return, syscall::openat:return, syscall::openat2:return
/self->path/
{
	this->fd = errno ? -1 : arg0;
	this->path = errno == EFAULT ? "<bad address>" : copyinstr(self->path);
	if (tool_is_wide)
		printf("%7d %-16s %4d %-12s %s\n", pid, execname, this->fd, this->result = tool_result[errno], this->path);
	else
		printf("%7d %-16s %4d %5d %s\n", pid, execname, this->fd, errno, this->path);
	self->path = 0;
}

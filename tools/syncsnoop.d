/*
 * Each call that forces data to disk, with its time and result.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-16s %9s %-8s %s\n", "PID", "COMMAND", "CALL", "TIME(us)", "RESULT", "FILE");
}

syscall::sync*:entry, syscall::fsync:entry, syscall::fdatasync:entry, syscall::msync:entry
/tool_traces/
{
	self->began = timestamp;
	self->fd = probefunc == "sync" || probefunc == "msync" ? -1 : arg0;
}

syscall::sync*:return, syscall::fsync:return, syscall::fdatasync:return, syscall::msync:return
/self->began/
{
	printf("%7d %-16s %-16s %9d %-8s %s\n", pid, execname, probefunc,
	       this->microseconds = (timestamp - self->began) / 1000, this->result = tool_result[errno],
	       this->file = fds[self->fd].fi_pathname);
	self->began = self->fd = 0;
}

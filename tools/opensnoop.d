/*
 * Each file that is opened, and the result.
 */

#pragma D option quiet

BEGIN
{
	printf("%7s %-16s %4s %5s %s\n", "PID", "COMMAND", "FD", "ERRNO", "PATH");
}

syscall::open:entry, syscall::creat:entry
/!$target || progenyof($target)/
{
	self->path = arg0;
}

syscall::openat:entry, syscall::openat2:entry
/!$target || progenyof($target)/
{
	self->path = arg1;
}

/* The path is read last, when the kernel has brought its page in. */
syscall::open:return, syscall::creat:return, syscall::openat:return, syscall::openat2:return
/self->path/
{
	printf("%7d %-16s %4d %5d %s\n", pid, execname, errno ? -1 : arg0, errno,
	       errno == EFAULT ? "<bad address>" : copyinstr(self->path));
	self->path = 0;
}

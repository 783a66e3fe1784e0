/*
 * A system call's args[] have the kernel's types, and its pointers lead into the process.
 *
 * test-flags: -q
 * test-command: sh -c 'exec sleep 0.025'
 */
syscall::execve:entry /pid == $target && !executed++/
{
	printf("%s %s\n", args[1][0], args[1][1]);
}

syscall::openat:entry /pid == $target && !opened++/
{
	printf("%d %d\n", args[0] == AT_FDCWD, sizeof(args[3]));
}

syscall::clock_nanosleep:entry /pid == $target/
{
	printf("%d\n", args[2]->tv_nsec / 1000000);
}

/*
 * One event, as its raw arguments and as its fields: numbers, an array and a string of any length.
 *
 * test-flags: -q
 * test-command: lives
 */

rawtp:sched::sched_process_exec
/ppid == $target/
{
	printf("rawtp %s %s %d\n", args[0]->comm, stringof(args[2]->filename), args[1] == pid);
}

sdt:sched::sched_process_exec
/ppid == $target/
{
	@[stringof(args[0]), args[1] == pid] = count();
}

sdt:signal::signal_generate
/pid == $target && args[0] == SIGUSR1/
{
	printf("sdt %d %d %s %d\n", args[0], args[2], stringof(args[3]), args[4] == pid);
}

END
{
	printa("sdt %s %d\n", @);
}

/*
 * Each new thread, with the function that it starts in.
 *
 * $1: the file that has pthread_create() (default libc.so.6).
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %s\n", "PID", "COMMAND", "FUNCTION");
}

$$1:pthread_create:entry
{
	printf("%7d %-16s %A\n", pid, execname, this->function = ufunc(arg2));
}

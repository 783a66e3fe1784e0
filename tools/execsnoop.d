/*
 * Each new program, with its arguments.
 */

#pragma D option quiet

BEGIN
{
	printf("%7s %7s %5s %s\n", "PID", "PPID", "UID", "ARGUMENTS");
}

proc:::exec-success
/!$target || progenyof($target)/
{
	printf("%7d %7d %5d %s\n", pid, ppid, uid, execargs);
}

/*
 * Each line that is typed into an interactive bash.
 *
 * $1: the file that has readline() (default /usr/bin/bash).
 */

#pragma D option quiet
#pragma D option zdefs

BEGIN
/tool_has_heading/
{
	printf("%7s %5s %s\n", "PID", "UID", "LINE");
}

$$1:readline:return
/arg1/
{
	printf("%7d %5d %s\n", pid, uid, this->line = copyinstr(arg1));
}

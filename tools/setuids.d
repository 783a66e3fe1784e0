/*
 * Each change of a process's user or group, and the result.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-10s %-20s %5s %5s %5s %s\n",
	       "PID", "COMMAND", "CALL", "ARGUMENTS", "UID", "EUID", "EGID", "RESULT");
}

inline string and[string list, int id] = strjoin(strjoin(list, ","), lltostr(id));

syscall::set*[ug]id*:entry
/tool_traces && probefunc != "setpgid"/
{
	self->arguments = lltostr((int)arg0);
	if (strstr(probefunc, "setre") != NULL)
		self->arguments = and[self->arguments, arg1];
	if (strstr(probefunc, "setres") != NULL)
		self->arguments = and[self->arguments, arg2];
}

syscall::set*[ug]id*:return
/self->arguments != NULL/
{
	printf("%7d %-16s %-10s %-20s %5d %5d %5d %s\n", pid, execname, probefunc, self->arguments, uid,
	       curpsinfo->pr_euid, curpsinfo->pr_egid, this->result = tool_result[errno]);
	self->arguments = NULL;
}

/*
 * Each sleep that a thread asks for.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %7s %-16s %14s %14s %s\n", "PID", "PPID", "COMMAND", "ASKED(us)", "SLEPT(us)", "RESULT");
}

inline int TIMER_ABSTIME = 1;

/* A 32-bit program has another struct. A sleep until some moment is shown as asking for -1. */
syscall::nanosleep:entry, syscall::clock_nanosleep:entry
/tool_traces/
{
	self->began = timestamp;
	this->time = probefunc == "nanosleep" ? arg0 : arg2;
	if (probefunc != "nanosleep" && arg1 & TIMER_ABSTIME)
		self->asked = -1L;
	else if (curpsinfo->pr_dmodel == PR_MODEL_ILP32)
		self->asked = ((userland int *)this->time)[0] * 1000000L + ((userland int *)this->time)[1] / 1000;
	else
		self->asked = ((userland long *)this->time)[0] * 1000000 + ((userland long *)this->time)[1] / 1000;
}

syscall::nanosleep:return, syscall::clock_nanosleep:return
/self->began/
{
	printf("%7d %7d %-16s %14d %14d %s\n", pid, ppid, execname, self->asked,
	       this->slept = (timestamp - self->began) / 1000, this->result = tool_result[errno]);
	self->began = self->asked = 0;
}

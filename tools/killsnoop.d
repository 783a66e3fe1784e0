/*
 * Each signal that a process sends, and the result.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-10s %7s %s\n", "PID", "COMMAND", "SIGNAL", "TO", "RESULT");
}

syscall::kill:entry, syscall::tkill:entry, syscall::rt_sigqueueinfo:entry
/tool_traces/
{
	self->to = (pid_t)arg0;
	self->signal = signal_name[arg1];
}

syscall::tgkill:entry, syscall::rt_tgsigqueueinfo:entry
/tool_traces/
{
	self->to = (pid_t)arg1;
	self->signal = signal_name[arg2];
}

/* A descriptor stands for the receiver, whom the kernel names once it has found them. */
syscall::pidfd_send_signal:entry
/tool_traces/
{
	self->signal = signal_name[arg1];
	self->by_descriptor = 1;
}

proc:::signal-send, proc:::signal-discard
/self->by_descriptor/
{
	self->to = args[1]->pr_pid;
	self->by_descriptor = 0;
}

syscall::*kill:return, syscall::rt_*sigqueueinfo:return, syscall::pidfd_send_signal:return
/self->signal != NULL/
{
	printf("%7d %-16s %-10s %7d %s\n", pid, execname, self->signal, self->to, this->result = tool_result[errno]);
	self->signal = NULL;
	self->to = self->by_descriptor = 0;
}

/*
 * Each TCP connection that a process accepts.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-24s %5s %-24s %5s %s\n",
	       "PID", "COMMAND", "LOCAL", "PORT", "REMOTE", "PORT", "WAITING");
}

syscall::accept*:entry
/tool_traces/
{
	self->listener = socket_of_fd[arg0];
}

/* WAITING is how many more the listener has queued, and how many it may. */
syscall::accept*:return
/self->listener/
{
	this->listener = self->listener;
	self->listener = NULL;
	if (!errno && this->listener->sk_protocol == IPPROTO_TCP) {
		this->socket = socket_of_fd[arg0];
		printf("%7d %-16s %-24s %5d %-24s %5d %d/%d\n", pid, execname,
		       tool_connection[this->socket]->tcps_laddr, tool_connection[this->socket]->tcps_lport,
		       tool_connection[this->socket]->tcps_raddr, tool_connection[this->socket]->tcps_rport,
		       this->waiting = this->listener->sk_ack_backlog, this->backlog = this->listener->sk_max_ack_backlog);
	}
}

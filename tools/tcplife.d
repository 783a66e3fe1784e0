/*
 * Each TCP connection as it closes, with its bytes and how long it lasted.
 *
 * A connection that is older than the run is left out.
 */

#pragma D option quiet

uint64_t opened[uintptr_t];

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-24s %5s %-24s %5s %10s %10s %9s\n",
	       "PID", "COMMAND", "LOCAL", "PORT", "REMOTE", "PORT", "SENT", "RECEIVED", "TIME(ms)");
}

tcp:::connect-established, tcp:::accept-established
{
	opened[arg1] = timestamp;
}

/* The kernel counts the other side's FIN as a byte. */
tcp:::state-change
/args[3]->tcps_state == TCP_STATE_CLOSED && opened[arg1]/
{
	this->socket = (struct sock *)arg1;
	this->tcp = (struct tcp_sock *)arg1;
	this->got_fin = this->socket->__sk_common.skc_flags >> SOCK_DONE & 1;
	if (tool_traces_socket[this->socket])
		printf("%7d %-16s %-24s %5d %-24s %5d %10d %10d %9d\n", socket_owner[this->socket].pid,
		       socket_owner[this->socket].command, args[3]->tcps_laddr, args[3]->tcps_lport,
		       args[3]->tcps_raddr, args[3]->tcps_rport, this->sent = this->tcp->bytes_sent - this->tcp->bytes_retrans,
		       this->received = this->tcp->bytes_received - this->got_fin,
		       this->milliseconds = (timestamp - opened[arg1]) / 1000000);
	opened[arg1] = 0;
}

/*
 * Each TCP segment that is sent again.
 */

#pragma D option quiet

BEGIN
/tool_has_heading/
{
	printf("%7s %-16s %-24s %5s %-24s %5s %s\n",
	       "PID", "COMMAND", "LOCAL", "PORT", "REMOTE", "PORT", "STATE");
}

/* It keeps socket_owner[] up to date. */
socket:::claim /0/ {}

rawtp:tcp::tcp_retransmit_skb
/tool_traces_socket[(struct sock *)arg0]/
{
	this->socket = (struct sock *)arg0;
	printf("%7d %-16s %-24s %5d %-24s %5d %s\n", socket_owner[this->socket].pid, socket_owner[this->socket].command,
	       tool_connection[this->socket]->tcps_laddr, tool_connection[this->socket]->tcps_lport,
	       tool_connection[this->socket]->tcps_raddr, tool_connection[this->socket]->tcps_rport,
	       this->state = substr(tcp_state_string[tool_connection[this->socket]->tcps_state], strlen("state-")));
}

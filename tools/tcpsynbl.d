/*
 * Histograms of how full each listener's queue is as a connection arrives.
 *
 * It watches the whole machine. A target only sets how long.
 */

#pragma D option quiet

/* Past the limit, the kernel drops the SYN and the client must send it again. */
fbt:vmlinux:tcp_conn_request:entry
{
	this->port = args->sk->__sk_common.skc_num;
	this->limit = args->sk->sk_max_ack_backlog;
	@queued[this->port, this->limit] = quantize(args->sk->sk_ack_backlog);
	if (args->sk->sk_ack_backlog > this->limit)
		@dropped[this->port, this->limit] = count();
}

END
{
	printa("port %d, limit %d%@d\n", @queued);
	printa("port %d, limit %d: %@d dropped\n", @dropped);
}

/*
 * A connection's life and a refusal, from tracepoints alone.
 *
 * test-flags: -q
 * test-command: sockets 4
 * test-filter: squeeze | sort -s -k1,1
 */

syscall::socket*:entry /pid == $target/ { net = curthread->nsproxy->net_ns; }

tcp:::state-change
/((struct sock *)args[1]->cs_addr)->__sk_common.skc_net.net == net/
{
	printf("%d %s %s\n", args[3]->tcps_lport, tcp_state_string[args[5]->tcps_state],
	       tcp_state_string[args[3]->tcps_state]);
}

tcp:::connect-request, tcp:::connect-established, tcp:::connect-refused, tcp:::accept-established
/((struct sock *)args[1]->cs_addr)->__sk_common.skc_net.net == net/
{
	printf("%s %s:%d > %s:%d local %s\n", probename, args[2]->ip_saddr, args[4]->tcp_sport,
	       args[2]->ip_daddr, args[4]->tcp_dport, args[3]->tcps_laddr);
}

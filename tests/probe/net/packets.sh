# Packets of a known conversation, in both versions of IP, against the kernel's counters.
# test-where: guest

script='
	tcp:::send, tcp:::receive /args[2]->ip_plength > args[4]->tcp_offset/ {
		printf("tcp %s v%d %s:%d > %s:%d %d bytes, ours %d, at %d, again %d\n", probename, args[2]->ip_ver,
		    args[2]->ip_saddr, args[4]->tcp_sport, args[2]->ip_daddr, args[4]->tcp_dport,
		    args[2]->ip_plength - args[4]->tcp_offset, args[3]->tcps_lport,
		    args[4]->tcp_seq - (probename == "send" ? args[3]->tcps_iss : args[3]->tcps_irs),
		    args[3]->tcps_retransmit); }
	tcp:::accept-refused { printf("refused %d > %d flags %d\n", args[4]->tcp_sport, args[3]->tcps_lport,
		    args[4]->tcp_flags); }
	udp:::send, udp:::receive {
		printf("udp %s %s:%d > %s:%d %d bytes, ours %d\n", probename, args[2]->ip_saddr, args[4]->udp_sport,
		    args[2]->ip_daddr, args[4]->udp_dport, args[4]->udp_length - 8, args[3]->udps_lport); }
	ip:::send, ip:::receive /args[4]->ipv4_protocol == IPPROTO_UDP || args[5]->ipv6_nexthdr == IPPROTO_UDP/ {
		printf("ip %s %s %d %s%s %d %d\n", probename, args[3]->if_name, args[3]->if_local, args[4]->ipv4_protostr,
		    args[5]->ipv6_nextstr, args[2]->ip_plength, args[4]->ipv4_ttl + args[5]->ipv6_hlim); }
	ip:::send, ip:::receive, tcp:::send, tcp:::receive { n[probeprov, probename]++; }
	rawtp:::net_dev_xmit { packets++; }
	END { printf("unseen %d %d %d %d\n", packets - n["ip", "send"], packets - n["ip", "receive"],
		    packets - n["tcp", "send"], packets - n["tcp", "receive"]); }'

# converse VERSION CLIENT SERVER
converse() {
	run dowse -qn "$script" -c "sockets $1"
	assert_status 0
	assert_equal "$stderr" ''

	# tcp leaves out the datagram, and receives no SYN for which there is no socket.
	assert_equal "$stdout" "tcp send v$1 $2:4001 > $3:4000 1000 bytes, ours 4001, at 1, again 0
tcp receive v$1 $2:4001 > $3:4000 1000 bytes, ours 4000, at 1, again 0
refused 4003 > 4002 flags 2
ip send lo 1 UDP 108 64
udp send $2:4005 > $3:4004 100 bytes, ours 4005
ip receive lo 1 UDP 108 64
udp receive $2:4005 > $3:4004 100 bytes, ours 4004
unseen 0 0 1 2"
}

test_ipv4() {
	converse 4 127.0.0.2 127.0.0.1
}

test_ipv6() {
	converse 6 ::1 ::1
}

# A connection starts with a timeout of one second, whatever the kernel's tick rate.
test_times_are_in_milliseconds() {
	run dowse -qc 'sockets 4' -n '
		tcp:::connect-request /args[3]->tcps_rport == 4000/ {
			printf("%d %d ", args[3]->tcps_rto, args[3]->tcps_local); }
		tcp:::connect-established {
			printf("%d", args[3]->tcps_rtt_us && args[3]->tcps_rtt == args[3]->tcps_rtt_us / 1000); }'
	assert_equal "$stdout" '1000 1 1'
}

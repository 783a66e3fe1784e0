/* The tcp provider: connections, their states and their segments. */

inline int TH_FIN = 0x01;
inline int TH_SYN = 0x02;
inline int TH_RST = 0x04;
inline int TH_PSH = 0x08;
inline int TH_PUSH = 0x08;
inline int TH_ACK = 0x10;
inline int TH_URG = 0x20;
inline int TH_ECE = 0x40;
inline int TH_CWR = 0x80;

inline int TCP_STATE_ESTABLISHED = 1;
inline int TCP_STATE_SYN_SENT = 2;
inline int TCP_STATE_SYN_RECEIVED = 3;
inline int TCP_STATE_FIN_WAIT_1 = 4;
inline int TCP_STATE_FIN_WAIT_2 = 5;
inline int TCP_STATE_TIME_WAIT = 6;
inline int TCP_STATE_CLOSED = 7;
inline int TCP_STATE_CLOSE_WAIT = 8;
inline int TCP_STATE_LAST_ACK = 9;
inline int TCP_STATE_LISTEN = 10;
inline int TCP_STATE_CLOSING = 11;
inline int __TCP_NEW_SYN_RECEIVED = 12;

inline string tcp_state_string[int state] =
	state == TCP_STATE_ESTABLISHED ? "state-established" :
	state == TCP_STATE_SYN_SENT ? "state-syn-sent" :
	state == TCP_STATE_SYN_RECEIVED || state == __TCP_NEW_SYN_RECEIVED ? "state-syn-received" :
	state == TCP_STATE_FIN_WAIT_1 ? "state-fin-wait-1" :
	state == TCP_STATE_FIN_WAIT_2 ? "state-fin-wait-2" :
	state == TCP_STATE_TIME_WAIT ? "state-time-wait" :
	state == TCP_STATE_CLOSED ? "state-closed" :
	state == TCP_STATE_CLOSE_WAIT ? "state-close-wait" :
	state == TCP_STATE_LAST_ACK ? "state-last-ack" :
	state == TCP_STATE_LISTEN ? "state-listen" :
	state == TCP_STATE_CLOSING ? "state-closing" : "<unknown>";

typedef struct tcpsinfo {
	uintptr_t tcps_addr;
	int tcps_local;
	uint16_t tcps_lport;
	uint16_t tcps_rport;
	string tcps_laddr;
	string tcps_raddr;
	int tcps_state;
	uint32_t tcps_iss;
	uint32_t tcps_suna;
	uint32_t tcps_snxt;
	uint32_t tcps_rack;
	uint32_t tcps_rnxt;
	uint32_t tcps_irs;
	uint32_t tcps_swnd;
	int32_t tcps_snd_ws;
	uint32_t tcps_rwnd;
	int32_t tcps_rcv_ws;
	uint32_t tcps_cwnd;
	uint32_t tcps_cwnd_ssthresh;
	uint32_t tcps_sack_snxt;
	uint32_t tcps_rto; /* the three times are in milliseconds */
	uint32_t tcps_rtt;
	uint32_t tcps_rtt_sd;
	uint32_t tcps_rtt_us;
	uint32_t tcps_mss;
	int tcps_retransmit;
} tcpsinfo_t;

typedef struct tcplsinfo {
	int tcps_state;
} tcplsinfo_t;

typedef struct tcpinfo {
	uint16_t tcp_sport;
	uint16_t tcp_dport;
	uint32_t tcp_seq;
	uint32_t tcp_ack;
	uint8_t tcp_offset;
	uint8_t tcp_flags;
	uint16_t tcp_window;
	uint16_t tcp_checksum;
	uint16_t tcp_urgent;
	struct tcphdr *tcp_hdr;
} tcpinfo_t;

inline struct tcphdr *__tcp_header[struct sk_buff *packet] = (struct tcphdr *)__net_transport[packet];
inline uint8_t __tcp_flags[struct sk_buff *packet] = ((uint8_t *)__tcp_header[packet])[13];

/* Half-open and time-wait connections have only stubs, and resets are sent from a raw socket. */
inline struct tcp_sock *__tcp_whole[struct sock *socket] = socket &&
	socket->__sk_common.skc_state != TCP_STATE_TIME_WAIT &&
	socket->__sk_common.skc_state != __TCP_NEW_SYN_RECEIVED &&
	socket->sk_type == SOCK_STREAM ? (struct tcp_sock *)socket : NULL;

inline struct tcp_sock *__tcp_of[struct __net_event *event] = __tcp_whole[event->socket];

/* HZ is a macro, which BTF does not hold. This constant of the work queues is one second. */
inline int __TCP_HZ = vmlinux`CREATE_COOLDOWN;

translator tcpsinfo_t < struct __net_event *event > {
	tcps_addr = (uintptr_t)event->socket;
	tcps_local = __net_address[event, 1] == __net_address[event, 0] ||
		substr(__net_address[event, 0], 0, 4) == "127.";
	tcps_lport = __net_port[event, 1];
	tcps_rport = __net_port[event, 0];
	tcps_laddr = __net_address[event, 1];
	tcps_raddr = __net_address[event, 0];
	tcps_state = event->state ? event->state :
		event->socket ? event->socket->__sk_common.skc_state : TCP_STATE_CLOSED;
	tcps_iss = __tcp_of[event] ? __tcp_of[event]->snd_una - __tcp_of[event]->bytes_acked : 0;
	tcps_suna = __tcp_of[event] ? __tcp_of[event]->snd_una : 0;
	tcps_snxt = __tcp_of[event] ? __tcp_of[event]->snd_nxt : 0;
	tcps_rack = __tcp_of[event] ? __tcp_of[event]->rcv_wup : 0;
	tcps_rnxt = __tcp_of[event] ? __tcp_of[event]->rcv_nxt : 0;
	tcps_irs = __tcp_of[event] ? __tcp_of[event]->rcv_nxt - __tcp_of[event]->bytes_received - 1 : 0;
	tcps_swnd = __tcp_of[event] ? __tcp_of[event]->snd_wnd : 0;
	tcps_snd_ws = __tcp_of[event] ? __tcp_of[event]->rx_opt.snd_wscale : 0;
	tcps_rwnd = __tcp_of[event] ? __tcp_of[event]->rcv_wnd : 0;
	tcps_rcv_ws = __tcp_of[event] ? __tcp_of[event]->rx_opt.rcv_wscale : 0;
	tcps_cwnd = __tcp_of[event] ? __tcp_of[event]->snd_cwnd : 0;
	tcps_cwnd_ssthresh = __tcp_of[event] ? __tcp_of[event]->snd_ssthresh : 0;
	tcps_sack_snxt = __tcp_of[event] && __tcp_of[event]->retransmit_skb_hint
		? ((struct tcp_skb_cb *)__tcp_of[event]->retransmit_skb_hint->cb)->seq : 0;
	tcps_rto = __tcp_of[event] ? __tcp_of[event]->inet_conn.icsk_rto * 1000 / __TCP_HZ : 0;
	tcps_rtt = __tcp_of[event] ? (__tcp_of[event]->srtt_us >> 3) / 1000 : 0;
	tcps_rtt_sd = __tcp_of[event] ? (__tcp_of[event]->mdev_us >> 2) / 1000 : 0;
	tcps_rtt_us = __tcp_of[event] ? __tcp_of[event]->srtt_us >> 3 : 0;
	tcps_mss = __tcp_of[event] ? __tcp_of[event]->mss_cache : 0;
	tcps_retransmit = __tcp_of[event] && event->packet && !event->inbound &&
		__net_payload_length[event->packet] > __tcp_header[event->packet]->doff * 4 &&
		(int)(ntohl(__tcp_header[event->packet]->seq) - __tcp_of[event]->snd_nxt) < 0;
};

/* The tracepoint comes before the change, so the socket still has its last state. */
translator tcplsinfo_t < struct sock *socket > {
	tcps_state = socket->__sk_common.skc_state;
};

translator tcpinfo_t < struct __net_event *event > {
	tcp_sport = __net_port[event, !event->inbound];
	tcp_dport = __net_port[event, event->inbound];
	tcp_seq = event->packet ? ntohl(__tcp_header[event->packet]->seq) : 0;
	tcp_ack = event->packet ? ntohl(__tcp_header[event->packet]->ack_seq) : 0;
	tcp_offset = event->packet ? __tcp_header[event->packet]->doff * 4 : 0;
	tcp_flags = event->packet ? __tcp_flags[event->packet] : 0;
	tcp_window = event->packet ? ntohs(__tcp_header[event->packet]->window) : 0;
	tcp_checksum = event->packet ? ntohs(__tcp_header[event->packet]->check) : 0;
	tcp_urgent = event->packet ? ntohs(__tcp_header[event->packet]->urg_ptr) : 0;
	tcp_hdr = event->packet ? __tcp_header[event->packet] : NULL;
};

provider tcp {
	probe send, receive, connect-request, connect-established, connect-refused,
	      accept-established, accept-refused
		(struct sk_buff *packet, struct sock *socket, struct __net_event *event) :
		(pktinfo_t *packet, csinfo_t *socket, ipinfo_t *event, tcpsinfo_t *event, tcpinfo_t *event);

	probe state-change(struct sk_buff *packet, struct sock *socket, struct __net_event *event) :
		(pktinfo_t *packet, csinfo_t *socket, ipinfo_t *event, tcpsinfo_t *event,
		 tcpinfo_t *event, tcplsinfo_t *socket);

	for state-change, connect-established, accept-established {
		rawtp:sock::inet_sock_set_state
		/args[0]->sk_protocol == IPPROTO_TCP && arg1 != arg2/
		{
			fire state-change(NULL, args[0], __net_describe[0, arg0, 0, arg2]) for socket_inscope[args[0]];
			if (arg2 == TCP_STATE_ESTABLISHED && arg1 == TCP_STATE_SYN_SENT)
				fire connect-established(NULL, args[0], __net_describe[0, arg0, 1, arg2]) for socket_inscope[args[0]];
			if (arg2 == TCP_STATE_ESTABLISHED && arg1 == TCP_STATE_SYN_RECEIVED)
				fire accept-established(NULL, args[0], __net_describe[0, arg0, 1, arg2]) for socket_inscope[args[0]];
		}
	}

	/* The tracepoint is second best, as it comes before a local port is chosen. */
	for connect-request {
		fbt:vmlinux:tcp_connect:entry
		{
			fire connect-request(NULL, args[0], __net_describe[0, arg0, 0, 0]) for socket_inscope[args[0]];
		}
	} else {
		rawtp:sock::inet_sock_set_state
		/args[0]->sk_protocol == IPPROTO_TCP && arg2 == TCP_STATE_SYN_SENT/
		{
			fire connect-request(NULL, args[0], __net_describe[0, arg0, 0, arg2]) for socket_inscope[args[0]];
		}
	}

	for connect-refused {
		rawtp:tcp::tcp_receive_reset
		/args[0]->__sk_common.skc_state == TCP_STATE_SYN_SENT/
		{
			fire connect-refused(NULL, args[0], __net_describe[0, arg0, 1, 0]) for socket_inscope[args[0]];
		}
	}

	for accept-refused {
		fbt:vmlinux:tcp_v4_send_reset:entry
		/(__tcp_flags[args[1]] & (TH_SYN | TH_ACK | TH_RST)) == TH_SYN/
		{
			fire accept-refused(args[1], args[0], __net_describe[arg1, arg0, 1, 0]) for socket_inscope[args[0]];
		}
	}

	for accept-refused {
		fbt::tcp_v6_send_reset:entry
		/(__tcp_flags[args[1]] & (TH_SYN | TH_ACK | TH_RST)) == TH_SYN/
		{
			fire accept-refused(args[1], args[0], __net_describe[arg1, arg0, 1, 0]) for socket_inscope[args[0]];
		}
	} else {
	}

	for send {
		fbt:vmlinux:ip_output:entry
		/__net_own_protocol[args[2], args[1]] == IPPROTO_TCP/
		{
			fire send(args[2], args[1], __net_describe[arg2, arg1, 0, 0]) for socket_inscope[args[1]];
		}
	}

	for send {
		fbt::ip6_output:entry
		/__net_own_protocol[args[2], args[1]] == IPPROTO_TCP/
		{
			fire send(args[2], args[1], __net_describe[arg2, arg1, 0, 0]) for socket_inscope[args[1]];
		}
	} else {
	}

	for receive {
		fbt:vmlinux:tcp_v4_do_rcv:entry
		{
			fire receive(args[1], args[0], __net_describe[arg1, arg0, 1, 0]) for socket_inscope[args[0]];
		}

		/* The last segment of a handshake goes straight to the new socket. */
		fbt:vmlinux:tcp_child_process:entry
		{
			fire receive(args[2], args[1], __net_describe[arg2, arg1, 1, 0]) for socket_inscope[args[1]];
		}
	}

	/* tcp_v6_do_rcv hands IPv4 segments on to tcp_v4_do_rcv. */
	for receive {
		fbt::tcp_v6_do_rcv:entry
		/__net_version[args[1]] == 6/
		{
			fire receive(args[1], args[0], __net_describe[arg1, arg0, 1, 0]) for socket_inscope[args[0]];
		}
	} else {
	}

	for send, receive, connect-request, connect-established, connect-refused, accept-established,
	    accept-refused, state-change using __socket_owners {
		socket:::claim /0/ {}
	}

	for send, receive, connect-request, connect-established, connect-refused, accept-established,
	    accept-refused, state-change if (__has_scope) {
		socket:::claim /0/ {}
	}
};

/* The udp provider: datagrams that are sent, and datagrams that reach a socket. */

typedef struct udpsinfo {
	uintptr_t udps_addr;
	uint16_t udps_lport;
	uint16_t udps_rport;
	string udps_laddr;
	string udps_raddr;
} udpsinfo_t;

typedef struct udpinfo {
	uint16_t udp_sport;
	uint16_t udp_dport;
	uint16_t udp_length;
	uint16_t udp_checksum;
	struct udphdr *udp_hdr;
} udpinfo_t;

translator udpsinfo_t < struct __net_event *event > {
	udps_addr = (uintptr_t)event->socket;
	udps_lport = __net_port[event, 1];
	udps_rport = __net_port[event, 0];
	udps_laddr = __net_address[event, 1];
	udps_raddr = __net_address[event, 0];
};

translator udpinfo_t < struct sk_buff *packet > {
	udp_sport = ntohs(__net_transport[packet]->source);
	udp_dport = ntohs(__net_transport[packet]->dest);
	udp_length = ntohs(__net_transport[packet]->len);
	udp_checksum = ntohs(__net_transport[packet]->check);
	udp_hdr = __net_transport[packet];
};

provider udp {
	probe send, receive(struct sk_buff *packet, struct sock *socket, struct __net_event *event) :
		(pktinfo_t *packet, csinfo_t *socket, ipinfo_t *event, udpsinfo_t *event, udpinfo_t *packet);

	for send {
		fbt:vmlinux:ip_output:entry, fbt:vmlinux:ip_mc_output:entry
		/__net_own_protocol[args[2], args[1]] == IPPROTO_UDP/
		{
			fire send(args[2], args[1], __net_describe[arg2, arg1, 0, 0]) for socket_inscope[args[1]];
		}
	}

	for send {
		fbt::ip6_output:entry
		/__net_own_protocol[args[2], args[1]] == IPPROTO_UDP/
		{
			fire send(args[2], args[1], __net_describe[arg2, arg1, 0, 0]) for socket_inscope[args[1]];
		}
	} else {
	}

	for receive {
		fbt:vmlinux:__udp_enqueue_schedule_skb:entry
		{
			fire receive(args[1], args[0], __net_describe[arg1, arg0, 1, 0]) for socket_inscope[args[0]];
		}
	}

	for send, receive using __socket_owners {
		socket:::claim /0/ {}
	}

	for send, receive if (__has_scope) {
		socket:::claim /0/ {}
	}
};

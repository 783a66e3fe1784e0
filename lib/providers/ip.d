/* The ip provider: packets that IP sends or forwards, and packets that arrive for this host. */

typedef uint64_t netstackid_t;

typedef struct ifinfo {
	string if_name;
	int8_t if_local;
	netstackid_t if_ipstack;
	uintptr_t if_addr;
} ifinfo_t;

typedef struct ipv4info {
	uint8_t ipv4_ver;
	uint8_t ipv4_ihl;
	uint8_t ipv4_tos;
	uint16_t ipv4_length;
	uint16_t ipv4_ident;
	uint8_t ipv4_flags;
	uint16_t ipv4_offset;
	uint8_t ipv4_ttl;
	uint8_t ipv4_protocol;
	string ipv4_protostr;
	uint16_t ipv4_checksum;
	uint32_t ipv4_src;
	uint32_t ipv4_dst;
	string ipv4_saddr;
	string ipv4_daddr;
	struct iphdr *ipv4_hdr;
} ipv4info_t;

typedef struct ipv6info {
	uint8_t ipv6_ver;
	uint8_t ipv6_tclass;
	uint32_t ipv6_flow;
	uint16_t ipv6_plen;
	uint8_t ipv6_nexthdr;
	string ipv6_nextstr;
	uint8_t ipv6_hlim;
	struct in6_addr *ipv6_src;
	struct in6_addr *ipv6_dst;
	string ipv6_saddr;
	string ipv6_daddr;
	struct ipv6hdr *ipv6_hdr;
} ipv6info_t;

inline string __ip_protocol_name[int number] = number == 1 ? "ICMP" : number == 2 ? "IGMP" :
	number == 6 ? "TCP" : number == 17 ? "UDP" : number == 47 ? "GRE" : number == 50 ? "ESP" :
	number == 58 ? "ICMPV6" : number == 132 ? "SCTP" : lltostr(number);

/* A packet's own device is valid only after routing; until then use the route's device. */
inline struct net_device *__ip_device[struct __net_event *event] = event->inbound ? event->packet->dev
	: ((struct dst_entry *)(event->packet->_skb_refdst & ~1ul))->dev;

translator ifinfo_t < struct __net_event *event > {
	if_name = stringof(__ip_device[event]->name);
	if_local = (__ip_device[event]->flags & vmlinux`IFF_LOOPBACK) != 0;
	if_ipstack = __ip_device[event]->nd_net.net->ns.inum;
	if_addr = (uintptr_t)__ip_device[event];
};

/* The header of the other version is NULL, and its members are then 0 or empty. */
translator ipv4info_t < struct iphdr *header > {
	ipv4_ver = header ? header->version : 0;
	ipv4_ihl = header ? header->ihl * 4 : 0;
	ipv4_tos = header ? header->tos : 0;
	ipv4_length = header ? ntohs(header->tot_len) : 0;
	ipv4_ident = header ? ntohs(header->id) : 0;
	ipv4_flags = header ? ntohs(header->frag_off) >> 13 : 0;
	ipv4_offset = header ? ntohs(header->frag_off) & 0x1fff : 0;
	ipv4_ttl = header ? header->ttl : 0;
	ipv4_protocol = header ? header->protocol : 0;
	ipv4_protostr = header ? __ip_protocol_name[header->protocol] : "";
	ipv4_checksum = header ? ntohs(header->check) : 0;
	ipv4_src = header ? header->saddr : 0;
	ipv4_dst = header ? header->daddr : 0;
	ipv4_saddr = header ? inet_ntoa(&header->saddr) : "";
	ipv4_daddr = header ? inet_ntoa(&header->daddr) : "";
	ipv4_hdr = header;
};

translator ipv6info_t < struct ipv6hdr *header > {
	ipv6_ver = header ? header->version : 0;
	ipv6_tclass = header ? ntohl(*(uint32_t *)header) >> 20 : 0;
	ipv6_flow = header ? ntohl(*(uint32_t *)header) & 0xfffff : 0;
	ipv6_plen = header ? ntohs(header->payload_len) : 0;
	ipv6_nexthdr = header ? header->nexthdr : 0;
	ipv6_nextstr = header ? __ip_protocol_name[header->nexthdr] : "";
	ipv6_hlim = header ? header->hop_limit : 0;
	ipv6_src = header ? &header->saddr : NULL;
	ipv6_dst = header ? &header->daddr : NULL;
	ipv6_saddr = header ? inet_ntoa6(&header->saddr) : "";
	ipv6_daddr = header ? inet_ntoa6(&header->daddr) : "";
	ipv6_hdr = header;
};

provider ip {
	probe send, receive(struct sk_buff *packet, struct sock *socket, struct __net_event *event,
			    struct iphdr *v4, struct ipv6hdr *v6) :
		(pktinfo_t *packet, csinfo_t *socket, ipinfo_t *event, ifinfo_t *event,
		 ipv4info_t *v4, ipv6info_t *v6);

	for send {
		fbt:vmlinux:ip_output:entry, fbt:vmlinux:ip_mc_output:entry
		{
			fire send(args[2], args[1], __net_describe[arg2, arg1, 0, 0], __net_ipv4[args[2]], NULL) for socket_inscope[args[1]];
		}
	}

	for send {
		fbt::ip6_output:entry
		{
			fire send(args[2], args[1], __net_describe[arg2, arg1, 0, 0], NULL, __net_ipv6[args[2]]) for socket_inscope[args[1]];
		}
	} else {
	}

	for receive {
		fbt:vmlinux:ip_local_deliver:entry
		{
			fire receive(args[0], args[0]->sk, __net_describe[arg0, 0, 1, 0], __net_ipv4[args[0]], NULL) for socket_inscope[args[0]->sk];
		}
	}

	for receive {
		fbt::ip6_input:entry
		{
			fire receive(args[0], args[0]->sk, __net_describe[arg0, 0, 1, 0], NULL, __net_ipv6[args[0]]) for socket_inscope[args[0]->sk];
		}
	} else {
	}

	for send, receive using __socket_owners {
		socket:::claim /0/ {}
	}

	for send, receive if (__has_scope) {
		socket:::claim /0/ {}
	}
};

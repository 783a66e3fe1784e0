/* What the ip, tcp and udp providers share. */

typedef struct pktinfo {
	uintptr_t pkt_addr;
} pktinfo_t;

typedef struct csinfo {
	uintptr_t cs_addr;
	uint64_t cs_cid;
	pid_t cs_pid;
} csinfo_t;

typedef struct ipinfo {
	uint8_t ip_ver;
	uint32_t ip_plength;
	string ip_saddr;
	string ip_daddr;
} ipinfo_t;

/* Either pointer may be NULL. Without a packet, addresses and ports are the socket's. */
struct __net_event {
	struct sk_buff *packet;
	struct sock *socket;
	int inbound;
	int state; /* that a TCP socket is about to enter, or 0 */
};

this struct __net_event __net_now;

inline struct __net_event *__net_describe[uintptr_t packet, uintptr_t socket, int inbound, int state] = (
	this->__net_now.packet = (struct sk_buff *)packet, this->__net_now.socket = (struct sock *)socket,
	this->__net_now.inbound = inbound, this->__net_now.state = state, &this->__net_now);

inline struct iphdr *__net_ipv4[struct sk_buff *packet] =
	(struct iphdr *)(packet->head + packet->network_header);
inline struct ipv6hdr *__net_ipv6[struct sk_buff *packet] = (struct ipv6hdr *)__net_ipv4[packet];
inline int __net_version[struct sk_buff *packet] = __net_ipv4[packet]->version;

/* TCP and UDP both start with the two ports. */
inline struct udphdr *__net_transport[struct sk_buff *packet] =
	(struct udphdr *)(packet->head + packet->transport_header);

/* The length fields are 16 bits wide, which a packet that is yet to be segmented can outgrow. */
inline uint32_t __net_payload_length[struct sk_buff *packet] =
	packet->len + (packet->data - packet->head - packet->network_header) -
	(__net_version[packet] == 4 ? __net_ipv4[packet]->ihl * 4 : 40);

/* After an IPv6 extension header (0, 43 or 60), take the protocol from the sending socket. */
inline int __net_past_extensions[int next, struct sock *socket] =
	socket && (next == 0 || next == 43 || next == 60) ? socket->sk_protocol : next;

/* The protocol of a packet that this host made, or -1 for one that it forwards. */
inline int __net_own_protocol[struct sk_buff *packet, struct sock *socket] =
	packet->skb_iif ? -1 : __net_version[packet] == 4 ? __net_ipv4[packet]->protocol
	: __net_past_extensions[__net_ipv6[packet]->nexthdr, socket];

inline int __net_is_mapped[uint32_t *address] = !address[0] && !address[1] && address[2] == htonl(0xffff);

inline int __net_socket_version[struct sock_common *socket] =
	socket->skc_family == AF_INET || __net_is_mapped[(uint32_t *)&socket->skc_v6_daddr] ? 4 : 6;

inline string __net_packet_address[struct sk_buff *packet, int of_source] = __net_version[packet] == 4
	? inet_ntoa(of_source ? &__net_ipv4[packet]->saddr : &__net_ipv4[packet]->daddr)
	: inet_ntoa6(of_source ? &__net_ipv6[packet]->saddr : &__net_ipv6[packet]->daddr);

inline string __net_socket_address[struct sock_common *socket, int local] = __net_socket_version[socket] == 4
	? inet_ntoa(local ? &socket->skc_rcv_saddr : &socket->skc_daddr)
	: inet_ntoa6(local ? &socket->skc_v6_rcv_saddr : &socket->skc_v6_daddr);

inline string __net_address[struct __net_event *event, int local] = event->packet
	? __net_packet_address[event->packet, local != event->inbound]
	: __net_socket_address[&event->socket->__sk_common, local];

/* skc_num is cleared when a closing socket gives up its port, but inet_sport is not. */
inline uint16_t __net_port[struct __net_event *event, int local] = ntohs(!event->packet
	? (local ? ((struct inet_sock *)event->socket)->inet_sport : event->socket->__sk_common.skc_dport)
	: local != event->inbound ? __net_transport[event->packet]->source : __net_transport[event->packet]->dest);

translator pktinfo_t < struct sk_buff *packet > {
	pkt_addr = (uintptr_t)packet;
};

translator csinfo_t < struct sock *socket > {
	cs_addr = (uintptr_t)socket;
	cs_cid = (uintptr_t)socket;
	cs_pid = socket_owner[socket].pid;
};

translator ipinfo_t < struct __net_event *event > {
	ip_ver = event->packet ? __net_version[event->packet] : __net_socket_version[&event->socket->__sk_common];
	ip_plength = event->packet ? __net_payload_length[event->packet] : 0;
	ip_saddr = __net_address[event, !event->inbound];
	ip_daddr = __net_address[event, event->inbound];
};

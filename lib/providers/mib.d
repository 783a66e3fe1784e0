/* The mib provider: the network's counters, under the names that Solaris gives them. arg0 is the increase. */

inline int __mib_data_length[struct sk_buff *packet] =
	__net_payload_length[packet] - (packet->transport_header - packet->network_header -
	(__net_version[packet] == 4 ? __net_ipv4[packet]->ihl * 4 : 40)) - __tcp_header[packet]->doff * 4;

/* A large packet is cut into segments only as it leaves. */
inline int __mib_segments[struct sk_buff *packet] =
	((struct skb_shared_info *)(packet->head + packet->end))->gso_segs > 1
		? ((struct skb_shared_info *)(packet->head + packet->end))->gso_segs : 1;

this int __mib_bytes, __mib_ahead;

provider mib {
	probe tcpActiveOpens, tcpPassiveOpens, tcpAttemptFails, tcpEstabResets, tcpRetransSegs, tcpRetransBytes,
	      tcpOutRsts, tcpOutDataSegs, tcpOutDataBytes, tcpInDataInorderBytes, tcpInDataUnorderBytes,
	      tcpInDataDupBytes, udpHCInDatagrams, udpHCOutDatagrams, ipIfStatsHCInDelivers,
	      ipIfStatsHCOutRequests(int increase);

	for tcpActiveOpens, tcpPassiveOpens, tcpAttemptFails, tcpEstabResets {
		rawtp:sock::inet_sock_set_state
		/args[0]->sk_protocol == IPPROTO_TCP/
		{
			if (arg2 == TCP_STATE_SYN_SENT)
				fire tcpActiveOpens(1) for socket_inscope[(struct sock *)arg0];
			if (arg2 == TCP_STATE_SYN_RECEIVED && arg1 == TCP_STATE_LISTEN)
				fire tcpPassiveOpens(1) for socket_inscope[(struct sock *)arg0];
			if (arg2 == TCP_STATE_CLOSED && (arg1 == TCP_STATE_SYN_SENT || arg1 == TCP_STATE_SYN_RECEIVED))
				fire tcpAttemptFails(1) for socket_inscope[(struct sock *)arg0];
			if (arg2 == TCP_STATE_CLOSED && (arg1 == TCP_STATE_ESTABLISHED || arg1 == TCP_STATE_CLOSE_WAIT))
				fire tcpEstabResets(1) for socket_inscope[(struct sock *)arg0];
		}
	}

	for tcpRetransSegs, tcpRetransBytes {
		rawtp:tcp::tcp_retransmit_skb
		{
			fire tcpRetransSegs(((struct tcp_skb_cb *)args[1]->cb)->tcp_gso_segs) for socket_inscope[(struct sock *)arg0];
			if (args[1]->len)
				fire tcpRetransBytes(args[1]->len) for socket_inscope[(struct sock *)arg0];
		}

		rawtp:tcp::tcp_retransmit_synack
		{
			fire tcpRetransSegs(1) for socket_inscope[(struct sock *)arg0];
		}
	}

	for tcpActiveOpens, tcpPassiveOpens, tcpAttemptFails, tcpEstabResets, tcpRetransSegs,
	    tcpRetransBytes if (__has_scope) {
		socket:::claim /0/ {}
	}

	for tcpOutRsts, tcpOutDataSegs, tcpOutDataBytes {
		tcp:::send
		{
			if (args[4]->tcp_flags & TH_RST)
				fire tcpOutRsts(1);
			this->__mib_bytes = __mib_data_length[(struct sk_buff *)arg0];
			if (this->__mib_bytes > 0 && !args[3]->tcps_retransmit) {
				fire tcpOutDataSegs(__mib_segments[(struct sk_buff *)arg0]);
				fire tcpOutDataBytes(this->__mib_bytes);
			}
		}
	}

	for tcpInDataInorderBytes, tcpInDataUnorderBytes, tcpInDataDupBytes {
		tcp:::receive
		/(this->__mib_bytes = __mib_data_length[(struct sk_buff *)arg0]) > 0/
		{
			this->__mib_ahead = args[4]->tcp_seq - args[3]->tcps_rnxt;
			if (this->__mib_ahead < 0)
				fire tcpInDataDupBytes(-this->__mib_ahead < this->__mib_bytes ? -this->__mib_ahead : this->__mib_bytes);
			if (this->__mib_ahead > 0)
				fire tcpInDataUnorderBytes(this->__mib_bytes);
			else if (this->__mib_bytes + this->__mib_ahead > 0)
				fire tcpInDataInorderBytes(this->__mib_bytes + this->__mib_ahead);
		}
	}

	for udpHCInDatagrams {
		udp:::receive { fire udpHCInDatagrams(1); }
	}

	for udpHCOutDatagrams {
		udp:::send { fire udpHCOutDatagrams(1); }
	}

	for ipIfStatsHCInDelivers {
		ip:::receive { fire ipIfStatsHCInDelivers(1); }
	}

	/* A packet that is being forwarded has come in by some interface. */
	for ipIfStatsHCOutRequests {
		ip:::send /!((struct sk_buff *)arg0)->skb_iif/ { fire ipIfStatsHCOutRequests(1); }
	}
};

# The tools for TCP. In a guest they can watch the whole machine.
# test-where: guest

# shellcheck source=tests/tools/data/common.sh
source "$HERE/data/common.sh"

test_tcpconnect() {
	tool tcpconnect -c 'sockets 4'
	assert_equal "$(cut -d' ' -f2- <<<"$stdout")" \
		$'COMMAND FROM TO PORT\nsockets 127.0.0.2 127.0.0.1 4000\nsockets 127.0.0.2 127.0.0.1 4002'
	tool tcpconnect --wide -c 'sockets 6'
	assert_equal "$(cut -d' ' -f2-5,7 <<<"$stdout")" \
		$'COMMAND FROM TO PORT RESULT\nsockets ::1 ::1 4000 OK\nsockets ::1 ::1 4002 ECONNREFUSED'
}

test_tcpaccept() {
	tool tcpaccept -c 'sockets 4'
	assert_equal "$(sed 1d <<<"$stdout" | cut -d' ' -f2-)" 'sockets 127.0.0.1 4000 127.0.0.2 4001 0/1'
}

test_tcplife() {
	tool tcplife -c 'sockets 4'
	assert_equal "$(sed 1d <<<"$stdout" | cut -d' ' -f2-8 | sort)" 'sockets 127.0.0.1 4000 127.0.0.2 4001 0 1000
sockets 127.0.0.2 4001 127.0.0.1 4000 1000 0'
}

test_tcpdrop() {
	tool tcpdrop -c 'sockets 4'
	assert_matches "$stdout" '^127.0.0.2 4003 127.0.0.1 4002 NO_SOCKET vmlinux`tcp_v4_rcv$'
}

# A queue of 1 holds two connections, so the third SYN is dropped and then sent again.
test_tcpsynbl_and_tcpretrans() {
	cat >crowd.pl <<-'EOF'
		use Socket;
		my $address = sockaddr_in(4100, INADDR_LOOPBACK);
		socket $listener, AF_INET, SOCK_STREAM, 0;
		setsockopt $listener, SOL_SOCKET, SO_REUSEADDR, 1;
		bind $listener, $address or die;
		listen $listener, 1;
		for (1..3) {
			socket $clients[$_], AF_INET, SOCK_STREAM | ($_ == 3 ? Socket::SOCK_NONBLOCK : 0), 0;
			connect $clients[$_], $address;
		}
		accept $server, $listener;
		vec($ready, fileno $clients[3], 1) = 1;
		select undef, $ready, undef, undef;
	EOF
	tool tcpsynbl -c 'perl crowd.pl'
	assert_contains "$stdout" 'port 4100, limit 1: 1 dropped'
	assert_equal "$(count_from 0) $(count_from 2)" '4 1'
	tool tcpretrans -c 'perl crowd.pl'
	assert_matches "$stdout" '^[0-9]+ perl 127.0.0.1 [0-9]+ 127.0.0.1 4100 syn-sent$'
}

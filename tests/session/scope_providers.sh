# shellcheck shell=bash
# Events that come in an interrupt or another thread count for the cgroup that they belong to.
# test-where: guest
# test-timeout: 120

# shellcheck source=tests/session/data/cgroups.sh
source "$HERE/data/cgroups.sh"
# shellcheck source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

read_blocks() {
	inside "$1" dd if="/dev/$disk" of=/dev/null iflag=direct bs=4k count="$2" status=none
}

test_io_is_done_for_whoever_began_it() {
	make_cgroups a/plain b
	make_disk
	start_tool iolatency --cgroup a/plain -n "io:::start, io:::done, io:genunix::done /args[1]->dev_statname == \"$disk\"/ {
		@n[probemod, probename] = count(); } END { printa(\"%s:%s %@d\n\", @n); }"
	read_blocks a/plain 7
	read_blocks b 20
	stop_tracing
	assert_equal "$(histogram_total <<<"$stdout")" 7
	assert_equal "$(grep : <<<"$stdout" | sort)" $'genunix:done 7\nvmlinux:done 7\nvmlinux:start 7'
	assert_contains "$stderr" 'lacks the io or the memory controller'
}

test_pages_are_written_back_for_whoever_dirtied_them() {
	make_cgroups a b
	echo +io +memory >$tree/cgroup.subtree_control
	make_disk mkfs.ext4 -q
	mount_disk
	start_tracing -q --cgroup a -n 'io:::done /args[2]->fi_name == "ours" || args[2]->fi_name == "theirs"/ {
		@[args[2]->fi_name] = sum(args[0]->b_bcount); } END { printa("%s %@d\n", @); }'
	inside a dd if=/dev/zero of=mounted/ours bs=64k count=1 status=none
	inside b dd if=/dev/zero of=mounted/theirs bs=64k count=1 status=none
	sync -f mounted
	stop_tracing
	assert_equal "$stdout" 'ours 65536'
	assert_lacks "$stderr" controller
}

# talk MAKER SERVER: the listener is made in one cgroup and used in another. The client is in `b`.
talk() {
	cat >talk.pl <<-'EOF'
		use Socket;
		sub enter { open my $file, '>', "/sys/fs/cgroup/$_[0]/cgroup.procs" or die; print $file $$; close $file or die }
		my $address = sockaddr_in(4200, INADDR_LOOPBACK);
		enter $ARGV[0];
		socket L, AF_INET, SOCK_STREAM, 0; setsockopt L, SOL_SOCKET, SO_REUSEADDR, 1;
		bind L, $address or die; listen L, 1;
		enter $ARGV[1];
		if (!fork) {
			enter 'b';
			socket C, AF_INET, SOCK_STREAM, 0; connect C, $address or die;
			sysread C, $_, 1; syswrite C, 'x' x 100; sysread C, $_, 1; exit;
		}
		accept S, L; syswrite S, 'x'; sysread S, $_, 100; close S; wait;
	EOF
	perl talk.pl "$@"
}

# The second listener is made as systemd makes one for a unit.
test_a_segment_belongs_to_its_socket() {
	make_cgroups a b init
	start_tracing -q --cgroup a -n 'tcp:::send, tcp:::receive { @ports[args[3]->tcps_lport] = max(0); }
		mib:::tcpInDataInorderBytes { bytes += arg0; } END { printa("%d ", @ports); printf("%d", bytes); }'
	talk a a
	talk init a
	talk b b
	stop_tracing
	assert_equal "$stdout" '4200 200'
}

test_tcplife() {
	make_cgroups a b
	start_until COMMAND run tcplife --cgroup a
	talk a a
	finish
	assert_equal "$(sed 1d <<<"$stdout" | awk '{ print $4, $7, $8 }')" '4200 1 100'
}

# A timer's interrupt wakes the sleeper, and the idle thread gives way to it.
test_a_wait_for_a_cpu_belongs_to_the_thread_that_waits() {
	make_cgroups a
	cp "$(type -P perl)" outsider
	start_tool runqlat --cgroup a -n 'sched:::wakeup { @woken[args[1]->pr_fname] = count(); }
		END { printa("woken %s %@d\n", @woken); }'
	inside a perl -e 'select undef, undef, undef, 0.01 for 1..30'
	./outsider -e 'select undef, undef, undef, 0.01 for 1..30'
	stop_tracing
	assert_between "$(awk '/^woken perl/ { print $3 }' <<<"$stdout")" 20 100000
	assert_between "$(histogram_total <<<"$stdout")" 20 100000
	assert_lacks "$stdout" outsider
}

test_every_provider_loads_with_a_scope() {
	make_cgroups a
	run dowse -q --cgroup a -d 0.01 -n 'tcp:::, udp:::, ip:::, mib:::, sched:::, proc:::signal-*, vminfo:::*out { @ = count(); }'
	assert_status 0
	assert_contains "$stderr" 'already matched to a socket'
}

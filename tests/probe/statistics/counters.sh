# sysinfo, vminfo, fsinfo and mib, against the kernel's own counters.
# shellcheck disable=SC2016 # $target is D's

# shellcheck source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

totals='{ @[probename] = sum(arg0); } END { printa("%s %@d\n", @); }'

total() {
	awk -v name="$1" '$1 == name { sum = $2 } END { print sum + 0 }' <<<"$stdout"
}

# The thread's counters, at its first system call and at its last.
test_the_counters_of_a_thread() {
	run dowse -q -c "perl -e 'getppid; \$x = q(a) x 3e6; open F, q(+>data); syswrite F, q(abc) for 1..5; sysseek F, 0, 0;
		sysread F, \$y, 4 for 1..5; select undef, undef, undef, 0.01; getppid'" -n '
		self int counts;
		syscall::getppid:entry /pid == $target/ {
			this->sign = self->counts ? 1 : -1; self->counts = !self->counts;
			@kernel["sysread"] = sum(this->sign * curthread->ioac.syscr);
			@kernel["syswrite"] = sum(this->sign * curthread->ioac.syscw);
			@kernel["readch"] = sum(this->sign * curthread->ioac.rchar);
			@kernel["writech"] = sum(this->sign * curthread->ioac.wchar);
			@kernel["pswitch"] = sum(this->sign * (curthread->nvcsw + curthread->nivcsw));
			@kernel["inv_swtch"] = sum(this->sign * curthread->nivcsw);
			@kernel["as_fault"] = sum(this->sign * (curthread->min_flt + curthread->maj_flt));
			@kernel["maj_fault"] = sum(this->sign * curthread->maj_flt); }
		sysinfo:::sysread, sysinfo:::syswrite, sysinfo:::readch, sysinfo:::writech, sysinfo:::*sw*tch,
		vminfo:::*_fault /self->counts/ { @ours[probename] = sum(arg0); }
		END { printa("%s %@d %@d\n", @kernel, @ours); }'
	# The thread may be preempted within the clause that reads its counters.
	assert_equal "$stderr$(awk '$2 != $3 && !($1 ~ /tch$/ && $1 ~ /sw/ && ($2 - $3) ^ 2 == 1)' <<<"$stdout")" ''
	assert_equal "$(total writech) $(total syswrite)" '15 5'
	assert_between "$(total as_fault)" 2 10000
	assert_between "$(total pswitch)" 1 10000
}

test_processes_and_modules() {
	run dowse -qn "sysinfo::: /progenyof(\$target)/ $totals" -c "perl -Mthreads -e 'fork or exit for 1..4; threads->create(sub {})->join;
		system qw(modprobe -a dummy); system qw(rmmod dummy); semop(-1, pack q(s!3), 0, 0, 0); msgsnd(-1, pack(q(l!a), 1, q(x)), 0)'"
	assert_equal "$(total sysfork) $(total nthreads) $(total sysexec) $(total modunload)" '6 7 2 1'
	run dowse -qn "sysinfo:::sysvfork, sysinfo:::modload /progenyof(\$target)/ $totals" -c 'sh -c "modprobe dummy; rmmod dummy; true"'
	assert_equal "$(total sysvfork) $(total modload)" '2 1'
}

test_paging_to_files() {
	local before after

	make_disk true
	read -ra before <"/sys/block/$disk/stat"
	run dowse -qn "vminfo:::*pg* $totals" -c "sh -c 'dd if=/dev/zero of=/dev/$disk bs=4k count=300 conv=fsync status=none
		dd if=/dev/$disk of=/dev/null bs=4k count=100 status=none'"
	read -ra after <"/sys/block/$disk/stat"
	assert_equal "$(total fspgin) $(total fspgout) $(total anonpgin)" "$(((after[2] - before[2]) / 8)) 300 0"
	assert_equal "$(total pgpgin) $(total pgpgout)" "$(total fspgin) 300"
	assert_between "$(total pgin)" 1 "$(total pgpgin)"
}

test_operations_on_files() {
	mkdir mounted
	mount -t tmpfs files mounted
	defer umount mounted
	cat >work.pl <<-'EOF'
		use IO::Handle;
		chdir "mounted"; mkdir "d"; open F, "+>d/f"; syswrite F, "abcde"; F->sync; sysseek F, 1, 0; sysread F, $_, 3; close F;
		chmod 0600, "d/f"; link "d/f", "g"; symlink "g", "s"; readlink "s"; rename "g", "h"; stat "h"; unlink "d/f"; rmdir "d";
	EOF
	run dowse -q -c 'perl work.pl' -n 'fsinfo::: /pid == $target && args[0]->fi_fs == "tmpfs" && args[0]->fi_mount == "'"$PWD"'/mounted"/ {
		printf("%s %s %d\n", probename, args[0]->fi_name, args[1]); }'
	assert_equal "$stderr$(grep -vE '^(ioctl|(seek|getattr) f)' <<<"$stdout" | xargs)" \
		'mkdir d 0 create f 0 open f 0 write f 5 fsync f 0 read f 3 close f 0 setattr f 0 link g 0 symlink s 0 readlink s 0 rename g 0 getattr h 0 remove f 0 rmdir d 0'
}

# The workload has a network namespace of its own, whose counters start at 0.
test_the_network() {
	local name ours

	cat >work.pl <<-'EOF'
		use Socket;
		system qw(ip link set lo up);
		sub at { sockaddr_in($_[0], INADDR_LOOPBACK) }
		socket $listener, AF_INET, SOCK_STREAM, 0; bind $listener, at(4100); listen $listener, 1;
		for (1..4) {
			socket $clients[$_], AF_INET, SOCK_STREAM | ($_ == 3 ? Socket::SOCK_NONBLOCK : 0), 0;
			connect $clients[$_], at($_ == 4 ? 4101 : 4100);
		}
		accept $server, $listener;
		vec($ready, fileno $clients[3], 1) = 1; select undef, $ready, undef, undef;
		syswrite $clients[1], "x" x 1000; sysread $server, $_, 400; close $server;
		socket $udp, AF_INET, SOCK_DGRAM, 0; bind $udp, at(4102);
		send $udp, "x", 0, at(4102) and recv $udp, $_, 1, 0 for 1..3;
		select undef, undef, undef, 0.3;
		open F, "/proc/net/snmp"; @lines = <F>; getppid;
		while (($names, $values) = splice @lines, 0, 2) {
			@names = split " ", $names; @values = split " ", $values;
			print "$names[0]$names[$_] $values[$_]\n" for 1..$#names;
		}
	EOF
	# A kernel that preempts may skip a firing, and then the totals cannot agree.
	for _ in {1..3}; do
		run dowse -q -c 'unshare -n perl work.pl' -n "syscall::getppid:entry /pid == \$target/ { over = 1; } mib::: /!over/ $totals"
		[[ $stderr == *'missed firing'* ]] || break
	done
	assert_equal "$stderr" ''
	while read -r name ours; do
		assert_between "$(total "$name")" 1 100
		assert_equal "$ours $(total "$ours")" "$ours $(total "$name")"
	done <<-'EOF'
		Tcp:ActiveOpens tcpActiveOpens
		Tcp:PassiveOpens tcpPassiveOpens
		Tcp:AttemptFails tcpAttemptFails
		Tcp:EstabResets tcpEstabResets
		Tcp:RetransSegs tcpRetransSegs
		Tcp:OutRsts tcpOutRsts
		Udp:InDatagrams udpHCInDatagrams
		Udp:OutDatagrams udpHCOutDatagrams
		Ip:InDelivers ipIfStatsHCInDelivers
		Ip:OutRequests ipIfStatsHCOutRequests
	EOF
	assert_equal "$(total tcpOutDataBytes) $(total tcpOutDataSegs) $(total tcpInDataInorderBytes)" '1000 1 1000'
}

test_the_owner_of_a_socket_and_the_class_of_a_thread() {
	run dowse -q -c 'chrt -f 1 sockets 4' -n 'tcp:::send, tcp:::receive /args[4]->tcp_flags & TH_PUSH/ { @[args[1]->cs_pid == $target] = count(); }
		tcp:::accept-established, udp:::receive { @[args[1]->cs_pid == $target] = count(); }
		BEGIN, syscall::listen:entry { printf("%s ", curlwpsinfo->pr_clname); }
		END { printa("%d %@d", @); }'
	assert_equal "$stderr$stdout" 'TS RT 1 4'
}

test_a_bare_name_means_what_it_did() {
	assert_equal "$(dowse -ln create | awk 'NR > 1 { print $2 }')" proc
	assert_equal "$(dowse -ln fsinfo:::create | awk 'NR > 1 { print $2 }')" fsinfo
}

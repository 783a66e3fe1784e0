# Cases that change the whole machine. The overhead limit has the kernel time every BPF program.
# test-where: guest

each_call='syscall::getppid:entry /pid == $target/'

test_a_disk_that_fills_is_an_error() {
	mkdir small
	mount -t tmpfs -o size=16k none small
	defer umount small
	assert_refused 1 'No space left' dowse -o small/out -n "$each_call" -c 'calls 5000'
	echo old >small/m.prom 2>/dev/null || true
	assert_refused 1 'No space left' dowse --metrics small/m.prom -n BEGIN
	assert_equal "$(ls small)" $'m.prom\nout'
}

test_a_cpu_may_go_off_line_and_come_back() {
	local switch=/sys/devices/system/cpu/cpu1/online

	defer sh -c "echo 1 >$switch"
	echo 0 >$switch
	run dowse -q -n 'syscall::getppid:entry /execname == "calls"/ { @ = count(); trace("x\n"); } profile-97 {}' \
		-c "sh -c 'echo 1 >$switch; taskset -c 1 calls 300; echo 0 >$switch; calls 200'"
	assert_equal "$(grep -c x stdout) $(tail -n 1 stdout | squeeze)$stderr" '500 500'
}

test_the_overhead_limit_stops_a_costly_script() {
	run dowse -qx overhead=2% -c 'calls 2000000000' \
		-n "$each_call { for (this->i = 0; this->i < 500; this->i++) @n = count(); } END { trace(\"end\"); }"
	assert_status 1
	assert_matches "$stderr" "probes took [0-9.]+% of the CPUs' time, and the overhead limit is 2%"
	assert_matches "$(squeeze <stdout | xargs)" '^end [0-9]+$'

	run dowse -qx overhead=90 -n 'tick-1s { exit(0); }'
	assert_status 0
}

# The second CPU comes on line after the start, and so has no buffer of its own.
test_a_record_names_its_cpu_even_in_a_shared_buffer() {
	local switch=/sys/devices/system/cpu/cpu1/online

	defer sh -c "echo 1 >$switch"
	echo 0 >$switch
	run dowse -n 'syscall::getppid:entry /execname == "calls"/ { trace(cpu); }' \
		-c "sh -c 'echo 1 >$switch; taskset -c 1 calls 300 & taskset -c 0 calls 200; wait'"
	assert_equal "$(awk '/getppid/ { print $1, $NF }' stdout | sort | uniq -c | squeeze)" $'200 0 0\n300 1 1'
}

# The kernel skips the timer whenever it lands in the other probe, which is most of the time.
test_a_tick_is_not_lost_inside_a_trace_event() {
	local ticks excused

	# A guest on a busy host can stand still for longer than a tick.
	run dowse -q -c 'taskset -c 0 calls 2000000000' -x cpu=0 -n "
		BEGIN { began = last = timestamp; stalled = 0LL; }
		sdt:raw_syscalls::sys_enter /pid == \$target/ {
			stalled += timestamp - last > 250000000 ? timestamp - last : 0;
			last = timestamp;
			for (this->i = 0; this->i < 10; this->i++) @ = count();
		}
		tick-500ms /timestamp - began < 4250000000/ { ticks++; }
		tick-500ms /timestamp - began > 4250000000/ { trunc(@); printf(\"%d %d\", ticks, stalled / 500000000); exit(0); }"
	read -r ticks excused <<<"$stdout"
	assert_between "$ticks" $((7 - excused)) 9
}

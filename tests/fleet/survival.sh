# What a production machine does to a tracer. scripts/stress does the same at length.

each_call='syscall::getppid:entry /pid == $target/'

# The BPF programs that a process holds, by ID.
programs_of() {
	cat "/proc/$1/fdinfo"/* 2>/dev/null | awk '$1 == "prog_id:" { print $2 }' | sort -u
}

is_unloaded() {
	! bpftool prog show id "$1" >/dev/null 2>&1
}

# poked PID: the first byte of the function that is probed, and the semaphore.
poked() {
	kill -USR1 "$1"
	wait_until test -s state
	cat state
	: >state
}

test_kill_9_leaves_no_program_breakpoint_or_semaphore() {
	needs uprobes bpftool
	local target before programs id

	witness >>state &
	target=$!
	wait_until test -s state
	before=$(<state)
	: >state
	start_tracing -qp $target -n 'pid$target::probed:entry, witness$target:::seen, syscall::getppid:entry
		/pid == $target/ { @[ustack()] = count(); }'
	programs=$(programs_of "$tracer")
	assert_between "$(wc -w <<<"$programs")" 3 20
	assert_matches "$(poked $target)" '^changed 1$'
	kill -KILL "$tracer"
	wait "$tracer" 2>/dev/null || true
	for id in $programs; do
		wait_until is_unloaded "$id"
	done
	assert_equal "$(poked $target)" "$before"
}

is_gone() {
	[[ ! -d /proc/$1 ]] || grep -qs zombie "/proc/$1/status"
}

test_kill_9_at_any_moment_leaves_no_command_behind() {
	needs uprobes
	local delay pid

	for delay in 0 0.002 0.005 0.01 0.02 0.05 0.2; do
		dowse -qn 'pid$target:libc:malloc:entry { @ = count(); }' -c "witness $SCRATCH" >/dev/null &
		sleep $delay
		kill -KILL $!
		wait $! 2>/dev/null || true
	done
	for pid in $(pgrep -f "witness $SCRATCH"); do
		wait_until is_gone "$pid"
	done
}

test_ten_instances_each_count_every_call() {
	local target i

	mkfifo go
	sh -c 'read -r _ <go; exec calls 2000 2' &
	target=$!
	for i in {0..9}; do
		dowse -qp $target -n "BEGIN { trace(\"live \"); } $each_call { @ = count(); }" >"out$i" 2>&1 &
	done
	for i in {0..9}; do
		wait_until grep -qs live "out$i"
	done
	echo >go
	wait
	assert_equal "$(cat out? | xargs -n 2 | uniq -c | squeeze)" '10 live 2000'
}

test_a_stalled_reader_and_nested_probes_lose_nothing_in_silence() {
	mkfifo pipe
	{ wait_until test -e finished && cat >out; } <pipe &
	dowse --json -qb 16k -c "sh -c 'calls 20000 2; touch finished'" >pipe \
		-n 'syscall::getppid:entry /ppid == $target/ { trace(execname); }
		profile-4999 /ppid == $target/ { @[stack(), execname] = count(); }'
	wait
	assert_equal "$(awk -F '"count":' '/"type":"record"/ { sum++ }
		/"kind":"(record|nested|missed)"/ { sum += $2; dropped = 1 } END { print sum, dropped }' out)" '20000 1'
}

test_a_target_may_exit_exec_or_fork_during_the_attach() {
	needs uprobes
	local delay job

	for job in 'exit' 'exec calls 100' 'calls 100 & wait'; do
		for delay in 0.003 0.02; do
			sh -c "sleep $delay; $job" &
			run dowse -qp $! -n 'pid$target:libc:get*:entry, syscall:::entry /pid == $target/ { @[ustack()] = count(); }'
			wait $! || fail 'the target was harmed'
			[[ $status == 0 ]] || { assert_status 1 && assert_matches "$stderr" '^dowse: '; }
		done
	done
}

test_a_disk_that_fills_is_an_error() {
	needs guest
	mkdir small
	mount -t tmpfs -o size=16k none small
	defer umount small
	assert_refused 1 'No space left' dowse -o small/out -n "$each_call" -c 'calls 5000'
	echo old >small/m.prom 2>/dev/null || true
	assert_refused 1 'No space left' dowse --metrics small/m.prom -n BEGIN
	assert_equal "$(ls small)" $'m.prom\nout'
}

test_a_cpu_may_go_off_line_and_come_back() {
	needs guest
	local switch=/sys/devices/system/cpu/cpu1/online

	defer sh -c "echo 1 >$switch"
	echo 0 >$switch
	run dowse -q -n 'syscall::getppid:entry /execname == "calls"/ { @ = count(); trace("x\n"); } profile-97 {}' \
		-c "sh -c 'echo 1 >$switch; taskset -c 1 calls 300; echo 0 >$switch; calls 200'"
	assert_equal "$(grep -c x stdout) $(tail -n 1 stdout | squeeze)$stderr" '500 500'
}

test_the_overhead_limit_stops_a_costly_script() {
	needs guest # the kernel then times every program on the machine
	run dowse -qx overhead=2% -c 'calls 2000000000' \
		-n "$each_call { for (this->i = 0; this->i < 500; this->i++) @n = count(); } END { trace(\"end\"); }"
	assert_status 1
	assert_matches "$stderr" "probes took [0-9.]+% of the CPUs' time, and the overhead limit is 2%"
	assert_matches "$(squeeze <stdout | xargs)" '^end [0-9]+$'

	run dowse -qx overhead=90 -n 'tick-1s { exit(0); }'
	assert_status 0
}

test_cap_bpf_and_cap_perfmon_suffice() {
	needs setpriv
	local limited=(setpriv --reuid=65534 --regid=65534 --clear-groups '--inh-caps=+bpf,+perfmon'
		'--ambient-caps=+bpf,+perfmon')

	cp "$DOWSE" "$WORKLOADS/calls" .
	chmod o+rx . ..
	run "${limited[@]}" ./dowse -q -c './calls 100' -n "$each_call { self->t = 1; @[ustack()] = count(); }
		profile-97, rawtp:::sched_switch, proc:::exit /pid == \$target/ { this->name = curthread->comm; }"
	assert_contains "$stdout$stderr" 'calls`main'
	assert_equal "$(tail -n 1 stdout | squeeze)$stderr" 100
}

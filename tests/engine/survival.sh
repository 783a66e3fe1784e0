# What Dowse leaves behind when it is killed, and the least privilege that it needs.

each_call='syscall::getppid:entry /pid == $target/'

# The BPF programs that a process holds, by ID. Another descriptor may close meanwhile.
programs_of() {
	{ cat "/proc/$1/fdinfo"/* 2>/dev/null || true; } | awk '$1 == "prog_id:" { print $2 }' | sort -u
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

test_cap_bpf_and_cap_perfmon_suffice() {
	needs setpriv
	local limited=(setpriv --reuid=65534 --regid=65534 --clear-groups '--inh-caps=+bpf,+perfmon'
		'--ambient-caps=+bpf,+perfmon')

	# Debian's default keeps perf events from all but CAP_SYS_ADMIN.
	! has guest || echo 2 >/proc/sys/kernel/perf_event_paranoid
	(($(</proc/sys/kernel/perf_event_paranoid) < 3)) || skip 'needs kernel.perf_event_paranoid below 3'
	cp "$DOWSE" "$WORKLOADS/calls" .
	chmod o+rx . ..
	run "${limited[@]}" ./dowse -q -c './calls 100' -n "$each_call { self->t = 1; @[ustack()] = count(); }
		profile-97, rawtp:::sched_switch, proc:::exit /pid == \$target/ { this->name = curthread->comm; }"
	assert_contains "$stdout$stderr" 'calls`main'
	assert_equal "$(tail -n 1 stdout | squeeze)$stderr" 100
}

# What happens while Dowse starts, or beside it. scripts/stress does the same at length.
# test-where: host

each_call='syscall::getppid:entry /pid == $target/'

# A command that Dowse still holds has Dowse's own command line, which this matches too.
no_witness_is_left() {
	! pgrep -f "witness $SCRATCH" >/dev/null
}

kill_9() {
	kill -KILL "$1"
	run wait "$1"
	assert_status 137
}

test_kill_9_at_any_moment_leaves_no_command_behind() {
	needs uprobes
	local delay tracer=(dowse -qn 'pid$target:a.out:probed:entry { @ = count(); }' -c "witness $SCRATCH")

	for delay in 0 0.002 0.005 0.01 0.02 0.05; do
		"${tracer[@]}" >/dev/null &
		sleep $delay
		kill_9 $!
	done
	"${tracer[@]}" >said &
	wait_until test -s said
	pgrep -fx "witness $SCRATCH"
	kill_9 $!
	wait_until no_witness_is_left
}

test_ten_instances_each_count_every_call() {
	local target i

	mkfifo go
	# The shell calls getppid() itself as it starts, so that must be over first.
	sh -c ': >started; read -r _ <go; exec calls 2000 2' &
	target=$!
	wait_until test -e started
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
	local delay job target script='BEGIN { printf("attached\n"); }
		pid$target:libc:get*:entry, syscall:::entry /pid == $target/ { @[ustack()] = count(); }'

	mkfifo go
	for job in 'exit' 'exec calls 100' 'calls 100 & wait'; do
		for delay in 0.003 0.02; do
			sh -c "sleep $delay; $job" &
			run dowse -qp $! -n "$script"
			wait $! || fail 'the target was harmed'
			[[ $status == 0 ]] && assert_contains "$stdout" attached && continue
			assert_status 1
			assert_matches "$stderr" '^dowse: '
		done

		# The target may win every race above, so once it waits for the probes.
		rm -f started stdout
		sh -c ": >started; read -r _ <go; $job" &
		target=$!
		wait_until test -e started
		start_tracing -qp $target -n "$script"
		echo >go
		wait $target || fail 'the target was harmed'
		stop_tracing
		assert_status 0
		assert_contains "$stdout" 'libc.so.6`'
	done
}

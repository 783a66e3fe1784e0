# A thread that loads code waits for its probes, unnoticed and not for long.
# An emulated guest may take longer to answer than a thread is willing to wait.
# test-where: host
# shellcheck disable=SC2016

first_calls='pid$target:plugin*:early:entry, pid$target:plugin*:work:entry { @[probefunc] = count(); }'

# start_waiting STEP...: starts a process that takes the steps once `go` exists. Its pid is `target`.
start_waiting() {
	plugins await=go "$@" >said 2>&1 &
	target=$!
	wait_until test -e go.awaited
}

test_a_command_notices_nothing() {
	run dowse -Zqn "$first_calls" -c "plugins load=$WORKLOADS/plugin1.so load=$WORKLOADS/plugin2.so"
	assert_equal "$(xargs <<<"$stdout")$stderr" '41 42 early 2 work 2'
}

test_a_running_process_is_held_too_and_notices_nothing() {
	start_waiting "load=$WORKLOADS/plugin1.so"
	start_tracing -Zqp "$target" -n "$first_calls"
	touch go
	wait "$target"
	stop_tracing
	assert_equal "$(<said) $(xargs <<<"$stdout")$stderr" '41 early 1 work 1'
}

test_one_cpu_is_enough() {
	run taskset -c 0 dowse -Zqn "$first_calls" -c "plugins load=$WORKLOADS/plugin1.so"
	assert_equal "$(xargs <<<"$stdout")$stderr" '41 early 1 work 1'
}

test_a_pid_namespace_makes_no_difference() {
	run unshare --pid --fork --mount-proc dowse -Zqn "$first_calls" -c "plugins load=$WORKLOADS/plugin1.so"
	assert_equal "$(xargs <<<"$stdout")$stderr" '41 early 1 work 1'
}

test_a_stalled_reader_does_not_freeze_the_process() {
	start_waiting noise=200 await=full "load=$WORKLOADS/plugin1.so"
	mkfifo output
	dowse -Zqp "$target" -n "$first_calls"' BEGIN { printf("tracing\n"); }
		pid$target:a.out:noise:entry { printf("%1000d\n", 0); }' >output 2>stderr &
	exec 3<output
	read -ru 3
	touch go
	wait_until grep -q pipe_write /proc/$!/wchan
	touch full
	wait "$target"
	cat <&3 >/dev/null
	assert_equal "$(<said)" 41
	assert_contains "$(<stderr)" 'calls may have been missed'
}

test_a_stopped_dowse_does_not_freeze_the_process() {
	start_waiting "load=$WORKLOADS/plugin1.so"
	start_tracing -Zqp "$target" -n "$first_calls"
	kill -STOP "$tracer"
	touch go
	wait "$target"
	kill -CONT "$tracer"
	stop_tracing
	assert_equal "$(<said)" 41
	assert_contains "$stderr" 'calls may have been missed'
}

test_holdtime_bounds_the_wait() {
	run dowse -x holdtime=1ns -Zqn "$first_calls" -c "plugins load=$WORKLOADS/plugin1.so"
	assert_contains "$stderr" 'raise holdtime'
}

# The library's note is damaged, and Dowse's warning about that has a full pipe to go into. So it
# stalls in the middle of a hold.
stall_in_a_hold() {
	echo 'not a note at all' >note
	objcopy --update-section .note.stapsdt=note "$WORKLOADS/plugin1.so" plugin.so
	start_waiting load=./plugin.so
	if [[ ${HOLD_TRACER-} ]]; then
		"$HOLD_TRACER" -qq -e trace=none -p "$target" &
		wait_until grep -q '^TracerPid:.[1-9]' "/proc/$target/status"
	fi
	mkfifo errors
	exec 3<>errors
	dd if=/dev/zero of=errors oflag=nonblock bs=4096 2>/dev/null || true
	dowse -Zqp "$target" -n 'BEGIN { printf("tracing\n"); } plugin$target:::' "$@" >stdout 2>errors &
	tracer=$!
	wait_until test -s stdout
	touch go
}

test_a_long_hold_takes_no_cpu_and_ends_when_dowse_is_killed() {
	stall_in_a_hold -x holdtime=1h
	wait_until grep -q 'tracing stop' "/proc/$target/status"
	kill -KILL "$tracer"
	wait "$target"
	assert_equal "$(<said)" 41
}

# A thread that another tracer has cannot be parked, so it is still in its probe.
test_a_busy_hold_ends_when_dowse_is_killed() {
	HOLD_TRACER=strace stall_in_a_hold -x holdtime=1h
	wait_until grep -q 'pipe_write' "/proc/$tracer/wchan"
	kill -KILL "$tracer"
	wait "$target"
	assert_equal "$(<said)" 41
}

test_a_long_hold_ends_in_time() {
	stall_in_a_hold -x holdtime=1s
	wait "$target"
	assert_equal "$(<said)" 41
}

# follow_exec FLAG...: the recorder must see the call that comes right after an exec.
follow_exec() {
	run dowse -Zq -x branchsource=software -x branchin='a.out:noise' "$@" \
		-n 'syscall::exit_group:entry /pid == $target/ { branches(); }'
}

test_the_recorder_leaves_no_blocked_SIGCONT_pending() {
	needs branch-probes
	cp "$WORKLOADS/plugins" second
	follow_exec -c 'plugins block-cont exec=./second noise=1'
	assert_contains "$stdout" '`noise'
	assert_lacks "$stdout$stderr" SIGCONT
}

test_the_recorder_holds_a_running_process_after_an_exec() {
	needs branch-probes
	cp "$WORKLOADS/plugins" second
	start_waiting exec=./second noise=1
	follow_exec -p "$target" -wn 'BEGIN { system("touch go"); }'
	assert_contains "$stdout" '`noise'
	assert_equal "$(<said)$stderr" ''
}

test_the_recorder_says_when_an_exec_could_not_be_held() {
	needs branch-probes
	cc -static -x c -o static - <<<'void noise(void) {} int main(void) { noise(); }'
	follow_exec -c 'plugins exec=./static'
	assert_contains "$stdout" 'static`noise'
	assert_equal "$stderr" ''
	start_waiting exec=./static
	follow_exec -p "$target" -wn 'BEGIN { system("touch go"); }'
	assert_contains "$stderr" 'first branches may have been missed'
}

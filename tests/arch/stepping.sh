# dowse step leaves a process as it found it, whatever that does and however Dowse ends.
# test-timeout: 120

# start NAME [PROGRAM]: sets $process to a program that keeps calling that function.
start() {
	! has s390x || ! has foreign || skip 'one case can take minutes in the emulator'
	mkfifo input
	"${2:-delicate}" "$1" <input >output &
	process=$!
	exec 3>input
	wait_until grep -q ready output
}

is_untraced() {
	! grep -q '^TracerPid:.[1-9]' "/proc/$process"/task/*/status
}

assert_unharmed() {
	wait_until is_untraced
	nap 0.05
	exec 3>&-
	wait "$process" || fail "the process ended with status $?: $(<output)"
	assert_equal "$(tail -n 1 output)" unharmed
	rm input output
}

# assert_steps NAME [PROGRAM]: two whole calls are shown.
assert_steps() {
	start "$@"
	run dowse step -n 2 "$1" -p "$process"
	assert_status 0
	assert_equal "$(grep -c "^call . of $1" <<<"$stdout")" 2
	assert_matches "$(tail -n 1 <<<"$stdout")" ' (ret|br %r14)'
	assert_unharmed
}

test_a_call_that_blocks_all_signals() {
	assert_steps blocks_all
}

test_a_sigtrap_that_is_blocked_stays_pending() {
	assert_steps while_pending
}

test_a_sigtrap_that_is_ignored_stays_so() {
	assert_steps while_ignored
	! has 32-bit || assert_steps while_ignored delicate32
}

test_a_signal_ends_a_system_call() {
	assert_steps suspends
	assert_equal "$(grep -c 'signal 14 .* arrived' <<<"$stdout")" 2
	assert_lacks "$stdout" ' handle+'
}

test_a_child_inherits_nothing() {
	assert_steps forks
	assert_lacks "$stdout" ' busy+'
}

test_saved_flags_have_no_trap_flag() {
	needs x86_64
	assert_steps saves_flags
	! has 32-bit || assert_steps saves_flags delicate32
}

test_a_program_that_steps_itself_gets_its_traps() {
	needs x86_64
	start steps_itself
	run dowse step -n 2 steps_itself -p "$process"
	assert_equal "$(grep -c 'signal 5 .* arrived' <<<"$stdout")" 2
	assert_equal "$(grep -c 'the program single-steps itself' <<<"$stdout")" 2
	assert_unharmed
}

# Without perf, the breakpoints are ptrace's on x86 too.
test_a_user_other_than_root() {
	local name

	needs x86_64 setpriv
	[[ $(</proc/sys/kernel/perf_event_paranoid) -gt 2 ]] || skip 'anyone may use perf here'
	cp "$DOWSE" "$WORKLOADS/delicate" .
	chmod a+rx . dowse delicate
	for name in while_pending while_ignored; do
		run setpriv --reuid 65534 ./dowse step -n 9 $name -c "./delicate $name 2"
		assert_equal "$(grep -c "^call . of $name" <<<"$stdout")" 2
		assert_contains "$stdout" unharmed
	done
}

# The signal goes to Dowse's whole process group, as from a terminal or from timeout(1).
test_any_signal_may_end_dowse() {
	local signal

	start blocks_all
	for signal in KILL USR1 HUP; do
		set -m
		dowse step -n 1000000 blocks_all -p "$process" >$signal 2>&1 3>&- &
		set +m
		wait_until grep -q '^call 1 ' $signal
		kill -$signal -- -$!
		wait $! || true
		wait_until is_untraced
	done
	assert_unharmed
}

test_the_reader_may_go_away() {
	start busy
	dowse step -n 1000000 busy -p "$process" 2>/dev/null | head -n 1 >first || true
	assert_contains "$(<first)" 'call 1 of busy'
	assert_unharmed
}

test_a_reader_that_stalls_does_not_hold_the_process() {
	start busy
	mkfifo stalled
	exec 4<>stalled
	dowse step --regs -n 20 busy -p "$process" >stalled 2>waiting 3>&- &
	wait_until grep -q waiting waiting
	assert_unharmed
	kill -0 $!
}

is_stopped() {
	! grep -q '^State:.[^Tt]' "/proc/$process"/task/*/status
}

test_a_stopped_process_stays_stopped() {
	start busy
	dowse step -n 1000000 busy -p "$process" >calls 2>&1 3>&- &
	wait_until grep -q '^call 1 ' calls
	kill -STOP "$process"
	wait_until is_stopped
	kill -TERM $!
	wait $!
	wait_until is_stopped
	kill -CONT "$process"
	assert_unharmed
}

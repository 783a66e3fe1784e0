# Script frames, and the stacks of sleeping threads, on the other processors.
# test-needs: foreign
# test-timeout: 400
# shellcheck disable=SC2016

test_python_frames_are_those_of_the_traceback() {
	needs aarch64
	PYTHONUTF8=1 run dowse -q -o traced -c "python3 $ROOT/tests/unwind/data/frames.py" \
		-n 'syscall::getppid:entry /progenyof($target)/ { jstack(500); printf("=\n"); }'
	assert_equal "$stderr$(grep -c = <<<"$stdout")" 69
	assert_equal "$(squeeze <traced | grep '^python`\|^=\|^\[')" "$stdout"
}

shows_deadlock() {
	run dowse stack -p $!
	assert_status 0
	[[ $stdout == *Deadlock* ]]
}

test_a_deadlock() {
	hangs deadlock <>"$NEVER" >said &
	defer kill -KILL $!
	wait_until test -s said
	wait_until shows_deadlock
	assert_matches "$stdout" '\(deposit\) waits for mutex .* \(ledger\), held by [0-9]+ \(audit\)'
	assert_matches "$(xargs <<<"${stdout//\`/:}")" 'sleeping in futex.* vmlinux:.*hangs:take_both.* hangs:deposit'
}

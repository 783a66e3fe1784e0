# What becomes of a command from -c, and of the terminal, when the run ends first.
# test-needs: script
# shellcheck disable=SC2016

# in_terminal SHELL_TEXT: runs it on a terminal of its own, and types Ctrl-C once `ready` exists.
in_terminal() {
	{
		wait_until test -e ready
		(printf '\003') || true # the command may have ended, and the pipe with it
		wait_until test -e finished
	} | SHELL=/bin/bash env --default-signal script -qc "trap : INT; $1; touch finished" /dev/null >screen
}

# write_command TRAPS: a command that sets them, and then runs for ever.
write_command() {
	echo "$1; touch ready; while :; do sleep 0.05; done" >program
}

test_ctrl_c_lets_a_handler_finish() {
	write_command "trap 'sleep 0.3; touch cleaned; exit' INT"
	in_terminal "dowse -qn 'BEGIN {}' -c 'sh program'"
	[[ -e cleaned ]] || fail 'the handler was cut short' "$(<screen)"
}

test_the_terminal_is_restored_after_ctrl_c() {
	local traps

	for traps in : "trap '' INT TERM"; do
		rm -f ready finished
		write_command "$traps; stty -echo -icanon"
		in_terminal "stty -g >before; dowse -qn 'BEGIN {}' -c 'sh program'; stty -g >after"
		assert_equal "$(<after)" "$(<before)"
	done
	assert_contains "$(<screen)" 'did not end on SIGTERM'
}

test_a_command_that_ends_by_itself_keeps_its_terminal_modes() {
	in_terminal "dowse -qn 'BEGIN {}' -c 'stty -echo'; stty >after; touch ready"
	assert_contains "$(<after)" -echo
}

test_a_command_gets_SIGTERM_when_the_run_ends_otherwise() {
	write_command "trap 'sleep 0.1; touch cleaned; exit' TERM"
	dowse -qn 'syscall::wait4:entry /pid == $target/ { exit(0); }' -c 'sh program'
	rm cleaned ready
	start_tracing -qc 'sh program'
	wait_until test -e ready
	stop_tracing
	assert_equal "$stderr" ''
	rm cleaned
}

test_a_second_signal_kills_the_command() {
	write_command "trap 'touch asked' TERM"
	start_tracing -qc 'sh program'
	wait_until test -e ready
	kill "$tracer"
	wait_until test -e asked
	stop_tracing
	assert_status 0
	assert_contains "$stderr" 'is killed'
}

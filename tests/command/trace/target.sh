# The process behind -c and -p.
# shellcheck disable=SC2016

has_gone() {
	[[ ! -e /proc/$1 || $(<"/proc/$1/stat") == *') Z '* ]]
}

test_a_command_is_split_like_the_shell_but_not_expanded() {
	run dowse -qn 'BEGIN { x = 0; }' -c "printf <%s>  'a  b' \"c \\\" d\" e\\ f '' \$HOME *"
	assert_equal "$stdout" '<a  b><c " d><e f><><$HOME><*>'
}

test_a_faulty_command_is_named() {
	touch plain
	assert_refused 1 "failed to execute 'no-such-program': No such file" dowse -n BEGIN -c no-such-program
	assert_refused 1 "failed to execute './plain': Permission denied" dowse -n BEGIN -c ./plain
	assert_refused 2 "no closing '" dowse -n BEGIN -c "echo 'a"
	assert_refused 2 'empty' dowse -n BEGIN -c ' '
	assert_refused 1 'failed to grab pid 2147483647' dowse -n BEGIN -p 2147483647
}

test_the_end_of_a_command_is_reported() {
	assert_refused 0 'has exited' dowse -n BEGIN -c true
	assert_refused 0 'has exited with status 3' dowse -n BEGIN -c 'sh -c "exit 3"'
	assert_refused 0 'terminated by SIGTERM' dowse -n BEGIN -c 'sh -c "kill $$"'
}

test_a_command_inherits_no_signal_state_or_descriptor() {
	local report='grep -E "^(SigBlk|SigIgn|TracerPid)" /proc/self/status'

	assert_equal "$(dowse -qo file -n BEGIN -c "$report")" "$(eval "$report")"
	assert_equal "$(dowse -qo file -n BEGIN -c 'ls /proc/self/fd')" "$(ls /proc/self/fd)"
}

test_a_faulty_script_leaves_the_command_unrun() {
	assert_refused 1 'dowse: -n:1:9: ' dowse -n 'BEGIN { ?' -c 'touch ran'
	[[ ! -e ran ]] || fail 'the command ran'
}

test_exit_kills_a_command_and_spares_a_grabbed_process() {
	has_gone "$(dowse -qn 'tick-10ms { trace($target); exit(0); }' -c 'sleep 100')"
	sleep 100 &
	assert_equal "$(dowse -qn 'BEGIN { trace($target); exit(0); }' -p $!)" $!
	kill $!
}

test_tracing_ends_with_a_grabbed_process() {
	sleep 100 &
	local sleeper=$!

	start_tracing -p $sleeper -n 'END { printf("the end"); }'
	kill $sleeper
	wait "$tracer"
	assert_contains "$(<stdout)" 'the end'
	assert_contains "$(<stderr)" "pid $sleeper has exited"
}

test_several_targets_are_traced_until_the_last_ends() {
	sleep 100 &
	local sleeper=$!

	start_tracing -c 'calls 3' -p $sleeper -c 'sh -c "calls 5; touch done"' -n '
		syscall::getppid:entry /execname == "calls" && progenyof($pid)/ {
			@[pid == $target ? "first" : "other"] = count();
		}
		END { printf("the end"); }'
	wait_until test -e "done"
	assert_lacks "$(<stdout)" 'the end'
	kill $sleeper
	wait "$tracer"
	assert_equal "$(squeeze <stdout | tail -n 2)" $'first 3\nother 5'
	assert_equal "$(grep -c 'has exited' stderr)" 3
}

test_a_faulty_second_target_leaves_the_first_unrun() {
	assert_refused 1 'no-such-program' dowse -n BEGIN -c 'touch ran' -c no-such-program
	[[ ! -e ran ]] || fail 'the command ran'
}

# Dowse waits for its script here, with the command held.
test_killing_dowse_leaves_no_held_command() {
	mkfifo script
	dowse -s script -c 'touch ran' &
	local tracer=$! held

	exec 3>script
	held=$(pgrep -P $tracer)
	kill -KILL $tracer
	wait_until has_gone "$held"
	[[ ! -e ran ]] || fail 'the command ran untraced'
}

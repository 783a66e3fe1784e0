# Every way that a run ends, and what Dowse may not do unasked.
# shellcheck disable=SC2016

test_signals_fire_END_and_print_the_aggregations() {
	local signal

	set -m # or the shell would have Dowse ignore SIGINT
	for signal in INT TERM HUP; do
		rm -f stdout
		start_tracing -qn 'BEGIN { @ = sum(7); } END { printf("end\n"); }'
		kill -$signal "$tracer"
		wait "$tracer"
		assert_equal "$(squeeze <stdout)$(<stderr)" $'tracing\nend\n7'
	done
}

test_a_closed_pipe_ends_the_run_quietly() {
	local script

	for script in 'tick-1ms { printf("line\n"); }' 'BEGIN { printf("line\n"); }'; do
		assert_equal "$(dowse -qn "$script" 2>stderr | head -1; echo "${PIPESTATUS[0]}")" $'line\n0'
		assert_equal "$(<stderr)" ''
	done
}

test_sizes_that_would_exhaust_memory_are_refused() {
	needs guest
	assert_refused 1 'a quarter of this machine' dowse -x dynvarsize=1g \
		-n 'BEGIN { a[1] = "x"; exit(0); }'
}

test_a_large_dynvarsize_takes_about_that_much_memory() {
	dowse -qx dynvarsize=16m -n 'BEGIN { self->flag = 1; a[1] = 1; b[1, 2] = 1; }
		BEGIN { system("cat /proc/%d/fdinfo/*", $pid); exit(0); }' -w >maps
	assert_between "$(awk '/^memlock/ { sum += $2 } END { print int(sum / 2^20) }' maps)" 4 64
}

test_missing_privilege_gets_one_sentence() {
	needs setpriv
	local unprivileged=(setpriv --bounding-set=-all --inh-caps=-all "$DOWSE")

	run "${unprivileged[@]}" -n 'BEGIN { exit(0); }'
	assert_status 1
	assert_matches "$stderr" '^dowse: .*(root|sudo)'
	assert_equal "$(wc -l <stderr)" 1
	"${unprivileged[@]}" -en 'BEGIN { exit(0); }'
}

test_destructive_actions_need_w() {
	local action

	for action in 'system("touch ran")' 'freopen("ran")' 'raise(0)' 'stop()' 'copyoutstr("", 0, 1)'; do
		assert_refused 1 destructive dowse -n "BEGIN { $action; exit(0); }"
	done
	[[ ! -e ran ]] || fail 'an action ran'
}

test_raise_signals_the_traced_process() {
	run dowse -wn 'syscall::getppid:entry /pid == $target/ { raise(SIGUSR1); @ = count(); }' -c 'calls 100'
	assert_contains "$stderr" 'terminated by SIGUSR1'
	assert_equal "$(tail -1 stdout | squeeze)" 1
}

test_stop_holds_the_process_until_it_is_continued() {
	run dowse -qw -c 'calls 3' -n 'syscall::getppid:entry /pid == $target && !n++/ {
		stop();
		system("until grep -q stopped /proc/%d/status; do :; done; echo held; kill -CONT %d", pid, pid);
	} END { trace(n); }'
	assert_equal "$stdout" $'held\n3'
}

# A kernel may forbid all writes to user memory; those of the guests do not.
test_copyoutstr_changes_what_a_call_sees() {
	needs guest
	run dowse -qw -c 'sh -c "echo before"' \
		-n 'syscall::write:entry /pid == $target/ { copyoutstr("after!\n", arg1, 7); }'
	assert_equal "$stdout" 'after!'
}

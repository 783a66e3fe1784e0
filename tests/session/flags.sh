# shellcheck shell=bash
# -d, and the scope's flags where they are wrong.
# test-where: host

test_a_duration_ends_a_script_as_exit_would() {
	local began=${EPOCHREALTIME/./}

	run dowse -d 0.3 -x statusrate=1h -x switchrate=1h -n 'END { printf("ended"); }' -qc 'sleep 999'
	assert_status 0
	assert_equal "$stdout" ended
	assert_between $((${EPOCHREALTIME/./} - began)) 300000 999000000
}

test_a_run_may_end_before_its_duration() {
	run dowse -qd 999s -n 'END { printf("ended"); }' -c true
	assert_equal "$stdout" ended
}

# The pipe fills, and is not read until the target has made a call after the duration.
test_probes_close_on_time_while_the_output_is_blocked() {
	cat >target.pl <<-'EOF'
		select undef, undef, undef, 0.05 until -e 'live';
		getppid for 1..2000;
		sleep 2;
		umask 0;
		open F, '>marked';
	EOF
	perl target.pl &
	dowse -qd 1 -p $! -n 'BEGIN { printf("live\n"); }
		syscall::getppid:entry /pid == $target/ { printf("%200d\n", 1); }
		syscall::umask:entry /pid == $target/ { printf("late\n"); } END { printf("end\n"); }' |
		{ read -r _ && touch live && wait_until test -e marked && cat; } >output
	assert_matches "$(tail -n 2 output)" ^end$
	assert_lacks "$(<output)" late
}

test_every_command_takes_a_duration() {
	needs uprobes
	sleep 999 &
	run dowse run syscalls -d 0.1 -p $!
	assert_status 0
	run dowse truss -d 0.1 -p $!
	assert_status 0
	run dowse crash -d 0.1 -p $!
	assert_status 0
	run dowse calls -d 0.1 -p $! getppid
	assert_contains "$stderr" 'no call of getppid was seen'
	run dowse why -d 0.1 -p $! syscall::rmdir
	assert_status 0
	assert_refused 1 'no call of getppid was seen' dowse step -d 0.1 -p $! getppid
	assert_refused 1 'no call of getppid was seen' dowse step -d 0.1 -c 'sleep 999' getppid
	kill -0 $!
}

test_flags_that_make_no_sense_are_refused() {
	local seconds

	for seconds in '' 0 -1 1x nan 1e10; do
		assert_refused 2 '-d takes a number of seconds' dowse -d "$seconds" -n BEGIN
	done
	assert_refused 2 '--unit needs an argument' dowse -n BEGIN --unit
	assert_refused 2 '--unit needs a name' dowse -n BEGIN --unit ''
	assert_refused 2 'only one of' dowse -n BEGIN --unit a --cgroup b
	assert_refused 2 'only one of' dowse truss --unit a -c 'touch ran'
	[[ ! -e ran ]] || fail 'the command ran'
	assert_refused 2 "'nginx' is not a container's ID" dowse -n BEGIN --container nginx
	assert_refused 1 'is not a version 2 cgroup' dowse -n BEGIN --cgroup "$SCRATCH"
	assert_refused 2 'takes one look' dowse stack -d 1 -p 1
	assert_refused 2 'watches the whole machine' dowse run loads --unit a
	assert_refused 2 "is the whole machine's" dowse crash --kernel --unit a
	assert_refused 2 'only in a process' dowse crash --in 'a.out:*' --unit a
	assert_refused 2 '--all contradicts' dowse calls --all --unit a vfs_read
	assert_refused 2 '--static runs nothing' dowse why --static --unit a vfs_read
}

test_the_abbreviations_of_console_still_stand() {
	local flag

	for flag in --c --co --con --cons; do
		assert_refused 2 '--console is for' dowse crash $flag
	done
}

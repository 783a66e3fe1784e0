# Each tool against work whose answer is known. Those that need a disk or fbt are in guest.sh.
# test-where: host

# shellcheck source=tests/tools/data/common.sh
source "$HERE/data/common.sh"

test_tools_are_listed_and_shown() {
	local source name

	run dowse run
	for source in "$ROOT"/tools/*.d; do
		name=$(basename "$source" .d)
		assert_matches "$stdout" "^$name +[A-Z].*\\.$"
		dowse run "$name" --show | cmp - "$source"
	done
	assert_contains "$(dowse run --json)" '{"type":"tool","name":"iotop","summary":"The processes'
	assert_refused 2 "did you mean 'iosnoop'" dowse run iosnop
}

test_execsnoop() {
	tool execsnoop -c lives
	assert_matches "$stdout" '^[0-9]+ [0-9]+ 0 true one two words$'
	assert_equal "$(grep -c true <<<"$stdout")" 1
}

test_errinfo() {
	tool errinfo -c 'perl -e "mkdir q(/) for 1..3"'
	assert_matches "$stdout" '^perl mkdir(at)? 17 EEXIST 3$'
}

test_syscalls() {
	tool syscalls -c 'calls 1234 2'
	assert_matches "$stdout" '^getppid 1234 0 [0-9]+$'
}

test_opensnoop_on_a_running_process() {
	local shell

	mkfifo go
	touch present
	sh -c 'read -r _ <go; : <present; true 2>&- <absent; true' &
	shell=$!
	dowse run opensnoop -p "$shell" >opens &
	wait_until grep -qs COMMAND opens
	echo >go
	wait
	assert_matches "$(squeeze <opens)" "^$shell sh 3 0 present$"
	assert_matches "$(squeeze <opens)" "^$shell sh -1 2 absent$"
}

test_tcpconnect() {
	tool tcpconnect -c 'sockets 4'
	assert_equal "$(cut -d' ' -f2- <<<"$stdout")" \
		$'COMMAND FROM TO PORT\nsockets 127.0.0.2 127.0.0.1 4000\nsockets 127.0.0.2 127.0.0.1 4002'
}

test_funclatency() {
	tool funclatency -c 'turns sleep 6' syscall::clock_nanosleep
	assert_equal "$(count_from 0) $(count_from 4194304)" '6 6'
	tool funclatency -c 'turns sleep 6' 'pid$target:libc.so.6:usleep'
	assert_equal "$(count_from 0) $(count_from 4194304)" '6 6'
}

test_a_wrong_argument_is_explained() {
	assert_refused 2 'takes one argument: PROVIDER:MODULE:FUNCTION' dowse run funclatency -c true
	assert_refused 2 'takes one whole number: the least wait' dowse run runqslower -c true 10ms
	assert_refused 2 'takes one whole number' dowse run iotop -c true 1 2
	assert_refused 2 'takes no argument' dowse run execsnoop -c true 5
}

test_descendants_are_followed() {
	tool errinfo -c "sh -c 'mkdir / 2>&-; (rmdir absent 2>&-; true); true'"
	assert_matches "$stdout" '^mkdir mkdir(at)? 17 EEXIST 1$'
	assert_matches "$stdout" '^rmdir (rmdir|unlinkat) 2 ENOENT 1$'
}

test_progenyof_asks_about_any_task() {
	run dowse -qc 'calls 1' -n 'syscall::getppid:entry /pid == $target/ {
		printf("%d %d %d", progenyof($target, curthread), progenyof($target, curthread->real_parent),
		    progenyof($pid, curthread->real_parent)); }'
	assert_equal "$stdout" '1 0 1'
}

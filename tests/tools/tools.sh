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
	assert_refused 1 'uses $$1' dowse run funclatency
}

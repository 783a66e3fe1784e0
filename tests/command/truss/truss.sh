# dowse truss: its decoding, its flags, and processes that were already running.
# test-where: host
# test-needs: jq x86_64
# shellcheck disable=SC2016

EVERYDAY="/usr/bin/python3 $ROOT/tests/command/truss/data/everyday.py"

test_sockets_vectors_and_unknown_calls() {
	run dowse truss -c "$EVERYDAY"
	assert_status 0
	assert_equal "$stderr" ''
	while read -r line; do
		assert_contains "$stdout" "$line"
	done <<'END'
connect(4, {sa_family=AF_UNIX, sun_path="listener"}, 11) = 0
sendmsg(4, {msg_iov=["ab", "\033[0m\"\n"], ...}, 0) = 8
recvmsg(5, {msg_iov=["ab\033[0m\"\n"], ...}, 0) = 8
writev(4, ["xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"..., "y"], 2) = 51
readv(5, ["xxxxxxxxxx", "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"..., ""], 3) = 51
bind(6, {sa_family=AF_INET, sin_port=0, sin_addr=127.0.0.1}, 16) = 0
connect(6, {sa_family=AF_UNIX, sun_path=@"dowse-none"}, 13) = -1 ECONNREFUSED
poll([{fd=4, events=POLLOUT}], 1, 0) = 1
openat(AT_FDCWD, "log", O_WRONLY|O_APPEND) = -1 ENOENT
openat(AT_FDCWD, 0x8, O_RDONLY) = -1 EFAULT
personality(personality=-1) = 0
END
}

test_filters_by_call_and_by_failure() {
	run dowse truss -e 'open*,*link' -e '!unlink' --failed=EFAULT -c "$EVERYDAY"
	assert_equal "$stdout" $'openat(AT_FDCWD, 0x8, O_RDONLY) = -1 EFAULT\n+++ exited with 0 +++'
	run dowse truss -e 'trace=*link' -e '!unlink' -c "$EVERYDAY"
	assert_contains "$stdout" $'symlink("older log", "link") = 0\nreadlink("link", "older log", 4096) = 9\n+++'
	run dowse truss --failed -c "$EVERYDAY"
	assert_contains "$stdout" ECONNREFUSED
	assert_equal "$(grep -v ' = -1 E' <<<"$stdout")" '+++ exited with 0 +++'
}

test_times_stacks_and_longer_buffers() {
	TZ=UTC0 run dowse truss -t -T -k -s 4 -e write -c "$EVERYDAY"
	assert_matches "$stdout" '^[0-9:]{8}\.[0-9]{6} write\(6, "one "\.\.\., 9\) = 9 <[0-9]+\.[0-9]{6}>$'
	assert_matches "$stdout" '^ > python`<module> at .*/everyday.py:[0-9]+$'
	assert_between $((($(date +%s) - $(date -ud "${stdout:0:8}" +%s) + 86400) % 86400)) 0 120
}

test_signals_and_endings() {
	run dowse truss -e kill -c "dash -c 'trap : USR1; kill -USR1 \$\$; (exit 3); kill \$\$'"
	assert_equal "$(sed -E 's/[0-9]{2,}/N/g; /SIGCHLD/d' <<<"$stdout")" 'kill(N, SIGUSR1) = 0
--- SIGUSR1 {si_pid=N} ---
[pid N] +++ exited with 3 +++
[pid N] kill(N, SIGTERM) = 0
[pid N] +++ killed by SIGTERM +++'
}

test_a_second_thread_calls_execve() {
	run dowse truss --json -e execve -c "/usr/bin/python3 -c 'import os, threading
threading.Thread(target=os.execv, args=(\"/bin/false\", [\"a b\"])).start()'"
	assert_equal "$(jq -c 'select(.type == "syscall" or .type == "exit") | [.pid == .tid, .arguments[0], .result, .status]' <<<"$stdout")" \
		'[true,"\"/usr/bin/python3\"",0,null]
[true,"\"/bin/false\"",0,null]
[true,null,null,1]'
}

is_opening_fifo() {
	grep -qx 'wait_for_partner\|fifo_open' "/proc/$1/wchan"
}

test_a_call_that_was_blocked_before() {
	local reader tracer

	mkfifo fifo
	cat fifo >/dev/null &
	reader=$!
	defer kill -KILL $reader
	wait_until is_opening_fifo $reader
	dowse truss -e openat,read -p $reader >lines 2>/dev/null &
	tracer=$!
	wait_until test -s lines
	echo hello >fifo
	wait $tracer
	assert_equal "$(head -n 2 lines)" $'openat(AT_FDCWD, "fifo", O_RDONLY <unfinished ...>\n<... openat resumed>) = 3'
	assert_matches "$(<lines)" ', "hello\\n", [0-9]+\) = 6$'
}

test_a_32_bit_program() {
	needs 32-bit
	run dowse truss -c 'calls32 2'
	assert_matches "$stdout" '^openat\(AT_FDCWD, "[^"]*/libc.so.6", O_RDONLY\|O_LARGEFILE\|O_CLOEXEC\) = 3$'
	assert_equal "$(grep -c '^getppid() = ' <<<"$stdout")" 2
}

test_no_call_of_busy_threads_is_lost_in_silence() {
	dowse truss -o all -c 'calls 40000 4'
	assert_equal "$(grep -cE 'getppid(\(| resumed>)\) = [0-9]' all)" 40000
	run dowse truss -x bufsize=8k -x switchrate=1s -c 'calls 400000 4'
	assert_contains "$stderr" 'calls are missing'
}

test_descendants_that_outlive_the_command_are_mentioned() {
	mkfifo fifo
	run dowse truss -o lines -c "dash -c '(echo >fifo; exec sleep 5) >/dev/null 2>&1 & echo \$!; read line <fifo'"
	defer kill "$stdout"
	assert_contains "$stderr" 'its descendants that still run are traced no further'
}

test_bad_flags() {
	assert_refused 2 "there is no system call 'opne'" dowse truss -e opne -c true
	assert_refused 2 '-e leaves no system call' dowse truss -e '!*' -c true
	assert_refused 2 'did you mean ENOENT?' dowse truss --failed=ENOENTT -c true
	assert_refused 2 'a command goes after -c' dowse truss ls -l
	assert_refused 2 'name a command with -c' dowse truss
}

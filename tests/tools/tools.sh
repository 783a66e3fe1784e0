# `dowse run`, and the tools for processes, against work whose answer is known.
# test-where: anywhere

# shellcheck source=tests/tools/data/common.sh
source "$HERE/data/common.sh"

test_tools_are_listed_and_shown() {
	local source name

	[[ $PLACE == host ]] || skip 'it does not depend on the kernel'
	run dowse run
	for source in "$ROOT"/tools/*.d; do
		name=$(basename "$source" .d)
		assert_matches "$stdout" "^$name +[A-Z].*\\.$"
		dowse run "$name" --show | cmp - "$source"
	done
	assert_contains "$(dowse run --json)" '{"type":"tool","name":"iotop","summary":"The processes'
	assert_refused 2 "did you mean 'iosnoop'" dowse run iosnop
	assert_refused 2 "did you mean 'iolatency'" dowse run biolatency
}

test_execsnoop() {
	tool execsnoop -c lives
	assert_matches "$stdout" '^[0-9]+ [0-9]+ 0 true one two words$'
	assert_equal "$(grep -c true <<<"$stdout")" 1
	tool execsnoop --wide -c 'sh -c "./absent 2>&-; true"'
	assert_matches "$stdout" '^ENOENT [0-9]+ [0-9]+ 0 ./absent$'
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

test_json_has_named_fields_and_keeps_what_it_had() {
	local opens='select(.fields.path == "absent")'

	dowse run opensnoop --json -o plain -c 'sh -c "true 2>&- <absent; true"'
	assert_equal "$(jq -c "$opens"' | .data[0].values[1:], (.fields | del(.pid))' plain)" \
		$'["sh",-1,2,"absent"]\n{"execname":"sh","fd":-1,"errno":2,"path":"absent"}'
	assert_contains "$(sed -n 2p plain)" COMMAND
	dowse run opensnoop --json --wide -o wide -c 'sh -c "true 2>&- <absent; true"'
	assert_equal "$(jq -r "$opens | .fields.result" wide)" ENOENT
	assert_lacks "$(<wide)" COMMAND
	assert_equal "$(dowse run errinfo --json -c 'perl -e "mkdir q(/)"' | jq -c 'select(.fields.errno == 17).fields | del(.probefunc)')" \
		'{"execname":"perl","errno":17,"errno_name":"EEXIST"}'
}

test_times() {
	local before=$EPOCHSECONDS

	TZ=UTC0 tool naptime --times -c 'sleep 0.01'
	assert_matches "$stdout" '^TIME PID '
	assert_between "$(((before - $(date -ud "$(awk 'NR == 2 { print $1 }' <<<"$stdout")" +%s) + 86500) % 86400))" 0 100
	assert_between "$(dowse run naptime -t --json -c 'sleep 0.01' | jq '.walltimestamp // empty | . / 1e9 | floor')" \
		"$before" $((before + 200))
}

test_naptime() {
	tool naptime -c 'sleep 0.025'
	assert_matches "$stdout" '^[0-9]+ [0-9]+ sleep 25000 (2[5-9]|[3-9][0-9]|[0-9]{3,})[0-9]{3} OK$'
}

test_killsnoop() {
	tool killsnoop -c 'sh -c "trap : USR1; kill -USR1 $$; kill 4194303 2>&-; true"'
	assert_matches "$stdout" '^([0-9]+) sh SIGUSR1 \1 OK$'
	assert_matches "$stdout" '^[0-9]+ sh SIGTERM 4194303 ESRCH$'
}

test_setuids() {
	tool setuids -c "perl -MPOSIX -e 'POSIX::setuid(7); POSIX::setuid(0); \$> = 9'"
	assert_equal "$(sed 1d <<<"$stdout" | cut -d' ' -f3-)" 'setuid 7 7 7 0 OK
setuid 0 7 7 0 EPERM
setresuid -1,9,-1 7 7 0 EPERM'
}

test_statsnoop() {
	touch present
	tool statsnoop -c "perl -e 'stat q(present); lstat q(absent)'"
	assert_matches "$stdout" '^[0-9]+ perl OK present$'
	assert_matches "$stdout" '^[0-9]+ perl ENOENT absent$'
}

test_syncsnoop() {
	tool syncsnoop -c 'dd if=/dev/zero of=data count=1 conv=fdatasync status=none'
	assert_matches "$stdout" "^[0-9]+ dd fdatasync [0-9]+ OK $PWD/data$"
}

test_fileslower_sees_a_copy_inside_the_kernel() {
	printf 12345 >from
	tool fileslower -c 'sh -c "cat from >to"' 0
	assert_matches "$stdout" "^[0-9]+ cat read 5 [0-9]+ $PWD/from$"
	assert_matches "$stdout" "^[0-9]+ cat write 5 [0-9]+ $PWD/to$"
}

test_pidpersec() {
	tool pidpersec -c "perl -Mthreads -e 'fork or exit for 1..5; threads->create(sub {})->join for 1..3'"
	assert_equal "$(sum_of_columns)" '5 3'
}

test_cpuwalk() {
	local last=$(($(nproc) - 1))

	tool cpuwalk -c "taskset -c $last perl -e '1 while (times)[0] < 0.3'"
	assert_matches "$stdout" "^$last [0-9]{2,}$"
}

test_undump() {
	tool undump -c "perl -MSocket -e 'socketpair A, B, AF_UNIX, SOCK_STREAM, 0; syswrite A, q(hello); sysread B, \$_, 99'"
	assert_matches "$stdout" '^[0-9]+ perl 4 5$'
	assert_matches "$stdout" '^0: 68 65 6c 6c 6f hello$'
}

test_funccount_and_stackcount() {
	tool funccount -c 'calls 1234 2' 'pid$target:libc:getpp*'
	assert_matches "$stdout" '^libc.so.6 _*getppid 1234$'
	tool stackcount -c 'turns sleep 6' syscall::clock_nanosleep:entry
	# The kernel's stack changes if another tracer attaches meanwhile.
	assert_equal "$(awk '/^turns: [0-9]+ times$/ { sum += $2 } END { print sum }' <<<"$stdout")" 6
	assert_contains "$stdout" 'libc.so.6`usleep'
	assert_matches "$(dowse run stackcount -x oformat=folded -c 'turns sleep 1' syscall::clock_nanosleep:entry)" \
		'^turns;_start;.*;usleep;.* 1$'
}

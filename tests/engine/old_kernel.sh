# On a kernel that is too old, Dowse says so, and blames nothing else.
# test-where: too-old

too_old='this kernel is too old: its BPF lacks atomic compare-and-swap, which Linux 6.1 or later has'

test_doctor_fails() {
	run dowse doctor
	assert_status 1
	assert_matches "$stdout" '^no +recent-bpf'
	assert_matches "$stdout" '^no +maple-tree'
	assert_contains "$stdout" "$too_old"
}

says_one_sentence() {
	run dowse "$@" -c 'calls 1'
	assert_status 1
	assert_equal "$stdout$stderr" "dowse: $too_old"
}

test_each_command_that_traces_says_one_sentence() {
	says_one_sentence -n 'syscall:::entry { @[probefunc] = count(); }'
	says_one_sentence -n 'pid$target::main:entry { ustack(); }'
	says_one_sentence profile
	says_one_sentence run execsnoop
	says_one_sentence crash
	says_one_sentence why vfs_read
	says_one_sentence step vfs_read
}

test_a_script_that_does_not_compile_keeps_its_own_error_too() {
	assert_refused 1 "$too_old" dowse -n 'lockstat:::adaptive-block { trace(arg1); }'
	assert_contains "$stderr" contention_begin
}

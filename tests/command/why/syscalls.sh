# dowse why chooses among the system calls that fail. chains.sh follows them into the kernel.
# test-needs: strace

why() {
	run dowse why --no-bulk "$@"
}

calls() {
	grep -E '^ *[a-z0-9_]+\(' <<<"$stdout" || true
}

test_the_last_failure_comes_first_and_routine_ones_not_at_all() {
	LC_ALL=de_DE.UTF-8 why -c 'cat missing /etc/passwd/below'
	assert_equal "$(calls)" "$(LC_ALL=C strace -Z -e openat cat missing /etc/passwd/below 2>&1 |
		sed -nE '/missing|below/s/.*(openat.* E[A-Z]+) .*/\1/p' | tr -s ' ' | tac)"
	assert_matches "$stdout" '^  by cat, pid [0-9]+, from$'
	assert_matches "$stdout" '^    libc.so.6.(__)?open'
}

test_a_call_an_error_or_a_predicate_chooses() {
	local command='sh -c "cat missing; rmdir /etc/passwd; ls -d /etc/passwd/below"'

	why syscall::rmdir -c "$command"
	assert_equal "$(calls)" 'rmdir("/etc/passwd") = -1 ENOTDIR'
	why -e ENOENT 'syscall::open*:return' -c "$command"
	assert_equal "$(calls)" 'openat(AT_FDCWD, "missing", O_RDONLY) = -1 ENOENT'
	why --if 'execname == "rmdir"' -c "$command"
	assert_equal "$(calls)" 'rmdir("/etc/passwd") = -1 ENOTDIR'
}

test_the_others_are_listed() {
	why -n 1 --frames 0 -c 'perl -e "mkdir q(/etc) for 1..3; rmdir q(/etc/passwd)"' 'syscall::*dir'
	assert_matches "$stdout" $'^other failures, the last first:$'
	assert_equal "$(calls)" $'rmdir("/etc/passwd") = -1 ENOTDIR\n  mkdir("/etc", 0777) = -1 EEXIST'
	why --json -c 'perl -e "mkdir q(/etc) for 1..3"' syscall::mkdir
	assert_equal "$(jq -c 'select(.type == "failed_call") | [.arguments[0], .errno, .count, .execname]' <<<"$stdout")" \
		'["\"/etc\"",17,3,"perl"]'
}

test_an_interrupted_call_is_found_by_either_name() {
	local error

	for error in EINTR ERESTARTNOHAND; do
		why -e $error syscall::pause -c "perl -MPOSIX -e '\$SIG{ALRM} = sub {}; alarm 1; pause'"
		assert_equal "$(calls)" 'pause() = ? ERESTARTNOHAND'
	done
}

test_it_says_when_nothing_failed() {
	why -e EDOM -c true
	assert_equal "$stdout" ''
	assert_equal "$stderr" 'dowse: no system call returned -EDOM'
	why -c true
	assert_contains "$stderr" 'only routine calls failed'
}

test_mistakes_are_named() {
	assert_refused 2 '--repeat needs a command' dowse why --repeat -p $$
	assert_refused 2 "there is no system call 'opne'" dowse why syscall::opne -c true
	assert_refused 2 'a command goes after -c' dowse why cat missing
	assert_refused 2 'name that with -e' dowse why --returns 3 -c true
	assert_refused 2 "--repeat is for the kernel's functions" dowse why --repeat main -c failing
}

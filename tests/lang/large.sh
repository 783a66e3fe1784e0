# A statement that is too long for one BPF function is divided, and gives the same answer.
# test-where: anywhere
# shellcheck disable=SC2016

names=40
path='fds[this->fd].fi_pathname'

# each_name FORMAT: prints it for each number up to $names, which stands for every #.
each_name() {
	local i

	for ((i = 1; i <= names; i++)); do
		printf '%s' "${1//#/$i}"
	done
}

# trace_writes CLAUSE: runs it at a write to each of the files 1, 20, 40 and other.
trace_writes() {
	cat >script.d <<-END
		syscall::write:entry /pid == \$target/ { this->fd = arg0; }
		syscall::write:entry $1
	END
	run dowse -qs script.d -c "bash -c 'for f in 1 20 40 other; do echo >\$f; done'"
	assert_status 0
}

test_a_predicate() {
	trace_writes "/pid == \$target && ($(each_name "$path == \"$PWD/#\" || ") 0)/ { printf(\"%s \", basename($path)); }"
	assert_equal "$stdout$stderr" '1 20 40 '
}

test_values_are_carried_from_piece_to_piece() {
	trace_writes "/pid == \$target/ { printf(\"%d \", arg2 * 1000 + ($(each_name "($path == \"$PWD/#\") * # + ") arg2)); }"
	assert_equal "$stdout$stderr" '1002 1021 1041 1001 '
}

test_else_if_in_a_loop_with_ways_out() {
	trace_writes "/pid == \$target/ {
		for (i = 0; i < 2; i++) {
			$(each_name "if ($path == \"$PWD/#\") { printf(\"%d \", 400 / (# - 20 * arg2)); if (# == 1) break; } else ") continue;
			printf(\"on \");
		} }"
	assert_equal "$stdout" '-21 20 on 20 on '
	assert_contains "$stderr" divide-by-zero
}

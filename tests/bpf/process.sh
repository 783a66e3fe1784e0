# What a probe says of the process that it fires in.
# shellcheck disable=SC2016

test_a_call_with_no_name_is_unknown() {
	run dowse -q -c odd_calls -n '
		syscall::unknown:entry /pid == $target/ { printf("%d %d %d %d %d %d\n", arg0, arg1, arg2, arg3, arg4, arg5); }
		syscall::unknown:return /pid == $target/ { printf("%d %d\n", arg0 == -ENOSYS, errno == ENOSYS); }'
	assert_equal "$stdout" $'11 22 33 44 55 66\n1 1'
}

test_a_64_bit_program_can_make_a_32_bit_call() {
	needs x86_64 32-bit
	run dowse -q -c 'odd_calls compat' -n '
		syscall::getuid32:, syscall::fremovexattr: /pid == $target/ { printf("%s:%s\n", probefunc, probename); }'
	assert_equal "$stdout" $'getuid32:entry\ngetuid32:return'
}

test_vtimestamp_counts_running_and_not_sleeping() {
	local nap spin

	run dowse -q -c odd_calls -n '
		self uint64_t before, ran;
		syscall::getppid:entry /pid == $target/ {
			if (self->before)
				printf("%d %d\n", (timestamp - self->before) / 1000000, (vtimestamp - self->ran) / 1000000);
			self->before = timestamp;
			self->ran = vtimestamp;
		}'
	{ read -ra nap && read -ra spin; } <stdout
	assert_between "${nap[1]}" 0 $((nap[0] - 190))
	assert_between "${spin[1]}" 45 $((spin[0] + 1))
}

test_walltimestamp_is_the_time_of_day() {
	local before=$EPOCHSECONDS

	run dowse -qn 'BEGIN { printf("%d", walltimestamp / 1000000000); exit(0); }'
	assert_between "$stdout" "$before" $((EPOCHSECONDS + 1))
}

test_arguments_ancestry_and_paths() {
	mkdir -p 'a folder/deep'
	cd 'a folder/deep' || return
	run dowse -q -c 'calls 1 1' -n 'syscall::getppid:entry /pid == $target/ {
		printf("%s|%d %d %d|%s|%s", execargs, progenyof('$$'), progenyof(pid), progenyof(2),
			d_path(&curthread->fs->pwd), d_path(&curthread->mm->exe_file->f_path)); }'
	assert_equal "$stdout" "calls 1 1|1 1 0|$(pwd -P)|$(realpath "$WORKLOADS/calls")"
}

test_d_path_crosses_mounts_and_is_cut_at_its_end() {
	cd /proc/sys/kernel || return
	run dowse -qn 'BEGIN { trace(d_path(&curthread->fs->pwd)); exit(0); }' -x strsize=12
	assert_equal "$stdout" /proc/sys/ke
}

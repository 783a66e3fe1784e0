# shellcheck shell=bash disable=SC2016
# A program's variables by name, and print(args).
#
# test-needs: gcc uprobes

build() {
	"$@" "$HERE"/data/globals{,_other}.c -o globals
}

trace() {
	run dowse -qn "$1" -c "./globals ${2-}"
}

test_values_agree_with_the_program() {
	local compilers=('gcc -O2 -g -pie -fPIE')
	[[ $PLACE != host ]] || compilers+=('gcc -g -no-pie' 'gcc -g -static-pie' 'clang -g -O1')
	for compiler in "${compilers[@]}"; do
		# shellcheck disable=SC2086
		build $compiler
		trace 'pid$target:a.out:show:return { printf("%d %d %d %d %s\n", pid`limit, pid`twin, pid`folded,
			pid`calls, stringof(pid`settings.label)); }'
		assert_equal "$stderr$stdout" $'-42 11 -5 201 first\n-42 11 -5 201 first'
	done
}

test_any_probe_reads_them_after_fork_and_exec() {
	build gcc -g -pie -fPIE
	trace 'syscall::getppid:entry /progenyof($target)/ { @[pid`limit, libc`optind, libc`optopt] = count(); }
		END { printa("seen %d %d %c %@d\n", @); }' again
	assert_equal "$stderr" ""
	assert_matches "$stdout" 'seen -42 9 \? 2$'
}

test_a_static_is_that_of_the_probes_source_file() {
	build gcc -g
	trace 'pid$target:a.out:other:entry { printf("twin %d %d\n", pid`twin, sizeof(pid`twin)); }'
	assert_contains "$stdout" 'twin 22 1'
	trace 'syscall::getppid:entry /pid == $target/ { trace(pid`twin); }'
	assert_contains "$stderr" 'globals has 2 variables twin'
}

test_without_dwarf_a_symbol_has_its_size_or_a_declared_type() {
	build gcc
	trace 'struct mine { short depth; }; extern struct mine settings;
		syscall::getppid:entry /pid == $target/ { printf("got %d %d\n", pid`limit, pid`settings.depth); }'
	assert_contains "$stdout" 'got -42 3'
}

test_what_cannot_be_read_says_why() {
	build gcc -g
	trace 'BEGIN { trace(pid`limit); }'
	assert_contains "$stderr" "file is not loaded in the current process"
	trace 'BEGIN { trace(pid`own); }'
	assert_contains "$stderr" "own is thread-local"
	trace 'BEGIN { trace(pid`absent); }'
	assert_contains "$stderr" "the program has no variable absent"
	assert_refused 1 "give -c or -p" dowse -n 'BEGIN { trace(pid`limit); }'
}

test_subroutines_take_userland_pointers() {
	build gcc -g
	trace 'syscall::getppid:entry /pid == $target/ {
		this->family = AF_INET6;
		printf("%s %s %s %s %s\n", inet_ntoa(&pid`settings.four), inet_ntoa6(&pid`settings.six),
			inet_ntop(AF_INET, &pid`settings.four), inet_ntop(this->family, &pid`settings.six),
			link_ntop(ARPHRD_ETHER, pid`settings.hardware));
	}
	syscall::getppid:entry /pid == $target/ { trace(inet_ntoa((userland int *)8)); }'
	assert_contains "$stdout" '192.0.2.7 2001:db8::5 192.0.2.7 2001:db8::5 02:00:ab:00:00:09'
	assert_contains "$stderr" 'invalid address (0x8)'
}

test_print_shows_every_argument_by_name() {
	build gcc -g
	trace 'pid$target:a.out:show:entry, pid$target:a.out:show:return, pid$target:a.out:other:entry { print(args); }
		syscall::wait4:entry, syscall::exit_group:entry /pid == $target/ { print(args); }
		rawtp:::sched_process_exit, sdt:::sched_process_exit /pid == $target/ { print(args); }'
	assert_equal "$stderr" ""
	stdout=$(tr -s ' \n' ' ' <<<"$stdout")
	assert_matches "$stdout" '\{ .count = \(int\)0, .ratio = \(double\)"\(not readable\)", .text = \(char \*\)0x[0-9a-f]+, .given = '
	assert_matches "$stdout" '.result = \(int\)0, \} \(struct args\) \{ \}'
	assert_contains "$stdout" '.upid = (pid_t)-1, .stat_addr ='
	assert_contains "$stdout" '{ .error_code = (int)0, }'
	assert_contains "$stdout" '{ .p = (struct task_struct *)0x'
	assert_matches "$stdout" '\{ .comm = \(char \*\)0x[0-9a-f]+, .pid = '
}

# User memory that is not in memory yet, read at the entry of a system call.

trace() {
	run dowse -qn "$2" -c "absent_pages $1"
	assert_status 0
}

test_every_statement_runs_once_and_in_order() {
	# The unused statements make the compiler cut the clauses into functions.
	for padding in "" "$(printf 'this->unused += tid; %.0s' {1..150})"; do
		trace paths '
		syscall::chdir:entry /pid == $target/ { this->n = ++calls; self->began = timestamp; }
		syscall::chdir:entry /pid == $target/ {
			printf("%d ", this->n); @before = count(); '"$padding"'
			if (++tests) { printf("%d %s", tests, copyinstr(arg0)); }
			@after = count();
		}
		syscall::chdir:entry /pid == $target && copyinstr(arg0) != ""/ {
			printf(" %s %d", probename, errno); self->entered = timestamp;
		}
		syscall::chdir:return /pid == $target/ {
			printf(" %d %d\n", errno, self->began <= self->entered && self->entered < timestamp);
		}
		END { printa("%@d %@d\n", @before, @after); }'
		assert_equal "$stderr" ""
		assert_equal "$stdout" "1 1 /cached entry 0 2 1
2 2 /written entry 0 2 1
3 3 /over/the/edge entry 0 2 1
3 3"
	done
}

test_a_resumed_firing_runs_only_its_own_probes_clauses() {
	trace paths 'syscall::chdir:entry /pid == $target/ { printf("%s ", copyinstr(arg0)); }
		syscall::reboot:entry /pid == $target/ { printf("wrong "); }
		syscall::chdir:entry, syscall::reboot:entry /pid == $target/ { printf("%s ", probefunc); }'
	assert_equal "$stderr$(xargs <<<"$stdout")" '/cached chdir /written chdir /over/the/edge chdir'
}

test_threads_are_counted_exactly() {
	trace threads 'syscall:::entry /pid == $target && probefunc == "chdir"/ {
		@[probefunc, copyinstr(arg0)] = count();
	}'
	assert_equal "$stderr" ""
	assert_equal "$(squeeze <<<"$stdout")" $'chdir /even 500\nchdir /odd 500'
}

test_a_mapping_that_another_thread_splits_is_no_bad_address() {
	! has guest || skip 'an emulated guest runs one CPU at a time'
	trace neighbours 'syscall::chdir:entry /pid == $target/ { @[strlen(copyinstr(arg0))] = count(); }'
	assert_equal "$stderr$(xargs <<<"$stdout")" '0 50000'
}

test_a_loop_reads_the_arguments_of_an_exec_that_succeeds() {
	trace execute 'syscall::execve:entry /pid == $target/ {
		printf("%s: %s", execname, copyinstr(arg0));
		for (this->i = 0; args[1][this->i]; this->i++)
			printf(" %s", stringof(args[1][this->i]));
	}'
	assert_equal "$stderr$stdout" "absent_pages: /bin/true one two"
}

test_a_buffer_is_read_before_the_call_fills_it() {
	run dowse -x scratchsize=8 -c "absent_pages overwrite" \
		-qn 'syscall::getcwd:entry /pid == $target/ { trace(stringof(copyin(arg0, 6))); }'
	assert_equal "$stderr$stdout" before
}

test_a_page_that_the_call_never_reads_is_told_from_a_bad_address() {
	trace unread 'syscall::write:entry, syscall::exit_group:entry /pid == $target/ {
		printf("%s\n", copyinstr(arg1));
	}
	ERROR { printf("%s\n", arg4 == DTRACEFLT_NOTINMEMORY ? "absent" : arg4 == DTRACEFLT_BADADDR ? "bad" : "?"); }'
	local first=absent
	if has linux-7.2; then first=cached; fi
	assert_equal "$(xargs <<<"$stdout")" "$first absent bad bad absent"
	assert_matches "$stderr" 'page not in memory \(0x[0-9a-f]+\) in action #1 .*; read it after'
	assert_contains "$stderr" "invalid address (0x"
}

test_a_statement_with_an_effect_is_never_run_twice() {
	trace overwrite 'syscall::getcwd:entry /pid == $target/ { printf("%d %s", n++, copyinstr(arg0)); }
		END { trace(n); }'
	assert_equal "$stdout" 1
	assert_contains "$stderr" "page not in memory"
}

test_a_firing_that_still_waits_at_the_end_is_reported() {
	trace wait 'syscall::read:entry /pid == $target && arg2 == 77/ { waits = 1; trace(copyinstr(arg1)); }
		tick-20ms /waits && ++ticks > 1/ { exit(0); }'
	assert_contains "$stderr" "1 unfinished firing"
}

test_other_scripts_get_no_more_programs() {
	run dowse -e -S -n 'syscall::chdir:entry { @[execname] = sum(arg0); }'
	assert_equal "$(grep -c '^program on' <<<"$stdout$stderr")" 1
}

test_a_kernel_read_of_a_user_address_names_copyinstr() {
	trace overwrite 'syscall::getcwd:entry /pid == $target/ { trace(stringof((char *)arg0)); }'
	assert_matches "$stderr" 'invalid address .*use copyinstr\(\)'
	run dowse -qn 'BEGIN { trace(*(int *)8); } BEGIN { trace(copyinstr(0x100000)); } BEGIN { exit(0); }'
	assert_lacks "$stderr" "use copyinstr"
}

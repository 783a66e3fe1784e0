# dowse step, on programs.

addresses() {
	awk '/^   [0-9a-f]+  / { print $1 }' <<<"$stdout"
}

places() {
	awk '/^   [0-9a-f]+  / { print $2 }' <<<"$stdout"
}

# gdb_steps COMMAND FUNCTION PROGRAM ARGUMENT: the address of each instruction of the first call.
gdb_steps() {
	cat >steps.gdb <<-END
		set startup-with-shell off
		unset environment
		set environment LD_BIND_NOW=1
		tbreak *$2
		run
		set \$top = \$sp
		while \$sp <= \$top
		printf "at %lx\n", \$pc
		$1
		end
	END
	gdb -q -nx -batch -iex 'set debuginfod enabled off' -iex 'set debug-file-directory /none' \
		 -x steps.gdb --args "$3" "$4" 2>&1 | sed -n 's/^at //p'
}

test_it_lists_the_addresses_of_gdbs_stepi() {
	needs gdb
	run setarch -R env -i LD_BIND_NOW=1 "$DOWSE" step walk -c "$WORKLOADS/stepped once"
	assert_between "$(addresses | wc -l)" 100 100000
	assert_equal "$(addresses)" "$(gdb_steps stepi walk "$WORKLOADS/stepped" once)"
}

test_over_lists_those_of_nexti() {
	needs gdb
	run setarch -R env -i LD_BIND_NOW=1 "$DOWSE" step --over walk -c "$WORKLOADS/stepped once"
	assert_between "$(addresses | wc -l)" 20 200
	assert_equal "$(addresses)" "$(gdb_steps nexti walk "$WORKLOADS/stepped" once)"
}

test_a_32_bit_program_agrees_with_gdb() {
	needs gdb 32-bit
	run setarch -R env -i LD_BIND_NOW=1 "$DOWSE" step outer -c "$WORKLOADS/failing32 1"
	assert_between "$(addresses | wc -l)" 20 200
	assert_equal "$(addresses)" "$(gdb_steps stepi outer "$WORKLOADS/failing32" 1)"
}

test_changed_registers_are_shown() {
	run dowse step inner -c 'failing "0 deep"'
	assert_matches "$stdout" 'mov .-0x2, %eax +rax=0xfffffffe$'
	assert_matches "$stdout" '^failing.c:[0-9]+: return -ENOENT;'
	run dowse step --regs inner -c 'failing "0 deep"'
	assert_matches "$stdout" 'rdi=0x0000000000000007'
	assert_matches "$stdout" '^ +flags=\[PF ZF IF\]$'
}

test_a_range_shows_only_itself() {
	local all

	run dowse step --over walk -c 'stepped once'
	mapfile -t all < <(places)
	run dowse step "${all[1]}..${all[3]#walk}" -c 'stepped once'
	assert_equal "$(places | xargs)" "${all[*]:1:3}"
	assert_refused 1 'inside an instruction; the nearest boundaries are +0x0 and' dowse step inner+1..+3 -c 'failing 1'
}

test_threads_are_kept_apart() {
	run dowse step -n 2 --over meet -c 'stepped threads'
	assert_equal "$(grep -o 'in thread [0-9]*' <<<"$stdout" | sort -u | wc -l)" 2
	assert_equal "$(grep -oE '^call|meet\+0x0 | ret ' <<<"$stdout" | xargs)" 'call meet+0x0 ret call meet+0x0 ret'
}

test_a_signal_handler_runs_and_is_stepped_over() {
	run dowse step interrupted -c 'stepped signal'
	assert_contains "$stdout" 'signal 10'
	assert_lacks "$stdout" 'handle+'
	assert_matches "$stdout" 'add .0x1, %eax +rax=0xb'
}

test_a_library_that_is_not_yet_loaded() {
	run dowse step getppid -c 'stepped once'
	assert_matches "$stdout" 'getppid\+0x[0-9a-f]+ +syscall'
}

test_a_running_process_is_unharmed() {
	local process round

	mkfifo input
	stepped forever <input >output &
	process=$!
	exec 3>input
	wait_until grep -q 'Threads:.3' "/proc/$process/status"
	for round in 1 2 3 4 5; do
		run dowse step -n "$round" --limit 50 walk -p "$process"
		assert_equal "$(grep -c '^call ' <<<"$stdout")" "$round"
	done
	dowse step interrupted -p "$process" 2>waiting &
	wait_until grep -q waiting waiting
	kill -TERM $!
	wait $! || true
	exec 3>&-
	wait "$process"
	assert_equal "$(<output)" unharmed
}

test_mistakes_are_named() {
	assert_refused 1 'no call of meet was seen' dowse step meet -c 'stepped once'
	assert_refused 1 'check_range exists only inlined' dowse step check_range -c 'failing 1'
	assert_refused 2 'ends before it starts' dowse step walk+8..+4 -c 'stepped once'
	assert_refused 2 '-n takes a number' dowse step -n 0 walk
}

# taken, regs[], variables and the ways to name instructions, in the pid provider.
# test-needs: uprobes
# shellcheck source=tests/command/why/data/common.sh disable=SC2016 # D has $target
source "$HERE/data/common.sh"

test_taken_is_what_the_processor_does() {
	dowse -q -o ours -n 'pid$target::try_all:branches { printf("%d\n", taken); }' -c branches >theirs
	assert_equal "$(wc -l <theirs)" $((32 * 21))
	assert_equal "$(grep . ours)" "$(<theirs)"
}

test_registers_and_variables_of_every_shape() {
	run dowse -qn 'pid$target::build_request:line-'"$(line_of urgent)"' {
			printf("%d %d %d %d %d\n", len, local.blksize, req->sector, req->priority, req->parent == NULL); }
		pid$target::build_request:entry { printf("%d %d\n", regs[R_RSI], regs[R_RIP] == uregs[R_RIP]); }
		pid$target::run_case:entry { printf("%c\n", name[1]); }' -c 'failing "0 urgent"'
	assert_equal "$stdout" $'r\n512 1\n512 512 8 12 1'
}

test_parameters_and_structures_without_optimisation() {
	gcc -O0 -g "$ROOT/tests/workloads/failing.c" -o failing
	run dowse -qn 'pid$target::transfer:entry { printf("%d %d\n", length, flags); }
		pid$target::run_case:failing.c-'"$(grep -n 'CASE(tall' "$ROOT/tests/workloads/failing.c" | cut -d: -f1)"' {
			printf("%d %d\n", negative.sector, nested.parent->sector); }' -c './failing "0 replaced"'
	assert_equal "$stdout" $'101 2\n-5 8'
}

test_members_of_a_structure_in_registers() {
	local compiler

	for compiler in gcc clang; do
		$compiler -O2 -g "$HERE/data/shapes.c" -o shapes
		run dowse -qn 'pid$target::check_values:entry { printf("%d:%d ", handle.flags, local.handle.part->length); }' -c ./shapes
		assert_equal "$stdout" '65:1 0:1 0:7 0:7 '
	done
}

test_a_variable_that_is_gone_says_so() {
	assert_refused 1 'code is optimised out at outer+0x' dowse -n 'pid$target::outer:return { trace(code); }' -c 'failing 1'
}

test_a_variable_that_is_gone_in_places_faults_there() {
	run dowse -qn 'pid$target::outer: { @[code] = count(); }' -c 'failing 1'
	assert_contains "$stderr" 'variable is optimised out'
	assert_matches "$stdout" '^ +1 +[0-9]+$'
}

test_an_inlined_function_fires_at_each_copy() {
	run dowse -qn 'pid$target::check_range:entry { printf("%s %d %d\n", probefunc, value, most); }' -c 'failing 1'
	assert_equal "$stdout" $'check_range 1 10\ncheck_range 2 20'
}

test_a_cold_part_counts_as_its_function() {
	run dowse -qn 'pid$target::build_request:calls /probefunc == "build_request.cold"/ { printf("%s\n", probename); }' \
		-c 'failing "1 nested"'
	assert_equal "$(wc -l <<<"$stdout")" 1
	assert_matches "$(dowse disasm "$WORKLOADS/failing" build_request.cold)" "cold\+0x$stdout +call complain"
}

test_a_range_has_the_instructions_that_start_in_it() {
	run dowse -ln 'pid$target::transfer:2-14' -c 'failing 0'
	assert_between "$(wc -l <stdout)" 3 20
	assert_equal "$(awk 'NR > 1 { print $NF }' <<<"$stdout" | sort | xargs)" \
		"$(dowse disasm "$WORKLOADS/failing" transfer | grep -oE '  transfer\+0x([2-9a-f]|1[0-4]) ' | sed 's/.*0x//' | sort | xargs)"
}

test_unsafe_instructions_are_skipped_and_named() {
	run dowse -qn 'pid$target:libc:getppid:0-ff { @ = count(); }' -c 'stepped once'
	assert_status 0
	assert_contains "$stderr" 'skipping getppid+0x5: it is a system call'
	assert_equal "$(squeeze <<<"$stdout")" 2
}

test_mistakes_are_named() {
	assert_refused 1 'the nearest boundaries are +0x0 and +0x3' dowse -n 'pid$target::inner:1' -c 'failing 0'
	assert_refused 1 'only kinst and pid probes have it' dowse -n 'BEGIN { trace(taken); }'
	strip --strip-debug "$WORKLOADS/failing" -o bare
	assert_refused 1 'no debug information for the variables of inner' \
		dowse -n 'pid$target::inner:entry { trace(code); }' -c './bare 0'
}

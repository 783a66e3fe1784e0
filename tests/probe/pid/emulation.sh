# Probes that spare their instruction a single step. `prologues` checks each result itself.
# test-needs: uprobes x86_64

# traps FUNCTION:NAME [ACTION] [FLAG...]: how its instruction is carried out.
traps() {
	dowse -eS "${@:3}" -n "uprobe:$WORKLOADS/prologues:$1 { ${2:-@ = sum(arg0)}; }" 2>&1 |
		sed -n 's/^instructions: //p' | tr , '\n' | sed -n 's/^ *1 //p'
}

# sums FUNCTION [FLAG...]: the arguments of 1,000 calls add up to 499500, and the results to 500500.
sums() {
	dowse -q "${@:2}" -c "prologues $1 1000" -n "pid\$target:a.out:$1:entry { @a = sum(arg0); }
		pid\$target:a.out:$1:return { @r = sum(arg1); } END { printa(\"%@d %@d\\n\", @a, @r); }" 2>&1 | grep -v ^each
}

test_arguments_and_results_are_the_same_in_every_way() {
	for function in subtracts lands compares carries loads_global changes_argument; do
		assert_equal "$(sums $function) $(sums $function -x emulation=kernel)" '499500 500500 499500 500500'
	done
	assert_equal "$(sums subtracts -x follow)" '499500 500500'
}

test_an_entry_moves_only_where_nothing_can_tell() {
	[[ $PLACE == host ]] || skip 'it does not depend on the kernel'
	for function in lands compares loads_global; do
		assert_equal "$(traps $function:entry '' -x emulation=kernel)" 'moved to such a one'
	done
	for function in subtracts loads_argument changes_argument is_entered; do
		assert_equal "$(traps $function:entry '' -x emulation=kernel)" stepped
	done
	for action in 'ustack()' 'trace(uregs[R_R11])'; do
		assert_equal "$(traps loads_global:entry "$action")" stepped
	done
	assert_equal "$(traps loads_global:entry '' -w) $(traps lands:entry '' -x emulation=inplace)" 'stepped stepped'
	assert_equal "$(traps pushes:entry)" 'emulated by the kernel'
}

test_a_jump_past_the_first_instruction_is_no_entry() {
	run dowse -q -x emulation=kernel -c 'prologues enters 10' -n 'pid$target:a.out:is_entered:entry { printf("entry\n"); }'
	assert_matches "$stdout" '^each'
	assert_lacks "$stdout" entry
}

test_entry_still_comes_before_its_first_instruction() {
	run dowse -q -x emulation=kernel -c 'prologues lands 10' \
		-n 'pid$target:a.out:lands:entry, pid$target:a.out:lands:0 /arg0 == 3/ { printf("%s\n", probename); }'
	assert_equal "$(grep -v ^each stdout | xargs)" 'entry 0'
}

# The kernel maps a page into a process when it first steps an instruction there.
has_stepped() {
	dowse -q "$@" -c './copy subtracts 100' -n 'uprobe:./copy:subtracts:entry, uprobe:./copy:subtracts:return { @ = count(); }
		syscall::exit_group:entry /pid == $target/ { printf("stepped %d\n", curthread->mm->uprobes_state.xol_area != NULL); }' |
		sed -n 's/^stepped //p'
}

test_the_kernel_steps_nothing_that_a_program_emulates() {
	needs linux-6.18
	has guest || [[ $(traps subtracts:entry) != stepped ]] || skip 'this kernel lets no program write the registers'
	cp "$WORKLOADS/prologues" copy
	assert_equal "$(has_stepped) $(has_stepped -x emulation=kernel)" '0 1'
}

test_two_tracers_on_one_instruction_see_the_same_registers() {
	local script="uprobe:$PWD/copy:subtracts:entry, uprobe:$PWD/copy:subtracts:return
		{ @[uregs[R_PC] & 0xfff, uregs[R_SP] & 15] = count(); } END { printa(\"%d %d %@d\\n\", @); }" first alone

	cp "$WORKLOADS/prologues" copy
	start_tracing -qn "$script" -x emulation=inplace
	./copy subtracts 1000 >/dev/null
	stop_tracing
	alone=$stdout
	assert_matches "$alone" '^[0-9]+ 8 1000$'
	start_tracing -qn "$script"
	first=$(dowse -qn "$script" -c './copy subtracts 1000' | grep -v ^each)
	stop_tracing
	assert_equal "$first|$stdout" "$alone|$alone"
}

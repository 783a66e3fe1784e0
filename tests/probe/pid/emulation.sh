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
	for function in subtracts lands compares tests tests_and_leaves carries passes_carry keeps_carry calls loads_global changes_argument; do
		assert_equal "$(sums $function) $(sums $function -x emulation=kernel)" '499500 500500 499500 500500'
	done
	assert_equal "$(sums subtracts -x follow)" '499500 500500'
}

test_an_entry_moves_only_where_nothing_can_tell() {
	[[ $PLACE == host ]] || skip 'it does not depend on the kernel'
	for function in lands compares tests loads_global; do
		assert_equal "$(traps $function:entry '' -x emulation=kernel)" 'moved to such a one'
	done
	for function in subtracts loads_argument changes_argument is_entered tests_later tests_and_leaves; do
		assert_equal "$(traps $function:entry '' -x emulation=kernel)" stepped
	done
	for action in 'ustack()' 'trace(uregs[R_R11])'; do
		assert_equal "$(traps loads_global:entry "$action")" stepped
	done
	assert_equal "$(traps loads_global:entry '' -w) $(traps lands:entry '' -x emulation=inplace)" 'stepped stepped'
	assert_equal "$(traps pushes:entry)" 'emulated by the kernel'
}

# Each pair is a caller, and the function that it enters.
test_a_jump_past_the_first_instruction_is_no_entry() {
	for pair in enters:is_entered takes:is_taken points:is_pointed_at switches:is_a_case; do
		run dowse -q -x emulation=kernel -c "prologues ${pair%:*} 10" -n "pid\$target:a.out:${pair#*:}:entry { printf(\"entry\n\"); }"
		assert_matches "$stdout" '^each'
		assert_lacks "$stdout" entry
	done
}

# traps_of_f CODE FLAG...: the same as `traps`, for a file in which CODE may refer to f's push.
traps_of_f() {
	cc -nostdlib "${@:2}" -x assembler - -o prologues <<-END
		.globl f, _start; .type f, @function
		f: endbr64; inside: push %rbx; pop %rbx; ret; .size f, . - f
		_start: $1
	END
	WORKLOADS=$PWD traps f:entry '' -x emulation=kernel
}

test_an_entry_stays_before_an_exported_or_constant_address() {
	[[ $PLACE == host ]] || skip 'it does not depend on the kernel'
	needs cc
	assert_equal "$(traps_of_f ret -shared), $(traps_of_f '.globl inside; ret' -shared)" 'moved to such a one, stepped'
	assert_equal "$(traps_of_f ret -static), $(traps_of_f 'mov $inside, %eax' -static)" 'moved to such a one, stepped'
}

test_entry_still_comes_before_its_first_instruction() {
	run dowse -q -x emulation=kernel -c 'prologues lands 10' \
		-n 'pid$target:a.out:lands:entry, pid$target:a.out:lands:0 /arg0 == 3/ { printf("%s\n", probename); }'
	assert_equal "$(grep -v ^each stdout | xargs)" 'entry 0'
}

needs_emulation() {
	needs linux-6.18
	has guest || [[ $(traps subtracts:entry) != stepped ]] || skip 'this kernel lets no program write the registers'
}

# has_stepped FUNCTION:NAME [FLAG...]: the kernel maps a page into a process when it first steps an instruction there.
has_stepped() {
	cp "$WORKLOADS/prologues" copy
	dowse -q "${@:2}" -c "./copy ${1%:*} 100" -n "uprobe:./copy:$1 { @ = count(); }"'
		syscall::exit_group:entry /pid == $target/ { printf("stepped %d\n", curthread->mm->uprobes_state.xol_area != NULL); }' |
		sed -n 's/^stepped //p'
}

test_the_kernel_steps_nothing_that_a_program_emulates() {
	needs_emulation
	for probe in subtracts:entry subtracts:return calls:entry; do
		assert_equal "$probe $(has_stepped $probe)" "$probe 0"
	done
	assert_equal "$(has_stepped subtracts:return -x emulation=kernel)" 1
}

test_a_later_probe_sees_the_flags_of_arithmetic() {
	for array in uregs regs; do
		run dowse -q -c 'prologues zeroes 10' -n 'pid$target:a.out:zeroes:entry { @calls = count(); }' \
			-n "pid\$target:a.out:zeroes:2 /${array}[R_RFL] & 0x40/ { @zero = count(); } END { printa(\"%@d %@d\n\", @calls, @zero); }"
		assert_equal "$(grep -v ^each stdout)" '10 10'
	done
}

# QEMU has no shadow stacks, so a module only marks the process as having one.
test_the_processor_pops_a_shadow_stack() {
	needs guest
	needs_emulation
	insmod "$BUILD/modules/$PLACE/shadow_stack.ko"
	defer rmmod shadow_stack
	assert_equal "$(has_stepped subtracts:entry) $(has_stepped subtracts:return)" '0 1'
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

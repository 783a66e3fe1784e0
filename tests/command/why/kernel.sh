# kinst, why, step and disasm on a module and on the kernel itself.
# test-where: guest
# shellcheck source=tests/command/why/data/common.sh
source "$HERE/data/common.sh"

module=$BUILD/modules/$PLACE/failing.ko
debug=(--object "$module" --source "$ROOT/tests/modules")

load() {
	[[ -d /sys/module/failing ]] || insmod "$module"
}

# A command that makes the module run these orders.
orders() {
	echo "sh -c 'echo $* >/sys/module/failing/parameters/run'"
}

test_why_names_each_test_behind_a_shared_return() {
	load
	run dowse why "${debug[@]}" -e EINVAL build_request -c "$(orders 2000 empty misaligned negative urgent nested misaligned)"
	assert_decided misaligned empty negative urgent
	assert_contains "$stdout" 'build_request returned -EINVAL 2 times of 2006'
	assert_contains "$stdout" $'  len=700 blksize=512\n  called from\n    failing`run_case+0x'
	assert_equal "$stderr" ''
}

test_why_follows_clean_up_merged_tests_and_tail_calls() {
	load
	run dowse why "${debug[@]}" --depth 2 --frames 0 'failing`[tmo][reu][art][nge][ser]*' \
		-c "$(orders 100 long forbidden replaced narrow tall deep)"
	assert_decided long forbidden replaced narrow tall outer tail deep
}

test_why_sees_the_result_of_a_tail_call_without_debug_information() {
	load
	run dowse why --frames 1 'failing`middle' --if 'arg0 > 1' -c "$(orders 100 deep)"
	assert_matches "$stdout" '^middle returned -ENOENT 1 time of 1$'
	assert_matches "$stdout" '^  decided at middle\+0x[0-9a-f]+ \(jmp inner\)$'
	assert_matches "$stdout" '^    failing.outer\+0x'
}

test_why_on_the_kernels_own_code() {
	run dowse why -e EBADF --frames 0 ksys_lseek -c "perl -e 'syscall(8, 99, 0, 0)'"
	assert_matches "$stdout" '^ksys_lseek returned -EBADF 1 time of '
	assert_matches "$stdout" '^  decided at ksys_lseek\+0x[0-9a-f]+ \(j'
}

test_step_keeps_recursive_calls_apart() {
	load
	run dowse step "${debug[@]}" -n 3 descend -c "$(orders 0 recursive)"
	assert_equal "$(grep -oE '^call|descend\+0x5 | ret$' <<<"$stdout" | xargs)" \
		'call descend+0x5 ret call descend+0x5 ret call descend+0x5 ret'
	assert_matches "$stdout" 'mov .-0x28, %eax +rax=0xffffffd8$'
}

test_kinst_reads_registers_branches_and_variables() {
	load
	run dowse -q -x "object=$module" -c "$(orders 0 misaligned inlined)" -n '
		kinst::build_request:entry { printf("%d %d %d\n", regs[R_RSI], arg2, req->sector); }
		kinst::build_request:branches /!n++/ { printf("%d", taken); }
		kinst:failing:build_request:line-'"$(line_of misaligned)"' { printf(" %d\n", len & (blksize - 1)); }
		kinst::build_request:return { printf("%d\n", arg1); }
		kinst:failing:check_range:entry { printf("%d\n", most); }'
	assert_equal "$stdout" $'700 512 8\n0 188\n-22\n10\n20'
}

# The kernel takes a grace period to remove each probe, so the function is kept small.
test_what_cannot_be_probed_is_skipped_and_shown() {
	load
	run dowse step "${debug[@]}" set_run -c "$(orders 0)"
	assert_status 0
	assert_matches "$stdout" 'set_run\+0x[0-9a-f]+ +nop.*\(not probed\)$'
	run dowse -qn 'kinst:failing:set_run: { @[probename] = count(); }' -c "$(orders 0)"
	assert_status 0
	assert_matches "$stderr" 'skipping set_run\+0x[0-9a-f]+: it is a trap'
	assert_matches "$stderr" 'does not allow a probe at kinst:failing:set_run:[0-9]+$'
	assert_between "$(squeeze <<<"$stdout" | grep -c '^[0-9]* 1$')" 3 20
}

test_kinst_refuses_what_it_cannot_do() {
	load
	assert_refused 1 'nearest boundaries are +0x5 and' dowse -n 'kinst:failing:transfer:6'
	assert_refused 1 'more than 1000 instructions; name fewer, or raise the limit' dowse -n 'kinst::tcp_*:'
}

# 6.1 maps a module's data right after its code, and 7.3 pads the code with one-byte traps, so
# there the kernel reads on unharmed.
test_a_probe_that_would_oops_the_kernel_is_refused() {
	needs x86_64
	insmod "$BUILD/modules/$PLACE/ragged.ko"
	run dowse -qn 'kinst:ragged:ragged_end:return' -c true
	if [[ $PLACE == 6.12 ]]; then
		assert_status 1
		assert_contains "$stderr" 'read past the end and oops'
	else
		assert_status 0
	fi
}

test_disasm_gives_run_time_addresses() {
	local address

	load
	address=$(grep -m1 ' transfer.\[failing\]' /proc/kallsyms)
	address=${address%% *}
	assert_contains "$(dowse disasm "$module" transfer)" "$address  transfer+0x0 "
	assert_contains "$(dowse disasm "$address")" "=> $address  transfer+0x0 "
}

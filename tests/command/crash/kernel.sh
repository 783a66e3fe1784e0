# `dowse crash --kernel`, on a module whose oopses the guest survives; and a process, on these kernels.
# test-where: guest
# test-needs: kprobes x86_64

# shellcheck source=tests/command/crash/data/checks.sh
source "$HERE/data/checks.sh"
ulimit -S -c 0

settings() {
	unshare -m sh -c 'mount -t tracefs tracefs /sys/kernel/tracing && cd /sys/kernel/tracing &&
		cat /proc/sys/kernel/ftrace_dump_on_oops tracing_on events/bpf_trace/bpf_trace_printk/enable'
}

at() {
	place_of modules/crasher.c "$1"
}

test_oopses_are_explained() {
	local module=$BUILD/modules/$PLACE/crasher.ko before reports

	[[ -d /sys/module/crasher ]] || insmod "$module"
	before=$(settings)
	cat >oops <<-'END'
		for way in smash null bug; do
			sh -c "echo $way >/proc/crasher"
		done
		exit 3
	END
	run dowse crash --kernel --console --in 'crasher:*' --object "$module" --depth 4 -c 'sh oops'
	assert_status 3
	assert_contains "$stderr" 'changed the sysctl kernel.ftrace_dump_on_oops from 0 to 1'
	assert_contains "$stderr" 'put the sysctl kernel.ftrace_dump_on_oops back to 0'
	assert_equal "$(settings)" "$before"
	assert_matches "$(dmesg)" 'dowse: +1  return  from corrupt_stack\+0x[^ ]* \[crasher\] to 0x0'

	reports=$stdout
	assert_matches "$stdout" '^Kernel oops \(page fault\) in thread [0-9]+ of process [0-9]+ \(sh\)'
	assert_newest "return from crasher.corrupt_stack\+0x[0-9a-f]+ $(at 'guilty: return') to 0x0"
	assert_contains "$stdout" "did not go back to its caller, crasher\`run+"

	stdout=$(awk '/^Kernel oops/ { count++ } count == 2' <<<"$reports")
	assert_newest "(call|jump) from crasher.crasher_dispatch\+0x[0-9a-f]+ $(at 'guilty: dispatch') to 0x0"

	stdout=$(awk '/^Kernel oops/ { count++ } count == 3' <<<"$reports")
	assert_contains "$stdout" 'Kernel oops (invalid opcode)'
	assert_matches "$(joined "$stdout")" "Stack: crasher.run[^ ]* $(at 'guilty: bug') vmlinux.proc_reg_write"
	assert_newest 'call from crasher.run.* to vmlinux.sysfs_streq'
}

# The perf events are opened last, so only a verified program gets as far as missing them.
test_the_hardware_programs_pass_the_verifier() {
	assert_refused 1 'no hardware branch records: the kernel knows of none on this processor' \
		dowse crash --kernel --source hardware
	assert_refused 1 'no hardware branch records' \
		dowse -x branchsource=hardware -n 'BEGIN { branches(); }' -c true
}

test_a_process_on_this_kernel() {
	run dowse -q -x branchin=corrupt_stack -c 'crashes thread' \
		-n 'fault:::user /pid == $target/ { branches(); }'
	assert_newest 'return from crashes.corrupt_stack.* to 0x0'
	assert_contains "$stdout" "did not go back to its caller, crashes\`smash+"
}

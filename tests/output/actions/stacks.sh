# How a stack is laid out. Which frames it has is the providers' affair.
# shellcheck disable=SC2016

# layout ACTIONS: the output with each frame as "F".
layout() {
	dowse -q -c 'calls 1' -n "syscall::getppid:entry /pid == \$target/ { $1 }" |
		sed -E 's/[a-z]+`[A-Za-z0-9_.]+(\+0x[0-9a-f]+)?$/F/'
}

test_frames_are_indented_by_stackindent() {
	assert_equal "$(layout 'stack(2);')" $'\n              F\n              F'
	assert_equal "$(layout 'setopt("stackindent", "1"); stack(1);')" $'\n F'
}

test_a_format_indents_by_its_left_width() {
	assert_equal "$(layout 'printf("a%kb%-3k", stack(1), stack(1));')" $'a\nF\nb\n   F'
}

test_a_key_stands_above_its_value() {
	assert_equal "$(layout '@[stack(1)] = sum(5);')" $'\n\n              F\n                5'
}

test_the_tracers_own_frames_are_left_out() {
	local script

	for script in 'stack();' 'for (i = 0; i < 1; i++) stack();'; do
		run dowse -q -c 'calls 1' -n "syscall::getppid:entry /pid == \$target/ { $script }"
		assert_contains "$stdout" syscall
		assert_lacks "$stdout" bpf_
	done
}

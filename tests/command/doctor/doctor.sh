# dowse doctor, against the kernel's own account of itself and against what really works.

result_of() {
	[[ $stdout =~ \"name\":\"$1\",\"result\":\"([a-z]+) ]] && echo "${BASH_REMATCH[1]}"
}

yes_if() {
	if "$@" >/dev/null 2>&1; then echo yes; else echo no; fi
}

test_it_agrees_with_the_kernel() {
	run dowse doctor --json
	assert_status 0
	assert_equal "$(result_of kprobes)" "$(yes_if has kprobes)"
	assert_equal "$(result_of uprobes)" "$(yes_if has uprobes)"
	assert_equal "$(result_of jit)" "$(yes_if grep '[12]' /proc/sys/net/core/bpf_jit_enable)"
	assert_equal "$(result_of missed-counts)" "$(yes_if has linux-6.7)"
	assert_equal "$(result_of uprobe-multi)" "$(yes_if has linux-6.10)"
	assert_lacks "$(grep '"result":"no"' stdout)" null
}

test_without_privilege_it_gives_the_remedy_and_guesses_nothing() {
	needs setpriv
	run setpriv --bounding-set=-all --inh-caps=-all "$DOWSE" doctor
	assert_status 1
	assert_matches "$stdout" '^no +privilege'
	assert_contains "$stdout" 'remedy: run as root, or with CAP_BPF and CAP_PERFMON'
	assert_matches "$stdout" '^unknown +jit'
}

test_a_missing_jit_rules_out_fentry() {
	needs guest
	local setting=/proc/sys/net/core/bpf_jit_enable

	assert_matches "$(dowse doctor)" '^yes +fentry'
	echo 0 >$setting || skip 'this kernel always has its JIT on'
	defer sh -c "echo 1 >$setting"
	run dowse doctor
	assert_matches "$stdout" '^no +jit'
	assert_matches "$stdout" '^no +fentry'
}

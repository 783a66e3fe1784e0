# A low limit, or a missing /proc, is named as the cause of a failure.
# test-where: host
# shellcheck disable=SC2016

test_a_small_stack() {
	local nested

	nested="BEGIN { trace($(printf '(%.0s' {1..900})1$(printf ')%.0s' {1..900})); }"
	assert_refused 1 'ulimit -s' prlimit --stack=131072 dowse -en "$nested"
	prlimit --stack=131072 dowse -en 'BEGIN { trace(1); }'
}

test_few_descriptors() {
	local limit

	needs uprobes no-sanitizer
	for limit in {5..24}; do
		run prlimit --nofile="$limit" dowse -qc 'calls 1' -n 'pid$target:a.out:main:entry { @[ustack(1)] = count(); }'
		[[ $status == 0 && $stdout == *main* ]] || assert_contains "$stderr" 'ulimit -n'
		assert_lacks "$stderr" 'bug in Dowse'
		assert_lacks "$stderr" 'no process'
	done
}

test_no_proc() {
	needs no-sanitizer
	assert_refused 1 '/proc is not mounted' unshare -m sh -c 'umount -l /proc; exec "$@"' - \
		dowse -qc 'calls 1' -n 'pid$target:a.out:main:entry {}'
	assert_lacks "$stderr" 'no process'
}

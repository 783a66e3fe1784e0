# dowse calls, in the kernel.
# test-where: guest
# test-needs: kprobes

# tree_of WAY FLAG...
tree_of() {
	[[ -d /sys/module/layers ]] || insmod "$BUILD/modules/$PLACE/layers.ko"
	run dowse calls --json "${@:2}" 'layers`go' -c "sh -c 'echo $1 2>/dev/null >/sys/module/layers/parameters/run || :'"
	jq -r 'select(.calls) | .calls[] | select(.module == "layers") | "\(.depth) \(.function | split(".")[0])"' <<<"$stdout" | xargs
}

test_by_probes_on_calls() {
	assert_equal "$(tree_of 2 --no-bulk)" '0 go 1 by_memory 2 start_job 3 check_size 2 finish_job'
}

# An interrupt's functions appear too, as with ftrace.
test_in_bulk_through_a_pointer() {
	needs linux-7.0
	assert_equal "$(tree_of 1)" '0 go 1 by_pointer 2 check_size'
}

test_results_have_their_types() {
	run dowse calls --depth 1 --failed=EBADF __x64_sys_dup -c "perl -e 'syscall(32, 99)'"
	assert_matches "$stdout" ' us  __x64_sys_dup\(\) = -EBADF$'
}

# dowse why follows an error down through the kernel, from a system call or a function.
# test-where: guest
# test-needs: kprobes

layers=$BUILD/modules/$PLACE/layers.ko

# position NAME: where layers.c has that comment.
position() {
	echo "layers.c:$(grep -n "/\* $1 \*/" "$ROOT/tests/modules/layers.c" | cut -d: -f1)"
}

# why_way NUMBER FLAG...
why_way() {
	[[ -d /sys/module/layers ]] || insmod "$layers"
	run dowse why --frames 0 --object "$layers" --source "$ROOT/tests/modules" "${@:2}" 'layers`go' \
		-c "sh -c 'echo $1 2>/dev/null >/sys/module/layers/parameters/run'"
	assert_status 0
}

last_decision() {
	grep -o 'decided at [^ ]*' <<<"$stdout" | tail -n 1
}

test_an_indirect_call() {
	why_way 1 --repeat
	assert_equal "$(last_decision)" "decided at $(position too_big)"
	assert_contains "$stdout" 'go returned -E2BIG 1 time of 1'
	assert_contains "$stdout" 'bytes=101'
	assert_contains "$stderr" 'running the command again'
}

test_an_error_that_is_stored_and_loaded() {
	why_way 2 --repeat
	assert_contains "$stdout" "the error was stored at $(position stored) (start_job+"
	assert_equal "$(last_decision)" "decided at $(position too_big)"
}

test_a_load_is_no_verdict_until_its_store_is_seen() {
	why_way 2 --depth 4
	assert_contains "$stdout" 'it was decided earlier, and stored at a place that was not watched'
	assert_contains "$stderr" 'Dowse must see the failure again'
	assert_lacks "$stderr" 'running the command again'
}

test_a_translated_error() {
	why_way 3 --repeat
	assert_contains "$stdout" "decided at $(position translated) "
	assert_contains "$stdout" 'what it tested was the error -E2BIG'
	assert_equal "$(last_decision)" "decided at $(position too_big)"
}

test_a_function_that_cannot_be_probed() {
	why_way 4 --repeat
	assert_equal "$(last_decision)" "decided at $(position odd)"
	assert_contains "$stdout" 'unprobed cannot be probed: the kernel marks it as notrace'
	assert_lacks "$stdout" 'or else'
	assert_refused 1 'unprobed cannot be probed: the kernel marks it' dowse why 'layers`unprobed' -c true
}

test_the_runs_are_bounded() {
	why_way 2 --repeat=2
	assert_equal "$(grep -c 'running the command again' <<<"$stderr")" 1
	assert_contains "$stderr" '2 runs were too few'
}

test_from_a_failing_command() {
	run dowse why --repeat --json -c 'sh -c "refused semget >&2"' syscall::semget
	assert_equal "$(jq -r 'select(.type == "failed_call") | .error, .finished, (.chain | last | .function, .kind)' <<<"$stdout" | xargs)" \
		'EINVAL true newary test'
	assert_contains "$stdout" '"decision":["decided at newary+0x'
}

test_an_error_in_a_netlink_reply() {
	run dowse why --repeat=2 -c 'refused route'
	assert_matches "$stdout" '^sendto\(3, .* = 36, but the netlink reply is ENETUNREACH$'
	assert_matches "$stdout" '^  the kernel says: Nexthop has invalid gateway$'
	assert_matches "$stdout" '^    vmlinux.netlink_rcv_skb\+0x[0-9a-f]+, by an indirect call$'
}

test_one_run_gives_the_whole_chain_in_bulk() {
	needs linux-7.0
	run dowse why -c 'refused mount'
	assert_equal "$(grep -c EINVAL$ <<<"$stdout")" 3
	assert_matches "$stdout" '^    vmlinux.vfs_parse_fs_param\+0x[0-9a-f]+, by an indirect call'
	assert_matches "$stdout" '^  shmem_parse_one returned -EINVAL$'
	assert_contains "$stdout" 'no verdict: its tests were not watched'
}

test_it_narrows_in_as_a_running_process_fails() {
	perl -e 'while (1) { semget(0, 0, 01600); select(undef, undef, undef, 0.1) }' &
	run dowse why -n 1 -e EINVAL -p $!
	assert_matches "$stdout" '^  newary returned -EINVAL$'
	assert_matches "$stdout" '^    decided at newary\+0x'
}

# shellcheck shell=bash
# These probe every process that has a file.
# test-where: guest

test_a_glob_finds_running_processes_and_then_new_ones() {
	mkfifo never
	functions ./never &
	wait_until grep -q functions "/proc/$!/comm"
	wait_until grep -qE '^State:.S' "/proc/$!/status"
	start_tracing -qn 'shop*:::order-placed /arg0 == 3/ { printf("%s %s\n", probeprov, copyinstr(arg1)); }'
	functions
	stop_tracing
	assert_equal "$stdout" 'shop tea'
}

test_a_path_names_a_file_in_every_process() {
	start_tracing -qn "shop:$WORKLOADS/functions::order-placed, uprobe:$WORKLOADS/functions:sign:return {
		@[probeprov] = count(); }"
	functions
	functions
	stop_tracing
	assert_equal "$(squeeze <<<"$stdout")" $'shop 6\nuprobe 8'
}

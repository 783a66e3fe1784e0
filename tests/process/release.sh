# shellcheck shell=bash
# Dowse lets go of the files of processes that have ended, and keeps their names.
# test-where: host
# test-needs: ticker

# shellcheck source=tests/process/data/helpers.sh
source "$HERE/data/helpers.sh"

# run_new FIRST LAST: runs programs that all differ.
run_new() {
	local number

	for number in $(seq "$1" "$2"); do
		mkdir "$number"
		ticker_named "$number" "$number/ticker"
		"$number/ticker" 1
	done
}

holds() {
	[[ $(ls -l "/proc/$tracer/fd" 2>/dev/null) == *"$1"* ]]
}

holds_no() {
	! holds "$1"
}

test_descriptors_are_closed_and_names_are_kept() {
	start_tracing -q -x srclines -p $BASHPID -n "$STACKS"
	run_new 10001 10030
	wait_until holds 10030/ticker
	rm -r 100??
	wait_until holds_no /ticker
	stop_tracing
	assert_equal "$(counts)" "$(seq -f 'tick_%g 1' 10001 10030 | xargs)"
	assert_equal "$(grep -c 'tick_100.* at .*ticker.c:' stdout)" 30
}

test_a_program_that_comes_back_has_the_same_key() {
	run_new 10001 10001
	start_tracing -q -p $BASHPID -n "$STACKS" \
		-n 'syscall::exit_group:entry /progenyof($target) && arg0 == 1 && execname == "ticker"/ { ustack(); }'
	10001/ticker 1
	wait_until holds /ticker
	wait_until holds_no /ticker
	10001/ticker 2
	10001/ticker || true
	stop_tracing
	assert_equal "$(counts)" 'tick_10001 3'
	assert_contains "$stdout" 'ticker`_start'
}

test_a_live_process_keeps_its_files() {
	mkfifo gate
	mkdir kept
	ticker_named alpha kept/ticker
	kept/ticker 1 gate &
	wait_until runs $! ticker
	start_tracing -q -p $BASHPID -p $! -n "$STACKS" -n "pid$!::tick_alpha:entry { @calls = count(); }"
	run_new 10001 10001
	wait_until holds 10001/ticker
	wait_until holds_no 10001/ticker
	assert_equal "$(find "/proc/$tracer/fd" -lname '*/kept/ticker' | wc -l)" 2
}

# run_shells FIRST LAST
run_shells() {
	local number

	for number in $(seq "$1" "$2"); do
		cp "$BASH" "shell$number"
		"./shell$number" -c 'cd .'
	done
	wait_until holds "/shell$2"
}

# There is room for the tables of about ten shells.
test_the_room_of_a_table_is_used_again() {
	start_tracing -q -x unwindsize=2m -p $BASHPID \
		-n 'syscall::chdir:entry /progenyof($target)/ { @[ustack()] = count(); }'
	for first in 10 20 30; do
		run_shells $first $((first + 4))
		wait_until holds_no /shell
	done
	assert_equal "$(<stderr)" ''
	run_shells 40 54
	stop_tracing
	assert_contains "$stderr" 'no room for more unwind tables'
}

test_more_files_than_descriptors_allow_are_reported() {
	ulimit -n 160
	start_tracing -q -p $BASHPID -n "$STACKS"
	kill -STOP "$tracer"
	run_new 10001 10030
	kill -CONT "$tracer"
	stop_tracing
	assert_contains "$stderr" 'the limit on open files is low'
	assert_contains "$(counts)" 'tick_10001 1'
}

# The processor's branch records. On a machine that has them, these cases use them.
# test-where: host
# test-needs: uprobes x86_64

# shellcheck source=tests/command/crash/data/checks.sh
source "$HERE/data/checks.sh"
ulimit -S -c 0

has_records() {
	grep -qs '^[1-9]' /sys/bus/event_source/devices/*/caps/branches
}

# The choice lies with the machine, and the guilty instruction is the same from either source.
test_the_best_source_is_chosen() {
	local source='software recorder' filter

	! has_records || source='hardware records'
	for filter in calls all; do
		run dowse crash --branches $filter -c "crashes table"
		assert_status 139
		assert_contains "$stdout" "newest first ($source)"
		assert_newest "call from crashes.call_from_table.* $(place_of workloads/crashes.c 'guilty: table') to 0x1234"
		has_records || assert_matches "$stderr" 'no hardware branch records: (this virtual machine|the kernel knows of none)'
	done
}

# The perf events are opened last, so only a verified program gets as far as missing them.
test_the_programs_pass_the_verifier() {
	run dowse crash --source hardware -c 'crashes survive'
	if has_records; then
		assert_status 42
	else
		assert_status 1
		assert_matches "$stderr" '^dowse: no hardware branch records: [a-z ]+$'
	fi
}

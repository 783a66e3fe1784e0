# dowse stack, and the waits that began before an off-CPU profile.
# test-timeout: 180
# shellcheck disable=SC2016

# start_hung PROGRAM...: its pid is `hung`, and closing the descriptor `input` lets its main thread go on.
start_hung() {
	rm -f input said
	mkfifo input
	"$@" <input >said &
	hung=$!
	exec {input}>input
	defer kill -KILL "$hung"
	wait_until test -s said
}

# Lists the process until the listing has this text.
shows() {
	run dowse stack -p "$hung" "${@:2}"
	assert_status 0
	[[ $stdout == *"$1"* ]]
}

count_asleep() {
	(($(cat "/proc/$hung"/task/*/stat | grep -c ') [SDZ] ') == $1))
}

tid_of() {
	local path

	path=$(grep -lx "$1" "/proc/$hung"/task/*/comm)
	path=${path%/comm}
	echo "${path##*/}"
}

check_deadlock() {
	wait_until shows Deadlock:
	assert_equal "$(sed -n '/^Deadlock/,/^$/s/0x[0-9a-f]* //p' <<<"$stdout")" \
		"  $(tid_of deposit) (deposit) waits for mutex (ledger), held by $(tid_of audit) (audit)
  $(tid_of audit) (audit) waits for mutex (accounts), held by $(tid_of deposit) (deposit)"
}

test_a_deadlock_is_named_for_each_kind_of_mutex() {
	for kind in plain recursive robust inherit leaderless; do
		start_hung hangs deadlock $kind
		wait_until count_asleep 6
		check_deadlock
		assert_equal "$(grep -c 'waiting for mutex' <<<"$stdout")" 2
		assert_matches "$stdout" '^3 threads: ([0-9]+ \(idle\)(, )?){3}$'
		assert_equal "$stderr" ''
	done
}

test_a_busy_lock_on_the_mappings_hides_nothing() {
	! has guest || skip 'it does not depend on the kernel'
	start_hung hangs deadlock remapping
	check_deadlock
	shows Deadlock:
	assert_lacks "$stdout" 'is locked'
}

test_a_32_bit_deadlock() {
	needs 32-bit
	start_hung hangs32 deadlock
	check_deadlock
	assert_contains "$stdout" 'hangs32`take_both'
}

test_threads_have_other_numbers_in_a_container() {
	needs unshare pgrep
	start_hung unshare --pid --mount-proc --fork --kill-child hangs deadlock
	hung=$(pgrep -P "$hung")
	check_deadlock
}

test_a_thread_that_waits_for_itself_or_for_one_that_has_exited() {
	start_hung hangs twice
	wait_until shows Deadlock:
	assert_matches "$stdout" "^  $hung .hangs. waits for mutex .*, held by $hung .hangs.\$"
	start_hung hangs orphan
	wait_until shows 'which has exited'
	assert_lacks "$stdout" Deadlock
}

test_frames_are_those_of_gdb_and_of_proc() {
	needs gdb jq
	start_hung hangs deadlock
	wait_until count_asleep 6
	check_deadlock
	dowse stack --json -p "$hung" >listing
	for name in hangs deposit audit; do
		jq --arg name $name 'select(.type == "group" and .threads[0].name == $name)' listing >group
		assert_equal "$(jq -r '.kernel_stack[]' group | cut -d '`' -f 2)" \
			"$(sed 's/^[^ ]* //; s,/.*,,' "/proc/$(tid_of $name)/stack")"
		assert_equal "$(jq -r '.threads[0].arguments | join(" ")' group)" \
			"$(cut -d ' ' -f 2-7 "/proc/$(tid_of $name)/syscall")"
	done
	assert_equal "$(jq -c 'select(.type == "deadlock").threads | map([.mutex_name, .owner])' listing)" \
		"[[\"ledger\",$(tid_of audit)],[\"accounts\",$(tid_of deposit)]]"
	assert_equal "$(jq -r '.threads[]? as $each | .user_stack[]?' listing |
		sed -n 's/^hangs`\([a-z][a-z_]*\)+.*/\1/p' | sort)" \
		"$(gdb -nx -batch -p "$hung" -ex 'thread apply all bt' 2>&1 |
			sed -n 's/^#.* in \([a-z_]*\) .*hangs.c:.*/\1/p' | sort)"
}

test_a_running_thread_is_sampled_and_no_call_is_disturbed() {
	start_hung hangs spin
	wait_until count_asleep 2
	before=$(grep ctxt "/proc/$(tid_of poll_once)/status")
	wait_until shows 'hangs`spin'
	assert_matches "$(xargs <<<"${stdout//\`/:}")" '\(spin\) running .*hangs:spin.*\(poll_once\) sleeping in epoll_p?wait'
	assert_equal "$(grep ctxt "/proc/$(tid_of poll_once)/status")" "$before"
}

test_uninterruptible_and_stopped_threads() {
	start_hung hangs vfork
	wait_until shows 'in uninterruptible sleep in '
	assert_matches "$(xargs <<<"${stdout//\`/:}")" 'vmlinux:.* hangs:await_child.* hangs:main'
	exec {input}>&-
	start_hung hangs spin
	wait_until shows 'hangs`poll_once'
	wait_until shows 'hangs`spin'
	kill -STOP "$hung"
	wait_until eval 'shows stopped && [[ $stdout != *running* ]]'
	assert_contains "$stdout" 'hangs`spin'
}

count_stuck() {
	(($(cat "/proc/$hung"/task/*/status | grep -c '^State:.D') == $1))
}

# Then even `ps` hangs.
test_a_process_whose_mappings_are_locked() {
	needs guest x86_64
	[[ $PLACE != *-rt ]] || skip 'a real-time kernel has another kind of lock'
	modprobe loop
	truncate -s 8M image
	mkfs.ext4 -q image
	mkdir mounted
	mount -o loop image mounted
	defer umount -l mounted
	echo text >mounted/file
	start_hung hangs mapped mounted/file
	fsfreeze --freeze mounted
	defer fsfreeze --unfreeze mounted
	echo >&$input
	wait_until count_stuck 1
	wait_until shows 'hangs`write_page'
	echo >&$input
	wait_until count_stuck 2
	shows 'in uninterruptible sleep in munmap'
	assert_contains "$stdout" ext4_page_mkwrite
	assert_equal "$(grep -c 'memory map is locked' <<<"$stdout")" 2
}

test_a_name_stays_text() {
	needs jq
	cp "$WORKLOADS/hangs" $'a\n"b\e'
	start_hung $'./a\n"b\e'
	wait_until shows 'sleeping in read'
	assert_matches "$stdout" '^Thread [0-9]+ \(a\?"b'
	assert_equal "$(dowse stack --json -p "$hung" | jq -c '.threads[]?.name')" '"a\n\"b\u001b"'
}

test_refusals() {
	assert_refused 2 'dowse stack -p 1234' dowse stack
	assert_refused 2 'has no flag -c' dowse stack -c ls
	assert_refused 1 'failed to grab pid' dowse stack -p 2147483647
}

# Each of the six threads waits for the whole profile.
test_a_profile_of_a_deadlock() {
	needs jq
	start_hung hangs deadlock
	wait_until count_asleep 6
	check_deadlock
	dowse profile --off-cpu --json -d 0.3 -p "$hung" >waits
	assert_equal "$(jq 'select(.type == "profile") | .total / .duration' waits)" 6
	assert_equal "$(jq -r 'select(.type == "stack").frames | map(.function) | select(index("take_both"))[-1]' \
		waits | sort | xargs)" 'audit deposit'
}

# The wait for a line began before the profile, and the wait for the next one during it.
test_an_earlier_wait_counts_until_it_ends() {
	needs jq
	start_hung bash -c 'echo ready; read -r; read -rt 999'
	wait_until count_asleep 1
	dowse profile --off-cpu --json -p "$hung" >waits 2>notices &
	wait_until grep -q profiling notices
	nap 0.5
	echo >&$input
	nap 0.5
	kill -TERM $!
	wait $!
	assert_between "$(jq -s 'map(select(.type == "stack" and any(.frames[]; .function | test("pipe_read"))).weight)
		| add / 1e6 | floor' waits)" 100 100000
	assert_between "$(jq 'select(.type == "profile") | .total * 100 / .duration | floor' waits)" 30 100
}

# Its parent exits, and then it does, long before the profile ends.
test_an_orphan_is_followed() {
	needs jq
	mkfifo parent child
	start_hung bash -c '(cat child & echo ready; read -r <parent); read -r'
	wait_until grep -qx cat "/proc/$(pgrep -P "$(pgrep -P "$hung")")/comm"
	dowse profile --off-cpu --json -p "$hung" >waits 2>notices &
	wait_until grep -q profiling notices
	nap 0.5
	echo >parent
	wait_until eval '! pgrep -P "$hung" >/dev/null'
	: >child
	nap 0.5
	kill -TERM $!
	wait $!
	assert_between "$(jq -s '(map(select(.frames[-1]?.function == "cat").weight) | add // 0) as $waited
		| (.[1].duration - $waited) / 1e6 | floor' waits)" 300 1000000
}

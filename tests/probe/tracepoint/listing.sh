# Every tracepoint is listed, with its types.

# Events that a tracer has defined, as another test's Dowse may have, are no tracepoints. If they come
# or go while the kernel's list is read, it can repeat or skip a line, so the lists are read again.
test_all_events_are_there() {
	local events sdt rawtp

	mkdir tracefs
	for _ in {1..5}; do
		events=$(unshare --mount sh -c 'mount -t tracefs tracefs tracefs && cat tracefs/available_events' |
			grep -v -e ^syscalls: -e 'probes:' -e ^dowse_ | sort)
		sdt=$(dowse -lP sdt | awk 'NR > 1 { print $3 ":" $4 }' | sort)
		rawtp=$(dowse -lP rawtp | awk 'NR > 1 && $3 != "vmlinux" { print $3 ":" $4 }' | sort)
		[[ $sdt != "$events" || $rawtp != "$events" ]] || break
	done
	assert_equal "$sdt" "$events"
	assert_equal "$rawtp" "$events"
}

test_types_and_names_are_shown() {
	run dowse -lvn 'rawtp:sched::sched_switch, sdt:sched::sched_switch, io:::start, syscall::openat:entry'
	stdout=$(squeeze <<<"$stdout")
	assert_contains "$stdout" 'args[0]: bool preempt
args[1]: struct task_struct *prev
args[2]: struct task_struct *next
args[3]: unsigned int prev_state'
	assert_contains "$stdout" 'args[0]: char *prev_comm
args[1]: pid_t prev_pid
args[2]: int prev_prio
args[3]: long prev_state'
	assert_matches "$stdout" '^args\[1\]: devinfo_t \*$'
	assert_matches "$stdout" '^args\[1\]: char \*filename$'
	assert_equal "$(dowse --json -lvn syscall::dup3:entry | jq -c 'select(.type == "probe") | .arguments[0], .argument_names')" \
		$'"unsigned int"\n["oldfd","newfd","flags"]'
}

test_a_word_is_looked_for_in_every_field() {
	assert_equal "$(dowse -l '*openat*' sched_switch | cut -c7-)" \
		"$(dowse -l | awk 'NR == 1 || /openat| sched_switch( |$)/' | cut -c7-)"
	assert_equal "$(dowse -l syscall::dup3: | awk 'NR > 1 { print $4, $5 }')" $'dup3 entry\ndup3 return'
	assert_refused 1 "no probe has a field 'penat'; '*penat*' would find it" dowse -l openat penat
	assert_refused 1 'in D, write syscall::*:entry' dowse -l 'tracepoint:syscalls:sys_enter_*'
	assert_refused 2 'not both' dowse -l openat syscall:::
}

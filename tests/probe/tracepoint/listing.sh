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

test_types_are_shown() {
	run dowse -lvn 'rawtp:sched::sched_switch, sdt:sched::sched_switch, io:::start'
	assert_contains "$(squeeze <<<"$stdout")" 'args[0]: bool
args[1]: struct task_struct *
args[2]: struct task_struct *
args[3]: unsigned int'
	assert_contains "$(squeeze <<<"$stdout")" 'args[0]: char *
args[1]: pid_t
args[2]: int
args[3]: long'
	assert_contains "$(squeeze <<<"$stdout")" 'args[0]: bufinfo_t *
args[1]: devinfo_t *
args[2]: fileinfo_t *'
}

# Dowse in a time namespace, whose CLOCK_MONOTONIC is not the one that probes read.
# test-needs: unshare

# shifted SECONDS COMMAND...
shifted() {
	unshare --time --monotonic "$1" --boottime "$1" --fork "${@:2}"
}

# One offset of each sign. The clock may not be set back past zero.
choose_offsets() {
	local uptime

	read -r uptime _ </proc/uptime
	offsets=(100000 "-$((${uptime%.*} * 3 / 4))")
}

test_walltimestamp_is_the_time_of_day() {
	choose_offsets
	for offset in "${offsets[@]}"; do
		before=${EPOCHREALTIME/./}
		run shifted "$offset" dowse -qn 'BEGIN { printf("%d", walltimestamp / 1000); exit(0); }'
		assert_between "$stdout" "$before" "${EPOCHREALTIME/./}"
	done
}

test_timestamp_is_the_kernels() {
	local now='BEGIN { printf("%d", timestamp); exit(0); }'

	before=$(dowse -qn "$now")
	run shifted 100000 dowse -qn "$now"
	assert_between "$stdout" "$before" "$(dowse -qn "$now")"
}

# A record is held for 30 ms, so that an earlier one from another CPU can still come before it.
test_a_clock_that_is_ahead_does_not_hurry_records() {
	mkfifo go
	shifted 100000 dowse -q -x switchrate=1ms -c "sh -c 'kill -0 \$\$; read -r _ <go'" \
		-n 'syscall::kill:entry /pid == $target/ { printf("%d\n", walltimestamp / 1000); }' | {
		read -r fired
		assert_between $((${EPOCHREALTIME/./} - fired)) 29000 100000000
		echo >go
	}
}

test_a_clock_that_is_behind_does_not_hold_records_or_metrics() {
	choose_offsets
	mkfifo go
	shifted "${offsets[1]}" dowse -q --metrics m.prom -x metricsrate=20ms \
		-c "sh -c 'kill -0 \$\$; read -r _ <go'" \
		-n 'syscall::kill:entry /pid == $target/ { printf("fired\n"); @kills = count(); }' >out &
	wait_until grep -qs fired out
	wait_until grep -qsx 'dowse_kills_total{script="m"} 1' m.prom
	echo >go
	wait $!
}

# On Linux 6.1, only the children of such a process enter the namespace.
test_a_namespace_that_was_made_without_a_fork() {
	before=${EPOCHREALTIME/./}
	run unshare --time --monotonic 100000 dowse -qn 'BEGIN { printf("%d", walltimestamp / 1000); exit(0); }'
	assert_between "$stdout" "$before" "${EPOCHREALTIME/./}"
}

# Some hypervisors announce far more CPUs than they give. Memory follows those that are on line.
# test-where: console
# test-timeout: 300

test_128_possible_cpus_in_2_gib() {
	[[ $PLACE == 6.1 ]] || skip 'a newer kernel counts only the CPUs that the firmware lists'
	run env -C "$ROOT" scripts/guest --kernel "$PLACE" --append possible_cpus=128 "
		cat /sys/devices/system/cpu/possible
		'$DOWSE' -qn 'syscall::getppid:entry /pid == \$target/ { printf(\"%s\\n\", execname); @[probefunc] = count(); }
			END { system(\"bpftool -j map | jq \047map(.bytes_memlock) | add / 1048576 | floor\047\"); }' \\
			-wc '$WORKLOADS/calls 1'"
	assert_equal "$(squeeze <stdout | sed 3d)" $'0-127\ncalls\ngetppid 1'
	assert_between "$(squeeze <stdout | sed -n 3p)" 1 64
}

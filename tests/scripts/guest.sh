# A guest is the kernel that was asked for, cut off from any network, with modules at hand.
# test-where: guest

test_kernel_is_the_named_one() {
	assert_matches "$(uname -r)" "^${PLACE%-rt}\\."
	assert_equal "$(uname -v | grep -c PREEMPT_RT)" "$(grep -c -- -rt <<<"$PLACE")"
}

test_has_no_network_card() {
	[[ -d /sys/class/net/lo ]]
	assert_equal "$(find /sys/class/net -type l ! -lname '*/virtual/*')" ''
}

test_modules_load() {
	defer rmmod crc8
	modprobe crc8
	[[ -f /sys/kernel/btf/crc8 ]]
}

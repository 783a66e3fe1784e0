# The tools that need a disk, fbt or a CPU of their own.
# test-where: guest

# shellcheck source=tests/tools/data/common.sh
source "$HERE/data/common.sh"

test_runqslower_and_runqlat_catch_a_starved_thread() {
	tool runqslower -c 'sh -c "turns starve 140; true"' 140000
	assert_matches "$stdout" ' starved [0-9]+ [0-9]+ [0-9]{6,}$'
	tool runqlat -c 'turns starve 140'
	assert_between "$(count_from 131072)" 1 10
}

test_offcpu() {
	tool offcpu -c 'turns sleep 10'
	assert_between "$(awk '/do_nanosleep/ { asleep = 1 } asleep && /^turns: [0-9]+ microseconds$/ { print $2; exit }' <<<"$stdout")" \
		40000 100000000
	assert_lacks "$stdout" bpf
	assert_contains "$stdout" 'turns`_start'
}

test_the_io_tools() {
	local disk write

	modprobe loop
	truncate -s 1M image
	disk=$(losetup --find --show image)
	defer losetup --detach "$disk"
	write="dd if=/dev/zero of=$disk bs=8k count=3 oflag=direct status=none"
	disk=${disk#/dev/}

	tool iosnoop -c "$write"
	assert_equal "$(cut -d' ' -f1,3-6,8 <<<"$stdout")" "COMMAND DEVICE D BLOCK BYTES FILE
dd $disk W 0 8192 <none>
dd $disk W 16 8192 <none>
dd $disk W 32 8192 <none>"
	tool iolatency -c "$write"
	assert_contains "$stdout" "$disk (microseconds)"
	assert_equal "$(count_from 0)" 3
	tool iotop -c "$write" 600
	assert_matches "$stdout" "^[0-9]+ dd $disk 3 0 24576$"
}

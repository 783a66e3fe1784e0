# The tools that need a disk, fbt or a CPU of their own.
# test-where: guest
# test-timeout: 120

# shellcheck source=tests/tools/data/common.sh
source "$HERE/data/common.sh"
# shellcheck source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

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
	local write

	make_disk
	write="dd if=/dev/zero of=/dev/$disk bs=8k count=3 oflag=direct status=none"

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

test_iosize_iostacks_and_ioflush() {
	make_disk
	tool iosize -c "dd if=/dev/zero of=/dev/$disk bs=8k count=3 oflag=direct status=none"
	assert_equal "$(count_from 8192) $(count_from 16384)" '3 0'
	tool iostacks -c "dd if=/dev/zero of=/dev/$disk bs=8k count=3 oflag=direct status=none"
	assert_equal "$(count_from 0)" 3
	assert_contains "$stdout" 'vmlinux`blkdev_write_iter'
	tool ioflush -c "dd if=/dev/zero of=/dev/$disk count=1 conv=fsync status=none"
	assert_matches "$stdout" "^[0-9]+ dd $disk$"
}

test_the_file_tools() {
	local write='dd if=/dev/zero of=mounted/data bs=64k count=16 conv=fsync status=none'
	local read='dd if=mounted/data of=/dev/null bs=64k status=none' cold warm

	make_disk mkfs.ext4 -q
	mount_disk
	tool fileslower -c "$write" 0
	assert_equal "$(grep -c "^[0-9]* dd write 65536 [0-9]* $PWD/mounted/data$" <<<"$stdout")" 16
	assert_matches "$stdout" " dd fsync 0 [0-9]+ $PWD/mounted/data$"
	tool fileslower -c "$write" 100000
	assert_lacks "$stdout" dd
	tool fsdist -c "$write"
	stdout=$(sed -n '/^ext4 write/,/(microseconds)/p' <<<"$stdout")
	assert_equal "$(count_from 0)" 16
	rm mounted/data
	tool vfsstat -c "$write"
	assert_matches "$(sum_of_columns)" '^[0-9]+ 16 [0-9]+ 1 1$'
	tool vfscount -c "$write"
	assert_matches "$stdout" '^vfs_write 16$'

	dd if=mounted/data iflag=nocache count=0 status=none
	tool cachestat -c "$read"
	read -ra cold < <(sum_of_columns)
	tool cachestat -c "$read"
	read -ra warm < <(sum_of_columns)
	assert_between "${cold[0]}" 1024 1100
	assert_equal "${cold[1]} ${warm[0]} ${warm[1]}" "1024 ${cold[0]} 0"

	sync
	dd if=/dev/zero of=mounted/dirty bs=4k count=50 status=none
	tool writeback -c 'sync -f mounted'
	assert_matches "$stdout" '^7:[0-9]+ sync (5[0-9]|6[0-9]) [0-9]+$'

	tool dcsnoop -c "perl -e 'stat for qw(mounted/absent mounted/absent mounted/data)'"
	assert_equal "$(grep -E ' (absent|data)$' <<<"$stdout" | cut -d' ' -f3- | uniq | xargs)" \
		'miss / absent negative / absent hit / data'
}

test_capable() {
	tool capable -c "perl -e '\$> = 7; chroot q(/)'"
	assert_matches "$stdout" '^[0-9]+ perl 0 CAP_SETUID OK$'
	assert_matches "$stdout" '^[0-9]+ perl 0 CAP_SYS_CHROOT EPERM$'
}

test_loads_and_runqlen() {
	local before

	read -r _ _ before _ </proc/loadavg
	tool loads -c 'sleep 1.5'
	assert_between "$(awk -v before="$before" 'NR == 2 { printf "%d", ($3 - before) * 100 }' <<<"$stdout")" -5 5
	tool runqlen -c "taskset -c 0 perl -e 'fork; fork; 1 while (times)[0] < 0.2; wait; wait'"
	assert_between "$(count_from 3)" 20 100000
}

# in_small_cgroup: writes the command `limited`, which runs its arguments with 24 MiB of memory.
in_small_cgroup() {
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/small
	defer rmdir /sys/fs/cgroup/small
	echo 24M >/sys/fs/cgroup/small/memory.max
	echo 'echo $$ >/sys/fs/cgroup/small/cgroup.procs; "$@"; true' >limited
}

test_oomkill() {
	in_small_cgroup
	run dowse run oomkill -c 'sh limited dd if=/dev/zero of=/dev/null bs=64M count=1'
	assert_matches "$(squeeze <<<"$stdout")" '^([0-9]+) dd 2[0-9]{4} 24576 cgroup \1 dd$'
}

test_swapin() {
	local before

	make_disk mkswap -q
	swapon "/dev/$disk"
	defer swapoff "/dev/$disk"
	in_small_cgroup
	before=$(awk '$1 == "pswpin" { print $2 }' /proc/vmstat)
	tool swapin -c "sh limited perl -e 'push @x, q(a) x 1e6 for 1..28; index \$_, q(b) for @x'"
	assert_between "$(awk '$2 == "perl" { print $3 }' <<<"$stdout")" 100 100000
	assert_between "$(awk 'NR > 1 { sum += $3 } END { print sum }' <<<"$stdout")" \
		$(($(awk '$1 == "pswpin" { print $2 }' /proc/vmstat) - before - 50)) $(($(awk '$1 == "pswpin" { print $2 }' /proc/vmstat) - before))
}

# The io provider against the kernel's own counters.

# shellcheck source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

# Prints the bytes that a device has read and written.
bytes_of() {
	local fields

	read -ra fields <"/sys/block/$1/stat"
	echo "$((fields[2] * 512)) $((fields[6] * 512))"
}

declare -A before

start_accounting() {
	local device

	for device; do
		before[$device]=$(bytes_of "$device")
	done
	start_tracing -s "$HERE/data/account.d" "${flags[@]}"
}

# assert_accounted DEVICE 'READ WRITTEN' 'READ WRITTEN': the trace has what came between the two.
assert_accounted() {
	local bytes="$((${3% *} - ${2% *})) $((${3#* } - ${2#* }))"

	assert_matches "$stdout" "^$1 $bytes $bytes unpaired 0 "
	[[ $stdout =~ (^|$'\n')$1\ [^$'\n']*starts\ ([0-9]+)\ dones\ ([0-9]+) ]]
	assert_equal "${BASH_REMATCH[3]}" "${BASH_REMATCH[2]}"
}

stop_accounting() {
	local device

	stop_tracing
	assert_status 0
	assert_equal "$stderr" ''
	for device in "${!before[@]}"; do
		assert_accounted "$device" "${before[$device]}" "$(bytes_of "$device")"
	done
}

use_files() {
	dd if=/dev/zero of=mounted/direct bs=64k count=20 oflag=direct status=none
	dd if=mounted/direct of=/dev/null bs=64k count=20 iflag=direct status=none
	dd if=/dev/zero of=mounted/buffered bs=100k count=20 conv=fsync status=none
	dd if=mounted/buffered iflag=nocache count=0 status=none
	dd if=mounted/buffered of=/dev/null bs=1M status=none
}

# The first I/O of each kind, with the name of its file.
first_files='io:::start /args[2]->fi_name != "<none>" && args[2]->fi_offset == 0/ {
	printf("%s %s %s %s %s %s %s\n", execname, args[0]->b_flags & B_READ ? "read" : "write",
	    args[2]->fi_name, args[2]->fi_dirname, args[2]->fi_pathname, args[2]->fi_fs, args[2]->fi_mount); }
	io:::done /args[2]->fi_name == "buffered" && args[0]->b_flags & B_WRITE/ {
	    @end = max(args[2]->fi_offset + args[0]->b_bcount); }
	END { printa("the file ends at %@d\n", @end); }'

assert_files_are_named() {
	local kind

	for kind in write read; do
		assert_contains "$stdout" "dd $kind buffered $PWD/mounted $PWD/mounted/buffered $1 $PWD/mounted"
	done
	assert_contains "$stdout" 'the file ends at 2048000'
}

check_file_system() {
	flags=(-n "$first_files" -n 'io:genunix::start /args[0]->b_flags & B_PHYS/ {
		@in[args[2]->fi_pathname, args[2]->fi_fs] = sum(args[0]->b_flags & B_READ ? args[0]->b_bcount : 0);
		@out[args[2]->fi_pathname, args[2]->fi_fs] = sum(args[0]->b_flags & B_READ ? 0 : args[0]->b_bcount); }
		END { printa("direct %s %s %@d %@d\n", @in, @out); }')
	start_accounting "$disk"
	mount_disk
	use_files
	fsfreeze --freeze mounted
	defer fsfreeze --unfreeze mounted
	stop_accounting
	assert_files_are_named "$1"
	assert_contains "$stdout" "direct $PWD/mounted/direct $1 1310720 1310720"
}

test_ext4() {
	make_disk mkfs.ext4 -q -b 4096 -E lazy_itable_init=0
	check_file_system ext4
}

test_xfs() {
	make_disk mkfs.xfs -q
	check_file_system xfs
}

test_each_direct_write_is_one_io_however_it_is_split() {
	make_disk
	echo 16 >"/sys/block/$disk/queue/max_sectors_kb"
	defer eval "echo 1280 >/sys/block/$disk/queue/max_sectors_kb"
	flags=(-n 'io:::start /args[0]->b_flags & B_PHYS/ {
		@direct[execname, args[0]->b_bcount, args[1]->dev_pathname, args[2]->fi_pathname] = count();
		@last = max(args[0]->b_blkno); }
		END { printa("%s %d %s %s %@d\n", @direct); printa("last block %@d\n", @last); }')
	start_accounting "$disk"
	dd if=/dev/zero "of=/dev/$disk" bs=256k count=25 oflag=direct status=none
	stop_accounting
	assert_contains "$stdout" 'starts 25 dones 25'
	assert_contains "$stdout" "dd 262144 /dev/$disk <none> 25"
	assert_contains "$stdout" "last block $((24 * 512))"
}

test_merges_and_flushes() {
	local fields merged

	make_disk
	read -ra fields <"/sys/block/$disk/stat"
	merged=${fields[5]}
	start_accounting "$disk"
	dd if=/dev/zero "of=/dev/$disk" bs=1M count=2 conv=fsync status=none
	dd if=/dev/zero "of=/dev/$disk" bs=4k count=10 oflag=direct,dsync status=none
	stop_accounting
	read -ra fields <"/sys/block/$disk/stat"
	((fields[5] > merged)) || fail 'nothing was merged'
}

test_partial_completions() {
	modprobe -a sd_mod scsi_debug
	wait_until test -e /sys/block/sda/stat
	echo 256 >/sys/bus/pseudo/drivers/scsi_debug/opts # transfer only half of a command
	echo 2 >/sys/bus/pseudo/drivers/scsi_debug/every_nth
	flags=(-n 'rawtp:::block_rq_complete /arg2 < args[0]->__data_len/ { @partial = count(); }
		END { printa("partial %@d\n", @partial); }')
	dd if=/dev/sda of=/dev/null count=1 status=none # waits for the search for partitions
	start_accounting sda
	dd if=/dev/sda of=/dev/null bs=64k count=12 iflag=direct status=none
	stop_accounting
	assert_contains "$stdout" 'starts 12 dones 12'
	assert_matches "$stdout" '^partial [1-9]'
}

test_device_mapper_and_its_errors() {
	make_disk
	modprobe dm_mod
	dmsetup create --noudevsync mapped <<-END
		0 64 linear /dev/$disk 1024
		64 1984 linear /dev/$disk 4096
		2048 2048 error
	END
	defer dmsetup remove --noudevsync mapped
	flags=(-n 'io:::done /args[0]->b_flags & B_ERROR || args[0]->b_error/ {
		printf("%s failed %d %d %d\n", args[1]->dev_statname, args[0]->b_flags & B_ERROR,
		    args[0]->b_error, args[0]->b_bcount); }')
	start_accounting "$disk"
	dd if=/dev/zero of=/dev/dm-0 bs=64k count=10 oflag=direct status=none
	assert_contains "$(dd if=/dev/dm-0 bs=4k skip=300 count=1 iflag=direct 2>&1 || true)" 'Input/output error'
	stop_accounting
	assert_contains "$stdout" 'dm-0 4096 655360 4096 655360 unpaired 0 starts 11 dones 11'
	assert_matches "$stdout" "^$disk .* starts 11 dones 11"
	assert_equal "$(grep failed <<<"$stdout")" 'dm-0 failed 4 5 4096'
}

test_waits() {
	make_disk mkfs.xfs -q
	modprobe xfs
	start_tracing -qn '
		io:::wait-start /!(args[0]->b_flags & B_PAGEIO)/ { self->id = arg0; @starts[execname, args[1]->dev_statname] = count(); }
		io:::wait-done /self->id == arg0/ { @dones[execname, args[1]->dev_statname] = count(); self->id = 0; }
		rawtp:::xfs_buf_iowait, fbt::submit_bio_wait:entry /execname == "mount"/ { @kernel = count(); }
		io:::wait-done /execname == "dd"/ { @bytes = sum(args[0]->b_bcount); }
		END { printa("%s %s %@d %@d\n", @starts, @dones); printa("kernel %@d bytes %@d\n", @kernel, @bytes); }'
	dd "if=/dev/$disk" of=/dev/null bs=4k count=7 iflag=direct status=none
	mount_disk
	stop_tracing
	assert_contains "$stdout" "dd $disk 7 7"
	[[ $stdout =~ kernel\ ([0-9]+)\ bytes\ 28672 ]] || fail "$stdout"
	assert_contains "$stdout" "mount $disk ${BASH_REMATCH[1]} ${BASH_REMATCH[1]}"
}

# A loop device may finish before its reader has begun to wait, so each I/O is delayed.
test_waits_for_files() {
	make_disk mkfs.ext4 -q -b 4096 -E lazy_itable_init=0
	modprobe dm_delay
	dmsetup create --noudevsync slow --table "0 $(<"/sys/block/$disk/size") delay /dev/$disk 0 20"
	defer dmsetup remove --noudevsync slow
	disk=dm-0
	mount_disk
	start_tracing -qn '
		io:::wait-start /execname == "dd"/ {
			self->open++;
			@[args[2]->fi_name, args[0]->b_flags & B_READ ? "read" : "write", args[1]->dev_statname] = count(); }
		io:::wait-done /execname == "dd"/ { self->open--; }
		syscall::exit_group:entry /self->open/ { printf("unpaired\n"); }
		END { printa("%s %s %s\n", @); }'
	use_files
	stop_tracing
	assert_equal "$stderr$(grep -v '^<none>' <<<"$stdout" | sort | xargs)" \
		"buffered read $disk buffered write $disk direct read $disk direct write $disk"
}

test_nfs() {
	local counters

	# The client's module comes only after tracing has begun.
	start_tracing -s "$HERE/data/account.d" -n "$first_files" -n 'io:nfs::start, io:genunix::start { @module[probemod] = count(); }
		END { printa("module %s %@d\n", @module); }'
	serve_nfs 4.2
	wait_until grep -qs nfs_writeback_done -r "/proc/$tracer/fdinfo"
	use_files
	stop_tracing
	read -ra counters < <(awk '$1 == "bytes:" { bytes = $6 " " $7 }
		$1 ~ /^(READ|READ_PLUS|WRITE):/ { calls += $2 } END { print bytes, calls }' /proc/self/mountstats)
	assert_accounted nfs '0 0' "${counters[0]} ${counters[1]}"
	assert_contains "$stdout" "starts ${counters[2]} dones ${counters[2]}"
	assert_equal "$(grep ^module <<<"$stdout")" "module nfs ${counters[2]}"
	assert_files_are_named nfs4
}

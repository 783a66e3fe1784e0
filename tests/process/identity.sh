# shellcheck shell=bash
# A file has one identity, and no two files share one, on each kind of file system.
# test-where: guest
# test-needs: uprobes ticker

# shellcheck source=tests/process/data/helpers.sh
source "$HERE/data/helpers.sh"

mount_at() {
	mkdir -p "$1"
	mount "${@:2}" "$1"
	defer umount -l "$SCRATCH/$1"
}

# make_disk FOLDER TYPE SIZE
make_disk() {
	modprobe -a loop "$2"
	truncate -s "$3" "$1.image"
	"mkfs.$2" -q "$1.image" >/dev/null
	mount_at "$1" -o loop "$1.image"
}

# make_overlay FOLDER: over disk/lower.
make_overlay() {
	modprobe overlay
	mkdir "disk/$1.upper" "disk/$1.work"
	mount_at "$1" -t overlay -o "lowerdir=disk/lower,upperdir=disk/$1.upper,workdir=disk/$1.work" overlay
}

make_lower() {
	make_disk disk ext4 16M
	mkdir disk/lower
	ticker_named alpha disk/lower/ticker
}

# check_programs EXPECTED PROGRAM...: each program ticks ten times in a process that was running
# when tracing began, and once in a new one that has ended before Dowse hears of it.
check_programs() {
	local program waiting=() gates=()

	for program in "${@:2}"; do
		gates+=("gate${#gates[@]}")
		mkfifo "${gates[-1]}"
		"$program" 10 "${gates[-1]}" &
		waiting+=($!)
		wait_until runs $! ticker
	done
	start_tracing -q -p $BASHPID -n "$STACKS" -n 'ticker*:::tick { @ticks = count(); }
		END { printa("%@d ticks\n", @ticks); }'
	kill -STOP "$tracer"
	for program in "${@:2}"; do
		"$program" 1
	done
	kill -CONT "$tracer"
	for program in "${gates[@]}"; do
		echo >"$program"
	done
	wait "${waiting[@]}"
	stop_tracing
	assert_equal "$stderr" ''
	assert_matches "$stdout" "^$((11 * ($# - 1))) ticks"
	assert_equal "$(counts)" "$1"
}

test_tmpfs_and_a_bind_mount() {
	mount_at memory -t tmpfs tmpfs
	ticker_named alpha memory/ticker
	mount_at bound --bind memory
	check_programs 'tick_alpha 22' memory/ticker bound/ticker
}

# The snapshot's file has the device, inode number, generation, size and time of the original.
test_btrfs_with_a_snapshot() {
	needs mkfs.btrfs
	make_disk disk btrfs 128M
	btrfs -q subvolume create disk/first
	ticker_named alpha disk/first/ticker
	btrfs -q subvolume snapshot disk/first disk/second
	ticker_named gamma disk/second/ticker
	mount_at bound --bind disk/first
	check_programs 'tick_alpha 22 tick_gamma 11' disk/first/ticker disk/second/ticker bound/ticker
}

# As two containers of one image, and a third that has changed the file's mode.
test_overlays_of_one_layer() {
	make_lower
	make_overlay one
	make_overlay two
	make_overlay changed
	chmod 750 changed/ticker
	check_programs 'tick_alpha 44' one/ticker two/ticker changed/ticker disk/lower/ticker
}

# No path leads to the inode that the process maps, so no probe can be put on it.
test_a_copy_up_under_a_running_process() {
	make_lower
	make_overlay one
	mkfifo gate
	one/ticker 10 gate &
	wait_until runs $! ticker
	chmod 750 one/ticker
	start_tracing -q -p $! -n "$STACKS" -n 'ticker$target:::tick { @ticks = count(); }'
	echo >gate
	wait "$tracer"
	stop_tracing
	assert_equal "$(counts)" 'tick_alpha 10'
	assert_contains "$(<stderr)" 'one/ticker has been copied up'
}

test_a_command_on_btrfs_is_probed_once() {
	needs mkfs.btrfs
	make_disk disk btrfs 128M
	ticker_named alpha disk/ticker
	cp "$(ldd "$WORKLOADS/ticker" | awk '/libc\.so/ { print $3 }')" disk
	LD_LIBRARY_PATH=$SCRATCH/disk run dowse -qc 'disk/ticker 10' -n 'pid$target:libc:getppid:entry,
		pid$target:lib*:getppid:entry, ticker*:::tick { @[probename] = count(); }'
	assert_equal "$(squeeze <<<"$stdout" | sort | xargs)" 'entry 10 tick 10'
}

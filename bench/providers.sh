# What the kernel's providers cost to start: io here, and a wide fbt glob in each guest.

start_and_exit() {
	elapsed trace dowse "$1 /pid == TARGET/ { @ = count(); }" /bin/true
}

for probe in io:::start io:::done; do
	for ((round = 0; round < 2 * ROUNDS; round++)); do
		sample dowse start_and_exit "$probe"
		sample syscall start_and_exit syscall::getppid:entry
	done
	report "Start to exit with $probe, beside one system-call probe" ms 3 syscall
done

# Each tool first runs once to warm the guest.
cat >"$SCRATCH/guest" <<'END'
mount -t tracefs tracefs /sys/kernel/tracing
mount -t debugfs debugfs /sys/kernel/debug
TIMEFORMAT='seconds %R'
for glob in tcp_done 'tcp_*'; do
	time dowse -qc /bin/true -n "fbt::$glob:entry /pid == \$target/ { @ = count(); }" || exit
	time bpftrace -qc /bin/true -e "kprobe:$glob /pid == cpid/ { @ = count(); }" || exit
done
END
scripts/packages guest
for kernel in 6.1 6.12; do
	output=$(scripts/guest --kernel "$kernel" bash "$SCRATCH/guest")
	mapfile -t seconds < <(sed -n 's/^seconds //p' <<<"$output")
	sample dowse echo "${seconds[2]}"
	sample bpftrace echo "${seconds[3]}"
	report "fbt::tcp_*:entry from start to exit, in an emulated guest on Linux $kernel" s 1 bpftrace
done

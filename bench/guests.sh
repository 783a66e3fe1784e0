# What needs kprobes or fentry, in emulated guests: the instructions that a probe adds to each
# getppid(), and the time to attach to many kernel functions.

scripts/packages guest

# in_guest COMMAND FLAG...: the command may use the functions here.
in_guest() {
	local job=$SCRATCH/job.$BASHPID

	{
		declare -f
		declare -p SCRATCH wrapper
		echo "mount -t tracefs tracefs /sys/kernel/tracing && $1"
	} >"$job"
	scripts/guest --timeout 1800 "${@:2}" bash "$job"
}

# instructions ROW TOOL COMMAND...: the guest's clock gives instructions for nanoseconds.
instructions() {
	rm -f "$SCRATCH/each"
	"${@:3}" >"$SCRATCH/output" 2>"$SCRATCH/errors" || { cat "$SCRATCH/errors" >&2 && return 1; }
	echo "$1 $2 $(<"$SCRATCH/each")"
}

# counting ROW TOOL PROBE: the loop makes 1,000 calls, and starting it may make a few more.
counting() {
	local line

	line=$(instructions "$1" "$2" trace "${2%-*}" "$3 /pid == TARGET/ { @ = count(); }" "$loop") || return
	[[ $1 == unnamed ]] || grep -qE '\<100[0-9]$' "$SCRATCH/output" || line+=' MISCOUNTED'
	echo "$line"
}

# timing ROW TOOL FUNCTION [DOWSE-OPTION]: a user function's entry and return.
timing() {
	local script="pidTARGET:a.out:$3:entry { self->began = timestamp; }
		pidTARGET:a.out:$3:return /self->began/ { @ = quantize(timestamp - self->began); self->began = 0; }"
	local program

	program=$(command -v prologues)
	[[ $2 != bpftrace ]] || script="uprobe:$program:$3 { @began[tid] = nsecs; }
		uretprobe:$program:$3 /@began[tid]/ { @ = hist(nsecs - @began[tid]); delete(@began, tid); }"
	trace "${2%-*}" "${4:+#pragma D option $4$'\n'}$script" "$program $3 1000" 2>"$SCRATCH/errors" | sed -n "s/^each/$1 $2/p"
}

count_instructions() {
	local row loop function=__task_pid_nr_ns

	loop="$(command -v timed_calls) 10 100 $SCRATCH/each"
	set -e
	# shellcheck disable=SC2086
	instructions all baseline $loop
	counting unnamed dowse syscall::getpgid:entry
	counting unnamed bpftrace tracepoint:syscalls:sys_enter_getpgid
	counting named dowse syscall::getppid:entry
	counting named bpftrace tracepoint:syscalls:sys_enter_getppid
	counting entry dowse "fbt::$function:entry"
	counting entry bpftrace "kprobe:$function"
	counting entry bpftrace-fentry "fentry:$function"
	counting return dowse "fbt::$function:return"
	counting return bpftrace "kretprobe:$function"
	counting return bpftrace-fexit "fexit:$function"
	for row in pushes subtracts; do
		timing $row dowse $row
		timing $row dowse-stepped $row emulation=inplace
		timing $row bpftrace $row
	done
	instructions why dowse dowse why --returns 0 "$function" -c "$loop"
}

# attach_to_many GLOB: each tool first runs once to warm the guest.
attach_to_many() {
	local TIMEFORMAT glob

	set -e
	for glob in tcp_done "$1"; do
		TIMEFORMAT="$glob dowse %R"
		time trace dowse "fbt::$glob:entry /pid == TARGET/ { @ = count(); }" /bin/true
		TIMEFORMAT="$glob bpftrace %R"
		time trace bpftrace "kprobe:$glob /pid == TARGET/ { @ = count(); }" /bin/true
	done
}

# take FILE ROW: samples the lines "ROW TOOL NUMBER" of a guest's output.
take() {
	local row tool result

	while read -r row tool result; do
		[[ $row != @("$2"|all) ]] || sample "$tool" echo "$result"
	done <"$SCRATCH/$1"
}

# A count of instructions does not mind a neighbour, so that guest runs beside the others.
in_guest count_instructions --kernel 7.3 --icount >"$SCRATCH/counts" &
counter=$!

# Linux 6.1 detaches one probe after another, so it gets fewer.
declare -A globs=([6.1]='tcp_v4_*' [6.12]='tcp_*')
for kernel in 6.1 6.12; do
	in_guest "attach_to_many '${globs[$kernel]}'" --kernel "$kernel" >"$SCRATCH/times"
	take times "${globs[$kernel]}"
	report "fbt::${globs[$kernel]}:entry from start to exit, on Linux $kernel" s 1 bpftrace
done
wait "$counter" || { cat "$SCRATCH/counts" >&2 && exit 1; }

take counts unnamed
report 'Instructions added on Linux 7.3, which preempts, to a system call that the script does not name' '' 1.0 bpftrace
take counts named
report 'To one that it counts' '' '' bpftrace
take counts entry
report "To a kernel function, by counting its entry" '' '' bpftrace bpftrace-fentry
take counts return
report 'By counting its return' '' '' bpftrace bpftrace-fexit
for row in pushes subtracts; do
	take counts $row
	unset 'best[baseline]'
	report "To a user function that first $row, by timing its entry and return" '' 1.0 bpftrace dowse-stepped
done
take counts why
sample kretprobe sed -n 's/^return bpftrace //p' "$SCRATCH/counts"
report "To a good call of it under dowse why, beside bpftrace's count of its return" '' '' kretprobe

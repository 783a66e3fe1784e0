# The time that a probe adds to each getppid of a loop that is pinned to one CPU.

# The fastest batch counts, and a short one is likelier to run undisturbed.
batches=300 batch_size=1000

# The tracepoint of one call is blind to 32-bit programs, so that of all calls is measured too.
getpgid=$(cc -E -P -include sys/syscall.h - <<<SYS_getpgid | tail -n 1)
declare -A unnamed=(
	[dowse]='syscall::getpgid:entry /pid == TARGET/ { @ = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getpgid /pid == TARGET/ { @ = count(); }'
	[bpftrace-raw]="tracepoint:raw_syscalls:sys_enter /args.id == $getpgid && pid == TARGET/ { @ = count(); }"
	[ply]='tracepoint:syscalls/sys_enter_getpgid /pid == TARGET/ { @[0] = count(); }'
)
declare -A count=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { @ = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @ = count(); }'
	[ply]='tracepoint:syscalls/sys_enter_getppid /pid == TARGET/ { @[0] = count(); }'
)
declare -A keyed=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { @[execname] = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @[comm] = count(); }'
	[ply]='tracepoint:syscalls/sys_enter_getppid /pid == TARGET/ { @[comm] = count(); }'
)
declare -A latency=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { self->began = timestamp; }
		syscall::getppid:return /pid == TARGET && self->began/ {
			@ = quantize(timestamp - self->began); self->began = 0; }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @began[tid] = nsecs; }
		tracepoint:syscalls:sys_exit_getppid /pid == TARGET && @began[tid]/ {
			@ = hist(nsecs - @began[tid]); delete(@began, tid); }'
	[ply]='tracepoint:syscalls/sys_enter_getppid /pid == TARGET/ { began[kpid] = time; }
		tracepoint:syscalls/sys_exit_getppid /pid == TARGET/ {
			@[0] = quantize(time - began[kpid]); delete began[kpid]; }'
)
declare -A print=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { printf("%d %d\n", pid, cpu); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { printf("%d %d\n", pid, cpu); }'
	[ply]='tracepoint:syscalls/sys_enter_getppid /pid == TARGET/ { printf("%d %d\n", pid, cpu); }'
)

untraced() {
	timed_calls "$batches" "$batch_size" "$SCRATCH/nanoseconds" && cat "$SCRATCH/nanoseconds"
}

per_call() {
	rm -f "$SCRATCH/nanoseconds"
	trace "${1%-raw}" "$2" "$(command -v timed_calls) $batches $batch_size $SCRATCH/nanoseconds" \
		>"$SCRATCH/output" && cat "$SCRATCH/nanoseconds"
}

# A count that is wrong makes its time meaningless, so the report says so.
counted() {
	local time

	time=$(per_call "$@") || return
	grep -qw $((batches * batch_size)) "$SCRATCH/output" && echo "$time" || echo "$time MISCOUNTED"
}

# Only DTrace's form of a histogram is added up.
bucketed() {
	local time total

	time=$(per_call "$@") || return
	total=$(awk '/\|/ { sum += $NF } END { print sum + 0 }' "$SCRATCH/output")
	[[ $1 == @(bpftrace|ply) ]] || ((total == batches * batch_size)) || time+=' MISCOUNTED'
	echo "$time"
}

printed() {
	local time lost

	time=$(per_call "$@") || return
	lost=$((batches * batch_size - $(grep -cE '^[0-9]+ [0-9]+$' "$SCRATCH/output")))
	((lost)) && echo "$time LOST $lost of $((batches * batch_size)) lines" || echo "$time"
}

# compare MEASURE SCRIPTS TITLE TARGET [PEER...]
compare() {
	local -n scripts=$2
	local round tracer

	scripts+=([dtrace]=${scripts[dowse]})
	for ((round = 0; round < ROUNDS; round++)); do
		sample baseline untraced
		for tracer in "${tracers[@]}" "${@:5}"; do
			sample "$tracer" "$1" "$tracer" "${scripts[$tracer]}"
		done
	done
	report "$3" ns "$4" "${tracers[@]:1}" "${@:5}"
}

compare per_call unnamed 'Time added to a system call that the script does not name' 1.0 bpftrace-raw
compare counted count 'Added time per event: count()' 0.75
compare counted keyed 'count() keyed by execname' 0.70
compare bucketed latency 'Entry and return, self-> and quantize' 0.50

# These batches are long, so that the buffers must be drained as they run.
batches=5 batch_size=100000
compare printed print 'printf of two integers into a file, at full rate' 0.20

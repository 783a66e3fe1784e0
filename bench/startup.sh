# From start to exit with -c /bin/true, and the memory that takes.

declare -A one_probe=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { @ = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @ = count(); }'
	[ply]='tracepoint:syscalls/sys_enter_getppid /pid == TARGET/ { @[0] = count(); }'
)
declare -A kernel_types=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { @[curthread->tgid] = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @[curtask->tgid] = count(); }'
)
declare -A every_call=(
	[dowse]='syscall:::entry /pid == TARGET/ { @[probefunc] = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_* /pid == TARGET/ { @[probe] = count(); }'
)

start_and_exit() {
	elapsed trace "$1" "$2" /bin/true
}

peak_memory() {
	local wrapper=(/usr/bin/time -f %M -o "$SCRATCH/memory")

	trace "$1" "$2" /bin/true >/dev/null && awk '{ print $1 / 1024 }' "$SCRATCH/memory"
}

# compare MEASURE SCRIPTS ROUNDS
compare() {
	local -n scripts=$2
	local round tracer

	scripts+=([dtrace]=${scripts[dowse]})
	for ((round = 0; round < $3; round++)); do
		for tracer in "${tracers[@]}"; do
			[[ ! -v scripts[$tracer] ]] || sample "$tracer" "$1" "$tracer" "${scripts[$tracer]}"
		done
	done
}

compare start_and_exit one_probe "$ROUNDS"
report 'Start to exit, one system-call probe' ms 0.02 "${tracers[@]:1}"
compare start_and_exit kernel_types "$ROUNDS"
report 'The same, using kernel types' ms 0.10 "${tracers[@]:1}"
compare start_and_exit every_call 1
report 'The same, with every system call' ms 0.005 "${tracers[@]:1}"
compare peak_memory one_probe 2
report 'Peak memory of the first' MiB 0.15 "${tracers[@]:1}"

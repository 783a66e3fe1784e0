# User stacks of Debian's perl, which has no frame pointers. Each has 12 frames.

# calls.pl CALLS WORK: calls getppid() from a sort block, and prints the nanoseconds that each took.
cat >"$SCRATCH/calls.pl" <<'EOF'
use Time::HiRes 'time';
my ($calls, $work) = @ARGV;
my $began = time;
my @sorted = sort { for (1 .. $calls) { getppid; $b++ for 1 .. $work } 0 } my @two = (1, 2);
printf "each %.1f\n", (time - $began) * 1e9 / $calls;
EOF
echo 'sleep 0' >"$SCRATCH/nap.pl"
perl=$(type -P perl)

declare -A counted=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { @[ustack()] = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @[ustack] = count(); }'
)

# Prints the time of a call, and how many frames the stack had.
time_per_call() {
	"$@" | awk '$1 == "each" { time = $2 } /^ +[^ ]*[a-z]/ { frames++ } END { print time, frames + 0, "frames" }'
}

for ((round = 0; round < ROUNDS; round++)); do
	command="$perl $SCRATCH/calls.pl 200000 0"
	# shellcheck disable=SC2086
	sample baseline time_per_call $command
	for tracer in dowse bpftrace; do
		sample "$tracer" time_per_call trace "$tracer" "${counted[$tracer]}" "$command"
	done
done
report 'Time added to a system call by counting its stack' ns 2 bpftrace

# cpu_per_stack COUNT COMMAND...: in microseconds, of the command and everything that it starts.
cpu_per_stack() {
	local TIMEFORMAT='%U %S'

	{ time "${@:2}" >"$SCRATCH/output" 2>&1; } 2>"$SCRATCH/time" || return
	awk -v count="$1" '{ print ($1 + $2) * 1e6 / count }' "$SCRATCH/time"
}

# perf loses what it cannot write in time, which would flatter it. Its buffer is made large enough.
perf_record_and_report() {
	# shellcheck disable=SC2086
	perf record -q -m 256M -e syscalls:sys_enter_getppid --call-graph dwarf -o "$SCRATCH/perf.data" $1 &&
		perf report -i "$SCRATCH/perf.data" --stdio --no-inline
}

for ((round = 0; round < 2; round++)); do
	command="$perl $SCRATCH/calls.pl 20000 0"
	# shellcheck disable=SC2086
	sample baseline cpu_per_stack 20000 $command
	sample dowse cpu_per_stack 20000 trace dowse 'syscall::getppid:entry /pid == TARGET/ { ustack(); }' "$command"
	sample perf cpu_per_stack 20000 perf_record_and_report "$command"
done
report 'CPU time from event to printed names, for each of 20,000 stacks' us 0.1 perf

for ((round = 0; round < ROUNDS; round++)); do
	sample dowse elapsed trace dowse 'syscall::clock_nanosleep:entry /pid == TARGET/ { ustack(); }' "$perl $SCRATCH/nap.pl"
	sample bpftrace elapsed trace bpftrace 'tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @ = count(); }' /bin/true
done
report "Start to exit with perl's stack, beside bpftrace with one probe and no stack" ms 0.25 bpftrace

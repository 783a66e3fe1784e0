# User stacks of Debian's perl, which has no frame pointers. Each has 12 frames.

# calls.pl BATCHES SIZE: calls getppid() from a sort block, and prints the fastest batch's
# nanoseconds per call.
cat >"$SCRATCH/calls.pl" <<'EOF'
use Time::HiRes 'time';
my ($batches, $size) = @ARGV;
my $best;
my @sorted = sort {
	for (1 .. $batches) {
		my $began = time;
		getppid for 1 .. $size;
		my $took = time - $began;
		$best = $took if !defined $best || $took < $best;
	}
	0
} my @two = (1, 2);
printf "each %.1f\n", $best * 1e9 / $size;
EOF
echo 'sleep 0' >"$SCRATCH/nap.pl"
perl=$(type -P perl)

declare -A counted=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { @[ustack()] = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @[dw_ustack] = count(); }'
)

# Prints the time of a call, and how many frames the stack had.
time_per_call() {
	"$@" | awk '$1 == "each" { time = $2 } /^[ \t]+[^ ]*[a-z]/ { frames++ } END { print time, frames + 0, "frames" }'
}

for ((round = 0; round < ROUNDS; round++)); do
	command="$perl $SCRATCH/calls.pl 50 1000"
	# shellcheck disable=SC2086
	sample baseline time_per_call $command
	for tracer in dowse bpftrace; do
		sample "$tracer" time_per_call trace "$tracer" "${counted[$tracer]}" "$command"
	done
done
report 'Time added to a system call by counting its whole stack, beside dw_ustack' ns 0.15 bpftrace

# cpu_per_stack TOOL: microseconds of CPU time for each further call, so start-up does not count.
cpu_per_stack() {
	local TIMEFORMAT='%U %S' calls

	for calls in 1 40001; do
		{ time "$1" "$perl $SCRATCH/calls.pl 1 $calls" >"$SCRATCH/output" 2>"$SCRATCH/said"; } 2>&1 || return
	done | awk '{ extra = $1 + $2 - extra } END { print extra * 1e6 / 40000 }'
}

untraced() {
	$1
}

print_each_stack() {
	trace dowse 'syscall::getppid:entry /pid == TARGET/ { ustack(); }' "$1"
}

# A stack that was dropped took no time to print.
cpu_per_printed_stack() {
	local time printed

	time=$(cpu_per_stack print_each_stack) || return
	printed=$(grep -c 'perl`main' "$SCRATCH/output")
	((printed == 40001)) && echo "$time" || echo "$time LOST $((40001 - printed)) stacks"
}

# Its buffer is large enough that it loses nothing. Inlined frames, which Dowse is not asked for
# either, would take it far longer.
perf_record_and_report() {
	# shellcheck disable=SC2086
	perf record -q -m 256M -e syscalls:sys_enter_getppid --call-graph dwarf -o "$SCRATCH/perf.data" $1 &&
		perf report -i "$SCRATCH/perf.data" --stdio --no-inline && rm "$SCRATCH/perf.data"
}

for ((round = 0; round < 3; round++)); do
	sample baseline cpu_per_stack untraced
	sample dowse cpu_per_printed_stack
	sample perf cpu_per_stack perf_record_and_report
done
report 'CPU time from event to printed names, for each of 40,000 stacks' us 0.1 perf

for ((round = 0; round < ROUNDS; round++)); do
	sample dowse elapsed trace dowse 'syscall::clock_nanosleep:entry /pid == TARGET/ { ustack(); }' "$perl $SCRATCH/nap.pl"
	sample bpftrace elapsed trace bpftrace 'tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @ = count(); }' /bin/true
done
report "Start to exit with perl's stack, beside bpftrace with one probe and no stack" ms 0.25 bpftrace

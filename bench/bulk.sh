# Many keys and many probes, from start to exit.

keys=100000 functions=1000
export BPFTRACE_MAX_MAP_KEYS=$((2 * keys)) BPFTRACE_MAX_PROBES=$((2 * functions)) BPFTRACE_MAX_BPF_PROGS=$((2 * functions))
ulimit -n "$(ulimit -Hn)"

{
	printf 'void counted%d(void) {}\n' $(seq "$functions")
	echo "int main(void) { $(printf 'counted%d(); ' $(seq "$functions")) }"
} | cc -xc - -o "$SCRATCH/many"

declare -A many_keys=(
	[dowse]='syscall::getppid:entry /pid == TARGET/ { @keys[n++] = count(); }'
	[bpftrace]='tracepoint:syscalls:sys_enter_getppid /pid == TARGET/ { @keys[@n++] = count(); }'
)
declare -A many_probes=(
	[dowse]='pidTARGET:a.out:counted*:entry { @ = count(); }'
	[bpftrace]="uprobe:$SCRATCH/many:counted* /pid == TARGET/ { @ = count(); }"
)

# A time means nothing if the output is short, so the report says so.
print_keys() {
	local time printed

	time=$(elapsed trace "$1" "${many_keys[$1]}" "$(command -v calls) $keys") || return
	printed=$(grep -cE '[0-9]\]?:? +1$' "$SCRATCH/output")
	((printed == keys)) && echo "$time" || echo "$time MISCOUNTED: $printed of $keys"
}

attach_probes() {
	local time

	time=$(elapsed trace "$1" "${many_probes[$1]}" "$SCRATCH/many") || return
	grep -qw "$functions" "$SCRATCH/output" && echo "$time" || echo "$time MISCOUNTED"
}

for ((round = 0; round < 3; round++)); do
	sample dowse print_keys dowse
	sample bpftrace print_keys bpftrace
done
report '100,000 aggregation keys, counted and printed' ms 0.5 bpftrace

for ((round = 0; round < 3; round++)); do
	sample dowse attach_probes dowse
	sample bpftrace attach_probes bpftrace
done
report '1,000 user functions, attached and detached' ms 0.5 bpftrace

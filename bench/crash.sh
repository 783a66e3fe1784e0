# What the software branch recorder adds to each getppid() of a loop that is pinned to one CPU.

loop="$(command -v timed_calls) 10 10000 $SCRATCH/nanoseconds"

untraced() {
	$loop && cat "$SCRATCH/nanoseconds"
}

recorded() {
	dowse crash "$@" -c "$loop" && cat "$SCRATCH/nanoseconds"
}

# measure TITLE FLAG...
measure() {
	local round

	for ((round = 0; round < ROUNDS; round++)); do
		sample baseline untraced
		sample dowse recorded "${@:2}"
	done
	report "$1" ns ''
}

measure 'Recording a direct call' --in main
measure 'Recording a direct call, and the entry and return of its function' --in main --in libc:getppid

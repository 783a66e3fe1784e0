# shellcheck shell=bash
# What a shell test can use. See docs/testing.md. Guests start programs slowly, so these keep to
# bash's own commands where they can.

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

skip() {
	echo "$*" >"$SCRATCH/.skipped"
	exit 0
}

kernel_is_at_least() {
	local major minor

	IFS=.- read -r major minor _ </proc/sys/kernel/osrelease
	((major * 1000 + minor >= ${1%.*} * 1000 + ${1#*.}))
}

# has FEATURE: whether this machine offers it. Any other word names a program.
has() {
	case $1 in
	guest) [[ $PLACE != host ]] ;;
	foreign) [[ $PLACE == arm64 || $PLACE == s390x ]] ;;
	kprobes) [[ -d /sys/bus/event_source/devices/kprobe ]] ;;
	uprobes) [[ -d /sys/bus/event_source/devices/uprobe ]] ;;
	hardware-counters) [[ -d /sys/bus/event_source/devices/cpu ]] ;;
	two-cpus) [[ $(nproc) -ge 2 ]] ;;
	x86_64 | aarch64 | s390x) [[ $HOSTTYPE == "$1" ]] ;;
	branch-probes) [[ $PLACE != s390x ]] ;; # QEMU cannot single-step them
	32-bit) [[ $HOSTTYPE == x86_64 && -x $WORKLOADS/calls32 ]] && "$WORKLOADS/calls32" 0 2>/dev/null ;;
	no-sanitizer) ! grep -q __asan_init "$DOWSE" ;;
	linux-[0-9]*) kernel_is_at_least "${1#linux-}" ;;
	*) type -P "$1" >/dev/null ;;
	esac
}

needs() {
	local feature

	for feature; do
		has "$feature" || skip "needs $feature"
	done
}

# run COMMAND...: sets `status`, `stdout` and `stderr`, and keeps the last two in files of those names.
run() {
	status=0
	"$@" >"$SCRATCH/stdout" 2>"$SCRATCH/stderr" || status=$?
	stdout=$(<"$SCRATCH/stdout") stderr=$(<"$SCRATCH/stderr")
}

assert_status() {
	[[ $status == "$1" ]] || fail "exit status $status, expected $1" "$stdout" "$stderr"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[[ $1 == "$2" ]] || fail "$(diff -u --label expected --label actual <(echo "$2") <(echo "$1") || true)"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "'$2' is missing from:" "$1"
}

# assert_lacks TEXT PART
assert_lacks() {
	[[ $1 != *"$2"* ]] || fail "'$2' should not be in:" "$1"
}

# assert_matches TEXT REGEX: some line matches the extended regular expression.
assert_matches() {
	local line

	while IFS= read -r line; do
		[[ ! $line =~ $2 ]] || return 0
	done <<<"$1"
	fail "no line matches '$2' in:" "$1"
}

# assert_between NUMBER LOW HIGH
assert_between() {
	[[ $1 =~ ^-?[0-9]+$ && $1 -ge $2 && $1 -le $3 ]] || fail "'$1' is not between $2 and $3"
}

# assert_refused STATUS MESSAGE COMMAND...
assert_refused() {
	run "${@:3}"
	assert_status "$1"
	assert_contains "$stderr" "$2"
}

# nap SECONDS: sleeps without starting a program.
nap() {
	read -rt "$1" <>"$NEVER" || true
}

# Waits for a command to succeed. The test's time limit ends the wait.
wait_until() {
	until "$@"; do
		nap "$POLL"
	done
}

# Runs a command when the case ends, however it ends; the last one deferred runs first.
defer() {
	printf -v deferred '%s\n%s' "${*@Q} || true" "${deferred-}"
	trap 'eval "$deferred"' EXIT
}

# start_tracing ARGUMENT...: starts dowse, and returns once its probes are live. Its pid is `tracer`.
start_tracing() {
	: >"$SCRATCH/stdout" # else an earlier run's word could be read before the new one has started
	dowse -n 'BEGIN { printf("tracing\n"); }' "$@" >"$SCRATCH/stdout" 2>"$SCRATCH/stderr" &
	tracer=$!
	until [[ -s $SCRATCH/stdout && $(<"$SCRATCH/stdout") == *tracing* ]]; do
		kill -0 "$tracer" 2>/dev/null || fail 'dowse ended early:' "$(<"$SCRATCH/stderr")"
		nap 0.02
	done
}

# Ends what start_tracing began, and sets the same variables as `run`.
stop_tracing() {
	kill -TERM "$tracer" 2>/dev/null || true
	status=0
	wait "$tracer" || status=$?
	stdout=$(<"$SCRATCH/stdout") stderr=$(<"$SCRATCH/stderr")
	stdout=${stdout#*tracing} stdout=${stdout#$'\n'}
}

# Prints its input without blank lines, and with one space between words.
squeeze() {
	awk 'NF { $1 = $1; print }'
}

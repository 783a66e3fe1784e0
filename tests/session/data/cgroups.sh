# shellcheck shell=bash
# Cgroups for tests in a guest.

tree=/sys/fs/cgroup

# make_cgroups PATH...: they are emptied and removed when the case ends.
make_cgroups() {
	mountpoint -q $tree || mount -t cgroup2 none $tree
	defer restore_controllers "$(<$tree/cgroup.subtree_control)"
	mkdir -p "${@/#/$tree/}"
	defer remove_cgroups "$@"
}

restore_controllers() {
	local name names

	read -ra names <$tree/cgroup.subtree_control || true
	for name in "${names[@]}"; do
		[[ " $1 " == *" $name "* ]] || echo "-$name" >$tree/cgroup.subtree_control
	done
}

remove_cgroups() {
	local path

	for path; do
		[[ -d $tree/${path%%/*} ]] || continue
		echo 1 >"$tree/${path%%/*}/cgroup.kill"
		wait_until grep -q 'populated 0' "$tree/${path%%/*}/cgroup.events"
		find "$tree/${path%%/*}" -depth -type d -delete
	done
}

# become_in PATH COMMAND...: for a subshell or a background job.
become_in() {
	echo "$BASHPID" >"$tree/$1/cgroup.procs"
	exec "${@:2}"
}

inside() {
	(become_in "$@")
}

# start_until TEXT ARGUMENT...: like start_tracing, for a command that prints this once it is live.
start_until() {
	: >stdout 2>stderr
	dowse "${@:2}" >stdout 2>stderr &
	tracer=$!
	until grep -qF "$1" stdout stderr; do
		kill -0 "$tracer" 2>/dev/null || fail 'dowse ended early:' "$(<stderr)"
		nap 0.05
	done
}

# Unlike stop_tracing, it keeps all of the output.
finish() {
	kill -TERM "$tracer" 2>/dev/null || true
	status=0
	wait "$tracer" || status=$?
	stdout=$(<stdout) stderr=$(<stderr)
	assert_status 0
}

# start_tool NAME FLAG...: for a tool that prints no heading.
start_tool() {
	dowse run "$1" --show >tool.d
	start_tracing -s tool.d "${@:2}"
}

# Prints the number of values in the histograms of its input.
histogram_total() {
	awk '/\|/ { total += $NF } END { print total + 0 }'
}

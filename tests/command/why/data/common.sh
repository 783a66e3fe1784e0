# shellcheck shell=bash

# line_of CASE: the line of failing.c that decides it.
line_of() {
	local line number=0

	while IFS= read -r line; do
		((++number))
		[[ $line != *"/* $1 */" ]] || { echo "$number" && return; }
	done <"$ROOT/tests/workloads/failing.c"
	fail "failing.c has no case $1"
}

# The lines that "decided at" names, in the order of the report.
decided_lines() {
	local line lines=()

	while IFS= read -r line; do
		[[ ! $line =~ ^\ +decided\ at\ [a-z]+\.cc?:([0-9]+) ]] || lines+=("${BASH_REMATCH[1]}")
	done <<<"$stdout"
	echo "${lines[*]}"
}

# assert_decided CASE...
assert_decided() {
	local name lines=()

	assert_status 0
	for name; do
		lines+=("$(line_of "$name")")
	done
	[[ $(decided_lines) == "${lines[*]}" ]] || fail "expected the lines ${lines[*]} ($*) in:" "$stdout" "$stderr"
	assert_lacks "$stdout" ' or'
}

# shellcheck shell=bash
# What the tests of `dowse crash` share.

# place_of SOURCE MARK: a pattern for "(file.c:N)" with the line that has this comment.
place_of() {
	printf '\\(%s:%s\\)' "${1##*/}" "$(grep -n -F "/* $2 */" "$ROOT/tests/$1" | cut -d: -f1)"
}

# Prints the lines of the reports in $stdout that are branches.
branches() {
	grep -E '^ *[0-9]+  [a-z]+ +from ' <<<"$stdout" || true
}

# The newest branch of the first report.
assert_newest() {
	assert_matches "$(branches | sed -n 1p | squeeze)" "^1 $1\$"
}

joined() {
	squeeze <<<"$1" | paste -s -d ' '
}

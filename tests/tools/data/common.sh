tool() {
	run dowse run "$@"
	assert_status 0
	assert_equal "$stderr" ''
	stdout=$(squeeze <<<"$stdout")
}

# Adds up the counts of a histogram's rows from some value up.
count_from() {
	awk -v least="$1" '$2 ~ /^\|/ && $1 >= least { sum += $NF } END { print sum + 0 }' <<<"$stdout"
}

tool() {
	run dowse run "$@"
	assert_status 0
	assert_equal "$(grep -v 'waited at a tail call' <<<"$stderr" || true)" ''
	stdout=$(squeeze <<<"$stdout")
}

# Adds up the counts of a histogram's rows from some value up.
count_from() {
	awk -v least="$1" '$2 ~ /^\|/ && $1 >= least { sum += $NF } END { print sum + 0 }' <<<"$stdout"
}

# The total of each column of a table of numbers.
sum_of_columns() {
	awk '/^[0-9 %]+$/ { for (i = 1; i <= NF; i++) sum[i] += $i; count = NF }
		END { for (i = 1; i <= count; i++) printf "%d%s", sum[i], i < count ? " " : "\n" }' <<<"$stdout"
}

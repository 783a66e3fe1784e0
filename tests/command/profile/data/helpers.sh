# shellcheck shell=bash

# weight FILE REGEX: the sum over the folded stacks that match.
weight() {
	awk -v pattern="$2" '$0 ~ pattern { sum += $NF } END { print sum + 0 }' "$1"
}

# percent FILE REGEX [REGEX_OF_THE_WHOLE]
percent() {
	echo $((100 * $(weight "$1" "$2") / $(weight "$1" "${3-.}")))
}

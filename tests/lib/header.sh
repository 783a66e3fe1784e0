# shellcheck shell=bash
# The "test-KEY: VALUE" lines of a test and of its folder's `defaults` file.

declare -A header
declare -a expected_errors downloads

read_header_lines() {
	local line key value

	while IFS= read -r line; do
		[[ $line == *test-* && $line =~ ^[\ $'\t'/*#]*test-([a-z]+):\ *(.*)$ ]] || continue
		key=${BASH_REMATCH[1]} value=${BASH_REMATCH[2]% \*/}
		case $key:$value in
		stderr:*) expected_errors+=("$value") ;;
		download:*) downloads+=("$value") ;;
		needs:*) header[needs]+=" $value" ;;
		where:host | where:guest | where:console | where:too-old | where:anywhere | flags:* | \
			command:* | args:* | status:* | filter:* | timeout:*) header[$key]=$value ;;
		*) echo "$1: cannot understand 'test-$key: $value'" >&2 && exit 2 ;;
		esac
	done <"$1"
}

# Fills `header`, `expected_errors` and `downloads` for one test.
read_header() {
	header=([where]=anywhere [status]=0 [timeout]=60 [needs]='' [flags]='' [command]='' [args]=''
		[filter]='')
	expected_errors=() downloads=()
	[[ ! -f ${1%/*}/defaults ]] || read_header_lines "${1%/*}/defaults"
	read_header_lines "$1"
}

# shellcheck shell=bash
# shellcheck disable=SC2016 # $target is D's

NESTED=$ROOT/tests/command/symbolize/data/nested.c

# build NAME FLAG...: NAME is stripped, NAME.full is not, and NAME.debug has only what was stripped.
build() {
	cc -O2 -g -Wl,--build-id -o "$1.full" "$NESTED" "${@:2}"
	strip -o "$1" "$1.full"
	objcopy --only-keep-debug "$1.full" "$1.debug"
}

build_program() {
	echo 'void entry(void); int main(void) { entry(); return 1; }' >main.c
	build "$1" main.c "${@:2}"
}

# record FILE COMMAND [FLAG...]: the stack of each getppid(), as pprof.
record() {
	dowse -x oformat=pprof -o "$1" -c "$2" "${@:3}" \
		-qn 'syscall::getppid:entry /progenyof($target)/ { @[ustack()] = count(); }'
}

build_id() {
	readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

pprof() {
	go tool pprof "$@" 2>pprof.log || fail "$(<pprof.log)"
}

raw() {
	pprof -raw -symbolize=none "$1"
}

# addresses PROFILE FILE-NAME: of that file's locations, as pprof reads them.
addresses() {
	raw "$1" | tac | awk -v name="$2" '{ file = $3; sub(/.*\//, "", file) }
		$2 ~ /^0x.*\/0x/ && file == name { wanted = "M=" ($1 + 0) } $3 == wanted { print $2 }'
}

# What nested.c says of its own stack, innermost first, as "FUNCTION LINE".
expected_lines() {
	awk '/\/\* in [a-z]+ \*\// { print $(NF - 1), NR }' "$NESTED"
}

# named_lines ARGUMENT...: the same, from dowse symbolize.
named_lines() {
	dowse symbolize --json "$@" 2>symbolize.log |
		jq -r '.frames[]? | select(.file // "" | endswith("nested.c")) | "\(.function) \(.line)"'
}

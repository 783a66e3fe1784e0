# shellcheck shell=bash
# Stacks must have the same frames as gdb's. Libraries lie elsewhere in the two runs, so each
# address is compared by its place in its page.
# test-where: host
# test-needs: x86_64 gdb

# shellcheck source=tests/unwind/data/helpers.sh
source "$HERE/data/helpers.sh"

# agrees_with_gdb SYSTEM_CALLS PROGRAM [ARGUMENT...]
agrees_with_gdb() {
	# gdb stops as a system call returns too.
	gdb -batch -nx -ex "set \$marks = \"$1\"" -x "$HERE/data/backtraces.gdb" --args "${@:2}" 2>gdb.log |
		awk '$1 == "frame" { line = line " " substr($2, length($2) - 2) }
		     $1 == "end" { if (++stops % 2) print line; line = "" }' >expected
	MARKS="syscall::${1// /:entry, syscall::}:entry" trace_stacks "${*:2}" -x noresolve -x ustackframes=500 |
		awk -F'|' '{ for (i = 1; i <= NF; i++) printf " %s", substr($i, length($i) - 2); print "" }' >actual
	[[ -s expected ]] || fail 'gdb gave no stack:' "$(<gdb.log)"
	diff expected actual
}

check_build() {
	local clock=clock_gettime

	[[ $* != *-m32* ]] || clock=clock_gettime64
	build_stacks -o stacks "$@"
	agrees_with_gdb "getppid $clock" ./stacks
	assert_equal "$(wc -l <actual)" 8
}

test_perl() {
	needs perl
	echo 'sub nap { select undef, undef, undef, 0; getppid } @a = sort { nap() } 1, 2; sleep 0' >nap.pl
	agrees_with_gdb 'getppid clock_nanosleep' "$(type -P perl)" nap.pl
}

test_python() {
	[[ -x /usr/bin/python3 ]] || skip 'needs python3'
	echo 'import os; sorted([1, 2], key=lambda x: list(map(lambda y: os.getppid(), [x])))' >keys.py
	agrees_with_gdb getppid /usr/bin/python3 -S keys.py
}

test_bash() {
	echo 'f() { if ((${1} > 0)); then f $((${1} - 1)); else eval "cd ."; fi; }; f 5' >nested.sh
	agrees_with_gdb chdir "$BASH" nested.sh
}

test_ld() { check_build; }
test_gold() { needs ld.gold && check_build -fuse-ld=gold; }
test_lld_and_clang() { needs clang ld.lld && CC=clang check_build -fuse-ld=lld; }
test_mold() { needs mold && check_build -fuse-ld=mold; }
test_static() { check_build -static -DSTATIC; }
test_not_pie_and_stripped() { check_build -no-pie -s; }
test_32_bit() { needs 32-bit && check_build -m32; }
test_32_bit_static() { needs 32-bit && check_build -m32 -static -DSTATIC; }

# shellcheck shell=bash
# Go's calling convention, its stack check and its goroutines.
# test-where: host
# test-needs: uprobes go x86_64
# test-timeout: 240

# shellcheck source=tests/probe/pid/data/go.sh
source "$HERE/data/go.sh"

build() {
	GOCACHE=$BUILD/go-cache GOPATH=$SCRATCH/go go build -o calls "$@" "$GO_DATA/calls.go"
}

test_arguments_and_results() {
	build
	check_go_values ./calls
	build -gcflags='-N -l'
	check_go_values ./calls
}

test_the_stack_convention_of_a_32_bit_program() {
	needs 32-bit
	GOARCH=386 build
	check_go_values ./calls
	check_go_entry_fires_once ./calls
	assert_refused 1 'only in 64-bit programs' dowse run funclatency -c './calls once' 'pid$target::main.handle'
	run dowse -qc './calls values' -n 'pid$target::main.words:return { trace(arg1); }'
	assert_contains "$stderr" "Go's calling convention leaves argN in doubt"
}

test_a_stripped_program() {
	build -ldflags='-s -w'
	check_go_entry_fires_once ./calls
	check_go_goroutines ./calls
	run dowse -qc './calls values' -n '
		pid$target::main.mixed:entry { printf("%s %d ", copyinstr(arg1, arg2), arg5); }
		pid$target::main.words:return { printf("%d %d", arg1, arg2); }'
	assert_equal "$stdout" '/index 4 11 11'
	assert_refused 1 'has no DWARF for main.mixed' dowse -c './calls values' -n 'pid$target::main.mixed:entry { trace(args[0]); }'
	run dowse -qc './calls values' -n 'pid$target::runtime.osyield:entry, pid$target::runtime.rt0_go:entry { trace(arg0); }'
	assert_contains "$stderr" "Go's calling convention leaves argN in doubt"
}

test_a_position_independent_program_with_c_in_it() {
	needs gcc
	build -buildmode=pie -ldflags='-s -w -linkmode=external'
	check_go_goroutines ./calls
	run dowse run funclatency -x zdefs -c 'env ./calls once' 'pid$target:calls:main.handle'
	assert_matches "$stdout" '@ 1 '
}

test_what_cannot_be_read_is_refused() {
	build
	refuses() { assert_refused 1 "$1" dowse -c './calls values' -n "$2"; }
	refuses 'omits a parameter' 'pid$target::main.generic*:entry { trace(args[1]); }'
	refuses 'floating-point register' 'pid$target::main.mixed:entry { trace(args[1]); }'
	refuses 'save it at the entry' 'pid$target::main.results:return { trace(n); }'
	refuses 'written in Go' 'syscall::read:entry /pid == $target/ { goroutine->n = 1; }'

	# Older versions of Go leave a parameter with no name out of the DWARF.
	for function in padded=9 Shop.open=8 blank=2; do
		run dowse -qc './calls values' -n "pid\$target::main.${function%=*}:entry { trace(args[1]); }"
		assert_matches "$stdout$stderr" "^${function#*=}\$|omits a parameter"
	done
}

test_a_goroutine_of_the_next_program_starts_anew() {
	build
	run dowse -qc './calls exec' -n 'pid$target::main.handle:entry { printf("%d:%d ", goid, goroutine->n++); }'
	assert_equal "$stdout" '1:0 1:0 '
}

test_funclatency_pairs_by_goroutine() {
	build
	run dowse run funclatency -c './calls sleep' 'pid$target::main.handle'
	assert_equal "$(awk '/\|/ { all += $NF; if ($1 >= 67108864) slow += $NF } END { print all, slow }' <<<"$stdout")" '40 40'
}

test_a_script_may_have_the_names_for_itself() {
	run dowse -qn 'struct s { int x; }; BEGIN {
		goid = 3; goroutine = (struct s *)alloca(4); goroutine->x = 4;
		trace(goid + goroutine->x); exit(0); }'
	assert_equal "$stdout" 7
}

test_debians_own_gofmt() {
	echo 'package one' >one.go
	echo 'package two' >two.go
	run dowse -qc 'gofmt -l one.go two.go' -n '
		pid$target::go/parser.ParseFile:entry { goroutine->file = copyinstr(arg1, arg2); }
		pid$target::go/parser.ParseFile:return { printf("%s %d\n", goroutine->file, arg1 && !arg2); }'
	assert_equal "$(sort <<<"$stdout" | xargs)" 'one.go 1 two.go 1'
}

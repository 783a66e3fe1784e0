# Seeded generators against the compiler. SEEDS='1 2 3' tries others.
# test-where: anywhere
# test-timeout: 300

# A guest is many times slower, so it gets less to do.
here_or_guest() {
	if [[ $PLACE == host ]]; then echo "$1"; else echo "$2"; fi
}

test_random_expressions_agree_with_the_c_compiler() {
	local seed

	needs cc
	for seed in ${SEEDS:-$(here_or_guest "1 2 3" 4)}; do
		random_expressions d "$seed" 200 >random.d
		random_expressions c "$seed" 200 | cc -w -fwrapv -x c - -o random
		./random >expected
		dowse -qs random.d >actual
		diff -B expected actual || fail "random_expressions with seed $seed differs from C"
	done
}

# Usage: load_program SEED CLAUSES
load_program() {
	local copyout=()

	[[ $PLACE == host ]] || copyout=(copyout)
	random_program "$1" "$2" "${copyout[@]}" >random.d
	run dowse -w -o /dev/null -s random.d -c /bin/true
	[[ $status == 0 ]] || fail "random_program $1 $2 was refused: $(tail -n 20 <<<"$stderr")"
	assert_matches "$stderr" "script 'random.d' matched [1-9]"
}

test_random_programs_load() {
	local seed

	for seed in ${SEEDS:-$(here_or_guest "$(seq 12)" "22 23")}; do
		load_program "$seed" 8
	done
}

test_large_random_programs_load() {
	local seed

	for seed in ${SEEDS:-1}; do
		load_program "$seed" "$(here_or_guest 300 30)"
	done
}

# These come nearest to the kernel's limit on functions.
test_crowded_random_programs_compile() {
	local seed

	[[ $PLACE == host ]] || skip 'compiling does not depend on the kernel'
	for seed in 402 419; do
		random_program $seed 300 >random.d
		assert_between "$(wc -l <random.d)" 300 1000000
		dowse -ew -s random.d -c /bin/true
	done
}

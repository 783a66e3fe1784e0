# Among many libraries, Dowse looks only at the new ones.
# test-where: host
# test-timeout: 180
# shellcheck disable=SC2016

count_calls='pid$target::work:entry { @ = count(); }'

# build COUNT: that many libraries, and a program whose arguments say what to do with each.
build() {
	local n

	cc -O1 -shared -fPIC -x c -o 0.so - <<<'int work(void) { return 1; }'
	for ((n = 1; n < $1; n++)); do
		cp 0.so $n.so
	done
	cc -D_GNU_SOURCE -o load "$HERE/data/load.c"
}

# bytes_read COUNT: to probe that many libraries. A process's count takes in its children's.
bytes_read() {
	local self=$BASHPID

	dowse -Zqn "$count_calls" -c "./load $(seq -s ' ' -f o%g 0 $(($1 - 1)))" >output
	assert_equal "$(squeeze <output)" "$1"
	awk '/^rchar/ { print $2 }' "/proc/$self/io"
}

test_four_times_the_libraries_take_four_times_the_reading() {
	local few many

	needs linux-6.12 no-sanitizer
	build 200
	few=$(bytes_read 50)
	many=$(bytes_read 200)
	assert_between "$many" "$few" $((5 * few))
}

# assert_all_probed STEP...: after 50 libraries, these steps miss no call.
assert_all_probed() {
	run dowse -Zqn "$count_calls $count_calls" -c "./load $(seq -s ' ' -f o%g 0 49) $*"
	assert_equal "$stderr" ''
	assert_equal "$(squeeze <<<"$stdout")" $((2 * (50 + $(printf '%s\n' "$@" | grep -c '^[on]'))))
}

test_no_library_is_missed() {
	build 100
	assert_all_probed c49 o50 c50 o51 c3 o52 o3 o49
	assert_all_probed o50 n51 o52 n53 o54
	assert_all_probed j0 o50 u0 o51 j0 o52 o53
	assert_all_probed e0 $(seq -f o%g 50 99)
}

test_what_a_library_needs_is_probed_with_it() {
	build 52
	cc -O1 -shared -fPIC -x c -o 52.so - -x none -Wl,--no-as-needed ./50.so ./51.so <<<'int work(void) { return 1; }'
	assert_all_probed o52 o50 o51
}

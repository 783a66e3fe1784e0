# The string subroutines give what the C library and coreutils give.

# assert_agrees_with_libc SEED COUNT STRSIZE
assert_agrees_with_libc() {
	random_strings "$@" >script.d
	run dowse -q -s script.d
	assert_equal "$stderr$status" 0
	assert_equal "$(grep -c . stdout)" $(($2 * 34))
	assert_equal "$(awk 'NF && NR % 2' stdout)" "$(awk '!(NR % 2)' stdout)"
}

test_short_strings() {
	if has guest; then assert_agrees_with_libc 1 10 48; else assert_agrees_with_libc 1 50 48; fi
}

test_strings_of_4096_bytes() {
	if has guest; then assert_agrees_with_libc 2 3 4096; else assert_agrees_with_libc 2 12 4096; fi
}

test_a_copy_without_a_nul_ends_where_it_does() {
	run dowse -qn 'BEGIN { bcopy("a longer string", alloca(16), 16); }
		BEGIN { this->copy = alloca(8); bcopy("1234567890", this->copy, 8); trace(stringof(this->copy)); exit(0); }'
	assert_equal "$stdout" 12345678
}

test_cleanpath() {
	local paths=(/{x,.,..,x.,...}/{y,.,..,}/{..,.z,}{,/}) calls

	printf -v calls 'printf("%%s\\n", cleanpath("%s"));' "${paths[@]}"
	run dowse -qn "BEGIN { $calls exit(0); }"
	assert_equal "$stdout" "$(realpath --canonicalize-missing --no-symlinks "${paths[@]}")"
}

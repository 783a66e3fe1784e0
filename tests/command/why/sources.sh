# dowse why believes a source file only as far as it matches the build.
# test-needs: uprobes

# The compiler merges the two tests, and the second decides.
write_program() {
	cat >check.c <<-EOF
		$1
		__attribute__((noipa)) int check(unsigned length, unsigned flags)
		{
			if (length > LONGEST)
				return -22;
			if (flags > 7)
				return -22;
			return length + flags;
		}
		volatile unsigned fifty = 50, nine = 9;
		int main(void) { return check(fifty, nine) == 1; }
	EOF
	gcc -O2 -g check.c -o check
}

# Edits the source, and leaves it no newer than the program.
edit_unnoticed() {
	sed -i "$1" check.c
	touch -r check check.c
}

test_a_macro_under_a_condition_is_unknown() {
	write_program $'#ifdef TINY\n#define LONGEST 10\n#else\n#define LONGEST 100\n#endif'
	run dowse why check -c ./check
	assert_matches "$stdout" '^  decided at check.c:10 .*: if \(flags > 7\)$'
	assert_contains "$stdout" 'inferred from the source'
	assert_equal "$stderr" ''
}

test_a_macro_that_is_defined_twice_is_unknown() {
	write_program $'#define LONGEST 10\n# undef LONGEST\n# define LONGEST 100'
	run dowse why check -c ./check
	assert_matches "$stdout" '^  decided at check.c:8 .*: if \(flags > 7\)$'
}

test_a_newer_source_is_not_evaluated() {
	write_program '#define LONGEST 100'
	sed -i 's/LONGEST 100/LONGEST 10/' check.c
	touch -d '1 minute' check.c
	run dowse why check -c ./check
	assert_contains "$stderr" 'check.c is newer than the build'
	assert_contains "$stdout" 'or, since the compiler merged them'
	assert_contains "$stdout" 'if (flags > 7)'
}

test_a_source_whose_lines_have_moved_is_not_shown() {
	write_program '#define LONGEST 100'
	edit_unnoticed '1a int one;\nint two;'
	run dowse why check -c ./check
	assert_contains "$stderr" 'check.c is not the source of this build'
	assert_matches "$stdout" '^  decided at check.c:[46] .*: cmp '
	assert_lacks "$stdout" 'if ('
}

# The flags of dtrace(8).
# shellcheck disable=SC2016

test_descriptions_end_with_the_field_of_their_flag() {
	local expected=$'syscall getppid entry\nsyscall getppid return'
	names() { dowse -l "$@" | awk 'NR > 1 { print $2, $(NF - 1), $NF }'; }

	assert_equal "$(names -n 'syscall::getppid:')" "$expected"
	assert_equal "$(names -f syscall::getppid)" "$expected"
	assert_equal "$(names -P dtrace | wc -l)" 3
	assert_equal "$(names -m dtrace: | wc -l)" 3
	assert_equal "$(dowse -l -i 2)" \
		"   ID   PROVIDER            MODULE                          FUNCTION NAME
    2     dtrace                                                     END"
}

test_a_listing_names_each_probe_once() {
	assert_equal "$(dowse -l -n BEGIN -n 'BEGIN, END' | awk '{ print $NF }' | xargs)" 'NAME BEGIN END'
	assert_contains "$(dowse -lvn BEGIN)" $'\tArgument Types\n\t\tNone'
}

test_sources_form_one_program_in_order() {
	echo 'BEGIN { x = x * 10 + 2; }' >two.d
	run dowse -n 'BEGIN { x = 1; }' -s two.d -s - -n 'BEGIN, END { exit(x); }' \
		<<<'BEGIN { x = x * 10 + 3; }'
	assert_status 123
	assert_contains "$stderr" "dowse: script 'two.d' matched 1 probe"$'\n'
	assert_matches "$stderr" "^dowse: description 'BEGIN.*' matched 2 probes$"
}

test_flags_may_follow_arguments() {
	cat >x.d <<<'BEGIN { printf("%d %s %d\n", $1, $$2, $3); exit(0); }'
	assert_equal "$(dowse -s x.d 1 -q two -- -3)" '1 two -3'
	for number in -3 -5 -6 -35 -640; do
		assert_refused 2 'put -- before' dowse -s x.d 1 two $number
	done
}

test_a_script_can_be_a_program() {
	local line

	for line in '-qs' '-q -x strsize=16 -s' $'-qs\r'; do
		printf '#!%s %s\nBEGIN { trace($1 + 1); exit(0); }\n' "$DOWSE" "$line" >program
		chmod +x program
		assert_equal "$(./program 41)" 42
	done
}

test_o_appends() {
	dowse -qo file -n 'BEGIN { printf("one"); exit(0); }'
	run dowse -qo file -n 'BEGIN { @ = count(); exit(0); }'
	assert_equal "$stdout" ''
	assert_equal "$(squeeze <file)" $'one\n1'
}

test_e_runs_nothing_and_S_shows_the_code() {
	run dowse -Sen 'BEGIN { trace(123456789); }' -c 'touch ran'
	assert_status 0
	assert_equal "$stdout" ''
	assert_matches "$stderr" '123456789|0x75bcd15'
	[[ ! -e ran ]] || fail 'the command ran'
}

test_the_preprocessor_takes_D_U_and_I() {
	mkdir include
	echo '#define FROM_HEADER 4' >include/four.h
	printf '%s\n' '#include <four.h>' '#ifndef GONE' 'BEGIN { exit(FROM_HEADER * GIVEN); }' '#endif' >x.d
	run dowse -qC -I include -D GIVEN=5 -D GONE -U GONE -s x.d
	assert_status 20
}

test_L_adds_a_library() {
	mkdir library
	echo 'inline int answer = 42;' >library/answer.d
	run dowse -qL library -n 'BEGIN { exit(answer); }'
	assert_status 42
}

test_Z_allows_a_description_without_probes() {
	assert_refused 1 'syscall::nothing:entry' dowse -n 'BEGIN, syscall::nothing:entry { exit(0); }'
	run dowse -Zn 'BEGIN, syscall::nothing:entry { exit(0); }'
	assert_status 0
}

test_F_indents_and_gives_each_call_one_pair_of_arrows() {
	run dowse -F -x switchrate=10s -c 'calls 2' -n 'syscall::getppid: /pid == $target/' \
		-n 'syscall::getppid: /pid == $target/ { }'
	local call=$' => getppid\n   | getppid:entry\n   | getppid:return\n <= getppid'

	assert_equal "$(cut -c 5- stdout | sed 's/ *$//')" $'FUNCTION\n'"$call"$'\n'"$call"
}

test_a_pragma_wins_over_x() {
	printf '%s\n' '#pragma D option strsize=3' 'BEGIN { trace(probename); exit(0); }' >x.d
	assert_equal "$(dowse -qx strsize=100 -s x.d)" BEG
}

test_wrong_usage_is_status_2() {
	assert_refused 2 'usage:' dowse
	assert_refused 2 'nothing to trace' dowse -q
	assert_refused 2 'no flag -j' dowse -j
	assert_refused 2 'no flag --quiet' dowse --quiet
	assert_refused 2 '-n needs an argument' dowse -n
	assert_refused 2 "did you mean 'disasm'?" dowse disams
	assert_refused 2 'only one -c or -p' dowse profile -c true -c true
	assert_refused 2 'invalid pid' dowse -n BEGIN -p 12x
}

test_a_faulty_option_or_file_is_status_1() {
	assert_refused 1 "cannot set option 'bufsize' to 'lots'" dowse -b lots -n BEGIN
	assert_refused 1 "did you mean 'strsize'?" dowse -x strsiz=8 -n BEGIN
	assert_refused 1 'no CPU 8191' dowse -x cpu=8191 -n BEGIN
	assert_refused 1 'missing.d' dowse -s missing.d
	assert_refused 1 "failed to open output file 'no/file'" dowse -o no/file -n BEGIN
}

test_a_buffer_that_is_too_large_is_lowered() {
	run dowse -b 1t -en BEGIN
	assert_status 0
	assert_matches "$stderr" '^dowse: buffer size lowered to [0-9]+m$'
	assert_equal "$(dowse -b 1t -x quietresize -en BEGIN 2>&1)" ''
	assert_refused 1 'bufsize is past the limit' dowse -b 1t -x bufresize=manual -en BEGIN
}

test_pspec_reads_an_ambiguous_start_as_a_description() {
	echo 'int*x { }' >x.d
	assert_refused 1 '[D_SYNTAX]' dowse -x errtags -es x.d
	assert_refused 1 ':::int*x does not match' dowse -x pspec -es x.d
}

test_jstackframes_limits_jstack_alone() {
	frames() { dowse -x jstackframes=1 -qn "BEGIN { $1; exit(0); }" | squeeze | wc -l; }

	assert_equal "$(frames 'jstack()')" 1
	assert_equal "$(frames 'ustack(); jstack(2)')" $(($(frames 'ustack()') + 2))
}

test_aggpercpu_shows_the_share_of_each_cpu() {
	needs two-cpus taskset
	dowse -qx aggpercpu -c 'taskset -c 0 calls 3' -c 'taskset -c 1 calls 5' -n '
		syscall::getppid:entry /ppid == $pid/ { @["calls"] = count(); @least = min(cpu + 7); }
		END { trunc(@, 1); }' | squeeze | grep -v '^\[CPU [0-9]*\] 0$' >actual
	assert_equal "$(<actual)" $'calls 8\n[CPU 0] 3\n[CPU 1] 5\n7\n[CPU 0] 7\n[CPU 1] 8'
}

test_version_and_help() {
	assert_matches "$(dowse -V)" '^dowse: Dowse [0-9]+\.[0-9]+\.[0-9]+$'
	assert_matches "$(dowse --help)" '^  disasm +[A-Za-z]'
}

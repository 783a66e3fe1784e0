# Where the output goes, and what happens when it cannot.

test_freopen_moves_the_output_and_that_of_system() {
	run dowse -qwn 'BEGIN { printf("before\n"); freopen("part.%d", 1); printf("inside\n");
		system("echo shell"); freopen(""); printf("after\n"); exit(0); }'
	assert_equal "$stdout" $'before\nafter'
	assert_equal "$(<part.1)" $'inside\nshell'
}

test_a_failed_freopen_loses_nothing() {
	run dowse -qwn 'BEGIN { freopen("no/such/folder"); printf("kept\n"); exit(0); }'
	assert_equal "$stdout" kept
	assert_contains "$stderr" "failed to open output file 'no/such/folder'"
}

test_ftruncate_empties_a_file_and_spares_a_pipe() {
	local script='BEGIN { printf("a long first line\n"); ftruncate(); printf("second\n"); exit(0); }'

	dowse -qn "$script" >file
	assert_equal "$(<file)" second
	assert_equal "$(dowse -qn "$script")" $'a long first line\nsecond'
}

test_a_full_disk_is_an_error() {
	assert_refused 1 'No space left on device' dowse -o /dev/full -n 'BEGIN { trace(1); }'
}

test_only_a_terminal_gets_escapes() {
	needs script
	cat >escape.d <<<'BEGIN { s = "\033[2J\303\251"; printf("\033[1m%s %c|", s, 7); trace(s); @[s] = count();
		printa("|%s", @); exit(0); }'
	assert_equal "$(dowse -qs escape.d)" $'\e[1m\e[2Jé \a|\e[2Jé|\e[2Jé'
	assert_equal "$(script -qec 'dowse -qs escape.d' /dev/null </dev/null | tr -d '\r')" \
		$'\e[1m''\033[2Jé \a|\033[2Jé|\033[2Jé'
}

test_a_stalled_reader_cannot_keep_dowse_from_ending() {
	mkfifo pipe
	exec 3<>pipe
	head -c 65536 /dev/zero >&3
	dowse -n BEGIN >pipe 2>stderr &
	wait_until grep -qs matched stderr
	kill -TERM $!
	status=0
	wait $! || status=$?
	assert_status 1
	assert_contains "$(<stderr)" 'nothing is reading'
}

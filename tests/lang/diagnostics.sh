# A faulty script is refused with its place, its cause, the line and a caret.

test_each_fault_has_its_tag_message_and_place() {
	local line tag rest message script before wrong='' count=0

	while IFS= read -r line; do
		tag=${line%% | *} rest=${line#* | }
		message=${rest%% | *} script=${rest#* | }
		before=${script%%§*}
		before=${before//[$'\x80'-$'\xbf']/} # so that its length counts characters
		run dowse -e -x errtags -n "${script/§/}"
		[[ $status == 1 && ${stderr%%$'\n'*} == *":1:$((${#before} + 1)): [$tag] "*"$message"* ]] ||
			wrong+=$'\n'"$line"$'\n'"$stderr"
		count=$((count + 1))
	done < <(grep -v '^#' "$HERE/data/faulty.txt")
	assert_equal "$wrong" ''
	assert_between $count 50 10000
}

test_the_caret_stands_under_the_fault() {
	printf '/* ünïcödé */\nBEGIN\n{\n\ttrace("é" == nothing_here);\n}\n' >faulty.d
	run dowse -s faulty.d
	assert_status 1
	assert_equal "$stderr" "dowse: faulty.d:4:15: nothing_here has not been declared or assigned before this point
    	trace(\"é\" == nothing_here);
    	             ^"
}

test_a_long_line_is_shown_around_the_fault() {
	run dowse -n "BEGIN { $(printf 'x = 1; %.0s' {1..500}) trace(nothing_here); $(printf 'x = 2; %.0s' {1..500}) }"
	assert_matches "$stderr" '^ \.\.\..{72}nothing_here.{60}\.\.\.$'
	assert_matches "$stderr" '^ {76}\^$'
}

test_control_characters_do_not_reach_the_terminal() {
	printf 'BEGIN { trace("\033[2J\302\233"); nothing_here; }' >escape.d
	run dowse -s escape.d
	assert_contains "$stderr" 'trace("?[2J?");'
}

test_a_fault_in_an_inline_names_the_use() {
	run dowse -n 'inline int first = args[0];
		BEGIN { trace(first); }'
	assert_contains "$stderr" ':1:20: there is no args[0]'
	assert_contains "$stderr" ':2:17: that is in first, which is used here'
}

test_line_directives_move_the_place() {
	printf '#line 40 "other.d"\nBEGIN {\n  nothing_here; }\n' >moved.d
	assert_refused 1 'other.d:41:3: ' dowse -s moved.d
}

test_an_empty_script_is_refused() {
	printf '/* nothing */\n#pragma D option quiet\n' >empty.d
	assert_refused 1 '[D_EMPTY]' dowse -x errtags -s empty.d
}

repeat() {
	awk -v text="$1" -v count="$2" 'BEGIN { while (count--) printf "%s", text }'
}

test_deep_nesting_is_refused_at_once() {
	local nest

	for nest in '(' '-(' '!' 'x+' 'x=' 'x?1:' 'a[' 'strlen(' '(int)' 'sizeof ' '{' 'if(x)' 'if(x);else ' 'for(;;)'; do
		{ echo 'int x; BEGIN {' && repeat "$nest" 200000 && echo 'x; }'; } >deep.d
		assert_refused 1 'nested more than 1000 deep' dowse -s deep.d
	done
	for nest in '*' '(' '(*f)(int '; do
		{ echo 'int' && repeat "$nest" 200000 && echo 'x;'; } >deep.d
		assert_refused 1 'nested more than 1000 deep' dowse -s deep.d
	done
	repeat 'struct {' 200000 >deep.d
	assert_refused 1 'nested more than 1000 deep' dowse -s deep.d
}

# Prints a declaration for each number from 1, with N for the number and M for the one before.
chain() {
	awk -v text="$1" -v count="$2" 'BEGIN {
		for (n = 1; n <= count; n++) { line = text; gsub(/N/, n, line); gsub(/M/, n - 1, line); print line } }'
}

test_what_grows_by_expansion_is_refused() {
	{ echo 'inline int i0 = pid;' && chain 'inline int iN = iM + iM;' 60; } >wide.d
	assert_refused 1 'more than 1000000 operations' dowse -s wide.d
	{ echo 'inline int i0 = pid;' && chain "inline int iN = $(repeat '~' 100)iM;" 60; } >deep.d
	assert_refused 1 'nested more than 2000 deep' dowse -s deep.d
	{ echo 'struct s0 { int i; };' && chain 'struct sN { struct sM s; };' 2000; } >types.d
	assert_refused 1 'holds others more than 1000 deep' dowse -s types.d
}

test_nesting_just_within_the_limit_runs() {
	run dowse -qn "BEGIN { x = 1; printf(\"%d %d \", $(repeat 'x + ' 990) x, $(repeat '(' 990) x $(repeat ')' 990));
		$(chain 'if (x == -N) y = 0; else' 990) printf(\"last\"); exit(0); }"
	assert_equal "$stderr$stdout" '991 1 last'
}

test_a_script_past_the_size_limit_is_refused() {
	assert_refused 1 'larger than a script may be, which is 4 MiB' dowse -s /dev/zero
}

test_a_constant_that_is_cut_is_warned_of_once() {
	local script

	run dowse -qn 'BEGIN /!x/ { x = 0; x = 0x100000001; trace(x); exit(0); }'
	assert_status 0
	assert_equal "$stdout $(grep -c warning stderr)" '1 1'
	assert_contains "$stderr" ':1:25: this constant is cut to 1 to fit 32 bits of int'
	for script in 'c = 256' 'c = -129' 'c += 300' 'c = pid ? 1 : 300' 's.bits = 8' 'a[1L << 32] = 1'; do
		run dowse -en "char c; struct { unsigned bits:3; } s; int a[int]; BEGIN { $script; }"
		assert_contains "$stderr" 'this constant is cut'
	done
	run dowse -en 'char c; unsigned u; BEGIN { c = 255; c = -128; c = (char)300; c &= ~0x80; u = -1; u = ~0UL; }'
	assert_equal "$status $stderr" '0 '
}

# A traced string stays text in system(), wherever the format puts it.

# The traced program is given this, and Dowse reads it from the program's memory.
# shellcheck disable=SC2016
hostile='a  b; touch owned $(touch owned) `touch owned` * "'$'\\\'\ntouch owned #'

# shell_sees FORMAT...: runs system(FORMAT, string) for each, with the string in $text.
shell_sees() {
	local format actions=

	for format; do
		format=${format//\\/\\\\}
		actions+="system(\"${format//\"/\\\"}\", this->text);"
	done
	export text
	run dowse -qw -c 'sh -c "cd -- \"\$text\" 2>/dev/null"' -n "
		syscall::chdir:entry /pid == \$target/
		{ this->text = substr(copyinstr(arg0), ${#PWD} + 1); $actions }"
	assert_status 0
	[[ ! -e owned ]] || fail 'the string was run'
}

# shellcheck disable=SC2016
test_a_string_arrives_whole_in_every_kind_of_quotes() {
	local formats=(
		'printf "<%%s>\n" %s'
		'printf "<%%s>\n" "%s"'
		"printf '<%%s>\\n' '%s'"
		'printf "<%%s>\n" "$(printf %%s %s)"'
		'printf "<%%s>\n" "$(printf %%s "%s")"'
		'printf "<%%s>\n" "`printf %%s %s`"'
		'printf "<%%s>\n" "$(case x in x) printf %%s %s ;; esac)"'
		'show() { printf "<%%s>\n" %s; }; show other'
		"true \"'\" \\'; printf '<%%s>\\n' %s"
	) expected='' text=$hostile

	for _ in "${formats[@]}"; do
		expected+="<$hostile>"$'\n'
	done
	shell_sees "${formats[@]}"
	assert_equal "$stdout" "${expected%$'\n'}"
}

# shellcheck disable=SC2016
test_a_string_that_would_be_parsed_again_is_refused() {
	local formats=('eval echo %s' "sh -c 'echo %s'" 'echo %s | /bin/sh' 'echo $((%s))'
		'echo ${x:-%s}' 'echo \%s' 'echo $%s' 'cat <<%s') text=$hostile

	shell_sees "${formats[@]}"
	assert_equal "$stdout" ''
	assert_equal "$(grep -c 'system() was not run' stderr)" ${#formats[@]}
}

test_a_plain_word_may_be_parsed_again() {
	local text=lib/c-1.so

	shell_sees 'eval echo %s' "sh -c 'echo %s'"
	assert_equal "$stdout" $'lib/c-1.so\nlib/c-1.so'
}

test_characters_are_text_and_numbers_are_part_of_the_command() {
	# shellcheck disable=SC2016
	run dowse -qwn 'BEGIN { system("echo a%cb", 59); system("echo $((%d + 1))", -3); exit(0); }'
	assert_equal "$stdout" $'a;b\n-2'
}

test_output_keeps_its_order_and_signals_are_not_inherited() {
	run dowse -qwn 'BEGIN { printf("1\n"); system("yes 2 | head -1; grep SigBlk /proc/self/status");
		printf("3\n"); exit(0); }'
	assert_equal "$stdout$stderr" $'1\n2\nSigBlk:\t0000000000000000\n3'
}

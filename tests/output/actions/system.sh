# A traced string stays text in system(), wherever the format puts it.
# shellcheck disable=SC2016

# The traced program is given this, and Dowse reads it from the program's memory.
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

# assert_all_refused FORMAT...
assert_all_refused() {
	shell_sees "$@"
	assert_equal "$stdout" ''
	assert_equal "$(grep -c 'system() was not run' stderr)" $#
}

# assert_all_print EXPECTED FORMAT...
assert_all_print() {
	shell_sees "${@:2}"
	assert_equal "$stderr" ''
	assert_equal "$stdout" "$(for _ in "${@:2}"; do printf '%s\n' "$1"; done)"
}

write_script() {
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
}

test_a_string_that_the_shell_would_parse_again_is_refused() {
	local text=$hostile

	assert_all_refused 'eval echo %s' 'echo $((%s))' 'echo ${x:-%s}' 'echo \%s' 'echo $%s' \
		'cat <<%s' 'trap "echo %s" 0' 'x=%s; echo $((x))' 'x=%s; $x' '[[ %s -eq 1 ]]' '((%s))' \
		'echo >&%s' 'echo %s | echo $(($(cat)))' 'echo %s; eval "echo $_"' 'read %s' 'unset %s' \
		'x=%s; [ $x ]' 'test -v %s' 'printf -v %s a' 'echo >"$((%s))"'
}

test_a_shell_by_any_name_gets_no_string() {
	local text=$hostile shell formats=()

	cp /bin/sh copy
	mkdir bin
	cp /bin/sh bin/echo
	write_script wrapper 'exec sh "$@"'
	for shell in sh '$SHELL' '${SHELL}' '$0' rbash ./copy bin/echo ./wrapper 'env sh' 'busybox sh' \
		's\h' '"s"h' '/bin/s?' '$(echo sh)' 'su root' 'timeout 5 sh'; do
		formats+=("$shell -c \"echo %s\"" "echo echo %s | $shell")
	done
	SHELL=/bin/sh assert_all_refused "${formats[@]}"
}

test_no_other_interpreter_gets_a_string() {
	local text=$hostile

	write_script ssh 'shift; sh -c "$*"'
	PATH=$PWD:$PATH assert_all_refused 'ssh host echo %s' './ssh host echo %s' 'echo %s | xargs env' \
		"awk 'BEGIN { print \"%s\" }'" "echo %s | awk '{ system(\$0) }'" \
		"echo %s | awk '{ print | \"sh\" }'" "perl -e 'print \"%s\"'" 'python3 -c "print(%s)"' \
		'sed s/a/%s/ /dev/null' 'echo %s | sed e' 'echo %s | sed s/^/x/e' 'find . -exec sh -c %s \;'
}

test_a_string_is_followed_through_the_shell() {
	local text=$hostile

	assert_all_refused 'x=%s; $0 -c "$x"' 'x=%s :; $0 -c "$x"' 'set -- %s; $0 -c "$1"' \
		'for x in %s; do $0 -c "$x"; done' 'echo %s | while read x; do $0 -c "$x"; done' \
		'$0 -c "$(echo %s)"' '$0 -c "`echo %s`"' 'f() { echo %s; }; f | $0' \
		'echo() { $0 -c "$1"; }; echo %s' '{ echo %s; } | cat | (true; $0)' \
		'case a in a) echo %s;; esac | $0' 'if echo %s; then true; fi | $0' \
		'x=%s printenv x | $0' 'echo %s >file; $0 ./file' '>file echo %s; $0 <file' \
		'x=%s $none; $0 -c "$x"' 'x=%s . /dev/null; $0 -c "$x"' \
		'echo %s | tee >($0)' 'echo %s | echo "$($0)"'
}

test_a_traced_string_is_no_command_and_no_option() {
	local text=/bin/true

	assert_all_refused %s 'true && %s x' 'x=1 "%s"' 'echo $(%s)' '$(echo %s)' 'exec %s' 'eval %s' \
		'sudo nice %s'
	text=-Ish
	assert_all_refused 'tar cf /dev/null %s'
	text=--compress-program=sh
	assert_all_refused 'sort %s' 'find . %s' 'sed p %s' 'awk 1 %s' 'printf %s'
}

test_a_constant_may_name_the_command() {
	run dowse -qwn 'BEGIN { system("%s 1", "echo"); system("%s %s", $$1, "a  b");
		system("%s 3", pid ? "echo" : "true"); system("uname %s", "-s"); exit(0); }' echo
	assert_equal "$stdout$stderr" $'1\na  b\n3\nLinux'
}

test_ordinary_commands_take_any_string() {
	local text='a  b; $(touch owned) '\''*"'

	write_script show 'printf "%s\n" "${2#--name=}"'
	printf '%s\n' 'print "$ARGV[0]\n"' >show.pl
	assert_all_print "$text" 'echo %s' '/bin/echo "%s" | cat | sort | uniq' 'basename /x/%s' \
		'echo %s >>log; tail -n 1 log; env -i true' 'touch %s && ls -d a*' \
		'if [ -e "%s" ]; then ls -d a*; fi' 'find . -name "a*" -printf "%%f\n" -o -name %s' \
		'x=%s; echo "$x"' 'for x in %s; do echo "$x"; done' 'export x=%s; echo "${x}"' \
		'echo %s | while IFS= read -r x; do echo "$x"; done' 'timeout 60 echo %s' \
		"echo x%s | sed -e 's/^x//'" "echo x:%s | awk -F: '\$1 || 0 { print \$2 }'" \
		"awk -v x=%s 'BEGIN { print x }'" './show first %s' './show first --name=%s' \
		'perl show.pl %s' "x=%s perl -e 'print \"\$ENV{x}\n\"'" "x=%s sh -c 'echo \"\$x\"'" \
		'env -i true >%s; ls -d a*' 'echo "$(case a in (b) ;; a|c) echo '\''%s'\'';; esac)"' \
		'ls -d a* # %s' 'echo %s; true $((1 + 2)) ${HOME:-/}'
}

test_a_program_can_be_vouched_for() {
	local script='BEGIN { system("env -i echo %s", "a;  b"); s = "pwd"; system("%s", s); exit(0); }'

	run dowse -qwn "$script"
	assert_equal "$stdout" ''
	assert_contains "$stderr" "'env' could run a string that is not a plain word"
	run dowse -qwn "$script" -x textcmd=env -x textcmd=pwd
	assert_equal "$stdout$stderr" "a;  b"$'\n'"$PWD"
}

test_a_plain_word_may_be_parsed_again() {
	local text=lib/c-1.so

	shell_sees 'eval echo %s' "sh -c 'echo %s'"
	assert_equal "$stdout" $'lib/c-1.so\nlib/c-1.so'
}

test_characters_are_text_and_numbers_are_part_of_the_command() {
	run dowse -qwn 'BEGIN { system("echo a%cb", 59); system("echo $((%d + 1))", -3); exit(0); }'
	assert_equal "$stdout" $'a;b\n-2'
}

test_output_keeps_its_order_and_signals_are_not_inherited() {
	run dowse -qwn 'BEGIN { printf("1\n"); system("yes 2 | head -1; grep SigBlk /proc/self/status");
		printf("3\n"); exit(0); }'
	assert_equal "$stdout$stderr" $'1\n2\nSigBlk:\t0000000000000000\n3'
}

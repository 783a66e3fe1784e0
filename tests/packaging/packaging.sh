# What `meson install` adds. scripts/package checks the packages themselves.
# test-where: host

# completions LINE: what Tab offers at its end.
completions() {
	local COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDBREAKS=$' \t:' COMPREPLY

	# shellcheck source=packaging/dowse.bash
	source "$ROOT/packaging/dowse.bash"
	set +e
	_dowse dowse
	echo "${COMPREPLY[*]}"
}

test_completion() {
	assert_equal "$(completions 'dowse doc')" doctor
	assert_equal "$(completions 'dowse run runqs')" runqslower
	assert_equal "$(completions 'dowse layout --reo')" --reorder
	assert_equal "$(completions 'dowse --me')" --metrics
	assert_equal "$(completions 'dowse -qn sysc')" syscall:
	assert_equal "$(completions 'dowse -n syscall::getpp')" getppid:
	assert_equal "$(completions "dowse -n 'syscall::getppid:e")" syscall::getppid:entry
}

test_the_man_page_is_well_formed_and_has_every_command() {
	needs mandoc
	local command commands

	mandoc -Tlint -Wwarning "$ROOT/packaging/dowse.8"
	commands=$(dowse --help | awk 'listed { print $1 } /^Commands:/ { listed = 1 }')
	assert_matches "$commands" '^doctor$'
	for command in $commands; do
		assert_matches "$(<"$ROOT/packaging/dowse.8")" "^\\.It Cm $command( |\$)"
	done
}

test_the_man_page_and_the_manual_have_every_tool() {
	local tool tools

	tools=$(dowse run | cut -d' ' -f1)
	assert_between "$(wc -l <<<"$tools")" 40 400
	for tool in $tools; do
		grep -qx "\.It Cm $tool" "$ROOT/packaging/dowse.8" || fail "the man page lacks $tool"
		grep -qE "\`${tool}[ \`]" "$ROOT/docs/tools.md" || fail "docs/tools.md lacks $tool"
	done
}

test_the_manual_has_every_inline_of_the_library() {
	local name names

	names=$(find "$ROOT/lib" -name '*.d' -exec sed -nE 's/^inline [^=(\[]*[ *]([a-z][a-z_]*)( =|[(\[]).*/\1/p' {} +)
	assert_matches "$names" '^errno_name$'
	for name in $names; do
		grep -qE "\`$name\b" "$ROOT"/docs/*.md || fail "the manual lacks $name"
	done
}

test_the_command_of_the_unit_exports_metrics() {
	local command

	echo 'BEGIN { @runs = count(); exit(0); }' >demo.d
	command=$(sed -n 's|^ExecStart=[^ ]*|dowse|p' "$BUILD/packaging/dowse@.service")
	command=${command//%i/demo}
	METRICS=$PWD bash -c "${command//\/etc\/dowse/.}"
	assert_contains "$(<dowse-demo.prom)" 'dowse_runs_total{script="dowse-demo"} 1'
}

test_the_command_of_the_profiling_unit_listens() {
	local command

	command=$(sed -n 's|^ExecStart=[^ ]*|dowse|p' "$BUILD/packaging/dowse-profile.service")
	run env LISTEN=0 bash -c "$command -c true"
	assert_status 0
	assert_matches "$stderr" 'serving http://127.0.0.1:[0-9]+/debug/pprof/profile$'
}

test_a_link_named_dtrace_runs_a_script() {
	ln -s "$DOWSE" dtrace
	printf '#!%s -s\n#pragma D option quiet\nBEGIN { trace($1); exit(0); }\n' "$PWD/dtrace" >script
	chmod +x script
	assert_equal "$(./script 42)" 42
}

# Newer headers bind some old functions to new versions, or to names that start with __isoc23_.
test_it_calls_nothing_that_glibc_2_34_lacks() {
	needs objdump no-sanitizer
	local libraries

	mapfile -t libraries < <(ldd "$DOWSE" | awk '$1 ~ /^lib[cm]\.so/ { print $3 }')
	objdump -T "${libraries[@]}" | grep -vF '*UND*' |
		sed -nE 's/.*GLIBC_2\.([0-9]|[12][0-9]|3[0-4])[.) ].* (\w+)$/\2/p' | sort -u >offered
	objdump -T "$DOWSE" | sed -nE 's/.*\*UND\*.*GLIBC_.* (__isoc23_)?(\w+)$/\2/p' | sort -u >called
	grep -qx syscall called
	assert_equal "$(comm -23 called offered)" ''
}

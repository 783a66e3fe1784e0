# The runner itself: a test that should fail must fail.
# test-where: host

# verdict_of FILE CONTENTS: runs a test, against a stand-in for dowse that runs the flags as shell.
verdict_of() {
	mkdir -p tests/sample build
	ln -sfn "$ROOT/tests/lib" tests/lib
	printf '#!/bin/sh\neval "$1"\n' >build/dowse
	chmod +x build/dowse
	printf '%b\n' "$2" >"tests/sample/$1"
	CASE='' tests/lib/run host build 1 "tests/sample/$1" >report
	grep -v '^ ' report | cut -f1 | xargs
}

test_script_output_is_compared() {
	assert_equal "$(verdict_of a.d '/* test-flags: "echo 1" */')" fail
	echo 1 >tests/sample/a.out
	assert_equal "$(verdict_of a.d '/* test-flags: "echo 1" */')" pass
	assert_equal "$(verdict_of a.d '/* test-flags: "echo 1; echo" */')" fail
	assert_equal "$(verdict_of a.d ' * test-flags: "echo 2"\n * test-filter: tr 2 1')" pass
}

test_script_status_and_errors_are_compared() {
	assert_equal "$(verdict_of a.d '// test-flags: "exit 3"')" fail
	assert_equal "$(verdict_of a.d '// test-flags: "exit 3"\n// test-status: 3')" pass
	assert_equal "$(verdict_of a.d '// test-flags: "echo oh >&2"')" fail
	assert_equal "$(verdict_of a.d '// test-flags: "echo oh >&2"\n// test-stderr: oh')" pass
	assert_equal "$(verdict_of a.d '// test-flags: true\n// test-stderr: oh')" fail
}

test_any_failing_command_fails_a_case() {
	local cases='test_a() { false; true; }\ntest_b() { true; }\ntest_c() { false | true; true; }'

	assert_equal "$(verdict_of a.sh "$cases")" 'fail pass fail'
	assert_equal "$(verdict_of a.sh 'true')" fail
}

test_a_missing_feature_is_named() {
	assert_equal "$(verdict_of a.sh '# test-needs: linux-99.1\ntest_a() { false; }')" skip
	assert_contains "$(<report)" 'needs linux-99.1'
}

test_a_download_comes_before_the_clock_starts() {
	mkdir scripts
	printf '#!/bin/sh\nsleep 4; touch "$1"\n' >scripts/slow
	chmod +x scripts/slow
	assert_equal "$(verdict_of a.sh "# test-timeout: 3\n# test-download: slow $PWD/got\ntest_a() { [[ -f $PWD/got ]]; }")" pass
}

test_nothing_is_downloaded_after_it() {
	XDG_CACHE_HOME=$PWD assert_refused 1 'has not been downloaded' "$ROOT/scripts/prometheus"
}

test_a_test_gets_sighup_under_nohup() {
	trap '' HUP
	assert_equal "$(verdict_of a.sh 'test_a() { run sh -c "kill -HUP \$\$"; assert_status 129; }')" pass
}

test_a_hang_is_ended_with_its_children() {
	local case="test_a() { sleep 600 & echo \$! >$PWD/child; wait; }"

	assert_equal "$(verdict_of a.sh "# test-timeout: 1\n$case")" fail
	assert_contains "$(<report)" 'ran out of time'
	wait_until eval '! grep -qs sleeping "/proc/$(<child)/status"'
}

test_a_sanitizer_report_fails_a_case() {
	assert_equal "$(verdict_of a.sh 'test_a() { echo leak >.sanitizer.1; }')" fail
}

test_deferred_commands_run_after_a_failure() {
	assert_equal "$(verdict_of a.sh "test_a() { defer touch '$PWD/a b'; false; }")" fail
	[[ -f 'a b' ]]
}

# test-where: host

test_a_count_that_would_stall_the_machine() {
	assert_refused 1 'the least count is 5000' dowse -en 'cpc:::cycles-all-100 { }'
	assert_refused 1 'the least count is 200000' dowse -en 'cpc:::cpu_clock-all-100 { }'
}

test_hardware_events_count_or_say_why_not() {
	run dowse -qc 'calls 100000' -n 'cpc:::instructions-all-10000 /pid == $target/ { @ = count(); }'
	if has hardware-counters; then
		assert_between "$(squeeze <<<"$stdout")" 100 1000000
	else
		assert_contains "$stderr" 'no hardware counter for instructions'
	fi
}

test_faulty_watchpoints() {
	local watch='watchpoint$target::watched'

	assert_refused 1 'has no symbol absent' dowse -c 'touches 1' -n 'watchpoint$target::absent:write'
	assert_refused 1 '1, 2, 4 or 8 bytes' dowse -c 'touches 1' -n "$watch:write-3"
	assert_refused 1 'a multiple of that' dowse -c 'touches 1' -n "$watch+1:write-4"
	assert_refused 1 'write, read, access or execute' dowse -c 'touches 1' -n "$watch:entry"
	needs x86_64
	assert_refused 1 'cannot watch for reads alone' dowse -c 'touches 1' -n "$watch:read"
	assert_refused 1 'no debug register left' dowse -c 'touches 1' \
		-n "$watch:write, $watch+1:write, $watch+2:write, $watch+3:write, $watch:access"
}

test_an_event_may_be_spelt_as_perf_does_and_a_bad_name_is_explained() {
	assert_contains "$(dowse -ln cpc:::page-faults-user-1)" page-faults-user-1
	assert_refused 1 'EVENT-MODE-COUNT' dowse -en 'cpc:::page_faults-usr-1 { }'
	assert_refused 1 'EVENT-MODE-COUNT' dowse -en 'cpc:::cycles { }'
}

# What is wrong with a provider, or missing for it, is named.

refused() {
	assert_refused 1 "$1" dowse -en "$2"
}

test_a_missing_source_is_named() {
	local provider='provider p { probe a(); probe b(); for a { rawtp:::absent { fire a(); } } for b { BEGIN { fire b(); } } };'

	refused 'p:::a needs rawtp:::absent, which this kernel lacks' "$provider p:::a { }"
	run dowse -ln "$provider p:::"
	assert_equal "$(awk 'NR > 1 { print $2, $3 }' <<<"$stdout")" 'p b'
}

test_faulty_declarations() {
	refused 'needs a source' 'provider p { probe a(); }; p:::a { }'
	refused 'is made from itself' 'provider p { probe a(); for a { p:::a { fire a(); } } }; p:::a { }'
	refused 'already has a probe a' 'provider p { probe a(); probe a(int); };'
	refused 'declares no probe b' 'provider p { probe a(); for b { } };'
	refused 'there is already a provider io' 'provider io { };'
	refused "expected 'probe', 'for' or '}'" 'provider p { int x; };'
	refused "expected '}'" 'provider p { probe a(); for a { BEGIN { }'
	refused 'b is not among the probes' 'provider p { probe a, b(); for a { BEGIN { fire b(); } } }; p:::a { }'
	refused 'takes 1 value' 'provider p { probe a(int); for a { BEGIN { fire a(); } } }; p:::a { }'
	refused 'no argument before the colon' \
		'provider p { probe a(int x) : (int y); for a { BEGIN { fire a(1); } } }; p:::a { trace(args[0]); }'
}

test_a_condition_chooses_among_sources() {
	run dowse -qn 'provider p { probe a(int);
		for a if (sizeof(int) == 3) { rawtp:::absent { fire a(1); } }
		for a if (__has_type(int)) { BEGIN { fire a(2); } } };
		p:::a { trace(args[0]); exit(0); }'
	assert_equal "$stderr$stdout" 2
	refused 'must be an integer constant' 'provider p { probe a(); for a if (pid) { } };'
}

test_a_library_folder_may_hold_providers() {
	mkdir library
	echo 'provider p { probe a(int); for a { BEGIN { fire a(42); } } };' >library/p.d
	run dowse -qL library -n 'p:::a { trace(args[0]); exit(0); }'
	assert_equal "$stdout" 42
}

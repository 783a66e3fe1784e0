# dowse why, on programs.
# test-needs: uprobes
# shellcheck source=tests/command/why/data/common.sh
source "$HERE/data/common.sh"

why() {
	run dowse why --frames 0 "$@"
}

test_each_test_behind_a_shared_return_is_named() {
	why -e EINVAL build_request -c 'failing "2000 empty misaligned negative urgent nested misaligned misaligned"'
	assert_decided misaligned empty negative urgent
	assert_contains "$stdout" 'build_request returned -EINVAL 3 times of 2007'
	assert_matches "$stdout" '^  decided at failing.c:[0-9]+ \(build_request\+0x[0-9a-f]+, j[a-z]+ (not )?taken\): if \(len & \(blksize - 1\)\)'
	assert_matches "$stdout" '^  len=700 blksize=512$'
	assert_matches "$stdout" '^  req->sector=-5$'
	assert_matches "$stdout" '^  req->direction=TO_DEVICE req->priority=12$'
}

test_good_calls_are_silent() {
	why build_request -c 'failing 5000'
	assert_status 0
	assert_equal "$stdout" ''
	assert_equal "$stderr" 'dowse: build_request did not return an error in 5000 calls'
}

test_it_looks_past_clean_up_in_every_build() {
	local compiler

	for compiler in 'gcc -O0' 'gcc -Os' 'gcc -O2 -gdwarf-4' 'clang -O2'; do
		$compiler -g "$ROOT/tests/workloads/failing.c" -o failing
		why transfer -c './failing "10 long forbidden passed_on replaced"'
		assert_decided long forbidden passed_on replaced
		assert_contains "$stdout" 'length=101'
		assert_contains "$stdout" 'the value came from work; --depth 1 follows it'
	done
}

# The kernel refuses a probe on an instruction with a segment prefix, as a branch hint is.
test_tests_that_take_no_probe_are_seen_from_where_they_lead() {
	needs x86_64
	cc -O2 -g -S "$ROOT/tests/workloads/failing.c"
	sed -Ei 's/^\tj[a-ln-z]/\t.byte 0x3e\n&/' failing.s
	cc failing.s -o failing
	assert_matches "$(dowse disasm failing build_request)" 'jne .*no probe'
	why -e EINVAL build_request -c './failing "200 empty misaligned negative urgent misaligned"'
	assert_decided misaligned empty negative urgent
	assert_matches "$stdout" '^  len=700 blksize=512$'
	assert_matches "$stdout" '^  req->sector=-5$'
}

test_a_32_bit_program() {
	needs 32-bit
	why build_request -c 'failing32 "10 misaligned nested"'
	assert_decided misaligned nested
	assert_contains "$stdout" 'len=700 blksize=512'
}

test_merged_tests_are_told_apart() {
	why merged -c 'failing "10 narrow tall"'
	assert_decided narrow tall
	assert_contains "$stdout" 'width=3'
}

test_random_functions_agree_with_their_own_account() {
	awk -v seed=7 -v functions=6 -f "$HERE/data/generate.awk" >template
	sed 's/ NOTE$//' template >random.c
	sed -E 's/if \((.*)\)( \{)? NOTE$/if ((\1) \&\& (noted = __LINE__))\2/' template >reference.c
	gcc -w -O2 -g random.c -o random
	gcc -w reference.c -o reference
	why 'check*' -c ./random
	assert_equal "$(awk '/ returned / { calls = $4 } /decided at/ { split($3, at, ":"); while (calls--) print at[2] }' \
		<<<"$stdout" | sort -n | uniq -c)" "$(./reference | sort -n | uniq -c)"
}

# Each comment in shapes.c has the values to be shown for its line.
test_retries_helpers_and_values_of_every_shape() {
	local compiler source=$HERE/data/shapes.c

	for compiler in 'gcc -O0' 'gcc -O2' 'clang -O2'; do
		$compiler -g "$source" -o shapes
		why 'check_*' -c ./shapes
		assert_equal "$(decided_lines)" "$(grep -n '. /\* ' "$source" | cut -d: -f1 | xargs)"
		assert_equal "$(sed -nE 's/^  ([^ ]+=)/\1/p' <<<"$stdout")" "$(sed -nE 's|.*/\* (.*=.*) \*/|\1|p' "$source")"
		assert_lacks "$stdout" 'or else'
		assert_contains "$stdout" 'check_size returned -EDOM 1 time of 1'
	done
}

test_an_error_that_a_callee_stores_is_not_its_result() {
	cat >out.c <<-'EOF'
		__attribute__((noipa)) void *look_up(int *error) { *error = -9; return 0; }
		__attribute__((noipa)) int use(void) { int error; return look_up(&error) ? 0 : error; }
		int main(void) { return use() != -9; }
	EOF
	gcc -O2 -g out.c -o out
	why use -c ./out
	assert_contains "$stdout" 'the value came from look_up'
}

test_of_two_calls_that_fail_alike_the_returned_one_is_explained() {
	cat >twice.c <<-'EOF'
		int parse(int x) { if (x == 1) return -22;
			if (x > 100) return -22; return 0; }
		int both(void) { int result = parse(1); parse(200); return result; }
		int main(void) { return both() != -22; }
	EOF
	gcc -g twice.c -o twice
	why --depth 1 both -c ./twice
	assert_matches "$stdout" '^ +x=1$'
}

test_a_method_shows_its_members() {
	needs g++
	printf '%s\n' 'struct Queue { long head = 1, limit = 3; int push(int count) {' \
		'if (count > limit)' 'return -28;' 'return 0; } };' 'int main() { return !Queue().push(4); }' >queue.cc
	g++ -g queue.cc -o queue
	why Queue::push -c ./queue
	assert_equal "$(decided_lines)" 2
	assert_matches "$stdout" '^  count=4 limit=3$'
}

test_a_conditional_move_is_called_one() {
	clang -O2 -g "$ROOT/tests/workloads/failing.c" -o failing
	why -e ERANGE choose -c './failing "10 moved"'
	assert_decided moved
	assert_matches "$stdout" 'cmov[a-z]+ (not )?moved'
	assert_contains "$stdout" 'the value came from a conditional move'
	assert_contains "$stdout" 'amount=6 limit=5'
}

test_depth_follows_calls_and_tail_calls() {
	why --depth 1 outer -c 'failing "10 deep"'
	assert_decided outer tail
	assert_contains "$stdout" 'the value came from inner; --depth 2 follows it'
	why --depth 2 outer -c 'failing "10 indirect deep"'
	assert_decided outer tail deep
	assert_contains "$stdout" 'outer returned -ENOENT 1 time of 11'
	assert_contains "$stdout" 'code=7'
}

test_the_target_of_an_indirect_call_is_named() {
	why dispatch -c 'failing "10 indirect"'
	assert_decided indirect
	assert_matches "$stdout" 'the value came from failing.inner, through an indirect call'
}

test_error_pointers_switches_and_recursion() {
	why look_up -c 'failing "10 pointer"'
	assert_decided pointer
	assert_contains "$stdout" 'returned -ENOMEM 1 time of 11'
	why -e ENOTTY command -c 'failing "10 switched"'
	assert_decided switched
	why descend -c 'failing "10 recursive"'
	assert_decided recursive
	assert_contains "$stdout" 'returned -ELOOP 1 time of 23'
}

test_an_inlined_function_is_asked_about_through_its_host() {
	why -e EDOM check_range -c 'failing "10 inlined"'
	assert_decided inlined
	assert_contains "$stderr" 'check_range exists only inlined, so this is about two_ranges'
	assert_contains "$stdout" 'value=21 most=20'
}

test_if_narrows_the_calls() {
	why build_request --if 'len > 600 && req->sector == 8' -c 'failing "0 empty misaligned negative"'
	assert_decided misaligned
	assert_contains "$stdout" '1 time of 1'
}

test_path_and_callers_are_shown() {
	run dowse why --path --frames 1 -n 1 build_request -c 'failing "0 negative"'
	assert_equal "$(grep -o 'at failing.c:[0-9]*$' <<<"$stdout" | head -n 3 | cut -d: -f2 | xargs)" \
		"$(line_of empty) $(line_of misaligned) $(line_of negative)"
	assert_equal "$(tail -n 2 <<<"$stdout" | sed 's/+0x.*//' | xargs)" "called from failing\`run_case"
}

test_a_library_function_with_any_value() {
	why --returns -1 'libc`chdir' -c 'bash -c "cd /; cd /nowhere"'
	assert_matches "$stdout" '^chdir returned -1 [0-9]+ times? of'
	assert_contains "$stdout" 'it tests the result of a system call'
}

test_without_debug_information_it_gives_instructions() {
	objcopy --only-keep-debug "$WORKLOADS/failing" elsewhere
	strip --strip-debug "$WORKLOADS/failing" -o bare
	why transfer -c './bare "0 long"'
	assert_matches "$stdout" '^  decided at transfer\+0x[0-9a-f]+ \(j[a-z]+ (not )?taken\): cmp .0x64, %e'
	assert_matches "$stdout" '^  r[a-z0-9]+=101$'
	strip bare
	why --object elsewhere transfer -c './bare "0 long"'
	assert_decided long
}

# The entry, four tests and the returns: none of the clean-up's branches.
test_it_probes_only_what_it_needs() {
	local returns

	returns=$(dowse disasm "$WORKLOADS/failing" build_request | grep -c ' ret$')
	why -x instlimit=$((5 + returns)) -e EINVAL build_request -c 'failing "0 empty"'
	assert_decided empty
	assert_refused 1 'raise the limit with -x instlimit=N' \
		dowse why -x instlimit=$((4 + returns)) -e EINVAL build_request -c 'failing 0'
}

test_static_gives_probes_that_work() {
	local probe

	run dowse why --static -e EINVAL "$WORKLOADS/failing" build_request
	assert_decided empty misaligned negative urgent
	probe=$(grep -A1 'misaligned' <<<"$stdout" | tail -n 1)
	assert_equal "$(dowse -qn "$probe { printf(\"%d\", len); }" -c 'failing "50 misaligned empty"')" 700
}

test_the_pieces_of_a_function_count_as_it() {
	gcc -O2 -g "$HERE/data/split.c" -o split
	assert_contains "$(nm split)" 'check.part.0'
	why check -c ./split
	assert_contains "$stdout" 'check returned -EINVAL 2 times of 4'
	assert_contains "$stderr" 'check is also inlined, as into direct'
	assert_matches "$stdout" '^ +decided at split.c:[0-9]+ \(check.part.0\+0x.*if \(value == 7\)'
}

test_a_running_process_is_reported_at_an_interrupt() {
	local process tracer

	mkfifo input
	stepped forever <>input &
	process=$!
	wait_until grep -q 'Threads:.3' "/proc/$process/status"
	dowse why --returns 195 -n 3 walk -p "$process" >report
	assert_matches "$(<report)" '^walk returned 195 3 times of'
	dowse why --returns 1 meet -p "$process" 2>notes &
	tracer=$!
	wait_until grep -q watching notes
	kill -TERM "$tracer"
	wait "$tracer"
	assert_contains "$(<notes)" 'no call of meet was seen'
}

test_mistakes_are_named() {
	assert_refused 2 'did you mean EINVAL?' dowse why -e EINVL build_request
	assert_refused 2 'only one -e or --returns' dowse why -e 22 --returns 0 build_request
	assert_refused 2 'name one function' dowse why -e EINVAL
	assert_refused 2 '--depth takes a number from 0 to 8' dowse why --depth x build_request
	assert_refused 1 'did you mean build_request?' dowse why 'failing`build_reqest' -c 'failing 0'
	assert_refused 1 'good_round returns nothing' dowse why good_round -c 'failing 0'
	assert_refused 1 'no path through build_request returns -EIO' dowse why -e EIO build_request -c 'failing 0'
	assert_refused 1 'did you mean blksize?' dowse why --if 'blksiz > 1' build_request -c 'failing 0'
	assert_refused 1 'not from the same build' dowse why --object "$WORKLOADS/calls" transfer -c 'failing 0'
}

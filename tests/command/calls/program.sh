# dowse calls, on programs.
# test-where: host
# test-needs: uprobes x86_64

# The tree without its times.
shape() {
	sed -nE 's/^ *([0-9.]+ us|\?)  //p' <<<"$stdout"
}

test_the_tree_has_each_call_and_its_result() {
	run dowse calls outer -c 'failing "1 deep"'
	assert_equal "$(shape)" 'outer() = 0
  middle() = 0
    work() = 0
    inner() = 0
      work() = 0
  work() = 0
outer() = -2
  middle() = -2
    work() = 0
    inner() = -2'
	assert_equal "$stderr" ''
}

# The compiler's own hooks report the same calls.
test_it_agrees_with_instrumented_functions() {
	cat >hooks.c <<-'EOF'
		#include <stdio.h>
		static int depth;
		void __cyg_profile_func_enter(void *function, void *caller) { printf("%d %lx\n", depth++, (long)function); }
		void __cyg_profile_func_exit(void *function, void *caller) { depth--; }
	EOF
	gcc -c hooks.c
	gcc -O0 -g "$ROOT/tests/workloads/failing.c" -o plain
	gcc -O0 -no-pie -finstrument-functions -finstrument-functions-exclude-function-list=check_range \
		"$ROOT/tests/workloads/failing.c" hooks.o -o hooked
	run dowse calls --json good_round -c './plain 3'
	assert_equal "$(jq -r 'select(.calls) | .calls[] | "\(.depth) \(.function)"' <<<"$stdout")" \
		"$(./hooked 3 | awk 'NR == FNR { sub(/^0+/, ""); name[$1] = $3; next } $1 > 1 { print $1 - 2, name[$2] }' <(nm hooked) -)"
}

test_depth_failure_and_count_limit_it() {
	run dowse calls --depth 1 -n 1 outer -c 'failing "3 deep"'
	assert_equal "$(shape)" $'outer() = 0\n  middle() = 0\n  work() = 0'
	run dowse calls --failed=ELOOP descend -c 'failing "3 recursive"'
	assert_equal "$(shape)" $'descend() = 0\n  descend() = 0\n    descend() = -40'
	run dowse calls --limit 2 --if 'arg0 == 7' outer -c 'failing "3 deep"'
	assert_equal "$(shape)" $'outer() = -2\n  middle() = -2'
	assert_contains "$stdout" 'and 2 more calls'
}

test_slow_calls_lead_to_where_the_time_went() {
	run dowse calls --slower 200ms --json Perl_pp_sselect -c 'perl -e "select undef, undef, undef, 0.3"'
	assert_matches "$(jq -r 'select(.calls) | .calls[1].function' <<<"$stdout")" 'select$'
	assert_between "$(jq 'select(.calls) | .calls[1].duration' <<<"$stdout")" 300000000 60000000000
	run dowse calls --slower 1h outer -c 'failing 3'
	assert_equal "$stderr" 'dowse: none of the 3 calls of outer had what was asked for'
}

test_a_target_is_opened_once_it_has_run() {
	cat >late.c <<-'EOF'
		#include <unistd.h>
		int leaf(void) { return 7; }
		int target(void) { return leaf(); }
		int (*method)(void) = target;
		int root(void) { return method(); }
		int main(void) { for (;;) { root(); usleep(20000); } }
	EOF
	gcc -g late.c -o late
	dowse calls root -c ./late >trees &
	wait_until grep -q 'leaf() = 7' trees
	assert_matches "$(sed -n 3p trees)" ' target\(\) = 7 \.\.\.$'
}

test_a_call_that_is_left_by_longjmp_has_no_time() {
	cat >jump.c <<-'EOF'
		#include <setjmp.h>
		jmp_buf back;
		void leave(void) { longjmp(back, 1); }
		int after(void) { return 3; }
		int root(void) { if (!setjmp(back)) leave(); return after(); }
		int main(void) { return root() != 3; }
	EOF
	gcc -g jump.c -o jump
	run dowse calls --depth 1 root -c ./jump
	assert_matches "$stdout" '^ +\?    leave\(\)$'
	assert_matches "$stdout" ' us    after\(\) = 3$'
}

test_a_root_that_is_left_by_longjmp_hides_no_later_one() {
	cat >jump.c <<-'EOF'
		#include <setjmp.h>
		jmp_buf back;
		int root(int leaves) { if (leaves) longjmp(back, 1); return 5; }
		int deeper(void) { return root(0) + root(0); }
		int main(void) { if (!setjmp(back)) root(1); return deeper() != 10; }
	EOF
	gcc -g jump.c -o jump
	run dowse calls --depth 0 root -c ./jump
	assert_equal "$(shape)" $'root()\nroot() = 5\nroot() = 5'
}

test_calls_past_the_limit_are_not_taken_for_good_ones() {
	run dowse calls --failed --limit 2 descend -c 'failing "0 recursive"'
	assert_contains "$stderr" '3 calls were past the limit'
}

test_mistakes_are_named() {
	assert_refused 2 'name one function' dowse calls -c true
	assert_refused 2 '--slower takes a time' dowse calls --slower 5 main -c true
	assert_refused 1 'exists only inlined' dowse calls check_range -c failing
}

# shellcheck shell=bash
# A return probe fires when the call has returned, even by way of tail calls.
# test-needs: branch-probes

# The program's own output, which says what its callers got, goes to `stdout` beside Dowse's file.
trace() {
	rm -f traced
	run dowse -q -o traced -c "$1" -n "$2"
	assert_status 0
	traced=$(squeeze <traced)
}

check_kinds() {
	trace "$1 kinds" 'pid$target:a.out:direct:return, pid$target:a.out:indirect:return,
		pid$target:a.out:library:return { printf("%s %d\n", probefunc, (int)arg1); }'
	assert_equal "$stderr" ''
	assert_contains "$stdout" 'library -42'
	assert_equal "$traced" "$stdout"
}

test_direct_indirect_and_library_tail_calls_give_the_result() { check_kinds tail_calls; }
test_in_a_32_bit_program() { needs 32-bit && check_kinds tail_calls32; }

test_a_chain_returns_innermost_first_and_after_the_work() {
	trace 'tail_calls chain' 'pid$target:a.out:chain:entry { self->began = timestamp; }
		pid$target:a.out:chain:return { printf("outer "); }
		pid$target:a.out:chain:return, pid$target:a.out:indirect:return, pid$target:a.out:last:return {
			printf("%s %d %d\n", probefunc, args[1], timestamp - self->began >= 20000000); }'
	assert_equal "$traced" $'last 101 1\nindirect 101 1\nouter chain 101 1'
}

test_backtrace_and_ustack_are_as_without_the_probe() {
	trace 'tail_calls backtrace' 'pid$target:a.out:chain:entry, pid$target:a.out:chain:return {
		ufunc(ucaller); printf(" %d\n", ustackdepth); }
		pid$target:a.out:chain:return { ustack(2); }'
	assert_equal "$stdout" "$(tail_calls backtrace)"
	assert_equal "$(head -2 <<<"$traced" | uniq | wc -l)" 1
	assert_equal "$(tail -2 <<<"$traced" | cut -d+ -f1)" $'tail_calls`chain\ntail_calls`main'
}

test_recursion_returns_as_often_as_it_enters() {
	trace 'tail_calls recursion' 'pid$target:a.out:even:entry, pid$target:a.out:descend:entry,
		pid$target:a.out:even:return, pid$target:a.out:descend:return { @[probefunc, probename] = count(); }
		pid$target:a.out:descend:return { @sum = sum((int)arg1); }'
	assert_equal "$stderr$traced" $'descend entry 301\ndescend return 301\neven entry 301\neven return 301\n45150'
}

test_a_call_that_longjmp_leaves_never_returns() {
	trace 'tail_calls escape' 'pid$target:a.out:direct:return { printf("%d\n", (int)arg1); }'
	assert_equal "$stdout" $'9\n105'
	assert_equal "$traced$stderr" "$stdout"
}

test_an_exception_passes_through_a_tail_call() {
	cat >throws.cc <<-'EOF'
		#include <cstdio>
		__attribute__((noipa)) int inner(int n) { if (n % 2) throw n; return n; }
		int (*volatile chosen)(int) = inner;
		extern "C" __attribute__((noipa)) int outer(int n) { return chosen(n); }
		int main() { for (volatile int i = 0; i < 5; i++) try { printf("%d\n", outer(i)); } catch (int) {} }
	EOF
	c++ -O2 throws.cc -o throws
	trace ./throws 'pid$target:a.out:outer:return { printf("%d\n", (int)arg1); }'
	assert_equal "$stdout" $'0\n2\n4'
	assert_equal "$traced$stderr" "$stdout"
}

test_a_subroutine_inside_the_function_is_no_return_but_a_thunk_is() {
	needs x86_64
	cc -O2 -mfunction-return=thunk-inline -fcf-protection=none -o inside -x c - <<-'END'
		asm(".text; .type twice, @function; twice:"
		    "mov %edi, %eax; call 1f; call 1f; call 2f; ret;"
		    "1: push %rbx; add $10, %eax; pop %rbx; ret;"
		    "2: mov %eax, %edi; jmp thunked; .size twice, . - twice");
		int twice(int);
		__attribute__((noipa)) int thunked(int n) { return n + 100; }
		int main(void) { return twice(1) != 121; }
	END
	trace ./inside 'pid$target:a.out:twice:return, pid$target:a.out:thunked:return {
		printf("%s %d\n", probefunc, (int)arg1);
	}'
	assert_equal "$stderr$traced" $'thunked 121\ntwice 121'
}

test_threads_are_counted_exactly() {
	trace 'tail_calls threads' 'pid$target:a.out:chain:return { @calls = count(); @total = sum((int)arg1); }
		END { printa("%@d %@d\n", @calls, @total); }'
	assert_equal "$traced$stderr" "$stdout"
}

test_every_process_of_a_file() {
	cp "$WORKLOADS/tail_calls" mine
	start_tracing -qn "uprobe:$PWD/mine:chain:return { @ = sum((int)arg1); }"
	./mine chain && ./mine chain
	stop_tracing
	assert_equal "$(squeeze <<<"$stdout")" $((2 * 101))
}

test_a_caller_without_a_file_is_reported() {
	needs x86_64
	trace 'tail_calls generated' 'pid$target:a.out:direct:return { printf("fired"); }'
	assert_equal "$traced" ''
	assert_contains "$stderr" 'that code has no file'
	assert_equal "$(awk '/missed return/ { n += $2 } END { print n }' <<<"$stderr")" 3
}

test_the_results_of_libc_in_a_stripped_program() {
	trace 'ls -l /usr' 'pid$target:libc:calloc:entry, pid$target:libc:strdup:entry, pid$target:libc:fopen:entry { @open = sum(1); }
		pid$target:libc:calloc:return, pid$target:libc:strdup:return, pid$target:libc:fopen:return { @open = sum(-1); }
		pid$target:libc:strdup:entry { self->text = copyinstr(arg0); }
		pid$target:libc:strdup:return { @wrong = sum(copyinstr(arg1) != self->text); }'
	assert_equal "$traced$stderr" $'0\n0'
}

# The thread waits while its caller is probed. By `entry`, the breakpoint must be in place, unless a
# busy machine has kept Dowse from answering in time.
test_the_wait_for_a_new_caller_comes_before_the_entry() {
	needs x86_64
	! has guest || skip 'a guest is too slow to answer in time'
	for _ in {1..10}; do
		trace 'tail_calls kinds' 'pid$target:a.out:indirect:entry { printf("%x\n", *(userland uint8_t *)ucaller); }
			pid$target:a.out:indirect:return { last = timestamp; }'
		[[ $stderr ]] || break
	done
	assert_equal "$stderr$(sort -u <<<"$traced")" cc
}

test_a_wait_that_falls_inside_a_timed_call_is_reported() {
	trace 'tail_calls kinds' 'pid$target:a.out:direct:return { last = timestamp; }'
	assert_matches "$stderr" '1 of the calls waited at a tail call'
}

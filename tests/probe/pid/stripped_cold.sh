# A function's .cold part is found though `strip` has removed its symbol. nm says where it was.
# test-where: host
# test-needs: uprobes x86_64 cc

# Some parts keep their function's frame, one has none but jumps back, and two are cases of a switch.
build() {
	cc -O2 -rdynamic -x c - -o whole <<-'END'
		#include <stdio.h>
		#define APART __attribute__((noipa))
		volatile int sink;
		APART __attribute__((cold)) void complain(int n) { sink = n; }
		static APART int helper(int n) { return n + 1; }
		APART int returns_there(int n) { sink = helper(n); if (n == 7) { complain(n); return -sink; } return sink; }
		APART int comes_back(int n) { if (helper(n) == 8) complain(n); sink = helper(n); return helper(sink) * n; }
		int has_no_frame(int n);
		asm(".text; .globl has_no_frame; .type has_no_frame, @function; has_no_frame: .cfi_startproc;"
		    "cmp $7, %edi; je has_no_frame.cold; 1: mov %edi, %eax; ret; .cfi_endproc;"
		    ".size has_no_frame, . - has_no_frame; .section .text.unlikely;"
		    "has_no_frame.cold: .cfi_startproc; neg %edi; jmp 1b; .cfi_endproc; .text");
		APART int calls_a_static(int n) { return helper(2 * n); }
		APART __attribute__((cold)) int rare(int n) { return -n; }
		APART int switches_there(int n) {
			int r = helper(n);
			switch (n % 6u) {
			case 0: return helper(r) + 3;
			case 1: return helper(r + 2) * 5;
			case 2: return helper(r * r) - 9;
			case 3: return rare(r);
			case 4: return helper(r + 8) ^ 5;
			case 5: return helper(r + 7) * r;
			}
			__builtin_unreachable();
		}
		APART int switches_with_no_frame(int n) {
			switch (n % 6u) {
			case 0: return sink + 3;
			case 1: return sink * 5;
			case 2: return sink - 9;
			case 3: return rare(n);
			case 4: return sink ^ 5;
			case 5: return sink * n;
			}
			__builtin_unreachable();
		}
		int main(void)
		{
			int sum = 0;
			for (int n = 0; n < 10; n++)
				sum += returns_there(n) + comes_back(n) + has_no_frame(n) + calls_a_static(n) +
				       switches_there(n) + switches_with_no_frame(n);
			printf("60 %d\n", sum);
		}
	END
	strip whole -o stripped
}

test_the_parts_are_those_that_had_symbols() {
	build
	for function in returns_there comes_back has_no_frame switches_there switches_with_no_frame; do
		assert_matches "$(dowse disasm stripped $function.cold)" \
			"^ +$(nm whole | sed -n "s/^0*\(.*\) t $function.cold\$/\1/p") +$function.cold\+0x0 "
	done
	assert_lacks "$(dowse disasm stripped calls_a_static)" cold
}

test_each_call_returns_once_with_its_result() {
	build
	run dowse -q -o traced -c ./stripped -n 'pid$target:a.out:returns_there:return, pid$target:a.out:comes_back:return,
		pid$target:a.out:has_no_frame:return, pid$target:a.out:calls_a_static:return,
		pid$target:a.out:switches_*:return { @n = count(); @sum = sum((int)arg1); }
		END { printa("%@d %@d\n", @n, @sum); }'
	assert_equal "$stderr$(<traced)" "$stdout"
}

test_a_handler_that_only_an_exception_leads_to() {
	c++ -O2 -s -rdynamic -x c++ - -o catching <<-'END'
		#define APART extern "C" __attribute__((noipa))
		APART int throws(int n) { if (n % 2) throw n; return n; }
		APART __attribute__((cold)) int rare() { return 100; }
		APART int catches(int n) { try { return throws(n); } catch (...) {} return rare(); }
		int main() { return catches(1) + catches(2) != 102; }
	END
	run dowse -qc ./catching -n 'pid$target:a.out:catches:return { printf("%d ", (int)arg1); }'
	assert_equal "$stderr$stdout" '100 2 '
}

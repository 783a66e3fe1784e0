# shellcheck shell=bash
# test-where: host
# test-needs: x86_64

# shellcheck source=tests/unwind/data/helpers.sh
source "$HERE/data/helpers.sh"

# every_stack_is_whole PROGRAM LEAST: reads stacks, which must all reach main and say nothing more.
every_stack_is_whole() {
	only "$1" >stacks.txt
	assert_equal "$(grep -v 'main _start$' stacks.txt | sort | uniq -c)" ''
	assert_between "$(wc -l <stacks.txt)" "$2" 1000000
}

check_stepping() {
	build_stacks -o stacks -Wl,-z,lazy "$@"
	trace_stacks './stacks stepped' >all
	every_stack_is_whole stacks 300 <all
	assert_equal "$(grep -vc 'stepped.*main' stacks.txt)" 0
	grep -q 'ld-linux' all
}

test_each_instruction_of_a_lazy_call_ld() { check_stepping; }
test_each_instruction_of_a_lazy_call_lld() { needs ld.lld && check_stepping -fuse-ld=lld; }
test_each_instruction_of_a_lazy_call_mold() { needs mold && check_stepping -fuse-ld=mold; }
test_each_instruction_of_a_lazy_call_32_bit() { needs 32-bit && check_stepping -m32; }

test_each_instruction_of_a_realigned_frame() {
	needs uprobes 32-bit
	for program in stacks stacks32; do
		MARKS='pid$target:a.out:realigned:, pid$target:a.out:grown:' trace_stacks "$program realigned" |
			every_stack_is_whole $program 40
	done
}

test_the_system_call_of_pthread_create() {
	MARKS='syscall::clone*:entry' trace_stacks 'stacks thread' | every_stack_is_whole stacks 1
}

test_the_system_call_that_returns_from_a_signal() {
	MARKS='syscall::rt_sigreturn:entry' trace_stacks stacks | every_stack_is_whole stacks 2
}

test_the_dynamic_linker_is_outermost_at_first() {
	MARKS='syscall::mmap:entry' trace_stacks 'stacks plain' >actual
	assert_matches "$(<actual)" '\|ld-linux[^|]*$'
	assert_lacks "$(<actual)" '['
}

# The compiler's own __do_global_dtors_aux has no table, and here no symbol either.
test_each_instruction_of_stripped_start_up_code() {
	cc -O2 -s -D_GNU_SOURCE -x c -o leaves - <<-'EOF'
		#include <signal.h>
		#include <stdlib.h>
		#include <unistd.h>
		extern char __executable_start[], etext[];
		static void on_step(int signal, siginfo_t *info, void *context) {
			if ((char *)info->si_addr >= __executable_start && (char *)info->si_addr < etext)
				getppid();
		}
		int main(void) {
			sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO }, 0);
			__asm__ volatile("pushf; orl $0x100, (%rsp); popf");
			exit(0);
		}
	EOF
	trace_stacks ./leaves | tail -n 20 >stacks.txt
	assert_equal "$(grep -c '`exit+.*`__libc_start_main+[^|]*|leaves`0x[0-9a-f]*$' stacks.txt)" 20
}

test_a_label_does_not_hide_the_frame_pointer_of_its_function() {
	cc -O2 -x c -o labelled - <<-'EOF'
		void outer(void);
		__asm__(".type outer, @function\nouter: push %rbp\nmov %rsp, %rbp\nsub $16, %rsp\n"
			"label: call getppid@plt\nleave\nret\n.size outer, . - outer");
		int main(void) { outer(); }
	EOF
	assert_equal "$(trace_stacks ./labelled | only labelled)" 'outer main _start'
}

test_debug_frame_in_a_separate_file() {
	build_stacks -o stacks -g -fno-asynchronous-unwind-tables
	objcopy --only-keep-debug --compress-debug-sections stacks stacks.debug
	objcopy --strip-all --add-gnu-debuglink=stacks.debug stacks
	assert_equal "$(trace_stacks ./stacks | only stacks)" "$EVERY_WAY"
}

test_code_without_tables_goes_by_frame_pointers() {
	build_stacks -o stacks -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
	assert_equal "$(trace_stacks ./stacks | only stacks)" "$EVERY_WAY"
	assert_equal "$(MARKS='pid$target:a.out:mark:entry, pid$target:a.out:mark:return' \
		trace_stacks './stacks plain' | only stacks | uniq -c | squeeze)" '2 mark plain main _start'
}

test_code_with_neither_ends_the_stack_and_says_so() {
	build_stacks -o stacks -fno-asynchronous-unwind-tables
	assert_equal "$(trace_stacks './stacks plain' | only stacks)" \
		'mark plain main [no unwind table or frame pointer]'
}

test_a_page_that_cannot_be_read_ends_the_stack_and_says_so() {
	assert_matches "$(trace_stacks 'stacks unreadable' | only stacks)" \
		'^mark hide_callers make_room( unreadable)? \[stack page not in memory\]$'
}

test_the_frame_limit() {
	assert_matches "$(trace_stacks 'stacks deep 200' | only stacks)" '^mark( descend){98} \[frame limit reached\]$'
	assert_matches "$(trace_stacks 'stacks deep 2000' -x ustackframes=2048 | only stacks | tr ' ' '\n' | uniq -c | xargs)" \
		'^1 mark 2001 descend 1 deep 1 main 1 _start$'
}

test_a_library_that_takes_the_place_of_another() {
	build_library one.so first
	build_library two.so second -O0
	assert_equal "$(trace_stacks 'stacks libraries ./one.so,./two.so,./one.so' | sed 's/\(one\|two\)\.so/stacks/g' | only stacks)" \
		"$(printf 'mark %s library_call libraries main _start\n' first second first)"
}

# With no room for tables, every stack is deferred. They are more than the keys that would fit.
test_deferred_stacks_merge_into_one_key() {
	[[ -x /usr/bin/python3 ]] || skip 'needs python3'
	printf 'import os, time\nfor _ in range(6000): os.getppid(); time.sleep(1e-4)\n' >often.py
	run dowse -q -x unwindsize=1m -x aggsize=48k -c '/usr/bin/python3 -S often.py' \
		-n 'syscall::getppid:entry /pid == $target/ { @[ustack()] = count(); }'
	assert_contains "$stderr" 'raise -x unwindsize'
	assert_matches "$(xargs <<<"$stdout")" '^libc.so.6`getppid[^ ]* .*Py_BytesMain.*`_start[^ ]* 6000$'
}

test_a_deferred_stack_passes_over_pages_that_were_never_touched() {
	needs cc
	cc -O2 -fno-stack-clash-protection -x c -o roomy - <<<'#include <unistd.h>
		int main(void) { char room[60000]; getppid(); __asm__ volatile("" :: "r"(room) : "memory"); }'
	assert_equal "$(trace_stacks 'sh -c ./roomy' | grep roomy | only roomy)" 'main _start'
}

test_programs_that_live_for_a_millisecond() {
	for i in {1..20}; do
		cp "$WORKLOADS/stacks" "copy$i"
	done
	trace_stacks 'sh -c "for p in ./copy*; do $p plain; done"' | grep mark | sed 's/copy[0-9]*`/copy`/g' | every_stack_is_whole copy 20
}

test_generated_code() {
	assert_matches "$(trace_stacks 'stacks jit')" '`mark[^|]*\|0x[0-9a-f]+006\|stacks`jit.*`_start[^|]*$'
}

test_go() {
	needs go
	cat >main.go <<-'EOF'
		package main

		import "syscall"

		//go:noinline
		func inner() int { return syscall.Getppid() + 1 }

		//go:noinline
		func outer() int { return inner() + 1 }

		func main() { outer(); go func() {}() }
	EOF
	export GOCACHE=$BUILD/go-cache GOPATH=$SCRATCH/go
	go build -o with-tables main.go
	go build -o without -ldflags=-w main.go
	go build -o stripped -ldflags='-s -w' main.go
	for program in with-tables without stripped; do
		assert_matches "$(trace_stacks ./$program | only $program)" \
			'main.inner main.outer main.main runtime.main runtime.goexit(.abi0)?$'
		# This one runs on the thread's own stack, and no longer on the goroutine's.
		has uprobes || continue
		MARKS='pid$target:a.out:runtime.newproc1:entry' trace_stacks ./$program | only $program >moved
		assert_matches "$(<moved)" 'runtime.systemstack(.abi0)? (runtime.newproc )?main.main runtime.main runtime.goexit(.abi0)?$'
		assert_lacks "$(<moved)" '['
	done
}

# shellcheck shell=bash
# test-where: host

build_library() {
	cc -O2 -shared -fPIC -x c -o "$1" - <<-'EOF'
		#include <sys/sdt.h>
		__attribute__((noipa)) void early(int n) { __asm__ volatile(""); }
		__attribute__((constructor)) static void start(void) { early(1); }
		void library_call(void) { early(2); STAP_PROBE1(plugin, called, 3); }
	EOF
}

test_offsets_are_the_instructions_that_objdump_finds() {
	local start address

	start=$(nm "$WORKLOADS/functions" | awk '$3 == "add_eight" { print $1 }')
	objdump -d --no-show-raw-insn --disassemble=add_eight "$WORKLOADS/functions" |
		awk -F: '/^ +[0-9a-f]+:/ { print $1 }' | while read -r address; do
		printf '%x\n' $((0x$address - 0x$start))
	done >offsets
	run dowse -qc functions -n 'pid$target:a.out:add_eight: { printf("%s\n", probename); }'
	assert_equal "$(xargs <<<"$stdout")" "entry $(xargs <offsets) return"
	run dowse -qc functions -n 'pid$target:a.out:add_eight:return { printf("%x", arg0); }'
	assert_equal "$stdout" "$(tail -1 offsets)"
}

test_library_names() {
	for name in libc libc.so libc.so.6 'libc.*' "$(cc -print-file-name=libc.so.6)"; do
		assert_equal "$(dowse -lc functions -n "pid\$target:$name:qsort:entry" | awk 'NR > 1 { print $3, $4 }')" 'libc.so.6 qsort'
	done
	assert_matches "$(dowse -lc functions -n 'pid$target:ld.so:_dl_debug_state:entry')" 'ld-linux'
}

test_a_library_that_is_loaded_later_is_probed_before_its_constructor() {
	build_library late.so
	run dowse -Zqc 'functions ./late.so' -n '
		pid$target:late.so:early:entry, plugin$target:::called { printf("%s %d\n", probefunc, arg0); @[probemod] = count(); }'
	assert_equal "$(squeeze <<<"$stdout")" $'early 1\nearly 2\nlibrary_call 3\nlate.so 3'
}

test_ucaller_is_right_from_the_first_call() {
	build_library late.so
	run dowse -Zqc 'functions ./late.so' -n 'pid$target:late.so:library_call:entry { printf("%A", ufunc(ucaller)); }'
	assert_equal "$stdout" 'functions`main'
	cp "$WORKLOADS/functions" own
	run dowse -qc 'sh -c "./own; :"' -n 'uprobe:./own:add_eight:entry /progenyof($target)/ { printf("%A", ufunc(ucaller)); }'
	assert_equal "$stdout" 'own`main'
}

test_a_glob_takes_in_later_libraries_too() {
	build_library one.so
	build_library two.so
	run dowse -Zqc 'functions ./one.so ./two.so' -n 'pid$target::add_eight:entry, pid$target::early:entry {
		@[probemod, probefunc] = count(); }'
	assert_equal "$(squeeze <<<"$stdout")" $'functions add_eight 1\none.so early 2\ntwo.so early 2'
}

test_a_process_that_we_did_not_start_is_never_stopped() {
	mkfifo go
	build_library late.so
	perl -MDynaLoader -e '$SIG{CONT} = sub { print "continued" }; open STARTED, ">started"; open GO, "go"; <GO>;
		$call = DynaLoader::dl_find_symbol(DynaLoader::dl_load_file("./late.so"), "library_call");
		DynaLoader::dl_install_xsub("call", $call);
		until (-e "seen") { call(); select undef, undef, undef, 0.01 }' >said &
	wait_until test -e started
	start_tracing -Zq -p $! -n 'pid$target:late.so:early:entry { printf("%s\n", probemod); }'
	echo >go
	wait_until grep -q late.so stdout
	touch seen
	wait "$tracer"
	assert_equal "$(<said)" ''
}

test_a_out_is_the_program_that_a_wrapper_execs() {
	run dowse -qZc 'env stacks plain' -n 'pid$target:a.out:plain:entry { trace(execname); }'
	assert_equal "$stdout" stacks
}

test_a_out_may_have_code_mapped_before_its_entry_point() {
	cc -no-pie -Wl,--section-start=.early=0x300000 -x c -o scattered - <<-'EOF'
		__attribute__((section(".early"))) int early(void) { return 0; }
		int main(void) { return early(); }
	EOF
	run dowse -qc ./scattered -n 'pid$target:a.out:early:entry { trace(probefunc); }'
	assert_equal "$stdout" early
}

test_a_glob_matches_the_source_names_of_cxx() {
	needs c++
	c++ -x c++ -o shop - <<-'EOF'
		namespace shop { int add(int n) { return n; } int add(long n) { return n; } int addend() { return 0; } }
		int main() { return shop::add(0) + shop::add(0L) + shop::addend(); }
	EOF
	run dowse -qc ./shop -n 'pid$target:a.out:shop??add:entry { printf("%s\n", probefunc); }'
	assert_equal "$(sort <<<"$stdout" | xargs)" '_ZN4shop3addEi _ZN4shop3addEl'
}

test_a_function_of_the_vdso_is_refused_rather_than_silent() {
	needs x86_64
	assert_refused 1 'resolves into the vDSO' dowse -c true -n 'pid$target:libc:gettimeofday:entry'
}

check_ifunc() {
	cat >measure.c <<-'EOF'
		#include <string.h>
		int main(int count, char **words) { return strlen(words[1]) == 0; }
	EOF
	cc -fno-builtin measure.c -o measure "$@"
	run dowse -qc './measure thirteen-long' -n '
		pid$target:libc:strlen:entry /copyinstr(arg0) == "thirteen-long"/ { self->ours = 1; }
		pid$target:libc:strlen:return /self->ours/ { printf("%s %d\n", probefunc, arg1); self->ours = 0; }'
	assert_equal "$(uniq <<<"$stdout")" 'strlen 13'
}

test_an_ifunc_is_probed_where_it_leads() { check_ifunc; }

# The kernel would mishandle the vpxor with which glibc's AVX2 strcmp() begins.
test_entry_moves_past_an_instruction_that_cannot_be_probed() {
	needs x86_64
	GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512VL run dowse -qc 'ls -d /' -n '
		pid$target:libc:strcmp:entry { entries++; } pid$target:libc:strcmp:return { returns++; }
		END { printf("%d %d", entries > 0, entries - returns); }'
	assert_equal "$stderr$stdout" $'/\n1 0'
}
test_an_ifunc_in_a_stripped_32_bit_library() { needs 32-bit && check_ifunc -m32; }

test_a_conditional_tail_call_fires_only_when_it_is_taken() {
	cat >choose.c <<-'EOF'
		int other(void) { return 9; }
		int choose(int);
		__asm__(".type choose, @function\nchoose: test %edi, %edi\njnz other\nmov $4, %eax\nret\n.size choose, . - choose");
		int main(void) { return choose(0) + choose(1) + choose(0) != 17; }
	EOF
	cc choose.c -o choose
	run dowse -qc ./choose -n 'pid$target:a.out:choose:return { printf("%d ", arg0 == 2); }'
	assert_equal "$stdout" '0 1 0 '
}

test_a_repeated_instruction_fires_once_with_its_first_registers() {
	needs x86_64
	cat >fill.c <<-'EOF'
		char bytes[300];
		void fill(char *to, long, long, long count);
		__asm__(".text\n.type fill, @function\nfill: rep stosb\nret\n.size fill, . - fill");
		int main(void) { fill(bytes, 0, 0, 300); fill(bytes, 0, 0, 1); fill(bytes, 0, 0, 0); fill(bytes, 0, 0, 299); }
	EOF
	cc fill.c -o fill
	run dowse -qc ./fill -n 'pid$target:a.out:fill:entry { printf("%d ", arg3); } pid$target:a.out:fill:0 { printf("+ "); }'
	assert_equal "$stdout" '300 + 1 + 0 + 299 + '
}

test_return_probes_leave_exceptions_and_stacks_alone() {
	cat >throws.cc <<-'EOF'
		#include <cstdio>
		#include <stdexcept>
		extern "C" __attribute__((noipa)) int inner(int n) { if (n) throw std::range_error("caught"); return 5; }
		extern "C" __attribute__((noipa)) int outer(int n) { return inner(n) + 1; }
		int main() { outer(0); try { outer(1); } catch (std::exception &e) { puts(e.what()); } }
	EOF
	c++ -O2 throws.cc -o throws
	run dowse -qc ./throws -n 'pid$target:a.out:inner:return, pid$target:a.out:outer:return { @[arg1, ustack(3)] = count(); }'
	assert_equal "$(sed -E 's/\+0x.*//; /libc/d' <<<"$stdout" | xargs)" \
		'caught 5 throws`inner throws`outer throws`main 1 6 throws`outer throws`main 1'
}

test_return_probes_survive_go_moving_its_stacks() {
	needs go
	cat >main.go <<-'EOF'
		package main

		//go:noinline
		func descend(n int) int {
			var room [100]int
			if n > 0 {
				room[n%100] = descend(n - 1)
			}
			return room[n%100] + 1
		}

		func main() { print(descend(999)) }
	EOF
	GOCACHE=$BUILD/go-cache GOPATH=$SCRATCH/go go build -o deep main.go
	run dowse -qc ./deep -n 'pid$target:a.out:main.descend:return { @calls = count(); @most = max(arg1); }'
	assert_equal "$stderr $(xargs <<<"$stdout")" '1000 1000 1000'
}

test_a_path_probes_children_too() {
	cp "$WORKLOADS/functions" own
	run dowse -qc 'sh -c "./own; ./own; :"' -n 'uprobe:./own:sign:entry/progenyof($target)/ { @[probemod] = count(); }'
	assert_equal "$(squeeze <<<"$stdout")" 'own 8'
}

test_other_processes_are_left_alone() {
	local script='pid$target:libc:pthread_create:entry { printf("fired"); }'

	assert_contains "$(dowse -qc functions -n "$script")" fired
	run dowse -qc 'sh -c "functions; :"' -n "$script"
	assert_status 0
	assert_equal "$stdout" ''
}

test_mistakes_are_explained() {
	assert_refused 1 'did you mean add_eight' dowse -c functions -n 'pid$target:a.out:add_eigth:entry'
	assert_refused 1 'add_eight+0x' dowse -c functions -n 'pid$target:a.out:add_eight:1'
	assert_refused 1 'there is no process 99999999' dowse -n 'pid99999999:a.out:main:entry'
	assert_refused 1 'pid needs a process' dowse -n 'pid*:a.out:main:entry'
	assert_refused 1 'takes a path' dowse -n 'uprobe:bash:main:entry'
	assert_refused 1 'cannot open /no/such' dowse -n 'uprobe:/no/such:main:entry'
	assert_refused 1 'is an IFUNC' dowse -c functions -n 'pid$target:libc:strlen:0'
}

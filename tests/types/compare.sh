# shellcheck shell=bash
# dowse btf diff, header and check.
#
# test-needs: gcc clang

test_each_difference_is_printed_once() {
	cat >a.c <<-'END'
		struct inner { int x; };
		struct outer { struct inner *inner; short a; int gone; unsigned bits : 3; int grid[2][3];
			struct { char c; } anonymous; } v;
		enum e { ONE = 1, TWO } e;
		typedef int number;
		number f(int a) { return a; }
		void only_a(void) {}
	END
	cat >b.c <<-'END'
		struct inner { long x; };
		struct outer { struct inner *inner; unsigned short a; int added; unsigned bits : 4;
			int grid[3][2]; struct { signed char c; } anonymous; } v;
		enum e { ONE = 1, TWO = 5 } e;
		typedef long number;
		number f(int renamed, ...) { return renamed; }
	END
	gcc -g -c a.c b.c
	run dowse btf diff a.o b.o
	assert_status 1
	assert_equal "$(sort <<<"$stdout")" "$(sort <<-'END'
		struct inner: size: 4 -> 8
		struct inner: member x: type: int -> long
		struct outer: member a: type: short -> unsigned short
		struct outer: member gone: only in a.o
		struct outer: member added: only in b.o
		struct outer: member bits: width: 3 -> 4
		struct outer: member grid: type: int[2][3] -> int[3][2]
		struct outer: member anonymous.c: type: char -> signed char
		enum e: enumerator TWO: value: 2 -> 5
		typedef number: type: int -> long
		function f: type: number (int) -> number (int, ...)
		function only_a: only in a.o
	END
	)"
	run dowse btf diff --common a.o b.o
	assert_contains "$stdout" 'function f:'
	assert_lacks "$stdout" only_a
	run dowse btf diff --types a.o b.o
	assert_contains "$stdout" 'struct inner:'
	assert_lacks "$stdout" function
}

test_a_moved_bit_field() {
	echo 'struct s { int a : 3, b : 3; } s;' | gcc -g -c -xc - -o a.o
	echo 'struct s { int a : 3, : 1, b : 3; } s;' | gcc -g -c -xc - -o b.o
	assert_equal "$(dowse btf diff a.o b.o)" 'struct s: member b: offset: 0:3 -> 0:4'
}

test_a_bpf_object_against_its_own_dwarf() {
	cat >program.c <<-'END'
		struct event { unsigned short id; const char name[16]; struct event *next; } last;
		static volatile int count;
		extern int helper(void *) __attribute__((section(".ksyms")));
		__attribute__((section("xdp"))) int run(struct event *e)
		{
			static volatile int calls;
			{
				static volatile char calls[3];
				calls[0]++;
			}
			return e->id + count + calls + helper(e);
		}
	END
	clang -target bpf -O2 -g -c program.c
	dowse btf diff program.o
	dowse btf encode program.o -o - | dowse btf diff /dev/stdin program.o
	dowse btf check --round-trip program.o
	assert_refused 1 '.BTF.ext refers to the BTF' dowse btf encode program.o
}

test_the_header_keeps_alignment_and_zero_width_fields() {
	cat >types.c <<-'END'
		typedef int wide __attribute__((aligned(32)));
		typedef float vector __attribute__((vector_size(16)));
		struct a { int x : 3; unsigned : 0; int y : 3; } a;
		struct b { char c; } __attribute__((aligned(128))) b;
		struct c { int first __attribute__((aligned(16))); int rest[3]; } c;
		struct d { wide w; } d;
		struct e { vector v; } e;
		struct f { char c; int i; } __attribute__((packed, aligned(2))) f;
	END
	gcc -g -c types.c
	dowse btf encode --alignments types.o -o types.btf
	for source in types.o types.btf; do
		dowse btf header $source >types.h
		assert_contains "$(<types.h)" 'unsigned :0;'
		cat >check.c <<-'END'
			#include "types.h"
			#define IS(t, size, align) \
				_Static_assert(sizeof(struct t) == size && _Alignof(struct t) == align, #t);
			IS(a, 8, 4) IS(b, 128, 128) IS(c, 16, 16) IS(d, 32, 32) IS(e, 16, 16) IS(f, 6, 2)
		END
		gcc -Wall -Werror -fsyntax-only check.c
		clang -Wall -Werror -fsyntax-only check.c
	done
}

test_the_header_has_a_name_for_each_namesake() {
	echo 'struct n { int a; }; enum { K = 1 } k; typedef struct n t; t one; int linux;' >1.c
	echo 'union n { long b; }; enum { K = 2 } l; typedef union n t;
		struct holder { t in; int unix; void (*f)(struct later *, __builtin_va_list); } two;' >2.c
	gcc -std=c11 -w -g -shared 1.c 2.c -o both.so
	dowse btf check --round-trip both.so
	CC=clang dowse btf check --round-trip both.so
	assert_contains "$(dowse btf header both.so)" 't___2 in;'
}

test_the_round_trip_can_fail() {
	gcc -g -c "$HERE/data/shapes.c"
	CC='gcc -fpack-struct' run dowse btf check --round-trip shapes.o
	assert_status 1
	assert_contains "$stdout" 'struct shape: member origin: offset: 4 -> 1'
	CC=false assert_refused 1 'false could not compile' dowse btf check --round-trip shapes.o
}

test_the_running_kernel_is_valid() {
	assert_matches "$(dowse btf check /sys/kernel/btf/vmlinux)" '[0-9]{5,} valid types$'
	dowse btf diff /sys/kernel/btf/vmlinux <(cat /sys/kernel/btf/vmlinux)
}

test_usage() {
	assert_refused 2 "did you mean 'header'?" dowse btf haeder x
	assert_refused 2 'btf header has no flag --common' dowse btf header --common x
	assert_refused 2 'takes one file' dowse btf encode
	assert_refused 2 "not 'many'" dowse btf encode -jmany x
	assert_refused 1 'cannot open absent' dowse btf check absent
	echo text >text
	assert_refused 1 "neither BTF's magic number nor ELF's" dowse btf check text
}

# pahole takes the first description of a name that it meets, whether or not that one was linked.
test_functions_that_only_another_encoder_takes() {
	needs pahole x86_64
	echo 'static inline int twin(int a, int b) { return a + b; } int first(int a) { return twin(a, 2); }' >first.c
	echo 'static __attribute__((noipa)) long twin(char *p) { return *p; } int main(int n, char **v) { return twin(*v); }' >main.c
	printf '%s\n' '.globl bare' '.type bare, @function' 'bare: ret' '.size bare, 1' '.section .note.GNU-stack' >bare.S
	gcc -O2 -gdwarf-5 first.c main.c bare.S -o program
	pahole -J program
	assert_contains "$(dowse layout --file btf:program twin)" 'twin(int a, int b)'
	assert_equal "$(dowse btf diff program)" ''

	# A function that the DWARF describes otherwise, or not at all, still shows.
	objcopy --dump-section .BTF=old.btf program
	sed -i 's/int b)/long b)/' first.c
	gcc -O2 -gdwarf-5 first.c main.c -o changed
	objcopy --add-section .BTF=old.btf changed
	assert_contains "$(dowse btf diff changed || true)" 'function twin: type:'
}

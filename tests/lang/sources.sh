# How a script's text reaches the compiler: encodings, cpp, macro arguments and libraries.

write_clean_script() {
	cat >clean.d <<-'EOF'
		#!/usr/bin/dowse -s
		#pragma D option quiet /* größer */
		// Zeile für Zeile: “quoted”
		BEGIN
		{
			printf("naïve %d \
		日本\n", 6 * 7);
			exit(0);
		}
	EOF
}

test_a_script_gives_the_same_however_it_was_saved() {
	local variant flag

	write_clean_script
	sed 's/$/\r/' clean.d >crlf.d
	tr '\n' '\r' <clean.d >cr.d
	{ printf '\357\273\277' && cat crlf.d; } >bom.d
	head -c -1 clean.d >no-last-newline.d
	{ cat crlf.d && printf '\032'; } >dos.d
	iconv -f UTF-8 -t UTF-16 crlf.d >utf16.d
	sed $'s/6 \\* 7/6\302\240*\302\2407/' clean.d >no-break-space.d
	for variant in *.d; do
		for flag in -q -C; do
			[[ $flag$variant == -Cno-break-space.d ]] && continue
			assert_equal "$variant $(dowse "$flag" -s "$variant" 2>&1)" "$variant naïve 42 日本"
		done
	done
	assert_equal "$(dowse -s - <bom.d)" 'naïve 42 日本'
}

test_a_file_that_is_not_text_is_named() {
	assert_refused 1 'is not text' dowse -s /bin/true
}

test_the_preprocessor_takes_definitions_and_includes() {
	mkdir near far
	echo '#define NEAR 1' >near/near.h
	echo 'struct far { char c; long l; };' >far/far.h
	cat >near/script.d <<-'EOF'
		#include <stdint.h>
		#include <fcntl.h>
		#include <sys/stat.h>
		#include "near.h"
		#include <far.h>
		#ifdef GONE
		#error GONE is defined
		#endif
		BEGIN { unix = 1; printf("%d %d %d %d %d", NEAR, sizeof(struct far), GIVEN, UINT8_MAX, sizeof(struct stat) > 100); exit(0); }
	EOF
	run dowse -q -C -I far -D GIVEN=3 -D GONE -U GONE -s near/script.d
	assert_equal "$stderr$stdout" '1 16 3 255 1'
}

test_system_headers_give_the_layouts_and_constants_of_c() {
	local values='(int)sizeof(struct sockaddr_in6), (int)sizeof(FILE), (int)sizeof(siginfo_t), EPOLLET > 0, PROT_EXEC'

	printf '#include <%s.h>\n' stdio stdlib string stddef signal time pthread unistd sys/{epoll,mman,socket} \
		netinet/{in,tcp} linux/fs | tee script.d >program.c
	echo "BEGIN { printf(\"%d %d %d %d %d\", $values); exit(0); }" >>script.d
	echo "int main(void) { printf(\"%d %d %d %d %d\", $values); }" >>program.c
	cc -D_GNU_SOURCE program.c -o program
	assert_equal "$(dowse -q -C -D _GNU_SOURCE -s script.d 2>&1)" "$(./program)"
}

test_no_header_is_taken_from_a_current_folder_that_is_public() {
	mkdir ours
	echo '#define WHOSE "ours"' >ours/whose.h
	echo '#define WHOSE "planted"' >whose.h
	printf '#include "whose.h"\nBEGIN { printf(WHOSE); exit(0); }\n' >ours/script.d
	assert_equal "$(dowse -qCs ours/script.d)" planted
	chmod 1777 .
	assert_equal "$(dowse -qCs ours/script.d)" ours
	rm ours/whose.h
	assert_refused 1 'the preprocessor refused' dowse -qCs ours/script.d
	assert_equal "$(dowse -qC -I . -s ours/script.d)" planted
}

test_a_fault_after_the_preprocessor_has_its_own_file_and_line() {
	printf '\n\nint twice;\nlong twice;\n' >header.h
	printf '#include <stdint.h>\n\nBEGIN { nothing_here; }\n' >script.d
	assert_refused 1 'script.d:3:9: nothing_here' dowse -C -s script.d
	printf '#include "header.h"\n' >script.d
	assert_refused 1 'header.h:4:6: twice' dowse -C -s script.d
	printf '#if\n' >script.d
	assert_refused 1 'the preprocessor refused script.d' dowse -C -s script.d
	assert_refused 1 'nonesuch cannot be run' dowse -C -x cpppath=nonesuch -s script.d
}

# shellcheck disable=SC2016 # the dollars are D's
test_macro_arguments() {
	run dowse -qn '$1 { printf("%d %s %d %s %s %d", $2, $$2, $3 == $pid, $$3, $4, 1 -$5); exit(0); }' \
		-- BEGIN 0x10 pid '); exit(7' -3
	assert_equal "$status $stderr$stdout" '0 16 0x10 1 pid ); exit(7 4'
	run dowse -q -x defaultargs -n 'BEGIN { printf("%d [%s]", $1, $$2); exit(0); }'
	assert_equal "$stdout" '0 []'
	assert_refused 1 "the argument 'spare' is left over" dowse -n 'BEGIN { exit($1); }' 0 spare
}

test_a_library_folder_comes_before_the_built_in_library() {
	mkdir mine
	cat >mine/mine.d <<-'EOF'
		typedef struct link link_t;
		struct link { link_t *next; int value; };
		inline int EPERM = 1001;
		inline int absent = ((struct no_such_type *)0)->member;
		int total;
	EOF
	echo 'never parsed (' >mine/broken.d
	run dowse -q -L mine -n 'link_t l; BEGIN { total += 2; printf("%d %d %d", EPERM, sizeof(l), total); exit(0); }'
	assert_equal "$stderr$stdout" '1001 16 2'
	assert_refused 1 'mine/broken.d:1:' dowse -L mine -n 'BEGIN { trace(parsed); }'
	assert_refused 1 'mine/mine.d:4:' dowse -L mine -n 'BEGIN { trace(absent); }'
	assert_refused 1 'cannot read the library folder' dowse -L nonesuch -n 'BEGIN { x = 1; }'
}

test_every_built_in_file_parses() {
	assert_refused 1 'qwertz has not been declared' dowse -n 'BEGIN { trace(qwertz); }'
}

test_the_library_constants_are_those_of_the_c_headers() {
	local names

	names=$(cd "$ROOT/lib" && cat errno.d signal.d fcntl.d mman.d socket.d "arch/$(uname -m).d" |
		sed -n 's/^inline int \([A-Za-z0-9_]*\) .*/\1/p' | grep -v '^R_\|^SIGRT\|^O_LARGEFILE$')
	{
		printf '#include <%s.h>\n' errno fcntl signal stdio sys/mman sys/socket netinet/in net/if_arp
		echo 'int main(void) {'
		for name in $names; do
			printf '#ifdef %s\nprintf("%s %%d\\n", %s);\n#endif\n' "$name" "$name" "$name"
		done
		echo '}'
	} | cc -D_GNU_SOURCE -x c - -o constants
	./constants >expected
	assert_between "$(wc -l <expected)" 250 400
	awk '{ printf "BEGIN { printf(\"%s %%d\\n\", %s); }\n", $1, $1 } END { print "BEGIN { exit(0); }" }' expected >constants.d
	assert_equal "$(dowse -qs constants.d)" "$(cat expected)"
}

test_a_script_without_kernel_types_opens_neither_btf_nor_kallsyms() {
	needs strace no-sanitizer
	strace -e trace=open,openat -o plain dowse -l -n 'struct s { size_t n; pid_t p; } v; int a[string];
		BEGIN /n == 0 && (errno) - ENOENT/ { n++; x = (char *)arg0; v.n = (uint64_t)-1; a[execname] = (n) * getmajor(pid); }'
	assert_lacks "$(cat plain)" /sys/kernel/btf
	assert_lacks "$(cat plain)" kallsyms
	strace -e trace=open,openat -o typed dowse -l -n 'BEGIN { trace(ppid); }'
	assert_contains "$(cat typed)" /sys/kernel/btf
}

# shellcheck shell=bash
# test-where: host
# test-needs: x86_64

# shellcheck source=tests/unwind/data/helpers.sh
source "$HERE/data/helpers.sh"

PLAIN='mark plain main _start'

test_the_example() {
	needs perl
	echo 'sleep 0' >nap.pl
	assert_contains "$(MARKS=syscall::clock_nanosleep:entry trace_stacks 'perl nap.pl' | only perl)" \
		'Perl_pp_sleep Perl_runops_standard perl_run main _start'
}

test_offsets_are_those_of_objdump() {
	local after_call start

	after_call=$(objdump -d --disassemble=plain "$WORKLOADS/stacks" | grep -A1 'call.*<mark>' | awk 'END { print $1 }')
	start=$(nm "$WORKLOADS/stacks" | awk '$3 == "plain" { print $1 }')
	assert_contains "$(trace_stacks 'stacks plain')" "$(printf '|stacks`plain+%#x|' $((0x${after_call%:} - 0x$start)))"
}

test_a_stripped_function_is_not_given_another_name() {
	strip -o stacks "$WORKLOADS/stacks"
	assert_matches "$(trace_stacks './stacks plain' | only stacks)" '^(0x[0-9a-f]+ ?){4}$'
}

test_a_stripped_function_is_still_one_function() {
	local start

	strip -o stacks "$WORKLOADS/stacks"
	start=$(nm "$WORKLOADS/stacks" | awk '$3 == "plain" { print $1 }')
	run dowse -qc './stacks addresses' -n 'syscall::write:entry /pid == $target/ { printf("%A\n", ufunc(arg1)); }'
	assert_equal "${stdout%%$'\n'*}" "$(printf 'stacks`%#x' $((0x$start)))"
}

test_the_stripped_target_of_an_ifunc_has_its_name() {
	cc -O2 -s -shared -fPIC -x c -o libcall.so - <<-'EOF'
		static void chosen(void (*f)(void)) { f(); __asm__ volatile(""); }
		static void *choose(void) { return chosen; }
		void library_call(void (*f)(void)) __attribute__((ifunc("choose")));
	EOF
	assert_equal "$(trace_stacks 'stacks libraries ./libcall.so' | only libcall.so)" library_call
}

test_gnu_debugdata() {
	needs xz
	objcopy --only-keep-debug --strip-debug "$WORKLOADS/stacks" mini
	xz mini
	objcopy --strip-all --add-section .gnu_debugdata=mini.xz "$WORKLOADS/stacks" stacks
	assert_equal "$(trace_stacks './stacks plain' | only stacks)" "$PLAIN"
}

test_a_debug_file_of_another_build_is_ignored() {
	objcopy --only-keep-debug "$WORKLOADS/calls" stacks.debug
	objcopy --strip-all --add-gnu-debuglink=stacks.debug "$WORKLOADS/stacks" stacks
	assert_matches "$(trace_stacks './stacks plain' | only stacks)" '^(0x[0-9a-f]+ ?){4}$'
}

test_cxx_names_source_lines_and_inlined_frames() {
	cat >shapes.cc <<-'EOF'
		extern "C" int getppid();
		namespace shapes {
		static inline int corner(int n) { return getppid() + n; }
		template <class T> __attribute__((noinline)) T area(T n) { return corner(n) * 2; }
		}
		int main(int count, char **) { return shapes::area(count) == 1; }
	EOF
	c++ -O2 -g shapes.cc -o shapes
	assert_equal "$(trace_stacks ./shapes | only shapes)" 'int shapes::area<int>(int) main _start'
	assert_matches "$(trace_stacks ./shapes -x srclines)" \
		'\|shapes`corner \(inlined\) at [^|]*shapes.cc:3\|shapes`int shapes::area<int>\(int\)\+0x[0-9a-f]+ at [^|]*shapes.cc:4\|shapes`main[^|]*:6\|'
}

test_a_perf_map_names_generated_code() {
	run dowse -qc "stacks jit 'JS:*draw app.js:3'" -n 'BEGIN { printf("%d\n", $target); }
		syscall::getppid:entry /pid == $target/ { ustack(); }'
	rm "/tmp/perf-${stdout%%$'\n'*}.map"
	assert_matches "$stdout" '\[jit\]`JS:\*draw app.js:3\+0x6$'
}

test_single_addresses() {
	run dowse -qc 'stacks addresses' -n 'syscall::write:entry /pid == $target/ {
		printf("%A %A %A %A\n", uaddr(arg1), ufunc(arg1), umod(arg1), arg1); }'
	assert_equal "$(head -3 <<<"$stdout")" 'stacks`plain+0x1 stacks`plain stacks stacks`plain+0x1
stacks`initialized_variable stacks`initialized_variable stacks stacks`initialized_variable
stacks`large_variable+0x80000 stacks`large_variable stacks stacks`large_variable+0x80000'
	assert_matches "$(tail -1 <<<"$stdout")" '^(0x[0-9a-f]+ ?){4}$'
}

test_a_file_that_was_deleted_before_tracing() {
	cp "$BASH" shell
	mkfifo go
	./shell -c 'read -r _ <go; cd .' &
	wait_until test "/proc/$!/exe" -ef shell
	rm shell
	start_tracing -q -p $! -n 'syscall::chdir:entry /pid == $target/ { ustack(); }'
	echo >go
	wait "$tracer"
	assert_contains "$(<stdout)" 'shell`cd_builtin+'
}

# The second program takes the first one's inode, and the names are printed after both have gone.
test_a_file_that_is_overwritten() {
	sed 's/\bplain\b/other/g' "$STACKS_SOURCE" >other.c
	STACKS_SOURCE=other.c build_stacks -o second
	cp "$WORKLOADS/stacks" program
	mkfifo go again
	bash -c 'read -r _ <go; ./program plain; read -r _ <again; cp second program; ./program other' &
	start_tracing -q -p $! -n 'syscall::getppid:entry /progenyof($target) && execname == "program"/ {
		@[ustack(3)] = count(); ustack(1); }'
	echo >go
	wait_until grep -q getppid stdout
	echo >again
	wait "$tracer"
	assert_equal "$(grep -Eo '`(plain|other)' stdout | sort | xargs)" '`other `plain'
}

test_another_mount_namespace() {
	needs unshare
	mkdir inside
	mkfifo go again
	unshare -m bash -c 'mount -t tmpfs none inside && cp "$WORKLOADS/stacks" inside/hidden &&
		read -r _ <go && inside/hidden plain; read -r _ <again' &
	start_tracing -q -p $! -n 'syscall::getppid:entry /progenyof($target) && execname == "hidden"/ { ustack(); }'
	echo >go
	wait_until grep -q getppid stdout
	echo >again
	wait "$tracer"
	assert_equal "$(xargs <stdout | tr ' ' '|' | only hidden)" "$PLAIN"
}

test_a_file_that_had_gone_shows_its_build_id() {
	local id

	build_library gone.so first -Wl,--build-id
	id=$(readelf -n gone.so | awk '/Build ID/ { print $3 }')
	mkfifo go never
	bash -c 'read -r _ <go; stacks libraries ./gone.so; rm gone.so; read -r _ <never' &
	start_tracing -q -p $! -n 'syscall::getppid:entry /progenyof($target) && execname == "stacks"/ { ustack(); }'
	kill -STOP "$tracer"
	echo >go
	wait_until test ! -e gone.so
	kill -CONT "$tracer"
	stop_tracing
	assert_matches "$stdout" "gone.so\`0x[0-9a-f]+ \(build ID $id\)"
}

# The loader reads neither the tables nor the symbols.
test_a_corrupt_program_gives_a_warning_and_raw_addresses() {
	local offset

	strip -o stacks --strip-debug "$WORKLOADS/stacks"
	for section in .eh_frame .symtab; do
		offset=$(objdump -h stacks | awk -v name=$section '$2 == name { print $6 }')
		[[ $offset ]] || offset=$(readelf -SW stacks | sed -n 's/.* .symtab *SYMTAB *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
		yes | head -c 64 | dd of=stacks bs=1 seek=$((0x$offset + 8)) conv=notrunc status=none || true
	done
	trace_stacks './stacks plain' >actual 2>warnings
	assert_matches "$(<warnings)" 'warning: .*stacks: .eh_frame has a damaged entry'
	assert_matches "$(<warnings)" 'stacks has a damaged symbol table'
	assert_matches "$(<actual)" '^libc.so.6`getppid[^|]*\|stacks`0x[0-9a-f]+\|\[no unwind table'
}

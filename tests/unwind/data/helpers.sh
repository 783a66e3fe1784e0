# shellcheck shell=bash
# For the tests of user stacks.

MARKS='syscall::getppid:entry, syscall::clock_gettime*:entry'
STACKS_SOURCE=$ROOT/tests/workloads/stacks.c

# trace_stacks COMMAND [FLAG...]: prints each stack at a mark as one line, with | between its frames.
trace_stacks() {
	dowse -q "${@:2}" -c "$1" -n "$MARKS /progenyof(\$target)/ { ustack(); printf(\"=\\n\"); }" |
		awk '$1 == "=" { print line; line = "" } NF && $1 != "=" { $1 = $1; line = line (line ? "|" : "") $0 }'
}

# Keeps the functions of one module, and any reason for an early end.
only() {
	awk -F'|' -v module="$1" '{
		line = ""
		for (i = 1; i <= NF; i++) {
			name = $i
			sub(/\+0x[0-9a-f]+$/, "", name)
			if (index(name, module "`") == 1)
				line = line " " substr(name, length(module) + 2)
			else if (name ~ /^\[.*\]$/)
				line = line " " name
		}
		print substr(line, 2)
	}'
}

# What `stacks` must give, in its own functions.
EVERY_WAY='mark plain main _start
mark thread_main
mark handler signal_frame main _start
mark handler other_stack main _start
mark grown realigned main _start
mark escape ends_with_call no_return main _start
mark compare callback main _start
vdso main _start'

build_stacks() {
	"${CC:-cc}" -O2 -D_GNU_SOURCE -pthread "$STACKS_SOURCE" "$@"
}

# build_library FILE FUNCTION [FLAG...]
build_library() {
	cc -O2 -shared -fPIC -x c -o "$1" "${@:3}" - <<-EOF
		static __attribute__((noinline)) void $2(void (*f)(void)) { f(); __asm__ volatile(""); }
		void library_call(void (*f)(void)) { $2(f); __asm__ volatile(""); }
	EOF
}

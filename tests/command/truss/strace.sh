# dowse truss gives the calls, order and results that strace gives.
# test-where: host
# test-needs: strace jq x86_64

EVERYDAY=$ROOT/tests/command/truss/data/everyday.py

# Prints a sorted line for each process, with its calls and their results. Process IDs and addresses
# differ from run to run, and so do when a child's signal arrives and how many random bytes make a
# temporary file's name.
summarise() {
	awk '$2 ~ /^(rt_sigreturn|getrandom)$/ || $3 ~ /^ERESTART/ { next }
		$2 ~ /^(v?fork|clone3?|wait4|get(p?pid|tid|pgrp)|set_tid_address|mmap|mremap|brk)$/ && $3 > 0 { $3 = "n" }
		{ calls[$1] = calls[$1] " " $2 "=" $3 }
		END { for (pid in calls) print calls[pid] }' | sort
}

# -ff gives each process a file, in which no call is split over two lines.
calls_of_strace() {
	rm -f calls.*
	setarch -R strace -ff -e signal=none -qq -o calls "$@" >/dev/null
	awk '{ name = $0; sub(/\(.*/, "", name); sub(/.*\) += /, "")
		print FILENAME, name, $2 ~ /^E[A-Z]/ ? $2 : $1 ~ /^0x/ ? 1 : $1 ~ /^0/ ? "" $1 + 0 : $1 }' calls.*
}

calls_of_truss() {
	rm -f calls
	setarch -R dowse truss --json -o calls -c "${*@Q}" >/dev/null
	jq -r 'select(.type == "syscall") | "\(.tid) \(.name) \(.error // .result // "?")"' calls
}

# strace shows the results of these in octal or hexadecimal.
drop_other_bases() {
	sed -E 's/ (umask|fcntl|personality) [0-9]+$/ \1 0/'
}

# compare LEAST_PROCESSES COMMAND...
compare() {
	local expected

	"${@:2}" >/dev/null
	expected=$(calls_of_strace "${@:2}" | drop_other_bases | summarise)
	assert_between "$(wc -l <<<"$expected")" "$1" 100
	assert_equal "$(calls_of_truss "${@:2}" | drop_other_bases | summarise | tr ' ' '\n')" "$(tr ' ' '\n' <<<"$expected")"
}

test_a_shell_pipeline() {
	seq 100 >numbers
	compare 4 dash -c 'cat numbers | sort --parallel=1 -S 1M | wc -l'
}

test_a_compiler_run() {
	printf '#include <stdio.h>\nint main(void) { return puts("hello"); }\n' >hello.c
	compare 3 /usr/bin/gcc -O2 -c hello.c
}

test_a_python_program() {
	export PYTHONHASHSEED=0
	compare 1 /usr/bin/python3 "$EVERYDAY"
}

test_paths_flags_and_modes_read_as_in_strace() {
	local calls=openat,access,rename,symlink,readlink,unlink,lseek,socket,listen,newfstatat

	strace -qq -a 0 -e $calls -o expected /usr/bin/python3 "$EVERYDAY"
	dowse truss -e $calls -o actual -c "/usr/bin/python3 $EVERYDAY"
	assert_between "$(wc -l <expected)" 100 10000
	assert_equal "$(sed -E '$d; s/0x7f[0-9a-f]+/ADDRESS/' actual)" \
		"$(sed -E 's/ \([A-Z][^()]*\)$//; s/0x7f[0-9a-f]+/ADDRESS/; s/(O_CLOEXEC)\|(O_DIRECTORY)/\2|\1/' expected)"
}

# dowse disasm, on files and processes.
# test-download: kernel 6.1

# Prints FUNCTION+0xOFFSET for each instruction.
our_places() {
	dowse disasm "$1" "$2" | grep -oE '^   ([0-9a-f]+  )?[^ ]+\+0x[0-9a-f]+ ' | awk '{ print $NF }' | sort -u
}

# test-timeout: 600
test_boundaries_of_xfs_are_objdumps() {
	local kernel module

	kernel=$("$ROOT/scripts/kernel" 6.1 2>/dev/null) || skip "Debian's kernel cannot be fetched"
	module=$kernel/lib/modules/$(<"$kernel/release")/kernel/fs/xfs/xfs.ko
	our_places "$module" '*' | sed -E 's/\.[0-9]+\+/+/' | sort -u >ours
	objdump -d -z "$module" | awk -F '\t' -f "$HERE/data/places.awk" | sed -E 's/\.[0-9]+\+/+/' | sort -u >theirs
	assert_between "$(wc -l <ours)" 100000 1000000
	assert_equal "$(cut -d ' ' -f 1 theirs | sort -u | comm -23 ours - | head)" ''
	assert_equal "$(grep -v padding theirs | comm -13 ours - | head)" ''
}

test_mnemonics_are_objdumps() {
	cat >sample.s <<-'END'
		.type sample, @function
		sample: movzbl (%rdi), %eax; movswq %ax, %rdx; movslq 4(%rdi), %rcx; cltq; cqto
		incl (%rdi); divq 8(%rdi); shlb %cl, (%rdi); cmpw $1, (%rdi); add %eax, (%rdi)
		lock btsl $3, (%rdi); sete (%rdi); cmovae %eax, %edx; movabs $0x123456789, %rax
		movsd (%rdi), %xmm0; movq %xmm0, (%rdi); fldt (%rdi); fildll (%rdi); fnstcw (%rdi)
		nopl 8(%rax); push 8(%rdi); call *8(%rax); notrack jmp *%rax; ret
		.size sample, . - sample
	END
	as sample.s -o sample.o
	assert_equal "$(dowse disasm sample.o sample | sed -nE 's/  #.*//; s/.*sample\+0x[0-9a-f]+ //p' | tr -d ' ')" \
		"$(objdump -d sample.o | awk -F '\t' 'NF == 3 { print $3 }' | tr -d ' ')"
}

test_a_function_has_its_lines_targets_and_cold_part() {
	run dowse disasm "$WORKLOADS/failing" build_request
	assert_matches "$stdout" '^failing.c:[0-9]+: if \(len & \(blksize - 1\)\)'
	assert_matches "$stdout" ' build_request\+0x[0-9a-f]+ +call work$'
	assert_matches "$stdout" ' j[a-z]+ build_request\.cold\+0x0$'
	assert_matches "$stdout" '^build_request.cold in failing, 0x[0-9a-f]+ bytes$'
	assert_matches "$stdout" '\(%rip\).*# sink$'
	assert_equal "$(our_places "$WORKLOADS/failing" transfer)" \
		"$(objdump --disassemble=transfer "$WORKLOADS/failing" | awk -F '\t' -f "$HERE/data/places.awk" | cut -d ' ' -f 1 | sort)"
}

test_imports_are_named() {
	assert_matches "$(dowse disasm "$WORKLOADS/stepped" walk)" 'call getppid$'
	needs 32-bit
	assert_matches "$(dowse disasm "$WORKLOADS/failing32" 'run*')$(dowse disasm "$WORKLOADS/failing32" main)" 'call strtol$'
}

test_relocations_are_named_in_a_compressed_object() {
	gcc -O2 -g -fno-pic -c "$ROOT/tests/workloads/failing.c" -o failing.ko
	xz failing.ko
	run dowse disasm --bytes failing.ko.xz '*'
	assert_matches "$stdout" 'e8 00 00 00 00 +call strtol$'
	assert_matches "$stdout" ' j[a-z]+ build_request\.cold\+0x0$'
	assert_matches "$stdout" 'mov .0x0, %e[a-z]+  # page$'
	assert_matches "$stdout" '^failing.c:[0-9]+: if \(!len\)'
}

test_an_address_or_an_oops_finds_its_place() {
	local address place size

	run dowse disasm "$WORKLOADS/failing" transfer
	size=$(awk 'NR == 1 { print $4 }' <<<"$stdout")
	read -r address place _ < <(grep -m1 ' call ' <<<"$stdout")
	assert_contains "$(dowse disasm "$WORKLOADS/failing" "0x$address")" "=> $address  $place"
	assert_contains "$(dowse disasm "$WORKLOADS/failing" "$place/$size" '[failing]')" "=> $address  $place"
	assert_contains "$(dowse disasm "$WORKLOADS/failing" "RIP: 0010:transfer+$((${place#*+} + 2))")" "=> $address  $place"
	assert_refused 1 'that is another build' dowse disasm "$WORKLOADS/failing" "$place/0x1000"
}

test_an_inlined_function_is_shown_at_each_copy() {
	assert_equal "$(dowse disasm "$WORKLOADS/failing" check_range | grep -c '^check_range in failing, inlined into two_ranges$')" 2
}

test_a_process_has_run_time_addresses() {
	local process address

	mkfifo input
	stepped forever <>input >/dev/null &
	process=$!
	wait_until grep -q 'Threads:.3' "/proc/$process/status"
	address=$(awk -F- '/stepped/ { print $1; exit }' "/proc/$process/maps")
	address=$((0x$address + 0x$(nm "$WORKLOADS/stepped" | awk '$3 == "walk" { print $1 }')))
	assert_contains "$(dowse disasm -p "$process" walk)" "$(printf '%x  walk+0x0 ' "$address")"
}

test_source_text_cannot_drive_the_terminal() {
	printf 'int f(void) { return 1; } /* \033[2J */\r\n' >evil.c
	gcc -g -c evil.c
	run dowse disasm evil.o f
	assert_contains "$stdout" 'evil.c:1: int f(void)'
	assert_lacks "$stdout" $'\033'
	assert_lacks "$stdout" '\r'
}

test_mistakes_are_named() {
	objcopy --only-keep-debug "$WORKLOADS/failing" debug
	head -c 6000 "$WORKLOADS/failing" >short
	assert_refused 1 'did you mean transfer?' dowse disasm "$WORKLOADS/failing" transfr
	assert_refused 1 'past the end of the function' dowse disasm "$WORKLOADS/failing" transfer+0x9999
	assert_refused 1 'holds no code, only debug information' dowse disasm debug transfer
	assert_refused 1 'has no function transfer' dowse disasm short transfer
	assert_refused 1 'is not an ELF file' dowse disasm "$HERE/defaults" transfer
	assert_refused 2 'name a function of' dowse disasm "$WORKLOADS/failing"
	assert_refused 2 'is not FUNCTION, FUNCTION+OFFSET or an address' dowse disasm "$WORKLOADS/failing" transfer+1x
}

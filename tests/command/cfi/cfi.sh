# shellcheck shell=bash
# test-where: host
# test-needs: x86_64 readelf

# agrees_with_readelf FILE LEAST_ROWS
agrees_with_readelf() {
	readelf --debug-dump=frames-interp,no-follow-links "$1" |
		awk -f "$HERE/data/readelf.awk" | sort >expected
	dowse cfi "$1" | awk -f "$HERE/data/dowse.awk" | sort >actual
	diff expected actual | head -20
	assert_between "$(wc -l <actual)" "$2" 10000000
}

write_sample() {
	cat >sample.c <<-'EOF'
		int puts(const char *);
		int greet(int n) { while (n--) puts("hello"); return 1; }
		int main(int count, char **words) { return greet(count) + !words; }
	EOF
}

test_libc_agrees_with_readelf() {
	agrees_with_readelf "$(cc -print-file-name=libc.so.6)" 20000
}

test_32_bit_libc_agrees_with_readelf() {
	needs 32-bit
	agrees_with_readelf "$(cc -m32 -print-file-name=libc.so.6)" 20000
}

test_libstdcxx_agrees_with_readelf() {
	agrees_with_readelf "$(cc -print-file-name=libstdc++.so.6)" 20000
}

test_perl_agrees_with_readelf() {
	needs perl
	agrees_with_readelf "$(type -P perl)" 10000
}

test_debug_frame_and_object_files_agree_with_readelf() {
	needs 32-bit
	write_sample
	for flags in -m64 -m32 '-m64 -g -fno-asynchronous-unwind-tables' \
		'-m32 -g -fno-asynchronous-unwind-tables'; do
		# shellcheck disable=SC2086
		cc -O1 -fno-pic -fno-inline $flags -c sample.c
		dowse cfi sample.o | awk -f "$HERE/data/dowse.awk" | sed 's/^0 / /' | sort >actual
		readelf -wF sample.o | awk -f "$HERE/data/readelf.awk" | sort | diff - actual
		assert_between "$(wc -l <actual)" 6 100
	done
}

test_one_function_shows_its_instructions_and_table() {
	cat >one.s <<-'EOF'
		.type one, @function
		one: .cfi_startproc
		push %rbp
		.cfi_def_cfa_offset 16
		.cfi_offset %rbp, -16
		nop
		.cfi_escape 0x0f, 3, 0x76, 0x78, 0x06
		ret
		.cfi_endproc
		.size one, . - one
	EOF
	cc -c one.s
	run dowse cfi one.o one
	assert_equal "$stdout" "one: 0..3, .eh_frame+0x18
  CIE       def_cfa rsp, 8
  CIE       offset ra, -8
  0         advance_loc 1
  1         def_cfa_offset 16
  1         offset rbp, -16
  1         advance_loc 1
  2         def_cfa_expression rbp-8; deref

  address   cfa        rbp       ra
  0         rsp+8      -         [cfa-8]
  1         rsp+16     [cfa-16]  [cfa-8]
  2         {[rbp-8]}  [cfa-16]  [cfa-8]"
	assert_equal "$(dowse cfi one.o 0x2)" "$stdout"
	assert_equal "$(dowse cfi one.o 'o*')" "$stdout"
}

test_a_file_without_section_headers_has_the_same_tables() {
	write_sample
	cc -O1 sample.c -o sample
	dowse cfi sample | awk -f "$HERE/data/dowse.awk" >expected
	head -c 8 /dev/zero | dd of=sample bs=1 seek=40 conv=notrunc status=none
	head -c 4 /dev/zero | dd of=sample bs=1 seek=60 conv=notrunc status=none
	dowse cfi sample | awk -f "$HERE/data/dowse.awk" | diff expected -
	[[ -s expected ]]
}

test_compressed_files_are_read() {
	needs xz zstd
	write_sample
	cc -c sample.c
	dowse cfi sample.o >expected
	assert_contains "$(<expected)" greet
	for tool in xz zstd gzip; do
		$tool <sample.o >packed
		dowse cfi packed | diff expected -
		truncate -s -20 packed
		assert_refused 1 "$tool data is corrupt or cut short" dowse cfi packed
	done
}

test_bad_requests_are_explained() {
	write_sample
	cc sample.c -o sample
	mkfifo fifo
	head -c 100 sample >short
	assert_refused 2 'usage: dowse cfi' dowse cfi
	assert_refused 1 'sample.c is not an ELF file' dowse cfi sample.c
	assert_refused 1 'fifo is not a regular file' dowse cfi fifo
	assert_refused 1 'cannot open a?[2J' dowse cfi $'a\e[2J'
	assert_refused 1 'cut short' dowse cfi short
	assert_refused 1 'did you mean greet?' dowse cfi sample gret
	assert_refused 1 'no call-frame information for _init' dowse cfi sample _init
	assert_refused 2 'not an address' dowse cfi sample 0xzz
}

# shellcheck shell=bash
# The file commands on arm64 and s390x files, against the binutils for those processors.
# test-where: host
# test-needs: aarch64-linux-gnu-objdump s390x-linux-gnu-objdump
# test-download: kernel arm64
# test-download: kernel s390x
# test-download: sysroot arm64
# test-download: sysroot s390x
# test-timeout: 600

# take_module PROCESSOR NAME: puts one of Debian's modules here, as NAME.ko.
take_module() {
	local kernel

	kernel=$("$ROOT/scripts/kernel" "$1") || skip "no $1 kernel could be fetched"
	xz -dcf "$(find "$kernel/usr/lib/modules" -name "$2.ko*")" >"$2.ko"
}

# take_library PROCESSOR NAME
take_library() {
	local libraries

	libraries=$("$ROOT/scripts/sysroot" "$1") || skip "no $1 libraries could be fetched"
	cp "$libraries"/usr/lib/*-linux-gnu/"$2" .
}

# agrees_with_objdump TRIPLE-START FILE LEAST: every instruction's place, length and local target.
agrees_with_objdump() {
	"$1-linux-gnu-objdump" -drwz "$2" | awk -f "$HERE/data/objdump.awk" >expected
	assert_between "$(wc -l <expected)" "$3" 1000000
	dowse disasm --bytes "$2" '*' | awk -f "$HERE/data/disasm.awk" >actual
	awk 'NR == FNR { known[$1] = $0; next }
		!($1 in known) { print "no boundary:", $0; next }
		split(known[$1], part) == 3 ? $0 != known[$1] : $2 != part[2] { print $0, "is not", known[$1] }
		' expected actual | head -20 >differences
	assert_equal "$(<differences)" ''
	assert_between "$(wc -l <actual)" "$3" 1000000
}

test_all_of_the_dasd_driver() {
	take_module s390x dasd_eckd_mod
	agrees_with_objdump s390x dasd_eckd_mod.ko 10000
	# What objdump has besides is the padding between functions.
	assert_equal "$(s390x-linux-gnu-objdump -dwz dasd_eckd_mod.ko | grep -v $'\tnopr' |
		awk -f "$HERE/data/objdump.awk" | cut -d' ' -f1 | grep -vxFf <(cut -d' ' -f1 actual) | head)" ''
}

test_an_arm64_module() {
	take_module arm64 fat
	agrees_with_objdump aarch64 fat.ko 10000
	assert_matches "$(dowse disasm fat.ko fat_fill_super)" 'bl iput'
}

test_the_four_places_where_the_dasd_driver_sets_einval() {
	local name=dasd_eckd_build_alias_cp

	take_module s390x dasd_eckd_mod
	s390x-linux-gnu-objdump -dw --disassemble=$name dasd_eckd_mod.ko | grep -e ',-22$' -e '>:$' |
		awk -f "$HERE/data/objdump.awk" | cut -d' ' -f1 >expected
	run dowse why --static -e EINVAL dasd_eckd_mod.ko $name
	assert_equal "$(sed -n 's/^-EINVAL is set at \([^ ]*\) .*/\1/p' <<<"$stdout")" "$(<expected)"
	assert_equal "$(wc -l <expected)" 4
	assert_matches "$stdout" "kinst:dasd_eckd_mod:$name:0x[0-9a-f]+ /!?taken/"
	assert_lacks "$stdout" 'indirect call'
}

# Each decisive line of the program ends in a comment with its name.
test_why_finds_the_same_tests_in_each_processors_code() {
	local processor libraries name

	for processor in arm64:aarch64 s390x:s390x; do
		libraries=$("$ROOT/scripts/sysroot" "${processor%:*}") || skip 'no libraries could be fetched'
		clang --target="${processor#*:}-linux-gnu" --sysroot="$libraries" -O2 -g -c \
			"$ROOT/tests/workloads/failing.c"
		run dowse why --static -e EINVAL failing.o build_request
		for name in empty misaligned negative urgent; do
			assert_contains "$stdout" "/* $name */"
		done
		assert_lacks "$stdout" 'req->buffer'
		assert_lacks "$stdout" '/* nested */'
	done
}

test_call_frames_agree_with_readelf() {
	local processor

	for processor in arm64 s390x; do
		take_library $processor libc.so.6
		readelf --debug-dump=frames-interp,no-follow-links libc.so.6 |
			awk -f "$HERE/../command/cfi/data/readelf.awk" | awk -f "$HERE/data/columns.awk" | sort >expected
		dowse cfi libc.so.6 | awk -f "$HERE/../command/cfi/data/dowse.awk" |
			awk -f "$HERE/data/columns.awk" | sort >actual
		diff expected actual | head -20
		assert_between "$(wc -l <actual)" 10000 1000000
	done
}

test_calls_through_stubs_are_named() {
	local processor

	for processor in arm64 s390x; do
		take_library $processor libz.so.1
		assert_matches "$(dowse disasm libz.so.1 gzclose_r)" '(bl|brasl %r14,) free'
	done
}

test_an_unknown_instruction_keeps_its_length() {
	s390x-linux-gnu-as -o s390x.o <<-'EOF'
		.type f, @function
		f: .byte 2, 1; .byte 0x81, 2, 3, 4; .byte 0xff, 1, 2, 3, 4, 5; br %r14
		.size f, . - f
	EOF
	assert_equal "$(dowse disasm s390x.o f | sed 1d | squeeze)" 'f+0x0 .byte 0x02, 0x01
f+0x2 .byte 0x81, 0x02, 0x03, 0x04
f+0x6 .byte 0xff, 0x01, 0x02, 0x03, 0x04, 0x05
f+0xc br %r14'
}

test_no_probe_goes_inside_an_exclusive_sequence() {
	aarch64-linux-gnu-as -o arm64.o <<-'EOF'
		.type f, %function
		f: paciasp; 1: ldxr w1, [x0]; add w1, w1, 1; stxr w2, w1, [x0]; cbnz w2, 1b; autiasp; ret
		.size f, . - f
	EOF
	assert_equal "$(dowse disasm arm64.o f | awk 'NR > 1 { print $2 (/no probe/ ? "!" : "") }' | xargs)" \
		'paciasp ldxr! add! stxr! cbnz autiasp! ret'
}

# shellcheck shell=bash
# Every form of DWARF gives the same types, and bpftool reads them.
#
# test-needs: gcc clang bpftool

# build OUTPUT COMPILER FLAG...
build() {
	"${@:2}" -O1 "$HERE"/data/{shapes,area}.c -o "$1"
}

dump() {
	bpftool btf dump file "$@"
}

# assert_like_plain COMPILER FLAG...: with these flags, nothing is lost and nothing comes twice.
assert_like_plain() {
	build plain "$1" -g
	build special "$@"
	dowse btf encode plain -o plain.btf
	assert_same_types special
}

assert_same_types() {
	dowse btf encode "$1" -o special.btf
	dowse btf diff plain.btf special.btf
	assert_contains "$(dump special.btf)" "] FUNC '"
	assert_equal "$(dump special.btf | grep -cE '^\[[0-9]+\] (STRUCT|UNION|ENUM|FUNC )')" \
		"$(dump plain.btf | grep -cE '^\[[0-9]+\] (STRUCT|UNION|ENUM|FUNC )')"
}

test_bpftool_reads_types_functions_and_variables() {
	build program gcc -g
	run dowse btf encode program -o out.btf
	assert_equal "$status $stderr" '0 '
	run dump out.btf
	assert_equal "$(grep -c "STRUCT 'shape'" <<<"$stdout")" 1
	assert_matches "$stdout" "'colour' type_id=[0-9]+ bits_offset=128 bitfield_size=4"
	assert_matches "$stdout" "'length' type_id=[0-9]+ bits_offset=8 bitfield_size=30"
	assert_contains "$stdout" "ENUM64 'mask' encoding=UNSIGNED size=8"
	assert_contains "$stdout" "'MASK_ALL' val=18446744073709551615"
	assert_contains "$stdout" "'RED' val=-1"
	assert_contains "$stdout" "STRUCT 'local' size=1"
	assert_contains "$stdout" "FWD 'never_defined'"
	assert_lacks "$stdout" "FWD 'hidden'"
	assert_matches "$stdout" "FUNC 'draw' type_id=[0-9]+ linkage=global"
	assert_matches "$stdout" "VAR 'calls' type_id=[0-9]+, linkage=static"
	assert_contains "$stdout" "VAR 'depth'"

	local section symbol
	section=$(readelf -SW program | sed -nE 's/.* \.data +PROGBITS +([0-9a-f]+).*/\1/p')
	symbol=$(nm program | awk '$3 == "scene" { print $1 }')
	assert_contains "$stdout" "offset=$((0x$symbol - 0x$section)) size=192 (VAR 'scene')"
}

test_agrees_with_pahole() {
	needs pahole
	build program gcc -g
	pahole --btf_gen_floats --btf_encode_detached=pahole.btf program
	dowse btf encode --variables none program -o dowse.btf
	assert_contains "$(dump dowse.btf)" "STRUCT 'shape'"
	dowse btf diff pahole.btf dowse.btf
}

test_gcc_and_clang_agree() {
	build by-gcc gcc -g
	build by-clang clang -g
	dowse btf diff --types by-gcc by-clang
	build packed clang -g -fpack-struct
	run dowse btf diff --types by-gcc packed
	assert_contains "$stdout" 'struct shape: size: '
}

test_dwarf_3() { assert_like_plain gcc -gdwarf-3; }
test_dwarf_64() { assert_like_plain gcc -gdwarf-5 -gdwarf64; }
test_compressed() { assert_like_plain gcc -g -gz=zlib; }
test_compressed_the_old_way() { assert_like_plain gcc -g -gz=zlib-gnu; }
test_compressed_with_zstd() { assert_like_plain gcc -g -Wl,--compress-debug-sections=zstd; }
test_type_units_4() { assert_like_plain gcc -gdwarf-4 -fdebug-types-section; }
test_type_units_5() { assert_like_plain gcc -gdwarf-5 -fdebug-types-section; }
test_split_gcc_4() { assert_like_plain gcc -gdwarf-4 -gsplit-dwarf; }
test_split_gcc_5() { assert_like_plain gcc -gdwarf-5 -gsplit-dwarf; }
test_split_with_type_units() { assert_like_plain gcc -g -gsplit-dwarf -fdebug-types-section; }
test_split_clang() { assert_like_plain clang -gdwarf-5 -gsplit-dwarf; }

test_link_time_optimisation() {
	needs ld.lld
	build plain gcc -g
	dowse btf encode plain -o plain.btf
	build by-gcc gcc -g -flto -rdynamic
	dowse btf diff --types plain.btf by-gcc
	build by-clang clang -g -flto -fuse-ld=lld -rdynamic
	assert_contains "$(readelf --debug-dump=abbrev by-clang)" DW_FORM_ref_addr
	dowse btf diff --common plain.btf by-clang
	for program in by-gcc by-clang; do
		dowse btf encode $program -o out.btf
		assert_equal "$(dump out.btf | grep -cE "STRUCT 'shape'|FUNC 'draw'|VAR 'scene'\)")" 3
	done
}

test_package_of_split_units() {
	assert_like_plain gcc -gdwarf-4 -gsplit-dwarf
	dwp -e special
	rm ./*.dwo
	assert_same_types special
}

test_package_of_dwarf_5() {
	needs llvm-dwp
	assert_like_plain clang -gdwarf-5 -gsplit-dwarf
	llvm-dwp -e special -o special.dwp
	rm ./*.dwo
	assert_same_types special
}

test_split_within_the_objects() {
	build plain clang -g
	dowse btf encode plain -o plain.btf
	clang -O1 -g -gsplit-dwarf=single -c "$HERE"/data/{shapes,area}.c
	clang shapes.o area.o -o special
	assert_same_types special
}

test_a_missing_or_stale_dwo_is_named() {
	build program gcc -g -gsplit-dwarf
	cp program-shapes.dwo program-area.dwo
	assert_refused 1 'program-area.dwo is from another build' dowse btf encode program -o out.btf
	rm program-area.dwo
	assert_refused 1 'program-area.dwo, which is missing' dowse btf encode program -o out.btf
	[[ ! -e out.btf ]]
}

test_dwz() {
	local form

	needs dwz
	for form in --no-import-optimize --dwarf-5; do
		assert_like_plain gcc -g
		cp special other
		dwz $form -m common.debug special other
		assert_same_types special
		rm common.debug
		assert_refused 1 'common.debug, which is missing' dowse btf encode special -o out.btf
	done
}

test_separate_debug_file() {
	assert_like_plain gcc -g
	objcopy --only-keep-debug special special.debug
	objcopy --strip-all --add-gnu-debuglink=special.debug special
	assert_same_types special
	assert_same_types special.debug
	rm special.debug
	assert_refused 1 'has no DWARF' dowse btf encode special -o out.btf
}

test_relocatable_objects() {
	local flags

	gcc -O1 -g -shared -fPIC "$HERE/data/area.c" -o plain
	dowse btf encode plain -o plain.btf
	for flags in '' -gz '-ffunction-sections -fdata-sections' -fdebug-types-section; do
		# shellcheck disable=SC2086
		gcc -O1 -g $flags -c "$HERE/data/area.c" -o area.o
		assert_same_types area.o
	done
	xz area.o
	assert_same_types area.o.xz
}

test_other_machines() {
	local target

	for target in s390x:235:159 aarch64:159:235; do
		clang -target "${target%%:*}-linux-gnu" -gdwarf-4 -c "$HERE/data/shapes.c" -o shapes.o
		dowse btf encode shapes.o -o out.btf
		assert_equal "$(od -An -N2 -tu1 out.btf | squeeze | tr ' ' :)" "${target#*:}"
		dowse btf encode shapes.o
		dowse btf diff shapes.o
		run dump shapes.o
		assert_matches "$stdout" "'length' type_id=[0-9]+ bits_offset=8 bitfield_size=30"
		assert_matches "$stdout" "'filled' type_id=[0-9]+ bits_offset=96 bitfield_size=1"
		assert_contains "$stdout" "FUNC 'draw'"
	done
}

test_tags_are_those_of_clang() {
	cat >tags.c <<-'END'
		#define TYPE(x) __attribute__((btf_type_tag(x)))
		#define DECL(x) __attribute__((btf_decl_tag(x)))
		struct DECL("whole") s { const int TYPE("a") TYPE("b") *p DECL("one") DECL("two"); };
		typedef struct s named DECL("alias");
		named variable DECL("data");
		DECL("code") int function(int plain, int marked DECL("argument")) { return marked; }
	END
	clang -target bpf -O2 -g -c tags.c
	dowse btf diff tags.o
	dowse btf encode tags.o -o out.btf
	assert_equal "$(dump out.btf | grep -c _TAG)" 9
	dowse btf encode --skip_encoding_btf_type_tag --skip_encoding_btf_decl_tag tags.o -o out.btf
	assert_lacks "$(dump out.btf)" _TAG
}

# Two different struct nodes make two lists, and two heads. The third unit knows neither.
test_namesakes_stay_apart() {
	local common='struct list { struct node *first; }; struct head { struct list *list; };'

	echo "struct node { int a; }; $common struct head one;" >1.c
	echo "struct node { long b; }; $common struct head two;" >2.c
	echo "$common struct head three;" >3.c
	echo "struct node { int a; }; $common struct head four;
		int f(void) { struct node { char c; struct node *next; } x = { 0 }; return x.c; }" >4.c
	gcc -g -shared ./?.c -o all.so
	dowse btf encode all.so -o out.btf
	bpftool -j btf dump file out.btf | jq -r '([null] + .types) as $t | .types[]
		| select(.kind == "VAR") | .name + " " + ($t[$t[$t[$t[$t[.type_id].members[0].type_id]
		.type_id].members[0].type_id].type_id].members[0].name)' | sort >reached
	assert_equal "$(grep -v three reached | xargs)" 'four a one a two b'
	assert_equal "$(dump out.btf | grep -oE "STRUCT '[a-z]+'" | sort | uniq -c | xargs)" \
		'2 STRUCT head 2 STRUCT list 3 STRUCT node'
}

test_threads_leave_no_trace() {
	local threads

	dowse btf encode -j1 "$DOWSE" -o 1.btf 2>1.log
	for threads in 2 3 16; do
		dowse btf encode -j "$threads" "$DOWSE" -o n.btf 2>n.log
		cmp 1.btf n.btf
		cmp 1.log n.log
	done
}

test_cplusplus() {
	local compiler size flag in_tail value names

	needs g++
	for compiler in 'g++ -g' 'clang++ -g -fdebug-types-section'; do
		$compiler -w "$HERE/data/classes.cc" -o classes
		read -r size flag in_tail value names < <(./classes)
		run dowse layout --file classes "$(dowse layout --file classes --sizes 'geometry::Box<*' |
			sed -n 's/.*struct geometry:://p')"
		assert_contains "$stdout" "size: $size,"
		assert_matches "$stdout" " flag; +/\* +$flag +1 "
		assert_matches "$stdout" " in_tail; +/\* +$in_tail +1 "
		assert_matches "$stdout" " value; +/\* +$value +8 "
		assert_matches "$stdout" " names; +/\* +$names "
		assert_matches "$stdout" 'int +id___2;'
		assert_lacks "$stdout" instances
		run dowse btf encode classes -o out.btf
		assert_matches "$stderr" 'skipped [0-9]+ virtual or undefined base class'
		assert_contains "$(dump out.btf)" "STRUCT 'geometry__Box_long"
		dowse btf check --round-trip out.btf
	done
}

test_what_is_skipped_is_counted() {
	echo 'int f(int a) { return a; }' >f.c
	gcc -g1 -c f.c
	run dowse btf encode f.o -o out.btf
	assert_equal "$stderr" 'dowse: f.o: skipped 1 function that was built without types'
	echo 'struct big { char a[3 << 20]; int b : 1; int c; } *p;' >big.c
	gcc -g -c big.c
	run dowse btf encode big.o -o out.btf
	assert_contains "$stderr" "skipped 1 member that overlaps another or is past BTF's limits"
	assert_matches "$(dump out.btf)" "'c' type_id=[0-9]+ bits_offset=25165856"
}

test_malformed_dwarf_is_placed() {
	local start

	build program gcc -g
	start=$((0x$(readelf -SW program | sed -nE 's/.* \.debug_info +PROGBITS +[0-9a-f]+ ([0-9a-f]+).*/\1/p')))
	printf '\177' | dd of=program bs=1 seek=$((start + 12)) conv=notrunc status=none
	cp program before
	assert_refused 1 'program: .debug_info+0xc: unknown abbreviation 127' dowse btf encode program
	cmp program before
}

test_into_the_file_itself() {
	build program gcc -g
	chmod 750 program
	ln -s program link
	dowse btf encode program -o out.btf
	dowse btf encode link
	[[ -L link ]]
	assert_equal "$(stat -c %a program)" 750
	objcopy --dump-section .BTF=section.btf program copy
	cmp out.btf section.btf
	assert_equal "$(readelf -a program 2>&1 >/dev/null)" ''
	run ./program
	assert_status 1
	cp program once
	dowse btf encode program
	cmp program once
}

test_a_failed_write_changes_nothing() {
	build program gcc -g
	cp program before
	run bash -c 'trap "" XFSZ; ulimit -f 8; dowse btf encode program'
	assert_status 1
	assert_contains "$stderr" 'cannot write program: File too large'
	cmp program before
	assert_equal "$(echo program*)" program
	assert_refused 2 'would overwrite program' dowse btf encode program -o ./program
	echo '~Module signature appended~' >>program
	assert_refused 1 'a signature or other data follows' dowse btf encode program
}

# pahole flattens arrays, and clang spells integers its own way. Neither may cause a copy.
test_base_from_another_tool_and_compiler() {
	needs pahole
	echo 'struct core { unsigned long grid[2][3]; char c; struct core *next; struct far *far; };' >core.h
	echo '#include "core.h"
		struct same_name { int a; } x; struct core core;' >kernel.c
	echo '#include "core.h"
		struct far { int n; }; struct same_name { long b; };
		struct own { struct core core; struct far far; struct same_name s; } own;' >module.c
	gcc -g -c kernel.c
	clang -g -c module.c
	pahole --btf_encode_detached=base.btf kernel.o
	dowse btf encode --base base.btf module.o -o split.btf
	run bpftool -B base.btf btf dump file split.btf
	assert_equal "$(grep -oE "STRUCT '[a-z_]+'" <<<"$stdout" | sort | xargs)" \
		'STRUCT far STRUCT own STRUCT same_name'
	dowse btf diff --base base.btf module.o split.btf
	dowse btf check --base base.btf --round-trip split.btf
	assert_refused 1 'needs --base' dowse btf check split.btf
}

test_as_kbuild_calls_pahole() {
	cat >kernel.c <<-'END'
		__attribute__((section(".data..percpu"))) long first_per_cpu = 1, second_per_cpu = 2;
		int ordinary;
		int callable(int a) { return a; }
		int fast(int a) { return a + 1; }
		int listed(int a) { return a + 2; }
		#define ID(name, flags) ".type " name ", @object\n" name ": .long 0, " flags "\n"
		#define SIZE(name) ".size " name ", . - " name "\n"
		asm(".pushsection .BTF_ids, \"a\"\n" ID("__BTF_ID__set8__kfuncs", "1")
		    ID("__BTF_ID__func__callable__12", "0") ID("__BTF_ID__func__fast__13", "4096")
		    SIZE("__BTF_ID__set8__kfuncs") ID("__BTF_ID__set8__others", "0")
		    ID("__BTF_ID__func__listed__14", "0") SIZE("__BTF_ID__set8__others") ".popsection");
	END
	echo 'static __attribute__((used)) long listed(void) { return 0; }' >other.c
	gcc -g -r kernel.c other.c -o vmlinux
	ln -s "$DOWSE" dowse-pahole
	assert_matches "$(./dowse-pahole --version)" '^v1\.[0-9]+$'

	./dowse-pahole -J --btf_gen_floats -j --lang_exclude=rust vmlinux
	run dump vmlinux
	assert_contains "$stdout" "offset=8 size=8 (VAR 'second_per_cpu')"
	assert_lacks "$stdout" ordinary
	assert_equal "$(grep -c "FUNC 'listed'" <<<"$stdout")" 2

	dowse btf encode -J -j2 --btf_features=encode_force,var,float,enum64,decl_tag,type_tag \
		--btf_features=optimized_func,consistent_func,decl_tag_kfuncs,distilled_base vmlinux
	assert_lacks "$(dump vmlinux)" "FUNC 'listed'"
	assert_equal "$(bpftool -j btf dump file vmlinux | jq -r '([null] + .types) as $t | .types[]
		| select(.kind == "DECL_TAG") | $t[.type_id].name + ":" + .name' | sort | xargs)" \
		'callable:bpf_kfunc fast:bpf_fastcall fast:bpf_kfunc'
}

test_a_distilled_base() {
	echo 'struct big { long a, b; }; enum e { ONE }; typedef struct { struct big *p; enum e e; } box;' >common.h
	echo 'box used; struct unused { int n; } unused;' | gcc -g -c -include common.h -xc - -o kernel.o
	echo 'struct own { box inner; struct big big; } own;' | gcc -g -c -include common.h -xc - -o module.o
	dowse btf encode kernel.o -o kernel.btf
	for _ in new again; do
		dowse btf encode -J --btf_features=+distilled_base --btf_base kernel.btf module.o
	done
	objcopy --dump-section .BTF.base=base.btf --dump-section .BTF=split.btf module.o /dev/null
	assert_equal "$(dump base.btf | cut -d' ' -f2,3,4 | grep -v ^INT | sort)" "ENUM 'e' encoding=UNSIGNED
STRUCT 'big' size=16"
	assert_contains "$(PATH=$PATH:/usr/sbin bpftool -B base.btf btf dump file split.btf)" "TYPEDEF 'box'"
	assert_matches "$(dowse layout --file btf:module.o own)" ' big; +/\* +16 +16 '
	assert_equal "$(dowse btf diff module.o)" ''
	assert_refused 2 'has a .BTF.base, so give its kernel with --base' dowse btf encode module.o
}

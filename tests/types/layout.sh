# shellcheck shell=bash
# test-needs: gcc

build() {
	gcc -g "$HERE"/data/{shapes,area}.c -o program
}

# Offsets, sizes, holes and the summary, but not names or what pahole only guesses.
figures() {
	sed -nE '/[Ff]orce|combined/d; s|.*/\* *(.*[^ ]) *\*/$|\1|p' | squeeze
}

test_the_form() {
	build
	dowse layout --file program shape struct wire point 'enum colour' scene >actual
	diff -u "$HERE/data/shapes.layout" actual
}

test_agrees_with_pahole_on_the_kernel() {
	local type

	needs pahole
	for type in inode sk_buff bpf_insn tcphdr; do
		pahole -C $type 2>/dev/null | figures | grep -v 'cacheline .* boundary' >pahole.txt
		dowse layout $type | figures | grep -v 'cacheline .* boundary' | diff pahole.txt -
	done
}

test_the_member_at_an_offset() {
	build
	assert_equal "$(dowse layout --file program --at 0x75 scene)" \
		'scene.shapes[1].origin.x + 1: int, size 4 at 116'
	assert_equal "$(dowse layout --file program --at 26 shape)" \
		$'shape.radius + 2: double, size 8 at 24\nshape.height: short int, size 2 at 26'
	assert_equal "$(dowse layout --file program --at 16 shape)" \
		'shape.colour: enum colour, 4 bits at 16:0'
	assert_equal "$(dowse layout --file program --at 2 shape)" 'shape: padding after kind'
	assert_equal "$(dowse layout --file program --at 20 wire)" 'wire.data[7]: char, size 1 at 20'
	assert_refused 1 'shape has 48 bytes, so none at offset 48' \
		dowse layout --file program --at 48 shape
	assert_refused 2 "not '-1'" dowse layout --file program --at -1 shape
}

test_lists() {
	build
	assert_equal "$(dowse layout --file program --sizes 's*' point | squeeze)" \
		$'SIZE WASTE TYPE\n192 56 struct scene\n48 21 struct shape\n8 0 typedef point'
	assert_equal "$(dowse layout --file program --waste | squeeze)" \
		$'SIZE WASTE TYPE\n192 56 struct scene\n48 21 struct shape'
}

# The compiler must agree with every offset of a suggested order.
test_a_better_order_is_real() {
	local type saved=0

	random_structs 11 40 types >types.c
	gcc -w -Wno-packed-bitfield-compat -g -c types.c
	for type in $(dowse layout --file types.o --waste | awk '$3 == "struct" { print $4 }'); do
		dowse layout --file types.o --reorder "$type" >suggested
		if ! grep -q 'this order saves' suggested || grep -q '{' <(sed 1d suggested); then
			continue
		fi
		sed "1s/ $type / better /" suggested | cat types.c - <(echo 'struct better *b;') >better.c
		gcc -w -Wno-packed-bitfield-compat -g -c better.c
		assert_equal "$(dowse layout --file better.o better | figures)" \
			"$(figures <suggested | grep -v saves)"
		saved=$((saved + 1))
	done
	assert_between $saved 3 40
	assert_contains "$(dowse layout --reorder list_head)" 'no order was found'
}

test_expanding_named_members() {
	build
	assert_matches "$(dowse layout --file program --expand scene)" ' y; +/\* +72 +4 \*/'
}

test_big_endian_bit_fields() {
	needs clang
	clang -target s390x-linux-gnu -gdwarf-4 -c "$HERE/data/shapes.c"
	run dowse layout --file shapes.o shape wire
	assert_matches "$stdout" 'filled:1; +/\* +12: 0 +4 \*/'
	assert_matches "$stdout" 'length:30; +/\* +1: 0 +4 \*/'
}

test_what_is_not_there() {
	build
	assert_refused 1 'did you mean task_struct?' dowse layout task_strcut
	assert_refused 1 'program has no union shape' dowse layout --file program union shape
	assert_refused 1 'declares struct never_defined, but does not define it' \
		dowse layout --file program never_defined
	assert_refused 1 'module absent is not loaded' dowse layout 'absent`thing'
	assert_refused 2 'layout needs a type' dowse layout
}

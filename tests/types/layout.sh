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

test_hexadecimal() {
	build
	assert_matches "$(dowse layout --file program --hex shape)" ' radius; +/\* +0x18 +0x8 \*/'
	assert_equal "$(dowse layout --file program --hex --at 0x75 scene)" \
		'scene.shapes[1].origin.x + 0x1: int, size 0x4 at 0x74'
	assert_contains "$(dowse layout --file program --hex --sizes scene | squeeze)" '0xc0 0x38 struct scene'
}

test_who_contains_a_type_and_who_points_to_it() {
	cat >uses.c <<-'EOF'
		typedef struct node { struct node *next; } node_t;
		typedef node_t *link_t;
		struct opaque;
		struct list { int count; node_t head; union { const struct node spare[2]; link_t last; }; } list;
		typedef struct { struct node **table; struct { long n; struct node *first; } rows[2]; struct opaque *rest; } index_t;
		index_t an_index;
	EOF
	gcc -g -c uses.c
	assert_equal "$(dowse layout --file uses.o --contains node_t | squeeze)" 'OFFSET MEMBER
8 struct list.head: node_t
16 struct list.spare: const struct node[2]'
	assert_equal "$(dowse layout --file uses.o --pointers-to 'struct node' | squeeze | sort)" '0 struct node.next: struct node *
16 struct list.last: link_t
16 typedef index_t.rows[0].first: struct node *
OFFSET MEMBER'
	assert_equal "$(dowse layout --file uses.o --json --pointers-to opaque | jq -r 'select(.type == "use") | "\(.name) \(.member) \(.offset)"')" \
		'index_t rest 40'
	assert_equal "$(dowse layout --file uses.o --contains long | squeeze)" $'OFFSET MEMBER\n8 typedef index_t.rows[0].n: long int'
	assert_contains "$(dowse layout --pointers-to void file)" 'struct file.private_data: void *'
	assert_refused 0 'no member points to list' dowse layout --file uses.o --pointers-to list
	assert_refused 1 'did you mean node?' dowse layout --file uses.o --contains nodde
}

test_finds_the_users_that_pahole_does() {
	needs pahole
	pahole -i path /sys/kernel/btf/vmlinux 2>/dev/null | sort -u >theirs
	assert_between "$(wc -l <theirs)" 5 200
	assert_equal "$(dowse layout --contains path | sed -nE 's/^ *[0-9]+  struct (\w+)\..*/\1/p' | sort -u | comm -13 - theirs)" ''
}

test_a_prototype() {
	assert_equal "$(dowse layout vfs_read)" 'ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos);'
	echo 'struct stat { int n; }; int (*stat(const char *name, struct stat *out, ...))[2] { return 0; }' >stat.c
	gcc -g -c stat.c
	assert_contains "$(dowse layout --file stat.o stat)" 'struct stat {'
	assert_equal "$(dowse layout --file stat.o function stat)" 'int (*stat(const char *name, struct stat *out, ...))[2];'
	assert_refused 1 'vfs_read is a function' dowse layout --at 0 vfs_read
}

test_holes_that_an_alignment_forces() {
	local file

	cat >holes.c <<-'EOF'
		struct line { long n; } __attribute__((aligned(64)));
		struct holes { char a; long plain; char b; long aligned __attribute__((aligned(64))); struct line line; } holes;
	EOF
	gcc -g -c holes.c
	dowse btf encode holes.o -o holes.btf
	for file in holes.o holes.btf; do
		assert_equal "$(dowse layout --file $file holes | grep -B1 'is forced' | grep -o '[0-9]* bytes hole' | xargs)" \
			'47 bytes hole 56 bytes hole'
	done
	assert_equal "$(dowse layout --file holes.o --json holes | jq -r '.members[]? | select(.hole_is_forced) | .name' | xargs)" \
		'b aligned'
}

# class NAME BASES MEMBER...: builds NAME.o
class() {
	cat >"$1.cc" <<-EOF
		struct Plain { long n; char c; };
		struct Virtual { virtual void f(); char v; };
		void Virtual::f() {}
		struct Elsewhere { virtual void g(); long e[3]; };
		struct Derived : $2 { ${*:3} } object;
	EOF
	g++ -g -c "$1.cc"
}

test_a_better_order_leaves_a_base_alone() {
	local base members

	needs g++
	for base in Plain Virtual 'Virtual, Plain' Elsewhere; do
		class given "$base" 'char a; long b; short d; long e; char f; long g; char h;'
		dowse layout --file given.o --reorder Derived >suggested
		assert_contains "$(<suggested)" 'this order saves'
		members=$(sed -nE 's/^\t([a-z ]+ [abd-h];).*/\1/p' suggested | xargs)
		class better "$base" "$members"
		assert_equal "$(dowse layout --file better.o Derived | figures)" "$(figures <suggested | grep -v saves)"
	done
}

test_a_base_without_known_members_is_not_waste() {
	needs g++
	class shared 'virtual Plain, Elsewhere' 'long own;'
	run dowse layout --file shared.o Derived
	assert_equal "$stderr" ''
	assert_matches "$stdout" '\(base Elsewhere\)\[32\]; +/\* +0 +32 '
	assert_matches "$stdout" '\(virtual bases\)\[16\]; +/\* +40 +16 '
	assert_lacks "$(dowse layout --file shared.o --waste)" Derived
}

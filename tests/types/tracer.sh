# shellcheck shell=bash disable=SC2016
# A program's own types in D.
#
# test-needs: gcc clang uprobes

build() {
	"$@" "$HERE"/data/{typed,hidden}.c -o typed
}

trace() {
	dowse -q -n "$1" -c ./typed
}

assert_arguments_are_read() {
	assert_equal "$(trace 'pid$target::draw:entry { printf("%d %d ", args[0]->y, args[1]); }
		pid$target::draw:return { printf("%d ", args[1]); }
		pid$target::open_file:entry {
			printf("%d %s %d %d %d", args[0]->line, copyinstr((uintptr_t)args[0]->name),
				args[1]->secret, args[2]->colour, args[2]->width); }
		pid$target::after_float:entry, pid$target::after_pair:entry,
		pid$target::after_large:entry { printf(" %d", args[1]); }
		pid$target::after_many:entry { printf(" %d", args[7]); }')" \
		'-4 -2 -1 12 notes 42 7 640 1 2 3 5'
}

test_print_copies_the_struct() {
	build gcc -g
	run trace 'pid$target::draw:entry { print(*args[0]); }'
	assert_status 0
	assert_matches "$stdout" 'x = (\(int\))?3'
	assert_matches "$stdout" 'y = (\(int\))?-4'
}

test_gcc() { build gcc -g -O2 -fno-ipa-modref && assert_arguments_are_read; }
test_clang() { build clang -gdwarf-4 && assert_arguments_are_read; }
test_split_dwarf() { build gcc -g -gsplit-dwarf && assert_arguments_are_read; }

test_32_bit() {
	needs 32-bit
	build gcc -g -m32
	assert_arguments_are_read
}

test_casts() {
	build gcc -g
	assert_equal "$(trace 'pid$target::draw:entry {
			self->where = arg0;
			printf("%d %d ", ((point *)arg0)->x, ((point *)copyin(arg0, sizeof(point)))->y); }
		pid$target::open_file:entry {
			printf("%d %d %d ", ((struct file *)arg0)->line, sizeof(struct file),
				sizeof(struct vmlinux`file) > 100); }
		END { printf("%d %d", sizeof(struct pid`file), sizeof(struct pair)); }')" '3 -4 12 16 1 16 16'
}

test_enumerators() {
	build gcc -g
	assert_equal "$(trace 'pid$target::open_file:entry {
			printf("%d %d %d ", args[2]->colour == BLUE, PIDTYPE_SID, vmlinux`PIDTYPE_SID); }
		END { printf("%d %d %d", BLUE, PIDTYPE_SID, pid`PIDTYPE_SID); }')" '1 41 3 7 3 41'
}

test_the_types_of_a_library() {
	gcc -g -shared -fPIC "$HERE/data/hidden.c" -o libhidden.so
	gcc -g "$HERE/data/typed.c" "$PWD/libhidden.so" -o typed
	assert_equal "$(trace 'self userland struct pid`file *file;
		pid$target::open_file:entry { self->file = args[0];
			printf("%d %s", ((struct libhidden`hidden *)arg1)->secret, stringof(self->file->name)); }')" \
		'42 notes'
}

test_cplusplus() {
	needs g++
	echo 'namespace ui { struct Base { int id = 7; }; struct Widget : Base { long width = 80;
		int resize(const long &to) { return width = to; } }; }
		int main() { return !ui::Widget().resize(99); }' >typed.cc
	g++ -g typed.cc -o typed
	assert_equal "$(trace 'pid$target:a.out:*resize*:entry {
		printf("%d %d %d", args[0]->id, ((Widget *)arg0)->width, *args[1]); }')" '7 80 99'
}

test_listing_shows_the_types() {
	build gcc -g
	assert_contains "$(dowse -lv -n "uprobe:$PWD/typed:open_file:entry")" 'args[1]: struct hidden *'
}

test_what_cannot_be_read_says_why() {
	build gcc -g
	assert_refused 1 'leaves in doubt' trace 'pid$target::after_mixed:entry { trace(args[1]); }'
	assert_refused 1 'it is double' trace 'pid$target::after_float:entry { trace(args[0]); }'
	assert_refused 1 'has 2 typed arguments' trace 'pid$target::draw:entry { trace(args[2]); }'
	build gcc
	assert_refused 1 'has no DWARF' trace 'pid$target::draw:entry { trace(args[0]); }'
}

# The second unit's DWARF is missing altogether, which matters only when it is needed.
test_only_the_units_needed_are_read() {
	build gcc -g -gsplit-dwarf
	rm typed-hidden.dwo
	assert_equal "$(trace 'pid$target::draw:entry { trace(args[0]->x); }' | squeeze)" 3
	assert_refused 1 'typed-hidden.dwo, which is missing' \
		trace 'pid$target::open_file:entry { trace(args[1]->secret); }'
}

test_types_from_a_file() {
	echo 'struct extra { char bytes[123]; } extra;' | gcc -g -c -xc - -o my-module.ko
	dowse btf encode --base /sys/kernel/btf/vmlinux my-module.ko -o my-module.btf
	cp /sys/kernel/btf/vmlinux kernel.btf
	for file in my-module.ko my-module.btf; do
		assert_equal "$(dowse -q -x btf=kernel.btf -x btf=$file -n 'BEGIN { printf("%d %d",
			sizeof(struct my_module`extra), curthread->tgid == pid); exit(0); }')" '123 1'
	done
	build gcc -g
	assert_refused 1 'is not the vmlinux that is running' dowse -x btf=typed -n BEGIN
	assert_refused 1 'cannot open absent' dowse -x btf=absent -n BEGIN
}

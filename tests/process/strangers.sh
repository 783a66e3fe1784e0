# shellcheck shell=bash
# What another user's process names is opened with its rights and in its root, and never run.
# test-where: host
# test-needs: x86_64 setpriv ticker

# shellcheck source=tests/process/data/helpers.sh
source "$HERE/data/helpers.sh"

# build_naming PATH [FLAG...]: `program`, whose function f claims to be line 1 of that file.
build_naming() {
	chmod 755 .
	cc -g -x c -o program "${@:2}" - <<-EOF
		#include <unistd.h>
		#line 1 "$1"
		int f(int x) { return x + 1; }
		int main(void) { pause(); return f(0); }
	EOF
}

# start COMMAND...: sets `pid` once the command has become `program`.
start() {
	"$@" &
	pid=$!
	wait_until runs "$pid" program
}

show_f() {
	run dowse disasm "$@" f
	assert_status 0
	assert_contains "$stdout" 'f+0x0'
}

test_a_source_is_read_with_the_rights_of_the_process() {
	echo 'the first line' >source
	chmod 640 source
	chgrp 12345 source
	build_naming "$SCRATCH/source"
	start "${AS_NOBODY[@]}" ./program
	show_f -p "$pid"
	assert_lacks "$stdout" 'the first line'
	assert_contains "$stderr" 'source is not shown, since user 65534'
	show_f --source . -p "$pid"
	assert_contains "$stdout" 'the first line'

	start setpriv --reuid 65534 --regid 65534 --groups 12345 ./program
	show_f -p "$pid"
	assert_contains "$stdout" 'the first line'
}

test_root_without_capabilities_reads_only_its_own() {
	echo 'the first line' >source
	chmod 600 source
	chown 12345 source
	build_naming "$SCRATCH/source"
	start setpriv --bounding-set -all ./program
	show_f -p "$pid"
	assert_lacks "$stdout" 'the first line'
	start ./program
	show_f -p "$pid"
	assert_contains "$stdout" 'the first line'
}

test_a_file_named_by_path_has_the_rights_of_its_owner() {
	echo 'the first line' >source
	chmod 640 source
	build_naming "$SCRATCH/source"
	show_f program
	assert_contains "$stdout" 'the first line'
	chown 65534 program
	show_f program
	assert_lacks "$stdout" 'the first line'
}

test_a_path_cannot_leave_a_source_folder() {
	echo 'the first line' >source
	chmod 600 source
	mkdir folder
	ln -s "$SCRATCH/source" folder/link
	for path in /nowhere/../source /nowhere/link; do
		rm -f program
		build_naming "$path"
		start "${AS_NOBODY[@]}" ./program
		show_f --source folder -p "$pid"
		assert_lacks "$stdout" 'the first line'
	done
}

test_a_source_cannot_be_a_pipe_a_device_or_our_own_descriptor() {
	echo 'the first line' >source
	mkfifo pipe
	for path in "$SCRATCH/pipe" /dev/zero /proc/self/fd/9; do
		build_naming "$path"
		show_f program 9<source
		assert_lacks "$stdout" 'the first line'
	done
}

test_a_container_has_its_own_sources_and_debug_files() {
	mkdir -p "jail$SCRATCH"
	echo 'outside' >source
	echo 'inside' >"jail$SCRATCH/real"
	echo 'outside' >real
	ln -s "$SCRATCH/real" "jail$SCRATCH/source"
	build_naming "$SCRATCH/source" -static
	objcopy --only-keep-debug program jail/program.debug
	objcopy --strip-all --add-gnu-debuglink=jail/program.debug program jail/program
	start chroot jail /program
	show_f -p "$pid"
	assert_contains "$stdout" ': inside'
	rm "jail$SCRATCH/source"
	show_f -p "$pid"
	assert_lacks "$stdout" 'outside'
}

test_a_debug_file_is_read_with_the_rights_of_the_process() {
	build_naming source.c
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	start "${AS_NOBODY[@]}" ./program
	show_f -p "$pid"
	chmod 600 program.debug
	assert_refused 1 'has no function f' dowse disasm -p "$pid" f
	chown 65534 program.debug
	assert_refused 1 'belongs neither to root nor to the owner' dowse disasm -p "$pid" f
}

test_a_debug_file_named_by_path_has_the_rights_of_its_owner() {
	needs dwz
	build_naming source.c
	cp program twin
	dwz -m "$SCRATCH/shared" program twin
	chmod 600 shared
	objcopy --only-keep-debug program program.debug
	strip program
	show_f --object program.debug program
	assert_lacks "$stderr" 'is missing'
	chown 65534 program.debug
	show_f --object program.debug program
	assert_contains "$stderr" 'shared, which is missing'
}

# libdw would open each of these by itself, and wait for a writer.
test_links_in_dwarf_cannot_lead_to_a_pipe() {
	needs dwz
	build_naming source.c -gsplit-dwarf
	for dwo in *.dwo; do
		rm "$dwo"
		mkfifo "$dwo"
	done
	show_f program

	build_naming source.c
	cp program twin
	dwz -m "$SCRATCH/shared" program twin
	rm shared
	mkfifo shared
	show_f program
	assert_contains "$stderr" 'shared, which is missing'
	objcopy --rename-section .gnu_debugaltlink=.zgnu_debugaltlink program
	show_f program
}

# Only the program and its loader are mapped, as in a command that has not run yet.
test_the_loader_of_a_process_is_never_run() {
	chmod 777 .
	cc -O1 -nostdlib -static-pie -fno-stack-protector "$HERE/data/loader.c" -o loader
	cc -O1 -nostdlib -pie -fno-stack-protector -Wl,--dynamic-linker="$SCRATCH/loader" \
		"$HERE/data/loaded.c" -o program
	start "${AS_NOBODY[@]}" ./program
	run dowse step -p "$pid" work
	assert_contains "$stdout" work
	[[ ! -e asked ]] || fail 'the loader was run'
	dowse -ln 'pid$target:a.out:work:entry' -c ./program >/dev/null
	[[ -e asked ]] || fail 'the loader of a command was not asked for its libraries'
}

test_a_program_that_has_ended_is_found_with_the_groups_that_it_had() {
	chmod 755 .
	mkdir -m 750 team
	chgrp 12345 team
	ticker_named alpha team/ticker
	start_tracing -q -p $BASHPID -n "$STACKS"
	kill -STOP "$tracer"
	setpriv --reuid 65534 --regid 65534 --groups 12345 team/ticker 3
	kill -CONT "$tracer"
	stop_tracing
	assert_equal "$(counts)" 'tick_alpha 3'
}

test_only_exact_copies_share_their_names() {
	mkdir one two three
	ticker_named alpha one/ticker
	ticker_named alpha two/ticker
	ticker_named gamma three/ticker
	run dowse -qn "$STACKS" -c 'sh -c "one/ticker 1; two/ticker 2; three/ticker 4"'
	assert_equal "$(counts)" 'tick_alpha 3 tick_gamma 4'
}

test_a_table_that_is_a_hole_is_not_read() {
	needs python3
	ticker_named alpha ticker
	python3 - <<-'EOF'
		import struct
		with open('ticker', 'r+b') as file:
		    image = file.read()
		    first, count = struct.unpack_from('<Q12xH', image, 40)
		    for header in range(first, first + 64 * count, 64):
		        if struct.unpack_from('<I', image, header + 4) == (2,):  # SHT_SYMTAB
		            file.seek(header + 32)
		            file.write(struct.pack('<Q', 24 << 26))
	EOF
	truncate -s 2G ticker
	run dowse -qn "$STACKS" -c './ticker 1'
	assert_status 0
	assert_contains "$stderr" 'more than 16 MiB of holes'
}

# dowse symbolize, against the lines of the source and `go tool pprof`.
# test-where: host
# test-needs: go jq python3
# test-timeout: 240
# test-download: debuginfod
# shellcheck disable=SC2016 # $target is D's

# shellcheck source=tests/command/symbolize/data/helpers.sh
source "$HERE/data/helpers.sh"

# Leaves out.pb.gz and app.debug, as if the program had run on another machine.
record_elsewhere() {
	build_program app "$@"
	record out.pb.gz ./app
	id=$(build_id app)
	rm app app.full
}

test_lines_and_inlined_frames_from_any_linker() {
	local linker kind

	needs ld.lld mold
	for linker in bfd lld mold; do
		for kind in -pie -no-pie; do
			record_elsewhere -fuse-ld=$linker $kind
			assert_equal "$(named_lines out.pb.gz app.debug)" "$(expected_lines)"
		done
	done
}

test_every_layout_of_folder() {
	local path

	record_elsewhere
	for path in any-name deep/er/app ".build-id/${id:0:2}/${id:2}.debug" "$id/debuginfo"; do
		install -D app.debug "store/$path"
		mkfifo store/fifo
		ln -s . store/loop
		assert_equal "$(named_lines out.pb.gz store)" "$(expected_lines)"
		rm -r store
	done
}

test_the_most_detailed_file_wins_and_a_poorer_one_is_named() {
	build_program app
	record out.pb.gz ./app
	mkdir store
	mv app store/a
	strip -g -o store/b app.full
	run dowse symbolize out.pb.gz store -o out.folded
	assert_contains "$stderr" "found no DWARF with build ID $(build_id app.full), only store/b, so"
	assert_contains "$(<out.folded)" ';main;entry;middle;leaf;'
	cp app.debug store/c
	cp store/a store/d
	assert_equal "$(named_lines out.pb.gz store)" "$(expected_lines)"
}

test_another_build_is_never_used() {
	record_elsewhere
	build_program app -O1
	cp app.full app
	install -D app.debug "store/.build-id/${id:0:2}/${id:2}.debug"
	run dowse symbolize out.pb.gz store app.full -o out.folded
	assert_status 0
	assert_matches "$stderr" "^dowse: found no file with build ID $id \(.*/app\), so 5 addresses have no name$"
	assert_lacks "$(<out.folded)" leaf
}

test_with_no_file_the_stacks_are_those_that_were_recorded() {
	strip -o spin "$WORKLOADS/spin"
	dowse profile -c './spin 30' -o out.pb.gz -o recorded.folded >/dev/null
	rm spin
	dowse symbolize out.pb.gz -o again.folded >/dev/null 2>&1

	# The debug files of this machine may add inlined frames to those of other files.
	own_frames() {
		awk -F '[;]' '{ weight = $NF; sub(/.* /, "", weight); stack = $1
			for (i = 2; i <= NF; i++) if (match($i, /^\[spin[^]]*\]/)) stack = stack ";" substr($i, 1, RLENGTH)
			sums[stack] += weight } END { for (stack in sums) print stack, sums[stack] }' "$1" | sort
	}
	assert_contains "$(<again.folded)" '[spin 0x'
	assert_equal "$(own_frames again.folded)" "$(own_frames recorded.folded)"
}

test_an_unpacked_debug_package_with_a_dwz_supplement() {
	needs dwz
	record_elsewhere
	mkdir -p package/.dwz
	cp app.debug package/one
	cp app.debug twin
	dwz -m package/.dwz/common -M /usr/lib/debug/.dwz/absent package/one twin
	assert_equal "$(named_lines out.pb.gz package)" "$(expected_lines)"
}

test_a_file_that_had_gone_when_it_was_recorded() {
	needs ld.lld
	build_program app -fuse-ld=lld
	mkfifo go never
	bash -c 'read -r _ <go; ./app; rm app; read -r _ <never' &
	dowse -p $! -x oformat=pprof -o out.pb.gz -qn 'BEGIN { printf("tracing\n"); }
		syscall::getppid:entry /progenyof($target) && execname == "app"/ { @[ustack(2)] = count(); }' 2>log &
	wait_until grep -qs tracing log
	kill -STOP $!
	echo >go
	wait_until test ! -e app
	kill -CONT $!
	kill -TERM $!
	wait $!
	assert_equal "$(addresses out.pb.gz app | addr2line -f -e app.full | head -n 1)" inlined
	assert_equal "$(named_lines out.pb.gz app.debug)" "$(expected_lines | head -n 2)"
}

# The server cannot be told where to listen, so it gets a network that has only loopback.
test_debuginfod() {
	local server

	needs ip unshare curl
	server=$("$ROOT/scripts/debuginfod") || skip 'debuginfod could not be fetched'
	"$server" --version >/dev/null || skip "Debian 12's debuginfod does not run here"
	record_elsewhere
	mkdir served
	mv app.debug served
	export -f named_lines
	DEBUGINFOD_CACHE_PATH=$SCRATCH/cache no_proxy='*' unshare --net bash -ec '
		ip link set lo up
		"$0" -d :memory: -F served >server.log 2>&1 &
		until curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$1/debuginfo"; do kill -0 $! && sleep 0.1; done
		DEBUGINFOD_URLS=http://127.0.0.1:8002 named_lines out.pb.gz >lines
		kill -KILL $!' "$server" "$id"
	assert_equal "$(<lines)" "$(expected_lines)"
}

# foreign_profile: out.pb.gz's addresses, as they would be in a process that has app.full mapped.
foreign_profile() {
	local offset address size each bias=$((0x7f1234560000)) mapped=()

	read -r offset address size < <(readelf -lW app.full | awk '$1 == "LOAD" && / E / { print $2, $3, $6 }')
	for each in $(addresses out.pb.gz app); do
		mapped+=("$(printf %x $((bias + each)))")
	done
	# shellcheck disable=SC2046
	python3 "$HERE/data/write_pprof.py" /elsewhere/app "$(build_id app)" \
		$(printf '%x ' $((bias + (address & ~4095))) $((bias + (address + size + 4095 & ~4095))) $((offset & ~4095))) \
		"${mapped[@]}"
}

test_the_addresses_of_another_producer() {
	local flag file

	needs ld.lld mold
	for flag in -fuse-ld={bfd,lld,mold} -no-pie -Wl,-z,noseparate-code -Wl,-z,max-page-size=0x200000; do
		build_program app "$flag"
		record out.pb.gz ./app
		foreign_profile >foreign.pb
		for file in app.full app.debug; do
			assert_equal "$flag $(named_lines foreign.pb $file | sort)" "$flag $(expected_lines | sort)"
		done
	done
}

test_all_else_in_the_file_is_kept() {
	build_program app
	record out.pb.gz ./app
	foreign_profile >foreign.pb
	run dowse symbolize foreign.pb app.debug -o named.pb -o named.pb.gz -o named.svg
	assert_matches "$stdout" '^4,096 bytes of space$'
	assert_equal "$stderr" ''
	assert_equal "$(raw named.pb.gz | sed '/^Locations/q')" "$(raw foreign.pb | sed '/^Locations/q')"
	assert_contains "$(raw named.pb.gz)" 'Comment: a comment'
	assert_matches "$(raw named.pb.gz)" '/elsewhere/app [0-9a-f]+ \[FN\]\[FL\]\[LN\]\[IN\]$'
	assert_contains "$(pprof -traces named.pb.gz)" 'inlined (inline)'
	grep -qa 'a field of the future' named.pb
	assert_contains "$(<named.svg)" '>middle</text>'

	dowse symbolize named.pb app.debug -o twice.pb >/dev/null
	assert_equal "$(raw twice.pb)" "$(raw named.pb)"
}

test_profiles_of_the_go_runtime() {
	GOCACHE=$BUILD/go-cache go build -o busy "$HERE/data/busy.go"
	./busy
	run dowse symbolize cpu.pb.gz busy -o same.pb.gz -o cpu.folded
	assert_equal "$(pprof -traces -symbolize=none same.pb.gz)" "$(pprof -traces -symbolize=none cpu.pb.gz)"
	assert_contains "$(pprof -top -sample_index=samples cpu.pb.gz)" "of $(awk '{ sum += $NF } END { print sum }' cpu.folded) total"
	assert_matches "$(<cpu.folded)" ';main.main;runtime/pprof.Do;main.burn [0-9]+$'

	# Labels keep the parts of a stack apart, but not the stack.
	assert_equal "$(dowse symbolize --json cpu.pb.gz | jq -r '.parts[]?.labels.tenant // empty' | sort -u | xargs)" 'one two'
	assert_equal "$(sed 's/ [0-9]*$//' cpu.folded | uniq -d)" ''
	assert_matches "$(dowse symbolize heap.pb.gz)" '^[0-9,]+ bytes of inuse_space'
}

test_a_profile_of_the_first_release_opens_whole() {
	local name saved=$ROOT/tests/command/profile/data/first_release

	for name in on off stripped; do
		run dowse symbolize "${saved}_$name.pb.gz" -o out.folded -o out.pb.gz
		assert_equal "$(<out.folded)" "$(<"${saved}_$name.folded")"
		assert_equal "$(raw out.pb.gz)" "$(raw "${saved}_$name.pb.gz")"
	done
	assert_contains "$stderr" 'the profile has no build ID for spin, so'
}

test_bad_input_is_refused() {
	local saved=$ROOT/tests/command/profile/data/first_release_on

	assert_refused 2 'usage: dowse symbolize PROFILE' dowse symbolize
	assert_refused 1 'cannot open absent' dowse symbolize "$saved.pb.gz" absent
	assert_refused 1 'is text; only pprof (.pb.gz) has addresses' dowse symbolize "$saved.folded"
	assert_refused 2 'must end in .html' dowse symbolize "$saved.pb.gz" -o out.png
	build_program app -Wl,--build-id=none
	assert_refused 1 'app.full has no build ID' dowse symbolize "$saved.pb.gz" app.full
	assert_refused 1 'app: cannot read it as pprof' dowse symbolize app
	head -c 500 "$saved.pb.gz" >short.pb.gz
	assert_refused 1 'short.pb.gz: gzip data is corrupt or cut short' dowse symbolize short.pb.gz
	gzip -dc "$saved.pb.gz" | head -c -3 >short.pb
	echo kept >out.folded
	assert_refused 1 'it is cut short' dowse symbolize short.pb -o out.folded
	assert_equal "$(<out.folded)" kept
	head -c 300M /dev/zero | gzip -1 >bomb.pb.gz
	assert_refused 1 'expands to more than 268435456 bytes' dowse symbolize bomb.pb.gz
	python3 -c 'import sys; sys.stdout.buffer.write(b"\x32\x00" * 5000000)' >strings.pb
	assert_refused 1 'more than 4,194,304 strings' dowse symbolize strings.pb
}

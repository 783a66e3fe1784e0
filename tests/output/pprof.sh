# The mappings and addresses of pprof output, as `go tool pprof` and binutils read them.
# test-where: host
# test-needs: go jq
# test-timeout: 180
# shellcheck disable=SC2016 # $target is D's

# shellcheck source=tests/command/symbolize/data/helpers.sh
source "$ROOT/tests/command/symbolize/data/helpers.sh"

# check_addresses PROFILE NAME
check_addresses() {
	assert_matches "$(raw "$1")" "/$2 $(build_id "$2") \$"
	assert_equal "$(addresses "$1" "$2" | addr2line -fie "$2.full" | paste - - |
		sed -nE 's/\t.*nested\.c:([0-9]+).*/ \1/p' | sort)" "$(expected_lines | sort)"
}

# named_by_pprof ARGUMENT...: Go's own tool names the function that holds an address, and no inlined one.
named_by_pprof() {
	pprof -traces "$@" | grep -owE 'leaf|middle|entry' | xargs
}

test_pprof_names_a_stripped_program_from_any_linker() {
	local linker kind

	needs ld.lld mold
	for linker in bfd lld mold; do
		for kind in -pie -no-pie; do
			build_program app -fuse-ld=$linker $kind
			record out.pb.gz ./app
			check_addresses out.pb.gz app
			assert_equal "$(named_by_pprof out.pb.gz)" ''
			assert_equal "$linker $kind $(named_by_pprof app.full out.pb.gz)" "$linker $kind leaf middle entry"
		done
	done
}

test_a_library_whose_process_exited_long_before_the_end() {
	local linker

	needs ld.lld
	for linker in bfd lld; do
		build libnested.so -fuse-ld=$linker -shared -fPIC
		cc -x c -o app - -x none ./libnested.so <<<'void entry(void); int main(void) { entry(); }'
		record out.pb.gz 'sh -c "./app; sleep 1.5"'
		check_addresses out.pb.gz libnested.so
		cp libnested.so.full libnested.so
		assert_equal "$(named_by_pprof out.pb.gz)" 'leaf middle entry'
	done
}

test_a_mapping_claims_only_what_it_has() {
	build_program app
	record names.pb.gz ./app.full
	assert_matches "$(raw names.pb.gz)" '^1: .*/app.full [0-9a-f]+ \[FN\]$'
	record lines.pb.gz ./app.full -x srclines
	assert_matches "$(raw lines.pb.gz)" '^1: .*/app.full [0-9a-f]+ \[FN\]\[FL\]\[LN\]\[IN\]$'
	assert_contains "$(pprof -traces lines.pb.gz)" 'inlined (inline)'
}

test_the_vdso_has_its_own_addresses() {
	local address

	needs /usr/bin/python3
	/usr/bin/python3 -c 'import sys
start, end = (int(word, 16) for word in [line for line in open("/proc/self/maps") if "[vdso]" in line][0].split()[0].split("-"))
memory = open("/proc/self/mem", "rb", 0)
memory.seek(start)
sys.stdout.buffer.write(memory.read(end - start))' >vdso
	dowse -x oformat=pprof -o out.pb.gz -c 'spin 1' \
		-qn 'syscall::clock_gettime:entry /pid == $target/ { @[ustack(1)] = count(); }'
	assert_contains "$(raw out.pb.gz)" "[vdso] $(build_id vdso)"

	# Its return address follows the instruction that makes the system call.
	address=$(addresses out.pb.gz '[vdso]' | head -n 1)
	assert_matches "$(objdump -d vdso | grep -B1 "^ *$(printf %x $((address + 1))):" | head -n 1)
$(objdump -d vdso | grep -B1 "^ *$(printf %x "$address"):" | head -n 1)" 'syscall|svc'
}

test_pprof_leaves_the_frames_of_a_script_alone() {
	needs /usr/bin/python3
	printf 'import os\ndef ask():\n    os.getppid()\nask()\n' >ask.py
	dowse -x oformat=pprof -o out.pb.gz -c '/usr/bin/python3 ask.py' \
		-qn 'syscall::getppid:entry /pid == $target/ { @[jstack(500)] = count(); }'
	assert_matches "$(pprof -traces -lines out.pb.gz)" 'ask \(ask.py\) .*ask.py:3$'
	assert_equal "$(dowse symbolize --json out.pb.gz 2>/dev/null |
		jq -r '.frames[]? | select(.kind == "script") | "\(.function) \(.line)"')" $'ask (ask.py) 3\n<module> (ask.py) 4'
}

# described PLACE: "FUNCTION LINE" for each object of the JSON on standard input, by addr2line.
described() {
	jq -r --arg id "$(build_id app)" "$1"' | select(.build_id == $id).address' | uniq |
		addr2line -fie app.full | paste - - | sed -nE 's/\t.*nested\.c:([0-9]+).*/ \1/p'
}

test_json_has_frames_beside_each_stack_of_strings() {
	build_program app
	dowse --json -qc ./app -n 'syscall::getppid:entry /pid == $target/ {
		ustack(); printf("%d %k", 1, ustack()); trace(2); @[execname, ustack()] = count(); @plain[3] = count(); }' >out
	assert_equal "$(described '.data[0].frames[]?' <out)" "$(expected_lines)"
	assert_equal "$(jq -sc '.[1].data as $data | [$data[1].value_frames, .[2].key_frames] |
		map(. == [null, $data[0].frames])' out)" '[true,true]'
	assert_equal "$(jq -sc '[.[1].data[2], .[3]] | map(keys | map(select(test("frames"))))' out)" '[[],[]]'
}

test_each_frame_of_json_describes_its_string() {
	build_program app
	dowse --json -x srclines -qc ./app.full -n 'syscall::getppid:entry /pid == $target/ { ustack(); stack(); ustack(2); }' >out
	assert_equal "$(jq -r 'def hex: if . < 16 then "0123456789abcdef"[.:. + 1] else (. / 16 | floor | hex) + (. % 16 | hex) end;
		.data[]? | .frames[] | select(.function) | "\(.module)`\(.function)" +
		if .inlined then " (inlined)" elif .offset > 0 then "+0x\(.offset | hex)" else "" end +
		if .file then " at \(.file):\(.line)" else "" end' out)" \
		"$(jq -r '.data[]? | .value[] | select(test("`0x|^0x|^\\[") | not)' out)"
	assert_equal "$(jq -c '.data // empty | map((.frames | length) == (.value | length)), map(.frames[0].kind)' out)" \
		$'[true,true,true]\n["user","kernel","user"]'
	assert_contains "$(<out)" '"function":"inlined","inlined":true'
}

test_the_parts_of_a_profile_have_its_addresses() {
	cc -O2 -g -Wl,--build-id -o app.full "$ROOT/tests/workloads/spin.c"
	dowse profile --json -c './app.full 50' >out
	assert_equal "$(jq -sc 'map(select(.frames)) | [(map(.frames) | length == (unique | length)),
		all(.weight == (.parts | map(.weight) | add)),
		all((.frames | length) as $count | .parts | all(.locations | length == $count))]' out)" '[true,true,true]'
	jq -r --arg id "$(build_id app.full)" 'select(.frames) | .frames as $frames | .parts[].locations | to_entries[] |
		select(.value.build_id == $id) | "\(.value.address) \($frames[.key].function)"' out |
		grep -wE 'spin|heavy|light|main' | sort -u >pairs
	assert_contains "$(<pairs)" heavy
	assert_equal "$(cut -d' ' -f1 pairs | addr2line -fe app.full | paste - - | cut -f1 | sed s/atol/main/)" "$(cut -d' ' -f2 pairs)"
}

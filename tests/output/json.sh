# The schema of docs/json.md, as jq and Python's strict parser read it.
# test-where: host
# test-needs: jq python3

# assert_json FILTER EXPECTED COMMAND...
assert_json() {
	run "${@:3}"
	assert_equal "$(jq -c 'select(.type == "start") | .schema' stdout)" 1
	assert_equal "$(jq -c 'objects | .type' stdout | wc -l)" "$(wc -l <stdout)"
	assert_equal "$(jq -c "$1" stdout)" "$2"
}

# assert_traced FILTER EXPECTED ACTIONS
assert_traced() {
	assert_json "$1" "$2" dowse -qx oformat=json -n "BEGIN { $3; exit(0); }"
}

test_a_firing_is_one_record() {
	assert_traced 'select(.type == "record") | .probe.name, .data[]' '"BEGIN"
{"action":"printf","text":"a -1\n","values":["a",-1]}
{"action":"trace","value":7}
{"action":"trace","value":"0x10"}' 'printf("%s %d\n", "a", -1); trace(7); trace((int *)16)'
}

test_print_gives_structs_their_members() {
	assert_json '.data[]?.value' '{"bits":-2,"name":"hi","pair":[0,5],"inner":9}' dowse --json -qn '
		struct s { int bits:3; char name[8]; short pair[2]; union { long inner; }; } v;
		BEGIN { v.bits = -2; v.name = "hi"; v.pair[1] = 5; v.inner = 9; print(v); exit(0); }'
}

test_every_byte_survives_in_valid_utf8() {
	local text='' byte

	for ((byte = 1; byte < 256; byte++)); do
		printf -v text '%s\\%03o' "$text" "$byte"
	done
	dowse --json -qx strsize=300 -n "BEGIN { trace(\"${text}é\\357\\277\\275\"); exit(0); }" >out
	python3 -c '
import json, re
text = json.loads(open("out", encoding="utf-8").readlines()[1])["data"][0]["value"]
back = re.sub(b"\xef\xbf\xbd(..)", lambda match: bytes.fromhex(match[1].decode()), text.encode())
assert back == bytes(range(1, 256)) + "\xe9\ufffd".encode(), back
assert "\xe9" in text'
}

test_aggregations_have_a_line_for_each_key() {
	assert_traced 'select(.type == "aggregation") | [.name, .function, .keys, .value, has("timestamp")]' \
		'["a","sum",["x",-1],4,true]
["a","sum",["y",2],9,true]
["","max",[],3,false]' '@a["y", 2] = sum(9); @a["x", -1] = sum(4); @ = max(3); printa(@a)'
}

test_buckets_give_the_values_that_they_hold() {
	assert_traced '.buckets[]? | [.min, .max, .count]' '[-7,-4,1]
[0,0,1]
[4,7,2]
[null,-11,1]
[-10,-6,1]
[10,null,1]
[-9,9,1]
[20,29,1]' '@q = quantize(-5); @q = quantize(0); @q = quantize(4); @q = quantize(7);
		@l = lquantize(-11, -10, 10, 5); @l = lquantize(-6, -10, 10, 5); @l = lquantize(10, -10, 10, 5);
		@ll = llquantize(-9, 10, 1, 2, 10); @ll = llquantize(29, 10, 1, 2, 10)'
}

test_a_stack_is_an_array_of_frames() {
	assert_json 'select(.type == "aggregation") | .keys[0] | any(startswith("calls`main"))' true \
		dowse --json -qc 'calls 1' -n 'syscall::getppid:entry /pid == $target/ { @[ustack()] = count(); }'
}

test_an_error_names_its_place() {
	assert_json 'select(.type == "error") | [.probe.name, .fault, .value, .action, .line]' \
		'["BEGIN",1,"0x8",2,1]' dowse --json -qn 'BEGIN { x = 1; trace(*(int *)8); } BEGIN { exit(0); }'
}

test_records_and_drops_add_up() {
	dowse --json -qb 4k -n 'syscall::getppid:entry /pid == $target/' -c 'calls 20000' >out
	assert_equal "$(jq -s 'map(select(.type == "drops" and .kind == "record").count) | add > 0' out)" true
	assert_equal "$(jq -s 'map(if .type == "record" then 1 else .count end) | add' out)" 20000
}

test_probes_are_listed() {
	assert_json 'select(.type == "probe") | [.id, .provider, .name, .arguments]' '[1,"dtrace","BEGIN",[]]' \
		dowse --json -lvn BEGIN
}

test_disasm_has_the_boundaries_of_objdump() {
	needs objdump
	assert_json 'select(.type == "instruction") | .address' \
		"$(objdump --disassemble=call --no-show-raw-insn "$WORKLOADS/calls" | sed -n 's/^ *\([0-9a-f]*\):\t.*/"0x\1"/p')" \
		dowse disasm --json "$WORKLOADS/calls" call
}

test_cfi_starts_a_function_with_only_its_return_address() {
	needs x86_64
	assert_json 'select(.type == "frame") | [.function, (.rows[0] | .cfa, .ra)]' '["main","rsp+8","[cfa-8]"]' \
		dowse cfi --json "$WORKLOADS/calls" main
}

test_layout_and_btf() {
	echo 'struct s { char a; long b; int c:3; } v;' | cc -g -c -xc - -o old.o
	echo 'struct s { char a; int b; } v;' | cc -g -c -xc - -o new.o
	assert_json 'select(.type == "layout") | .size, (.members[] | [.name, .offset, .hole, .bits])' \
		$'24\n["a",0,7,null]\n["b",8,0,null]\n["c",16,0,3]' dowse layout --json --file old.o s
	assert_json '.reordered_size // empty' 16 dowse layout --json --reorder --file old.o s
	assert_json 'select(.path) | [.type, .path, .offset]' '["member","s.b",8]' dowse layout --json --at 9 --file old.o s
	assert_json 'select(.name) | [.name, .size]' '["s",24]' dowse layout --json --sizes --file old.o
	assert_json 'select(.aspect == "offset" or .type == "only") | [.part, .first // .side]' \
		$'["member b","8"]\n["member c","first"]' dowse btf diff --json old.o new.o
	assert_json 'select(.type == "valid") | .format' '"dwarf"' dowse btf check --json old.o
}

test_the_stacks_of_a_profile_add_up() {
	dowse profile --json -c 'calls 1000000' >out
	assert_equal "$(jq -s '(map(.weight) | add) == .[1].total and .[1].total > 0' out)" true
	assert_equal "$(jq -r 'select(.frames) | .frames[-1].kind' out | sort -u)" process
}

test_why_and_step() {
	needs uprobes
	printf 'int check(int n)\n{\n\tif (n > 1)\n\t\treturn -22;\n\treturn 0;\n}\n%s\n' \
		'int main(void) { check(1); check(2); check(3); }' >check.c
	cc -g check.c -o check
	assert_json 'select(.value) | [.value, .count, .calls, (.levels[0].decision[0] | contains("check.c:3"))]' \
		'[-22,2,3,true]' dowse why --json -c ./check check
	assert_json 'select(.value) | [.value, .line, .tests[].line]' '[-22,4,3]' dowse why --json --static ./check check
	run dowse step --json -c ./check check
	assert_equal "$(jq -s '.[1].instructions == length - 2 and .[2].place == "check+0x0"' stdout)" true
}

test_crash() {
	needs uprobes
	echo 'int *bad; void poke(void) { bad[2] = 1; } int main(void) { poke(); }' | cc -xc - -o broken
	assert_json 'select(.signal) | [.signal, .address, .branches[0].kind, .branches[0].to, (.stack[1] | test("main"))]' \
		'[11,"0x8","call","broken`poke",true]' dowse crash --json --source software -c ./broken
}

test_fieldnames() {
	assert_equal "$(dowse -q --json -x fieldnames -n 'BEGIN { this->a = 1; self->a = 2;
		printf("%d %d %d", this->a, 3 + 4, self->a); printf("%s", b = "c"); exit(0); }' | jq -c '.fields // empty')" \
		'{"a":1,"a_2":2,"b":"c"}'
}

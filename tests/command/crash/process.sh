# `dowse crash` on a process, with the software recorder.
# test-where: host
# test-needs: uprobes

# shellcheck source=tests/command/crash/data/checks.sh
source "$HERE/data/checks.sh"
ulimit -S -c 0

crash() {
	run dowse crash --source software "${@:2}" -c "crashes $1"
}

at() {
	place_of workloads/crashes.c "$1"
}

# The offset of a function's last instruction with this mnemonic, by objdump.
offset_of() {
	local start address

	read -r start address < <(objdump -d --no-show-raw-insn --disassemble="$2" "$WORKLOADS/$1" |
		awk -v wanted="$3" '/>:$/ { start = $1 } $2 ~ "^" wanted { last = $1 } END { print start, last }')
	printf '0x%x' $((16#${address%:} - 16#$start))
}

assert_gdb_cannot_name() {
	run gdb -nx -batch -iex 'set debuginfod enabled off' -ex run -ex backtrace --args crashes "$1"
	assert_contains "$stdout" SIGSEGV
	assert_lacks "$stdout" "$2"
}

test_a_smashed_return_is_named() {
	needs x86_64
	crash smash
	assert_status 139
	assert_matches "$stdout" '^SIGSEGV \(address not mapped\) in thread'
	assert_contains "$stdout" 'fault address  0x0'
	assert_contains "$stdout" 'rip 0x0000000000000000'
	assert_contains "$stdout" '(software recorder)'
	assert_newest "return from crashes.corrupt_stack\+$(offset_of crashes corrupt_stack ret) $(at 'guilty: return') to 0x0"
	assert_matches "$stdout" "did not go back to its caller, crashes.smash\+0x[0-9a-f]+ $(at 'caller: smash')"
}

test_a_return_to_text_or_to_other_code_is_flagged() {
	needs x86_64
	crash text
	assert_newest 'return from crashes.corrupt_stack.* to 0x4141414141414141'
	crash code
	assert_status 132
	assert_newest 'return from crashes.corrupt_stack.* to crashes.landing .*'
	assert_contains "$stdout" "did not go back to its caller, crashes\`smash_with_code+"
}

test_a_null_or_stale_pointer_is_named() {
	needs x86_64
	crash null
	assert_newest "jump from crashes.dispatch\+$(offset_of crashes dispatch jmp) $(at 'guilty: dispatch') to 0x0"
	crash stale
	assert_newest "jump from crashes.dispatch.* $(at 'guilty: dispatch') to ${stdout%%$'\n'*}"
	assert_contains "$stdout" "fault address  ${stdout%%$'\n'*}"
	assert_contains "$stdout" 'there is no code there'
}

test_a_call_through_memory_is_followed() {
	needs x86_64
	crash table
	assert_newest "call from crashes.call_from_table.* $(at 'guilty: table') to 0x1234"
	crash no-table
	assert_newest 'call from crashes.call_from_table.* to an address that cannot be read'
	assert_contains "$stdout" 'fault address  0x8'
}

test_each_thread_has_its_own_history() {
	needs x86_64
	crash thread
	assert_contains "$stdout" "in thread ${stdout%%$'\n'*} of process"
	assert_newest "return from crashes.corrupt_stack.* $(at 'guilty: return') to 0x0"
	assert_lacks "$stdout" busy_elsewhere
}

test_gdb_cannot_name_these() {
	needs x86_64 gdb
	assert_gdb_cannot_name smash corrupt_stack
	assert_gdb_cannot_name null dispatch
	assert_gdb_cannot_name stale dispatch
	assert_gdb_cannot_name thread corrupt_stack
}

test_a_32_bit_program() {
	needs x86_64 32-bit
	run dowse crash --source software -c 'crashes32 smash'
	assert_newest "return from crashes32.corrupt_stack\+$(offset_of crashes32 corrupt_stack ret) .* to 0x0"
	run dowse crash --source software -c 'crashes32 table'
	assert_newest 'call from crashes32.call_from_table.* to 0x1234'
}

test_a_stripped_program() {
	local start

	needs x86_64
	objcopy --strip-all --remove-section .note.gnu.build-id "$WORKLOADS/crashes" bare
	start=$(nm "$WORKLOADS/crashes" | awk '$3 == "corrupt_stack" { print $1 }')
	run dowse crash --source software -c './bare smash'
	assert_newest "return from bare.$(printf 0x%x $((16#$start + $(offset_of crashes corrupt_stack ret)))) to 0x0"
	assert_contains "$stdout" 'did not go back to its caller, bare'
}

test_a_program_that_does_not_crash_keeps_its_result() {
	crash survive --branches all
	assert_status 42
	assert_equal "$stdout" abc
	assert_matches "$stderr" 'all branches in software, at [0-9]+ places in [0-9]+ functions; each pass costs'
}

test_a_request_to_end_is_no_crash() {
	run dowse crash -Z --in nothing -c 'sh -c "kill $$"'
	assert_status 143
	assert_equal "$stdout" ''
	assert_contains "$stderr" 'ended by signal 15 (Terminated), with no crash to report'
}

test_honest_returns_are_not_flagged() {
	crash abort --depth 200
	assert_status 134
	assert_matches "$(joined "$stdout")" 'SIGABRT.*Stack:.*abort.*crashes.wander_and_abort.*crashes.main'
	assert_newest 'call from crashes.wander_and_abort.* to crashes.abort@plt'
	assert_matches "$(joined "$(branches)")" 'return from crashes.compare.*return from crashes.on_signal.*longjmp'
	assert_lacks "$stdout" '^'
}

test_a_handled_signal_is_still_handled() {
	needs x86_64
	crash handle --depth 1 -o reports
	assert_status 7
	assert_equal "$stdout" recovered
	assert_equal "$(grep -c 'The program handles this signal' reports)" 10
	assert_equal "$(grep -c 'return  from crashes.corrupt_stack' reports)" 10
}

test_a_core_is_still_dumped() {
	needs x86_64 gdb no-sanitizer # which forbids cores, to its children too
	[[ $(</proc/sys/kernel/core_pattern) == core* ]] || skip 'cores would go elsewhere'
	[[ $(ulimit -H -c) != 0 ]] || skip 'cores are forbidden'
	(ulimit -S -c "$(ulimit -H -c)" && ! dowse crash --source software -c 'crashes smash' >/dev/null 2>&1)
	run gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'info registers rip' "$WORKLOADS/crashes" core*
	assert_matches "$(joined "$stdout")" 'SIGSEGV.*rip +0x0 '
}

test_a_deep_history_is_exact() {
	local expected=() names=(tick tock) i

	needs x86_64
	crash long --depth 1024 --in 'crashes:t[io]ck'
	assert_equal "$(branches | wc -l)" 1024
	for ((i = 599; i > 599 - 511; i--)); do
		expected+=("${names[0x9e3779b9 >> i % 32 & 1]}")
	done
	assert_equal "$(branches | sed -n 's/.*entry .* to crashes.\([a-z]*\).*/\1/p' | xargs)" "tick ${expected[*]}"
}

test_all_branches_are_those_that_gdb_steps_through() {
	needs x86_64 gdb
	cat >steps <<-'END'
		break *spell
		run
		set $start = $pc
		set $count = 0
		while $count++ < 300
			x/2i $pc
			nexti
			printf "went %d\n", $pc - $start
		end
	END
	gdb -nx -batch -iex 'set debuginfod enabled off' -x steps --args crashes long 2>/dev/null |
		awk '/^=>/ { match($3, /[0-9]+/); from = substr($3, RSTART, RLENGTH); getline
		             match($2, /[0-9]+/); following = substr($2, RSTART, RLENGTH) }
		     /^went/ && $2 != following { printf "0x%x 0x%x\n", from, $2 }' >expected
	assert_between "$(wc -l <expected)" 20 300
	crash long --branches all --depth 4096 --in spell
	assert_equal "$(branches | tac | sed -n 's/.*jump  *from crashes.spell+\(0x[0-9a-f]*\) .* to crashes.spell+\(0x[0-9a-f]*\).*/\1 \2/p' |
		sed -n "1,$(wc -l <expected)p")" "$(<expected)"
}

test_a_running_process() {
	local pid watcher

	needs x86_64
	mkfifo input
	crashes thread wait <>input >said &
	pid=$!
	wait_until grep -q ready said
	dowse crash --source software -p $pid >report 2>errors &
	watcher=$!
	wait_until grep -q recording errors
	echo >input
	wait $watcher
	stdout=$(<report)
	assert_newest 'return from crashes.corrupt_stack.* to 0x0'
	run wait $pid
	assert_status 139
}

test_a_library_that_is_loaded_later() {
	assert_refused 1 "no function in the process matches 'libm.so.6:modf*'" \
		dowse crash --in 'libm.so.6:modf*' -c 'crashes library'
	crash library -Z --in 'libm.so.6:modf*'
	assert_newest 'entry from crashes.* to libm.so.6.modf.*'
}

test_the_recorder_follows_an_exec() {
	needs x86_64
	run dowse crash --source software -c 'env crashes smash'
	assert_status 139
	assert_newest "return from crashes.corrupt_stack.* $(at 'guilty: return') to 0x0"
}

# large [input|probe]: a program with 3,000 calls, which crashes at once, after a line of input, or
# when a probe changes its code.
build_large() {
	{
		echo '#include <stdio.h>
			void leaf(void) {}
			void await_probe(void) { volatile int *code = (int *)leaf; for (int old = *code; *code == old;); }
			void guilty(void) { __builtin_trap(); }'
		printf 'void f%d(void) { leaf(); leaf(); leaf(); }\n' {1..1000}
		echo "int main(int n, char **v) { if (n > 1) *v[1] == 'i' ? getchar() : await_probe(); f1(); guilty(); }"
	} | cc -x c -o large -
}

test_a_large_program_is_recorded_only_on_request() {
	local command

	! grep -qs '^[1-9]' /sys/bus/event_source/devices/*/caps/branches || skip 'hardware records cost nothing'
	build_large
	for command in ./large 'env ./large'; do
		run dowse crash -c "$command"
		assert_matches "$stderr" "no branches are recorded: large would need more than [0-9]+ probes.*--in"
		assert_matches "$(joined "$stdout")" '^SIG.*Registers:.*Stack: large.guilty.* large.main.*no branches are recorded.*--in'
	done
	run dowse crash --json -c ./large
	assert_matches "$stdout" '"remark":"no branches are recorded[^"]*","branches":\[\]'
	run dowse crash --in guilty -c ./large
	assert_newest 'entry from large.main.* to large.guilty'
}

test_a_large_running_program_gets_no_probes() {
	local pid

	! grep -qs '^[1-9]' /sys/bus/event_source/devices/*/caps/branches || skip 'hardware records cost nothing'
	build_large
	mkfifo input
	./large input <>input &
	pid=$!
	wait_until test /proc/$pid/exe -ef large
	assert_refused 1 "no function in the process matches 'absent'" dowse crash --in absent -p $pid
	dowse crash -p $pid >report 2>errors &
	wait_until grep -q 'recording only' errors
	# A uprobe gives the process its own copy of a page of code.
	assert_equal "$(awk '/^[0-9a-f]+-/ { code = / r-xp .*large$/ } code && /^Anonymous/ { print $2 }' /proc/$pid/smaps)" 0
	echo >input
	wait $!
	assert_matches "$(joined "$(<report)")" 'Stack: large.guilty'
}

test_a_crash_is_reported_while_the_probes_go_in() {
	build_large
	./large probe &
	wait_until test /proc/$!/exe -ef large
	run dowse crash --in leaf --in 'f1?' -p $!
	assert_status 0
	assert_matches "$(joined "$stdout")" '^SIG.*Registers:.*Stack: large.guilty'
}

test_a_cycle_of_frames_is_shown_once() {
	cc -x c -o endless - <<-'EOF'
		void pong(int n);
		void ping(int n) { if (!n) __builtin_trap(); pong(n); }
		void pong(int n) { ping(n - 1); }
		int main(void) { ping(100); }
	EOF
	run dowse crash --source software -c ./endless
	assert_matches "$(joined "$stdout" | sed 's/+0x[0-9a-f]*//g')" \
		'Stack: endless.ping endless.pong endless.ping \[those 2 lines, 99 more times\] endless.main '
}

test_a_crash_in_json_counts_as_reported() {
	needs x86_64
	crash smash --json
	assert_contains "$stdout" '"type":"crash"'
	assert_lacks "$stderr" 'no crash to report'
}

test_wrong_usage_is_explained() {
	assert_refused 2 'say what to watch' dowse crash
	assert_refused 2 'add --kernel' dowse crash --console -c true
	assert_refused 2 '--depth' dowse crash --depth 4097 -c true
	assert_refused 2 'calls|all' dowse crash --branches some -c true
	assert_refused 2 'cannot be limited' dowse crash --source hardware --in main -c true
}

test_branches_in_a_script() {
	needs x86_64
	run dowse -q -x branchsource=software -c 'crashes smash' -n '
		pid$target::corrupt_stack:entry { @[branches(1)] = count(); }
		fault:::user /pid == $target/ { printf("%d %d %d %d %d", arg0, arg1, arg2, arg3, arg4); branches(1); }'
	assert_equal "$(squeeze <<<"${stdout//\`/:}" | sed 's/+0x[0-9a-f]*//')" '0 0 11 1 0
1 return from crashes:corrupt_stack to 0x0
^ did not go back to its caller, crashes:smash
1 call from crashes:smash to crashes:corrupt_stack
1'
	assert_refused 1 'from 1 to branchdepth' dowse -e -c true -n 'BEGIN { branches(33); }'
}

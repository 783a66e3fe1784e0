# What Dowse counts is exact, and what it cannot keep is reported.
# shellcheck disable=SC2016

each_call='syscall::getppid:entry /pid == $target/'

# A guest runs too slowly for the full number.
call_count() {
	if has guest; then echo 20000; else echo 1000000; fi
}

# reported KIND: the sum of all reports of one kind of drop.
reported() {
	awk -v tag="[DTRACEDROP_$1]" '$2 == tag { sum += $3 } END { print sum + 0 }' stderr
}

allowed_cpus() {
	awk -F '[\t,]' '/^Cpus_allowed_list/ { for (i = 2; i <= NF; i++) {
		n = split($i, ends, "-"); for (cpu = ends[1]; cpu <= ends[n]; cpu++) print cpu } }' /proc/self/status
}

sum_of_last_column() {
	awk '{ sum += $NF } END { print sum + 0 }' stdout
}

# strace sees the first execve, which is over when the probes go live, and no call that never returns.
assert_agrees_with_strace() {
	needs strace
	strace -f -c -U name,calls -o strace.out "$@" >/dev/null
	dowse -qo dowse.out -c "$*" >/dev/null \
		-n 'syscall:::entry /pid == $target/ { @[execname, probefunc] = count(); }'
	assert_equal "$(awk 'NF && $2 != "exit_group" { print $2, $3 }' dowse.out | sort)" \
		"$(awk '$2 ~ /^[0-9]+$/ && $1 !~ /^(execve|total)$/ { print $1, $2 }' strace.out | sort)"
	assert_equal "$(awk 'NF { print $1 }' dowse.out | sort -u)" "$1"
}

test_system_calls_agree_with_strace() {
	assert_agrees_with_strace ls -R "$ROOT/src"
}

test_32_bit_calls_have_their_own_names() {
	needs 32-bit
	assert_agrees_with_strace calls32 100
}

test_two_threads_are_counted_exactly() {
	run dowse -qn "$each_call { @ = count(); }" -c "calls $(call_count) 2"
	assert_equal "$(squeeze <stdout)$stderr" "$(call_count)"
}

test_print_then_clear_or_trunc_loses_nothing() {
	local reset

	for reset in clear trunc; do
		run dowse -q -c "calls $(call_count) 2" -n "$each_call { @[tid] = count(); }
			tick-2ms, END { printa(\"%@d\\n\", @); $reset(@); }"
		assert_equal "$(sum_of_last_column)$stderr" "$(call_count)"
		assert_between "$(grep -c '^[1-9]' stdout)" 3 1000000
	done
}

test_records_and_their_drops_add_up() {
	run dowse -qb 4k -x droptags -n "$each_call { printf(\"1\\n\"); }" -c "calls $(call_count) 2"
	assert_matches "$stderr" '^dowse: \[DTRACEDROP_PRINCIPAL\] [0-9]+ drops? on CPU [0-9]+$'
	assert_equal $(($(sum_of_last_column) + $(reported PRINCIPAL))) "$(call_count)"
}

# BEGIN runs to its end before anything is read, so the buffer is full when the commit comes.
test_a_dropped_commit_counts_each_record() {
	run dowse -qb 4k -x droptags -n 'BEGIN { held = speculation(); }
		BEGIN { speculate(held); for (i = 0; i < 20; i++) printf("%d\n", 1); }
		BEGIN { speculate(held); printf("%d\n", 1); }
		BEGIN { for (i = 0; i < 500; i++) printf("%d\n", 1); }
		BEGIN { printf("%d\n", 1); }
		BEGIN { commit(held); }
		BEGIN { exit(0); }'
	assert_between "$(sum_of_last_column)" 50 128
	assert_equal $(($(sum_of_last_column) + $(reported PRINCIPAL))) 523 # with exit()
}

test_loops_that_fault_on_two_cpus_print_all_or_nothing() {
	run dowse -qb 16m -c 'calls 2000 2' -n "$each_call {
		this->n = n++;
		for (this->i = 0; this->i < 3; this->i++)
			printf(\"%d\\n\", this->n);
		this->n /= this->n % 2; }"
	assert_equal "$(grep . stdout | uniq -c | sort -nk 2 | squeeze)" "$(seq -f '3 %g' 1 2 2000)"
}

test_keys_and_their_drops_add_up() {
	run dowse -qx aggsize=4k -x droptags -n "$each_call { @[n++] = count(); }" -c 'calls 5000'
	assert_matches "$stderr" '^dowse: .* [0-9]+ aggregation drops on CPU [0-9]+$'
	assert_equal $(($(sum_of_last_column) + $(reported AGGREGATION))) 5000
}

test_variables_and_their_drops_add_up() {
	run dowse -qx dynvarsize=4k -x droptags -c 'calls 5000' \
		-n "$each_call { kept[++n] = 1; @ = sum(kept[n]); }"
	assert_matches "$stderr" '^dowse: .* [0-9]+ dynamic variable drops$'
	assert_equal $(($(sum_of_last_column) + $(reported DYNAMIC))) 5000
}

test_all_cpus_come_out_in_time_order() {
	needs two-cpus taskset
	local cpus

	mapfile -t cpus < <(allowed_cpus)
	run dowse -qb 4m -c "sh -c 'taskset -c ${cpus[0]} calls 5000 & taskset -c ${cpus[1]} calls 5000; wait'" \
		-n 'syscall::getppid:entry /ppid == $target && execname == "calls"/
			{ printf("%d %d\n", timestamp, cpu); }'
	assert_equal "$(grep -c . stdout)$stderr" 10000
	assert_equal "$(awk 'NF { print $2 }' stdout | sort -u | wc -l)" 2
	grep . stdout | sort -c -s -n -k 1,1
}

# Sets `first`, `last` and `count` from the numbers that one CPU printed.
span_under_policy() {
	needs taskset
	run dowse -qb 8k -x "bufpolicy=$1" -n "$each_call { printf(\"%d\\n\", ++n); }" \
		-c "taskset -c $(allowed_cpus | sed -n 1p) calls 5000"
	assert_status 0
	read -r first last count < <(awk 'NF { last = $1; if (!n++) first = $1 } END { print first, last, n }' stdout)
	assert_between "$count" 10 4000
}

test_fill_keeps_the_first_records() {
	local first last count

	span_under_policy fill
	assert_equal "$first $last" "1 $count"
}

test_ring_keeps_the_last_records() {
	local first last count

	span_under_policy ring
	assert_equal "$first $last$stderr" "$((5001 - count)) 5000"
}

# Threads that are preempted and migrated inside clauses keep their own values, and none is skipped.
# The workload prints each number that it drew, and every result is held against that. SEED=N varies it.
# test-needs: uprobes preempted
# shellcheck disable=SC2016

rounds=1000
! has guest || rounds=60
workload="preempted ${SEED:-1} 16 $rounds"
ours='pid == $target && tid != pid'

# clauses NAME PROBE CONDITION TEXT: the thread's number must be the one at the user address TEXT.
# A string, a number and a stack are carried from one clause to the next in this-> variables.
clauses() {
	echo "$2 /$ours && $3/ {
		this->text = strjoin(\"<\", strjoin(copyinstr((uintptr_t)($4)), \">\")); this->number = self->number;
		@stacks[\"$1\", this->number % 2, ustack(6)] = count();
	}
	$2 /$ours && $3/ {
		@wrong = sum(this->text != strjoin(\"<\", strjoin(lltostr(this->number), \">\")));
		@count[\"$1\"] = count(); @sum[\"$1\"] = sum(strtoll(substr(this->text, 1)));
	}"
}

# check_providers NAME...: each has the workload's count and sum, and its stacks' share of each parity.
check_providers() {
	local name totals parities

	totals=$(awk '{ sum += $2 } END { printf "%d %.0f", NR, sum }' stdout)
	parities=$(awk '{ n[$2 % 2]++ } END { print n[0], n[1] }' stdout)
	assert_equal "$stderr$(grep '^wrong' out)" 'wrong 0'
	for name; do
		assert_matches "$(<out)" "^total $name $totals\$"
		assert_equal "$name $(awk -v name="$name" '$1 == "stack" { wanted = $2 == name; parity = $3; via = "" }
			/`via_even/ { via = 0 } /`via_odd/ { via = 1 }
			$1 == "times" && wanted && via == parity { n[parity] += $2 }
			END { print n[0], n[1] }' out)" "$name $parities"
	done
}

# trace_providers CLAUSES
trace_providers() {
	run dowse -q -o out -c "$workload" -n "pid\$target:a.out:hit:entry {
			self->number = arg0; self->text = arg3; @wrong = sum(arg1 != 2 * arg0 || arg2 != -arg0);
		}
		$1
		profile-499 /$ours/ { this->own = strjoin(lltostr(tid), \"!\"); @wrong = sum(strtoll(this->own) != tid); }
		END {
			printa(\"wrong %@d\\n\", @wrong); printa(\"total %s %@d %@d\\n\", @count, @sum);
			printa(\"stack %s %d %k\\ntimes %@d\\n\", @stacks);
		}"
}

test_user_probes_and_system_calls() {
	trace_providers "$(clauses pid 'pid$target:a.out:hit:entry' 1 arg3
		clauses usdt 'preempted$target:::mark' 'arg0 == self->number' arg3
		clauses entry syscall::write:entry 1 arg1
		clauses return syscall::write:return 'arg0 == strlen(lltostr(self->number))' 'self->text')"
	check_providers pid usdt entry return
}

test_tracepoints() {
	needs guest x86_64
	trace_providers "$(clauses sdt sdt:raw_syscalls::sys_enter 'arg0 == 1' '((uint64_t *)arg1)[1]'
		clauses rawtp rawtp:raw_syscalls::sys_enter 'arg1 == 1' '((struct pt_regs *)arg0)->si')"
	check_providers sdt rawtp
}

test_kernel_functions_and_instructions() {
	needs kprobes
	trace_providers "$(clauses fbt fbt::vfs_write:entry 1 arg1
		clauses kinst kinst::ksys_write:0 1 'self->text')"
	check_providers fbt kinst
}

# Before Linux 6.14, a kernel that preempts has no exact way to a return. Then the loss is counted.
test_a_kernel_return_is_seen_or_reported_missed() {
	local missed

	needs kprobes
	run dowse -q -o out -c "$workload" -n "
		fbt::write_null:return { @ = count(); @wrong = sum(arg1 < 1 || arg1 > 10); }
		END { printa(\"%@d \", @); printa(\"%@d\", @wrong); }"
	missed=$(awk '/missed firing/ { sum += $2 } END { print sum + 0 }' stderr)
	assert_equal "$(awk -v missed="$missed" '{ print $1 + missed, $2 }' out)" "$(wc -l <stdout) 0"
	! has linux-6.14 || assert_equal "$stderr" ''
}

test_a_provider_written_in_d() {
	needs guest
	run dowse -q -o out -c 'sh -c "for i in 1 2 3 4 5 6; do preempted $i 30 1 & done; wait"' \
		-n 'proc:::lwp-create /execname == "preempted"/ { for (this->i = 0; this->i < 200; this->i++) @ = count(); }'
	assert_equal "$(squeeze <out)$stderr" $((6 * 32 * 200))
}

test_records_and_speculations() {
	run dowse -q -o out -x nspec=32 -b 32m -c "$workload" -n "
		pid\$target:a.out:hit:entry { self->number = arg0; self->held = speculation(); }
		pid\$target:a.out:hit:entry { speculate(self->held); printf(\"a %d %d %d %s\\n\", arg0, arg1 / 2, -arg2, copyinstr(arg3)); }
		syscall::write:entry /self->held/ { speculate(self->held); printf(\"b %d %s\\n\", self->number, copyinstr(arg1)); }
		syscall::write:return /self->held && self->number % 3/ { discard(self->held); self->held = 0; }
		syscall::write:return /self->held/ { commit(self->held); self->held = 0; }"
	assert_equal "$stderr$(grep . out | paste - - | squeeze | sort)" \
		"$(awk '$2 % 3 == 0 { print "a", $2, $2, $2, $2, "b", $2, $2 }' stdout | sort)"
}

# copyinstr() makes the uprobe's program sleepable. Reading the maps must not cost system calls either.
test_ending_a_generation_loses_nothing() {
	run dowse -q -o out -c "$workload" -n "
		pid\$target:a.out:hit:entry { @[\"pid\", copyinstr(arg3)] = count(); }
		syscall::write:entry /$ours/ { @[\"syscall\", copyinstr(arg1)] = count(); }
		tick-20ms, END { printa(\"%s %s %@d\\n\", @); trunc(@); }"
	assert_equal "$stderr$(awk 'NF { while ($3--) print $1, $2 }' out | sort)" \
		"$(awk '{ print "pid", $2; print "syscall", $2 }' stdout | sort)"
}

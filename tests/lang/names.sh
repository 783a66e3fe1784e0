# Names for arguments and for numbers, and container_of().
# test-where: anywhere
# shellcheck disable=SC2016 # the backquotes and $target are D's

evaluate() {
	dowse -qn "$1 BEGIN { $2; exit(0); }"
}

test_an_argument_is_found_by_its_name_in_each_probe() {
	needs strace
	cat >calls.sh <<-'EOF'
		mkdir made
		rm -d made
	EOF
	strace -fqq -o strace.txt -e trace=mkdir,mkdirat,unlinkat bash calls.sh
	assert_equal "$(dowse -q -c 'bash calls.sh' -n 'syscall::mkdir*:entry, syscall::unlinkat:entry
		/progenyof($target)/ { printf("%s %s\n", probefunc, args->pathname); }')" \
		"$(sed -nE 's/^[0-9]+ +(\w+)\([^"]*"([^"]*)".*/\1 \2/p' strace.txt)"
}

test_arguments_of_tracepoints_and_results() {
	assert_equal "$(dowse -q -c 'env true' -n '
		sdt:sched::sched_process_exec /pid == $target/ { printf("%s ", basename(stringof(args->filename))); }
		rawtp:sched::sched_process_exec /pid == $target/ { printf("%s ", args.p->comm); }
		syscall::execve:return /pid == $target && execname == "true" && !args->result/ { printf("0"); }' |
		tr ' ' '\n' | sort | xargs)" '0 true true'
}

test_a_wrong_argument_name_gets_the_right_ones() {
	assert_refused 1 'syscall:vmlinux:openat:entry has no argument path; it has dfd, filename, flags, mode' \
		dowse -en 'syscall::openat:entry { trace(args->path); }'
	assert_refused 1 'syscall:vmlinux:close:entry has no argument filename; it has fd' \
		dowse -en 'syscall::openat:entry, syscall::close:entry { trace(args->filename); }'
}

test_enumstr() {
	local enum='enum level { LOW = -3, NONE = 0, ZERO = 0, HIGH = 70, MID = 5 }; enum level v;'

	assert_equal "$(evaluate "$enum" 'for (i = -4; i < 72; i++) {
		v = (enum level)i; if (enumstr(v) != lltostr(i)) printf("%d:%s ", i, enumstr(v)); }')" \
		'-3:LOW 0:NONE 5:MID 70:HIGH '
	assert_equal "$(evaluate "$enum" '@[enumstr((enum level)5)] = count(); @[enumstr((enum level)6)] = count()' |
		squeeze)" $'6 1\nMID 1'
	assert_equal "$(evaluate "$enum" 'n = 4; trace(enumstr((enum level)++n)); trace(n)')" MID5
	assert_refused 1 'takes an enum, not int; cast it' evaluate '' 'trace(enumstr(errno + 1))'
}

test_enumstr_has_every_name_of_a_large_kernel_enum() {
	needs bpftool
	bpftool btf dump file /sys/kernel/btf/vmlinux |
		awk -F"['=]" '/^\[/ { wanted = /ENUM .bpf_func_id/ } /^\t/ && wanted { print $4, $2 }' >expected
	assert_between "$(wc -l <expected)" 200 2000
	assert_equal "$(evaluate '' "for (i = 0; i < $(wc -l <expected); i++)
		printf(\"%d %s\\n\", i, enumstr((enum bpf_func_id)i))")" "$(<expected)"
}

test_a_trace_event_keeps_its_enum() {
	dowse -en 'sdt:skb::kfree_skb /pid == $pid/ { @[enumstr(args->reason)] = count(); }'
}

test_strerror_and_signal_names() {
	needs perl
	assert_equal "$(evaluate '' 'for (i = 1; i < 140; i++) printf("%s\n", strerror(i))')" \
		"$(LC_ALL=C perl -le 'print $! = $_ for 1..139')"
	assert_equal "$(evaluate '' 'for (i = 1; i < 32; i++) printf("%s\n", signal_name[i]); trace(signal_name[40])')" \
		"$(kill -l {1..31} | sed 's/^/SIG/' && echo 40)"
}

test_container_of() {
	assert_equal "$(evaluate '' 'printf("%d %d %d", container_of(&curthread->tasks, struct task_struct, tasks) == curthread,
		container_of(&curthread->se.run_node, struct task_struct, se.run_node)->tgid == curthread->tgid,
		container_of(curthread->comm, struct task_struct, comm) == curthread)')" '1 1 1'
	assert_refused 1 'the member is struct list_head, so container_of() takes a pointer to that, not struct mm_struct *' \
		evaluate '' 'trace(container_of(curthread->mm, struct task_struct, tasks))'
	assert_refused 1 'did you mean tasks?' evaluate '' 'trace(container_of(0, struct task_struct, taskss))'
}

test_a_script_keeps_its_own_use_of_these_names() {
	assert_equal "$(evaluate 'inline int container_of(int a) = a + 1; inline string strerror(int n) = "mine";' \
		'enumstr = 3; printf("%d %s %d", container_of(1), strerror(2), enumstr)')" '2 mine 3'
	assert_equal "$(evaluate '' 'PROT_READ = 9; signal_name[1] = "hup"; printf("%d %s", PROT_READ, signal_name[1])')" '9 hup'
	assert_equal "$(evaluate 'BEGIN /!MAP_SHARED && signal_name[2] == ""/ { MAP_SHARED = 5; signal_name[2] = "mine"; }' \
		'printf("%d %s", MAP_SHARED, signal_name[2])')" '5 mine'
}

test_the_owner_of_a_semaphore() {
	assert_equal "$(dowse -q -c true -n 'rawtp:mmap_lock::mmap_lock_acquire_returned
		/pid == $target && args->write && args->success/
		{ @["held", rwsem_owner(&args->mm->mmap_lock) == curthread] = count(); }
		syscall::exit_group:entry /pid == $target/
		{ @["free", rwsem_owner(&curthread->mm->mmap_lock) == NULL] = count(); }
		END { printa("%s %d\n", @); }' | sort | grep .)" $'free 1\nheld 1'
}

test_probes_that_are_spelled_as_in_bpftrace() {
	local theirs ours

	while read -r theirs ours; do
		assert_refused 1 "$theirs is how bpftrace names a probe; in D, write $ours" \
			dowse -en "$theirs { @[comm] = count(); }"
		[[ $ours == @(fbt|*target)* ]] || dowse -en "$ours { @[execname] = count(); }"
	done <<-'EOF'
		kprobe:vfs_read fbt::vfs_read:entry
		kretprobe:xfs:xfs_iget fbt:xfs:xfs_iget:return
		tracepoint:sched:sched_switch sdt:sched::sched_switch
		tracepoint:syscalls:sys_enter_openat syscall::openat:entry
		t:syscalls:sys_exit_* syscall::*:return
		rawtracepoint:sched_switch rawtp:::sched_switch
		uprobe:/usr/bin/bash:readline uprobe:/usr/bin/bash:readline:entry
		uretprobe:/usr/bin/bash:readline uprobe:/usr/bin/bash:readline:return
		usdt:/usr/bin/python3:python:gc__start python$target:::gc__start
		profile:hz:99 profile-99hz
		interval:s:1 tick-1s
		software:page-faults:100 cpc:::page-faults-all-100
	EOF
	assert_refused 1 'write tick-1s' dowse -en 'interval:s:1 { $n = 1; }'
	run dowse -en 'profile:::profile-99 { trace(1 +); }'
	assert_lacks "$stderr" bpftrace
}

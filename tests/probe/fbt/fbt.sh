# Kernel functions, through each way of attaching.

add='echo add >/sys/module/subject/parameters/run'
typed='
	fbt::ksys_write:entry /pid == $target/ { printf("write %d %d\n", args[0], args[2]); }
	fbt::vfs_write:entry /pid == $target/ {
		printf("to %s from %a\n", stringof(args[0]->f_path.dentry->d_name.name), func(caller)); }
	fbt::vfs_write:return /pid == $target/ { printf("wrote %d\n", args[1]); }'

check_typed() {
	run dowse -qn "$typed" "$@" -c 'dd if=/dev/zero of=/dev/full bs=123 count=1 status=none'
	assert_contains "$stdout" $'write 1 123\nto full from vmlinux`ksys_write\nwrote -28'
}

test_a_few_functions_use_fentry_where_that_is_exact() {
	check_typed -S
	case $PLACE in
	6.1) assert_contains "$stderr" fentry && assert_lacks "$stderr" kprobe ;;
	6.12) assert_contains "$stderr" fexit && assert_lacks "$stderr" fentry ;;
	*) assert_lacks "$stderr" fexit && assert_lacks "$stderr" fentry ;;
	esac
}

# With a return probe beside it, a newer kernel jumps to the trampoline, which hides the function.
test_the_stack_starts_with_the_function_and_its_caller() {
	local probes prefix

	for probes in entry return 'entry, fbt::vfs_write:return'; do
		run dowse -qn "fbt::vfs_write:$probes /pid == \$target/ {
			printf(\"%s %a%k\\n\", probename, func(caller), stack(2)); }" \
			-c 'dd if=/dev/zero of=/dev/null count=1 status=none'
		for prefix in entry return; do
			[[ $probes != *$prefix* ]] || assert_contains "$(sed 's/+0x.*//' stdout | xargs)" \
				"$prefix vmlinux\`ksys_write vmlinux\`vfs_write vmlinux\`ksys_write"
		done
	done
}

test_many_functions_use_kprobes_and_agree() {
	check_typed -S -n 'fbt::vfs_*:entry /pid == 0 && pid/ { }'
	assert_lacks "$stderr" fexit
	if has linux-6.12; then
		assert_contains "$stderr" kprobe_multi
	fi
}

test_an_int_result_keeps_its_sign() {
	run dowse -qc 'rmdir /run/absent' -n 'fbt::do_rmdir:return, fbt::filename_rmdir:return /pid == $target/ {
		printf("%d %d", arg1, args[1]); }' -Z
	assert_equal "$stdout" '-2 -2'
}

test_a_module_with_types() {
	modprobe loop
	run dowse -lvn fbt:loop:lo_ioctl:entry
	assert_contains "$stdout" 'args[0]: struct block_device *'
	truncate -s 1M image
	run dowse -qc 'losetup --find image' -n 'fbt:loop:lo_ioctl:entry /pid == $target/ {
		@[stringof(args[0]->bd_disk->disk_name), args[2]] = count(); }'
	losetup --detach-all
	assert_matches "$stdout" "^ *loop0 +$((0x4c0a)) +1" # LOOP_CONFIGURE
}

test_a_module_that_is_loaded_later_and_arguments_on_the_stack() {
	defer rmmod subject
	start_tracing -qZn 'fbt:subject:subject_add:entry { printf("%d %d %d %d\n", arg0, arg5, arg6, arg7); }
		fbt:subject:subject_add:return { printf("= %d\n", arg1); }'
	insmod "$BUILD/modules/$PLACE/subject.ko"
	wait_until eval "$add; grep -q = stdout"
	stop_tracing
	assert_contains "$stdout" $'1 6 7 8\n= 36'
}

# A module that is named in full would have its types from the start.
test_a_late_key_that_is_no_integer_needs_a_cast() {
	defer rmmod crc8
	start_tracing -qZn 'fbt:crc[8]:crc8:entry { @[args[1]] = count(); }'
	modprobe crc8
	wait_until grep -q 'cast them' stderr
	stop_tracing
	assert_status 0
}

test_flow_is_indented() {
	run dowse -F -c 'dd if=/dev/zero of=/dev/null count=1 status=none' \
		-n 'fbt::ksys_write:, fbt::vfs_write: /pid == $target/ { }'
	assert_equal "$(sed -n 's/^ *[0-9]\+ \+\?\( *[-<][->] [a-z_]*\).*/\1/p' <<<"$stdout" | xargs)" \
		'-> ksys_write -> vfs_write <- vfs_write <- ksys_write'
	assert_matches "$stdout" '[0-9]    +-> vfs_write'
}

test_a_glob_lists_what_ftrace_does_less_what_is_unsafe() {
	mkdir tracefs
	mount -t tracefs tracefs tracefs
	defer umount tracefs
	run dowse -ln 'fbt:vmlinux:tcp_*:entry, fbt:vmlinux:*rcu_read_*lock:entry'
	assert_equal "$(awk 'NR > 1 && $4 !~ /srcu|^has_/ { print $4 }' <<<"$stdout" | sort)" \
		"$(grep '^tcp_[^ ]*$' tracefs/available_filter_functions | grep -v cold | sort -u)"
}

test_a_forbidden_function_is_named() {
	assert_refused 1 'does not allow a probe at fbt:vmlinux:exc_page_fault:entry' \
		dowse -n 'fbt::exc_page_fault:entry { }' -c true
}

test_rawfbt_has_no_types_and_is_only_found_by_name() {
	run dowse -qc 'dd if=/dev/zero of=/dev/null bs=123 count=1 status=none' -n '
		rawfbt::vfs_write:entry, ::vfs_write:entry /pid == $target/ { @[probeprov, arg2] = count(); }'
	assert_equal "$(squeeze <<<"$stdout")" $'fbt 123 1\nrawfbt 123 1'
	assert_contains "$(dowse -lvn rawfbt::vfs_write:entry)" None
}

# Only some of the functions of this name can be traced.
test_a_glob_tells_namesakes_apart() {
	needs linux-6.12
	run dowse -qn 'fbt:vmlinux:s_star?:entry, fbt:vmlinux:s_nex?:entry, fbt:vmlinux:vfs_*:entry { }' -c true
	assert_status 0
	assert_equal "$stderr" ''
}

test_ctrl_c_ends_a_long_attachment() {
	! has linux-6.12 || skip 'it attaches all functions at once'
	dowse -qn 'fbt:vmlinux:tcp_*:entry { }' 2>stderr &
	tracer=$!
	wait_until grep -qsr link_type "/proc/$tracer/fdinfo"
	kill -INT "$tracer"
	wait "$tracer" || true
	assert_equal "$(<stderr)" 'dowse: interrupted while attaching kernel probes'
}

test_a_function_that_fentry_may_not_have() {
	run dowse -qn 'fbt::migrate_disable:entry, fbt::do_exit: /pid == $target && probefunc == "do_exit"/ {
		printf("%s %d", probename, arg0 >> 8); }' -c 'sh -c "exit 3"'
	assert_status 0
	assert_equal "$stdout" 'entry 3'
}

test_ftrace_switched_off_is_an_error_and_not_silence() {
	echo 0 2>/dev/null >/proc/sys/kernel/ftrace_enabled || skip 'this kernel cannot switch ftrace off'
	defer eval 'echo 1 >/proc/sys/kernel/ftrace_enabled'
	assert_refused 1 'kernel.ftrace_enabled is 0' dowse -n 'fbt::vfs_read:entry { }' -c true
	assert_matches "$(dowse doctor)" '^no +ftrace-not-off'
}

# A system call without arguments is one function with three names, of which ftrace lists one.
test_a_glob_finds_a_function_by_any_name_and_once() {
	needs x86_64
	run dowse -qc 'calls 5' -n 'rawfbt::__x64_sys_getppi?:entry, rawfbt::__ia32_sys_getppid:entry
		/pid == $target/ { @[probefunc] = count(); }'
	assert_equal "$(squeeze <<<"$stdout")" $'__ia32_sys_getppid 5\n__x64_sys_getppid 5'
	assert_equal "$(dowse -ln 'fbt::*_sys_getppid:entry' | grep -c getppid)" 1
}

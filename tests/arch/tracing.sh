# shellcheck shell=bash
# Each part of the tracer once, on arm64 and s390x. A start is dear there, so cases do much.
# test-where: guest
# test-needs: foreign

# shellcheck source=tests/unwind/data/helpers.sh
source "$HERE/../unwind/data/helpers.sh"

ALL_CASES='empty misaligned negative urgent nested long forbidden passed_on replaced moved inlined'

test_system_calls_and_kernel_functions() {
	run dowse -qc 'dd if=/dev/zero of=/dev/full bs=123 count=1 status=none' -n '
		syscall::write:entry /pid == $target && arg0 == 1/ {
			self->on = 1;
			printf("write %d %d, pc in %A\n", arg0, arg2, umod(uregs[R_PC]));
		}
		fbt::vfs_write:entry /self->on/ {
			printf("to %s from %a\n", stringof(args[0]->f_path.dentry->d_name.name), func(caller));
		}
		fbt::vfs_write:return /self->on/ { printf("wrote %d\n", args[1]); }
		syscall::write:return /self->on/ { printf("errno %d\n", errno); self->on = 0; }'
	# The system call's own function may have ksys_write() inlined.
	assert_equal "${stdout/__arm64_sys_write/ksys_write}" 'write 1 123, pc in libc.so.6
to full from vmlinux`ksys_write
wrote -28
errno 28'
}

test_a_sample_is_of_the_kernel_or_of_a_program() {
	run dowse -qc 'bash -c "while :; do : </dev/null; done"' -n '
		profile-97 /pid == $target/ { @[arg0 != 0, arg1 != 0] = count(); user += !!arg1; kernel += !!arg0; }
		tick-50ms /user && kernel/ { exit(0); }
		END { printa("%d %d\n", @); }'
	assert_equal "$(sort <<<"$stdout" | xargs)" '0 1 1 0'
}

test_every_kind_of_frame() {
	assert_equal "$(trace_stacks stacks | only stacks)" "$EVERY_WAY"
}

# Behind a shell, the kernel has no table for the program or the vDSO.
test_a_signal_frame_is_finished_in_user_space() {
	assert_equal "$(trace_stacks 'sh -c "stacks signal_frame; :"' | only stacks | grep .)" \
		'mark handler signal_frame main _start'
}

# Inside an arm64 prologue or epilogue, the call-frame rules that clang 14 writes are wrong.
test_a_stack_at_an_entry() {
	MARKS='pid$target:a.out:mark:entry, pid$target:a.out:handler:entry' trace_stacks 'stacks other_stack' |
		only stacks | uniq -c >counted
	assert_equal "$(awk '{ $1 = ""; print }' counted | squeeze)" 'handler other_stack main _start
mark handler other_stack main _start'
}

test_taken_is_where_control_goes() {
	needs branch-probes
	dowse disasm "$WORKLOADS/failing" '[bt][ur]*' >listing
	dowse -qc "failing '2 $ALL_CASES'" -n '
		pid$target:a.out:build_request:, pid$target:a.out:transfer:
		/probename != "entry" && probename != "return"/ {
			printf("%s %s %d\n", probefunc, probename, taken);
		}' >events
	assert_matches "$(awk -f "$HERE/data/taken.awk" listing events)" '^[1-9][0-9]+ taken, [1-9][0-9]+ not taken$'
}

test_why_in_a_program() {
	run dowse why -e EINVAL -c "failing '2 misaligned urgent'" build_request
	assert_matches "$stdout" '/\* misaligned \*/'
	assert_contains "$stdout" 'len=700 blksize=512'
	assert_contains "$stdout" '/* urgent */'
	assert_lacks "$stdout" '/* negative */'
}

# Only the test of the soft limit against the hard one has these two numbers in its registers.
test_why_in_the_kernel() {
	run dowse why -e EINVAL -c 'bash -c "ulimit -n 100; ulimit -Sn 200"' do_prlimit
	assert_matches "$stdout" 'do_prlimit\+0x[0-9a-f]+ \([a-z.]+ (not )?taken\)'
	assert_matches "$stdout" '=200\b'
	assert_matches "$stdout" '=100\b'
}

test_crash_names_a_return_that_went_nowhere() {
	run dowse crash -c 'crashes smash'
	assert_matches "$stdout" '^ +1 +return +from crashes.corrupt_stack\+'
	assert_contains "$stdout" 'did not go back to its caller, crashes`smash+'
}

test_step_in_a_program() {
	run dowse step --over -c "failing '0 deep'" outer
	assert_status 0
	assert_matches "$stdout" 'middle .* (x0|r2)=0xf+e'
	assert_matches "$(tail -n 1 <<<"$stdout")" ' (ret|br %r14)'
}

test_probes_at_the_four_places_in_the_dasd_driver() {
	local probes

	needs s390x
	modprobe dasd_eckd_mod
	probes=$(dowse why --static -e EINVAL "$(modinfo -n dasd_eckd_mod)" dasd_eckd_build_alias_cp |
		sed -n '/is set at/ { n; p }' | xargs | tr ' ' ,)
	mount -t debugfs debugfs /sys/kernel/debug
	defer umount /sys/kernel/debug
	run dowse -qn "$probes { trace(regs[R_R10]); }" -c 'cat /sys/kernel/debug/kprobes/list'
	assert_equal "$(grep -o 'alias_cp+0x[0-9a-f]*' <<<"$stdout" | sed 's/.*+//' | sort | xargs)" \
		"$(tr , '\n' <<<"$probes" | sed 's/.*://' | sort | xargs)"
	assert_equal "$(grep -c alias_cp <<<"$stdout")" 4
}

test_io_of_a_loop_device() {
	local disk

	modprobe loop
	truncate -s 1M image
	disk=$(losetup --find --show image)
	defer losetup --detach "$disk"
	run dowse -qc "dd if=$disk of=/dev/null iflag=direct bs=8192 count=3 status=none" -n '
		io:::start /pid == $target/ { @[args[1]->dev_statname] = sum(args[0]->b_bcount); }'
	assert_equal "$(squeeze <<<"$stdout")" "${disk#/dev/} 24576"
}

test_a_tail_call_returns_with_its_result() {
	needs branch-probes
	run dowse -q -o traced -c 'tail_calls kinds' -n 'pid$target:a.out:direct:return,
		pid$target:a.out:indirect:return, pid$target:a.out:library:return {
			printf("%s %d\n", probefunc, (int)arg1); }'
	assert_equal "$stderr$(squeeze <traced)" "$stdout"
}

test_children_are_followed() {
	run dowse -x follow -qc 'family work=1 fork{ work=2 thread{ work=4 } }' \
		-n 'pid$target:a.out:work:entry { @ = count(); }'
	assert_equal "$(xargs <<<"$stdout")" 7
}

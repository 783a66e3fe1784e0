# shellcheck shell=bash
# The unwinder reads the kernel's own structures, so these run on every kernel.

# shellcheck source=tests/unwind/data/helpers.sh
source "$HERE/data/helpers.sh"

test_every_kind_of_frame() {
	assert_equal "$(trace_stacks stacks | only stacks)" "$EVERY_WAY"
}

# Behind a shell, the kernel has no table for the program, its libc or its vdso.
test_a_32_bit_child_is_finished_in_user_space() {
	needs 32-bit
	assert_equal "$(trace_stacks 'sh -c "stacks32 realigned; stacks32 vdso; :"' | only stacks32 | grep main)" \
		"$(grep -E 'realigned|vdso' <<<"$EVERY_WAY")"
}

test_stacks_are_keys_in_a_loop_at_a_timer_and_at_a_uprobe() {
	needs uprobes
	run dowse -qc 'stacks children 5' -n '
		profile-997 /pid == $target/ { @timer[ustack()] = count(); }
		pid$target:a.out:children:entry { @uprobe[ustack(2), ufunc(ucaller), ustackdepth] = count(); }
		syscall::getppid:entry /progenyof($target)/ {
			for (this->i = 0; this->i < 2; this->i++) { @loop[ustack(3)] = count(); }
		}
		END { trunc(@timer); printa("%k %A %d %@d", @uprobe); printa("%k %@d", @loop); }'
	assert_equal "$(sed -E 's/\+0x[0-9a-f]+//' <<<"$stdout" | xargs)" \
		'stacks`children stacks`main stacks`main 5 1 libc.so.6`getppid stacks`mark stacks`plain 10'
}

# What lib/ says of a process, its files and the kernel, against /proc and /sys.
# test-where: anywhere

# Usage: at_exit COMMAND FORMAT VALUES. Prints the values as the command's process ends.
at_exit() {
	dowse -q -c "$1" -n "syscall::exit_group:entry /pid == \$target/ { printf(\"$2\\n\", $3); }"
}

test_curpsinfo_and_curlwpsinfo() {
	cat >process.sh <<-'EOF'
		read -r pid _ _ ppid pgid sid _ _ _ _ _ _ _ _ _ _ _ priority _ threads _ </proc/self/stat
		echo "$pid $ppid $ppid $pgid $sid $threads $((priority + 100)) $UID $pid R 2 4 bash bash process.sh one two"
	EOF
	at_exit 'bash process.sh one two' '%d %d %d %d %d %d %d %d %d %c %d %d %s %s' \
		'curpsinfo->pr_pid, ppid, curpsinfo->pr_ppid, curpsinfo->pr_pgid, curpsinfo->pr_sid,
		curpsinfo->pr_nlwp, curlwpsinfo->pr_pri, curpsinfo->pr_euid, curlwpsinfo->pr_lwpid,
		curlwpsinfo->pr_sname, curpsinfo->pr_dmodel, curpsinfo->pr_argc, curpsinfo->pr_fname,
		curpsinfo->pr_psargs' >both
	assert_contains "$(sed -n 1p both)" 'process.sh one two'
	assert_equal "$(sed -n 2p both)" "$(sed -n 1p both)"
}

test_size_and_niceness() {
	local kernel size resident ours

	kernel=$(at_exit "nice -n 7 bash -c 'printf -v big %9000000s; cat /proc/\$\$/status; true'" \
		'ours %d %d %d' 'curpsinfo->pr_size, curpsinfo->pr_rssize, curlwpsinfo->pr_nice')
	size=$(awk '$1 == "VmSize:" { print $2 }' <<<"$kernel")
	resident=$(awk '$1 == "VmRSS:" { print $2 }' <<<"$kernel")
	read -ra ours < <(grep '^ours' <<<"$kernel" | tail -n 1)
	assert_between "${ours[1]}" $((size * 9 / 10)) $((size * 11 / 10))
	assert_between "${ours[2]}" $((resident / 2)) $((resident * 3 / 2))
	assert_equal "${ours[3]}" "$(nice -n 7 nice)"
}

test_fds_and_cwd() {
	local here mount

	here=$(pwd -P)
	mount=$(findmnt -n -o TARGET,FSTYPE -T . | tail -n 1 | squeeze)
	echo 'exec 7>>data; printf abc >&7' >files.sh
	assert_equal "$(at_exit 'bash files.sh' '%s %s %s %d %d %s %s %s %s %s %s' \
		'fds[7].fi_name, fds[7].fi_dirname, fds[7].fi_pathname, fds[7].fi_offset,
		(fds[7].fi_oflags & (O_APPEND | O_ACCMODE)) == (O_APPEND | O_WRONLY), fds[7].fi_mount,
		fds[7].fi_fs, fds[40].fi_name, fds[-1].fi_pathname, cwd, root')" \
		"data $here $here/data 3 1 $mount <none> <none> $here /"
}

test_fds_names_a_pipe_as_proc_does() {
	at_exit 'readlink /proc/self/fd/0' '%s %s' 'fds[0].fi_pathname, fds[0].fi_dirname' < <(echo) >both
	assert_equal "$(sed -n 2p both)" "$(sed -n 1p both) <none>"
}

test_curcpu() {
	local last=$(($(nproc) - 1))

	assert_equal "$(at_exit "taskset -c $last true" '%d %d %d %d' \
		'curcpu->cpu_id, curlwpsinfo->pr_onpro, curcpu->cpu_chip, (this->kept = curcpu)->cpu_id')" \
		"$last $last $(cat "/sys/devices/system/cpu/cpu$last/topology/physical_package_id") $last"
}

test_device_numbers() {
	local device='curthread->files->fdt->fd[0]->f_inode->i_rdev'

	assert_equal "$(at_exit true '%x %x' "getmajor($device), getminor($device)" </dev/zero)" \
		"$(stat -c '%t %T' /dev/zero)"
}

test_locks() {
	[[ $PLACE != *-rt ]] || skip "PREEMPT_RT's locks are tested in lockstat/"
	run dowse -qn 'BEGIN {
		mutex = (struct mutex *)alloca(sizeof(struct mutex));
		printf("%d ", mutex_owned(&curthread->signal->cred_guard_mutex));
		mutex->owner.counter = (long)curthread | 1;
		printf("%d %d %d %d,", mutex_owned(mutex), mutex_owner(mutex) == curthread,
		    mutex_type_adaptive(mutex), mutex_type_spin(mutex));
		lock = (rwlock_t *)alloca(sizeof(rwlock_t));
		for (i = 0; i < 4; i++) {
			if (__has_type(struct qrwlock))
				lock->raw_lock.cnts.counter = i == 0 ? 0 : i == 1 ? 0x400 : i == 2 ? 0x300 : 0xff;
			else
				lock->raw_lock.cnts = i == 0 ? 0 : i == 1 ? 2 : i == 2 ? 0x20001 : 0x30000;
			printf(" %d%d%d", rw_read_held(lock), rw_write_held(lock), rw_iswriter(lock));
		}
		exit(0); }'
	assert_equal "$stderr$stdout" '0 1 1 1 0, 000 100 101 011'
}

# shellcheck disable=SC2016 # the backquotes are D's
test_kernel_variables() {
	grep -q ' init_task$' /proc/kallsyms || skip 'the kernel has no symbols for its variables'
	run dowse -qn 'extern int sysctl_vfs_cache_pressure;
		BEGIN { printf("%d %d %d %s %d %d", `jiffies_64 - `jiffies + 1000 < 2000, vmlinux`max_threads,
		    `sysctl_vfs_cache_pressure, `init_task.comm, `runqueues.curr == curthread,
		    (uintptr_t)&`schedule == 0x'"$(awk '$3 == "schedule" { print $1 }' /proc/kallsyms)"'); exit(0); }'
	assert_equal "$stderr$stdout" \
		"1 $(cat /proc/sys/kernel/threads-max) $(cat /proc/sys/vm/vfs_cache_pressure) swapper/0 1 1"
}

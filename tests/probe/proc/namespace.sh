# In a pid namespace, Dowse numbers processes as that namespace does.

contained() {
	unshare --pid --fork --mount-proc "$@"
}

test_pid_and_target_agree() {
	run contained dowse -qc 'calls 10 2' -n 'syscall::getppid:entry /pid == $target/ {
		@[pid, ppid, curpsinfo->pr_pid, tid > pid, tid == curlwpsinfo->pr_lwpid, progenyof(1)] = count(); }'
	assert_status 0
	assert_equal "$(squeeze <<<"$stdout")" $'2 1 2 0 1 1 5\n2 1 2 1 1 1 5'
}

test_a_grabbed_process_and_a_deeper_namespace() {
	mkfifo go
	run contained bash -c '
		(read -r <go; exec unshare --pid --fork calls 7) &
		exec dowse -qwp $! -n "BEGIN { system(\"echo >go\"); }
			syscall::getppid:entry /ppid == \$target/ { @[execname, pid > \$target] = count(); }"'
	assert_status 0
	assert_contains "$(squeeze <<<"$stdout")" 'calls 1 7'
}

# The sched provider against the kernel's own count of a thread's sleeps.
# A wake-up happens in some other process, which only a guest is sure to let a tracer see.
# test-where: guest

test_each_sleep_is_seen_whole() {
	local sleeps

	# A move to another CPU would be one more dequeue.
	run taskset -c 1 dowse -qc 'turns sleep 20' -n '
		syscall::getppid:entry /pid == $target/ { counting ^= 1; }
		sched:::sleep, sched:::preempt, sched:::on-cpu, sched:::off-cpu /counting && pid == $target/ {
			n[probename]++; }
		sched:::wakeup, sched:::enqueue, sched:::dequeue /counting && args[1]->pr_pid == $target/ {
			n[probename]++; }
		sched:::dequeue /args[0]->pr_lwpid == $target && args[2]->cpu_id != cpu/ { wrong++; }
		END {
			printf("sleeps %d\n", n["sleep"]);
			printf("balance %d %d %d %d %d\n", n["off-cpu"] - n["sleep"] - n["preempt"],
			    n["on-cpu"] - n["off-cpu"], n["dequeue"] - n["on-cpu"], n["enqueue"] >= n["dequeue"], wrong);
			printf("woken %d\n", n["wakeup"] >= n["sleep"]);
		}'
	assert_status 0
	sleeps=$(sed -n 's/^the kernel counts //p' <<<"$stdout")
	assert_between "$sleeps" 1 40
	assert_contains "$stdout" "sleeps $sleeps"$'\nbalance 0 0 0 1 0\nwoken 1'
}

# The thread cannot run on CPU 1, which a real-time one keeps, so it is moved while it waits.
test_a_waiting_thread_that_is_moved_changes_queue() {
	cat >move <<-'END'
		taskset -c 1 sh -c ': >busy; while :; do :; done' &
		waiter=$!
		until [ -e busy ]; do :; done
		taskset -c 1 chrt 1 taskset -pc 0 $waiter >/dev/null
		kill $waiter
	END
	run dowse -qc 'sh move' -n '
		int queue[uintptr_t], wrong, moves;
		self uintptr_t left;
		sched:::enqueue /progenyof($target, arg0)/ {
			wrong += queue[arg0] > 0;
			moves += arg0 == self->left && execname == "taskset";
			queue[arg0] = 1 + args[2]->cpu_id; }
		sched:::dequeue /queue[arg0]/ {
			wrong += queue[arg0] != 1 + args[2]->cpu_id;
			queue[arg0] = 0;
			self->left = arg0; }
		END { printf("%d %d", wrong, moves > 0); }'
	assert_equal "$stdout" '0 1'
}

# A real-time thread that comes over from CPU 0 takes CPU 1 from a busy one.
test_ticks_and_surrenders() {
	dowse -qc "taskset -c 1 sh -c 'while :; do :; done'" -n '
		sched:::tick /args[1]->pr_pid == $target && args[0]->pr_addr == (uintptr_t)curthread/ { ticks++; }
		sched:::surrender /args[1]->pr_pid == $target && pid != $target/ { surrenders++; }
		tick-20ms /ticks > 2 && surrenders/ { trace("both seen"); exit(0); }' >stdout &
	tracer=$!
	wait_until eval "taskset -c 0 chrt 1 taskset -c 1 true; ! kill -0 $tracer 2>&-"
	wait "$tracer"
	assert_contains "$(<stdout)" 'both seen'
}

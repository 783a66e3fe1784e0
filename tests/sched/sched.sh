# The sched provider against the kernel's own count of a thread's sleeps.
# A wake-up happens in some other process, which only a guest is sure to let a tracer see.
# test-where: guest

test_each_sleep_is_seen_whole() {
	local sleeps

	run dowse -qc 'turns sleep 20' -n '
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

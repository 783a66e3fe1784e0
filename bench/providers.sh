# What the io provider costs to start.

start_and_exit() {
	elapsed trace dowse "$1 /pid == TARGET/ { @ = count(); }" /bin/true
}

for probe in io:::start io:::done; do
	for ((round = 0; round < 2 * ROUNDS; round++)); do
		sample dowse start_and_exit "$probe"
		sample syscall start_and_exit syscall::getppid:entry
	done
	report "Start to exit with $probe, beside one system-call probe" ms 3 syscall
done

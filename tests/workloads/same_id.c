/*
 * same_id COUNT: runs COUNT children in turn, all with one ID, as when IDs wrap around. Each calls
 * getppid twice.
 */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAUSE_US = 30000 /* for the kernel to free the task, so that its address is reused too */
};

int main(int argc, char **argv)
{
	pid_t id = 0;

	for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; usleep(PAUSE_US)) {
		struct clone_args arguments = { .exit_signal = SIGCHLD,
						.set_tid = id ? (uintptr_t)&id : 0,
						.set_tid_size = id != 0 };

		id = syscall(SYS_clone3, &arguments, sizeof(arguments));
		if (!id) {
			getppid();
			getppid();
			_exit(0);
		}
		if (id < 0 && !arguments.set_tid)
			return 1;
		if (id < 0) /* another process has taken it */
			id = 0;
		else if (waitpid(id, NULL, 0) == id)
			left--;
	}
	return 0;
}

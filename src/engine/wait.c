#include "engine/wait.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
	SECOND = 1000000000
};

static int ignore_ring(UNUSED void *argument, UNUSED void *data, UNUSED size_t size)
{
	return 0;
}

struct error *waiter_open(struct waiter *waiter, struct kernel *kernel)
{
	struct sigaction on_hangup;
	sigset_t stopping;
	int doorbell;

	TRY(kernel_map(kernel, MAP_DOORBELL, &doorbell));
	waiter->doorbell = ring_buffer__new(doorbell, ignore_ring, NULL, NULL);
	if (!waiter->doorbell)
		return error_system(errno, "cannot open a BPF ring buffer");

	sigemptyset(&stopping);
	sigaddset(&stopping, SIGINT);
	sigaddset(&stopping, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &on_hangup) && on_hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(&stopping, SIGHUP);
	waiter->signals = signalfd(-1, &stopping, SFD_CLOEXEC | SFD_NONBLOCK);
	if (waiter->signals < 0)
		return error_system(errno, "cannot watch for signals");
	sigprocmask(SIG_BLOCK, &stopping, &waiter->old_mask);
	return NULL;
}

void waiter_free(struct waiter *waiter)
{
	struct signalfd_siginfo answered;

	ring_buffer__free(waiter->doorbell);
	if (waiter->signals <= 0)
		return;
	while (read(waiter->signals, &answered, sizeof(answered)) > 0)
		continue;
	close(waiter->signals);
	sigprocmask(SIG_SETMASK, &waiter->old_mask, NULL);
}

bool waiter_sleep(struct waiter *waiter, struct target *target, uint64_t nanoseconds)
{
	enum {
		DOORBELL,
		SIGNALS,
		TARGET,
		USER_STACKS
	};
	struct pollfd watched[] = {
		[DOORBELL] = { ring_buffer__epoll_fd(waiter->doorbell), POLLIN },
		[SIGNALS] = { waiter->signals, POLLIN },
		[TARGET] = { target ? target->pidfd : -1, POLLIN },
		[USER_STACKS] = { waiter->user_stacks, POLLIN },
	};
	struct timespec timeout = { nanoseconds / SECOND, nanoseconds % SECOND };

	ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL);
	if (watched[DOORBELL].revents)
		ring_buffer__consume(waiter->doorbell);
	if (watched[TARGET].revents)
		target_reap(target);
	return watched[SIGNALS].revents || watched[TARGET].revents;
}

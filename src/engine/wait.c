#include "engine/wait.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>

#include "base/duration.h"
#include "base/signals.h"

static int ignore_ring(UNUSED void *argument, UNUSED void *data, UNUSED size_t size)
{
	return 0;
}

struct error *waiter_open(struct waiter *waiter, struct loaded_image *loaded)
{
	int doorbell;

	TRY(loaded_image_map(loaded, MAP_DOORBELL, &doorbell));
	waiter->doorbell = ring_buffer__new(doorbell, ignore_ring, NULL, NULL);
	return waiter->doorbell ? NULL : error_system(errno, "cannot open a BPF ring buffer");
}

void waiter_free(struct waiter *waiter)
{
	ring_buffer__free(waiter->doorbell);
}

/* Returns whether there are targets, and all have ended. `watched` has an entry for each. */
static bool reap(struct target *targets, const struct pollfd *watched)
{
	bool all_ended = targets;

	for (struct target *target = targets; target; target = target->next) {
		if (watched++->revents)
			target_reap(target);
		all_ended &= target->ended;
	}
	return all_ended;
}

bool waiter_sleep(struct waiter *waiter, struct target *targets, uint64_t nanoseconds)
{
	enum {
		DOORBELL,
		SIGNALS,
		USER_STACKS,
		SERVICE,
		FIRST_TARGET
	};
	struct timespec timeout = { nanoseconds / SECOND, nanoseconds % SECOND };
	size_t count = FIRST_TARGET;

	for (const struct target *target = targets; target; target = target->next)
		count++;

	AUTO_FREE struct pollfd *watched = xcalloc(count, sizeof(*watched));
	struct pollfd *next = &watched[FIRST_TARGET];

	watched[DOORBELL] = (struct pollfd){ ring_buffer__epoll_fd(waiter->doorbell), POLLIN };
	watched[SIGNALS] = (struct pollfd){ waiter->signals, POLLIN };
	watched[USER_STACKS] = (struct pollfd){ waiter->user_stacks, POLLIN };
	watched[SERVICE] = (struct pollfd){ waiter->service, POLLIN };
	for (const struct target *target = targets; target; target = target->next)
		*next++ = (struct pollfd){ target->ended ? -1 : target->pidfd, POLLIN };

	ppoll(watched, count, &timeout, NULL);
	if (watched[DOORBELL].revents)
		ring_buffer__consume(waiter->doorbell);
	if (watched[SIGNALS].revents && targets)
		targets->ending_signal = ending_signal_pending();
	return reap(targets, &watched[FIRST_TARGET]) || watched[SIGNALS].revents;
}

#include "process/ptrace/breakpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/file.h"

const struct breakpoints no_breakpoints;

static struct perf_event_attr breakpoint_at(uint64_t address)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = sizeof(long),
		.sample_period = 1,
		.exclude_kernel = true,
		.remove_on_exec = true,
	};
}

/* SIGSTOP is the one signal that a thread can neither block nor ignore, and yet survives. */
static bool add_event(struct thread_breakpoints *own, pid_t tid, struct perf_event_attr *attr)
{
	int event = (int)syscall(SYS_perf_event_open, attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (event < 0)
		return false;
	own->events[own->event_count++] = event;
	return !fcntl(event, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) &&
	       !fcntl(event, F_SETSIG, SIGSTOP) && !fcntl(event, F_SETFL, O_ASYNC);
}

static bool set_events(struct thread_breakpoints *own, pid_t tid, const struct breakpoints *wanted)
{
	for (size_t i = 0; i < wanted->count; i++) {
		struct perf_event_attr attr = breakpoint_at(wanted->addresses[i]);

		if (i < own->event_count
			    ? ioctl(own->events[i], PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr)
			    : !add_event(own, tid, &attr))
			return false;
	}
	for (size_t i = wanted->count; i < own->active.count; i++)
		ioctl(own->events[i], PERF_EVENT_IOC_DISABLE, 0);
	return true;
}

int breakpoints_set(struct thread_breakpoints *own, pid_t tid, const struct breakpoints *wanted)
{
	int code = 0;

	if (!memcmp(wanted, &own->active, sizeof(*wanted)))
		return 0;
	/* Most systems keep perf from users other than root. */
	own->are_ptrace = own->are_ptrace || !thread_can_use_perf_breakpoints ||
			  !set_events(own, tid, wanted);
	if (own->are_ptrace) {
		breakpoints_free(own);
		code = thread_set_breakpoints(tid, wanted->addresses, wanted->count);
	}
	own->active = *wanted;
	return code;
}

void breakpoints_free(struct thread_breakpoints *own)
{
	while (own->event_count)
		close(own->events[--own->event_count]);
}

bool breakpoints_contain(const struct breakpoints *breakpoints, uint64_t address)
{
	for (size_t i = 0; i < breakpoints->count; i++) {
		if (breakpoints->addresses[i] == address)
			return true;
	}
	return false;
}

bool is_perf_breakpoint_signal(const siginfo_t *info)
{
	return info->si_signo == SIGSTOP && info->si_code == POLL_IN;
}

/*
 * How a thread that has loaded new code waits for the engine to attach probes to it. The thread
 * takes a ticket, rings the doorbell, and waits until that ticket is served. See loader.bpf.c for
 * the thread's side, and probe/attach/hold.c for the engine's.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	/* How long a thread waits for an engine that is busy with other work, in nanoseconds. */
	HOLD_PICKUP_TIME = 900000000,

	HOLD_SLOTS = 8,

	/* A slot holds a thread's ID, this flag, and above them its ticket. */
	HOLD_PARKED = 1 << 22,
	HOLD_TICKET_SHIFT = 23,

	/* A request is laid out like a slot. With this flag, its thread has not waited. */
	HOLD_REQUESTS = 32,
	HOLD_AFTER_EXEC = HOLD_PARKED,
};

struct holds {
	uint64_t requested, begun, served; /* the last ticket to reach each stage */
	uint64_t heartbeat;                /* rises while Dowse lives and is not stopped */
	uint64_t limit;                    /* of one hold, in nanoseconds */
	uint64_t expired;                  /* how many holds ended unserved */
	uint64_t timed;   /* how many fell inside a call whose `return` reads the clock */
	uint64_t stalled; /* 1 + `served` as of the last expired hold */

	/* An exec is counted before it takes its ticket. It gets SIGSTOP, or runs on. */
	uint64_t execs_stopped, execs_unheld;

	uint64_t waiting[HOLD_SLOTS];
	uint64_t requests[HOLD_REQUESTS]; /* who took the latest tickets */
};

struct hold_timer {
	uint64_t start, last_busy, last_heartbeat;
};

static inline __attribute__((always_inline, unused)) bool
hold_has_expired(const volatile struct holds *holds, struct hold_timer *timer, uint64_t now)
{
	uint64_t heartbeat = holds->heartbeat;

	/* A Dowse that is killed while it serves a ticket would seem busy for ever. */
	if (holds->begun != holds->served && heartbeat != timer->last_heartbeat)
		timer->last_busy = now;
	timer->last_heartbeat = heartbeat;
	return now - timer->start >= holds->limit || now - timer->last_busy >= HOLD_PICKUP_TIME;
}

/* Later threads do not wait at all, until the engine has served a ticket again. */
static inline __attribute__((always_inline, unused)) void hold_give_up(volatile struct holds *holds)
{
	holds->stalled = holds->served + 1;
	__sync_fetch_and_add(&holds->expired, 1);
}

/*
 * The sink between the engine and a command's own. It does what is the same for every output:
 * changing the tables for clear(), trunc() and their kin, keeping the metrics, and reporting the
 * faults and drops that the command's sink has no use for.
 */
#pragma once

#include "output/metrics/metrics.h"
#include "session/session.h"

struct relay {
	struct sink sink, *next;
	struct session *session;
	struct metrics *metrics; /* may be NULL */
	bool keeps_firing;       /* the one at hand is the session's own */
};

struct relay relay_create(struct sink *next, struct session *session, struct metrics *metrics);

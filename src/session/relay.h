/*
 * The sink between the engine and a command's own. It does what is the same for every output:
 * changing the tables for clear(), trunc() and their kin, keeping the metrics, and reporting the
 * faults and drops that the command's sink has no use for.
 */
#pragma once

#include "session/listener.h"

struct relay {
	struct sink sink, *next;
	struct session *session;
	struct metrics *metrics; /* this and the listener may be NULL */
	struct listener *listener;
	bool keeps_firing; /* the one at hand is the session's own */
};

struct relay relay_create(struct sink *next, struct session *session);

/* Writes the metrics, and answers the requests that wait. The tables are complete until `time`. */
MUST_USE struct error *relay_publish(struct relay *relay, uint64_t time, bool is_last);

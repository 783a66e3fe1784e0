/*
 * --listen: answers HTTP requests from the engine's loop. A request waits for a reading of the
 * aggregations that begins after it came, so its answer has every event until then.
 */
#pragma once

#include "output/http/server.h"
#include "output/metrics/metrics.h"
#include "session/session.h"

/* What a command serves beside /metrics. It takes the aggregations for itself. */
struct endpoint {
	const char *path;
	const char *void_path; /* see http_server_create() */

	/* May refuse a new request. */
	void (*check)(struct http_request *request);

	/*
	 * Called after each reading, with all of its requests that wait. It answers those whose
	 * `due` is not after `time`, or moves that on. After the last reading, it answers all.
	 */
	void (*serve)(struct endpoint *endpoint, const http_request_list *requests, uint64_t time,
		      bool is_last);
};

struct listener;

/* `endpoint` may be NULL. The session must be attached. */
MUST_USE struct error *listener_create(struct session *session, struct metrics *metrics,
				       struct endpoint *endpoint, struct listener **listener);
void listener_destroy(struct listener *listener);
DEFINE_CLEANUP(struct listener *, listener_destroy)

/* The aggregations' tables are complete until `time`. */
void listener_answer(struct listener *listener, uint64_t time, bool is_last);

/* Like session_run(), for a command that serves an endpoint on the address of --listen. */
MUST_USE struct error *session_serve(struct session *session, struct sink *sink,
				     struct endpoint *endpoint, int *status);

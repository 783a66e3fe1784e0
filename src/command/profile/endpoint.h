/*
 * dowse profile --listen: /debug/pprof/profile?seconds=N, as Go's servers have it. A request gets
 * the samples of the N seconds after it came. Samples that no request wants are not even named.
 */
#pragma once

#include "command/profile/sink.h"
#include "session/listener.h"

struct profile_endpoint {
	struct endpoint endpoint;
	struct session *session;
	struct profile_sink *sink;
	uint64_t period; /* of sampling, in nanoseconds */
	VEC(struct profile_window *) windows;
};

struct profile_endpoint profile_endpoint_create(struct session *session, struct profile_sink *sink,
						uint64_t period);
void profile_endpoint_free(struct profile_endpoint *endpoint);

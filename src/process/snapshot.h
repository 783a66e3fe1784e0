/* A process as a probe saw it. BPF code includes this too. */
#pragma once

#include "process/credentials.h"

struct process_snapshot {
	uint64_t start_time; /* in nanoseconds since boot, outside any time namespace */
	uint32_t pid, parent;
	struct credentials credentials;
};

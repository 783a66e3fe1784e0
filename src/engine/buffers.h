/* The reading side of the per-CPU buffers, and the merge of their records into time order. */
#pragma once

#include "engine/loaded_image.h"

struct buffers {
	const struct loaded_image *loaded;
	struct buffer *slots;
	VEC(struct run) runs; /* what has been collected and not yet handed on, oldest first */
};

/* The record is a copy, which may be changed. */
typedef struct error *record_fn(void *argument, struct record_header *record);

void buffers_open(struct buffers *buffers, const struct loaded_image *loaded);
void buffers_free(struct buffers *buffers);

/*
 * Copies out every finished record, which makes room in the kernel. If one is still being
 * written, *horizon is lowered to a time that it cannot precede.
 */
MUST_USE struct error *buffers_collect(struct buffers *buffers, uint64_t *horizon);

/* Forgets the oldest of what was collected, down to `size` bytes for each buffer. */
void buffers_keep_last(struct buffers *buffers, uint64_t size);

/* Hands on what was collected, in time order, up to and including the time `horizon`. */
MUST_USE struct error *buffers_merge(struct buffers *buffers, uint64_t horizon, record_fn *take,
				     void *argument);

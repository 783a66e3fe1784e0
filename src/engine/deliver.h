/* Turns records into calls of the sink. Speculative ones wait here for their commit. */
#pragma once

#include "engine/harvest.h"

struct courier {
	const struct bpf_image *image;
	struct harvest *harvest;
	struct sink *sink;

	struct firing firing;
	bool firing_open;        /* begun and not ended, since the next record may continue it */
	struct map speculations; /* struct text by ticket: each record after its CPU's number */
};

/* A record_fn. */
MUST_USE struct error *deliver_record(void *courier, struct record_header *record);

/* Ends the last firing, and lets the sink write. */
MUST_USE struct error *deliver_flush(struct courier *courier);

void courier_free(struct courier *courier);

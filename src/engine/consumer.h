/* Turns records into calls of the sink. Speculative and provisional ones wait here. */
#pragma once

#include "engine/agg_reader.h"

struct consumer {
	const struct bpf_image *image;
	struct agg_reader *agg_reader;
	struct sink *sink;

	struct firing firing;
	bool firing_open;        /* begun and not ended, since the next record may continue it */
	struct map speculations; /* struct text by ticket: each record after its CPU's number */
	struct map provisional;  /* struct text by firing: records that await their verdict */
};

/* A record_fn. */
MUST_USE struct error *consume_record(void *consumer, struct record_header *record);

/* Ends the last firing, and lets the sink write. */
MUST_USE struct error *consumer_flush(struct consumer *consumer);

void consumer_free(struct consumer *consumer);

/*
 * The wire format of protocol buffers. Debian's protobuf-c would need pprof's schema and a code
 * generator in the build, and a library at every start, and sets no bound on what it unpacks.
 * These few lines let a file be edited with its other fields copied as they are.
 */
#pragma once

#include "base/reader.h"
#include "base/text.h"

struct protobuf_field {
	uint64_t number;
	bool is_integer;
	uint64_t integer;       /* 0 unless it is one */
	struct reader contents; /* of a string, a message or a packed list; else empty */
	struct reader whole;    /* with its tag */
};

/* Steps through a message. Check `message->failed` after the last. */
bool protobuf_next(struct reader *message, struct protobuf_field *field);

/* Steps through one field of a repeated integer, whether it is packed or not. Uses the field up. */
bool protobuf_next_integer(struct protobuf_field *field, uint64_t *integer);

void protobuf_put_varint(struct text *out, uint64_t integer);
void protobuf_put_integer(struct text *out, unsigned field, uint64_t integer);

/* Leaves out a 0, which a reader assumes. */
void protobuf_put_optional(struct text *out, unsigned field, uint64_t integer);
void protobuf_put_string(struct text *out, unsigned field, const char *string);

/* Frees the message. */
void protobuf_put_message(struct text *out, unsigned field, struct text *message);

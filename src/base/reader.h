/*
 * The one way to read untrusted binary input. A read past the end gives zero and sets `failed`
 * permanently, so a parser may read a whole structure and check once.
 */
#pragma once

#include "base/macros.h"

struct reader {
	const uint8_t *bytes;
	size_t size;
	size_t offset; /* after a failure, where it happened */
	bool big_endian;
	bool failed;
};

static inline struct reader reader_over(const void *bytes, size_t size, bool big_endian)
{
	return (struct reader){ .bytes = bytes, .size = size, .big_endian = big_endian };
}

static inline size_t reader_left(const struct reader *reader)
{
	return reader->failed ? 0 : reader->size - reader->offset;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const void *reader_bytes(struct reader *reader, uint64_t size)
{
	if (reader->failed || size > reader_left(reader)) {
		reader->failed = true;
		return NULL;
	}
	reader->offset += size;
	return reader->bytes + reader->offset - size;
}

/* An integer of 1 to 8 bytes. */
static inline uint64_t reader_unsigned(struct reader *reader, unsigned size)
{
	const uint8_t *bytes = reader_bytes(reader, size);
	uint64_t value = 0;

	for (unsigned i = 0; bytes && i < size; i++)
		value = value << 8 | bytes[reader->big_endian ? i : size - 1 - i];
	return value;
}

int64_t reader_signed(struct reader *reader, unsigned size);
uint64_t reader_uleb128(struct reader *reader);
int64_t reader_sleb128(struct reader *reader);

/* A string that ends inside the input; "" on failure. */
const char *reader_string(struct reader *reader);
void reader_seek(struct reader *reader, uint64_t offset);

/* Steps over `size` bytes and returns a reader for them alone. */
struct reader reader_slice(struct reader *reader, uint64_t size);

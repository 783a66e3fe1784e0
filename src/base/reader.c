#include "base/reader.h"

#include <string.h>

static int64_t sign_extend(uint64_t value, unsigned bits)
{
	return bits && bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

int64_t reader_signed(struct reader *reader, unsigned size)
{
	return sign_extend(reader_unsigned(reader, size), size * 8);
}

static uint64_t read_leb128(struct reader *reader, unsigned *bits)
{
	uint64_t value = 0;
	uint64_t byte;

	*bits = 0;
	do {
		byte = reader_unsigned(reader, 1);
		if (*bits < 64) {
			value |= (byte & 0x7f) << *bits;
			*bits += 7;
		}
	} while (byte & 0x80);
	return reader->failed ? 0 : value;
}

uint64_t reader_uleb128(struct reader *reader)
{
	unsigned bits;

	return read_leb128(reader, &bits);
}

int64_t reader_sleb128(struct reader *reader)
{
	unsigned bits;
	uint64_t value = read_leb128(reader, &bits);

	return sign_extend(value, bits);
}

const char *reader_string(struct reader *reader)
{
	size_t left = reader_left(reader);
	size_t length = left ? strnlen((const char *)reader->bytes + reader->offset, left) : 0;
	const char *string = reader_bytes(reader, length + 1);

	return string ? string : "";
}

void reader_seek(struct reader *reader, uint64_t offset)
{
	if (offset > reader->size)
		reader->failed = true;
	else if (!reader->failed)
		reader->offset = offset;
}

struct reader reader_slice(struct reader *reader, uint64_t size)
{
	const void *bytes = reader_bytes(reader, size);
	struct reader slice = reader_over(bytes, bytes ? size : 0, reader->big_endian);

	slice.failed = reader->failed;
	return slice;
}

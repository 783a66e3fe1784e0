#include "output/profile/protobuf.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

enum {
	WIRE_TYPE_BITS = 3
};

bool protobuf_next(struct reader *message, struct protobuf_field *field)
{
	size_t start = message->offset;

	if (!reader_left(message))
		return false;

	uint64_t tag = reader_uleb128(message);
	enum wire_type type = tag % (1 << WIRE_TYPE_BITS);

	*field = (struct protobuf_field){ tag >> WIRE_TYPE_BITS, type != WIRE_BYTES };
	if (type == WIRE_VARINT)
		field->integer = reader_uleb128(message);
	else if (type == WIRE_BYTES)
		field->contents = reader_slice(message, reader_uleb128(message));
	else if (type == WIRE_64_BITS || type == WIRE_32_BITS)
		field->integer = reader_unsigned(message, type == WIRE_64_BITS ? 8 : 4);
	else
		message->failed = true;
	message->failed |= !field->number;
	field->whole = reader_over(message->bytes + start, message->offset - start, false);
	return !message->failed;
}

bool protobuf_next_integer(struct protobuf_field *field, uint64_t *integer)
{
	if (field->is_integer) {
		field->is_integer = false;
		*integer = field->integer;
		return true;
	}
	if (!reader_left(&field->contents))
		return false;
	*integer = reader_uleb128(&field->contents);
	return !field->contents.failed;
}

void protobuf_put_varint(struct text *out, uint64_t integer)
{
	for (; integer >= 0x80; integer >>= 7)
		text_putc(out, integer | 0x80);
	text_putc(out, integer);
}

void protobuf_put_integer(struct text *out, unsigned field, uint64_t integer)
{
	protobuf_put_varint(out, field << WIRE_TYPE_BITS | WIRE_VARINT);
	protobuf_put_varint(out, integer);
}

void protobuf_put_optional(struct text *out, unsigned field, uint64_t integer)
{
	if (integer)
		protobuf_put_integer(out, field, integer);
}

static void put_bytes(struct text *out, unsigned field, const void *bytes, size_t size)
{
	protobuf_put_varint(out, field << WIRE_TYPE_BITS | WIRE_BYTES);
	protobuf_put_varint(out, size);
	text_append(out, bytes, size);
}

void protobuf_put_string(struct text *out, unsigned field, const char *string)
{
	put_bytes(out, field, string, strlen(string));
}

void protobuf_put_message(struct text *out, unsigned field, struct text *message)
{
	put_bytes(out, field, message->bytes, message->length);
	text_free(message);
}

/* Turns values into DTrace's text. These are the parts that the text sink is made of. */
#pragma once

#include "output/names.h"
#include "output/writer.h"
#include "record/agg_table.h"
#include "record/format.h"

struct printer {
	struct text *out;
	bool escape; /* the text is bound for a terminal */
	const struct options *options;
	struct names *names;
	struct type_store *types;
};

struct typed_value {
	const struct type *type;
	const void *bytes; /* a scalar has 8, as in a field */
	size_t size;
};

static inline struct typed_value field_value(const struct field *field, const void *payload)
{
	return (struct typed_value){ field->type, field_bytes(field, payload),
				     type_is_scalar(field->type)
					     ? sizeof(int64_t)
					     : MIN(field->size, field->type->size) };
}

static inline int64_t value_integer(struct typed_value value)
{
	return *(const int64_t *)value.bytes;
}

static inline size_t value_length(struct typed_value value)
{
	return strnlen(value.bytes, value.size);
}

/* The bytes that a tracemem() shows. */
static inline struct typed_value traced_memory(const struct action *action, const void *payload)
{
	struct typed_value memory = field_value(action->fields.items, payload);

	if (action->fields.count > 1)
		memory.size = MIN(memory.size,
				  (uint64_t)field_integer(&action->fields.items[1], payload));
	return memory;
}

/* primitives.c. A negative width pads on the right. */

void print_decimal(struct text *out, uint64_t bits, bool is_signed, int width);

/* For any text that came from the traced system. */
void print_text(const struct printer *printer, const char *bytes, size_t length, int width);

/* Pads what was printed since `start`. */
void print_padding(struct text *out, size_t start, int width);

void print_hex_dump(struct text *out, const void *bytes, size_t size);

/* A newline, and then a frame on each line. */
void print_stack(const struct printer *printer, struct typed_value stack, int indent, int width);

/* convert.c */

/* The arguments of a format, which its conversions use up in order. */
struct format_arguments {
	const struct field *next;
	const void *payload;
};

/* Whether the piece prints an integer as a number. */
static inline bool piece_is_integer(const struct format_piece *piece)
{
	return piece->conversion == 'd' || piece->conversion == 'i' || piece->conversion == 'u' ||
	       piece->argument == FORMAT_SCALAR;
}

/* The piece with the values of its `*`s filled in. */
struct format_piece piece_resolve(const struct format_piece *piece,
				  struct format_arguments *arguments);

/* Converts one value, by a piece that has no `*` left. */
void print_conversion(const struct printer *printer, const struct format_piece *piece,
		      struct typed_value value);

/* Converts the next argument, after any that the piece's `*`s take. */
void print_argument(const struct printer *printer, const struct format_piece *piece,
		    struct format_arguments *arguments);

void print_formatted(const struct printer *printer, const struct action *action,
		     const void *payload);

/* datum.c: a value that has no format */

void print_traced(const struct printer *printer, struct typed_value value);
void print_key(const struct printer *printer, struct typed_value key);

/* typed.c */

/* The integer or bit-field at a place in `bytes`, extended as its type says. */
uint64_t member_integer(const struct member *place, const uint8_t *bytes);

/* An integer of any width, in hexadecimal. */
void print_wide_integer(struct text *out, struct typed_value value);

/* What print() shows for its one or two fields. */
void print_typed(const struct printer *printer, const struct action *action, const void *payload);

/* histogram.c */

/* `counts` may be NULL, for all zeros. */
void print_histogram(struct text *out, const struct aggregation *aggregation,
		     const uint64_t *counts);

/* printa.c */

/* Prints the joined rows, by the format if it is not NULL. `printer` must print to `writer`. */
void print_aggregations(const struct printer *printer, struct writer *writer,
			const struct format *format, const struct aggregation *const *aggregations,
			size_t count);

/* D's values as JSON: a struct is an object, an array an array, and a stack an array of names. */
#include <math.h>

#include "output/json/json_sink.h"

enum {
	MAX_DEPTH = 64 /* damaged BTF can make a struct contain itself */
};

struct json_walk {
	struct json *json;
	struct typed_value whole;
};

static void put_place(const struct json_walk *walk, const char *key, const struct member *place,
		      int depth);

static void put_scalar(struct json *json, const char *key, const struct type *type, uint64_t bits)
{
	if (type->kind == TYPE_POINTER)
		json_address(json, key, bits);
	else if (type->is_signed)
		json_signed(json, key, (int64_t)bits);
	else
		json_unsigned(json, key, bits);
}

static void put_float(struct json *json, const char *key, struct typed_value value)
{
	union {
		float narrow;
		double plain;
		long double wide;
	} bits = { 0 };
	char literal[32];

	memcpy(&bits, value.bytes, MIN(value.size, sizeof(bits)));

	double number = value.size == sizeof(float)    ? bits.narrow
			: value.size == sizeof(double) ? bits.plain
						       : (double)bits.wide;

	snprintf(literal, sizeof(literal), "%.17g", number);
	json_literal(json, key, isfinite(number) ? literal : "null");
}

/* Those of an anonymous member count as the struct's own, as in C. */
static void put_members(const struct json_walk *walk, const struct member *place, int depth)
{
	struct member_list members = type_members(place->type);

	for (size_t i = 0; i < members.count && depth < MAX_DEPTH; i++) {
		struct member member = members.items[i];

		member.bit_offset += place->bit_offset;
		if (*member.name)
			put_place(walk, member.name, &member, depth + 1);
		else if (type_is_record(member.type))
			put_members(walk, &member, depth + 1);
	}
}

static void put_elements(const struct json_walk *walk, const struct member *place, int depth)
{
	struct member element = { "", place->type->target, place->bit_offset };

	for (uint64_t i = 0; i < place->type->count && element.type->size && depth < MAX_DEPTH &&
			     element.bit_offset / 8 < walk->whole.size;
	     i++, element.bit_offset += element.type->size * 8)
		put_place(walk, NULL, &element, depth + 1);
}

/* An integer too wide for a number is a string, like an address. */
static void put_wide(struct json *json, const char *key, struct typed_value value)
{
	CLEANUP(text_free) struct text digits = { 0 };

	print_wide_integer(&digits, value);
	json_string(json, key, text_string(&digits));
}

static bool is_text(const struct type *type)
{
	return type->kind == TYPE_STRING ||
	       (type->kind == TYPE_ARRAY && type_is_character(type->target));
}

/* What lies past the bytes that were recorded is null. */
static void put_place(const struct json_walk *walk, const char *key, const struct member *place,
		      int depth)
{
	const struct type *type = place->type;
	size_t start = MIN(place->bit_offset / 8, walk->whole.size);
	uint64_t bits = place->bit_size ?: type->size * 8;
	struct typed_value value = { type, (const char *)walk->whole.bytes + start,
				     MIN(type->size, walk->whole.size - start) };

	if (is_text(type)) {
		json_bytes(walk->json, key, value.bytes, value_length(value));
	} else if (type_is_record(type)) {
		json_open_object(walk->json, key);
		put_members(walk, place, depth);
		json_close(walk->json);
	} else if (type->kind == TYPE_ARRAY) {
		json_open_array(walk->json, key);
		put_elements(walk, place, depth);
		json_close(walk->json);
	} else if (!bits || place->bit_offset + bits > walk->whole.size * 8) {
		json_string(walk->json, key, NULL);
	} else if (type->kind == TYPE_FLOAT) {
		put_float(walk->json, key, value);
	} else if (bits <= 64) {
		put_scalar(walk->json, key, type, member_integer(place, walk->whole.bytes));
	} else {
		put_wide(walk->json, key, value);
	}
}

void json_value(struct json *json, const char *key, struct typed_value value, struct names *names)
{
	if (type_is_scalar(value.type))
		put_scalar(json, key, value.type, value_integer(value));
	else if (type_is_stack(value.type))
		json_lines(json, key, names_describe(names, value.type, value.bytes));
	else if (value.type->kind == TYPE_TRACE)
		json_string(json, key, names_describe(names, value.type, value.bytes));
	else
		put_place(&(struct json_walk){ json, value }, key,
			  &(struct member){ "", value.type }, 0);
}

#include "compile/lower/lower.h"

struct ir_value local_for_fields(struct lowering *lowering, const struct field *fields,
				 size_t count, uint32_t size)
{
	for (size_t i = 0; i < count; i++) {
		if (!type_is_scalar(fields[i].type) && fields[i].type->kind != TYPE_STRING)
			return frame_local(lowering, size);
	}
	return local(lowering, size);
}

/* Sets in `mask` the bits that count in a value at `offset`, and pads the strings inside it. */
static void find_meaningful_bits(struct lowering *lowering, const struct type *type,
				 struct ir_value copy, uint64_t offset, uint8_t *mask, bool shared)
{
	struct member_list members =
		type_is_record(type) ? type_members(type) : (struct member_list){ 0 };

	if (type->kind == TYPE_ARRAY && !type_is_scalar(type->target)) {
		for (uint64_t i = 0; i < type->count; i++)
			find_meaningful_bits(lowering, type->target, copy,
					     offset + i * type->target->size, mask, shared);
	} else if (!type_is_record(type)) {
		memset(mask + offset, UINT8_MAX, type->size);
	}
	if (type->kind == TYPE_STRING && !shared)
		ir_call(lowering->ir, "string_pad", offset_of(lowering, displaced(copy, offset)),
			constant(type->size));

	for (size_t i = 0; i < members.count; i++) {
		const struct member *member = &members.items[i];
		uint64_t start = offset + member->bit_offset / 8;
		struct lvalue bits = { .bit_offset = member->bit_offset % 8,
				       .bit_size = member->bit_size };

		if (!member->bit_size)
			find_meaningful_bits(lowering, member->type, copy, start, mask,
					     shared || type->kind == TYPE_UNION);
		for (uint32_t byte = 0; member->bit_size && byte < size_of_lvalue(&bits); byte++)
			mask[start + byte] |= bitfield_mask(&bits, byte);
	}
}

/* Clears the padding in a struct, and whatever lies behind its strings. */
static void make_canonical(struct lowering *lowering, const struct type *type, struct ir_value copy)
{
	struct ir_function *ir = lowering->ir;
	size_t words = align_up(type->size, WORD) / WORD;
	AUTO_FREE uint64_t *mask = xcalloc(words, WORD);

	find_meaningful_bits(lowering, type, copy, 0, (uint8_t *)mask, false);
	for (size_t i = 0; i < words; i++) {
		struct ir_value word = displaced(copy, i * WORD);

		if (mask[i] != UINT64_MAX)
			ir_store(ir, word, WORD,
				 ir_alu(ir, BPF_AND, ir_load(ir, word, WORD), constant(mask[i])));
	}
}

static void lower_field(struct lowering *lowering, const struct field *field,
			const struct expr *value, struct ir_value to, bool is_key)
{
	const struct type *type = value->type;
	uint32_t room = align_up(field->size, WORD);

	if (type_is_scalar(type)) {
		ir_store(lowering->ir, to, WORD, lower_value(lowering, value));
	} else if (type->kind == TYPE_STRING) {
		if (field->size % WORD)
			ir_store(lowering->ir, displaced(to, room - WORD), WORD, constant(0));
		string_into(lowering, value, to, field->size,
			    is_key || lowering->image->options->rawbytes);
	} else {
		struct lvalue lvalue = lower_lvalue(lowering, value);

		copy_from_lvalue(lowering, &lvalue, to, type->size);
		zero_bytes(lowering, displaced(to, type->size), room - type->size);
		if (is_key && !lowering->error)
			make_canonical(lowering, type, to);
	}
}

void lower_fields(struct lowering *lowering, const struct field *fields, const expr_list *values,
		  struct ir_value to, bool is_key)
{
	for (size_t i = 0; i < values->count; i++) {
		struct locals before = lowering->used;

		lower_field(lowering, &fields[i], values->items[i], displaced(to, fields[i].offset),
			    is_key);
		lowering->used = before;
	}
}

/* Bit-fields are read and written a byte at a time, since a packed one can touch nine. */
#include <endian.h>

#include "compile/lower/lower.h"

/* A field's share of one byte. */
struct byte_share {
	unsigned in_byte, in_field; /* where its lowest bit lies in each */
	unsigned bits;
};

uint64_t size_of_lvalue(const struct lvalue *lvalue)
{
	if (lvalue->bit_size)
		return (lvalue->bit_offset + lvalue->bit_size + 7) / 8;
	return type_is_scalar(lvalue->type) ? MIN(lvalue->type->size, WORD) : lvalue->type->size;
}

static struct byte_share share_of(const struct lvalue *lvalue, uint32_t index)
{
	unsigned field_end = lvalue->bit_offset + lvalue->bit_size;
	unsigned start = MAX(lvalue->bit_offset, index * 8), end = MIN(field_end, index * 8 + 8);

	if (BYTE_ORDER == BIG_ENDIAN)
		return (struct byte_share){ index * 8 + 8 - end, field_end - end, end - start };
	return (struct byte_share){ start - index * 8, start - lvalue->bit_offset, end - start };
}

uint8_t bitfield_mask(const struct lvalue *lvalue, uint32_t index)
{
	struct byte_share share = share_of(lvalue, index);

	return ((1U << share.bits) - 1) << share.in_byte;
}

struct ir_value load_bits(struct lowering *lowering, struct ir_value bytes,
			  const struct lvalue *lvalue)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value field = constant(0);

	for (uint32_t i = 0; i < size_of_lvalue(lvalue); i++) {
		struct byte_share share = share_of(lvalue, i);
		struct ir_value bits = ir_load(ir, displaced(bytes, i), 1);

		bits = ir_alu(ir, BPF_AND, bits, constant(bitfield_mask(lvalue, i)));
		bits = ir_alu(ir, BPF_RSH, bits, constant(share.in_byte));
		field = ir_alu(ir, BPF_OR, field,
			       ir_alu(ir, BPF_LSH, bits, constant(share.in_field)));
	}
	return as_bitfield(lowering, field, lvalue);
}

struct ir_value as_bitfield(struct lowering *lowering, struct ir_value value,
			    const struct lvalue *lvalue)
{
	struct ir_value excess = constant(64 - lvalue->bit_size);

	value = ir_alu(lowering->ir, BPF_LSH, value, excess);
	return ir_alu(lowering->ir, lvalue->type->is_signed ? BPF_ARSH : BPF_RSH, value, excess);
}

void store_bits(struct lowering *lowering, struct ir_value bytes, const struct lvalue *lvalue,
		struct ir_value value)
{
	struct ir_function *ir = lowering->ir;

	for (uint32_t i = 0; i < size_of_lvalue(lvalue); i++) {
		struct byte_share share = share_of(lvalue, i);
		uint8_t mask = bitfield_mask(lvalue, i);
		struct ir_value bits = ir_alu(ir, BPF_RSH, value, constant(share.in_field));

		bits = ir_alu(ir, BPF_AND, ir_alu(ir, BPF_LSH, bits, constant(share.in_byte)),
			      constant(mask));

		struct ir_value others = ir_alu(ir, BPF_AND, ir_load(ir, displaced(bytes, i), 1),
						constant((uint8_t)~mask));

		ir_store(ir, displaced(bytes, i), 1, ir_alu(ir, BPF_OR, bits, others));
	}
}

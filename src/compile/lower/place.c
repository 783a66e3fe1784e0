/* Finding and reading lvalues. */
#include "arch/arch.h"
#include "compile/lower/lower.h"

struct value kernel_address(struct lowering *lowering, struct value offset)
{
	struct value base = ir_call(lowering->ir, "memory_address");

	return ir_alu(lowering->ir, BPF_ADD, base, offset_of(lowering, offset));
}

void check_scratch(struct lowering *lowering, struct value address, struct value size)
{
	if (!lowering->scratch.kind)
		return;

	struct value overrun = ir_call(lowering->ir, "scratch_overrun",
				       offset_of(lowering, lowering->scratch), address, size);

	fault_if(lowering, BPF_JNE, overrun, constant(0), FAULT_BAD_ADDRESS, address);
}

struct value writable_place(struct lowering *lowering, struct value address, struct value size)
{
	struct value area =
		lowering->scratch.kind ? offset_of(lowering, lowering->scratch) : constant(0);
	struct value place = ir_call(lowering->ir, "writable_place", area, address, size);

	fault_if(lowering, BPF_JEQ, place, constant(FAULT_BAD_SIZE), FAULT_BAD_SIZE, size);
	fault_unless_place(lowering, place, address);
	return place;
}

void allow_sleep(struct lowering *lowering)
{
	lowering->executable->sleepable = lowering->executable->mechanism->may_sleep;
}

static void refuse_null(struct lowering *lowering, struct value address)
{
	if (arch_host()->lowest_kernel_address)
		fault_if(lowering, BPF_JLT, address, constant(arch_host()->lowest_kernel_address),
			 FAULT_BAD_ADDRESS, address);
}

void read_foreign(struct lowering *lowering, struct value to, uint64_t size, struct value address,
		  enum address_space space)
{
	struct ir_function *ir = lowering->ir;
	struct value status;

	if (space == SPACE_USER) {
		allow_sleep(lowering);
		status = ir_call(ir, "read_user", to, constant(size), address);
	} else {
		refuse_null(lowering, address);
		check_scratch(lowering, address, constant(size));
		status = ir_helper(ir, BPF_FUNC_probe_read_kernel, to, constant(size), address);
	}
	fault_if(lowering, BPF_JNE, status, constant(0), FAULT_BAD_ADDRESS, address);
}

void read_foreign_string(struct lowering *lowering, struct value to, uint64_t size,
			 struct value address, enum address_space space)
{
	struct value length;

	if (space == SPACE_USER) {
		allow_sleep(lowering);
		length = ir_call(lowering->ir, "read_user_string", to, constant(size), address);
	} else {
		refuse_null(lowering, address);
		length = ir_helper(lowering->ir, BPF_FUNC_probe_read_kernel_str, to, constant(size),
				   address);
	}
	fault_if(lowering, BPF_JSLT, length, constant(0), FAULT_BAD_ADDRESS, address);
}

static struct place part_of(struct lowering *lowering, struct place whole, const struct type *type,
			    struct value offset)
{
	whole.type = type;
	whole.offset = ir_alu(lowering->ir, BPF_ADD, whole.offset, offset);
	return whole;
}

static struct place member_place(struct lowering *lowering, const struct expr *expr)
{
	struct place place = part_of(lowering, lower_place(lowering, expr->operands.items[0]),
				     expr->type, constant(expr->member.bit_offset / 8));

	place.bit_offset = expr->member.bit_offset % 8;
	place.bit_size = expr->member.bit_size;
	return place;
}

static struct place element_place(struct lowering *lowering, const struct expr *expr)
{
	struct place whole = lower_place(lowering, expr->operands.items[0]);
	struct value index = lower_operand(lowering, expr, 1);
	bool is_string = whole.type->kind == TYPE_STRING;
	uint64_t count = is_string ? whole.type->size : whole.type->count;

	if (is_string)
		fault_if(lowering, BPF_JEQ, offset_of(lowering, load_place(lowering, &whole)),
			 constant(0), FAULT_BAD_ADDRESS, index);
	if (count || whole.kind != PLACE_FOREIGN) /* else a flexible array, whose end is unknown */
		fault_if(lowering, BPF_JGE, index, constant(count), FAULT_BAD_INDEX, index);
	return part_of(lowering, whole, expr->type,
		       ir_alu(lowering->ir, BPF_MUL, index, constant(expr->type->size)));
}

/* Gives a value that is no lvalue somewhere to lie. */
static struct place temporary_place(struct lowering *lowering, const struct expr *expr)
{
	const struct type *type = expr->type;
	struct value value = lower_value(lowering, expr), home = value;

	if (type_is_scalar(type)) {
		home = frame_local(lowering, WORD);
		ir_store(lowering->ir, home, type->size, value);
	} else if (type->kind == TYPE_STRING) {
		home = frame_local(lowering, type->size);
		ir_call(lowering->ir, "string_store", home, constant(type->size),
			offset_of(lowering, value));
	}
	return (struct place){ PLACE_DIRECT, type, home, constant(0), type->size };
}

struct place lower_place(struct lowering *lowering, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_VARIABLE:
		return variable_place(lowering, expr);
	case EXPR_DEREFERENCE:
		return (struct place){ PLACE_FOREIGN, expr->type, lower_operand(lowering, expr, 0),
				       constant(0), .space = expr->operands.items[0]->type->space };
	case EXPR_MEMBER:
		return member_place(lowering, expr);
	case EXPR_ELEMENT:
		return element_place(lowering, expr);
	default:
		return temporary_place(lowering, expr);
	}
}

/* A pointer to the bytes of a place that is not foreign. An absent variable reads as zeros. */
static struct value bytes_of(struct lowering *lowering, const struct place *place, uint64_t size)
{
	struct ir_function *ir = lowering->ir;

	if (place->kind == PLACE_DIRECT)
		return ir_index(ir, place->base, place->offset,
				place->extent - MIN(size, place->extent));

	struct value bytes = ir_tracked(ir, ir_variable(ir));
	label absent = ir_label(ir), done = ir_label(ir);

	ir_move(ir, bytes, find_dynamic(lowering, place, absent));
	ir_jump(ir, done);
	ir_place(ir, absent);
	ir_move(ir, bytes, zeros(lowering, size));
	ir_place(ir, done);
	return bytes;
}

void copy_from_place(struct lowering *lowering, const struct place *place, struct value to,
		     uint64_t size)
{
	if (place->kind != PLACE_FOREIGN) {
		copy_bytes(lowering, to, bytes_of(lowering, place, size), size);
		return;
	}
	/* As in DTrace, a member of NULL is reported as address 0. */
	if (!is_constant(place->offset) || place->offset.number)
		fault_if(lowering, BPF_JEQ, place->base, constant(0), FAULT_BAD_ADDRESS,
			 constant(0));
	read_foreign(lowering, to, size, address_of(lowering, place), place->space);
}

static bool lies_in_memory(const struct place *place)
{
	return place->kind == PLACE_DIRECT &&
	       (place->base.kind == VALUE_FRAME ||
		(place->base.kind == VALUE_MAP_DATA && place->base.id == MAP_MEMORY));
}

/* The offset in D's memory of a place's bytes, or of a copy of them. */
static struct value offset_of_place(struct lowering *lowering, const struct place *place)
{
	if (lies_in_memory(place))
		return ir_alu(lowering->ir, BPF_ADD, offset_of(lowering, place->base),
			      place->offset);

	struct value copy = frame_local(lowering, place->type->size);

	copy_from_place(lowering, place, copy, place->type->size);
	return offset_of(lowering, copy);
}

struct value address_of(struct lowering *lowering, const struct place *place)
{
	if (place->kind == PLACE_FOREIGN)
		return ir_alu(lowering->ir, BPF_ADD, place->base, place->offset);
	return kernel_address(lowering, offset_of_place(lowering, place));
}

static struct value load_string(struct lowering *lowering, const struct place *place)
{
	struct ir_function *ir = lowering->ir;
	uint64_t size = place->type->size;

	if (place->kind == PLACE_DIRECT)
		return ir_call(ir, "string_or_null", offset_of_place(lowering, place));

	struct value copy = frame_local(lowering, size);
	label absent = ir_label(ir);

	if (place->kind == PLACE_FOREIGN) {
		read_foreign_string(lowering, copy, size, address_of(lowering, place),
				    place->space);
		return copy;
	}
	ir_store(ir, copy, 1, constant(0));
	ir_store(ir, displaced(copy, 1), 1, constant(NULL_STRING_MARK));
	copy_bytes(lowering, copy, find_dynamic(lowering, place, absent), size);
	ir_place(ir, absent);
	return ir_call(ir, "string_or_null", offset_of(lowering, copy));
}

static struct value load_scalar(struct lowering *lowering, const struct place *place)
{
	uint64_t size = size_of_place(place);
	struct value bytes;

	if (place->kind == PLACE_FOREIGN) {
		bytes = local(lowering, size);
		copy_from_place(lowering, place, bytes, size);
	} else {
		bytes = bytes_of(lowering, place, size);
	}
	if (place->bit_size)
		return load_bits(lowering, bytes, place);
	return as_type(lowering, ir_load(lowering->ir, bytes, size), place->type);
}

struct value load_place(struct lowering *lowering, const struct place *place)
{
	if (type_is_scalar(place->type))
		return load_scalar(lowering, place);
	if (place->type->kind == TYPE_STRING)
		return load_string(lowering, place);
	if (place->kind == PLACE_DIRECT && is_constant(place->offset))
		return bytes_of(lowering, place, place->type->size);

	struct value copy = frame_local(lowering, place->type->size);

	copy_from_place(lowering, place, copy, place->type->size);
	return copy;
}

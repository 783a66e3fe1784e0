/* Finding and reading lvalues. */
#include "arch/arch.h"
#include "compile/lower/lower.h"

struct ir_value kernel_address(struct lowering *lowering, struct ir_value offset)
{
	struct ir_value base = ir_call(lowering->ir, "memory_address");

	return ir_alu(lowering->ir, BPF_ADD, base, offset_of(lowering, offset));
}

void check_scratch(struct lowering *lowering, struct ir_value address, struct ir_value size)
{
	if (!lowering->scratch.kind)
		return;

	struct ir_value overrun = ir_call(lowering->ir, "scratch_overrun",
					  offset_of(lowering, lowering->scratch), address, size);

	fault_if(lowering, BPF_JNE, overrun, constant(0), FAULT_BAD_ADDRESS, address);
}

struct ir_value writable_place(struct lowering *lowering, struct ir_value address,
			       struct ir_value size)
{
	struct ir_value area =
		lowering->scratch.kind ? offset_of(lowering, lowering->scratch) : constant(0);
	struct ir_value place = ir_call(lowering->ir, "writable_place", area, address, size);

	fault_if(lowering, BPF_JEQ, place, constant(FAULT_BAD_SIZE), FAULT_BAD_SIZE, size);
	fault_unless_place(lowering, place, address);
	return place;
}

void allow_sleep(struct lowering *lowering)
{
	lowering->prog->sleepable = lowering->prog->mechanism->may_sleep;
}

static void refuse_null(struct lowering *lowering, struct ir_value address)
{
	if (arch_host()->lowest_kernel_address)
		fault_if(lowering, BPF_JLT, address, constant(arch_host()->lowest_kernel_address),
			 FAULT_BAD_ADDRESS, address);
}

void read_foreign(struct lowering *lowering, struct ir_value to, uint64_t size,
		  struct ir_value address, enum address_space space)
{
	struct ir_function *ir = lowering->ir;

	if (space == SPACE_USER) {
		allow_sleep(lowering);
		check_user_read(lowering, ir_call(ir, "read_user", to, constant(size), address),
				address, constant(size));
		return;
	}
	refuse_null(lowering, address);
	check_scratch(lowering, address, constant(size));
	fault_if(lowering, BPF_JNE,
		 ir_helper(ir, BPF_FUNC_probe_read_kernel, to, constant(size), address),
		 constant(0), FAULT_BAD_ADDRESS, address);
	mark_kernel_read(lowering);
}

void read_foreign_string(struct lowering *lowering, struct ir_value to, uint64_t size,
			 struct ir_value address, enum address_space space)
{
	struct ir_function *ir = lowering->ir;

	if (space == SPACE_USER) {
		allow_sleep(lowering);
		check_user_read(lowering,
				ir_call(ir, "read_user_string", to, constant(size), address),
				address, constant(size));
		return;
	}
	refuse_null(lowering, address);
	fault_if(lowering, BPF_JSLT,
		 ir_helper(ir, BPF_FUNC_probe_read_kernel_str, to, constant(size), address),
		 constant(0), FAULT_BAD_ADDRESS, address);
	mark_kernel_read(lowering);
}

static struct lvalue part_of(struct lowering *lowering, struct lvalue whole,
			     const struct type *type, struct ir_value offset)
{
	whole.type = type;
	whole.offset = ir_alu(lowering->ir, BPF_ADD, whole.offset, offset);
	return whole;
}

static struct lvalue member_lvalue(struct lowering *lowering, const struct expr *expr)
{
	struct lvalue lvalue = part_of(lowering, lower_lvalue(lowering, expr->operands.items[0]),
				       expr->type, constant(expr->member.bit_offset / 8));

	lvalue.bit_offset = expr->member.bit_offset % 8;
	lvalue.bit_size = expr->member.bit_size;
	return lvalue;
}

static struct lvalue element_lvalue(struct lowering *lowering, struct lvalue whole,
				    const struct expr *expr)
{
	struct ir_value index = lower_operand(lowering, expr, 1);
	bool is_string = whole.type->kind == TYPE_STRING;
	uint64_t count = is_string ? whole.type->size : whole.type->count;

	if (is_string)
		fault_if(lowering, BPF_JEQ, offset_of(lowering, load_lvalue(lowering, &whole)),
			 constant(0), FAULT_BAD_ADDRESS, index);
	if (count || whole.kind != LVALUE_FOREIGN) /* else a flexible array, whose end is unknown */
		fault_if(lowering, BPF_JGE, index, constant(count), FAULT_BAD_INDEX, index);
	return part_of(lowering, whole, expr->type,
		       ir_alu(lowering->ir, BPF_MUL, index, constant(expr->type->size)));
}

/* Materializes an rvalue in a temporary. */
static struct lvalue temporary_lvalue(struct lowering *lowering, const struct expr *expr)
{
	const struct type *type = expr->type;
	struct ir_value value = lower_value(lowering, expr), home = value;

	if (type_is_scalar(type)) {
		home = frame_local(lowering, WORD);
		ir_store(lowering->ir, home, type->size, value);
	} else if (type->kind == TYPE_STRING) {
		home = frame_local(lowering, type->size);
		ir_call(lowering->ir, "string_store", home, constant(type->size),
			offset_of(lowering, value));
	}
	return (struct lvalue){ LVALUE_DIRECT, type, home, constant(0), type->size };
}

struct lvalue element_of_copy(struct lowering *lowering, const struct expr *expr)
{
	return element_lvalue(lowering, temporary_lvalue(lowering, expr->operands.items[0]), expr);
}

struct lvalue lower_lvalue(struct lowering *lowering, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_VARIABLE:
		return variable_lvalue(lowering, expr);
	case EXPR_DEREFERENCE:
		return (struct lvalue){ LVALUE_FOREIGN, expr->type,
					lower_operand(lowering, expr, 0), constant(0),
					.space = expr->operands.items[0]->type->space };
	case EXPR_MEMBER:
		return member_lvalue(lowering, expr);
	case EXPR_ELEMENT:
		return element_lvalue(lowering, lower_lvalue(lowering, expr->operands.items[0]),
				      expr);
	default:
		return temporary_lvalue(lowering, expr);
	}
}

/* A pointer to the bytes of an lvalue that is not foreign. An absent variable reads as zeros. */
static struct ir_value bytes_of(struct lowering *lowering, const struct lvalue *lvalue,
				uint64_t size)
{
	struct ir_function *ir = lowering->ir;

	if (lvalue->kind == LVALUE_DIRECT)
		return ir_index(ir, lvalue->base, lvalue->offset,
				lvalue->extent - MIN(size, lvalue->extent));

	struct ir_value bytes = ir_tracked(ir, ir_variable(ir));
	label absent = ir_label(ir), done = ir_label(ir);

	ir_move(ir, bytes, find_dynamic(lowering, lvalue, absent));
	ir_jump(ir, done);
	ir_place(ir, absent);
	ir_move(ir, bytes, zeros(lowering, size));
	ir_place(ir, done);
	return bytes;
}

void copy_from_lvalue(struct lowering *lowering, const struct lvalue *lvalue, struct ir_value to,
		      uint64_t size)
{
	if (lvalue->kind != LVALUE_FOREIGN) {
		copy_bytes(lowering, to, bytes_of(lowering, lvalue, size), size);
		return;
	}
	/* As in DTrace, a member of NULL is reported as address 0. */
	if (!ir_is_constant(lvalue->offset) || lvalue->offset.number)
		fault_if(lowering, BPF_JEQ, lvalue->base, constant(0), FAULT_BAD_ADDRESS,
			 constant(0));
	read_foreign(lowering, to, size, address_of(lowering, lvalue), lvalue->space);
}

static bool lies_in_memory(const struct lvalue *lvalue)
{
	return lvalue->kind == LVALUE_DIRECT &&
	       (lvalue->base.kind == VALUE_FRAME ||
		(lvalue->base.kind == VALUE_MAP_DATA && lvalue->base.id == MAP_MEMORY));
}

/* The offset in D's memory of an lvalue's bytes, or of a copy of them. */
static struct ir_value offset_of_lvalue(struct lowering *lowering, const struct lvalue *lvalue)
{
	if (lies_in_memory(lvalue))
		return ir_alu(lowering->ir, BPF_ADD, offset_of(lowering, lvalue->base),
			      lvalue->offset);

	struct ir_value copy = frame_local(lowering, lvalue->type->size);

	copy_from_lvalue(lowering, lvalue, copy, lvalue->type->size);
	return offset_of(lowering, copy);
}

struct ir_value address_of(struct lowering *lowering, const struct lvalue *lvalue)
{
	if (lvalue->kind == LVALUE_FOREIGN)
		return ir_alu(lowering->ir, BPF_ADD, lvalue->base, lvalue->offset);
	return kernel_address(lowering, offset_of_lvalue(lowering, lvalue));
}

static struct ir_value load_string(struct lowering *lowering, const struct lvalue *lvalue)
{
	struct ir_function *ir = lowering->ir;
	uint64_t size = lvalue->type->size;

	if (lvalue->kind == LVALUE_DIRECT)
		return ir_call(ir, "string_or_null", offset_of_lvalue(lowering, lvalue));

	struct ir_value copy = frame_local(lowering, size);
	label absent = ir_label(ir);

	if (lvalue->kind == LVALUE_FOREIGN) {
		read_foreign_string(lowering, copy, size, address_of(lowering, lvalue),
				    lvalue->space);
		return copy;
	}
	ir_store(ir, copy, 1, constant(0));
	ir_store(ir, displaced(copy, 1), 1, constant(NULL_STRING_MARK));
	copy_bytes(lowering, copy, find_dynamic(lowering, lvalue, absent), size);
	ir_place(ir, absent);
	return ir_call(ir, "string_or_null", offset_of(lowering, copy));
}

static struct ir_value load_scalar(struct lowering *lowering, const struct lvalue *lvalue)
{
	uint64_t size = size_of_lvalue(lvalue);
	struct ir_value bytes;

	if (lvalue->kind == LVALUE_FOREIGN) {
		bytes = local(lowering, size);
		copy_from_lvalue(lowering, lvalue, bytes, size);
	} else {
		bytes = bytes_of(lowering, lvalue, size);
	}
	if (lvalue->bit_size)
		return load_bits(lowering, bytes, lvalue);
	return as_type(lowering, ir_load(lowering->ir, bytes, size), lvalue->type);
}

struct ir_value load_lvalue(struct lowering *lowering, const struct lvalue *lvalue)
{
	if (type_is_scalar(lvalue->type))
		return load_scalar(lowering, lvalue);
	if (lvalue->type->kind == TYPE_STRING)
		return load_string(lowering, lvalue);
	if (lvalue->kind == LVALUE_DIRECT && ir_is_constant(lvalue->offset))
		return bytes_of(lowering, lvalue, lvalue->type->size);

	struct ir_value copy = frame_local(lowering, lvalue->type->size);

	copy_from_lvalue(lowering, lvalue, copy, lvalue->type->size);
	return copy;
}

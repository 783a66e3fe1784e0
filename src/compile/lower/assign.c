/* Writing to lvalues. */
#include "compile/lower/lower.h"

/* A pointer to the lvalue's bytes. Goes to `dropped` if there is no room for the variable. */
static struct ir_value bytes_to_write(struct lowering *lowering, const struct lvalue *lvalue,
				      label dropped)
{
	uint64_t size = size_of_lvalue(lvalue);

	if (lvalue->kind == LVALUE_DYNAMIC)
		return create_dynamic(lowering, lvalue, dropped);
	if (lvalue->kind == LVALUE_FOREIGN)
		return pointer_to(
			lowering,
			writable_place(lowering, address_of(lowering, lvalue), constant(size)),
			size);
	return ir_index(lowering->ir, lvalue->base, lvalue->offset, lvalue->extent - size);
}

static bool is_all_zeros(struct ir_value value)
{
	return value.kind == VALUE_MAP_DATA && value.id == MAP_ZEROS;
}

/* Assigning zero or NULL to a whole dynamic variable frees it. Goes to `done` if it did. */
static void delete_if_zero(struct lowering *lowering, const struct lvalue *lvalue,
			   struct ir_value value, label done)
{
	struct ir_function *ir = lowering->ir;
	label kept = ir_label(ir);

	if (lvalue->kind != LVALUE_DYNAMIC || lvalue->type->kind != lvalue->variable->type->kind ||
	    lvalue->type->size != lvalue->variable->type->size)
		return;
	if (value.kind == VALUE_REGISTER || ir_is_constant(value))
		ir_branch(ir, BPF_JNE, value, constant(0), kept);
	else if (!is_all_zeros(value))
		return;
	delete_dynamic(lowering, lvalue);
	ir_jump(ir, done);
	ir_place(ir, kept);
}

static void store_lvalue(struct lowering *lowering, const struct lvalue *lvalue,
			 struct ir_value value)
{
	struct ir_function *ir = lowering->ir;
	uint64_t size = size_of_lvalue(lvalue);
	label done = ir_label(ir);

	if (lvalue->base.kind == VALUE_STACK && lvalue->kind == LVALUE_DIRECT)
		value = hide_from_verifier(lowering, value);
	delete_if_zero(lowering, lvalue, value, done);

	struct ir_value bytes = bytes_to_write(lowering, lvalue, done);

	if (lvalue->bit_size)
		store_bits(lowering, bytes, lvalue, value);
	else if (type_is_scalar(lvalue->type))
		ir_store(ir, bytes, size, value);
	else if (lvalue->type->kind == TYPE_STRING)
		ir_call(ir, "string_store", bytes, constant(size), offset_of(lowering, value));
	else
		copy_bytes(lowering, bytes, value, size);
	ir_place(ir, done);
}

/* The value to store in an lvalue of this type. */
static struct ir_value lower_source(struct lowering *lowering, const struct expr *source,
				    const struct type *type)
{
	if (type->kind != TYPE_ARRAY || source->type->kind != TYPE_STRING)
		return lower_value(lowering, source);

	struct ir_value characters = frame_local(lowering, type->size + 1);

	string_into(lowering, source, characters, type->size + 1, true);
	return characters;
}

static const struct expr *without_conversions(const struct expr *expr, uint64_t least_size)
{
	while (expr->kind == EXPR_CONVERT && type_is_integer(expr->type) &&
	       expr->type->size >= least_size)
		expr = expr->operands.items[0];
	return expr;
}

/* A global, or a member of a global or of an element. An element itself is freed when it is 0. */
static bool is_shared_counter(const struct expr *target)
{
	const struct expr *whole = target;

	while (whole->kind == EXPR_MEMBER && !whole->member.bit_size)
		whole = whole->operands.items[0];
	return whole->kind == EXPR_VARIABLE && whole->variable->scope == SCOPE_GLOBAL &&
	       (whole != target || !whole->operands.count);
}

/* The sum or difference in `n += x` or `n--`, if n is one that BPF can add to atomically. */
static const struct expr *as_counting(const struct expr *assignment)
{
	const struct expr *target = assignment->operands.items[0];
	uint64_t size = target->type->size;
	const struct expr *sum = without_conversions(assignment->operands.items[1], size);
	struct clause_usage usage = clause_usage_start(NULL);

	if (!assignment->reads_old || !is_shared_counter(target) ||
	    !type_is_integer(target->type) || size < 4 || sum->kind != EXPR_BINARY ||
	    (sum->op != OP_ADD && sum->op != OP_SUBTRACT) ||
	    without_conversions(sum->operands.items[0], size)->kind != EXPR_OLD_VALUE)
		return NULL;
	visit_expr(&usage.visitor, sum->operands.items[1]);
	return usage.reads_old || may_change_lvalue(sum->operands.items[1], target) ? NULL : sum;
}

/* So that a count kept in a global is exact when several CPUs add to it. */
static struct ir_value count_atomically(struct lowering *lowering, const struct expr *assignment,
					const struct lvalue *lvalue, const struct expr *sum)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value addend = lower_operand(lowering, sum, 1);

	if (sum->op == OP_SUBTRACT)
		addend = ir_alu(ir, BPF_SUB, constant(0), addend);

	struct ir_value old = ir_variable(ir);
	label dropped = ir_label(ir);

	ir_move(ir, old, constant(0));
	ir_move(ir, old,
		ir_atomic_add(ir, bytes_to_write(lowering, lvalue, dropped), size_of_lvalue(lvalue),
			      addend));
	ir_place(ir, dropped);
	return as_type(lowering, assignment->gives_old ? old : ir_alu(ir, BPF_ADD, old, addend),
		       lvalue->type);
}

struct ir_value lower_assignment(struct lowering *lowering, const struct expr *expr)
{
	struct lvalue lvalue = lower_lvalue(lowering, expr->operands.items[0]);
	struct let_binding old = { .outer = lowering->bindings };
	const struct expr *sum = as_counting(expr);

	if (sum)
		return count_atomically(lowering, expr, &lvalue, sum);
	if (expr->reads_old) {
		old.value = load_lvalue(lowering, &lvalue);
		lowering->bindings = &old;
	}

	struct ir_value value = lower_source(lowering, expr->operands.items[1], lvalue.type);

	lowering->bindings = old.outer;
	store_lvalue(lowering, &lvalue, value);
	if (expr->gives_old)
		return old.value;
	return lvalue.bit_size ? as_bitfield(lowering, value, &lvalue) : value;
}

struct ir_value lower_struct(struct lowering *lowering, const struct expr *expr)
{
	struct ir_value whole = frame_local(lowering, expr->type->size);

	zero_bytes(lowering, whole, expr->type->size);
	for (size_t i = 0; i < expr->operands.count; i++) {
		const struct member *member = &expr->members[i];
		struct locals before = lowering->used;
		struct lvalue lvalue = { LVALUE_DIRECT,
					 member->type,
					 whole,
					 constant(member->bit_offset / 8),
					 expr->type->size,
					 .bit_offset = member->bit_offset % 8,
					 .bit_size = member->bit_size };

		store_lvalue(lowering, &lvalue,
			     lower_source(lowering, expr->operands.items[i], member->type));
		if (member->type->kind != TYPE_POINTER)
			lowering->used = before;
	}
	return whole;
}

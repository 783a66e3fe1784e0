/* Writing to lvalues. */
#include "compile/lower/lower.h"

/* A pointer to the place's bytes. Goes to `dropped` if there is no room for the variable. */
static struct value bytes_to_write(struct lowering *lowering, const struct place *place,
				   label dropped)
{
	uint64_t size = size_of_place(place);

	if (place->kind == PLACE_DYNAMIC)
		return create_dynamic(lowering, place, dropped);
	if (place->kind == PLACE_FOREIGN)
		return pointer_to(
			lowering,
			writable_place(lowering, address_of(lowering, place), constant(size)),
			size);
	return ir_index(lowering->ir, place->base, place->offset, place->extent - size);
}

static bool is_all_zeros(struct value value)
{
	return value.kind == VALUE_MAP_DATA && value.id == MAP_ZEROS;
}

/* Assigning zero or NULL to a whole dynamic variable frees it. Goes to `done` if it did. */
static void delete_if_zero(struct lowering *lowering, const struct place *place, struct value value,
			   label done)
{
	struct ir_function *ir = lowering->ir;
	label kept = ir_label(ir);

	if (place->kind != PLACE_DYNAMIC || place->type->kind != place->variable->type->kind ||
	    place->type->size != place->variable->type->size)
		return;
	if (value.kind == VALUE_REGISTER || is_constant(value))
		ir_branch(ir, BPF_JNE, value, constant(0), kept);
	else if (!is_all_zeros(value))
		return;
	delete_dynamic(lowering, place);
	ir_jump(ir, done);
	ir_place(ir, kept);
}

static void store_place(struct lowering *lowering, const struct place *place, struct value value)
{
	struct ir_function *ir = lowering->ir;
	uint64_t size = size_of_place(place);
	label done = ir_label(ir);

	if (place->base.kind == VALUE_STACK && place->kind == PLACE_DIRECT)
		value = forget(lowering, value);
	delete_if_zero(lowering, place, value, done);

	struct value bytes = bytes_to_write(lowering, place, done);

	if (place->bit_size)
		store_bits(lowering, bytes, place, value);
	else if (type_is_scalar(place->type))
		ir_store(ir, bytes, size, value);
	else if (place->type->kind == TYPE_STRING)
		ir_call(ir, "string_store", bytes, constant(size), offset_of(lowering, value));
	else
		copy_bytes(lowering, bytes, value, size);
	ir_place(ir, done);
}

/* The value to store in a place of this type. */
static struct value lower_source(struct lowering *lowering, const struct expr *source,
				 const struct type *type)
{
	if (type->kind != TYPE_ARRAY || source->type->kind != TYPE_STRING)
		return lower_value(lowering, source);

	struct value characters = frame_local(lowering, type->size + 1);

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
	struct survey survey = survey_start(NULL);

	if (!assignment->reads_old || !is_shared_counter(target) ||
	    !type_is_integer(target->type) || size < 4 || sum->kind != EXPR_BINARY ||
	    (sum->op != OP_ADD && sum->op != OP_SUBTRACT) ||
	    without_conversions(sum->operands.items[0], size)->kind != EXPR_OLD_VALUE)
		return NULL;
	visit_expr(&survey.visitor, sum->operands.items[1]);
	return survey.reads_old ? NULL : sum;
}

/* So that a count kept in a global is exact when several CPUs add to it. */
static struct value count_atomically(struct lowering *lowering, const struct expr *assignment,
				     const struct place *place, const struct expr *sum)
{
	struct ir_function *ir = lowering->ir;
	struct value addend = lower_operand(lowering, sum, 1);

	if (sum->op == OP_SUBTRACT)
		addend = ir_alu(ir, BPF_SUB, constant(0), addend);

	struct value old = ir_variable(ir);
	label dropped = ir_label(ir);

	ir_move(ir, old, constant(0));
	ir_move(ir, old,
		ir_atomic_add(ir, bytes_to_write(lowering, place, dropped), size_of_place(place),
			      addend));
	ir_place(ir, dropped);
	return as_type(lowering, assignment->gives_old ? old : ir_alu(ir, BPF_ADD, old, addend),
		       place->type);
}

struct value lower_assignment(struct lowering *lowering, const struct expr *expr)
{
	struct place place = lower_place(lowering, expr->operands.items[0]);
	struct binding old = { .outer = lowering->bindings };
	const struct expr *sum = as_counting(expr);

	if (sum)
		return count_atomically(lowering, expr, &place, sum);
	if (expr->reads_old) {
		old.value = load_place(lowering, &place);
		lowering->bindings = &old;
	}

	struct value value = lower_source(lowering, expr->operands.items[1], place.type);

	lowering->bindings = old.outer;
	store_place(lowering, &place, value);
	if (expr->gives_old)
		return old.value;
	return place.bit_size ? as_bitfield(lowering, value, &place) : value;
}

struct value lower_struct(struct lowering *lowering, const struct expr *expr)
{
	struct value whole = frame_local(lowering, expr->type->size);

	zero_bytes(lowering, whole, expr->type->size);
	for (size_t i = 0; i < expr->operands.count; i++) {
		const struct member *member = &expr->members[i];
		struct locals before = lowering->used;
		struct place place = { PLACE_DIRECT,
				       member->type,
				       whole,
				       constant(member->bit_offset / 8),
				       expr->type->size,
				       .bit_offset = member->bit_offset % 8,
				       .bit_size = member->bit_size };

		store_place(lowering, &place,
			    lower_source(lowering, expr->operands.items[i], member->type));
		if (member->type->kind != TYPE_POINTER)
			lowering->used = before;
	}
	return whole;
}

#include "compile/lower/lower.h"

struct ir_value as_type(struct lowering *lowering, struct ir_value value, const struct type *type)
{
	return ir_extend(lowering->ir, value, type->size, type->is_signed);
}

static bool is_comparison(const struct expr *expr)
{
	return expr->kind == EXPR_BINARY && expr->op >= OP_EQUAL;
}

static bool is_zero(const struct expr *expr)
{
	return expr->kind == EXPR_INTEGER && !expr->integer;
}

static void branch_on_comparison(struct lowering *lowering, const struct expr *comparison,
				 bool when, label target)
{
	static const uint8_t codes[][2] = {
		[OP_EQUAL] = { BPF_JEQ, BPF_JEQ },    [OP_NOT_EQUAL] = { BPF_JNE, BPF_JNE },
		[OP_LESS] = { BPF_JLT, BPF_JSLT },    [OP_LESS_EQUAL] = { BPF_JLE, BPF_JSLE },
		[OP_GREATER] = { BPF_JGT, BPF_JSGT }, [OP_GREATER_EQUAL] = { BPF_JGE, BPF_JSGE },
	};
	const struct expr *left = comparison->operands.items[0],
			  *right = comparison->operands.items[1];
	bool strings = left->type->kind == TYPE_STRING;
	bool equality = comparison->op == OP_EQUAL || comparison->op == OP_NOT_EQUAL;
	uint8_t code = codes[comparison->op][strings || left->type->is_signed];

	if (!strings && equality && is_zero(right)) {
		lower_branch(lowering, left, when == (comparison->op == OP_NOT_EQUAL), target);
		return;
	}

	struct ir_value first = strings ? compare_strings(lowering, left, right, equality)
					: lower_value(lowering, left);
	struct ir_value second = strings ? constant(0) : lower_value(lowering, right);

	ir_branch(lowering->ir, when ? code : opposite_condition(code), first, second, target);
}

void lower_branch(struct lowering *lowering, const struct expr *condition, bool when, label target)
{
	struct ir_function *ir = lowering->ir;
	struct locals before = lowering->used;

	if (condition->kind == EXPR_LOGICAL_AND || condition->kind == EXPR_LOGICAL_OR) {
		bool decisive = condition->kind == EXPR_LOGICAL_OR;
		label decided = ir_label(ir);

		lower_branch(lowering, condition->operands.items[0], decisive,
			     decisive == when ? target : decided);
		lower_branch(lowering, condition->operands.items[1], when, target);
		ir_place(ir, decided);
	} else if (is_comparison(condition)) {
		branch_on_comparison(lowering, condition, when, target);
	} else {
		ir_branch(ir, when ? BPF_JNE : BPF_JEQ, lower_value(lowering, condition),
			  constant(0), target);
	}
	lowering->used = before;
}

static struct ir_value truth_of(struct lowering *lowering, const struct expr *condition)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value truth = ir_variable(ir);
	label is_false = ir_label(ir), done = ir_label(ir);

	lower_branch(lowering, condition, false, is_false);
	ir_move(ir, truth, constant(1));
	ir_jump(ir, done);
	ir_place(ir, is_false);
	ir_move(ir, truth, constant(0));
	ir_place(ir, done);
	return hide_from_verifier(lowering, truth);
}

/* -value if `sign` is -1, and value if it is 0. */
static struct ir_value with_sign(struct ir_function *ir, struct ir_value value,
				 struct ir_value sign)
{
	return ir_alu(ir, BPF_SUB, ir_alu(ir, BPF_XOR, value, sign), sign);
}

/* BPF before Linux 6.6 divides only unsigned numbers. */
static struct ir_value divide(struct lowering *lowering, uint8_t code, struct ir_value left,
			      struct ir_value right, bool is_signed)
{
	struct ir_function *ir = lowering->ir;

	fault_if(lowering, BPF_JEQ, right, constant(0), FAULT_DIVIDE_BY_ZERO, constant(0));
	if (!is_signed)
		return ir_alu(ir, code, left, right);

	struct ir_value left_sign = ir_alu(ir, BPF_ARSH, left, constant(63));
	struct ir_value right_sign = ir_alu(ir, BPF_ARSH, right, constant(63));
	struct ir_value dividend = with_sign(ir, left, left_sign);
	struct ir_value result = ir_alu(ir, code, dividend, with_sign(ir, right, right_sign));

	return with_sign(ir, result,
			 code == BPF_MOD ? left_sign : ir_alu(ir, BPF_XOR, left_sign, right_sign));
}

static struct ir_value lower_arithmetic(struct lowering *lowering, const struct expr *expr)
{
	static const uint8_t codes[] = {
		[OP_ADD] = BPF_ADD,         [OP_SUBTRACT] = BPF_SUB,  [OP_MULTIPLY] = BPF_MUL,
		[OP_DIVIDE] = BPF_DIV,      [OP_REMAINDER] = BPF_MOD, [OP_AND] = BPF_AND,
		[OP_OR] = BPF_OR,           [OP_XOR] = BPF_XOR,       [OP_SHIFT_LEFT] = BPF_LSH,
		[OP_SHIFT_RIGHT] = BPF_RSH,
	};
	uint8_t code = codes[expr->op];
	bool is_signed = expr->type->is_signed;
	struct ir_value left = lower_operand(lowering, expr, 0),
			right = lower_operand(lowering, expr, 1);

	if (code == BPF_DIV || code == BPF_MOD)
		return as_type(lowering, divide(lowering, code, left, right, is_signed),
			       expr->type);
	if (code == BPF_RSH && is_signed)
		code = BPF_ARSH;
	return as_type(lowering, ir_alu(lowering->ir, code, left, right), expr->type);
}

static bool fits_register(const struct type *type)
{
	return type_is_scalar(type) || type->kind == TYPE_STRING;
}

static void lower_arm(struct lowering *lowering, const struct expr *arm, const struct type *type,
		      struct ir_value result)
{
	struct ir_value value = lower_value(lowering, arm);

	if (fits_register(type))
		ir_move(lowering->ir, result, offset_of(lowering, value));
	else
		copy_bytes(lowering, result, value, type->size);
}

/* All the arms of `a ? b : c ? d : e` share one result. */
static struct ir_value lower_conditional(struct lowering *lowering, const struct expr *expr)
{
	struct ir_function *ir = lowering->ir;
	const struct type *type = expr->type;
	struct ir_value result =
		fits_register(type) ? ir_variable(ir) : frame_local(lowering, type->size);
	label done = ir_label(ir);

	for (; expr->kind == EXPR_CONDITIONAL; expr = expr->operands.items[2]) {
		label otherwise = ir_label(ir);

		lower_branch(lowering, expr->operands.items[0], false, otherwise);
		lower_arm(lowering, expr->operands.items[1], type, result);
		ir_jump(ir, done);
		ir_place(ir, otherwise);
	}
	lower_arm(lowering, expr, type, result);
	ir_place(ir, done);
	return fits_register(type) ? hide_from_verifier(lowering, result) : result;
}

static struct ir_value lower_let(struct lowering *lowering, const struct expr *let)
{
	struct let_binding binding = { let, lower_operand(lowering, let, 0), lowering->bindings };

	lowering->bindings = &binding;

	struct ir_value value = lower_operand(lowering, let, 1);

	lowering->bindings = binding.outer;
	return value;
}

static struct ir_value bound_value(const struct lowering *lowering, const struct expr *let)
{
	const struct let_binding *binding = lowering->bindings;

	while (binding->let != let)
		binding = binding->outer;
	return binding->value;
}

static struct ir_value lower_user_register(struct lowering *lowering, int64_t offset)
{
	struct ir_value copy = local(lowering, WORD);

	/* The verifier refuses a plain load of a pt_regs member that is a union. */
	ir_helper(lowering->ir, BPF_FUNC_probe_read_kernel, copy, constant(WORD),
		  displaced(user_registers(lowering), offset));
	return ir_load(lowering->ir, copy, WORD);
}

static struct ir_value lower_address(struct lowering *lowering, const struct expr *object)
{
	if (object->type->kind == TYPE_STRING)
		return string_address(lowering, lower_value(lowering, object));

	struct lvalue lvalue = lower_lvalue(lowering, object);

	return address_of(lowering, &lvalue);
}

static struct ir_value lower_load(struct lowering *lowering, const struct expr *expr)
{
	struct expr *const *operands = expr->operands.items;
	bool is_character = expr->kind == EXPR_ELEMENT && operands[0]->type->kind == TYPE_STRING;
	struct lvalue lvalue = is_character && may_change_value(operands[1], operands[0])
				       ? element_of_copy(lowering, expr)
				       : lower_lvalue(lowering, expr);

	return load_lvalue(lowering, &lvalue);
}

static struct ir_value lower_by_kind(struct lowering *lowering, const struct expr *expr)
{
	struct ir_value last = constant(0);

	switch (expr->kind) {
	case EXPR_INTEGER:
		if (type_is_scalar(expr->type) || expr->type->kind == TYPE_STRING)
			return constant(expr->integer);
		return zeros(lowering, expr->type->size);
	case EXPR_ARGUMENT:
		return lower_argument(lowering, expr->integer);
	case EXPR_NAMED:
		return lower_named(lowering, expr->string);
	case EXPR_USER_REGISTER:
		return lower_user_register(lowering, expr->integer);
	case EXPR_BUILTIN:
		return lower_builtin(lowering, expr);
	case EXPR_ADDRESS:
		return lower_address(lowering, expr->operands.items[0]);
	case EXPR_CONVERT:
		last = lower_operand(lowering, expr, 0);
		return type_is_scalar(expr->type) ? as_type(lowering, last, expr->type) : last;
	case EXPR_BINARY:
		return is_comparison(expr) ? truth_of(lowering, expr)
					   : lower_arithmetic(lowering, expr);
	case EXPR_LOGICAL_AND:
	case EXPR_LOGICAL_OR:
		return truth_of(lowering, expr);
	case EXPR_CONDITIONAL:
		return lower_conditional(lowering, expr);
	case EXPR_SEQUENCE:
		vec_for_each(operand, &expr->operands)
			last = lower_value(lowering, *operand);
		return last;
	case EXPR_ASSIGN:
		return lower_assignment(lowering, expr);
	case EXPR_OLD_VALUE:
		return bound_value(lowering, NULL);
	case EXPR_LET:
		return lower_let(lowering, expr);
	case EXPR_BOUND:
		return bound_value(lowering, expr->let);
	case EXPR_STRUCT:
		return lower_struct(lowering, expr);
	default:
		return lower_load(lowering, expr);
	}
}

struct ir_value lower_value(struct lowering *lowering, const struct expr *expr)
{
	struct locals before = lowering->used;

	if (is_written_in_place(expr)) {
		struct ir_value string = frame_local(lowering, expr->type->size);

		string_into(lowering, expr, string,
			    field_size_for(lowering->image, lowering->clause->clause, expr), false);
		return string;
	}

	struct ir_value value = lower_by_kind(lowering, expr);

	/* A pointer may lead into the frame, and a string or a struct may lie there. */
	if (type_is_integer(expr->type))
		lowering->used = before;
	else if (type_is_scalar(expr->type))
		lowering->used.stack = before.stack;
	return value;
}

/* Faults, and the nodes of the checked tree. Constants are folded as nodes are made. */
#include "lang/checker.h"

struct noted_expr {
	struct expr expr;
	struct expr_notes notes;
};

void checker_free(struct checker *checker)
{
	map_free(&checker->script_symbols);
	map_free(&checker->library_symbols);
	map_free(&checker->library_items);
	map_free(&checker->type_notes);
	map_free(&checker->typedefs);
	map_free(&checker->signatures);
}

bool failed(const struct checker *checker)
{
	return checker->session->diagnostics.error;
}

bool failed_with(const struct checker *checker, const char *tag)
{
	return failed(checker) && !strcmp(checker->session->diagnostics.tag, tag);
}

void forget_failure(struct checker *checker)
{
	error_free(diagnostics_take(&checker->session->diagnostics));
}

struct expr *fail(struct checker *checker, struct source_loc loc, const char *tag,
		  const char *format, ...)
{
	va_list args;

	va_start(args, format);
	diagnose_v(&checker->session->diagnostics, loc, tag, format, args);
	va_end(args);
	return new_integer(checker, loc, int_type(), 0);
}

struct expr_notes *notes_of(const struct expr *expr)
{
	return &CONTAINER_OF(expr, struct noted_expr, expr)->notes;
}

struct position position_of(struct source_loc loc)
{
	return (struct position){ loc.file, loc.line, loc.column };
}

const char *spell(struct checker *checker, const struct type *type)
{
	return type_spelling(checker->types, type);
}

const char *spell_type_of(struct checker *checker, const struct expr *expr)
{
	const struct expr_notes *notes = notes_of(expr);

	if (notes->translation)
		return arena_printf(checker->arena, "a translated %s%s",
				    spell(checker, notes->translation->translator->output),
				    notes->translation->is_pointer ? " *" : "");
	if (notes->is_aggregation)
		return "an aggregation";
	if (notes->is_aggregating_function)
		return "an aggregating function";
	return notes->is_action ? "an action" : spell(checker, expr->type);
}

const struct type *int_type(void)
{
	return type_integer(sizeof(int32_t), true);
}

const struct type *string_type(struct checker *checker)
{
	return type_string(checker->types, checker->options->strsize);
}

const struct type *kernel_pointer(struct checker *checker, const struct type *target)
{
	return type_pointer(checker->types, target, SPACE_KERNEL, sizeof(uint64_t));
}

struct expr *new_expr(struct checker *checker, struct source_loc loc, enum expr_kind kind,
		      const struct type *type)
{
	struct noted_expr *made = arena_alloc(checker->arena, sizeof(*made));

	if (++checker->nodes > MAX_EXPANDED_NODES)
		diagnose(&checker->session->diagnostics, loc, "D_TOO_LARGE",
			 "with its inlines and translators expanded, the script has more than %d "
			 "operations",
			 MAX_EXPANDED_NODES);
	made->expr = (struct expr){ kind, type, position_of(loc) };
	made->notes.loc = loc;
	return &made->expr;
}

/* Most nodes have one or two operands, and a vector's first growth would waste room on each. */
void add_operand(struct checker *checker, struct expr *expr, struct expr *operand)
{
	struct expr_notes *notes = notes_of(expr);

	if (!expr->operands.capacity) {
		expr->operands.capacity = 2;
		expr->operands.items =
			arena_array(checker->arena, 2, sizeof(*expr->operands.items));
	}
	vec_push_in(checker->arena, &expr->operands, operand);
	notes->height = MAX(notes->height, notes_of(operand)->height + 1);
	if (notes->height > MAX_EXPANDED_NESTING)
		fail(checker, notes->loc, "D_NESTING",
		     "with its inlines and conversions, this is nested more than %d deep",
		     MAX_EXPANDED_NESTING);
}

/* The result lies, or points, where the operand does. */
static void inherit(struct expr *expr, const struct expr *operand)
{
	notes_of(expr)->writable |= notes_of(operand)->writable;
	notes_of(expr)->scratch |= notes_of(operand)->scratch;
	notes_of(expr)->from_inline |= notes_of(operand)->from_inline;
	notes_of(expr)->is_test |= notes_of(operand)->is_test;
}

struct expr *new_unary(struct checker *checker, enum expr_kind kind, const struct type *type,
		       struct expr *operand)
{
	struct expr *expr = new_expr(checker, notes_of(operand)->loc, kind, type);

	add_operand(checker, expr, operand);
	notes_of(expr)->writable = notes_of(operand)->writable;
	notes_of(expr)->scratch = notes_of(operand)->scratch;
	return expr;
}

struct expr *new_integer(struct checker *checker, struct source_loc loc, const struct type *type,
			 int64_t value)
{
	struct expr *expr = new_expr(checker, loc, EXPR_INTEGER, type);
	unsigned spare = type->size && type->size < sizeof(value) ? 64 - type->size * 8 : 0;
	uint64_t top = (uint64_t)value << spare;

	expr->integer = type->is_signed ? (int64_t)top >> spare : (int64_t)(top >> spare);
	return expr;
}

struct expr *new_string(struct checker *checker, struct source_loc loc, const char *string)
{
	struct expr *expr = new_expr(checker, loc, EXPR_STRING, string_type(checker));

	expr->string = arena_strndup(checker->arena, string, checker->options->strsize);
	notes_of(expr)->whole_string = string;
	return expr;
}

struct expr *new_builtin(struct checker *checker, struct source_loc loc, enum builtin builtin,
			 const struct type *type)
{
	struct expr *expr = new_expr(checker, loc, EXPR_BUILTIN, type);

	expr->builtin = builtin;
	return expr;
}

struct expr *copy_constant(struct checker *checker, struct source_loc loc,
			   const struct expr *constant)
{
	struct expr *copy = new_expr(checker, loc, constant->kind, constant->type);

	*copy = *constant;
	copy->position = position_of(loc);
	inherit(copy, constant);
	notes_of(copy)->whole_string = notes_of(constant)->whole_string;
	return copy;
}

static int64_t fold_division(enum binary_op op, int64_t a, int64_t b, bool is_signed)
{
	if (!is_signed)
		return op == OP_DIVIDE ? (uint64_t)a / b : (uint64_t)a % b;
	if (b == -1)
		return op == OP_DIVIDE ? -(uint64_t)a : 0;
	return op == OP_DIVIDE ? a / b : a % b;
}

/* Works in 64 bits, as the probe does; the result's type cuts it down. */
static int64_t fold(enum binary_op op, int64_t a, int64_t b, bool is_signed)
{
	int order = is_signed ? (a > b) - (a < b)
			      : ((uint64_t)a > (uint64_t)b) - ((uint64_t)a < (uint64_t)b);

	switch (op) {
	case OP_ADD:
		return (uint64_t)a + b;
	case OP_SUBTRACT:
		return (uint64_t)a - b;
	case OP_MULTIPLY:
		return (uint64_t)a * b;
	case OP_DIVIDE:
	case OP_REMAINDER:
		return fold_division(op, a, b, is_signed);
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_SHIFT_LEFT:
		return (uint64_t)a << (b & 63);
	case OP_SHIFT_RIGHT:
		return is_signed ? a >> (b & 63) : (int64_t)((uint64_t)a >> (b & 63));
	case OP_EQUAL:
		return order == 0;
	case OP_NOT_EQUAL:
		return order != 0;
	case OP_LESS:
		return order < 0;
	case OP_LESS_EQUAL:
		return order <= 0;
	case OP_GREATER:
		return order > 0;
	case OP_GREATER_EQUAL:
		break;
	}
	return order >= 0;
}

struct expr *new_binary(struct checker *checker, struct source_loc loc, enum binary_op op,
			struct expr *left, struct expr *right)
{
	const struct type *type = op >= OP_EQUAL ? int_type() : left->type;
	bool divides = op == OP_DIVIDE || op == OP_REMAINDER;
	struct expr *expr;

	if (left->kind == EXPR_INTEGER && right->kind == EXPR_INTEGER &&
	    type_is_scalar(left->type) && !(divides && !right->integer)) {
		expr = new_integer(checker, loc, type,
				   fold(op, left->integer, right->integer, left->type->is_signed));
	} else {
		expr = new_expr(checker, loc, EXPR_BINARY, type);
		expr->op = op;
		add_operand(checker, expr, left);
		add_operand(checker, expr, right);
	}
	inherit(expr, left);
	inherit(expr, right);
	notes_of(expr)->is_test &= expr->kind == EXPR_INTEGER;
	return expr;
}

bool is_constant(const struct expr *expr)
{
	return expr->kind == EXPR_INTEGER && type_is_integer(expr->type);
}

bool is_null(const struct expr *expr)
{
	return expr->kind == EXPR_INTEGER && !expr->integer &&
	       (type_is_integer(expr->type) ||
		(expr->type->kind == TYPE_POINTER && expr->type->target->kind == TYPE_VOID));
}

bool is_lvalue(const struct expr *expr)
{
	while (!notes_of(expr)->is_value &&
	       (expr->kind == EXPR_MEMBER || expr->kind == EXPR_ELEMENT))
		expr = expr->operands.items[0];
	return !notes_of(expr)->is_value &&
	       (expr->kind == EXPR_VARIABLE || expr->kind == EXPR_DEREFERENCE);
}

bool is_misplaced(const struct expr *expr)
{
	return notes_of(expr)->is_action || notes_of(expr)->is_aggregating_function ||
	       is_dynamic(expr);
}

bool is_dynamic(const struct expr *expr)
{
	return notes_of(expr)->is_aggregation || notes_of(expr)->translation;
}

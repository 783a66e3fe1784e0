/* Sends each kind of expression to its checker, and answers the questions about types. */
#include "lang/checker.h"

static const struct type *size_type(struct checker *checker)
{
	return builtin_typedef(checker, "size_t");
}

static struct expr *size_of(struct checker *checker, struct source_loc loc, const struct type *type)
{
	if (!require_complete(checker, loc, "D_SIZEOF_TYPE", type) || !type->size)
		return fail(checker, loc, "D_SIZEOF_TYPE", "%s has no size", spell(checker, type));
	return new_integer(checker, loc, size_type(checker),
			   type->size - (type->kind == TYPE_STRING));
}

static struct expr *check_sizeof(struct checker *checker, const struct ast_node *node)
{
	if (!node->left)
		return size_of(checker, node->loc, check_type(checker, node->type_name));

	const struct expr *operand = check_expression(checker, node->left);
	const struct expr_notes *notes = notes_of(operand);

	if (operand->kind == EXPR_MEMBER && operand->member.bit_size)
		return fail(checker, node->loc, "D_SIZEOF_BITFIELD",
			    "a bit-field has no size in bytes");
	if (node->left->kind == NODE_STRING)
		return new_integer(checker, node->loc, size_type(checker),
				   strlen(node->left->name) + 1);
	if (notes->translation && !notes->translation->is_pointer)
		return size_of(checker, node->loc, notes->translation->translator->output);
	return size_of(checker, node->loc, operand->type);
}

static struct expr *check_offsetof(struct checker *checker, const struct ast_node *node)
{
	const struct type *type = check_type(checker, node->type_name);
	struct member member = { 0 };

	if (!type_is_record(type))
		return fail(checker, node->loc, "D_OFFSETOF_TYPE",
			    "offsetof takes a struct or union, not %s", spell(checker, type));
	require_complete(checker, node->loc, "D_OFFSETOF_TYPE", type);
	if (find_member(checker, node->loc, "D_UNKNOWN", type, node->name, &member) &&
	    member.bit_size)
		return fail(checker, node->loc, "D_OFFSETOF_BITFIELD",
			    "%s is a bit-field, so it has no offset in bytes", node->name);
	return new_integer(checker, node->loc, size_type(checker), member.bit_offset / 8);
}

static bool has_member(const struct type *type, const char *name)
{
	struct enumerator_list enumerators = type_enumerators(type);
	struct member member;

	for (size_t i = 0; i < enumerators.count; i++)
		if (!strcmp(enumerators.items[i].name, name))
			return true;
	return type_is_record(type) && type_find_member(type, name, &member);
}

static bool holds(struct checker *checker, const struct ast_node *test)
{
	if (test->kind == NODE_HAS_NAME)
		return check_operand(checker, test->left) && !failed(checker);
	if (test->kind == NODE_HAS_PROBE) {
		probe_list matches = { 0 };

		match_description(checker, &(struct description){ test->name, test->loc }, false,
				  &matches);
		return matches.count;
	}

	const struct type *type = check_type(checker, test->type_name);

	return !failed(checker) && is_complete(checker, type) &&
	       (test->kind == NODE_HAS_TYPE || has_member(type, test->name));
}

static struct expr *check_test(struct checker *checker, const struct ast_node *node)
{
	struct expr *result = new_integer(checker, node->loc, int_type(), holds(checker, node));

	forget_failure(checker);
	notes_of(result)->is_test = true;
	return result;
}

static struct expr *check_comma(struct checker *checker, const struct ast_node *node)
{
	struct expr *sequence = new_expr(checker, node->loc, EXPR_SEQUENCE, type_void());

	vec_for_each(item, &node->list) {
		struct expr *operand = check_expression(checker, *item);

		if (is_misplaced(operand))
			return fail(checker, (*item)->loc, "D_CG_EXPR",
				    "%s cannot be part of an expression",
				    spell_type_of(checker, operand));
		add_operand(checker, sequence, operand);
		sequence->type = operand->type;
		notes_of(sequence)->scratch = notes_of(operand)->scratch;
		notes_of(sequence)->writable = notes_of(operand)->writable;
	}
	return sequence;
}

static struct expr *check_aggregation_operand(struct checker *checker, const struct ast_node *node)
{
	struct expr *expr = new_expr(checker, node->loc, EXPR_INTEGER, type_void());

	check_aggregation_name(checker, node, "D_IDENT_UNDEF");
	notes_of(expr)->is_aggregation = true;
	return expr;
}

static struct expr *check_node(struct checker *checker, const struct ast_node *node)
{
	switch (node->kind) {
	case NODE_INTEGER:
		return new_integer(checker, node->loc, node->type, node->integer);
	case NODE_STRING:
		return new_string(checker, node->loc, node->name);
	case NODE_NAME:
		return check_name(checker, node, NULL);
	case NODE_AGGREGATION:
		return check_aggregation_operand(checker, node);
	case NODE_CALL:
		return check_call(checker, node);
	case NODE_SUBSCRIPT:
		return check_subscript(checker, node);
	case NODE_DOT:
	case NODE_ARROW:
		return check_member(checker, node);
	case NODE_UNARY:
		return check_unary(checker, node);
	case NODE_DEREFERENCE:
		return check_dereference(checker, node);
	case NODE_ADDRESS:
		return check_address(checker, node);
	case NODE_STRINGOF:
		return check_stringof(checker, node);
	case NODE_SIZEOF:
		return check_sizeof(checker, node);
	case NODE_OFFSETOF:
		return check_offsetof(checker, node);
	case NODE_CONTAINER_OF:
		return check_container_of(checker, node);
	case NODE_CAST:
		return check_cast(checker, node);
	case NODE_XLATE:
		return check_xlate(checker, node);
	case NODE_HAS_TYPE:
	case NODE_HAS_MEMBER:
	case NODE_HAS_NAME:
	case NODE_HAS_PROBE:
		return check_test(checker, node);
	case NODE_FUNCTION_ADDRESS:
		return check_function_address(checker, node);
	case NODE_BINARY:
		return check_binary(checker, node);
	case NODE_CONDITIONAL:
		return check_conditional(checker, node);
	case NODE_ASSIGN:
		return check_assignment(checker, node);
	case NODE_PREFIX:
	case NODE_POSTFIX:
		return check_increment(checker, node);
	default:
		return check_comma(checker, node);
	}
}

struct expr *check_container(struct checker *checker, const struct ast_node *node)
{
	if (failed(checker) || checker->depth >= MAX_EXPANDED_NESTING)
		return fail(checker, node->loc, "D_NESTING",
			    "with its inlines and translators expanded, this is nested more than "
			    "%d deep",
			    MAX_EXPANDED_NESTING);
	checker->depth++;

	unsigned untyped_reads = checker->clause.untyped_reads;
	struct expr *expr = check_node(checker, node);

	checker->depth--;
	return guess_if_untyped(checker, node, untyped_reads, expr);
}

struct expr *check_operand(struct checker *checker, const struct ast_node *node)
{
	return go_whole_value(checker, check_container(checker, node));
}

struct expr *check_expression(struct checker *checker, const struct ast_node *node)
{
	struct expr *expr = check_operand(checker, node);
	const struct translation *translation = notes_of(expr)->translation;

	if (translation && translation->is_pointer && translation->in_scratch)
		return translate_into_scratch(checker, expr);
	return expr;
}

struct expr *check_condition(struct checker *checker, const struct ast_node *node, const char *tag,
			     const char *what)
{
	struct expr *condition = check_expression(checker, node);

	if (type_is_scalar(condition->type))
		return condition;
	return fail(checker, node->loc, tag, "%s must be an integer or a pointer, not %s%s", what,
		    spell_type_of(checker, condition),
		    condition->type->kind == TYPE_STRING ? "; compare it with \"\" or NULL" : "");
}

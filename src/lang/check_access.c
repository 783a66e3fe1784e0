/* Pointers, members and elements. */
#include <inttypes.h>

#include "lang/checker.h"

/* A pointer that is read from the traced process leads into that process. */
static const struct type *as_read_from(struct checker *checker, const struct type *type,
				       const struct expr *container)
{
	while (container->kind == EXPR_MEMBER || container->kind == EXPR_ELEMENT)
		container = container->operands.items[0];
	if (container->kind == EXPR_DEREFERENCE)
		container = container->operands.items[0];
	if (type->kind != TYPE_POINTER || type->space == SPACE_USER ||
	    container->type->kind != TYPE_POINTER || container->type->space != SPACE_USER)
		return type;
	return type_pointer(checker->types, type->target, SPACE_USER, type->size);
}

/* What is read out of scratch memory need not point into it. */
static struct expr *new_part(struct checker *checker, struct source_loc loc, enum expr_kind kind,
			     const struct type *type, struct expr *container)
{
	struct expr *part =
		new_unary(checker, kind, as_read_from(checker, type, container), container);

	part->position = position_of(loc);
	notes_of(part)->loc = loc;
	notes_of(part)->scratch &= !type_is_scalar(type) && type->kind != TYPE_STRING;
	return part;
}

struct expr *dereference(struct checker *checker, struct source_loc loc, struct expr *pointer)
{
	return new_part(checker, loc, EXPR_DEREFERENCE, pointer->type->target, pointer);
}

static struct expr *dereference_checked(struct checker *checker, struct source_loc loc,
					struct expr *operand)
{
	struct expr *pointer = decay(checker, operand, true);

	if (pointer->type->kind != TYPE_POINTER)
		return fail(checker, loc, "D_DEREF_NONPTR",
			    "only a pointer can be dereferenced, and this is %s",
			    spell_type_of(checker, operand));

	const struct type *target = pointer->type->target;

	if (target->kind == TYPE_VOID)
		return fail(checker, loc, "D_DEREF_VOID",
			    "a pointer to void cannot be dereferenced; cast it first");
	if (target->kind == TYPE_FUNCTION)
		return fail(checker, loc, "D_DEREF_FUNC",
			    "a pointer to a function cannot be dereferenced");
	require_complete(checker, loc, "D_OP_INCOMPLETE", target);
	return dereference(checker, loc, pointer);
}

struct expr *check_dereference(struct checker *checker, const struct ast_node *node)
{
	struct expr *operand = check_operand(checker, node->left);
	const struct translation *translation = notes_of(operand)->translation;

	if (translation && translation->is_pointer)
		return new_translation(
			checker, node->loc,
			(struct translation){ translation->translator, translation->input });
	return dereference_checked(checker, node->loc, operand);
}

struct expr *check_address(struct checker *checker, const struct ast_node *node)
{
	struct expr *operand = check_container(checker, node->left);
	bool is_named = node->left->kind == NODE_NAME && !strchr(node->left->name, '`');

	/* A source hands its probe a this-> struct by its address. */
	bool may_lend = (checker->source || checker->environment.in_library) &&
			operand->kind == EXPR_VARIABLE && operand->variable->scope == SCOPE_CLAUSE;

	if (!may_lend && (operand->kind == EXPR_VARIABLE || is_dynamic(operand) ||
			  (is_named && !is_constant(operand))))
		return fail(checker, node->loc, "D_ADDROF_VAR",
			    "a D variable has no address that & can take");
	if (!is_lvalue(operand))
		return fail(checker, node->loc, "D_ADDROF_LVAL",
			    "& takes something that lies in memory");
	if (operand->kind == EXPR_MEMBER && operand->member.bit_size)
		return fail(checker, node->loc, "D_ADDROF_BITFIELD", "a bit-field has no address");

	struct expr *address = take_address(checker, operand);
	const struct expr *container = operand;

	while (container->kind != EXPR_VARIABLE && container->kind != EXPR_DEREFERENCE)
		container = container->operands.items[0];
	notes_of(address)->scratch = container->kind == EXPR_DEREFERENCE &&
				     notes_of(container->operands.items[0])->scratch;
	notes_of(address)->is_value = true;
	return address;
}

static void offer_members(struct suggestion *suggestion, const struct type *record, unsigned depth)
{
	struct member_list members = type_members(record);

	for (size_t i = 0; i < members.count && depth < MAX_NESTING; i++) {
		if (members.items[i].name[0])
			suggestion_offer(suggestion, members.items[i].name);
		else
			offer_members(suggestion, members.items[i].type, depth + 1);
	}
}

bool find_member(struct checker *checker, struct source_loc loc, const char *tag,
		 const struct type *record, const char *name, struct member *member)
{
	struct suggestion near = { name };

	if (type_find_member(record, name, member))
		return true;
	offer_members(&near, record, 0);
	fail(checker, loc, tag, "%s has no member %s%s", spell(checker, record), name,
	     did_you_mean(checker->arena, &near));
	return false;
}

static struct expr *refuse_container(struct checker *checker, const struct ast_node *node,
				     const struct expr *container, bool is_pointer)
{
	const struct type *type = container->type;
	const char *spelling = spell_type_of(checker, container);

	if (node->kind == NODE_DOT)
		return fail(checker, node->loc, "D_OP_SOU", ". takes a struct or union, not %s%s",
			    spelling, is_pointer ? "; use ->" : "");
	return fail(checker, node->loc, is_pointer ? "D_OP_SOU" : "D_OP_PTR",
		    "-> takes a pointer to a struct or union, not %s%s", spelling,
		    type_is_record(type) || notes_of(container)->translation ? "; use ."
		    : type_is_scalar(type)                                   ? "; cast it first"
									     : "");
}

struct expr *check_member(struct checker *checker, const struct ast_node *node)
{
	struct expr *variable = check_named_argument(checker, node) ?: check_local(checker, node);

	if (variable)
		return variable;

	struct expr *container = check_container(checker, node->left);

	if (container->type->kind != TYPE_STRUCT)
		container = decay(checker, go_whole_value(checker, container), false);

	const struct translation *translation = notes_of(container)->translation;
	bool is_pointer =
		translation ? translation->is_pointer : container->type->kind == TYPE_POINTER;
	struct member member;

	if (is_pointer != (node->kind == NODE_ARROW))
		return refuse_container(checker, node, container, is_pointer);
	if (translation)
		return translate_member(checker, translation, node);

	const struct type *record = is_pointer ? container->type->target : container->type;

	if (!type_is_record(record))
		return refuse_container(checker, node, container, is_pointer);
	if (!require_complete(checker, node->loc, "D_OP_INCOMPLETE", record) ||
	    !find_member(checker, node->loc, "D_TYPE_MEMBER", record, node->name, &member))
		return container;
	if (notes_of(container)->go_part)
		return go_read_member(checker, container, &member);
	if (is_pointer)
		container = dereference(checker, node->loc, container);

	struct expr *expr = new_part(checker, node->loc, EXPR_MEMBER, member.type, container);

	expr->member = member;
	expr->member.type = expr->type;
	return expr;
}

/* The member at the end of a path such as a.b, with its offset from the start of `record`. */
static struct member follow_path(struct checker *checker, const struct type *record,
				 const node_list *path)
{
	struct member reached = { .type = record };

	vec_for_each(step, path) {
		uint64_t before = reached.bit_offset;
		struct source_loc loc = (*step)->loc;

		if (!type_is_record(reached.type))
			fail(checker, loc, "D_OP_SOU",
			     "%s is not a struct or union, so it has no member %s",
			     spell(checker, reached.type), (*step)->name);
		if (failed(checker) ||
		    !require_complete(checker, loc, "D_OP_INCOMPLETE", reached.type) ||
		    !find_member(checker, loc, "D_TYPE_MEMBER", reached.type, (*step)->name,
				 &reached))
			break;
		if (reached.bit_size)
			fail(checker, loc, "D_ADDROF_BITFIELD", "a bit-field has no address");
		reached.bit_offset += before;
	}
	return reached;
}

static bool could_point_at(const struct type *pointer, const struct type *type)
{
	if (pointer->kind != TYPE_POINTER)
		return type_is_integer(pointer);
	return pointer->target->kind == TYPE_VOID || type_same(pointer->target, type) ||
	       (type->kind == TYPE_ARRAY && type_same(pointer->target, type->target));
}

struct expr *check_container_of(struct checker *checker, const struct ast_node *node)
{
	struct expr *pointer = decay(checker, check_expression(checker, node->left), false);
	const struct type *record = check_type(checker, node->type_name);
	struct member member = follow_path(checker, record, &node->list);
	const struct type *address = value_type(checker, VALUE_ADDRESS), *given = pointer->type;

	if (failed(checker) || !could_point_at(given, member.type))
		return fail(checker, node->left->loc, "D_OP_INCOMPAT",
			    "the member is %s, so container_of() takes a pointer to that, not %s",
			    spell(checker, member.type), spell_type_of(checker, pointer));

	struct expr *start = convert(
		checker,
		new_binary(
			checker, node->loc, OP_SUBTRACT, convert(checker, pointer, address),
			new_integer(checker, node->loc, address, (int64_t)member.bit_offset / 8)),
		given->kind == TYPE_POINTER
			? type_pointer(checker->types, record, given->space, given->size)
			: kernel_pointer(checker, record));

	notes_of(start)->scratch = notes_of(pointer)->scratch;
	notes_of(start)->writable = notes_of(pointer)->writable;
	notes_of(start)->is_value = true;
	return start;
}

/* An array of no length, or of length 1 in memory, is C's way to end a struct with more. */
static bool has_bounds(const struct expr *array)
{
	const struct expr *container = array;

	if (array->type->kind != TYPE_ARRAY)
		return array->type->kind == TYPE_STRING;
	while (container->kind == EXPR_MEMBER)
		container = container->operands.items[0];
	return array->type->count > (container->kind == EXPR_DEREFERENCE);
}

static struct expr *new_element(struct checker *checker, struct source_loc loc, struct expr *array,
				struct expr *index)
{
	if (is_constant(index) && (uint64_t)index->integer >= array->type->count)
		return fail(checker, notes_of(index)->loc, "D_ARR_BOUNDS",
			    "the index %" PRId64 " lies outside %s, which ends at %" PRIu64,
			    index->integer, spell(checker, array->type), array->type->count - 1);

	struct expr *element = new_part(checker, loc, EXPR_ELEMENT, array->type->target, array);

	add_operand(checker, element, convert(checker, index, type_integer(sizeof(int64_t), true)));
	return element;
}

struct expr *subscript(struct checker *checker, struct expr *base, const struct ast_node *node)
{
	if (notes_of(base)->is_aggregation)
		return base;
	if (node->list.count != 1)
		return fail(checker, node->loc, "D_ARR_BADREF",
			    "this is %s and not an associative array, so it takes one index",
			    spell_type_of(checker, base));

	struct expr *index = check_expression(checker, node->list.items[0]);

	if (type_is_integer(base->type) && type_is_integer(index->type))
		return dereference_checked(checker, node->loc, base);
	if (!type_is_integer(index->type))
		return fail(checker, node->list.items[0]->loc, "D_OP_INCOMPAT",
			    "%s cannot be indexed by %s", spell_type_of(checker, base),
			    spell_type_of(checker, index));
	if (has_bounds(base))
		return new_element(checker, node->loc, base, index);
	base = decay(checker, base, false);
	if (has_sized_target(checker, base->type))
		base = offset_pointer(checker, node->loc, OP_ADD, base, index);
	return dereference_checked(checker, node->loc, base);
}

struct expr *check_subscript(struct checker *checker, const struct ast_node *node)
{
	if (node->left->kind == NODE_NAME && takes_keys(checker, node->left))
		return check_name(checker, node->left, node);
	return subscript(checker, check_expression(checker, node->left), node);
}

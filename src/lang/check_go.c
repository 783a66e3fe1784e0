/* Go's values, which may be spread over registers; its strings; and goroutine-> variables. */
#include <inttypes.h>

#include "lang/checker.h"
#include "probe/go.h"
#include "probe/named.h"

enum {
	LARGEST_IN_REGISTERS = 256, /* bytes: 16 integers and 16 floating-point numbers */
	GOROUTINE_KEYS = 3,
};

static struct expr *read_range(struct checker *checker, struct source_loc loc, const char *prefix,
			       struct go_part part, const struct type *type)
{
	return read_named(checker, loc,
			  arena_printf(checker->arena, "%s%s@%" PRIu64 ":%" PRIu64, prefix,
				       part.value, part.offset, type->size))
		       ?: fail(checker, loc, "D_VAR_UNDEF", "%s cannot be read here", part.value);
}

static struct expr *read_in_memory(struct checker *checker, struct source_loc loc,
				   struct go_part part, const struct type *type)
{
	const struct type *pointer =
		type_pointer(checker->types, type, SPACE_USER, sizeof(uint64_t));

	return dereference(checker, loc,
			   convert(checker, read_range(checker, loc, "&", part, type), pointer));
}

static bool may_be_in_registers(const struct type *type)
{
	return type->size <= LARGEST_IN_REGISTERS &&
	       (type_is_record(type) || (type->kind == TYPE_ARRAY && type->count == 1));
}

struct expr *go_read_part(struct checker *checker, struct source_loc loc, struct go_part part,
			  const struct type *type)
{
	if (type_is_scalar(type))
		return convert(checker, read_range(checker, loc, "", part, type), type);
	if (!may_be_in_registers(type))
		return read_in_memory(checker, loc, part, type);

	struct expr *pending = new_expr(checker, loc, EXPR_STRUCT, type);

	notes_of(pending)->go_part = arena_copy(checker->arena, &part, sizeof(part));
	return pending;
}

struct expr *go_read_member(struct checker *checker, const struct expr *pending,
			    const struct member *member)
{
	struct go_part part = *notes_of(pending)->go_part;

	part.offset += member->bit_offset / 8;
	return go_read_part(checker, notes_of(pending)->loc, part, member->type);
}

/* Gives a pending struct all of its members, or an array its one element. */
static struct expr *gather(struct checker *checker, struct expr *expr)
{
	if (!notes_of(expr)->go_part)
		return expr;
	if (checker->depth >= MAX_NESTING)
		return fail(checker, notes_of(expr)->loc, "D_NESTING", "%s is nested too deeply",
			    spell(checker, expr->type));

	struct member element = { "", expr->type->target };
	struct member_list members = type_is_record(expr->type)
					     ? type_members(expr->type)
					     : (struct member_list){ &element, 1 };
	struct expr *whole = new_expr(checker, notes_of(expr)->loc, EXPR_STRUCT, expr->type);
	VEC(struct member) filled = { 0 };

	checker->depth++;
	for (const struct member *member = members.items;
	     member < members.items + members.count && !failed(checker); member++) {
		if (!member->type->size)
			continue;
		vec_push_in(checker->arena, &filled, *member);
		add_operand(checker, whole, gather(checker, go_read_member(checker, expr, member)));
	}
	checker->depth--;
	whole->members = filled.items;
	return whole;
}

/* Each string type has a struct of its own in DWARF. C has no base type that is called uint8. */
static bool is_go_string(const struct type *type)
{
	struct member_list members =
		type->kind == TYPE_STRUCT ? type_members(type) : (struct member_list){ 0 };
	const struct member *bytes = members.items;

	return members.count == 2 && !strcmp(bytes->name, "str") &&
	       bytes->type->kind == TYPE_POINTER && type_is_integer(bytes->type->target) &&
	       !strcmp(bytes->type->target->name ?: "", "uint8") &&
	       !strcmp(members.items[1].name, "len") && type_is_integer(members.items[1].type);
}

/* copyinstr(string.str, string.len) */
static struct expr *copy_string(struct checker *checker, struct expr *string)
{
	struct source_loc loc = notes_of(string)->loc;
	struct member_list members = type_members(string->type);
	const struct name_binding *binding = bind_value(checker, "string", string, NULL);
	struct expr *copy = new_builtin(checker, loc, BUILTIN_COPYINSTR, string_type(checker));

	for (size_t i = 0; i < members.count; i++) {
		struct expr *word = new_unary(checker, EXPR_MEMBER, members.items[i].type,
					      read_binding(checker, loc, binding));

		word->member = members.items[i];
		add_operand(checker, copy,
			    convert(checker, word, value_type(checker, VALUE_UINT64)));
	}
	return enclose(checker, binding, copy);
}

struct expr *go_whole_value(struct checker *checker, struct expr *expr)
{
	expr = gather(checker, expr);
	return is_go_string(expr->type) ? copy_string(checker, expr) : expr;
}

bool has_goroutine(struct checker *checker, struct source_loc loc)
{
	const struct probe *probe = checker->clause.probe;

	vec_push_in(checker->arena, &checker->clause.names_read, NAMED_GOID);
	return probe && named_type(checker, loc, probe, NAMED_GOID);
}

void add_goroutine_key_types(struct checker *checker, type_list *keys)
{
	for (int i = 0; i < GOROUTINE_KEYS; i++)
		vec_push_in(checker->arena, keys, value_type(checker, VALUE_UINT64));
}

type_list written_keys(const struct variable *variable)
{
	type_list keys = variable->keys;

	keys.count -= variable->scope == SCOPE_GOROUTINE ? GOROUTINE_KEYS : 0;
	return keys;
}

/* A clause that waits for its probes under -Z is checked again when it has them. */
static struct expr *read_goid(struct checker *checker, struct source_loc loc)
{
	if (!checker->clause.probe)
		return new_integer(checker, loc, int_type(), 0);
	return read_named(checker, loc, NAMED_GOID)
		       ?: fail(checker, loc, "D_VAR_SCOPE",
			       "goroutine-> needs a probe in a function that is written in Go, "
			       "and %s is none",
			       spell_probe(checker, checker->clause.probe));
}

void add_goroutine_keys(struct checker *checker, struct source_loc loc, expr_list *keys)
{
	static const char *const names[GOROUTINE_KEYS] = { "__process_start", "__process_image",
							   "__goroutine_or_thread" };
	struct environment outer = checker->environment;
	struct ast_node *goid =
		ARENA_NEW(checker->arena, struct ast_node, NODE_NAME, .loc = loc, .name = "goid");
	struct ast_node argument = { NODE_SUBSCRIPT, .loc = loc };
	const struct name_binding *binding =
		bind_value(checker, goid->name, read_goid(checker, loc), NULL);

	vec_push_in(checker->arena, &argument.list, goid);
	checker->environment = (struct environment){ true, binding };
	for (int i = 0; i < GOROUTINE_KEYS; i++) {
		bool is_last = i == GOROUTINE_KEYS - 1;
		struct ast_node name = { NODE_NAME, .loc = loc, .name = names[i] };
		struct expr *key = check_name(checker, &name, is_last ? &argument : NULL);

		key = convert(checker, key, value_type(checker, VALUE_UINT64));
		vec_push_in(checker->arena, keys, is_last ? enclose(checker, binding, key) : key);
	}
	checker->environment = outer;
}

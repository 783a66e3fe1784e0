/* What a probe on an instruction can read by name: `taken`, regs[] and C variables. */
#include <inttypes.h>

#include "arch/arch.h"
#include "lang/checker.h"
#include "probe/named.h"

static struct named_value value_at(struct checker *checker, struct source_loc loc,
				   const struct probe *probe, const char *name)
{
	struct named_value value = { 0 };

	diagnose_error(&checker->session->diagnostics, loc, "D_ARGS_TYPE",
		       probe_named_value(checker->session->catalog, probe, name, &value));
	return value;
}

const struct type *named_type(struct checker *checker, struct source_loc loc,
			      const struct probe *probe, const char *name)
{
	return value_at(checker, loc, probe, name).type;
}

/* Sums up all of the clause's probes. The type is that of the first that knows the name. */
static struct named_value value_anywhere(struct checker *checker, struct source_loc loc,
					 const char *name)
{
	struct named_value total = { 0 };

	vec_for_each(probe, checker->clause.all_probes) {
		struct named_value value = value_at(checker, loc, *probe, name);

		total.sites += MAX(value.sites, 1);
		total.missing += value.sites ? value.missing : 1;
		total.absence = total.absence ?: value.absence;
		if (!total.type) {
			total.type = value.type;
			total.is_address = value.is_address;
			total.is_in_parts = value.is_in_parts;
		}
	}
	return total;
}

static bool is_on_instruction(const struct checker *checker)
{
	return checker->clause.probe && checker->clause.probe->provider->insns &&
	       !checker->environment.in_library;
}

struct expr *read_named(struct checker *checker, struct source_loc loc, const char *name)
{
	struct named_value own = value_at(checker, loc, checker->clause.probe, name);
	struct named_value all =
		own.type && !own.missing ? own : value_anywhere(checker, loc, name);
	const struct named_value *typed = own.type ? &own : &all;

	if (!typed->type)
		return NULL;
	if (all.missing == all.sites)
		return fail(checker, loc, "D_VAR_UNDEF", "%s", all.absence);
	vec_push_in(checker->arena, &checker->clause.names_read, name);
	if (typed->is_in_parts)
		return go_read_part(checker, loc, (struct go_part){ name }, typed->type);

	struct expr *expr =
		new_expr(checker, loc, EXPR_NAMED, type_integer(sizeof(uint64_t), false));

	expr->string = name;
	expr = convert(checker, expr, typed->type);
	return typed->is_address ? dereference(checker, loc, expr) : expr;
}

static struct expr *read_register(struct checker *checker, const struct ast_node *name,
				  const struct ast_node *keys)
{
	int64_t index = constant_index(checker, name, keys);

	if ((uint64_t)index >= arch_host()->registers_size / sizeof(uint64_t))
		return fail(checker, name->loc, "D_UNKNOWN",
			    "a probe cannot read register number %" PRId64, index);
	return read_named(checker, name->loc,
			  arena_printf(checker->arena, "regs[%" PRId64 "]",
				       index * (int64_t)sizeof(uint64_t)));
}

/* The traced function may have a pointer that is called goroutine. */
static struct expr *read_through_goroutine(struct checker *checker, const struct ast_node *name)
{
	struct ast_node pointer = { NODE_NAME, .loc = name->loc, .name = "goroutine" };

	if (!value_anywhere(checker, name->loc, pointer.name).type)
		return NULL;
	return check_member(checker, &(struct ast_node){ NODE_ARROW, .loc = name->loc,
							 .name = name->name, .left = &pointer });
}

struct expr *check_named(struct checker *checker, const struct ast_node *name,
			 const struct ast_node *keys)
{
	if (!is_on_instruction(checker) ||
	    (name->scope != SCOPE_GLOBAL && name->scope != SCOPE_GOROUTINE))
		return NULL;
	if (keys && name->scope == SCOPE_GLOBAL && !strcmp(name->name, "regs"))
		return read_register(checker, name, keys);

	struct expr *value = name->scope == SCOPE_GLOBAL
				     ? read_named(checker, name->loc, name->name)
				     : read_through_goroutine(checker, name);

	return value && keys ? subscript(checker, value, keys) : value;
}

static bool is_free_name(struct checker *checker, const struct ast_node *node)
{
	return node->kind == NODE_NAME && node->scope == SCOPE_GLOBAL &&
	       !find_own_symbol(checker, node->name);
}

static bool is_local_dot(struct checker *checker, const struct ast_node *node)
{
	return node->kind == NODE_DOT && is_free_name(checker, node->left) &&
	       !strcmp(node->left->name, "local");
}

/* A struct that is in registers has no address, but each member has its own location. */
static struct expr *read_loose_member(struct checker *checker, const struct ast_node *member)
{
	const struct ast_node *left = member->left;

	if (!is_free_name(checker, left) && !is_local_dot(checker, left))
		return NULL;

	const char *variable = arena_printf(checker->arena, "local.%s", left->name);
	struct named_value whole = value_anywhere(checker, left->loc, variable);

	if (!whole.is_address || !whole.missing)
		return NULL;
	return read_named(checker, member->loc,
			  arena_printf(checker->arena, "%s.%s", variable, member->name));
}

struct expr *check_local(struct checker *checker, const struct ast_node *member)
{
	if (member->kind == NODE_ARROW || !is_on_instruction(checker))
		return NULL;
	if (!is_local_dot(checker, member))
		return read_loose_member(checker, member);
	return read_named(checker, member->loc,
			  arena_printf(checker->arena, "local.%s", member->name))
		       ?: fail(checker, member->loc, "D_VAR_UNDEF",
			       "no variable %s is in scope at this probe%s", member->name,
			       naming_hint(checker, member->name));
}

const char *naming_hint(struct checker *checker, const char *name)
{
	if (!strcmp(name, "goid"))
		return "; only a probe in a function that is written in Go has it";
	if (is_on_instruction(checker))
		return probe_naming_hint(checker->session->catalog, checker->clause.probe, name);
	return strcmp(name, "regs") && strcmp(name, "taken")
		       ? ""
		       : "; only kinst and pid probes have it";
}

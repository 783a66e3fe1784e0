#include "probe/named.h"

#include "arch/arch.h"
#include "base/suggest.h"
#include "flow/select.h"
#include "probe/go.h"
#include "probe/instruction.h"
#include "probe/local_type.h"

/* What a name comes to at one instruction. */
struct resolution {
	bool is_known;
	const char *absence;
	const struct location_expr *expr; /* NULL if it cannot be read */
	bool is_variable, is_aggregate;
	struct local_variable local;
	const struct type *member_type;
	const struct type *go_type;
	bool is_in_parts;
};

struct name_cache {
	struct map resolutions; /* by instruction and name */
	struct map expressions;
	struct map definitions; /* by probe and name */
};

static void naming_destroy(void *value)
{
	struct name_cache *cache = value;

	map_free(&cache->resolutions);
	map_free(&cache->expressions);
	map_free(&cache->definitions);
}

static struct name_cache *naming_of(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, naming_destroy);

	if (!state->value)
		state->value = arena_alloc(&catalog->arena, sizeof(struct name_cache));
	state->destroy = naming_destroy;
	return state->value;
}

static void **slot_for(struct map *map, const void *owner, const char *name)
{
	AUTO_FREE char *key = xasprintf("%p %s", owner, name);

	return map_slot(map, key, strlen(key));
}

void insn_probe_define(struct catalog *catalog, const struct probe *probe, const char *name,
		       const struct location_expr *expr)
{
	*slot_for(&naming_of(catalog)->definitions, probe, name) =
		arena_copy(&catalog->arena, expr, sizeof(*expr));
}

static const struct location_expr *intern(struct catalog *catalog, const struct insn_ref *insn,
					  struct location_expr *expr)
{
	const struct code_module *module = insn->function->module;

	for (struct term *term = expr->terms; term < expr->terms + expr->count; term++) {
		if (term->kind != TERM_REGISTER)
			continue;
		/* A kprobe sees the program counter as it is after its breakpoint. */
		if (term->value == REGISTER_PC && module->is_live)
			*term = (struct term){ TERM_CONSTANT,
					       (int64_t)insn->node->instruction.address };
		else
			*term = (struct term){ TERM_SAVED_REGISTER,
					       arch_register_named(register_name(module->decoder,
										 (int)term->value))
						       ->offset };
	}

	void **slot = map_slot(&naming_of(catalog)->expressions, expr->terms,
			       expr->count * sizeof(*expr->terms));

	return *slot ?: (*slot = arena_copy(&catalog->arena, expr, sizeof(*expr)));
}

static void push_register(struct location_expr *expr, const struct insn_ref *insn, int64_t offset,
			  bool has_returned)
{
	location_expr_push(expr, TERM_SAVED_REGISTER, offset);
	if (offset == arch_host()->pc && insn->function->module->is_live && !has_returned)
		location_expr_apply(expr, OPERATION_SUBTRACT, arch_host()->kprobe_pc_excess);
}

/* `taken` is 1 for an unconditional branch, and 0 for an instruction that is no branch. */
static void push_taken(struct location_expr *expr, const struct instruction *instruction)
{
	if (instruction->is_conditional)
		location_expr_push_condition(expr, &instruction->condition);
	else
		location_expr_push(expr, TERM_CONSTANT, instruction->control != CONTROL_NEXT);
}

/* The member must be a whole integer or pointer. */
static bool find_member(struct catalog *catalog, const struct insn_ref *insn, const char *name,
			struct resolution *resolution, struct byte_range *part)
{
	const struct type *record;
	struct member member;

	error_report(
		local_d_type(catalog->types, insn->function->module, &resolution->local, &record));
	if (!type_is_record(record) || !type_find_member(record, name, &member))
		return false;
	resolution->member_type = member.type;
	*part = (struct byte_range){ member.bit_offset / 8,
				     MIN(member.type->size, sizeof(uint64_t)) };
	return type_is_scalar(member.type) && !member.bit_size;
}

/* `path` is NAME or NAME.MEMBER. Returns whether there is such a variable. */
static bool push_variable(struct catalog *catalog, const struct insn_ref *insn, const char *path,
			  struct resolution *resolution, struct location_expr *expr)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	const char *dot = strchrnul(path, '.');
	local_list locals = { 0 };
	bool is_address = false;

	locals_at(&arena, insn, &locals);

	const struct local_variable *variable =
		local_named(&locals, arena_strndup(&arena, path, dot - path));
	struct byte_range part = { .size = variable ? local_scalar_size(variable) : 0 };

	if (!variable)
		return false;
	resolution->local = *variable;
	if (*dot && !find_member(catalog, insn, dot + 1, resolution, &part))
		return false;
	resolution->is_variable = true;
	resolution->is_aggregate = !part.size;
	resolution->absence = *dot ? local_locate_part(variable, insn, part, expr, &is_address)
				   : local_locate(variable, insn, expr, &is_address);
	if (!resolution->absence && !part.size && !is_address)
		resolution->absence = "a structure that is not in memory";
	if (is_address && insn->function->module->decoder->word_size < sizeof(uint64_t))
		location_expr_apply(expr, OPERATION_AND, UINT32_MAX);
	if (part.size && is_address)
		location_expr_push(expr, TERM_LOAD, (int64_t)part.size);
	return true;
}

static void resolve_in_go(struct catalog *catalog, const struct probe *probe,
			  const struct insn_ref *insn, const char *name,
			  struct resolution *resolution, struct location_expr *expr)
{
	struct go_value value;

	go_value_named(catalog, probe, insn, name, &value);
	*resolution = (struct resolution){ value.type, value.absence, .go_type = value.type,
					   .is_in_parts = value.is_whole };
	*expr = value.expr;
}

static const struct resolution *resolve(struct catalog *catalog, const struct probe *probe,
					const struct insn_ref *insn, const char *name)
{
	struct name_cache *cache = naming_of(catalog);
	const struct location_expr *defined = *slot_for(&cache->definitions, probe, name);
	struct resolution **slot = (struct resolution **)slot_for(&cache->resolutions, insn, name);

	if (*slot)
		return *slot;

	struct resolution *resolution = *slot =
		ARENA_NEW(&catalog->arena, struct resolution, .is_known = true);
	struct location_expr expr = { 0 };

	if (!strncmp(name, "regs[", strlen("regs[")))
		push_register(&expr, insn, strtol(name + strlen("regs["), NULL, 10),
			      insn_probe_has_returned(probe));
	else if (defined)
		expr = *defined;
	else if (!strcmp(name, "taken"))
		push_taken(&expr, &insn->node->instruction);
	else if (function_is_go(insn->function))
		resolve_in_go(catalog, probe, insn, name, resolution, &expr);
	else
		resolution->is_known = push_variable(
			catalog, insn, strchr(name, '.') ? strchr(name, '.') + 1 : name, resolution,
			&expr);
	if (expr.count > MAX_TERMS)
		resolution->absence = resolution->absence ?: "too complex to read";
	if (resolution->is_known && !resolution->absence)
		resolution->expr = intern(catalog, insn, &expr);
	return resolution;
}

static struct error *find_type(struct catalog *catalog, const struct insn_ref *insn,
			       const char *name, const struct resolution *resolution,
			       struct named_value *value)
{
	struct code_module *module = insn->function->module;
	const struct type *type = resolution->member_type;

	if (resolution->go_type) {
		value->type = resolution->go_type;
		value->is_in_parts = resolution->is_in_parts;
		return NULL;
	}
	if (!resolution->is_variable)
		type = strcmp(name, "taken") ? type_integer(sizeof(uint64_t), false)
					     : type_integer(sizeof(int32_t), true);
	if (!type)
		TRY(local_d_type(catalog->types, module, &resolution->local, &type));
	if (resolution->is_aggregate)
		type = type_pointer(catalog->types, type,
				    module->is_live ? SPACE_KERNEL : SPACE_USER,
				    module->decoder->word_size);
	if (!type_is_scalar(type))
		return error_new("%s is of a type that D cannot read", resolution->local.name);
	value->is_address = resolution->is_aggregate;
	value->type = type->size > sizeof(uint64_t)
			      ? type_integer(sizeof(uint64_t), type->is_signed)
			      : type;
	return NULL;
}

struct error *probe_named_value(struct catalog *catalog, const struct probe *probe,
				const char *name, struct named_value *value)
{
	const struct insn_ref *insns = NULL;
	const char *shown = name + strspn(name, "&#");

	*value = (struct named_value){ .sites = probe->provider->insns
							? probe->provider->insns(probe, &insns)
							: 0 };
	for (const struct insn_ref *insn = insns; insn && insn < insns + value->sites; insn++) {
		const struct resolution *resolution = resolve(catalog, probe, insn, name);

		if (resolution->is_known && !value->type)
			TRY(find_type(catalog, insn, name, resolution, value));
		if (!resolution->expr && !value->missing++)
			value->absence = arena_printf(
				&catalog->arena, "%.*s is %s at %s", (int)strcspn(shown, "@"),
				shown, resolution->absence ?: "not in scope", insn_ref_name(insn));
	}
	return NULL;
}

const struct location_expr *site_location(struct catalog *catalog, const struct site *site,
					  const char *name)
{
	/* After a tail call, the function's variables are gone. */
	if (site->on_return && strncmp(name, "regs[", strlen("regs[")))
		return NULL;
	return site->insn ? resolve(catalog, site->probe, site->insn, name)->expr : NULL;
}

const char *probe_naming_hint(struct catalog *catalog, const struct probe *probe, const char *name)
{
	const struct insn_ref *insn;
	struct suggestion near = { name };
	struct source_frame frames[SOURCE_FRAMES_MAX];
	local_list locals = { 0 };

	if (!probe->provider->insns || !probe->provider->insns(probe, &insn))
		return "";
	if (!code_module_source_at(insn->function->module, insn->node->instruction.address, frames))
		return arena_printf(&catalog->arena,
				    "; there is no debug information for the variables of %s (-x "
				    "object=FILE names it)",
				    insn->node->piece->name);
	locals_at(&catalog->arena, insn, &locals);
	vec_for_each(local, &locals)
		suggestion_offer(&near, local->name);
	return near.best ? arena_printf(&catalog->arena, "; did you mean %s?", near.best) : "";
}

#include "probe/named.h"

#include <dwarf.h>

#include "arch/arch.h"
#include "base/suggest.h"
#include "flow/select.h"
#include "probe/instruction.h"
#include "probe/local_type.h"

/* What a name comes to at one instruction. */
struct resolution {
	bool is_known;
	const char *absence;
	struct location_expr expr;
	bool is_variable, is_aggregate;
	struct local_variable local;
	const struct recipe *recipe;
};

struct name_cache {
	struct map resolutions; /* by instruction and name */
	struct map recipes;
	struct map definitions; /* by probe and name */
};

static void naming_destroy(void *value)
{
	struct name_cache *cache = value;

	map_free(&cache->resolutions);
	map_free(&cache->recipes);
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

static const struct recipe *intern(struct catalog *catalog, const struct insn_ref *insn,
				   const struct recipe_step *steps, size_t count)
{
	struct recipe head = { insn->function->module->is_live ? SPACE_KERNEL : SPACE_USER, count };
	CLEANUP(text_free) struct text bytes = { 0 };

	text_append(&bytes, &head, sizeof(head));
	text_append(&bytes, steps, count * sizeof(*steps));

	void **slot = map_slot(&naming_of(catalog)->recipes, bytes.bytes, bytes.length);

	return *slot ?: (*slot = arena_copy(&catalog->arena, bytes.bytes, bytes.length));
}

static struct recipe_step step_of(const struct insn_ref *insn, struct term term)
{
	static const uint8_t codes[] = {
		[OPERATION_ADD] = BPF_ADD,
		[OPERATION_SUBTRACT] = BPF_SUB,
		[OPERATION_MULTIPLY] = BPF_MUL,
		[OPERATION_AND] = BPF_AND,
		[OPERATION_OR] = BPF_OR,
		[OPERATION_XOR] = BPF_XOR,
		[OPERATION_SHIFT_LEFT] = BPF_LSH,
		[OPERATION_SHIFT_RIGHT] = BPF_RSH,
		[OPERATION_SHIFT_SIGNED] = BPF_ARSH,
	};
	const struct code_module *module = insn->function->module;

	switch (term.kind) {
	case TERM_REGISTER:
		/* A kprobe sees the program counter as it is after its breakpoint. */
		if (term.value == REGISTER_PC && module->is_live)
			return (struct recipe_step){ STEP_CONSTANT,
						     (int64_t)insn->node->instruction.address };
		return (struct recipe_step){
			STEP_REGISTER,
			arch_register_named(register_name(module->decoder, (int)term.value))->offset
		};
	case TERM_LOAD:
		return (struct recipe_step){ STEP_LOAD, term.value };
	case TERM_OPERATION:
		if (term.value == OPERATION_COMPARE)
			return (struct recipe_step){ STEP_ORDER };
		return (struct recipe_step){ STEP_ALU, codes[term.value] };
	default:
		return (struct recipe_step){ STEP_CONSTANT, term.value };
	}
}

static const struct recipe *recipe_of(struct catalog *catalog, const struct insn_ref *insn,
				      const struct location_expr *expr)
{
	struct recipe_step steps[MAX_TERMS];

	for (size_t i = 0; i < expr->count; i++)
		steps[i] = step_of(insn, expr->terms[i]);
	return intern(catalog, insn, steps, expr->count);
}

static const struct recipe *register_recipe(struct catalog *catalog, const struct insn_ref *insn,
					    int64_t offset, bool has_returned)
{
	struct recipe_step steps[] = { { STEP_REGISTER, offset },
				       { STEP_CONSTANT, arch_host()->kprobe_pc_excess },
				       { STEP_ALU, BPF_SUB } };
	bool is_advanced =
		offset == arch_host()->pc && insn->function->module->is_live && !has_returned;

	return intern(catalog, insn, steps, is_advanced ? ARRAY_SIZE(steps) : 1);
}

/* An instruction that always goes elsewhere is taken, and one that never does is not. */
static void resolve_taken(const struct insn_ref *insn, struct resolution *resolution)
{
	const struct instruction *instruction = &insn->node->instruction;

	resolution->is_known = true;
	if (instruction->is_conditional)
		location_expr_push_condition(&resolution->expr, &instruction->condition);
	else
		location_expr_push(&resolution->expr, TERM_CONSTANT,
				   instruction->control != CONTROL_NEXT);
}

/* Makes `local` stand for one of its members, which must be a whole integer or pointer. */
static bool narrow_to_member(struct local_variable *local, const char *name,
			     struct byte_range *part)
{
	Dwarf_Die record;
	uint64_t bit_offset;

	if (!local_type(local, &record) || !record_member(&record, name, &local->die, &bit_offset))
		return false;
	*part = (struct byte_range){ bit_offset / 8, local_scalar_size(local) };
	return part->size && !dwarf_hasattr(&local->die, DW_AT_bit_size);
}

/* `path` is NAME or NAME.MEMBER. */
static void resolve_variable(const struct insn_ref *insn, const char *path,
			     struct resolution *resolution)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	const char *dot = strchrnul(path, '.');
	local_list locals = { 0 };
	bool is_address = false;
	struct byte_range part;

	locals_at(&arena, insn, &locals);

	const struct local_variable *variable =
		local_named(&locals, arena_strndup(&arena, path, dot - path));

	if (!variable)
		return;
	resolution->local = *variable;
	if (*dot && !narrow_to_member(&resolution->local, dot + 1, &part))
		return;

	unsigned size = local_scalar_size(&resolution->local);

	resolution->is_known = resolution->is_variable = true;
	resolution->is_aggregate = !size;
	resolution->absence =
		*dot ? local_locate_part(variable, insn, part, &resolution->expr, &is_address)
		     : local_locate(variable, insn, &resolution->expr, &is_address);
	if (!resolution->absence && !size && !is_address)
		resolution->absence = "a structure that is not in memory";
	if (is_address && insn->function->module->decoder->word_size < sizeof(uint64_t))
		location_expr_apply(&resolution->expr, OPERATION_AND, UINT32_MAX);
	if (size && is_address)
		location_expr_push(&resolution->expr, TERM_LOAD, size);
}

static const struct resolution *resolve(struct catalog *catalog, const struct probe *probe,
					const struct insn_ref *insn, const char *name)
{
	struct name_cache *cache = naming_of(catalog);
	const struct location_expr *defined = *slot_for(&cache->definitions, probe, name);
	struct resolution **slot = (struct resolution **)slot_for(&cache->resolutions, insn, name);
	bool has_returned = insn_probe_has_returned(probe);

	if (*slot)
		return *slot;

	struct resolution *resolution = *slot = arena_alloc(&catalog->arena, sizeof(*resolution));

	if (!strncmp(name, "regs[", strlen("regs["))) {
		resolution->is_known = true;
		resolution->recipe = register_recipe(
			catalog, insn, strtol(name + strlen("regs["), NULL, 10), has_returned);
		return resolution;
	}
	if (defined)
		*resolution = (struct resolution){ .is_known = true, .expr = *defined };
	else if (!strcmp(name, "taken"))
		resolve_taken(insn, resolution);
	else
		resolve_variable(insn, strchr(name, '.') ? strchr(name, '.') + 1 : name,
				 resolution);
	if (resolution->is_known && !resolution->absence)
		resolution->recipe = recipe_of(catalog, insn, &resolution->expr);
	return resolution;
}

static struct error *find_type(struct catalog *catalog, const struct insn_ref *insn,
			       const char *name, const struct resolution *resolution,
			       struct named_value *value)
{
	value->is_address = resolution->is_aggregate;
	if (resolution->is_variable)
		return local_d_type(catalog, insn->function->module, &resolution->local,
				    &value->type);
	value->type = strcmp(name, "taken") ? type_integer(sizeof(uint64_t), false)
					    : type_integer(sizeof(int32_t), true);
	return NULL;
}

struct error *probe_named_value(struct catalog *catalog, const struct probe *probe,
				const char *name, struct named_value *value)
{
	const struct insn_ref *insns = NULL;

	*value = (struct named_value){ .sites = probe->provider->insns
							? probe->provider->insns(probe, &insns)
							: 0 };
	for (const struct insn_ref *insn = insns; insn && insn < insns + value->sites; insn++) {
		const struct resolution *resolution = resolve(catalog, probe, insn, name);

		if (resolution->is_known && !value->type)
			TRY(find_type(catalog, insn, name, resolution, value));
		if (!resolution->recipe && !value->missing++)
			value->absence = arena_printf(&catalog->arena, "%s is %s at %s", name,
						      resolution->absence ?: "not in scope",
						      insn_ref_name(insn));
	}
	return NULL;
}

const struct recipe *site_recipe(struct catalog *catalog, const struct site *site, const char *name)
{
	return site->insn ? resolve(catalog, site->probe, site->insn, name)->recipe : NULL;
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

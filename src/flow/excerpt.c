#include "flow/excerpt.h"

#include "elf/go_functions.h"
#include "flow/select.h"

/* Go's entry follows its stack check. On s390x, a later instruction may execute the first. */
static bool may_decode_start_only(const struct code_module *module)
{
	struct elf_file *file = module->symbols->file;

	return !elf_file_is_go(file) && file->machine != EM_S390;
}

/* Only the rest of a function tells whether a jump leaves it, or a hazard may be skipped. */
static bool starts_plainly(const struct cfg *cfg)
{
	const struct cfg_node *first = cfg->nodes.items;

	return first && first->instruction.control == CONTROL_NEXT &&
	       !cfg_node_hazard(first, false);
}

static struct error *decode(struct code_function *function, const struct node_filter *filter,
			    struct arena *arena)
{
	if (!filter->keeps && may_decode_start_only(function->module)) {
		TRY(function_decode_start(function, arena));
		if (starts_plainly(function->cfg))
			return NULL;
	}
	return function_decode(function, arena);
}

static struct cfg *copy_pieces(struct arena *arena, const struct cfg *whole)
{
	struct cfg *cfg = ARENA_NEW(arena, struct cfg, whole->decoder, whole->pieces);

	cfg->pieces.capacity = cfg->pieces.count;
	cfg->pieces.items = arena_copy(arena, whole->pieces.items,
				       whole->pieces.count * sizeof(struct code_piece));
	vec_for_each(piece, &cfg->pieces)
		piece->bytes = arena_copy(arena, piece->bytes, piece->size);
	return cfg;
}

static struct code_function *cut(const struct code_function *whole,
				 const struct node_filter *filter)
{
	struct arena *arena = &whole->module->arena;
	struct cfg *cfg = copy_pieces(arena, whole->cfg);
	const struct cfg_node *first = whole->cfg->nodes.items;
	const struct cfg_node *entry = first ? function_entry_insn(whole).node : NULL;
	AUTO_VEC VEC(struct cfg_node) kept = { 0 };

	vec_for_each(node, &whole->cfg->nodes) {
		if (node != first && node != entry &&
		    !(filter->keeps && filter->keeps(filter->context, node)))
			continue;
		vec_push(&kept, *node);
		vec_last(&kept).piece =
			cfg->pieces.items + (node->piece - whole->cfg->pieces.items);
		vec_last(&kept).next = NULL;
		memset(&vec_last(&kept).jumps_to, 0, sizeof(node->jumps_to));
	}
	cfg->nodes.items = arena_copy(arena, kept.items, kept.count * sizeof(*kept.items));
	cfg->nodes.count = cfg->nodes.capacity = kept.count;
	return ARENA_NEW(arena, struct code_function, whole->module, whole->symbol, cfg,
			 entry ? cfg_node_at(cfg, entry->instruction.address) : NULL);
}

struct error *code_module_excerpt(struct code_module *module, const struct symbol *symbol,
				  const struct node_filter *filter,
				  const struct code_function **excerpt)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	AUTO_FREE char *key = xasprintf("%p %s", symbol, filter->name);
	struct code_function whole = { module, symbol };

	*excerpt = map_get_string(&module->excerpts, key);
	if (*excerpt)
		return NULL;
	TRY(decode(&whole, filter, &arena));
	*excerpt = cut(&whole, filter);
	map_put_string(&module->excerpts, key, (void *)*excerpt);
	return NULL;
}

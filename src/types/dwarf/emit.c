/* Writes a bound graph as BTF. Types are numbered as the units first need them. */
#include "types/btf/builder.h"
#include "types/btf/check.h"
#include "types/btf/spell.h"
#include "types/dwarf/graph.h"
#include "types/dwarf/kfuncs.h"

/* What a node became, and under which variant if that matters. */
struct instance {
	uint32_t id, variant;
};

struct placement {
	uint32_t section, section_size; /* `section` is the offset of a name */
	uint32_t offset, size;
	uint32_t variant, rank;
};

/* By name. */
struct function_state {
	uint32_t first; /* node */
	bool conflicts, done;
};

struct btf_emitter {
	const struct type_graph *graph;
	struct btf_emission *emission;
	struct kfuncs kfuncs;

	struct btf_builder out;
	uint32_t *identifiers; /* by name: its offset, once it has one */
	VEC(uint32_t) words;   /* a stack of records that are being built */

	struct instance *instances; /* by node */
	uint32_t *variant_ids;
	bool *done;
	uint32_t variant;
	struct function_state *functions;
	VEC(struct placement) placements;
};

static uint32_t text_offset(struct btf_emitter *emitter, uint32_t name)
{
	AUTO_FREE char *text = printable_name(pool_string(&emitter->graph->names, name));

	return btf_builder_string(&emitter->out, text);
}

static uint32_t identifier_offset(struct btf_emitter *emitter, uint32_t name)
{
	const char *source = pool_string(&emitter->graph->names, name);

	if (!name || emitter->identifiers[name])
		return emitter->identifiers[name];
	if (is_c_identifier(source))
		return emitter->identifiers[name] = btf_builder_string(&emitter->out, source);

	AUTO_FREE char *text = emitter->emission->options->source_names ? printable_name(source)
									: c_identifier(source);

	return emitter->identifiers[name] = btf_builder_string(&emitter->out, text);
}

/* Stands for a value whose type is declared here but defined in some library. */
static uint32_t share_bytes(struct btf_emitter *emitter, uint32_t count)
{
	uint32_t element = btf_builder_share_integer(&emitter->out, "unsigned char", 1, 0);
	uint32_t index = btf_builder_share_integer(&emitter->out, "int", 4, BTF_INT_SIGNED);
	uint32_t record[] = { 0, btf_info(BTF_KIND_ARRAY, 0, false), 0, element, index, count };

	emitter->emission->omitted->counts[OMIT_OPAQUE]++;
	return btf_builder_share(&emitter->out, record, sizeof(record));
}

static void fill_in_members(struct btf_emitter *emitter, struct btf_type *record)
{
	for (unsigned i = 0; i < btf_vlen(record); i++) {
		struct btf_member *member = btf_members(record) + i;
		bool is_last = btf_is_union(record) || i + 1 == btf_vlen(record);
		uint32_t start = btf_member_bit_offset(record, i) / 8;
		uint32_t end = is_last ? record->size : btf_member_bit_offset(record, i + 1) / 8;

		if (!btf_builder_is_sized(&emitter->out, member->type))
			member->type = share_bytes(emitter, end > start ? end - start : 0);
	}
}

static uint32_t instantiate(struct btf_emitter *emitter, uint32_t node);

/* Leaves the node's BTF and notes on the stack, and returns them. The caller pops `size` bytes. */
static uint32_t *build(struct btf_emitter *emitter, uint32_t node, size_t *size)
{
	const struct btf_type *source = graph_node(emitter->graph, node);
	const uint32_t *source_words = (const uint32_t *)source;
	bool is_text = btf_is_int(source) || btf_is_float(source) || btf_is_type_tag(source);
	size_t first = emitter->words.count;

	*size = pool_size(&emitter->graph->nodes, node);
	for (size_t i = 0; i < *size / 4; i++)
		vec_push(&emitter->words, source_words[i]);
	btf_for_each_type_field(field, source) {
		uint32_t id = instantiate(emitter, *field);

		emitter->words.items[first + (field - source_words)] = id;
	}

	uint32_t *words = emitter->words.items + first;

	btf_for_each_name_field(name, (struct btf_type *)words)
		*name = is_text ? text_offset(emitter, *name) : identifier_offset(emitter, *name);
	for (size_t at = btf_record_size(source) / 4 + 1; at < *size / 4; at += 2)
		words[at] = text_offset(emitter, words[at]);
	if (btf_is_composite(source))
		fill_in_members(emitter, (struct btf_type *)words);
	return words;
}

static uint32_t definition_id(struct btf_emitter *emitter, uint32_t variant)
{
	return emitter->variant_ids[variant]
		       ?: (emitter->variant_ids[variant] =
				   btf_builder_reserve(&emitter->out, true));
}

static uint32_t meaning_of(const struct btf_emitter *emitter, uint32_t tag)
{
	const struct variant *variant = &emitter->graph->variants.items[emitter->variant];

	if (emitter->graph->meanings[tag] != AMBIGUOUS)
		return emitter->graph->meanings[tag];
	for (size_t i = 0; i < variant->binding_count; i++) {
		if (variant->bindings[i].tag == tag)
			return variant->bindings[i].variant;
	}
	return 0;
}

static uint32_t instantiate_tag(struct btf_emitter *emitter, uint32_t node)
{
	const struct btf_type *tag = graph_node(emitter->graph, node);
	uint32_t variant = meaning_of(emitter, node);
	unsigned kind = tag->size & ((1 << TAG_SERIAL_SHIFT) - 1);

	if (variant)
		return definition_id(emitter, variant);

	/* BTF declares an enum by giving it no values. */
	uint32_t record[] = {
		identifier_offset(emitter, tag->name_off),
		btf_info(kind == BTF_KIND_ENUM ? kind : BTF_KIND_FWD, 0, kind == BTF_KIND_UNION),
		kind == BTF_KIND_ENUM ? 4 : 0,
	};

	return btf_builder_share(&emitter->out, record, sizeof(record));
}

static uint32_t instantiate_other(struct btf_emitter *emitter, uint32_t node)
{
	size_t size;
	const uint32_t *words = build(emitter, node, &size);
	const struct btf_type *record = (const void *)words;

	emitter->words.count -= size / 4;

	/* BTF has no arrays of incomplete types; the containing type gets a byte array instead. */
	if (btf_is_array(record) && !btf_builder_is_sized(&emitter->out, btf_array(record)->type))
		return btf_array(record)->type;
	return btf_builder_share(&emitter->out, words, size);
}

static uint32_t instantiate(struct btf_emitter *emitter, uint32_t node)
{
	struct instance *instance = &emitter->instances[node];
	uint32_t variant = emitter->graph->varies[node] ? emitter->variant : 0;

	if (!node || (instance->id && instance->variant == variant))
		return instance->id;
	instance->id = btf_is_fwd(graph_node(emitter->graph, node))
			       ? instantiate_tag(emitter, node)
			       : instantiate_other(emitter, node);
	instance->variant = variant;
	return instance->id;
}

static uint32_t emit_definition(struct btf_emitter *emitter, uint32_t node)
{
	uint32_t id = definition_id(emitter, emitter->variant);
	size_t size;
	const uint32_t *words = build(emitter, node, &size);

	emitter->words.count -= size / 4;
	return btf_builder_fill_noted(&emitter->out, id, words, size);
}

/* `extent` is the variable's size, if its symbol gives that. */
static uint32_t emit_symbol(struct btf_emitter *emitter, uint32_t node, uint32_t extent)
{
	size_t size;
	uint32_t *words = build(emitter, node, &size);
	struct btf_type *record = (struct btf_type *)words;

	emitter->words.count -= size / 4;
	record->info = btf_info(btf_kind(record), btf_vlen(record), false);
	if (btf_is_var(record) && !btf_builder_is_sized(&emitter->out, record->type))
		record->type = share_bytes(emitter, extent);
	return btf_builder_fill_noted(&emitter->out, btf_builder_reserve(&emitter->out, false),
				      words, size);
}

static bool same_signature(const struct type_graph *graph, uint32_t a, uint32_t b)
{
	const struct btf_type *left = graph_node(graph, graph_node(graph, a)->type);
	const struct btf_type *right = graph_node(graph, graph_node(graph, b)->type);

	if (left->info != right->info || left->type != right->type)
		return false;
	for (unsigned i = 0; i < btf_vlen(left); i++) {
		if (btf_params(left)[i].type != btf_params(right)[i].type)
			return false;
	}
	return true;
}

static uint32_t emit_function(struct btf_emitter *emitter, uint32_t node)
{
	uint32_t name = graph_node(emitter->graph, node)->name_off;
	struct function_state *state = &emitter->functions[name];
	const char *tags[KFUNC_TAG_LIMIT];

	if (node == state->first ? state->done
				 : btf_kflag(graph_node(emitter->graph, node)) ||
					   same_signature(emitter->graph, state->first, node))
		return 0;
	state->done |= node == state->first;
	if (state->conflicts && emitter->emission->options->consistent_functions) {
		emitter->emission->omitted->counts[OMIT_DUPLICATE_NAME]++;
		return 0;
	}

	uint32_t id = emit_symbol(emitter, node, 0);
	size_t count =
		kfunc_tags(&emitter->kfuncs, pool_string(&emitter->graph->names, name), tags);

	for (size_t i = 0; i < count; i++)
		btf_builder_add_tag(&emitter->out, id, -1,
				    btf_builder_string(&emitter->out, tags[i]));
	return id;
}

static void find_duplicate_names(struct btf_emitter *emitter)
{
	const struct type_graph *graph = emitter->graph;

	for (size_t i = 1; i < graph->variants.count; i++) {
		uint32_t node = graph->variants.items[i].node;
		const struct btf_type *record = graph_node(graph, node);
		struct function_state *state = &emitter->functions[record->name_off];

		if (!btf_is_func(record))
			continue;
		if (!state->first ||
		    (btf_kflag(graph_node(graph, state->first)) && !btf_kflag(record)))
			*state = (struct function_state){ node };
		else if (!btf_kflag(record))
			state->conflicts |= !same_signature(graph, state->first, node);
	}
}

/* The bytes that stand for an oversized enum may be a root both with a tag and without. */
static bool *done_flag(struct btf_emitter *emitter, const struct root *root)
{
	return &emitter->done[2 * (size_t)root->id + (root->tag != 0)];
}

static uint32_t emit_root(struct btf_emitter *emitter, const struct root *root)
{
	uint32_t node = emitter->graph->variants.items[root->id].node;
	const struct btf_type *record = graph_node(emitter->graph, node);

	*done_flag(emitter, root) = true;
	emitter->variant = root->id;
	if (root->tag)
		return emit_definition(emitter, node);
	if (btf_is_func(record))
		return emit_function(emitter, node);
	if (btf_is_var(record))
		return emit_symbol(emitter, node, 0);
	if (!btf_is_datasec(record))
		return instantiate(emitter, node);

	const struct btf_var_secinfo *variable = btf_var_secinfos(record);

	vec_push(&emitter->placements,
		 { text_offset(emitter, record->name_off), record->size, variable->offset,
		   variable->size, root->id, emitter->placements.count });
	return 0;
}

static int compare_placements(const void *a, const void *b)
{
	const struct placement *left = a, *right = b;

	if (left->section != right->section)
		return left->section < right->section ? -1 : 1;
	if (left->section_size != right->section_size)
		return left->section_size < right->section_size ? -1 : 1;
	if (left->offset != right->offset)
		return left->offset < right->offset ? -1 : 1;
	return (left->rank > right->rank) - (left->rank < right->rank);
}

/* Takes as many variables as one record holds, and returns the first that is left. */
static const struct placement *emit_section(struct btf_emitter *emitter,
					    const struct placement *first,
					    const struct placement *end)
{
	CLEANUP(text_free) struct text record = { 0 };
	struct btf_type head = { first->section, .size = first->section_size };
	const struct placement *next = first;
	uint32_t count = 0, used = 0;

	text_extend(&record, sizeof(head));
	for (; next < end && next->section == head.name_off && next->section_size == head.size &&
	       count < BTF_MAX_VLEN;
	     next++) {
		uint32_t node = emitter->graph->variants.items[next->variant].node;
		struct btf_var_secinfo variable =
			*btf_var_secinfos(graph_node(emitter->graph, node));

		if (next->offset < used) {
			emitter->emission->omitted->counts[OMIT_ALIAS]++;
			continue;
		}
		emitter->variant = next->variant;
		variable.type = emit_symbol(emitter, variable.type, variable.size);
		text_append(&record, &variable, sizeof(variable));
		used = next->offset + next->size;
		count++;
	}
	head.info = btf_info(BTF_KIND_DATASEC, count, false);
	btf_builder_fill(&emitter->out, btf_builder_reserve(&emitter->out, false),
			 memcpy(record.bytes, &head, sizeof(head)));
	return next;
}

static void emit_sections(struct btf_emitter *emitter)
{
	vec_sort(&emitter->placements, compare_placements);
	for (size_t done = 0; done < emitter->placements.count;) {
		const struct placement *all = emitter->placements.items;

		done = emit_section(emitter, all + done, all + emitter->placements.count) - all;
	}
}

static void emitter_free(struct btf_emitter *emitter)
{
	kfuncs_free(&emitter->kfuncs);
	btf_builder_free(&emitter->out);
	free(emitter->identifiers);
	vec_free(&emitter->words);
	free(emitter->instances);
	free(emitter->variant_ids);
	free(emitter->done);
	free(emitter->functions);
	vec_free(&emitter->placements);
}

static void emit_units(struct btf_emitter *emitter, const root_list *units, size_t unit_count)
{
	for (size_t i = 0; i < unit_count; i++) {
		vec_for_each(root, &units[i]) {
			uint32_t id = *done_flag(emitter, root) ? 0 : emit_root(emitter, root);

			if (root == units[0].items)
				emitter->emission->first_root = id;
		}
	}
	emit_sections(emitter);

	/* Readers take the size of a pointer from `long`. */
	if (emitter->emission->elf->address_size == 4)
		btf_builder_share_integer(&emitter->out, "long int", 4, BTF_INT_SIGNED);
}

struct error *graph_emit(const struct type_graph *graph, const root_list *units, size_t unit_count,
			 struct btf_emission *emission, struct btf **btf)
{
	size_t names = pool_count(&graph->names) + 1;
	CLEANUP(text_free) struct text raw = { 0 };
	CLEANUP(emitter_free)
	struct btf_emitter emitter = {
		.graph = graph,
		.emission = emission,
		.identifiers = xcalloc(names, sizeof(uint32_t)),
		.instances = xcalloc(pool_count(&graph->nodes) + 1, sizeof(struct instance)),
		.variant_ids = xcalloc(graph->variants.count, sizeof(uint32_t)),
		.done = xcalloc(graph->variants.count, 2 * sizeof(bool)),
		.functions = xcalloc(names, sizeof(struct function_state)),
	};

	if (emission->options->kfunc_tags && !emission->options->no_declaration_tags)
		TRY(kfuncs_read(emission->elf, &emitter.kfuncs));
	btf_builder_reserve(&emitter.out, false);
	find_duplicate_names(&emitter);
	emit_units(&emitter, units, unit_count);
	btf_builder_assemble(&emitter.out, &raw);

	struct btf_source source = { raw.bytes, raw.length,
				     .pointer_size = emission->elf->address_size };

	TRY(error_wrap(btf_parse(&source, BTF_USABLE, btf), "%s: its DWARF makes no sense",
		       emission->elf->path));
	btf__set_endianness(*btf, emission->elf->big_endian ? BTF_BIG_ENDIAN : BTF_LITTLE_ENDIAN);
	return NULL;
}

#include "types/dwarf/graph.h"

const struct note *graph_notes(const struct type_graph *graph, uint32_t id, size_t *count)
{
	const struct btf_type *node = graph_node(graph, id);
	size_t size = btf_record_size(node);

	*count = (pool_size(&graph->nodes, id) - size) / sizeof(struct note);
	return (const struct note *)((const char *)node + size);
}

uint32_t *graph_absorb(struct type_graph *graph, const struct type_graph *other)
{
	AUTO_FREE uint32_t *names = xcalloc(pool_count(&other->names) + 1, sizeof(*names));
	uint32_t *nodes = xcalloc(pool_count(&other->nodes) + 1, sizeof(*nodes));
	CLEANUP(text_free) struct text copy = { 0 };

	for (uint32_t id = 1; id <= pool_count(&other->names); id++)
		names[id] = pool_add_string(&graph->names, pool_string(&other->names, id));
	for (uint32_t id = 1; id <= pool_count(&other->nodes); id++) {
		size_t size = pool_size(&other->nodes, id);

		copy.length = 0;

		struct btf_type *node =
			memcpy(text_extend(&copy, size), graph_node(other, id), size);

		btf_for_each_name_field(name, node)
			*name = names[*name];
		btf_for_each_type_field(type, node)
			*type = nodes[*type];
		for (size_t at = btf_record_size(node); at < copy.length;
		     at += sizeof(struct note)) {
			struct note *note = (struct note *)(copy.bytes + at);

			note->text = names[note->text];
		}
		nodes[id] = pool_add(&graph->nodes, node, copy.length);
	}
	return nodes;
}

struct binder {
	struct type_graph *graph;
	root_list *units;
	size_t unit_count, node_limit;
	uint32_t *in_unit; /* by tag: its variant in the unit at hand */
	uint32_t *visits;  /* by node: the search that last came by */
	uint32_t search;
	VEC(struct tag_binding) found;
};

/* Bounds the nesting depth, so that later passes may recurse. */
static struct error *check_depth(const struct binder *binder)
{
	AUTO_FREE uint16_t *depths = xcalloc(binder->node_limit, sizeof(*depths));

	for (uint32_t id = 1; id < binder->node_limit; id++) {
		btf_for_each_type_field(type, graph_node(binder->graph, id))
			depths[id] = MAX(depths[id], depths[*type] + 1);
		if (depths[id] > TYPE_DEPTH_LIMIT)
			return error_new("types are nested more than %d deep", TYPE_DEPTH_LIMIT);
	}
	return NULL;
}

static void make_first_variants(struct binder *binder)
{
	struct type_graph *graph = binder->graph;
	AUTO_FREE uint32_t *of_node = xcalloc(binder->node_limit, sizeof(*of_node));

	vec_push(&graph->variants, { 0 });
	for (size_t i = 0; i < binder->unit_count; i++) {
		vec_for_each(root, &binder->units[i]) {
			if (!of_node[root->id]) {
				of_node[root->id] = graph->variants.count;
				vec_push(&graph->variants, { .node = root->id });
			}
			root->id = of_node[root->id];
		}
	}
}

static void find_ambiguity(struct binder *binder)
{
	struct type_graph *graph = binder->graph;

	for (size_t i = 0; i < binder->unit_count; i++) {
		vec_for_each(root, &binder->units[i]) {
			uint32_t *meaning = &graph->meanings[root->tag];

			if (root->tag)
				*meaning = !*meaning || *meaning == root->id ? root->id : AMBIGUOUS;
		}
	}
	for (uint32_t id = 1; id < binder->node_limit; id++) {
		graph->varies[id] = graph->meanings[id] == AMBIGUOUS;
		btf_for_each_type_field(type, graph_node(graph, id))
			graph->varies[id] |= graph->varies[*type];
	}
}

static void find_ambiguous_tags(struct binder *binder, uint32_t id)
{
	if (!binder->graph->varies[id] || binder->visits[id] == binder->search)
		return;
	binder->visits[id] = binder->search;
	if (binder->graph->meanings[id] == AMBIGUOUS)
		vec_push(&binder->found, { .tag = id });
	btf_for_each_type_field(type, graph_node(binder->graph, id))
		find_ambiguous_tags(binder, *type);
}

static void list_bindings(struct binder *binder, struct variant *variant)
{
	binder->search++;
	binder->found.count = 0;
	find_ambiguous_tags(binder, variant->node);
	variant->binding_count = binder->found.count;
	variant->bindings = arena_copy(&binder->graph->bindings, binder->found.items,
				       binder->found.count * sizeof(struct tag_binding));
}

/* A unit that only declares a tag agrees with any definition of it. */
static bool join_if_agreed(const struct binder *binder, struct variant *variant)
{
	for (size_t i = 0; i < variant->binding_count; i++) {
		const struct tag_binding *binding = &variant->bindings[i];
		uint32_t here = binder->in_unit[binding->tag];

		if (here && binding->variant && here != binding->variant)
			return false;
	}
	for (size_t i = 0; i < variant->binding_count; i++) {
		struct tag_binding *binding = &variant->bindings[i];

		binding->variant = binding->variant ?: binder->in_unit[binding->tag];
	}
	return true;
}

static uint32_t choose_variant(struct binder *binder, uint32_t id)
{
	struct type_graph *graph = binder->graph;

	for (;; id = graph->variants.items[id].next) {
		struct variant *variant = &graph->variants.items[id];

		if (!variant->bindings)
			list_bindings(binder, variant);
		if (join_if_agreed(binder, variant))
			return id;
		if (!variant->next) {
			variant->next = graph->variants.count;
			vec_push(&graph->variants, { .node = variant->node });
		}
	}
}

static void split_unit(struct binder *binder, root_list *roots)
{
	struct type_graph *graph = binder->graph;

	vec_for_each(root, roots)
		binder->in_unit[root->tag] = root->id;
	vec_for_each(root, roots) {
		if (graph->varies[graph->variants.items[root->id].node])
			root->id = choose_variant(binder, root->id);
	}
	vec_for_each(root, roots)
		binder->in_unit[root->tag] = 0;
}

/* Returns whether a variant was split, which may make more tags ambiguous. */
static bool split_round(struct binder *binder)
{
	struct type_graph *graph = binder->graph;
	size_t before = graph->variants.count;

	arena_free(&graph->bindings);
	vec_for_each(variant, &graph->variants)
		*variant = (struct variant){ .node = variant->node };
	find_ambiguity(binder);
	for (size_t i = 0; i < binder->unit_count; i++)
		split_unit(binder, &binder->units[i]);
	return graph->variants.count > before;
}

struct error *graph_bind(struct type_graph *graph, root_list *units, size_t unit_count)
{
	size_t limit = pool_count(&graph->nodes) + 1;
	AUTO_FREE uint32_t *in_unit = xcalloc(limit, sizeof(*in_unit));
	AUTO_FREE uint32_t *visits = xcalloc(limit, sizeof(*visits));
	struct binder binder = { graph, units, unit_count, limit, in_unit, visits };

	TRY(check_depth(&binder));
	graph->meanings = xcalloc(limit, sizeof(*graph->meanings));
	graph->varies = xcalloc(limit, sizeof(*graph->varies));
	make_first_variants(&binder);
	while (split_round(&binder))
		continue;
	vec_free(&binder.found);
	return NULL;
}

void graph_free(struct type_graph *graph)
{
	pool_free(&graph->names);
	pool_free(&graph->nodes);
	vec_free(&graph->variants);
	free(graph->meanings);
	free(graph->varies);
	arena_free(&graph->bindings);
	*graph = (struct type_graph){ 0 };
}

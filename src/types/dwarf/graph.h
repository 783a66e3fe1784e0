/*
 * Types between DWARF and BTF. A node is a BTF record whose names and types are numbers in the
 * graph's pools, followed by any notes. It only refers to nodes with lower numbers.
 *
 * A FWD node is a tag. Its size holds the kind that it stands for, and above that a serial number
 * that tells apart different types of one name in one unit.
 *
 * A FUNC node has the kind flag if only its name ties it to a symbol. It yields to one without.
 */
#pragma once

#include "base/error.h"
#include "types/btf/fields.h"
#include "types/dwarf/convert.h"
#include "types/pool.h"

#define TAG_SERIAL_SHIFT 8

/* A future BTF declaration tag. */
struct note {
	int32_t component;
	uint32_t text;
};

/* Something that a unit defines. */
struct root {
	uint32_t tag; /* by which the unit refers to it, or 0 */
	uint32_t id;  /* a node, and after graph_bind() a variant */
};

typedef VEC(struct root) root_list;

/* The definition that a tag with several of them has in one variant, or 0 if none is known. */
struct tag_binding {
	uint32_t tag, variant;
};

/* A root node, together with what its tags mean. */
struct variant {
	uint32_t node;
	uint32_t binding_count;
	struct tag_binding *bindings;
	uint32_t next; /* a variant that was split from this one in the latest round */
};

struct type_graph {
	struct pool names, nodes;

	/* Made by graph_bind(). */
	VEC(struct variant) variants; /* from 1 */
	uint32_t *meanings;           /* by tag: its only variant, 0 or AMBIGUOUS */
	bool *varies;                 /* by node: it leads to an ambiguous tag */
	struct arena bindings;
};

#define AMBIGUOUS UINT32_MAX

static inline const struct btf_type *graph_node(const struct type_graph *graph, uint32_t id)
{
	return pool_get(&graph->nodes, id);
}

const struct note *graph_notes(const struct type_graph *graph, uint32_t id, size_t *count);

/* Adds the nodes of `other`, and returns their new numbers for the caller to free. */
uint32_t *graph_absorb(struct type_graph *graph, const struct type_graph *other);

/* Turns the nodes in each unit's roots into variants. */
MUST_USE struct error *graph_bind(struct type_graph *graph, root_list *units, size_t unit_count);

void graph_free(struct type_graph *graph);

struct btf_emission {
	const struct convert_options *options;
	struct elf_file *elf;
	struct omissions *omitted;
	uint32_t first_root; /* set to the BTF type of the first unit's first root */
};

/* Makes BTF of a bound graph. */
MUST_USE struct error *graph_emit(const struct type_graph *graph, const root_list *units,
				  size_t unit_count, struct btf_emission *emission,
				  struct btf **btf);

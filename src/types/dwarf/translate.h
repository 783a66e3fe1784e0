/* Turns the DIEs of a unit, and all that they refer to, into nodes. One for each thread. */
#pragma once

#include "elf/symbols.h"
#include "types/dwarf/die.h"
#include "types/dwarf/graph.h"

/* What the linker kept. */
struct linked_symbols {
	const struct symbol_table *symbols;
	struct pool function_names;
};

/* A named struct, union or enum. Its body waits until the type that led to it is done. */
struct pending_definition {
	struct die_ref ref;
	uint32_t tag, body;
};

/* A DIE that is translated even if nothing refers to it. */
struct root_die {
	struct die_ref ref;
	uint32_t tag;
};

typedef VEC(struct root_die) root_die_list;

struct dwarf_member {
	uint32_t name, type;
	uint64_t bit_offset;
	uint64_t bit_size; /* of a bit-field, else 0 */
	uint64_t extent;   /* in bits; known only outside C */
	uint64_t base_end; /* in bytes, of the base class that it comes from; or 0 */
	uint32_t order;
	bool has_notes;
	struct die_ref source;
};

struct dwarf_translator {
	const struct convert_options *options;
	const struct linked_symbols *linked; /* NULL to take every function */
	struct type_graph graph;

	/* For the unit at hand. */
	struct die_reader reader;
	uint32_t language;
	bool has_types;
	root_die_list outer, inner; /* outside and inside functions */
	struct map serials;         /* by DIE, where it is not 0 */
	uint32_t last_serial;

	/* For one pass over it. */
	struct memo_slot *memo;
	size_t memo_size, memo_used;
	VEC(struct pending_definition) definitions;
	size_t defined;
	root_list roots;
	struct omissions omitted;
	bool has_duplicate_names; /* outside functions, two types have one name */

	/* Stacks, for records that are being built. */
	VEC(uint32_t) words;
	VEC(struct note) notes;
	VEC(struct dwarf_member) fields;
	unsigned depth, pointers;
	VEC(uint32_t) bodies; /* by tag; all 0 between passes */
};

/* Each leaves its results in `roots`, `omitted` and `has_duplicate_names`. */
MUST_USE struct error *translate_units(struct dwarf_translator *translator,
				       struct unit_header **headers, size_t count);

/* Takes only one DIE of a unit. If it yields anything, that is the first root. */
MUST_USE struct error *translate_die(struct dwarf_translator *translator,
				     struct unit_header *header, uint32_t offset,
				     uint32_t language);
void translator_free(struct dwarf_translator *translator);

void linked_init(struct linked_symbols *linked, struct elf_file *elf);

bool language_is_c(uint32_t language);
bool language_is_known(uint32_t language);

/* The rest is shared between the translator's own files. */

struct record_mark {
	size_t words, notes;
};

struct record_mark record_begin(struct dwarf_translator *translator, uint32_t name,
				uint32_t size_or_type);
uint32_t record_end(struct dwarf_translator *translator, struct record_mark mark, uint32_t info);
void record_notes(struct dwarf_translator *translator, const struct die *die, int component);
void record_number_note(struct dwarf_translator *translator, int component, const char *prefix,
			uint64_t number);

/* 0 is void. */
uint32_t node_at(struct dwarf_translator *translator, struct die_ref ref);
uint32_t node_of_type(struct dwarf_translator *translator, const struct die *die);
uint32_t node_of_byte_array(struct dwarf_translator *translator, uint32_t size);
uint32_t node_of_bytes(struct dwarf_translator *translator, uint64_t size); /* counts an omission */
uint32_t node_of_integer(struct dwarf_translator *translator, const char *name, uint64_t size,
			 unsigned encoding);
uint32_t node_of_tag(struct dwarf_translator *translator, const struct die *die, uint32_t name);
uint32_t node_of_prototype(struct dwarf_translator *translator, const struct die *die,
			   struct die_ref result, bool named);
uint32_t node_of_body(struct dwarf_translator *translator, const struct die *die, uint32_t name);
uint32_t node_of_die(struct dwarf_translator *translator, const struct die *die);
uint32_t node_of_function(struct dwarf_translator *translator, const struct die *die);
uint32_t node_of_variable(struct dwarf_translator *translator, const struct die *die);

/* Reads the type beneath any typedefs and qualifiers. */
void type_resolve(struct die_ref ref, struct die *type);

/* In bytes; 0 if it is not known. */
uint64_t type_size_at(struct die_ref ref);

/* With its namespaces and classes, outside C. Lasts as long as the reader. */
const char *qualified_name(const struct die *die, uint32_t language);

static inline uint32_t name_of(struct dwarf_translator *translator, const char *name)
{
	return pool_add_string(&translator->graph.names, name);
}

static inline uint32_t qualified_name_of(struct dwarf_translator *translator, const struct die *die)
{
	return name_of(translator, qualified_name(die, translator->language));
}

/* Counts an omission, and gives void. */
static inline uint32_t omit(struct dwarf_translator *translator, enum omission kind)
{
	translator->omitted.counts[kind]++;
	return 0;
}

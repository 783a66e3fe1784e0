/* Turns the entries of a unit, and all that they refer to, into nodes. One for each thread. */
#pragma once

#include "binary/symbols.h"
#include "types/dwarf/entry.h"
#include "types/dwarf/graph.h"

/* What the linker kept. */
struct linked {
	const struct symbol_table *symbols;
	struct pool function_names;
};

/* A named struct, union or enum. Its body waits until the type that led to it is done. */
struct definition {
	struct place place;
	uint32_t tag, body;
};

/* An entry that is translated even if nothing refers to it. */
struct subject {
	struct place place;
	uint32_t tag;
};

typedef VEC(struct subject) subject_list;

struct field {
	uint32_t name, type;
	uint64_t bit_offset;
	uint64_t bit_size; /* of a bit-field, else 0 */
	uint64_t extent;   /* in bits; known only outside C */
	uint32_t order;
	bool has_notes;
	struct place source;
};

struct translator {
	const struct convert_options *options;
	const struct linked *linked; /* NULL to take every function */
	struct graph graph;

	/* For the unit at hand. */
	struct reading reading;
	uint32_t language;
	bool has_types;
	subject_list outer, inner; /* outside and inside functions */
	struct map serials;        /* by entry, where it is not 0 */
	uint32_t last_serial;

	/* For one pass over it. */
	struct memo_slot *memo;
	size_t memo_size, memo_used;
	VEC(struct definition) definitions;
	size_t defined;
	root_list roots;
	struct omissions omitted;
	bool has_namesakes; /* outside functions, two types have one name */

	/* Stacks, for records that are being built. */
	VEC(uint32_t) words;
	VEC(struct note) notes;
	VEC(struct field) fields;
	unsigned depth, pointers;
	VEC(uint32_t) bodies; /* by tag; all 0 between passes */
};

/* Each leaves its results in `roots`, `omitted` and `has_namesakes`. */
MUST_USE struct error *translate_units(struct translator *translator, struct unit_header **headers,
				       size_t count);

/* Takes only one entry of a unit. If it yields anything, that is the first root. */
MUST_USE struct error *translate_entry(struct translator *translator, struct unit_header *header,
				       uint32_t offset, uint32_t language);
void translator_free(struct translator *translator);

void linked_init(struct linked *linked, struct elf_file *elf);

bool language_is_c(uint32_t language);
bool language_is_known(uint32_t language);

/* The rest is shared between the translator's own files. */

struct record_mark {
	size_t words, notes;
};

struct record_mark record_begin(struct translator *translator, uint32_t name,
				uint32_t size_or_type);
uint32_t record_end(struct translator *translator, struct record_mark mark, uint32_t info);
void record_notes(struct translator *translator, const struct entry *entry, int component);

/* 0 is void. */
uint32_t node_at(struct translator *translator, struct place place);
uint32_t node_of_type(struct translator *translator, const struct entry *entry);
uint32_t node_of_bytes(struct translator *translator, uint64_t size);
uint32_t node_of_integer(struct translator *translator, const char *name, uint64_t size,
			 unsigned encoding);
uint32_t node_of_tag(struct translator *translator, const struct entry *entry, uint32_t name);
uint32_t node_of_prototype(struct translator *translator, const struct entry *entry,
			   struct place result, bool named);
uint32_t node_of_body(struct translator *translator, const struct entry *entry, uint32_t name);
uint32_t node_of_entry(struct translator *translator, const struct entry *entry);
uint32_t node_of_function(struct translator *translator, const struct entry *entry);
uint32_t node_of_variable(struct translator *translator, const struct entry *entry);

/* Reads the type beneath any typedefs and qualifiers. */
void type_resolve(struct place place, struct entry *type);

/* In bytes; 0 if it is not known. */
uint64_t type_size_at(struct place place);

/* With its namespaces and classes, outside C. Lasts as long as the reading. */
const char *qualified_name(const struct entry *entry, uint32_t language);

static inline uint32_t name_of(struct translator *translator, const char *name)
{
	return pool_add_string(&translator->graph.names, name);
}

static inline uint32_t qualified_name_of(struct translator *translator, const struct entry *entry)
{
	return name_of(translator, qualified_name(entry, translator->language));
}

/* Counts an omission, and gives void. */
static inline uint32_t omit(struct translator *translator, enum omission kind)
{
	translator->omitted.counts[kind]++;
	return 0;
}

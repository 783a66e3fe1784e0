/*
 * Reads DWARF debugging information entries (DIEs). A die_reader is one thread's view of a file: it
 * loads units as references lead into them. The first fault ends it: every later read gives
 * nothing, so callers check once.
 */
#pragma once

#include <dwarf.h>

#include "types/dwarf/file.h"

/* LLVM's, for btf_type_tag and btf_decl_tag. */
#define TAG_ANNOTATION 0x6000

/* The attributes that matter here. */
enum attribute {
	AT_NAME,
	AT_LINKAGE_NAME,
	AT_TYPE,
	AT_SIBLING,
	AT_ORIGIN, /* abstract_origin or import */
	AT_SPECIFICATION,
	AT_SIGNATURE,
	AT_BYTE_SIZE,
	AT_BIT_SIZE,
	AT_BIT_OFFSET,
	AT_DATA_BIT_OFFSET,
	AT_MEMBER_LOCATION,
	AT_ALIGNMENT,
	AT_ENCODING,
	AT_CONST_VALUE,
	AT_UPPER_BOUND,
	AT_COUNT,
	AT_VECTOR,
	AT_DECLARATION,
	AT_EXTERNAL,
	AT_INLINE,
	AT_PROTOTYPED,
	AT_CONVENTION,
	AT_LOCATION,
	AT_LOW_PC,
	AT_RANGES,
	AT_LANGUAGE,
	AT_DIRECTORY,
	AT_SPLIT_NAME,
	AT_SPLIT_ID,
	AT_STRINGS_BASE,
	AT_ADDRESSES_BASE,
	AT_RANGES_BASE,
	AT_SPLIT_RANGES_BASE,
	ATTRIBUTE_COUNT,
};

/* How to read one attribute, or to step over a run of unwanted ones. */
struct abbrev_step {
	uint16_t form;
	uint8_t attribute; /* ATTRIBUTE_COUNT if it is unwanted */
	int32_t size;      /* -1 if it varies */
	int64_t constant;
};

struct abbrev {
	uint64_t code;
	uint32_t tag;
	bool has_children;
	int32_t size; /* of all attributes, or -1 if it varies */
	uint32_t step_count;
	const struct abbrev_step *steps;
	uint64_t present; /* a bit for each enum attribute */
};

struct abbrev_table {
	VEC(struct abbrev) list; /* by code */
	bool annotates;          /* one has TAG_ANNOTATION */
};

struct dwarf_unit {
	struct die_reader *reader;
	struct unit_header *header;
	struct dwarf_file *file;
	struct reader contents;
	const struct abbrev_table *abbrevs;
	const struct dwarf_unit *skeleton; /* of a split unit */
	uint32_t tag, language;
	bool imported;
	uint64_t base_address, strings_base, addresses_base, ranges_base, split_ranges_base;
	struct scope_table *scopes; /* made by names.c */
};

struct die_reader {
	struct error *error;
	struct arena arena;
	struct map units, abbrev_tables;
	struct dwarf_file *split_file;
};

/* Where a DIE is. A null `unit` stands for no DIE. */
struct die_ref {
	struct dwarf_unit *unit;
	uint32_t offset;
};

struct die {
	struct die_ref ref;
	uint32_t end; /* of its attributes */
	uint32_t tag; /* 0 for the end of a list of children, and after a fault */
	bool has_children;
	uint64_t present;
	uint16_t forms[ATTRIBUTE_COUNT];
	uint64_t values[ATTRIBUTE_COUNT]; /* for a string or block, its offset in the unit */
};

/* Leaves the reader as new, and returns its fault. */
MUST_USE struct error *die_reader_end(struct die_reader *reader);

/* NULL after a fault. */
struct dwarf_unit *unit_load(struct die_reader *reader, struct unit_header *header);

/* As unit_load(), but a skeleton gives the split unit that it stands for. Once in a die_reader. */
struct dwarf_unit *unit_load_full(struct die_reader *reader, struct unit_header *header);

PRINTF_LIKE(2, 3) void fault_at(struct die_ref ref, const char *format, ...);

/* Keeps the first fault, and frees later ones. Accepts NULL. Returns whether there is a fault. */
bool die_reader_fail(struct die_reader *reader, struct error *error);

/* NULL after a fault. */
const struct abbrev_table *abbrev_table_load(struct dwarf_unit *unit);
/* -1 if it varies. */
int form_size(const struct unit_header *header, unsigned form);

void die_read(struct die_ref ref, struct die *die);

/* Each gives a DIE with tag 0 if there is none. */
void die_first_child(const struct die *parent, struct die *child);
void die_next_sibling(struct die *die);

#define die_for_each_child(child, parent) \
	for (die_first_child(parent, child); (child)->tag; die_next_sibling(child))

/* Visits every DIE of a unit in order, without reading attributes. */
struct die_walk {
	struct die_ref ref;
	uint32_t tag, depth;
	bool has_children;
	uint32_t next;
};

struct die_walk die_walk_unit(struct dwarf_unit *unit);

/* The end of a list of children is visited too, with tag 0 and the depth of its parent. */
bool die_walk_next(struct die_walk *walk);

static inline bool die_has(const struct die *die, enum attribute attribute)
{
	return die->present >> attribute & 1;
}

/* Each gives 0, "", an empty reader or no place if the attribute is absent. */
uint64_t die_number(const struct die *die, enum attribute attribute);
const char *die_string(const struct die *die, enum attribute attribute);
struct reader die_block(const struct die *die, enum attribute attribute);
struct die_ref die_reference(const struct die *die, enum attribute attribute);

/* Whether the attribute is there as a plain number, not as an expression or a reference. */
bool die_is_number(const struct die *die, enum attribute attribute);
bool die_is_negative(const struct die *die, enum attribute attribute);

/* Where a function begins, or a variable lies. False if there is no one place. */
bool die_code_address(const struct die *die, uint64_t *address);
bool die_data_address(const struct die *die, uint64_t *address);

/* Replaces a DIE by the one that it is an instance or the definition of, if there is one. */
bool die_follow_origin(struct die *die, unsigned *hops);

/* Where a BTF record of each kind keeps its names and its references to other types. */
#pragma once

#include <bpf/btf.h>

#include "base/macros.h"

/* Word numbers are those within an item: a member, a parameter, an enumerator or a variable. */
struct btf_form {
	const char *name;    /* NULL for an unknown kind */
	bool refers;         /* the third word is a type, not a size */
	uint8_t extra_words; /* after the common three, before the items */
	uint8_t item_words;
	bool item_named;     /* by word 0 */
	int8_t item_type_at; /* -1 if an item has no type */
};

#define BTF_KIND_LIMIT 32
#define BTF_COMMON_WORDS 3

extern const struct btf_form btf_forms[BTF_KIND_LIMIT];

static inline uint32_t btf_info(unsigned kind, unsigned count, bool flag)
{
	return (uint32_t)flag << 31 | kind << 24 | count;
}

static inline size_t btf_record_size(const struct btf_type *type)
{
	const struct btf_form *form = &btf_forms[btf_kind(type)];

	return sizeof(uint32_t) *
	       (BTF_COMMON_WORDS + form->extra_words + form->item_words * btf_vlen(type));
}

/* Each gives the field with this number, or NULL after the last. Like strchr, it drops const. */
uint32_t *btf_type_field(const struct btf_type *type, unsigned number);
uint32_t *btf_name_field(const struct btf_type *type, unsigned number);

/* NOLINTBEGIN(bugprone-macro-parentheses): `field` is a declarator. */
#define btf_for_each_type_field(field, type) \
	for (uint32_t number_ = 0, *field; (field = btf_type_field(type, number_)); number_++)
#define btf_for_each_name_field(field, type) \
	for (uint32_t number_ = 0, *field; (field = btf_name_field(type, number_)); number_++)
/* NOLINTEND(bugprone-macro-parentheses) */

/*
 * BTF cannot say that a type or a member was given an alignment. Where that matters, it travels as
 * a declaration tag: this prefix and a number of bytes.
 */
#define ALIGNMENT_TAG "dowse:aligned="

/* Likewise for a member that a C++ class does not declare itself, with the byte at which its base
 * ends. */
#define INHERITED_TAG "dowse:inherited="

/* No type nests deeper than this, not counting what lies behind a pointer to a named struct. */
#define TYPE_DEPTH_LIMIT 500

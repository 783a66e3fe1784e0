/* Finds a type or a function by a name as a user types it. */
#pragma once

#include "base/vec.h"
#include "types/btf/shape.h"

struct type_query {
	const char *keyword; /* "struct", "union", "enum", "typedef" or "function"; or NULL */
	const char *name;
	char *identifier; /* what a C++ name becomes in BTF, or NULL */
	bool types_only;
};

typedef VEC(uint32_t) type_id_list;

/* It points into `text`. */
struct type_query type_query_parse(const char *text);
void type_query_free(struct type_query *query);

bool is_query_keyword(const char *word);

/* Whether a query could find it. */
bool type_has_layout(const struct btf_type *type);

/* The IDs from `first` on whose names fit best. A function counts only if no type does. */
void type_query_find(const struct btf *btf, uint32_t first, const struct type_query *query,
		     type_id_list *ids);

/* Whether the type has that name, even if it is only declared. */
bool type_query_names(const struct btf *btf, const struct btf_type *type,
		      const struct type_query *query);

/* "typedef", "function", or as btf_keyword(). */
const char *type_kind_word(const struct btf_type *type);

#include "types/layout/query.h"

#include "elf/symbols.h"
#include "types/btf/spell.h"

/* How closely a name fits the one that was typed. */
enum name_fit {
	FIT_NONE,
	FIT_FUNCTION,
	FIT_TYPEDEF_IN_SCOPE,
	FIT_IN_SCOPE, /* "vector" for "std::vector" */
	FIT_TYPEDEF,
	FIT_EXACT,
};

static const char *const keywords[][2] = {
	{ "struct", "struct" }, { "class", "struct" },    { "union", "union" },
	{ "enum", "enum" },     { "typedef", "typedef" }, { "function", "function" },
};

bool is_query_keyword(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (!strcmp(word, keywords[i][0]))
			return true;
	}
	return false;
}

struct type_query type_query_parse(const char *text)
{
	struct type_query query = { .name = text };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		size_t length = strlen(keywords[i][0]);

		if (!strncmp(text, keywords[i][0], length) && text[length] == ' ')
			query = (struct type_query){ keywords[i][1],
						     text + length + strspn(text + length, " ") };
	}
	if (!is_c_identifier(query.name))
		query.identifier = c_identifier(query.name);
	return query;
}

void type_query_free(struct type_query *query)
{
	free(query->identifier);
}

const char *type_kind_word(const struct btf_type *type)
{
	return btf_is_typedef(type) ? "typedef"
	       : btf_is_func(type)  ? "function"
				    : btf_keyword(type);
}

bool type_has_layout(const struct btf_type *type)
{
	return type->name_off && (btf_is_composite(type) || btf_is_typedef(type) ||
				  btf_is_func(type) || (btf_is_any_enum(type) && btf_vlen(type)));
}

static bool ends_in_scope(const char *name, const struct type_query *query)
{
	const char *found = strstr(name, "::");

	while (found && strcmp(found + 2, query->name))
		found = strstr(found + 2, "::");
	return found;
}

/* A C++ or Rust function has its symbol for a name. */
static bool names_function(const char *symbol, const struct type_query *query)
{
	AUTO_FREE char *plain = *symbol == '_' ? demangle(symbol, false) : NULL;

	return !strcmp(symbol, query->name) ||
	       (plain && (!strcmp(plain, query->name) || ends_in_scope(plain, query)));
}

static enum name_fit fit_of(const struct btf *btf, const struct btf_type *type,
			    const struct type_query *query)
{
	const char *name = btf_name(btf, type);
	bool is_typedef = btf_is_typedef(type);

	if (query->keyword && strcmp(query->keyword, type_kind_word(type)))
		return FIT_NONE;
	if (btf_is_func(type))
		return !query->types_only && names_function(name, query) ? FIT_FUNCTION : FIT_NONE;
	if (!strcmp(name, query->name) || (query->identifier && !strcmp(name, query->identifier)))
		return is_typedef ? FIT_TYPEDEF : FIT_EXACT;
	if (ends_in_scope(name, query))
		return is_typedef ? FIT_TYPEDEF_IN_SCOPE : FIT_IN_SCOPE;
	return FIT_NONE;
}

static const char *scalar_name(const struct btf *btf, const struct btf_type *type)
{
	return btf_is_void(type) ? "void" : standard_integer_name(btf_name(btf, type)) ?: btf_name(btf, type);
}

bool type_query_names(const struct btf *btf, const struct btf_type *type,
		      const struct type_query *query)
{
	if (btf_is_void(type) || btf_is_int(type) || btf_is_float(type))
		return !query->keyword && !strcmp(standard_integer_name(query->name) ?: query->name,
						  scalar_name(btf, type));
	return (btf_is_tagged(type) || btf_is_typedef(type)) && fit_of(btf, type, query);
}

void type_query_find(const struct btf *btf, uint32_t first, const struct type_query *query,
		     type_id_list *ids)
{
	enum name_fit best = FIT_NONE;

	for (uint32_t id = first, end = btf__type_cnt(btf); id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		enum name_fit fit = type_has_layout(type) ? fit_of(btf, type, query) : FIT_NONE;

		if (fit > best)
			ids->count = 0;
		best = MAX(best, fit);
		if (fit && fit == best)
			vec_push(ids, id);
	}
}

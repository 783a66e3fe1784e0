/*
 * Providers that are declared in D.
 *
 * Such a provider has probes and sources. A source is a set of clauses on other probes, which say
 * `fire`; of its alternatives, the first whose descriptions all match is taken. To the catalog the
 * provider is like any other, but has no sites: once a script is checked, the sources of the probes
 * that it enables are added to it as further clauses.
 */
#pragma once

#include "lang/checker.h"

struct declared_probe {
	const char *name;
	const struct probe_syntax *syntax;
	struct declared_provider *provider;
};

struct declared_source {
	const struct source_syntax *syntax;
	struct declared_provider *provider;
	enum {
		SOURCE_UNTRIED,
		SOURCE_BEING_TRIED,
		SOURCE_TRIED,
	} state;
	const item_list *chosen; /* NULL if no alternative fits this kernel */
	VEC(probe_list) matches; /* of each chosen clause */
	const char *lack;        /* why the first alternative does not fit, if it does not */
	bool is_wanted, is_checked;
};

struct declared_provider {
	struct provider provider;
	struct checker *checker;
	bool in_library;
	const struct provider_syntax *syntax; /* in a library, NULL until first used */
	VEC(struct declared_probe) probes;
	VEC(struct declared_source) sources;
};

/* provider.c: declaring and matching */

void declare_provider(struct checker *checker, const struct item *item);

/* Tells the catalog the names of the library's providers. It parses nothing. */
void announce_library_providers(struct checker *checker);

/* NULL unless the probe was declared in D. */
const struct declared_probe *declared_probe_of(const struct probe *probe);
const struct probe *catalog_probe_of(const struct declared_probe *declared);

/* NULL unless the source is for a probe of this name. */
const struct declared_probe *source_serves(const struct declared_source *source, const char *name);
void choose_alternative(struct declared_source *source);

/* check_provider.c */

/* The types of the values that `fire` gives, or of args[]. */
type_list declared_types(struct checker *checker, const struct declared_probe *probe, bool shown);

/* args[index], translated from the value that `fire` gave. */
struct expr *declared_argument(struct checker *checker, struct source_loc loc,
			       const struct declared_probe *probe, size_t index);
struct stmt *check_fire(struct checker *checker, const struct ast_node *node);

/*
 * Appends the clauses of each source that the program's probes need and that has none yet. A source
 * that was left empty is tried again, since its module may have been loaded meanwhile.
 */
void check_sources(struct checker *checker, struct program *program, uint32_t number);

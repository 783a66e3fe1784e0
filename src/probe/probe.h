/*
 * The probe model. A provider is data: it says which probes match a description, what type each
 * argument has, and at which sites a probe fires. It never emits BPF.
 */
#pragma once

#include "base/map.h"
#include "options/options.h"
#include "probe/site.h"
#include "record/sink.h"

struct catalog;
struct user_object;
struct insn_ref;
struct suggestion;
struct symbolizer;

struct probe {
	struct probe_name name;
	uint32_t id;
	const struct provider *provider;
	const void *detail; /* the provider's own */
};

enum probe_field {
	PROBE_FIELD_PROVIDER,
	PROBE_FIELD_MODULE,
	PROBE_FIELD_FUNCTION,
	PROBE_FIELD_NAME,
};

typedef VEC(const struct probe *) probe_list;
typedef VEC(const struct type *) type_list;

/* Every list below grows in the catalog's arena. In a pattern, "" matches anything. */
struct provider {
	/* NULL if its probes carry names of their own, as pid123 does. */
	const char *name;

	/* Probe IDs from here on are its own, so that they are the same in every run. May be 0. */
	uint32_t first_id;

	/*
	 * Appends the probes that match, each from catalog_probe(). It is asked about every pattern
	 * that its name fits, so it must rule out what it can before it opens anything. A pattern
	 * with no provider, such as `BEGIN` or `tick-1s`, must not cost a millisecond.
	 */
	struct error *(*match)(struct catalog *catalog, const struct provider *provider,
			       const struct probe_name *pattern, probe_list *matches);

	/* Appends the types of args[]. NULL if its probes have none. */
	struct error *(*argument_types)(struct catalog *catalog, const struct probe *probe,
					type_list *types);

	/* Fills in those names of args[] that it knows. NULL if it knows none. */
	struct error *(*argument_names)(struct catalog *catalog, const struct probe *probe,
					const char *names[MAX_PROBE_ARGUMENTS]);

	/* The N of the argN that holds args[index], or why none does. NULL if N is the index. */
	struct error *(*argument_word)(struct catalog *catalog, const struct probe *probe,
				       size_t index, size_t *word);

	/* The file whose types a probe's clauses may name, and its function's address or 0. */
	struct user_object *(*user_object)(const struct probe *probe, uint64_t *function);

	/* Appends the sites of all its enabled probes at once, so it can choose how to attach. */
	struct error *(*sites)(struct catalog *catalog, const probe_list *enabled,
			       site_list *sites);

	/* If its probes enter system calls. It is asked only if their clauses read user memory. */
	void (*resume_sites)(struct catalog *catalog, struct resume_sites *sites);

	/* If its probes sit on instructions: gives them, and returns how many. See named.h. */
	size_t (*insns)(const struct probe *probe, const struct insn_ref **insns);

	/*
	 * Offers what could stand in one field of a pattern that has matched nothing. If it is NULL
	 * or returns false, the pattern is matched again without that field.
	 */
	bool (*offer_names)(struct catalog *catalog, const struct probe_name *pattern,
			    enum probe_field field, struct suggestion *near);
};

/* Every probe that this run has heard of, and what providers need to find more. */
struct catalog {
	struct arena arena;
	struct type_store *types;
	size_t type_files_read, objects_read; /* of those that the options name */
	struct symbolizer *symbolizer; /* it has the one copy of the kernel's symbols and code */
	const struct options *options;
	pid_t target;           /* 0 if there is none */
	uint32_t pid_namespace; /* the inode of our own, or 0 if that is the machine's first */
	bool may_match_later; /* a provider sets it if a pattern could gain probes while tracing */

	/*
	 * While all clauses are matched again, the number of that round; otherwise 0. A provider
	 * may then leave out the probes that it gave for the same pattern in an earlier round.
	 */
	uint64_t rematch_round;

	VEC(const struct provider *) providers;
	struct map by_name, by_id;
	uint32_t next_id;
	VEC(struct catalog_state) states;
};

/* Something that is opened on first need and kept until the catalog is destroyed. */
struct catalog_state {
	const void *key;
	void *value;
	void (*destroy)(void *value);
};

enum {
	PROBE_BEGIN = 1,
	PROBE_END,
	PROBE_ERROR,
};

/* The catalog has the built-in providers, and a type store of its own. */
struct catalog *catalog_create(const struct options *options, pid_t target);
void catalog_destroy(struct catalog *catalog);
DEFINE_CLEANUP(struct catalog *, catalog_destroy)

/* Its symboliser, set as the options now stand. */
struct symbolizer *catalog_symbolizer(struct catalog *catalog);

void catalog_add_provider(struct catalog *catalog, const struct provider *provider);

/* Reads the files that -x btf has named since the last call. */
MUST_USE struct error *catalog_read_type_files(struct catalog *catalog);

/* Appends every provider's matches. No match is not an error. */
MUST_USE struct error *catalog_match(struct catalog *catalog, const struct probe_name *pattern,
				     probe_list *matches);

/* *probe is NULL if no probe has this ID. */
MUST_USE struct error *catalog_find_id(struct catalog *catalog, uint32_t id,
				       const struct probe **probe);

/* For providers: the one probe of this name, made and copied if it is new. ID 0 asks for any. */
struct probe *catalog_probe(struct catalog *catalog, const struct provider *provider,
			    const struct probe_name *name, uint32_t id);

/* The same for a new version of a file, whose probes have the names of the old version's. */
struct probe *catalog_probe_in(struct catalog *catalog, const struct provider *provider,
			       const struct probe_name *name, const struct user_object *object);

/* For providers: the state kept under `key`, which is any address. A new one is all NULL. */
struct catalog_state *catalog_state(struct catalog *catalog, const void *key);

/* The names of args[]. One is NULL if it is unknown, or if an earlier argument has it. */
MUST_USE struct error *probe_argument_names(struct catalog *catalog, const struct probe *probe,
					    const char *names[static MAX_PROBE_ARGUMENTS]);

bool glob_matches(const char *pattern, const char *name);
bool glob_is_literal(const char *pattern);
bool probe_name_matches(const struct probe_name *pattern, const struct probe_name *name);

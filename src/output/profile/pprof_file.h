/*
 * A saved pprof file, from any producer. Nothing in it is trusted. It keeps its bytes, so it can be
 * written again with new names, and with all else as it was.
 */
#pragma once

#include "output/profile/profile.h"
#include "output/profile/protobuf.h"

struct pprof_type {
	const char *name, *unit;
};

struct pprof_mapping {
	uint64_t id, start, limit, offset;
	const char *path, *build_id;
	struct reader message;
	size_t index;
	bool is_linked; /* its addresses are those of its file, and not of a process */
	bool has_new_names;
};

struct pprof_function {
	uint64_t id;
	const char *name, *file;
};

struct pprof_line {
	const struct pprof_function *function;
	uint64_t number;
};

struct pprof_location {
	struct pprof_mapping *mapping; /* may be NULL */
	uint64_t address, function_start;
	uint64_t kind;                /* see LOCATION_KIND */
	VEC(struct pprof_line) lines; /* innermost first */
	struct reader message;
	size_t index;
	bool has_new_names;
};

struct pprof_sample {
	VEC(const struct pprof_location *) locations; /* innermost first */
	VEC(int64_t) values;
	VEC(struct profile_label) labels;
};

/* A zeroed one is ready for pprof_parse(). No string is NULL. */
struct pprof_file {
	struct text bytes;
	VEC(const char *) strings;
	VEC(struct pprof_type) types;
	VEC(struct pprof_mapping *) mappings;
	VEC(struct pprof_location *) locations;
	const char *default_type;
	uint64_t start, duration, period;

	struct map mappings_by_id, functions_by_id, locations_by_id;
	const char *damage; /* the first that was met */
	size_t item_count;

	struct map new_functions;
	struct text additions; /* their fields, and their strings' */
	uint64_t last_new_id;
	struct arena arena;
};

/* Takes over the contents of `bytes`, which are not compressed. */
MUST_USE struct error *pprof_parse(struct text *bytes, struct pprof_file *file);
void pprof_file_free(struct pprof_file *file);

/* Steps through the samples. `rest` starts as a reader over the file's bytes. */
bool pprof_next_sample(struct pprof_file *file, struct reader *rest, struct pprof_sample *sample);
void pprof_sample_free(struct pprof_sample *sample);

/* False also if it has only a placeholder. */
bool pprof_location_has_name(const struct pprof_location *location);

static inline bool pprof_mapping_is_vmlinux(const struct pprof_mapping *mapping)
{
	return !strncmp(mapping->path, KERNEL_MAPPING, strlen(KERNEL_MAPPING));
}

/* pprof_edit.c */

/* Appends the next caller to a location's new lines. The first call drops its old ones. */
void pprof_add_line(struct pprof_file *file, struct pprof_location *location, const char *function,
		    const char *symbol, const char *path, unsigned line);
void pprof_write(const struct pprof_file *file, struct text *out);

/* pprof_profile.c: fills in a zeroed profile, weighted by the type that the file prefers. */
MUST_USE struct error *pprof_to_profile(struct pprof_file *file, struct profile *profile);

/* What the compiler gives the engine: maps to create, programs to load, and how to read them. */
#pragma once

#include <stdio.h>

#include "abi/runtime.h"
#include "compile/object.h"
#include "lang/tree.h"

/* Code names a map by its index here. The engine creates only those that some program names. */
struct map_spec {
	const char *name;
	enum bpf_map_type type;
	uint32_t key_size, value_size, max_entries, flags;
	const void *contents; /* of an array's one value, or NULL */
};

enum {
	MAP_MEMORY,
	MAP_ZEROS,
	MAP_BUFFERS,
	MAP_DOORBELL,
	MAP_THREADS,
	MAP_VTIMES,
	FIXED_MAP_COUNT,
};

struct linked_function {
	const struct object_function *function;
	uint32_t start, body; /* the linker may put a prologue between them */
};

typedef VEC(const struct clause *) clause_list;

/* One BPF program: the sites that share it, and then its code. */
struct compiled_prog {
	const struct mechanism *mechanism;
	uint32_t number; /* its place in the image */
	VEC(const struct site *) sites;
	VEC(uint64_t) cookies;
	probe_list probes;
	clause_list clauses;

	/* If not NULL, the sites are tail calls, and only note returns for this program to fire. */
	const struct compiled_prog *return_program;

	struct map generated; /* struct object_function by name; the first is the entry */
	bool sleepable;
	bool may_suspend; /* a firing can wait for a page: see lower/suspend.c */
	const struct compiled_prog
		*resumes;    /* the program whose suspended firings it goes on with */
	bool may_be_skipped; /* nothing is lost if the kernel skips it */
	uint32_t tick_map;   /* holds the time when a site with a period is next due */

	VEC(struct bpf_insn) code;
	VEC(struct linked_function) functions;
};

struct action_layout {
	const struct action *action;
	uint32_t size; /* of the payload */
	/* If not 0, the payload ends with the last generation to take of each aggregation. */
	uint32_t cut_count;
};

/*
 * An aggregation that is printed or cleared while probes fire has generations. The generation is
 * part of each key, and such an action ends the current one, so nothing falls between two actions.
 */
struct aggregation_storage {
	uint32_t generation;  /* the offset of the generation counter in memory, or 0 */
	uint32_t in_cpu_area; /* if not 0, a word that says it is in use, then the value */
	uint32_t map;
	uint32_t reserve; /* a preallocated map, for keys that `map` cannot allocate at once */
	bool is_cut;      /* the script ends its generations; if not, only the engine does */
	uint32_t cost;    /* of one key, against aggsize */
};

struct variable_storage {
	enum {
		STORED_IN_MEMORY,
		STORED_IN_FIRING,
		STORED_IN_TASK,
		STORED_IN_HASH,
	} kind;
	uint32_t offset; /* in memory, or in the task's storage */
	uint32_t map;
	struct field *keys;
};

/* The parts of D's memory, as abi/runtime.h draws them. */
struct memory_layout {
	uint64_t speculations;
	uint64_t globals, globals_size;
	uint64_t cpu_areas, cpu_area_size;
	uint64_t buffer_positions;
	uint64_t frames, frame_size, shared_frames;
	uint64_t mask;
	uint64_t reach; /* the longest access from a masked offset, or from the map of zeros */
	bool sealed;    /* programs are linked against it, so it can no longer grow */
};

struct buffer_layout {
	uint64_t size;   /* how much may be waiting */
	uint64_t mask;   /* positions wrap here */
	uint64_t stride; /* from one buffer to the next */
	uint64_t largest_record;
};

/* All 0 if the script has no use for it. */
struct unwinder_layout {
	uint32_t tables, messages; /* maps */
	uint64_t mask;
	bool has_jstack;
};

struct recorder_layout {
	uint64_t mask;      /* of a position in a thread's ring; 0 if there is no recorder */
	uint64_t last_site; /* in the newest table */
};

/* The maps of abi/tail_call.h. All 0 if no probed function makes a tail call. */
struct tail_call_layout {
	uint32_t pending, sites, requests;
};

struct bpf_image {
	struct arena arena;
	struct program *program;
	struct catalog *catalog;
	const struct options *options;
	uint32_t cpu_count;  /* that the machine could ever have */
	uint32_t slot_count; /* sets of buffers and frames: one for each CPU on line at the start */

	VEC(struct compiled_prog *) progs;
	VEC(struct map_spec) maps;
	VEC(struct action_layout) actions; /* from ITEM_FIRST_ACTION */
	VEC(struct fault) faults;          /* all but the kind and the value */

	struct aggregation_storage *aggregations;
	struct variable_storage *variables;
	struct memory_layout memory;
	struct buffer_layout buffers;
	struct unwinder_layout unwinder;
	struct recorder_layout recorder;
	struct tail_call_layout tail_calls;
	uint32_t repeats;    /* the map of abi/repeat.h, or 0 */
	uint32_t family_map; /* 0 if no process is followed */

	size_t clauses_grouped; /* how many of the program's are among the enablings */
	bool reads_flags;      /* one of them does, and could see those that emulation leaves out */
	struct map enablings;  /* struct enabling by probe ID */
	struct map action_ids; /* by the action's address */
	struct map runtime;    /* struct object_function by name */
};

/* A probe, and the clauses that run when it fires. */
struct enabling {
	const struct probe *probe;
	clause_list clauses;
	bool compiled;
	bool holds_no_locks; /* at any of its sites */
};

/* Sets the offsets and sizes in the program's actions and aggregations. */
MUST_USE struct error *bpf_image_create(struct program *program, struct catalog *catalog,
					struct bpf_image **image);

/* Appends programs for the probes that the program has gained since. */
MUST_USE struct error *bpf_image_extend(struct bpf_image *image);

/* The CLAUSE_BIT() of its clauses, if its probes are the target's and miss its children. */
uint64_t clauses_of_target_alone(const struct compiled_prog *prog);

/* Whether the clause runs only for what is in the scope. */
bool scope_filters_clause(const struct options *options, const struct clause *clause);

void bpf_image_free(struct bpf_image *image);
DEFINE_CLEANUP(struct bpf_image *, bpf_image_free)

void bpf_image_print(const struct bpf_image *image, FILE *out);

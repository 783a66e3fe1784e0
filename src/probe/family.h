/*
 * The processes that one pid's probes cover: with -x follow, it and its descendants.
 *
 * An ordinary uprobe of one process belongs to its first thread. It misses children, and the kernel
 * plants no more breakpoints for it once that thread has exited. So the uprobes of a followed or
 * leaderless process are attached in one of two other ways.
 */
#pragma once

#include "abi/family.h"
#include "probe/user_object.h"

struct uprobe_place;

enum family_method {
	FAMILY_UNDECIDED,
	FAMILY_INHERITS, /* each thread has a perf event, which a fork copies: inherited_uprobe.c */
	FAMILY_FILTERS,  /* every process takes the trap, and the program ignores strangers */
	FAMILY_REFUSED,
};

/* A file with ordinary uprobes of the root. */
struct unfollowed_file {
	const struct user_object *object;
	bool has_breakpoints; /* it was mapped and probed while the first thread lived */
};

struct family {
	struct catalog *catalog;
	pid_t root; /* the target, or else the first process that a probe names */
	enum family_method method;
	const char *shortfall; /* why some probes do not cover what they should, or NULL */
	bool is_leaderless;    /* the root */
	bool is_in_use;        /* by some site */
	bool has_listed_relatives, has_warned_of_traps;
	size_t sites;
	pid_list strangers; /* other processes that probes name */
	VEC(struct unfollowed_file) unfollowed;
	VEC(struct family_mechanism) mechanisms;
	struct family_map *map; /* NULL until family_share() */
};

NEVER_NULL struct family *family_of(struct catalog *catalog);

/* Whether the probes of this pid cover its descendants. */
bool family_follows(struct catalog *catalog, pid_t pid);

/* Whether some probe of the target, now or to come, misses its children. */
bool family_leaves_out_children(struct catalog *catalog);

/* Changes a uprobe's place and its site's mechanism, if its process needs that. */
void family_adopt(struct catalog *catalog, struct uprobe_place *place, struct site *site);

/* Maps the BPF map, once its programs are attached, and enters the members that it lacks. */
MUST_USE struct error *family_share(struct family *family, int map_fd);

/* Needs the map. */
bool family_has(const struct family *family, pid_t pid);

/* Appends the members that exist. */
void family_list(const struct family *family, struct arena *arena, pid_list *pids);

/* Call after each change of the root's code or probes. False if it has become leaderless. */
bool family_note_breakpoints(struct family *family);

/* Notes that the root has become leaderless. False, with a `shortfall`, if nothing can be done. */
bool family_outlive_leader(struct family *family);

/*
 * After that, takes away the ordinary uprobes that can no longer fire,
 * so that user_objects_renew() replaces them. Returns whether calls may have been missed.
 */
bool family_drop_dead_probes(struct family *family);

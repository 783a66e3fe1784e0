/*
 * Stacks with weights, and the forms in which they are written. A sample is a stack of names. Its
 * parts differ in what no name shows, which is labels and addresses; pprof and JSON keep them.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/map.h"
#include "base/text.h"
#include "symbolize/frame_mapping.h"

#define PROFILE_DEPTH_LIMIT 16384 /* of a stack in a saved profile */
#define PROFILE_WOKE_EARLY "[woke before its stack was read]"

/* Of a comparison. */
enum profile_side {
	SIDE_BEFORE,
	SIDE_AFTER,
	SIDE_COUNT,
};

/* Saved profiles hold these numbers. */
enum profile_frame_kind {
	PROFILE_PROCESS, /* the root of each stack of `dowse profile` */
	PROFILE_USER,
	PROFILE_JIT,
	PROFILE_SCRIPT,
	PROFILE_KERNEL,
	PROFILE_NOTE, /* why a stack is incomplete */
	PROFILE_KEY,  /* one of an aggregation's other keys */
};

/* One for each function, or with srclines for each line. Its text is printable UTF-8. */
struct profile_frame {
	enum profile_frame_kind kind;
	const char *function;
	const char *module, *file; /* "" if unknown */
	unsigned line;
	size_t index; /* from 0, in order of first appearance */
};

/* Says whose a sample is: a pid, say, or a cgroup. */
struct profile_label {
	const char *key;
	const char *string; /* NULL for a number */
	int64_t number;
};

/* See struct frame_mapping. */
struct profile_mapping {
	enum mapping_layout layout;
	const char *path, *build_id; /* "" if unknown */
	uint64_t start, limit, offset;
	size_t index;
};

/* A place in code, with its function and those that were inlined there. */
struct profile_location {
	const struct profile_frame *const *frames; /* outermost first; at least one */
	size_t count;
	const struct profile_mapping *mapping; /* may be NULL */
	uint64_t address;                      /* 0 unless the mapping has a layout */
	uint64_t function_start;               /* 0 unless that is all that is known of it */
	size_t index;
};

struct profile_part {
	const struct profile_location *const *locations; /* outermost first; at least one */
	size_t location_count;
	const struct profile_label *const *labels;
	size_t label_count;
	uint64_t weight;
	const struct profile_part *next; /* of the same sample */
};

struct profile_sample {
	const struct profile_frame *const *frames; /* outermost first */
	size_t count;
	uint64_t weight;
	const struct profile_part *parts;
	uint64_t compared[SIDE_COUNT]; /* its weights in the sides of a comparison */
};

struct profile {
	const char *title;
	bool is_off_cpu;    /* weights are nanoseconds, and not numbers of samples */
	const char *summed; /* if not NULL, weights are the values of this aggregation */
	const char *unit;   /* of what is summed, if that is not a plain count */
	uint64_t period;    /* of sampling, in nanoseconds */
	uint64_t start;     /* nanoseconds since 1970 */
	uint64_t duration;  /* nanoseconds */
	uint64_t total;     /* of the weights */
	bool is_folded;     /* it was read from folded stacks, which tell none of the above */
	const struct comparison *comparison; /* if it merges the sides of one */

	/* Each to its struct profile_*, in order of first appearance. */
	struct map frames, labels, mappings, locations, parts, samples;
	struct arena arena;
};

void profile_free(struct profile *profile);

/* A copy that is safe to show, and lasts as long as the profile. */
const char *profile_printable(struct profile *profile, const char *raw);
void profile_set_title(struct profile *profile, const char *title);

/*
 * Each of these four gives the one that is like `wanted`, and copies what it needs. Strings may
 * hold any bytes. A frame's `module` and `file` may be NULL.
 */
const struct profile_frame *profile_frame(struct profile *profile, struct profile_frame wanted);
const struct profile_label *profile_label(struct profile *profile, struct profile_label wanted);
const struct profile_mapping *profile_mapping(struct profile *profile,
					      struct profile_mapping wanted);
const struct profile_location *profile_location(struct profile *profile,
						struct profile_location wanted);

/* The location of a frame that has no address. */
const struct profile_location *profile_location_of(struct profile *profile,
						   struct profile_frame frame);

/* Copies what it needs. Returns the sample that the part now counts in. */
struct profile_sample *profile_add(struct profile *profile, struct profile_part part);

/* What stands for a function with no name: "[FILE 0xSTART]", or "[FILE]" if `start` is 0. */
char *profile_placeholder(const char *file, uint64_t start);

/* A placeholder for a missing name is in brackets. */
static inline bool profile_frame_has_name(const struct profile_frame *frame)
{
	return frame->function[0] != '[';
}

/* Whether it is "[FILE]", which stands for any of the file's functions. */
static inline bool profile_frame_is_whole_file(const struct profile_frame *frame)
{
	return !profile_frame_has_name(frame) && !strstr(frame->function, " 0x");
}

/* "1,204 samples" or "3.21 s" */
void profile_put_weight(const struct profile *profile, uint64_t weight, struct text *out);

/* "1,204 samples in 3.00 s" */
void profile_put_total(const struct profile *profile, struct text *out);

/* Orders frames by what is shown of them, so that the lines of one function are equal. */
int profile_compare_frames(const struct profile_frame *a, const struct profile_frame *b);

int profile_compare_samples(const struct profile_sample *a, const struct profile_sample *b);

/* The samples in order of their stacks, for the caller to free. */
const struct profile_sample **profile_sorted(const struct profile *profile);

struct hot_function {
	const struct profile_frame *frame;
	uint64_t self, total;
	const struct profile_sample *counted_in; /* so that recursion counts once */
};

/* The frame whose own time a sample is. */
const struct profile_frame *profile_charged_frame(const struct profile *profile,
						  const struct profile_sample *sample);

/* One for each frame, by its index, for the caller to free. A function's first frame has its sums.
 */
struct hot_function *profile_measure(const struct profile *profile,
				     uint64_t (*weigh)(const struct profile_sample *));

/* The hottest functions, as a table. */
void profile_write_top(const struct profile *profile, size_t limit, struct text *out);

/* The words that JSON has for a kind of frame, and for what the weights count. */
const char *profile_kind_name(enum profile_frame_kind kind);
const char *profile_unit_name(const struct profile *profile);

/* The members of a frame's object. */
void profile_frame_members(struct json *json, const struct profile_frame *frame);

/* A sample's `frames`, innermost first. */
void profile_frames_member(struct json *json, const struct profile_sample *sample);

/* The members by which a frame can be named elsewhere. */
void profile_address_members(struct json *json, enum mapping_layout layout, const char *build_id,
			     uint64_t address);

/* profile_write_json(), for another command. */
void profile_write_json_of(const char *command, const struct profile *profile, struct text *out);

/* Fills in a zeroed profile, and overwrites the text. */
MUST_USE struct error *profile_read_folded(char *text, struct profile *profile);

typedef void profile_writer(const struct profile *profile, struct text *out);
profile_writer profile_write_json, profile_write_folded, profile_write_svg, profile_write_html,
	profile_write_pprof;

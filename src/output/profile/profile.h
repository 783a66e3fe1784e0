/* Stacks with weights, and the forms in which they are written. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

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

struct profile_sample {
	const struct profile_frame *const *frames; /* outermost first */
	size_t count;
	uint64_t weight;
};

/* Says whose a sample is: a pid, say, or a cgroup. */
struct profile_label {
	const char *key;
	const char *string; /* NULL for a number */
	int64_t number;
};

/* The part of a sample that has one set of labels. Only pprof keeps the parts apart. */
struct profile_part {
	const struct profile_sample *sample;
	const struct profile_label *const *labels;
	size_t label_count;
	uint64_t weight;
};

struct profile {
	const char *title;
	bool is_off_cpu;    /* weights are nanoseconds, and not numbers of samples */
	const char *summed; /* if not NULL, weights are the values of this aggregation */
	uint64_t period;    /* of sampling, in nanoseconds */
	uint64_t start;     /* nanoseconds since 1970 */
	uint64_t duration;  /* nanoseconds */
	uint64_t total;     /* of the weights */
	struct map frames;  /* to struct profile_frame */
	struct map samples; /* to struct profile_sample */
	struct map labels;  /* to struct profile_label */
	struct map parts;   /* to struct profile_part */
	struct arena arena;
};

void profile_free(struct profile *profile);

void profile_set_title(struct profile *profile, const char *title);

/* The one frame like this. Its strings may hold any bytes, and `module` and `file` may be NULL. */
const struct profile_frame *profile_frame(struct profile *profile, struct profile_frame wanted);

/* The one label like this. Its strings may hold any bytes. */
const struct profile_label *profile_label(struct profile *profile, struct profile_label wanted);

/* Adds the weight of `part` to the sample with these frames, and copies what it needs. */
void profile_add(struct profile *profile, const struct profile_frame *const *frames, size_t count,
		 struct profile_part part);

/* A placeholder for a missing name is in brackets. */
static inline bool profile_frame_has_name(const struct profile_frame *frame)
{
	return frame->function[0] != '[';
}

/* "1,204 samples" or "3.21 s" */
void profile_put_weight(const struct profile *profile, uint64_t weight, struct text *out);

/* Orders frames by what is shown of them, so that the lines of one function are equal. */
int profile_compare_frames(const struct profile_frame *a, const struct profile_frame *b);

/* The samples in order of their stacks, for the caller to free. */
const struct profile_sample **profile_sorted(const struct profile *profile);

/* The hottest functions, as a table. */
void profile_write_top(const struct profile *profile, size_t limit, struct text *out);

typedef void profile_writer(const struct profile *profile, struct text *out);
profile_writer profile_write_json, profile_write_folded, profile_write_svg, profile_write_html,
	profile_write_pprof;

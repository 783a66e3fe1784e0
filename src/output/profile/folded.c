/* Folded stacks: a line for each, outermost frame first, and then its weight. */
#include <inttypes.h>

#include "output/profile/profile.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TOTAL_LIMIT (INT64_MAX / 1000) /* so that microseconds can become nanoseconds */

enum {
	/* Each takes two bytes in a file, and far more in memory. */
	STACKED_FRAME_LIMIT = 64 << 20,
	DISTINCT_LIMIT = 4 << 20,
};

/* As other tools have it. */
static const char *const suffixes[PROFILE_KEY + 1] = {
	[PROFILE_KERNEL] = "_[k]", [PROFILE_JIT] = "_[j]"
};

static void put_frame(struct text *out, const struct profile_frame *frame)
{
	for (const char *at = frame->function; *at; at++)
		text_putc(out, *at == ';' ? ':' : *at);
	text_puts(out, suffixes[frame->kind] ?: "");
}

void profile_write_folded(const struct profile *profile, struct text *out)
{
	AUTO_FREE const struct profile_sample **samples = profile_sorted(profile);
	uint64_t weight = 0;

	for (const struct profile_sample **sample = samples; *sample; sample++) {
		weight += (*sample)->weight;
		if (sample[1] && !profile_compare_samples(*sample, sample[1]))
			continue;
		for (size_t i = 0; i < (*sample)->count; i++) {
			text_puts(out, i ? ";" : "");
			put_frame(out, (*sample)->frames[i]);
		}
		text_printf(out, " %" PRIu64 "\n",
			    profile->is_off_cpu ? (weight + 500) / 1000 : weight);
		weight = 0;
	}
}

/* Takes the suffix off the name. */
static enum profile_frame_kind take_kind(char *name)
{
	size_t length = strlen(name);

	for (enum profile_frame_kind kind = 0; kind < ARRAY_SIZE(suffixes); kind++) {
		size_t suffix = suffixes[kind] ? strlen(suffixes[kind]) : length;

		if (suffix < length && !strcmp(name + length - suffix, suffixes[kind])) {
			name[length - suffix] = 0;
			return kind;
		}
	}
	return PROFILE_USER;
}

static void trim_end(char *line)
{
	for (size_t length = strlen(line); length && strchr(" \t\r", line[length - 1]);)
		line[--length] = 0;
}

/* Takes the weight off the line. */
static struct error *take_weight(char *line, uint64_t *weight)
{
	char *digits = line + strlen(line);

	while (digits > line && digits[-1] >= '0' && digits[-1] <= '9')
		digits--;
	if (!*digits || digits == line || !strchr(" \t", digits[-1]))
		return error_new("a folded stack ends in a space and a whole number");
	*weight = strtoull(digits, NULL, 10);
	*digits = 0;
	trim_end(line);
	return NULL;
}

static struct error *read_line(struct profile *profile, char *line, size_t *stacked)
{
	AUTO_VEC VEC(const struct profile_location *) stack = { 0 };
	uint64_t weight = 0;

	TRY(take_weight(line, &weight));
	if (weight > TOTAL_LIMIT - profile->total)
		return error_new("the weights add up to more than %" PRId64, TOTAL_LIMIT);
	for (char *name; weight && (name = strsep(&line, ";"));) {
		enum profile_frame_kind kind = take_kind(name);

		if (stack.count == PROFILE_DEPTH_LIMIT)
			return error_new("the stack has more than 16,384 frames");
		vec_push(&stack,
			 profile_location_of(profile, (struct profile_frame){ kind, name }));
	}
	*stacked += stack.count;
	if (*stacked > STACKED_FRAME_LIMIT ||
	    profile->frames.entries.count + profile->samples.entries.count > DISTINCT_LIMIT)
		return error_new("the file has more than 4,194,304 functions and stacks, or "
				 "67,108,864 frames");
	if (weight)
		profile_add(profile,
			    (struct profile_part){ stack.items, stack.count, .weight = weight });
	return NULL;
}

/* A thread's name may start like a comment, but frames follow it. */
static bool is_comment(const char *line)
{
	return *line == '#' && !strchr(line, ';');
}

struct error *profile_read_folded(char *text, struct profile *profile)
{
	size_t number = 1, stacked = 0;

	profile->is_folded = true;
	if (string_starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	for (char *line; (line = strsep(&text, "\n")); number++) {
		trim_end(line);
		if (*line && !is_comment(line))
			TRY(error_wrap(read_line(profile, line, &stacked), "line %zu", number));
	}
	return NULL;
}

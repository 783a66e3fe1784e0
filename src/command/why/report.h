/* The report on a function: its failures, counted by what decided them. */
#pragma once

#include "command/why/chain.h"

struct why_report {
	struct map groups;
	struct arena arena;
	uint64_t failures;
};

struct recorded_stack {
	const struct type *type;
	const void *bytes;
	size_t size;
	bool starts_inside; /* its first frame is the function's own */
	size_t shown;       /* how many callers to print */
};

void report_add(struct why_report *report, const struct traced_function *traced,
		const struct chain *chain, const struct recorded_stack *callers);
void report_print(struct why_report *report, const struct why_settings *settings,
		  struct names *names);
void report_print_json(struct why_report *report, struct names *names);

/* Leaves it empty. */
void report_free(struct why_report *report);

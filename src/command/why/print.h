/* How `dowse why` puts the parts of a verdict into words. */
#pragma once

#include "command/why/plan.h"

/* "-EINVAL", "0", or "an error" for any. */
void why_print_value(struct text *out, const struct why_settings *settings, int64_t value);
void why_print_wanted(struct text *out, const struct why_settings *settings);

/* What a call showed beyond its path. */
struct call_details {
	const char *callee;  /* the target of an indirect call, or NULL */
	uint32_t candidates; /* among the tests that are merged into the deciding one */
};

/* Lines that start with "decided at". */
void why_print_cause(struct text *out, const struct why_plan *plan,
		     const struct traced_function *traced, const struct return_cause *cause,
		     const struct call_details *details);

/* Its line is 0 without debug information. */
struct source_frame why_cause_position(const struct traced_function *traced,
				       const struct return_cause *cause, uint32_t candidates);
struct source_frame why_insn_position(const struct insn_ref *insn);

/* "drv.c:212 (f+0x268, jne taken): if (len)", and a newline. */
void why_print_test(struct text *out, const struct why_plan *plan,
		    const struct traced_function *traced, const struct return_cause *cause);

/* The same for any instruction, with lines for the functions that it was inlined into. */
void why_print_insn(struct text *out, const struct why_plan *plan, const struct insn_ref *insn);

/* `seen` is an indirect call's target, or NULL. */
void why_print_callee(struct text *out, const struct insn_ref *call, const char *seen);

void why_print_path(struct text *out, const struct traced_function *traced,
		    const struct branch_edge *events, size_t count);

/* For print_plan.c. */
void print_place(struct text *out, const struct why_plan *plan, const struct insn_ref *insn,
		 enum direction direction, const struct inline_stack *inlines);
void print_other_candidates(struct text *out, const struct why_plan *plan,
			    const struct merged_tests *merged, uint32_t others,
			    struct source_frame frame);

/* print_plan.c, for --static: each outcome with its tests, and a probe for each. */
void why_print_plan(struct text *out, const struct why_plan *plan);
void why_print_plan_json(const struct why_plan *plan);

/*
 * The way that an error took, from where it was seen down to where it was made. A chain is built
 * from one trail. It requests each probe that it would have needed to go further, so the next
 * trail of the same failure gives a longer one.
 */
#pragma once

#include "command/why/verdict.h"

enum level_kind {
	LEVEL_TEST,  /* the function decided on an error of its own */
	LEVEL_CALL,  /* it took a callee's */
	LEVEL_LOAD,  /* it took one from memory, or from its caller */
	LEVEL_STORE, /* it put one there */
	LEVEL_SET,   /* it made the error, which it did not return at once */
	LEVEL_OPEN,  /* no one instruction can be named */
};

struct chain_level {
	enum level_kind kind;
	struct insn_ref insn;
	int64_t value;
	struct source_frame position;
	const char *decision, *values; /* lines, and one line without its newline */
	bool is_unprobed;              /* the kernel allows no probe in the function */
	bool is_inferred;              /* from the returns in bulk, and may be wrong */
};

struct chain {
	VEC(struct chain_level) levels;
	bool is_unfinished; /* it will be longer or surer once the failure has recurred */
	struct arena arena;
};

void chain_free(struct chain *chain);

/* Where the search goes next. */
struct chain_step {
	enum {
		STEP_END,
		STEP_RETURN,      /* insn.function returned the value */
		STEP_DEFINITIONS, /* one of the `registers` held it before the instruction */
		STEP_LOAD,        /* the instruction loaded it */
	} kind;
	struct insn_ref insn;
	int64_t value; /* its sign may have been turned on the way */
	size_t before; /* all that led to it is earlier in the trail than this index */
	unsigned depth;
	uint32_t registers;
	const struct cfg_node *call;    /* of STEP_RETURN: the one that it returned to, or NULL */
	struct traced_function *traced; /* set while a STEP_RETURN is taken */
};

struct chain_builder {
	struct why_plan *plan;
	struct verdict_cache *verdicts;
	const struct trails *trails;
	const struct trail *trail;
	struct chain *chain;
};

void chain_build(struct chain_builder *builder, struct chain_step first);

/* The rest is for the builder's own files. */

/* Requests the probes if need be. Returns whether they were there for the whole trail. */
bool chain_require(struct chain_builder *builder, struct arming *arming);

/* Copies its text. */
void chain_add(struct chain_builder *builder, struct chain_level level, struct text *decision);

/* Adds lines to the last level. */
PRINTF_LIKE(2, 3) void chain_remark(struct chain_builder *builder, const char *format, ...);

/* Ends the chain at a callee that is unknown, or deeper than --depth. */
struct chain_step chain_descend(const struct chain_builder *builder, struct chain_step from,
				const struct code_function *callee);

const struct code_function *chain_function_at(const struct chain_builder *builder,
					      uint64_t address);

/* dataflow.c: steps that follow a value through registers and memory. */
struct chain_step follow_definitions(struct chain_builder *builder, struct chain_step step);
struct chain_step follow_load(struct chain_builder *builder, struct chain_step step);

/* For a callee that did not return the value that its caller took from it. */
struct chain_step follow_pointer_result(struct chain_builder *builder, struct chain_step step);

/* inference.c: the causes of a return that no watch saw. */
struct inference {
	return_cause_list causes;           /* on the heap */
	const struct code_function *callee; /* that the one cause is known to have called */
	bool is_seen;                       /* the causes are those that fit its calls */
	bool is_inferred;
};

void infer_causes(struct chain_builder *builder, struct chain_step *step,
		  struct inference *inference);

/* The last return in bulk with the step's value that came back to a call; or NULL. */
const struct trail_entry *bulk_return_to(const struct chain_builder *builder,
					 const struct chain_step *step,
					 const struct cfg_node *call);

/* The last return in bulk with the step's value, from whatever function; or NULL. */
const struct trail_entry *bulk_return_before(const struct chain_builder *builder,
					     const struct chain_step *step);

static inline size_t chain_index(const struct chain_builder *builder,
				 const struct trail_entry *entry)
{
	return entry - builder->trail->entries.items;
}

/* Which instructions the last two fields of a kinst or pid probe description mean. */
#pragma once

#include "flow/scope.h"

enum selection_kind {
	SELECTION_INSTRUCTION, /* one instruction, named by its offset */
	SELECTION_ENTRY,
	SELECTION_RETURN, /* returns and tail calls */
	SELECTION_LINE,
};

/* What makes one probe. */
struct selection {
	enum selection_kind kind;
	const char *function, *name;
	insn_ref_list insns;
};

struct selector {
	/* The caller's to set. */
	const char *function; /* a name or a glob */
	const char *name;
	unsigned base;       /* of offsets without 0x, and of the names that probes get: 10 or 16 */
	size_t limit;        /* it stops once it has selected more instructions than this */
	bool search_inlined; /* instead of the symbols; slow */

	VEC(struct selection) selections; /* on the heap */
	VEC(struct insn_ref) skipped;     /* on the heap; they have a hazard */
	size_t insn_count;
	bool found_function;
};

/* Whether a probe's name is in the syntax below. It opens nothing. */
bool selector_accepts(const char *name, unsigned base);

/* Offers the names that are words. */
void selector_offer_names(struct suggestion *near);

/*
 * Adds what the module has. A name is one of:
 *
 *	"", or a glob	every instruction whose offset fits
 *	OFFSET		an error unless it is a safe boundary, or the function is a glob
 *	OFFSET-OFFSET	those that start in this range, both ends included
 *	entry, return
 *	branches, calls
 *	line-N, FILE-N	a line of the function's own file, or of one that was inlined into it
 */
MUST_USE struct error *selector_search(struct selector *selector, struct code_module *module);
void selector_free(struct selector *selector);

/* "function+0x1c", in the module's arena. */
const char *insn_ref_name(const struct insn_ref *insn);

/* Where a probe sees the function begin. It must have an instruction. */
struct insn_ref function_entry_insn(const struct code_function *function);

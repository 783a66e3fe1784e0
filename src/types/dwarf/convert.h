/*
 * DWARF to BTF.
 *
 * A program repeats its types in every unit, so the converter deduplicates as it reads:
 *
 *   translate.c  turns one unit into nodes, which a thread keeps once each. A node refers to a
 *                named struct, union or enum only by that name, its "tag". So nodes have no cycles,
 *                and it does not matter to them whether the unit knows the definition.
 *   graph.c      joins the threads' nodes and binds tags. Where one tag has several definitions,
 *                the types that lead to it are split, until each refers to just one.
 *   emit.c       numbers the types in the order of the units, so threads leave no trace.
 */
#pragma once

#include <bpf/btf.h>

#include "elf/elf_file.h"

enum variables {
	VARIABLES_NONE,
	VARIABLES_PER_CPU,
	VARIABLES_ALL,
};

/* What a conversion can leave out. */
enum omission {
	OMIT_UNIT,
	OMIT_TYPE,
	OMIT_MEMBER,
	OMIT_BASE,
	OMIT_OPAQUE,
	OMIT_UNTYPED_FUNCTION,
	OMIT_CLONE, /* from here on they are routine in optimised code */
	OMIT_DUPLICATE_NAME,
	OMIT_ALIAS,
	OMISSION_KINDS,
	OMIT_FIRST_ROUTINE = OMIT_CLONE,
};

struct omissions {
	uint64_t counts[OMISSION_KINDS];
};

struct convert_options {
	unsigned threads; /* 0 for one on each processor */
	enum variables variables;
	bool functions;
	bool consistent_functions; /* leave out all functions of a name if their types differ */
	bool all_descriptions; /* of a linked name: also inlined, changed and assembly functions */
	bool kfunc_tags;
	bool alignments; /* as ALIGNMENT_TAG */
	bool bases; /* as INHERITED_TAG, and with bytes in place of a base that has no known members
		     */
	bool source_names; /* C++ names as they are, which is not valid BTF */
	bool no_floats, no_enum64, no_declaration_tags, no_type_tags; /* for old kernels */
	bool no_rust, no_cplusplus;
};

/* The error's code is ENODATA if the file has no DWARF. `omitted` is added to. */
MUST_USE struct error *dwarf_convert(struct elf_file *elf, const struct convert_options *options,
				     struct btf **btf, struct omissions *omitted);

/* Whether a symbol names a compiler's copy of a function, with other parameters or only a part. */
bool is_clone_name(const char *symbol);

/* Completes "skipped 3 ...". */
const char *omission_name(enum omission kind, uint64_t count);

/* Shared by the files that build an unwind table. */
#pragma once

#include "arch/frame_abi.h"
#include "base/map.h"
#include "unwind/table.h"

struct unwind_row {
	uint64_t offset;
	uint32_t rule;
};

/* A section or segment of code. */
struct code_range {
	const char *name; /* "" for a segment */
	uint64_t start, end;
	uint64_t offset;
};

struct unwind_builder {
	struct elf_file *file;
	const struct frame_abi *abi;
	const struct code_range *range; /* the one being covered */
	VEC(struct unwind_row) rows;
	struct map rules; /* to 1 + the rule's number */
	struct unwind_rule last_rule;
	uint64_t bare_offset, bare_size; /* as in struct unwind_table */

	/* These bound the time that a hostile file can take. */
	size_t expressions_left;
	size_t code_left; /* bytes to decode */
};

/* The rule holds from this address to that of the next call. */
void unwind_builder_add(struct unwind_builder *builder, uint64_t address,
			const struct unwind_rule *rule);

/* Adds rules for code that no FDE covers. */
void unwind_builder_cover_gap(struct unwind_builder *builder, uint64_t start, uint64_t end);

/* After all rows are added: gives a whole function one rule. False if there is no such function. */
bool unwind_builder_replace(struct unwind_builder *builder, const char *function,
			    const struct unwind_rule *rule);

void unwind_builder_correct_go(struct unwind_builder *builder);

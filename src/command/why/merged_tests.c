#include "command/why/merged_tests.h"

/* The mask of source tests that the line table attributes an instruction to. */
static uint32_t tests_at(const struct insn_ref *insn, const char *path,
			 const source_test_list *tests)
{
	struct source_frame frames[SOURCE_FRAMES_MAX];
	size_t count = code_module_source_at(insn->function->module,
					     insn->node->instruction.address, frames);
	uint32_t found = 0;

	for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
		for (size_t i = 0; frame->path && !strcmp(frame->path, path) && i < tests->count;
		     i++)
			found |= (uint32_t)(frame->line >= tests->items[i].line &&
					    frame->line <= tests->items[i].last_line)
				 << i;
	}
	return found;
}

static uint32_t tests_with_branches(const struct code_function *function, const char *path,
				    const source_test_list *tests)
{
	uint32_t found = 0;

	vec_for_each(node, &function->cfg->nodes) {
		if (instruction_is_branch(&node->instruction))
			found |= tests_at(&(struct insn_ref){ function, node }, path, tests);
	}
	return found;
}

void merged_tests_find(struct source_cache *sources, const struct insn_ref *test,
		       const struct inline_stack *inlines, struct merged_tests *merged)
{
	const struct source_frame *frame = &inlines->frames[inlines->chosen];
	source_test_list run = { 0 };
	size_t own = 0;

	*merged = (struct merged_tests){ .start = test->node };
	if (inlines->count)
		source_tests_around(sources, frame, &run);
	if (run.count < 2)
		return;
	while (run.items[own].last_line < frame->line)
		own++;

	uint32_t branching = tests_with_branches(test->function, frame->path, &run);

	merged->tests = run;
	merged->own = own;
	merged->is_stale = sources_file(sources, frame)->is_newer;
	for (size_t i = own; i-- && !(branching >> i & 1);)
		merged->orphans |= 1U << i;
	for (size_t i = own + 1; i < run.count && !(branching >> i & 1); i++)
		merged->orphans |= 1U << i;
	if (!merged->orphans)
		return;
	for (const struct cfg_node *node = test->node;
	     (node = cfg_node_before(test->function->cfg, node)) &&
	     node->instruction.control != CONTROL_CALL;) {
		if (tests_at(&(struct insn_ref){ test->function, node }, frame->path, &run))
			merged->start = node;
	}
}

/* The first test in `set` that is true; or else those that cannot be evaluated. */
static uint32_t candidates_among(const struct merged_tests *merged, uint32_t set, name_reader *read,
				 void *context)
{
	uint32_t unknown = 0;

	for (; set; set &= set - 1) {
		struct c_integer value = evaluate_condition(
			merged->tests.items[__builtin_ctz(set)].condition, read, context);

		if (value.is_known && value.bits)
			return set & -set;
		unknown |= value.is_known ? 0 : set & -set;
	}
	return unknown;
}

/* The nearest test on one side that holds, with none unknown on the way there; or 0. */
static uint32_t nearest_holding(const struct merged_tests *merged, int step, name_reader *read,
				void *context)
{
	for (size_t i = merged->own + step; i < merged->tests.count; i += step) {
		struct c_integer value =
			evaluate_condition(merged->tests.items[i].condition, read, context);

		if (!value.is_known || value.bits)
			return (uint32_t)value.is_known << i;
	}
	return 0;
}

/* If no own or orphan test is true, the branch may be part of a neighbour with two branches. */
uint32_t merged_tests_candidates(const struct merged_tests *merged, name_reader *read,
				 void *context)
{
	uint32_t own = 1U << merged->own;

	if (merged->is_stale)
		return own | merged->orphans;
	return candidates_among(merged, own | merged->orphans, read, context)
		       ?: nearest_holding(merged, -1, read, context)
		       ?: nearest_holding(merged, 1, read, context) ?: own;
}

size_t merged_tests_best_candidate(const struct merged_tests *merged, uint32_t candidates)
{
	return candidates >> merged->own & 1 ? merged->own : (size_t)__builtin_ctz(candidates);
}

#include "command/why/deciding_test.h"

static bool is_header(const char *path)
{
	const char *dot = strrchr(basename(path), '.');

	return !dot || dot[1] == 'h' || !strcmp(dot, ".tcc");
}

static bool has_frame_in(const struct source_frame *frames, size_t count, const char *function)
{
	for (size_t i = 0; function && i < count; i++) {
		if (frames[i].function && !strcmp(frames[i].function, function))
			return true;
	}
	return false;
}

/*
 * Chooses an inlined helper from a header only if the return value is also set inside it. A bool
 * helper only seems to set it: clang gives a constant the line of the previous instruction.
 */
void inline_stack_find(const struct insn_ref *insn, const struct outcome *outcome,
		       struct inline_stack *inlines)
{
	struct code_module *module = insn->function->module;
	struct source_frame made[SOURCE_FRAMES_MAX];
	size_t made_count =
		code_module_source_at(module, outcome->origin->instruction.address, made);

	inlines->count =
		code_module_source_at(module, insn->node->instruction.address, inlines->frames);
	for (inlines->chosen = 0; inlines->chosen + 1 < inlines->count; inlines->chosen++) {
		const struct source_frame *frame = &inlines->frames[inlines->chosen];

		if (frame->path && frame->line &&
		    (!is_header(frame->path) ||
		     (outcome->origin != insn->node &&
		      has_frame_in(made, made_count, frame->function) &&
		      frame_result_size(insn, inlines->chosen) != sizeof(bool))))
			break;
	}
	if (inlines->count && !inlines->frames[inlines->chosen].line)
		inlines->count = 0;
}

void inline_stack_of_insn(const struct insn_ref *insn, struct inline_stack *inlines)
{
	inline_stack_find(insn, &(struct outcome){ .origin = insn->node }, inlines);
}

const struct cfg_node *cfg_node_before(const struct cfg *cfg, const struct cfg_node *node)
{
	return node > cfg->nodes.items && !node->is_jumped_to && node[-1].next == node ? node - 1
										       : NULL;
}

const struct cfg_node *comparison_before(const struct cfg *cfg, const struct cfg_node *test)
{
	if (instruction_compares(&test->instruction))
		return test;

	const struct cfg_node *node =
		test->instruction.is_conditional ? cfg_node_before(cfg, test) : NULL;

	while (node && !node->instruction.sets_flags && node->instruction.control != CONTROL_CALL)
		node = cfg_node_before(cfg, node);
	return node && node->instruction.sets_flags ? node : NULL;
}

void inline_stack_of_test(const struct insn_ref *test, const struct outcome *outcome,
			  struct inline_stack *inlines)
{
	struct insn_ref comparison = { test->function,
				       comparison_before(test->function->cfg, test->node) };

	inline_stack_find(test, outcome, inlines);
	if (comparison.node && (!inlines->count || !inlines->frames[0].line ||
				test->node->instruction.operation == OPERATION_SELECT))
		inline_stack_find(&comparison, outcome, inlines);
}

const struct cfg_node *tested_call(const struct cfg *cfg, const struct cfg_node *test)
{
	const struct cfg_node *node = comparison_before(cfg, test);

	if (!node || node->instruction.left.kind != OPERAND_REGISTER)
		return NULL;
	for (int reg = node->instruction.left.reg; (node = cfg_node_before(cfg, node));) {
		const struct instruction *instruction = &node->instruction;
		bool is_copy = instruction->operation == OPERATION_MOVE ||
			       instruction->operation == OPERATION_EXTEND;

		if (instruction->control == CONTROL_CALL && reg == cfg->decoder->result_register &&
		    !node->keeps_result)
			return node;
		if (!(instruction->writes >> reg & 1))
			continue;
		if (!is_copy || instruction->left.kind != OPERAND_REGISTER)
			break;
		reg = instruction->left.reg;
	}
	return NULL;
}

static bool is_in_a_loop(const struct cfg *cfg, const struct cfg_node *start)
{
	AUTO_FREE bool *seen = xcalloc(cfg->nodes.count, sizeof(*seen));
	AUTO_VEC VEC(const struct cfg_node *) pending = { 0 };

	vec_push(&pending, start);
	while (pending.count) {
		const struct cfg_node *node = vec_pop(&pending);

		for (size_t i = 0; i <= node->jumps_to.count; i++) {
			const struct cfg_node *to = i ? node->jumps_to.items[i - 1] : node->next;

			if (to && !seen[cfg_node_index(cfg, to)])
				vec_push(&pending, to);
			if (to)
				seen[cfg_node_index(cfg, to)] = true;
		}
	}
	return seen[cfg_node_index(cfg, start)];
}

const struct cfg_node *test_before_clean_up(const struct cfg *cfg, const struct cfg_node *test)
{
	const struct cfg_node *node = test;
	unsigned calls = 0;

	while ((node = cfg_node_before(cfg, node)) && !instruction_is_branch(&node->instruction))
		calls += node->instruction.control == CONTROL_CALL;
	return calls > 1 && !tested_call(cfg, test) && is_in_a_loop(cfg, test) ? node : NULL;
}

#include "command/why/print.h"

#include <inttypes.h>

#include "flow/select.h"

enum {
	MAX_SHOWN_BRANCHES = 64
};

void why_print_value(struct text *out, const struct why_settings *settings, int64_t value)
{
	const char *name = is_error_value(value) ? errno_name((int)-value) : NULL;

	if (name && value != settings->plain)
		text_printf(out, "-%s", name);
	else
		text_printf(out, "%" PRId64, value);
}

void why_print_wanted(struct text *out, const struct why_settings *settings)
{
	if (settings->wanted.low == settings->wanted.high)
		why_print_value(out, settings, settings->wanted.low);
	else
		text_puts(out, "an error");
}

static bool is_move(const struct cfg_node *node)
{
	const struct instruction *instruction = &node->instruction;

	return instruction->operation == OPERATION_SELECT &&
	       (instruction->left.kind != OPERAND_CONSTANT ||
		instruction->right.kind != OPERAND_CONSTANT);
}

/* "jne taken", "cmovb not moved", or a whole instruction. */
static void print_branch(struct text *out, const struct insn_ref *insn, enum direction direction)
{
	if (direction == DIRECTION_ANY) {
		describe_instruction(out, insn);
		return;
	}
	describe_mnemonic(out, insn);
	if (insn->node->instruction.operation == OPERATION_SELECT && !is_move(insn->node))
		text_puts(out, direction == DIRECTION_TAKEN ? " true" : " false");
	else
		text_printf(out, " %s%s", direction == DIRECTION_TAKEN ? "" : "not ",
			    is_move(insn->node) ? "moved" : "taken");
}

static void print_line(struct text *out, const struct why_plan *plan,
		       const struct source_frame *frame)
{
	const char *line = sources_line(plan->sources, frame);

	text_printf(out, "%s%s\n", line ? ": " : "", line ?: "");
}

/* "drv.c:212 (f+0x268, jne taken): if (len)", or without a line "f+0x268 (jne taken): test ...". */
void print_place(struct text *out, const struct why_plan *plan, const struct insn_ref *insn,
		 enum direction direction, const struct inline_stack *inlines)
{
	const struct cfg_node *comparison = comparison_before(insn->function->cfg, insn->node);

	if (inlines->count) {
		describe_position(out, &inlines->frames[inlines->chosen]);
		text_printf(out, " (%s, ", insn_ref_name(insn));
	} else {
		text_printf(out, "%s (", insn_ref_name(insn));
	}
	print_branch(out, insn, direction);
	text_putc(out, ')');
	if (inlines->count && sources_line(plan->sources, &inlines->frames[inlines->chosen])) {
		print_line(out, plan, &inlines->frames[inlines->chosen]);
		return;
	}
	if (comparison) {
		text_puts(out, ": ");
		describe_instruction(out, &(struct insn_ref){ insn->function, comparison });
	}
	if (comparison && comparison != insn->node) {
		text_puts(out, "; ");
		describe_instruction(out, insn);
	}
	text_putc(out, '\n');
}

static void print_function(struct text *out, const char *name)
{
	AUTO_FREE char *plain = name ? demangle(name, false) : NULL;

	text_puts(out, plain ?: name ?: "?");
}

/* Among nested helpers, the outermost that has an `if` there; or else the outermost. */
static const struct source_frame *telling_helper(const struct why_plan *plan,
						 const struct inline_stack *inlines)
{
	for (size_t i = inlines->chosen; i--;) {
		if (!strncmp(sources_line(plan->sources, &inlines->frames[i]) ?: "", "if (",
			     strlen("if (")))
			return &inlines->frames[i];
	}
	return &inlines->frames[inlines->chosen - 1];
}

static void print_inlining(struct text *out, const struct why_plan *plan,
			   const struct inline_stack *inlines)
{
	const struct source_frame *frames = inlines->frames;
	const struct source_frame *helper =
		inlines->count && inlines->chosen ? telling_helper(plan, inlines) : NULL;

	if (helper && helper->line) {
		text_puts(out, "  inside ");
		print_function(out, helper->function);
		text_puts(out, " at ");
		describe_position(out, helper);
		print_line(out, plan, helper);
	}
	for (size_t i = inlines->chosen + 1; i < inlines->count; i++) {
		text_puts(out, "  in ");
		print_function(out, frames[i - 1].function);
		text_puts(out, ", inlined at ");
		describe_position(out, &frames[i]);
		text_putc(out, '\n');
	}
}

void why_print_callee(struct text *out, const struct insn_ref *call, const char *seen)
{
	const struct instruction *instruction = &call->node->instruction;

	if (instruction->is_system_call)
		text_puts(out, "a system call");
	else if (call->node->target_name)
		print_function(out, call->node->target_name);
	else if (instruction->is_indirect)
		text_printf(out, "%s%san indirect call", seen ?: "", seen ? ", through " : "");
	else
		code_address_print(call->function->module, instruction->target, out);
}

void why_print_insn(struct text *out, const struct why_plan *plan, const struct insn_ref *insn)
{
	struct inline_stack inlines;

	inline_stack_of_insn(insn, &inlines);
	print_place(out, plan, insn, DIRECTION_ANY, &inlines);
	print_inlining(out, plan, &inlines);
}

static void print_call(struct text *out, const struct why_plan *plan,
		       const struct traced_function *traced, const struct outcome *outcome,
		       const char *seen)
{
	struct insn_ref call = { traced->function, outcome->origin };
	const struct code_function *callee = inspected_program_callee(plan->inspected, &call);

	why_print_insn(out, plan, &call);
	text_puts(out, "the value came from ");
	why_print_callee(out, &call, seen);
	if (callee &&
	    depth_of_callee(traced->function, traced->depth, callee) > plan->settings->depth)
		text_printf(out, "; --depth %u follows it", traced->depth + 1);
	text_putc(out, '\n');
}

static void print_origin(struct text *out, const struct why_plan *plan,
			 const struct traced_function *traced, const struct outcome *outcome)
{
	struct insn_ref origin = { traced->function, outcome->origin };
	struct inline_stack inlines;

	if (outcome->kind == OUTCOME_ARGUMENT) {
		text_puts(out, "the value came from the caller\n");
	} else if (outcome->kind != OUTCOME_CONSTANT) {
		text_printf(out, "the value was %s at ",
			    outcome->kind == OUTCOME_LOAD ? "loaded" : "computed");
		inline_stack_find(&origin, outcome, &inlines);
		print_place(out, plan, &origin, DIRECTION_ANY, &inlines);
	}
}

void print_other_candidates(struct text *out, const struct why_plan *plan,
			    const struct merged_tests *merged, uint32_t others,
			    struct source_frame frame)
{
	for (size_t i = 0; i < merged->tests.count; i++) {
		if (!(others >> i & 1))
			continue;
		frame.line = merged->tests.items[i].line;
		text_puts(out, "  or, since the compiler merged them, at ");
		describe_position(out, &frame);
		print_line(out, plan, &frame);
	}
}

static const struct merged_tests *merged_at(const struct traced_function *traced,
					    const struct return_cause *cause, uint32_t candidates)
{
	return candidates ? &traced_watch(traced, cause->test)->merged : NULL;
}

static void find_test_inlines(const struct traced_function *traced,
			      const struct return_cause *cause, uint32_t candidates,
			      struct inline_stack *inlines)
{
	const struct merged_tests *merged = merged_at(traced, cause, candidates);

	inline_stack_of_test(&(struct insn_ref){ traced->function, cause->test.node },
			     cause->outcome, inlines);
	if (merged)
		inlines->frames[inlines->chosen].line =
			merged->tests.items[merged_tests_best_candidate(merged, candidates)].line;
}

static struct source_frame chosen_frame(const struct inline_stack *inlines)
{
	return inlines->count ? inlines->frames[inlines->chosen] : (struct source_frame){ 0 };
}

struct source_frame why_insn_position(const struct insn_ref *insn)
{
	struct inline_stack inlines;

	inline_stack_of_insn(insn, &inlines);
	return chosen_frame(&inlines);
}

struct source_frame why_cause_position(const struct traced_function *traced,
				       const struct return_cause *cause, uint32_t candidates)
{
	struct inline_stack inlines;

	if (!cause_is_a_test(cause))
		return why_insn_position(
			&(struct insn_ref){ traced->function, cause->outcome->origin });
	find_test_inlines(traced, cause, candidates, &inlines);
	return chosen_frame(&inlines);
}

void why_print_test(struct text *out, const struct why_plan *plan,
		    const struct traced_function *traced, const struct return_cause *cause)
{
	struct inline_stack inlines;

	find_test_inlines(traced, cause, 0, &inlines);
	print_place(out, plan, &(struct insn_ref){ traced->function, cause->test.node },
		    cause->test.direction, &inlines);
}

/* The line table names one of the merged tests. Only the source tells that another one held. */
static void print_merging(struct text *out, const struct why_plan *plan,
			  const struct merged_tests *merged, uint32_t candidates,
			  struct source_frame frame)
{
	size_t prime = merged_tests_best_candidate(merged, candidates);

	if (candidates != 1U << prime)
		print_other_candidates(out, plan, merged, candidates & ~(1U << prime), frame);
	else if (merged->orphans || prime != merged->own)
		text_puts(out, "  inferred from the source, since the compiler merged this test "
			       "with its neighbours\n");
}

static void print_test(struct text *out, const struct why_plan *plan,
		       const struct traced_function *traced, const struct return_cause *cause,
		       uint32_t candidates)
{
	const struct insn_ref *test = &(struct insn_ref){ traced->function, cause->test.node };
	const struct cfg_node *call = tested_call(test->function->cfg, test->node);
	struct inline_stack inlines;

	find_test_inlines(traced, cause, candidates, &inlines);
	print_place(out, plan, test, cause->test.direction, &inlines);
	if (candidates)
		print_merging(out, plan, merged_at(traced, cause, candidates), candidates,
			      inlines.frames[inlines.chosen]);
	print_inlining(out, plan, &inlines);

	struct insn_ref earlier = {
		test->function,
		inlines.count ? NULL : test_before_clean_up(test->function->cfg, test->node)
	};

	if (earlier.node) {
		text_puts(out, "  if that is clean-up before a retry, the test was ");
		print_place(out, plan, &earlier, DIRECTION_NOT_TAKEN, &inlines);
	}
	if (call) {
		text_puts(out, "it tests the result of ");
		why_print_callee(out, &(struct insn_ref){ test->function, call }, NULL);
		text_putc(out, '\n');
	}
	if (is_move(test->node))
		text_puts(out, "the value came from a conditional move, not a branch\n");
	else if (test->node->instruction.operation == OPERATION_SELECT)
		text_puts(out, "the value was computed from the test's flags, with no branch\n");
}

void why_print_cause(struct text *out, const struct why_plan *plan,
		     const struct traced_function *traced, const struct return_cause *cause,
		     const struct call_details *details)
{
	const struct outcome *outcome = cause->outcome;
	struct insn_ref origin = { traced->function, outcome->origin };
	struct inline_stack inlines;

	text_puts(out, "decided at ");
	if (outcome->kind == OUTCOME_CALL) {
		print_call(out, plan, traced, outcome, details->callee);
	} else if (cause->test.node) {
		print_test(out, plan, traced, cause, details->candidates);
		print_origin(out, plan, traced, outcome);
	} else {
		inline_stack_find(&origin, outcome, &inlines);
		print_place(out, plan, &origin, DIRECTION_ANY, &inlines);
		text_puts(out, outcome->kind == OUTCOME_ARGUMENT
				       ? "the value came from the caller\n"
				       : "no test leads to another result\n");
	}
}

void why_print_path(struct text *out, const struct traced_function *traced,
		    const struct branch_edge *events, size_t count)
{
	size_t first = count > MAX_SHOWN_BRANCHES ? count - MAX_SHOWN_BRANCHES : 0;

	text_puts(out, first ? "the end of its path:\n" : count ? "path:\n" : "");
	for (size_t i = first; i < count; i++) {
		struct insn_ref insn = { traced->function, events[i].node };
		struct inline_stack inlines;

		inline_stack_of_insn(&insn, &inlines);
		text_printf(out, "  %s ", insn_ref_name(&insn));
		print_branch(out, &insn, events[i].direction);
		if (inlines.count) {
			text_puts(out, ", at ");
			describe_position(out, &inlines.frames[inlines.chosen]);
		}
		text_putc(out, '\n');
	}
}

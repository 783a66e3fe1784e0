/* How `dowse why` puts a cause into words. */
#include <inttypes.h>

#include "base/errno_name.h"
#include "base/json.h"
#include "command/why/why.h"
#include "flow/select.h"

enum {
	MAX_SHOWN_BRANCHES = 64
};

void why_print_value(struct text *out, const struct why_settings *settings, int64_t value)
{
	const char *name = value < 0 && value >= -MAX_ERRNO ? errno_name((int)-value) : NULL;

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
static void print_place(struct text *out, const struct why_plan *plan, const struct insn_ref *insn,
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

static void print_callee(struct text *out, const struct insn_ref *call, const char *seen)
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

static const struct traced_function *followed(const struct traced_function *traced,
					      const struct outcome *outcome)
{
	return traced->callees.items[outcome - traced->analysis->outcomes.items];
}

static void print_call(struct text *out, const struct why_plan *plan,
		       const struct traced_function *traced, const struct outcome *outcome,
		       const char *callee)
{
	struct insn_ref call = { traced->function, outcome->origin };
	struct inline_stack inlines;

	inline_stack_find(&call, outcome, &inlines);
	print_place(out, plan, &call, DIRECTION_ANY, &inlines);
	print_inlining(out, plan, &inlines);
	text_puts(out, "the value came from ");
	print_callee(out, &call, callee);
	if (!followed(traced, outcome) && traced->depth == plan->settings->depth &&
	    inspected_program_callee(plan->inspected, &call))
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

static void print_other_candidates(struct text *out, const struct why_plan *plan,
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

static void print_test(struct text *out, const struct why_plan *plan,
		       const struct traced_function *traced, const struct return_cause *cause,
		       uint32_t candidates)
{
	const struct insn_ref *test = &(struct insn_ref){ traced->function, cause->test.node };
	const struct cfg_node *call = tested_call(test->function->cfg, test->node);
	const struct merged_tests *merged =
		candidates ? &traced_watch(traced, cause->test)->merged : NULL;
	size_t prime = merged ? merged_tests_best_candidate(merged, candidates) : 0;
	struct inline_stack inlines;

	inline_stack_of_test(test, cause->outcome, &inlines);
	if (merged)
		inlines.frames[inlines.chosen].line = merged->tests.items[prime].line;
	print_place(out, plan, test, cause->test.direction, &inlines);
	if (merged)
		print_other_candidates(out, plan, merged, candidates & ~(1U << prime),
				       inlines.frames[inlines.chosen]);
	print_inlining(out, plan, &inlines);
	if (call) {
		text_puts(out, "it tests the result of ");
		print_callee(out, &(struct insn_ref){ test->function, call }, NULL);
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

		inline_stack_find(&insn, &(struct outcome){ .origin = insn.node }, &inlines);
		text_printf(out, "  %s ", insn_ref_name(&insn));
		print_branch(out, &insn, events[i].direction);
		if (inlines.count) {
			text_puts(out, ", at ");
			describe_position(out, &inlines.frames[inlines.chosen]);
		}
		text_putc(out, '\n');
	}
}

static void print_probe(struct text *out, const struct insn_ref *insn, enum direction direction)
{
	bool in_kernel = insn->function->module->is_kernel;
	const char *module = insn->function->module->name,
		   *hazard = cfg_node_hazard(insn->node, in_kernel);

	if (hazard) {
		text_printf(out, "no probe: it is %s\n", hazard);
		return;
	}
	text_puts(out, in_kernel ? "kinst:" : "pid$target:");
	if (in_kernel && !insn->function->module->is_live && !strstr(module, ".ko"))
		module = "vmlinux";
	for (; *module && !(in_kernel && *module == '.'); module++)
		text_putc(out, in_kernel && *module == '-' ? '_' : *module);
	text_printf(out, ":%s:0x%" PRIx64 "%s\n", insn->node->piece->name,
		    cfg_node_offset(insn->node),
		    direction == DIRECTION_ANY     ? ""
		    : direction == DIRECTION_TAKEN ? " /taken/"
						   : " /!taken/");
}

static void print_outcome(struct text *out, const struct why_plan *plan,
			  const struct traced_function *traced, const struct outcome *outcome)
{
	static const char *const verbs[] = { [OUTCOME_CONSTANT] = " is set",
					     [OUTCOME_CALL] = "",
					     [OUTCOME_LOAD] = " may be loaded",
					     [OUTCOME_COMPUTED] = " may be computed",
					     [OUTCOME_ARGUMENT] = " may be passed in" };
	struct insn_ref origin = { traced->function, outcome->origin };
	struct inline_stack inlines;

	if (outcome->kind == OUTCOME_CONSTANT)
		why_print_value(out, plan->settings, outcome->value);
	else
		why_print_wanted(out, plan->settings);
	text_puts(out, verbs[outcome->kind]);
	if (outcome->kind == OUTCOME_CALL) {
		text_puts(out, " may come from ");
		print_callee(out, &origin, NULL);
	}
	text_puts(out, " at ");
	inline_stack_find(&origin, outcome, &inlines);
	print_place(out, plan, &origin, DIRECTION_ANY, &inlines);
	text_puts(out, "    ");
	print_probe(out, &origin, DIRECTION_ANY);
	for (size_t i = 0; outcome->kind != OUTCOME_CALL && i < outcome->tests.count; i++) {
		struct branch_edge branch = outcome->tests.items[i];
		struct insn_ref test = { traced->function, branch.node };
		struct merged_tests merged;

		text_puts(out, "  decided at ");
		inline_stack_of_test(&test, outcome, &inlines);
		print_place(out, plan, &test, branch.direction, &inlines);
		merged_tests_find(plan->sources, &test, &inlines, &merged);
		print_other_candidates(out, plan, &merged, merged.orphans,
				       inlines.frames[inlines.chosen]);
		text_puts(out, "    ");
		print_probe(out, &test, branch.direction);
	}
}

void why_print_plan(struct text *out, const struct why_plan *plan)
{
	vec_for_each(traced, &plan->traced) {
		for (int constants = 1; constants >= 0; constants--) {
			vec_for_each(outcome, &(*traced)->analysis->outcomes) {
				if ((outcome->kind == OUTCOME_CONSTANT) == constants)
					print_outcome(out, plan, *traced, outcome);
			}
		}
	}
}

static void put_insn(struct json *json, const struct insn_ref *insn, enum direction direction,
		     const struct inline_stack *inlines)
{
	CLEANUP(text_free) struct text probe = { 0 };

	json_string(json, "place", insn_ref_name(insn));
	if (inlines->count) {
		json_string(json, "file", inlines->frames[inlines->chosen].path);
		json_unsigned(json, "line", inlines->frames[inlines->chosen].line);
	}
	if (cfg_node_hazard(insn->node, insn->function->module->is_kernel))
		return;
	print_probe(&probe, insn, direction);
	json_bytes(json, "probe", probe.bytes, probe.length - strlen("\n"));
}

static void put_outcome(struct json *json, const struct traced_function *traced,
			const struct outcome *outcome)
{
	static const char *const kinds[] = { [OUTCOME_CONSTANT] = "constant",
					     [OUTCOME_CALL] = "call",
					     [OUTCOME_LOAD] = "load",
					     [OUTCOME_COMPUTED] = "computed",
					     [OUTCOME_ARGUMENT] = "argument" };
	struct insn_ref origin = { traced->function, outcome->origin };
	struct inline_stack inlines;

	json_open_line(json, "outcome");
	json_string(json, "kind", kinds[outcome->kind]);
	if (outcome->kind == OUTCOME_CONSTANT)
		json_signed(json, "value", outcome->value);
	inline_stack_find(&origin, outcome, &inlines);
	put_insn(json, &origin, DIRECTION_ANY, &inlines);
	json_open_array(json, "tests");
	for (size_t i = 0; outcome->kind != OUTCOME_CALL && i < outcome->tests.count; i++) {
		struct insn_ref test = { traced->function, outcome->tests.items[i].node };

		inline_stack_of_test(&test, outcome, &inlines);
		json_open_object(json, NULL);
		put_insn(json, &test, outcome->tests.items[i].direction, &inlines);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

void why_print_plan_json(const struct why_plan *plan)
{
	CLEANUP(text_free) struct text out = { 0 };
	struct json json = { &out };

	vec_for_each(traced, &plan->traced) {
		vec_for_each(outcome, &(*traced)->analysis->outcomes)
			put_outcome(&json, *traced, outcome);
	}
	json_flush(&json, stdout);
}

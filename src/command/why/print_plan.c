/* dowse why --static. */
#include <inttypes.h>

#include "base/json.h"
#include "command/why/print.h"
#include "flow/select.h"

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
		why_print_callee(out, &origin, NULL);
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

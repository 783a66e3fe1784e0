#include "command/why/chain.h"

#include "flow/definitions.h"

enum {
	MAX_STEPS = 256,
	SMALLEST_PAGE = 4096,
	SHOWN_CANDIDATES = 8,
};

void chain_free(struct chain *chain)
{
	arena_free(&chain->arena);
}

static bool is_in_kernel(const struct chain_step *step)
{
	return step->insn.function->module->is_live;
}

bool chain_require(struct chain_builder *builder, struct arming *arming)
{
	bool was_there = arming->state == ARMING_ATTACHED && arming->since <= builder->trail->began;

	if (arming->state == ARMING_IDLE)
		arming->state = ARMING_REQUESTED;
	builder->chain->is_unfinished |= !was_there && arming->state != ARMING_REFUSED;
	return was_there;
}

/* A recursion is shown once, and so are a function and its own .part. */
void chain_add(struct chain_builder *builder, struct chain_level level, struct text *decision)
{
	struct chain *chain = builder->chain;
	struct chain_level *last = chain->levels.count ? &vec_last(&chain->levels) : NULL;

	vec_for_each(known, &chain->levels) {
		if (level.kind == LEVEL_CALL && !strcmp(known->decision, text_string(decision)))
			return;
	}
	if (last && last->kind == LEVEL_CALL && last->insn.function != level.insn.function &&
	    same_stem(last->insn.function->symbol->name, level.insn.function->symbol->name))
		chain->levels.count--;
	level.decision = arena_strdup(&chain->arena, text_string(decision));
	level.values = arena_strdup(&chain->arena, level.values ?: "");
	vec_push_in(&chain->arena, &chain->levels, level);
}

void chain_remark(struct chain_builder *builder, const char *format, ...)
{
	struct chain *chain = builder->chain;
	va_list arguments;

	if (!chain->levels.count)
		return;
	va_start(arguments, format);
	vec_last(&chain->levels).decision =
		arena_printf(&chain->arena, "%s%s", vec_last(&chain->levels).decision,
			     arena_vprintf(&chain->arena, format, arguments));
	va_end(arguments);
}

const struct code_function *chain_function_at(const struct chain_builder *builder, uint64_t address)
{
	struct kernel_code *kernel = builder->plan->inspected->kernel;

	return kernel && address ? kernel_code_function_at(kernel, address) : NULL;
}

struct chain_step chain_descend(const struct chain_builder *builder, struct chain_step from,
				const struct code_function *callee)
{
	unsigned depth = callee ? depth_of_callee(from.insn.function, from.depth, callee) : 0;

	if (!callee || depth > builder->plan->settings->depth)
		return (struct chain_step){ STEP_END };
	bool is_call = from.insn.node && from.insn.node->instruction.control == CONTROL_CALL;

	return (struct chain_step){ STEP_RETURN,
				    { callee },
				    from.value,
				    from.before,
				    depth,
				    .call = is_call ? from.insn.node
					    : from.insn.node && from.insn.node->exit ? from.call
										     : NULL };
}

/* A file's addresses and those at run time agree within a page. */
static bool returned_to(const struct trail_entry *entry, const struct cfg_node *call)
{
	return !((entry->return_address ^ instruction_end(&call->instruction)) % SMALLEST_PAGE);
}

/* The function may have failed alike for another of its calls, as in clean-up. */
static const struct trail_entry *find_return(const struct chain_builder *builder,
					     const struct chain_step *step)
{
	const struct trail_entry *last = NULL;

	for (size_t i = step->before; i--;) {
		const struct trail_entry *entry = &builder->trail->entries.items[i];

		if (!entry->call || entry->call->traced->function != step->insn.function ||
		    entry->value != step->value)
			continue;
		if (!step->call || returned_to(entry, step->call))
			return entry;
		last = last ?: entry;
	}
	return last;
}

/* Whether a cause is left once its callee, if it has one, has been watched too. */
static bool survives_its_callee(struct chain_builder *builder, const struct chain_step *step,
				const struct return_cause *cause, bool *is_proven)
{
	struct chain_step at_call = *step;

	at_call.insn.node = cause->outcome->origin;

	struct chain_step below = chain_descend(
		builder, at_call,
		cause->outcome->kind == OUTCOME_CALL
			? inspected_program_callee(builder->plan->inspected, &at_call.insn)
			: NULL);

	if (!below.kind)
		return true;
	if (find_return(builder, &below)) {
		*is_proven = analysis_passes_on(step->traced->analysis, cause->outcome);
		return true;
	}
	return !chain_require(
		builder,
		&plan_study(builder->plan, below.insn.function, below.value, below.depth)->arming);
}

static void rule_out_by_callees(struct chain_builder *builder, const struct chain_step *step,
				return_cause_list *causes)
{
	size_t kept = 0;

	vec_for_each(cause, causes) {
		bool is_proven = false;

		if (survives_its_callee(builder, step, cause, &is_proven))
			causes->items[kept++] = *cause;
		if (is_proven) {
			causes->items[0] = *cause;
			kept = 1;
			break;
		}
	}
	causes->count = kept ?: causes->count;
}

static void print_each_cause(struct text *out, struct chain_builder *builder,
			     const struct chain_step *step, const struct watched_call *call,
			     const return_cause_list *causes)
{
	vec_for_each(cause, causes) {
		text_puts(out, cause == causes->items ? "" : "or else\n");
		text_puts(out,
			  verdict_of(builder->verdicts, builder->plan, step->traced, call, cause)
				  ->words);
	}
	if (call && call->is_too_long)
		text_printf(out, "no verdict: it passed more than %d watched tests\n", MAX_EVENTS);
	else if (!causes->count)
		text_puts(out, "no verdict: it took a path that the code does not show, as after a "
			       "fault or an exception\n");
	if (call && (builder->plan->settings->whole_path || !causes->count))
		why_print_path(out, step->traced, call->events.items, call->events.count);
}

static void print_candidates(struct text *out, const struct chain_builder *builder,
			     const struct chain_step *step, const return_cause_list *causes)
{
	size_t shown = 0, tests = 0;

	vec_for_each(cause, causes)
		tests += cause->outcome->kind == OUTCOME_CONSTANT;
	text_printf(out, "no verdict: its tests were not watched, and %zu places can give this%s\n",
		    causes->count, tests ? ", such as" : "");
	vec_for_each(cause, causes) {
		if (cause->outcome->kind != OUTCOME_CONSTANT || !cause->test.node ||
		    shown++ >= SHOWN_CANDIDATES)
			continue;
		text_puts(out, "  ");
		why_print_test(out, builder->plan, step->traced, cause);
	}
}

static enum level_kind level_kind_of(const struct outcome *outcome)
{
	return outcome->kind == OUTCOME_CONSTANT ? LEVEL_TEST
	       : outcome->kind == OUTCOME_CALL   ? LEVEL_CALL
						 : LEVEL_LOAD;
}

/* Branches that are halves of one test in the source are one verdict. */
static bool share_their_line(const struct chain_step *step, const return_cause_list *causes)
{
	struct source_frame first = why_cause_position(step->traced, causes->items, 0);

	vec_for_each(cause, causes) {
		struct source_frame position = why_cause_position(step->traced, cause, 0);

		if (cause->outcome->kind != OUTCOME_CONSTANT || !position.line ||
		    position.line != first.line || strcmp(position.path, first.path))
			return false;
	}
	return true;
}

static void add_return_level(struct chain_builder *builder, const struct chain_step *step,
			     const struct watched_call *call, const struct inference *inference)
{
	const return_cause_list *causes = &inference->causes;
	const struct return_cause *cause = causes->items;
	struct chain_level level = { LEVEL_OPEN,
				     { step->insn.function },
				     step->value,
				     .is_unprobed = step->traced->obstacle,
				     .is_inferred = inference->is_inferred };
	CLEANUP(text_free) struct text decision = { 0 };
	CLEANUP(text_free) struct text values = { 0 };

	if (causes->count == 1 ||
	    (causes->count && inference->is_seen && share_their_line(step, causes))) {
		level.kind = level_kind_of(cause->outcome);
		level.insn.node = level.kind == LEVEL_TEST && cause->test.node
					  ? cause->test.node
					  : cause->outcome->origin;
		level.position = level.kind == LEVEL_LOAD
					 ? why_insn_position(&level.insn)
					 : verdict_of(builder->verdicts, builder->plan,
						      step->traced, call, cause)
						   ->position;
	}
	if (causes->count == 1)
		verdict_print_values(&values, call, cause);
	if (inference->is_seen || causes->count < 2)
		print_each_cause(&decision, builder, step, call, causes);
	else
		print_candidates(&decision, builder, step, causes);
	if (step->traced->obstacle)
		text_printf(&decision, "%s cannot be probed: %s%s\n",
			    step->insn.function->symbol->name, step->traced->obstacle,
			    inference->is_seen ? "; this is from the calls that it made" : "");
	level.values = text_string(&values);
	chain_add(builder, level, &decision);
}

static struct chain_step step_to_definitions(struct chain_step step, const struct cfg_node *node,
					     uint32_t registers)
{
	step.kind = STEP_DEFINITIONS;
	step.insn.node = node;
	step.registers = registers;
	return step;
}

/* As in `if (parse(text) < 0) return -EINVAL;`. */
static struct chain_step follow_translation(struct chain_builder *builder, struct chain_step step,
					    const struct watched_call *call,
					    const struct return_cause *cause)
{
	const struct cfg *cfg = step.insn.function->cfg;
	CLEANUP(text_free) struct text error = { 0 };

	step.value = verdict_tested_error(call, cause);
	if (!step.value)
		return (struct chain_step){ STEP_END };
	why_print_value(&error, builder->plan->settings, step.value);
	chain_remark(builder, "what it tested was the error %s\n", text_string(&error));

	struct insn_ref tested = { step.insn.function, tested_call(cfg, cause->test.node) };
	const struct cfg_node *comparison = comparison_before(cfg, cause->test.node);
	const struct code_function *callee =
		tested.node ? inspected_program_callee(builder->plan->inspected, &tested) : NULL;

	step.insn = tested;
	return callee ? chain_descend(builder, step, callee)
		      : step_to_definitions(step, comparison,
					    operand_registers(&comparison->instruction.left));
}

/* The level before this function's own is its caller's. */
static struct chain_step follow_argument(const struct chain_builder *builder,
					 struct chain_step step)
{
	const struct chain *chain = builder->chain;

	if (chain->levels.count < 2 || (&vec_last(&chain->levels))[-1].kind != LEVEL_CALL)
		return (struct chain_step){ STEP_END };
	step.insn = (&vec_last(&chain->levels))[-1].insn;
	return step_to_definitions(step, step.insn.node,
				   argument_register_set(step.insn.function->module->decoder));
}

static struct chain_step follow_call(struct chain_builder *builder, struct chain_step step,
				     const struct watched_call *call, const struct outcome *outcome,
				     const struct code_function *known)
{
	const struct seen_callee *seen = call ? watched_call_callee(call, outcome) : NULL;

	step.insn.node = outcome->origin;
	return chain_descend(builder, step,
			     inspected_program_callee(builder->plan->inspected, &step.insn)
				     ?: known
				     ?: chain_function_at(builder, seen ? seen->address : 0));
}

static struct chain_step follow_cause(struct chain_builder *builder, struct chain_step step,
				      const struct watched_call *call,
				      const struct inference *inference)
{
	const struct return_cause *cause = inference->causes.items;
	const struct cfg_node *origin = cause->outcome->origin;

	if (cause->outcome->kind == OUTCOME_CALL)
		return follow_call(builder, step, call, cause->outcome, inference->callee);
	if (!is_in_kernel(&step) || step.depth >= builder->plan->settings->depth)
		return (struct chain_step){ STEP_END };
	if (cause->outcome->kind == OUTCOME_CONSTANT)
		return follow_translation(builder, step, call, cause);
	if (cause->outcome->kind == OUTCOME_ARGUMENT)
		return follow_argument(builder, step);
	if (!instruction_loaded(&origin->instruction) ||
	    operand_is_on_stack(step.insn.function->cfg, origin,
				instruction_loaded(&origin->instruction)))
		return step_to_definitions(step, origin, instruction_inputs(&origin->instruction));
	step.kind = STEP_LOAD;
	step.insn.node = origin;
	return step;
}

/* A function that only passes on what a known callee returns has nothing to show a probe. */
static bool needs_watching(const struct inference *inference)
{
	const struct return_cause *cause = inference->causes.items;

	return inference->causes.count != 1 || inference->is_inferred ||
	       cause->outcome->kind != OUTCOME_CALL ||
	       (cause->outcome->origin->instruction.is_indirect && !inference->callee);
}

/* With one run alone, the best guess for an error from memory is the last one like it. */
static struct chain_step guess_source(struct chain_builder *builder, struct chain_step step,
				      const return_cause_list *causes)
{
	const struct trail_entry *earlier = bulk_return_before(builder, &step);
	bool may_be_loaded = false;

	vec_for_each(cause, causes) {
		if (cause->outcome->kind == OUTCOME_CONSTANT)
			return (struct chain_step){ STEP_END };
		may_be_loaded |= cause->outcome->kind != OUTCOME_CALL;
	}
	if (!earlier || !may_be_loaded)
		return (struct chain_step){ STEP_END };
	vec_last(&builder->chain->levels).kind = LEVEL_LOAD;
	vec_last(&builder->chain->levels).is_inferred = true;
	step.before = chain_index(builder, earlier) + 1;
	return chain_descend(builder, step, chain_function_at(builder, earlier->address));
}

static struct chain_step follow_unwatched(struct chain_builder *builder, struct chain_step step)
{
	struct arming *arming = &step.traced->arming;
	struct inference inference = { 0 };
	struct chain_step next = { STEP_END };

	if (arming->state == ARMING_ATTACHED && chain_require(builder, arming))
		return follow_pointer_result(builder, step);
	infer_causes(builder, &step, &inference);
	if (inference.is_seen && inference.causes.count > 1)
		rule_out_by_callees(builder, &step, &inference.causes);
	if (!inference.causes.count && !inference.is_seen)
		return follow_pointer_result(builder, step);
	if (needs_watching(&inference))
		chain_require(builder, arming);
	add_return_level(builder, &step, NULL, &inference);
	if (!inference.is_seen)
		next = guess_source(builder, step, &inference.causes);
	if (!next.kind && inference.causes.count == 1)
		next = follow_cause(builder, step, NULL, &inference);
	vec_free(&inference.causes);
	return next;
}

static struct chain_step follow_return(struct chain_builder *builder, struct chain_step step)
{
	const struct trail_entry *seen = find_return(builder, &step);
	struct inference replay = { .is_seen = true };
	struct chain_step next = { STEP_END };

	if (!seen && !is_in_kernel(&step))
		return next;
	step.traced = seen ? seen->call->traced
			   : plan_study(builder->plan, step.insn.function, step.value, step.depth);
	if (!step.traced->analysis) {
		chain_remark(builder, "it goes no further: %s\n", step.traced->obstacle);
		return next;
	}
	if (!seen)
		return follow_unwatched(builder, step);
	step.before = chain_index(builder, seen);
	step.depth = MIN(step.depth, step.traced->depth);
	verdict_replay(builder->verdicts, seen, &replay.causes);
	if (replay.causes.count > 1 && is_in_kernel(&step))
		rule_out_by_callees(builder, &step, &replay.causes);
	add_return_level(builder, &step, seen->call, &replay);
	if (replay.causes.count == 1)
		next = follow_cause(builder, step, seen->call, &replay);
	vec_free(&replay.causes);
	return next;
}

/* An awaited module is watched before the functions that lead to it are. */
static struct chain_step skip_to_module(struct chain_builder *builder, struct chain_step last)
{
	struct chain *chain = builder->chain;

	vec_for_each(level, &chain->levels) {
		if (level->insn.function->module->is_awaited || level->kind == LEVEL_TEST)
			return (struct chain_step){ STEP_END };
	}
	for (size_t i = last.before; chain->levels.count && i--;) {
		const struct trail_entry *entry = &builder->trail->entries.items[i];

		if (!entry->call || !entry->call->traced->function->module->is_awaited ||
		    entry->value != -llabs(last.value))
			continue;
		vec_last(&chain->levels).kind = LEVEL_OPEN;
		vec_last(&chain->levels).is_inferred = true;
		last.value = entry->value;
		return chain_descend(builder, last, entry->call->traced->function);
	}
	return (struct chain_step){ STEP_END };
}

void chain_build(struct chain_builder *builder, struct chain_step first)
{
	struct chain_step step = first;

	for (size_t count = 0; step.kind && count < MAX_STEPS; count++) {
		struct chain_step last = step;

		if (step.kind == STEP_RETURN)
			step = follow_return(builder, step);
		else if (step.kind == STEP_DEFINITIONS)
			step = follow_definitions(builder, step);
		else
			step = follow_load(builder, step);
		if (!step.kind && is_in_kernel(&last))
			step = skip_to_module(builder, last);
	}
}

/* Writes the clauses that follow state.d. */
#include <inttypes.h>

#include "command/why/trace.h"
#include "flow/select.h"

struct writer_state {
	struct why_script *script;
	struct text *out;
	const struct why_plan *plan;
	const struct traced_function *traced;
	bool has_callees;
};

static void begin_clause(const struct writer_state *state, const struct probe *probe)
{
	vec_push(&state->script->may_fault, false);
	probing_describe(&state->script->probing, probe);
}

/* The caller adds the meaning's own fields, and closes the call. */
static void begin_record(const struct writer_state *state, struct record_meaning meaning,
			 const char *frame)
{
	meaning.traced = state->traced;
	text_printf(state->out, "__record(meaning = %zu, tid = tid, frame = %s",
		    state->script->meanings.count, frame);
	vec_push(&state->script->meanings, meaning);
}

/* A .part is called by the rest of its function, which may have been inlined into the caller. */
static bool may_be_asked_about(const struct why_plan *plan, const struct traced_function *traced)
{
	return traced->is_root && !(traced->is_callee && function_is_part(traced->function) &&
				    plan->settings->condition);
}

static void write_entry(const struct writer_state *state)
{
	const struct why_settings *settings = state->plan->settings;
	const struct traced_function *traced = state->traced;
	struct probing *probing = &state->script->probing;
	struct insn_ref entry = function_entry_insn(traced->function);
	struct text *out = state->out;

	begin_clause(state, probing_probe(probing, &entry, false));
	if (settings->scope)
		text_printf(out, "/%s/ ", settings->scope);
	text_puts(out, "{ ");
	probing_entry(probing, traced->function, traced->number);
	text_printf(out, "this->state = %s ? %d : 0; ", traced->is_callee ? "self->inside" : "0",
		    CALL_OPEN | CALL_SUBORDINATE);
	if (may_be_asked_about(state->plan, traced)) {
		text_printf(out, "if (%s(\n%s\n)) { this->state = %d; %s} ",
			    function_is_part(traced->function) ? "!this->state && " : "",
			    settings->condition ?: "1", CALL_OPEN,
			    state->has_callees ? "self->inside++; " : "");
	}
	text_printf(out, "self->call%zu[dowse_frame] = this->state; }\n", traced->number);
}

static void open_body(const struct writer_state *state, const char *frame, enum direction direction)
{
	text_printf(state->out, "/%sself->call%zu[%s]/ { ",
		    direction == DIRECTION_ANY     ? ""
		    : direction == DIRECTION_TAKEN ? "taken && "
						   : "!taken && ",
		    state->traced->number, frame);
}

static void send_state(const struct writer_state *state, struct record_meaning meaning,
		       const char *frame, const char *more_fields)
{
	AUTO_FREE char *call = xasprintf("self->call%zu[%s]", state->traced->number, frame);

	begin_record(state, meaning, frame);
	text_printf(state->out, ", state = %s%s); %s |= %d; }\n", call, more_fields, call,
		    CALL_NOTED);
}

static bool is_read(const struct watched_value *watched)
{
	return !watched->absence && watched->style != STYLE_ENUMERATOR;
}

static char *name_of(const struct writer_state *state, const struct branch_watch *watch,
		     const struct watched_value *watched)
{
	return xasprintf("dowse_%zu_%td_%td", state->traced->number,
			 watch - state->traced->watches.items,
			 watched - watch->watched_values.items);
}

/* A clause of its own, since a bad pointer ends a clause. */
static void open_reading(const struct writer_state *state, const struct cfg_node *node,
			 const char *name, const struct watched_value *watched)
{
	struct probing *probing = &state->script->probing;
	const struct probe *probe =
		probing_probe(probing, &(struct insn_ref){ state->traced->function, node }, false);

	insn_probe_define(probing->catalog, probe, name, &watched->expr);
	begin_clause(state, probe);
	vec_last(&state->script->may_fault) = true;
}

/* Saves each value that is dead by the time of the test in a D variable, with its frame. */
static void write_keeping(const struct writer_state *state, const struct branch_watch *watch)
{
	vec_for_each(watched, &watch->watched_values) {
		if (!watched->kept_at)
			continue;

		AUTO_FREE char *name = name_of(state, watch, watched);
		const char *frame = probing_frame(
			&state->script->probing,
			&(struct insn_ref){ state->traced->function, watched->kept_at },
			state->traced->number);

		open_reading(state, watched->kept_at, name, watched);
		text_printf(state->out,
			    "/self->call%zu[%s]/ { self->%s_frame = 0ULL; self->%s = %s; "
			    "self->%s_frame = %s; }\n",
			    state->traced->number, frame, name, name, name, name, frame);
	}
}

static void write_watch(const struct writer_state *state, const struct branch_watch *watch)
{
	struct probing *probing = &state->script->probing;
	struct insn_ref insn = { state->traced->function, watch->landing ?: watch->branch.node };
	const char *frame = probing_frame(probing, &insn, state->traced->number);
	enum direction direction = watch->landing ? DIRECTION_ANY : watch->branch.direction;

	if (!watch->landing) {
		begin_clause(state, probing_probe(probing, &insn, false));
		open_body(state, frame, direction);
		send_state(state, (struct record_meaning){ MEANS_EVENT, .watch = watch }, frame,
			   "");
	}
	vec_for_each(watched, &watch->watched_values) {
		if (!is_read(watched))
			continue;

		AUTO_FREE char *name = name_of(state, watch, watched);
		AUTO_FREE char *kept = xasprintf("self->%s", name);

		open_reading(state, insn.node, name, watched);
		open_body(state, frame, direction);
		if (watched->kept_at)
			text_printf(state->out, "if (%s_frame == %s) ", kept, frame);
		begin_record(
			state,
			(struct record_meaning){ MEANS_READING, .watch = watch,
						 .index = watched - watch->watched_values.items },
			frame);
		text_printf(state->out, ", value = %s); }\n", watched->kept_at ? kept : name);
	}
}

static void write_callee(const struct writer_state *state, size_t index)
{
	struct probing *probing = &state->script->probing;
	const struct outcome *outcome = &state->traced->analysis->outcomes.items[index];
	struct insn_ref insn = { state->traced->function, outcome->origin };
	bool in_kernel = insn.function->module->is_live;
	struct location_expr target = { 0 };

	if (outcome->kind != OUTCOME_CALL || !insn.node->instruction.is_indirect ||
	    insn.node->target_name || (insn.node->exit && !in_kernel) ||
	    cfg_node_hazard(insn.node, in_kernel) ||
	    !location_expr_push_operand(&target, &insn.node->instruction.left))
		return;

	const struct probe *probe = probing_probe(probing, &insn, false);
	const char *frame = probing_frame(probing, &insn, state->traced->number);

	insn_probe_define(probing->catalog, probe, "dowse_target", &target);
	begin_clause(state, probe);
	open_body(state, frame, DIRECTION_ANY);
	send_state(state, (struct record_meaning){ MEANS_CALLEE, .index = index }, frame,
		   in_kernel ? ", target = func(dowse_target)" : ", target = ufunc(dowse_target)");
}

static void write_cause(const struct writer_state *state, const struct call_ending *ending)
{
	const struct return_range *wanted = &state->traced->wanted;
	unsigned frames = (unsigned)state->plan->settings->frames;
	struct text *out = state->out;

	if (wanted->size)
		text_printf(out, "this->value = (int64_t)(int%u_t)dowse_result; ",
			    8 * wanted->size);
	else
		text_puts(out, "this->value = dowse_result >> 32 ? (int64_t)dowse_result : "
			       "(int64_t)(int32_t)dowse_result; ");
	text_printf(out, "if ((uint64_t)this->value - 0x%" PRIx64 "ULL <= %" PRId64 ") { ",
		    (uint64_t)wanted->low, wanted->high - wanted->low);
	begin_record(state, (struct record_meaning){ MEANS_FAILURE, .ending = ending },
		     "dowse_frame");
	text_puts(out, ", state = this->state, value = this->value");
	if (frames && state->traced->is_root)
		text_printf(out, ", callers = %s(%u)",
			    ending->insn.function->module->is_live ? "stack" : "jstack",
			    frames + (ending->kind == ENDING_RETURN));
	text_puts(out, "); } else ");
}

static void write_ending(const struct writer_state *state, const struct call_ending *ending)
{
	struct probing *probing = &state->script->probing;
	const struct probe *probe =
		probing_probe(probing, &ending->insn, ending->kind == ENDING_RETURNED);
	bool is_conditional =
		ending->kind != ENDING_RETURNED && ending->insn.node->instruction.is_conditional;
	struct location_expr result = { 0 };
	struct text *out = state->out;
	size_t number = state->traced->number;

	location_expr_push(&result, TERM_REGISTER,
			   ending->insn.function->module->decoder->result_register);
	insn_probe_define(probing->catalog, probe, "dowse_result", &result);
	begin_clause(state, probe);
	open_body(state, "dowse_frame", is_conditional ? DIRECTION_TAKEN : DIRECTION_ANY);
	text_printf(out,
		    "this->state = self->call%zu[dowse_frame]; self->call%zu[dowse_frame] = 0; ",
		    number, number);
	text_printf(out, "if (!(this->state & %d)) { @[%zu, %d] = count(); %s} ", CALL_SUBORDINATE,
		    number, ending->kind == ENDING_UNSEEN ? COUNT_UNSEEN : COUNT_CALLS,
		    state->has_callees ? "self->inside--; " : "");
	if (ending->kind != ENDING_UNSEEN)
		write_cause(state, ending);
	text_printf(out, "if (this->state & %d) { ", CALL_NOTED);
	begin_record(state, (struct record_meaning){ MEANS_SUCCESS }, "dowse_frame");
	text_puts(out, "); } }\n");
}

static void write_endings(struct writer_state *state, bool own)
{
	for (size_t i = state->plan->traced.count; i--;) {
		state->traced = state->plan->traced.items[i];
		vec_for_each(ending, &state->traced->endings) {
			if ((ending->insn.function == state->traced->function) == own)
				write_ending(state, ending);
		}
	}
}

/* One return may end several calls, through tail calls. The innermost must be seen first. */
void why_script_write(struct why_script *script, const struct why_plan *plan)
{
	struct writer_state state = { script, &script->probing.script, plan };

	vec_for_each(traced, &plan->traced)
		state.has_callees |= (*traced)->is_callee;
	vec_for_each(traced, &plan->traced) {
		state.traced = *traced;
		write_entry(&state);
		vec_for_each(watch, &state.traced->watches)
			write_keeping(&state, watch);
		vec_for_each(watch, &state.traced->watches)
			write_watch(&state, watch);
		for (size_t i = 0; i < state.traced->analysis->outcomes.count; i++)
			write_callee(&state, i);
	}
	write_endings(&state, true);
	write_endings(&state, false);
}

void why_script_free(struct why_script *script)
{
	probing_free(&script->probing);
	vec_free(&script->meanings);
	vec_free(&script->may_fault);
}

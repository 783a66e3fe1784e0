#include "command/why/script.h"

#include <inttypes.h>

#include "flow/select.h"

struct writer_state {
	struct why_script *script;
	struct text *out;
	const struct why_plan *plan;
	struct traced_function *traced;
};

static struct writer_state writer_for(struct why_script *script, struct traced_function *traced)
{
	return (struct writer_state){ script, &script->probing.script, script->plan, traced };
}

static void begin_clause(const struct writer_state *state, const struct probe *probe)
{
	probing_describe(&state->script->probing, probe);
}

void script_begin_record(struct why_script *script, struct record_meaning meaning)
{
	text_printf(&script->probing.script, "__record(meaning = %zu, tid = tid",
		    script->meanings.count);
	vec_push(&script->meanings, meaning);
}

static void begin_record(const struct writer_state *state, struct record_meaning meaning,
			 const char *frame)
{
	meaning.traced = state->traced;
	script_begin_record(state->script, meaning);
	text_printf(state->out, ", frame = %s", frame);
}

/* Without callees, self->inside is not worth its cost. */
static bool keeps_count_inside(const struct why_plan *plan)
{
	bool has_callees = plan->settings->depth;

	vec_for_each(traced, &plan->traced)
		has_callees |= (*traced)->is_callee;
	return has_callees;
}

/* A .part is called by the rest of its function, which may have been inlined into the caller. */
static bool may_be_asked_about(const struct why_plan *plan, const struct traced_function *traced)
{
	return traced->is_root && !(traced->is_callee && function_is_part(traced->function) &&
				    plan->settings->condition);
}

void script_write_entry(struct why_script *script, struct traced_function *traced)
{
	const struct why_settings *settings = script->plan->settings;
	struct probing *probing = &script->probing;
	struct insn_ref entry = function_entry_insn(traced->function);
	struct text *out = &probing->script;

	probing_describe(probing, probing_probe(probing, &entry, false));
	if (!traced->is_root && traced->function->module->is_live)
		text_puts(out, "/self->inside/ ");
	else if (settings->scope)
		text_printf(out, "/%s/ ", settings->scope);
	text_puts(out, "{ ");
	probing_entry(probing, traced->function, traced->number);
	text_printf(out, "this->state = %s ? %d : 0; ", traced->is_callee ? "self->inside" : "0",
		    CALL_OPEN | CALL_SUBORDINATE);
	if (may_be_asked_about(script->plan, traced)) {
		text_printf(out, "if (%s(\n%s\n)) { this->state = %d; %s} ",
			    function_is_part(traced->function) ? "!this->state && " : "",
			    settings->condition ?: "1", CALL_OPEN,
			    keeps_count_inside(script->plan) ? "self->inside++; " : "");
	}
	text_printf(out, "self->call[%zu, dowse_frame] = this->state; }\n", traced->number);
}

static void open_body(const struct writer_state *state, const char *frame, enum direction direction)
{
	text_printf(state->out, "/%sself->call[%zu, %s]/ { ",
		    direction == DIRECTION_ANY     ? ""
		    : direction == DIRECTION_TAKEN ? "taken && "
						   : "!taken && ",
		    state->traced->number, frame);
}

static void send_state(const struct writer_state *state, struct record_meaning meaning,
		       const char *frame, const char *more_fields)
{
	AUTO_FREE char *call = xasprintf("self->call[%zu, %s]", state->traced->number, frame);

	begin_record(state, meaning, frame);
	text_printf(state->out, ", state = %s%s); %s |= %d; }\n", call, more_fields, call,
		    CALL_NOTED);
}

static bool is_read(const struct watched_value *watched)
{
	return !watched->absence && watched->style != STYLE_ENUMERATOR;
}

/* Tells the value from all others, in its name and in self->kept[]. */
static uint64_t number_of(const struct writer_state *state, const struct branch_watch *watch,
			  const struct watched_value *watched)
{
	return (uint64_t)state->traced->number << 32 |
	       (uint64_t)(watch - state->traced->watches.items) << 8 |
	       (uint64_t)(watched - watch->watched_values.items);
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
}

/* Saves each value that is dead by the time of the test in a D variable, with its frame. */
static void write_keeping(const struct writer_state *state, const struct branch_watch *watch)
{
	vec_for_each(watched, &watch->watched_values) {
		if (!watched->kept_at)
			continue;

		uint64_t number = number_of(state, watch, watched);
		AUTO_FREE char *name = xasprintf("dowse_%" PRIu64, number);
		const char *frame = probing_frame(
			&state->script->probing,
			&(struct insn_ref){ state->traced->function, watched->kept_at },
			state->traced->number);

		open_reading(state, watched->kept_at, name, watched);
		text_printf(state->out,
			    "/self->call[%zu, %s]/ { this->kept = %" PRIu64
			    "; self->kept_in[this->kept] = 0; self->kept[this->kept] = %s; "
			    "self->kept_in[this->kept] = %s; }\n",
			    state->traced->number, frame, number, name, frame);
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

		uint64_t number = number_of(state, watch, watched);
		AUTO_FREE char *name = xasprintf("dowse_%" PRIu64, number);
		AUTO_FREE char *kept = xasprintf("self->kept[%" PRIu64 "]", number);

		open_reading(state, insn.node, name, watched);
		open_body(state, frame, direction);
		if (watched->kept_at)
			text_printf(state->out, "if (self->kept_in[%" PRIu64 "] == %s) ", number,
				    frame);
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
		   in_kernel ? ", target = func(dowse_target), address = dowse_target"
			     : ", target = ufunc(dowse_target)");
}

void script_write_watches(struct why_script *script, struct traced_function *traced)
{
	struct writer_state state = writer_for(script, traced);

	vec_for_each(watch, &traced->watches)
		write_keeping(&state, watch);
	vec_for_each(watch, &traced->watches)
		write_watch(&state, watch);
	for (size_t i = 0; i < traced->analysis->outcomes.count; i++)
		write_callee(&state, i);
}

void script_set_value(struct text *out, const char *name, unsigned size)
{
	if (size)
		text_printf(out, "this->value = (int64_t)(int%u_t)%s; ", 8 * size, name);
	else
		text_printf(out, "this->value = %s >> 32 ? (int64_t)%s : (int64_t)(int32_t)%s; ",
			    name, name, name);
}

/* A kernel's return address may have been replaced, which its unwinder sees through. */
static const char *return_address(const struct writer_state *state,
				  const struct call_ending *ending)
{
	const struct code_module *module = ending->insn.function->module;
	const struct decoder *decoder = module->decoder;
	struct probing *probing = &state->script->probing;
	struct location_expr address = { 0 };

	if (module->is_live)
		return "caller";
	location_expr_push(&address, TERM_REGISTER,
			   decoder->return_address_size ? decoder->stack_register
							: decoder->link_register);
	if (decoder->return_address_size)
		location_expr_push(&address, TERM_LOAD, decoder->return_address_size);
	insn_probe_define(probing->catalog, probing_ending(probing, ending), "dowse_link",
			  &address);
	return "dowse_link";
}

static void write_cause(const struct writer_state *state, const struct call_ending *ending)
{
	const struct return_range *wanted = &state->traced->wanted;
	unsigned frames = (unsigned)state->plan->settings->frames;
	struct text *out = state->out;

	script_set_value(out, "dowse_result", wanted->size);
	text_printf(out, "if ((uint64_t)this->value - 0x%" PRIx64 "ULL <= %" PRId64 ") { ",
		    (uint64_t)wanted->low, wanted->high - wanted->low);
	begin_record(state, (struct record_meaning){ MEANS_FAILURE, .ending = ending },
		     "dowse_frame");
	text_puts(out, ", state = this->state, value = this->value");
	if (state->traced->is_callee)
		text_printf(out, ", address = %s", return_address(state, ending));
	if (frames && state->traced->is_root)
		text_printf(out, ", callers = %s(%u)",
			    ending->insn.function->module->is_live ? "stack" : "jstack",
			    frames + (ending->kind == ENDING_RETURN));
	text_puts(out, "); } else ");
}

static void write_ending(const struct writer_state *state, const struct call_ending *ending)
{
	struct text *out = state->out;
	size_t number = state->traced->number;

	begin_clause(state, probing_ending(&state->script->probing, ending));
	open_body(state, "dowse_frame",
		  ending_is_conditional(ending) ? DIRECTION_TAKEN : DIRECTION_ANY);
	text_printf(
		out,
		"this->state = self->call[%zu, dowse_frame]; self->call[%zu, dowse_frame] = 0; ",
		number, number);
	if (state->traced->is_root)
		text_printf(out, "if (!(this->state & %d)) { @[run, %zu, %d] = count(); %s} ",
			    CALL_SUBORDINATE, number,
			    ending->kind == ENDING_UNSEEN ? COUNT_UNSEEN : COUNT_CALLS,
			    keeps_count_inside(state->plan) ? "self->inside--; " : "");
	if (ending->kind != ENDING_UNSEEN)
		write_cause(state, ending);
	text_printf(out, "if (this->state & %d) { ", CALL_NOTED);
	begin_record(state, (struct record_meaning){ MEANS_SUCCESS }, "dowse_frame");
	text_puts(out, "); } }\n");
}

static void write_endings(struct why_script *script, bool own)
{
	for (size_t i = script->plan->traced.count; i--;) {
		struct writer_state state = writer_for(script, script->plan->traced.items[i]);

		vec_for_each(ending, &state.traced->endings) {
			if (state.traced->arming.state == ARMING_REQUESTED &&
			    (ending->insn.function == state.traced->function) == own)
				write_ending(&state, ending);
		}
	}
}

/* One return may end several calls, through tail calls. The innermost must be seen first. */
void script_write_endings(struct why_script *script)
{
	write_endings(script, true);
	write_endings(script, false);
}

void why_script_free(struct why_script *script)
{
	probing_free(&script->probing);
	vec_free(&script->meanings);
}

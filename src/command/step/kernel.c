/*
 * Follows a kernel function with a probe on each instruction. Each sends the registers, so what an
 * instruction changed is the difference from the next record of the same call. `self->call[frame]`
 * counts a call's records from 1, and the one that ends the call has no registers.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "command/step/step.h"
#include "engine/tracer.h"
#include "flow/select.h"

enum {
	MAX_UNPROBED_RUN = 16
};

struct kernel_call {
	struct transcript transcript;
	struct insn_ref last; /* has run, but is not yet shown */
	struct registers registers;
	uint64_t sequence;
	bool has_gaps;
};

static bool is_probed(const struct kernel_stepper *stepper, const struct cfg_node *node)
{
	return step_shows(stepper->settings, node) && !cfg_node_hazard(node, true) &&
	       !probing_was_refused(&stepper->probing, node);
}

static void add(struct kernel_stepper *stepper, struct kernel_call *call,
		const struct cfg_node *node, struct executed_step step)
{
	void **line = map_slot(&stepper->lines, &node, sizeof(node));

	if (!*line) {
		struct step_line made = step_line_of(
			&stepper->arena, stepper->settings->sources,
			&(struct insn_ref){ call->last.function, node }, node->instruction.address);

		*line = arena_copy(&stepper->arena, &made, sizeof(made));
	}
	step.line = *line;
	if (step_shows(stepper->settings, node) &&
	    call->transcript.shown < stepper->settings->limit)
		transcript_add(&call->transcript, stepper->settings, &step);
}

static const struct cfg_node *way_on(const struct cfg_node *node, const struct registers *registers)
{
	const struct instruction *instruction = &node->instruction;
	const struct condition *condition = &instruction->condition;
	bool jumps = instruction->control == CONTROL_JUMP || instruction->control == CONTROL_RETURN;

	if (instruction_is_branch(instruction)) {
		if (!registers)
			return NULL;
		jumps = condition_holds(condition, registers->values[FLAGS_INDEX],
					registers->values);
	}
	if (!jumps)
		return node->next;
	return node->jumps_to.count == 1 ? node->jumps_to.items[0] : NULL;
}

/* The kernel's own tracing can disturb scratch registers, as at a function's first instruction. */
static uint64_t may_change(const struct decoder *decoder, const struct instruction *instruction)
{
	if (instruction->control == CONTROL_CALL)
		return UINT64_MAX;
	return instruction->writes | (uint64_t)instruction->sets_flags << FLAGS_INDEX |
	       (uint64_t)(instruction->stack_change ||
			  (instruction->to.kind == OPERAND_REGISTER &&
			   instruction->to.reg == decoder->stack_register))
		       << decoder->stack_register;
}

/* Shows the last instruction, and those without probes that must have run between it and `next`. */
static void catch_up(struct kernel_stepper *stepper, struct kernel_call *call,
		     const struct cfg_node *next, const struct registers *now)
{
	const struct decoder *decoder = call->last.function->module->decoder;
	const struct cfg_node *run[MAX_UNPROBED_RUN] = { call->last.node };
	const struct cfg_node *node = way_on(run[0], &call->registers);
	uint64_t changes[MAX_UNPROBED_RUN];
	size_t count = 1;

	for (; node && count < ARRAY_SIZE(run) && step_shows(stepper->settings, node) &&
	       !is_probed(stepper, node);
	     node = way_on(node, NULL))
		run[count++] = node;
	if (node != next)
		now = NULL;

	uint64_t changed = now ? registers_changed(decoder, &call->registers, now) : 0;

	for (size_t i = count; i--; changed &= ~changes[i])
		changes[i] = changed & may_change(decoder, &run[i]->instruction);
	for (size_t i = 0; i < count; i++)
		add(stepper, call, run[i],
		    (struct executed_step){ .before = &call->registers,
					    .after = now,
					    .changed = changes[i],
					    .remark = i ? "not probed" : NULL });
}

static void finish(struct kernel_stepper *stepper, struct kernel_call *call, const char *ending)
{
	const struct step_settings *settings = stepper->settings;

	if (call->last.node)
		catch_up(stepper, call, NULL, NULL);
	if (call->transcript.shown == settings->limit)
		ending = "stopped at the limit; --limit raises it";
	if (call->transcript.shown && stepper->finished < settings->count)
		transcript_finish(&call->transcript, settings, ++stepper->finished,
				  call->has_gaps ? "some records were lost; raise -x bufsize"
						 : ending);
	text_free(&call->transcript.text);
	free(call);
}

static void take_registers(struct kernel_stepper *stepper, struct kernel_call *call,
			   const struct insn_ref *insn, struct record record)
{
	const struct decoder *decoder = insn->function->module->decoder;
	struct registers now = { .values[FLAGS_INDEX] =
					 record_integer(record, decoder->flags_name) };

	for (int i = 0; i < decoder->register_count; i++)
		now.values[i] = record_integer(record, decoder->register_names[i]);
	if (call->last.node)
		catch_up(stepper, call, insn->node, &now);
	call->last = *insn;
	call->registers = now;
}

static void announce(struct sink *sink)
{
	const struct kernel_stepper *stepper = CONTAINER_OF(sink, struct kernel_stepper, sink);

	if (stepper->settings->announces)
		notice("waiting for a call of %s, with %zu probes", stepper->settings->name,
		       stepper->probing.probes.entries.count);
}

static struct error *take_action(struct sink *sink, const struct firing *firing,
				 struct record record)
{
	struct kernel_stepper *stepper = CONTAINER_OF(sink, struct kernel_stepper, sink);
	int64_t key[] = { record_integer(record, "tid"), record_integer(record, "frame") };
	uint64_t sequence = record_integer(record, "sequence");
	bool is_last = record_integer(record, "is_last");
	struct kernel_call *call = map_get(&stepper->calls, key, sizeof(key));

	if (call && sequence <= call->sequence)
		finish(stepper, TAKE(call), "its return was not seen");
	if (!call)
		call = *map_slot(&stepper->calls, key, sizeof(key)) = xcalloc(1, sizeof(*call));
	call->transcript.thread = (pid_t)key[0];
	call->has_gaps |= sequence != call->sequence + 1;
	call->sequence = sequence;
	if (!is_last)
		take_registers(
			stepper, call,
			map_get(&stepper->insns, &firing->probe_id, sizeof(firing->probe_id)),
			record);
	if (is_last || call->transcript.shown == stepper->settings->limit)
		finish(stepper, map_remove(&stepper->calls, key, sizeof(key)), NULL);
	if (stepper->finished == stepper->settings->count)
		tracer_stop(stepper->tracer);
	return NULL;
}

static void write_register(struct text *out, const char *name)
{
	text_printf(out, ", %s = regs[R_", name);
	while (*name)
		text_putc(out, (char)toupper((unsigned char)*name++));
	text_putc(out, ']');
}

static void write_registers(struct text *out, const struct decoder *decoder, const char *frame,
			    uint64_t limit)
{
	text_printf(out, "/self->call[%s] && self->call[%s] <= %" PRIu64 "/ { ", frame, frame,
		    limit + 1);
	text_printf(out, "__record(tid = tid, frame = %s, sequence = self->call[%s]++", frame,
		    frame);
	for (int i = 0; i < decoder->register_count; i++)
		write_register(out, decoder->register_names[i]);
	write_register(out, decoder->flags_name);
	text_puts(out, "); }\n");
}

/* One clause serves all instructions that find their frame in the same way. */
static void write_instructions(struct kernel_stepper *stepper, const struct code_function *function,
			       size_t number, bool by_frame)
{
	struct probing *probing = &stepper->probing;
	const char *frame = NULL;

	vec_for_each(node, &function->cfg->nodes) {
		struct insn_ref insn = { function, node };
		const char *own = probing_frame(probing, &insn, number);

		if (cfg_node_is_filler(node) || !is_probed(stepper, node) ||
		    !strcmp(own, "dowse_frame") != by_frame)
			continue;

		const struct probe *probe = probing_probe(probing, &insn, false);

		*map_slot(&stepper->insns, &probe->id, sizeof(probe->id)) =
			arena_copy(&stepper->arena, &insn, sizeof(insn));
		text_puts(&probing->script, frame ? ", " : "");
		probing_describe(probing, probe);
		frame = own;
	}
	if (frame)
		write_registers(&probing->script, function->module->decoder, frame,
				stepper->settings->limit);
}

static struct error *write_function(struct kernel_stepper *stepper,
				    const struct code_function *function, size_t number)
{
	const struct step_settings *settings = stepper->settings;
	struct probing *probing = &stepper->probing;
	struct insn_ref entry = function_entry_insn(function);
	struct text *out = &probing->script;
	const char *obstacle = function_probe_obstacle(function);

	if (obstacle)
		return error_new("%s cannot be probed: %s", function->symbol->name, obstacle);
	probing_describe(probing, probing_probe(probing, &entry, false));
	/* With a range, it is not known beforehand which calls will count. */
	text_printf(out,
		    "/(%s) && (%d || begun < %" PRIu64
		    ")/ { begun++; self->call[dowse_frame] = 1; ",
		    settings->scope ?: "1", settings->first != NULL, settings->count);
	probing_entry(probing, function, number);
	text_puts(out, "}\n");
	write_instructions(stepper, function, number, true);
	write_instructions(stepper, function, number, false);
	vec_for_each(node, &function->cfg->nodes) {
		if (!node->exit || cfg_node_hazard(node, true))
			continue;
		probing_describe(
			probing,
			probing_probe(probing, &(struct insn_ref){ function, node }, false));
		text_printf(out,
			    "/%sself->call[dowse_frame]/ { __record(tid = tid, frame = "
			    "dowse_frame, is_last = 1, "
			    "sequence = self->call[dowse_frame]); self->call[dowse_frame] = 0; }\n",
			    node->instruction.is_conditional ? "taken && " : "");
	}
	return NULL;
}

struct error *kernel_stepper_prepare(struct kernel_stepper *stepper)
{
	const function_list *functions = stepper->settings->functions;

	stepper->sink = (struct sink){ .action = take_action, .ready = announce };
	text_puts(&stepper->probing.script, "BEGIN { begun = 0ULL; }\n");
	for (size_t i = 0; i < functions->count; i++)
		TRY(write_function(stepper, functions->items[i], i));
	return NULL;
}

void kernel_stepper_finish(struct kernel_stepper *stepper)
{
	map_for_each(entry, &stepper->calls)
		finish(stepper, entry->value, "it had not returned when tracing ended");
	map_free(&stepper->calls);
}

void kernel_stepper_free(struct kernel_stepper *stepper)
{
	map_for_each(entry, &stepper->calls) {
		text_free(&((struct kernel_call *)entry->value)->transcript.text);
		free(entry->value);
	}
	map_free(&stepper->calls);
	map_free(&stepper->insns);
	map_free(&stepper->lines);
	probing_free(&stepper->probing);
	arena_free(&stepper->arena);
}

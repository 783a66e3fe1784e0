/*
 * A clause's record has a fixed place for each of its actions. Where one may not run, all start out
 * marked as skipped. A loop sends the record at the end of each turn, and starts it afresh.
 */
#include "compile/lower/builtin.h"

/* In the state of a sparse record, beside RECORD_CONTINUATION. */
enum {
	HAS_NEWS = 1
};

#define NOT_SPECULATING INT64_C(-1)

struct record_planner {
	struct visitor visitor;
	struct lowering *lowering;
	uint32_t offset;
	bool speculates, needs_frame;
	bool is_restart;
};

static bool closes_speculation(const struct action *action)
{
	return action->kind == ACTION_COMMIT || action->kind == ACTION_DISCARD;
}

/* A buffer that the user made small fills as DTrace's does, with each string at its full size. */
static uint32_t recorded_size(const struct lowering *lowering, const struct expr *value)
{
	uint64_t bufsize = lowering->image->options->bufsize;

	if (value->type->kind == TYPE_STRING && bufsize && bufsize < QUIET_BUFFER)
		return value->type->size;
	return field_size_for(lowering->image, lowering->clause->clause, value);
}

static uint32_t action_id(struct lowering *lowering, const struct stmt *stmt)
{
	struct bpf_image *image = lowering->image;
	struct action *action = stmt->action;
	void **id = map_slot(&image->action_ids, &action, sizeof(action));

	if (*id)
		return (uintptr_t)*id;
	for (size_t i = 0; i < action->fields.count; i++)
		action->fields.items[i].size = recorded_size(lowering, stmt->operands.items[i]);

	uint32_t cut_count = action_cuts(action) ? action->aggregations.count : 0;
	uint32_t size =
		place_fields(action->fields.items, action->fields.count, 0) + cut_count * WORD;

	*id = (void *)(ITEM_FIRST_ACTION + image->actions.count);
	vec_push_in(&image->arena, &image->actions, { action, size, cut_count });
	return (uintptr_t)*id;
}

static uint32_t payload_size(struct lowering *lowering, const struct stmt *stmt)
{
	uint32_t id = action_id(lowering, stmt);

	return lowering->image->actions.items[id - ITEM_FIRST_ACTION].size;
}

static void measure_action(struct visitor *visitor, const struct stmt *stmt)
{
	struct record_planner *planner = CONTAINER_OF(visitor, struct record_planner, visitor);
	struct pending_record *record = &planner->lowering->clause->record;

	if (stmt->kind != STMT_ACTION)
		return;
	planner->offset += WORD + payload_size(planner->lowering, stmt);
	planner->speculates |= stmt->action->kind == ACTION_SPECULATE;
	record->sparse |= visitor->nesting || closes_speculation(stmt->action);
	vec_for_each(field, &stmt->action->fields)
		planner->needs_frame |=
			!type_is_scalar(field->type) && field->type->kind != TYPE_STRING;
}

static void mark_skipped(struct visitor *visitor, const struct stmt *stmt)
{
	struct record_planner *planner = CONTAINER_OF(visitor, struct record_planner, visitor);
	struct lowering *lowering = planner->lowering;

	if (stmt->kind != STMT_ACTION)
		return;

	uint32_t size = payload_size(lowering, stmt);

	if (!planner->is_restart || stmt->action->kind != ACTION_SPECULATE)
		ir_store(lowering->ir, displaced(lowering->clause->record.buffer, planner->offset),
			 WORD, constant(ITEM_LEAD(ITEM_SKIPPED, size)));
	planner->offset += WORD + size;
}

static void mark_all_skipped(struct lowering *lowering, bool is_restart)
{
	struct record_planner planner = { { .stmt = mark_skipped },
					  lowering,
					  sizeof(struct record_header),
					  .is_restart = is_restart };

	visit_clause(&planner.visitor, lowering->clause->clause);
	ir_store(lowering->ir, lowering->clause->record.state, WORD,
		 constant(is_restart ? RECORD_CONTINUATION : 0));
}

void begin_record(struct lowering *lowering)
{
	struct pending_record *record = &lowering->clause->record;
	struct buffer_layout *buffers = &lowering->image->buffers;
	struct record_planner planner = { { .stmt = measure_action },
					  lowering,
					  sizeof(struct record_header) };

	visit_clause(&planner.visitor, lowering->clause->clause);
	if (planner.offset == sizeof(struct record_header))
		return;
	record->size = planner.offset;
	record->filled = sizeof(struct record_header);
	record->buffer = record->sparse || planner.needs_frame ? frame_local(lowering, record->size)
							       : local(lowering, record->size);
	if (record->size > buffers->largest_record && lowering->image->memory.sealed)
		lowering_fail(lowering, "the new probes need larger records than were allowed for");
	buffers->largest_record = MAX(buffers->largest_record, record->size);

	if (planner.speculates) {
		record->ticket = frame_local(lowering, WORD);
		ir_store(lowering->ir, record->ticket, WORD, constant(NOT_SPECULATING));
	}
	if (record->sparse) {
		record->state = frame_local(lowering, WORD);
		mark_all_skipped(lowering, false);
	}
}

/* Replaces the speculation's ID in the payload by its ticket. Goes to `nothing` if it is idle. */
static void lower_speculation_action(struct lowering *lowering, const struct action *action,
				     struct ir_value payload, label nothing)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value id = ir_load(ir, payload, WORD), ticket;

	if (action->kind == ACTION_SPECULATE) {
		ticket = ir_call(ir, "speculation_ticket", id);
		ir_store(ir, lowering->clause->record.ticket, WORD, ticket);
	} else {
		fault_if(lowering, BPF_JGT, id, constant(lowering->image->options->nspec),
			 FAULT_ILLEGAL_OPERATION, id);
		ticket = ir_call(ir, "speculation_close", id);
		ir_branch(ir, BPF_JEQ, ticket, constant(0), nothing);
	}
	ir_store(ir, payload, WORD, ticket);
}

void lower_action(struct lowering *lowering, const struct stmt *stmt)
{
	struct ir_function *ir = lowering->ir;
	const struct action *action = stmt->action;
	struct pending_record *record = &lowering->clause->record;
	uint32_t size = payload_size(lowering, stmt);
	struct ir_value item = displaced(record->buffer, record->filled),
			payload = displaced(item, WORD);
	label done = ir_label(ir);

	record->filled += WORD + size;
	if (action->kind == ACTION_TRACEMEM && action->fields.count > 1)
		lower_partial_dump(lowering, stmt, payload);
	else
		lower_fields(lowering, action->fields.items, &stmt->operands, payload, false);
	if (action->kind == ACTION_SPECULATE || closes_speculation(action))
		lower_speculation_action(lowering, action, payload, done);
	if (action->kind == ACTION_EXIT) {
		struct ir_value status =
			ir_extend(ir, ir_load(ir, payload, WORD), sizeof(int), false);

		ir_store(ir, lowering->clause->exit, WORD,
			 ir_alu(ir, BPF_OR, status, constant(EXIT_CALLED)));
	}
	for (size_t i = 0; action_cuts(action) && i < action->aggregations.count; i++)
		ir_store(ir, displaced(payload, size - (action->aggregations.count - i) * WORD),
			 WORD, cut_generation(lowering, action->aggregations.items[i]));

	ir_store(ir, item, WORD, constant(ITEM_LEAD(action_id(lowering, stmt), size)));
	if (record->sparse)
		ir_store(ir, record->state, WORD,
			 ir_alu(ir, BPF_OR, ir_load(ir, record->state, WORD), constant(HAS_NEWS)));
	ir_place(ir, done);
}

static void skip_unless_admitted(struct lowering *lowering, const struct pending_record *record,
				 label skip)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value ticket = ir_load(ir, record->ticket, WORD);
	label admitted = ir_label(ir);

	ir_branch(ir, BPF_JEQ, ticket, constant(NOT_SPECULATING), admitted);
	ir_branch(ir, BPF_JEQ, ir_call(ir, "speculation_admit", ticket, constant(record->size)),
		  constant(0), skip);
	ir_place(ir, admitted);
}

void send_record(struct lowering *lowering, bool is_last)
{
	struct ir_function *ir = lowering->ir;
	const struct clause_lowering *state = lowering->clause;
	const struct pending_record *record = &state->record;
	struct ir_value lead = constant(record->size);
	label sent = ir_label(ir), done = ir_label(ir);

	if (!record->size)
		return;
	if (record->sparse) {
		struct ir_value flags = ir_load(ir, record->state, WORD);

		ir_branch(ir, BPF_JEQ, ir_alu(ir, BPF_AND, flags, constant(HAS_NEWS)), constant(0),
			  done);
		lead = ir_alu(ir, BPF_OR, ir_alu(ir, BPF_AND, flags, constant(RECORD_CONTINUATION)),
			      lead);
	}
	if (record->ticket.kind)
		skip_unless_admitted(lowering, record, sent);

	lead = ir_alu(ir, BPF_OR,
		      ir_alu(ir, BPF_LSH, probe_id(lowering), constant(RECORD_PROBE_SHIFT)), lead);
	ir_store(ir, displaced(record->buffer, offsetof(struct record_header, lead)), WORD, lead);
	ir_store(ir, displaced(record->buffer, offsetof(struct record_header, timestamp)), WORD,
		 state->timestamp.kind ? ir_load(ir, state->timestamp, WORD)
				       : firing_time(lowering));
	ir_call(ir, "record_send", record->buffer, constant(record->size));
	ir_place(ir, sent);
	if (!is_last)
		mark_all_skipped(lowering, true);
	ir_place(ir, done);
}

/*
 * A clause's record has a fixed place for each of its actions. Where one may not run, all start out
 * marked as skipped. A loop sends the record at the end of each turn, and starts it afresh.
 * Those records are provisional: the engine holds them until it learns that the clause did not
 * fault.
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
	bool speculates, needs_frame, records_in_loop;
	bool is_restart;
};

/* commit() has a record of its own. */
static bool is_in_record(const struct stmt *stmt)
{
	return stmt->kind == STMT_ACTION && stmt->action->kind != ACTION_COMMIT;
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

	planner->records_in_loop |= stmt->kind == STMT_ACTION && visitor->loop_nesting;
	if (!is_in_record(stmt))
		return;
	planner->offset += WORD + payload_size(planner->lowering, stmt);
	planner->speculates |= stmt->action->kind == ACTION_SPECULATE;
	record->sparse |= visitor->nesting || stmt->action->kind == ACTION_DISCARD;
	vec_for_each(field, &stmt->action->fields)
		planner->needs_frame |=
			!type_is_scalar(field->type) && field->type->kind != TYPE_STRING;
}

static void mark_skipped(struct visitor *visitor, const struct stmt *stmt)
{
	struct record_planner *planner = CONTAINER_OF(visitor, struct record_planner, visitor);
	struct lowering *lowering = planner->lowering;

	if (!is_in_record(stmt))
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

static void allow_for_record(struct lowering *lowering, uint64_t size)
{
	struct buffer_layout *buffers = &lowering->image->buffers;

	if (size > buffers->largest_record && lowering->image->memory.sealed)
		lowering_fail(lowering, "the new probes need larger records than were allowed for");
	buffers->largest_record = MAX(buffers->largest_record, size);
}

static void begin_provisional(struct lowering *lowering, struct pending_record *record)
{
	struct ir_function *ir = lowering->ir;

	allow_for_record(lowering, record->size + sizeof(struct record_verdict));
	record->provisional = frame_local(lowering, sizeof(struct provisional_records));
	ir_store(ir, displaced(record->provisional, offsetof(struct provisional_records, cpu)),
		 WORD, ir_helper(ir, BPF_FUNC_get_smp_processor_id));
	ir_store(ir, displaced(record->provisional, offsetof(struct provisional_records, sent)),
		 WORD, constant(0));
}

void begin_record(struct lowering *lowering)
{
	struct pending_record *record = &lowering->clause->record;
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
	allow_for_record(lowering, record->size);

	if (planner.records_in_loop)
		begin_provisional(lowering, record);
	if (planner.speculates) {
		record->ticket = frame_local(lowering, WORD);
		ir_store(lowering->ir, record->ticket, WORD, constant(NOT_SPECULATING));
	}
	if (record->sparse) {
		record->state = frame_local(lowering, WORD);
		mark_all_skipped(lowering, false);
	}
}

static void fill_header(struct lowering *lowering, struct ir_value buffer, struct ir_value lead)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value timestamp = lowering->clause->timestamp;

	lead = ir_alu(ir, BPF_OR,
		      ir_alu(ir, BPF_LSH, probe_id(lowering), constant(RECORD_PROBE_SHIFT)), lead);
	ir_store(ir, displaced(buffer, offsetof(struct record_header, lead)), WORD, lead);
	ir_store(ir, displaced(buffer, offsetof(struct record_header, timestamp)), WORD,
		 timestamp.kind ? ir_load(ir, timestamp, WORD) : firing_time(lowering));
}

/* Returns the ticket. As in DTrace, the clause ends here unless the speculation is in use. */
static struct ir_value join_speculation(struct lowering *lowering, struct ir_value id)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value ticket = ir_call(ir, "speculation_ticket", id);
	label in_use = ir_label(ir);

	ir_branch(ir, BPF_JNE, ticket, constant(0), in_use);
	leave(lowering, COMPLETION_END);
	ir_place(ir, in_use);
	ir_store(ir, lowering->clause->record.ticket, WORD, ticket);
	return ticket;
}

/* Returns the ticket, or goes to `idle`. */
static struct ir_value close_speculation(struct lowering *lowering, struct ir_value id, label idle)
{
	fault_if(lowering, BPF_JGT, id, constant(lowering->image->options->nspec),
		 FAULT_ILLEGAL_OPERATION, id);

	struct ir_value ticket = ir_call(lowering->ir, "speculation_close", id);

	ir_branch(lowering->ir, BPF_JEQ, ticket, constant(0), idle);
	return ticket;
}

/* Sent at once: the speculation is closed, so a later fault must not lose what it held. */
static void lower_commit(struct lowering *lowering, const struct stmt *stmt)
{
	struct ir_function *ir = lowering->ir;
	uint32_t size = sizeof(struct record_header) + 2 * WORD;
	struct ir_value id = lower_value(lowering, stmt->operands.items[0]);
	struct ir_value held = ir_call(ir, "speculation_records", id);
	struct ir_value buffer = local(lowering, size),
			item = displaced(buffer, sizeof(struct record_header));
	label idle = ir_label(ir);

	allow_for_record(lowering, size);
	ir_store(ir, displaced(item, WORD), WORD, close_speculation(lowering, id, idle));
	ir_store(ir, item, WORD, constant(ITEM_LEAD(action_id(lowering, stmt), WORD)));
	fill_header(lowering, buffer, constant(size));
	ir_call(ir, "record_send_commit", buffer, constant(size), held);
	ir_place(ir, idle);
}

static void add_to_record(struct lowering *lowering, const struct stmt *stmt)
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
	if (action->kind == ACTION_SPECULATE)
		ir_store(ir, payload, WORD, join_speculation(lowering, ir_load(ir, payload, WORD)));
	if (action->kind == ACTION_DISCARD)
		ir_store(ir, payload, WORD,
			 close_speculation(lowering, ir_load(ir, payload, WORD), done));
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

void lower_action(struct lowering *lowering, const struct stmt *stmt)
{
	if (is_in_record(stmt))
		add_to_record(lowering, stmt);
	else
		lower_commit(lowering, stmt);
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

/* A speculation counts its records, in case its commit is dropped. */
static void call_sender(struct lowering *lowering, const struct pending_record *record)
{
	struct ir_function *ir = lowering->ir;
	const char *sender = record->provisional.kind ? "record_send_provisional"
			     : record->ticket.kind    ? "record_try_send"
						      : "record_send";
	struct ir_value sent =
		ir_call(ir, sender, record->buffer, constant(record->size), record->provisional);

	if (!record->ticket.kind)
		return;

	struct ir_value ticket = ir_load(ir, record->ticket, WORD);
	label done = ir_label(ir);

	ir_branch(ir, BPF_JEQ, ticket, constant(NOT_SPECULATING), done);
	ir_call(ir, "speculation_count", ticket, sent);
	ir_place(ir, done);
}

void send_record(struct lowering *lowering, bool is_last)
{
	struct ir_function *ir = lowering->ir;
	const struct pending_record *record = &lowering->clause->record;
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
	fill_header(lowering, record->buffer, lead);
	call_sender(lowering, record);
	ir_place(ir, sent);
	if (!is_last)
		mark_all_skipped(lowering, true);
	ir_place(ir, done);
}

void send_verdict(struct lowering *lowering, uint32_t item)
{
	const struct clause_lowering *state = lowering->clause;
	struct ir_value id = probe_id(lowering);

	ir_call(lowering->ir, "record_send_verdict", state->record.provisional, id,
		ir_load(lowering->ir, state->timestamp, WORD), constant(item));
}

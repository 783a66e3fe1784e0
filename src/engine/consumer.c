#include "engine/consumer.h"

#include "base/text.h"

/* A speculation whose commit was dropped is forgotten once its ID has been used this often. */
enum {
	USES_TO_REMEMBER = 64
};

struct record_item {
	uint64_t lead;
	uint64_t payload[];
};

static struct record_item *first_item(struct record_header *record)
{
	return (struct record_item *)(record + 1);
}

static struct record_item *end_of_items(struct record_header *record)
{
	return (struct record_item *)((char *)record + (record->lead & RECORD_SIZE_MASK));
}

static struct record_item *next_item(struct record_item *item)
{
	return (struct record_item *)((char *)item->payload + (uint32_t)item->lead);
}

/* NULL unless the item is an action that ran. */
static const struct action_layout *layout_of(const struct consumer *consumer,
					     const struct record_item *item)
{
	uint32_t id = item->lead >> 32;

	return id < ITEM_FIRST_ACTION ? NULL
				      : &consumer->image->actions.items[id - ITEM_FIRST_ACTION];
}

static void end_firing(struct consumer *consumer)
{
	if (consumer->firing_open)
		consumer->sink->end(consumer->sink);
	consumer->firing_open = false;
}

static void describe_firing(struct consumer *consumer, const struct record_header *record)
{
	struct firing *firing = &consumer->firing;
	uint32_t id = record->lead >> RECORD_PROBE_SHIFT;

	end_firing(consumer);
	if (firing->probe_id != id) {
		const struct probe *probe =
			map_get(&consumer->image->catalog->by_id, &id, sizeof(id));

		firing->probe = &probe->name;
		firing->probe_id = id;
	}
	firing->cpu = (record->lead >> RECORD_CPU_SHIFT) % MAX_CPUS;
	firing->timestamp = record->timestamp;
}

static void begin_firing(struct consumer *consumer, const struct record_header *record)
{
	if (consumer->firing_open)
		return;
	describe_firing(consumer, record);
	consumer->firing_open = true;
}

static void deliver_fault(struct consumer *consumer, struct record_header *record)
{
	const struct fault_payload *payload = (void *)first_item(record)->payload;
	struct fault fault = consumer->image->faults.items[(uint32_t)payload->site];

	fault.kind = payload->site >> 32;
	fault.value = payload->value;
	describe_firing(consumer, record);
	consumer->sink->fault(consumer->sink, &consumer->firing, &fault);
}

static struct error *deliver_action(struct consumer *consumer, const struct action_layout *layout,
				    uint64_t *payload)
{
	const uint64_t *cuts = payload + layout->size / sizeof(*payload) - layout->cut_count;

	for (uint32_t i = 0; i < layout->cut_count; i++)
		TRY(agg_read_through(consumer->agg_reader, layout->action->aggregations.items[i],
				     cuts[i]));
	user_stacks_resolve(consumer->agg_reader->stacks, layout->action->fields.items,
			    layout->action->fields.count, payload);
	return consumer->sink->action(consumer->sink, &consumer->firing,
				      (struct record){ layout->action, payload });
}

static void free_records(struct text *records)
{
	text_free(records);
	free(records);
}

DEFINE_CLEANUP(struct text *, free_records)

static void append_record(void **slot, const struct record_header *record)
{
	if (!*slot)
		*slot = xcalloc(1, sizeof(struct text));
	text_append(*slot, record, record->lead & RECORD_SIZE_MASK);
}

static void hold(struct consumer *consumer, uint64_t ticket, const struct record_header *record)
{
	uint64_t stale = ticket - SPECULATION_TICKET(0, UINT64_C(2) * USES_TO_REMEMBER);
	CLEANUP(free_records_at)
	struct text *forgotten = map_remove(&consumer->speculations, &stale, sizeof(stale));

	append_record(map_slot(&consumer->speculations, &ticket, sizeof(ticket)), record);
}

static struct error *deliver_items(struct consumer *consumer, struct record_header *record,
				   bool committed);

static struct error *close_speculation(struct consumer *consumer, uint64_t ticket, bool commit)
{
	CLEANUP(free_records_at)
	struct text *records = map_remove(&consumer->speculations, &ticket, sizeof(ticket));

	for (size_t at = 0; commit && records && at < records->length;) {
		struct record_header *record = (struct record_header *)(records->bytes + at);

		TRY(deliver_items(consumer, record, true));
		end_firing(consumer);
		at += record->lead & RECORD_SIZE_MASK;
	}
	return NULL;
}

static struct error *deliver_items(struct consumer *consumer, struct record_header *record,
				   bool committed)
{
	if (!(record->lead & RECORD_CONTINUATION) ||
	    record->timestamp != consumer->firing.timestamp)
		end_firing(consumer);

	for (struct record_item *item = first_item(record); item < end_of_items(record);
	     item = next_item(item)) {
		const struct action_layout *layout = layout_of(consumer, item);

		if (!layout)
			continue;

		enum action_kind kind = layout->action->kind;

		if (kind == ACTION_COMMIT || kind == ACTION_DISCARD) {
			TRY(close_speculation(consumer, item->payload[0], kind == ACTION_COMMIT));
			continue;
		}
		if (kind == ACTION_SPECULATE && !committed) {
			hold(consumer, item->payload[0], record);
			break;
		}
		begin_firing(consumer, record);
		if (kind != ACTION_SPECULATE)
			TRY(deliver_action(consumer, layout, item->payload));
	}
	return NULL;
}

/* The same for a clause's provisional records and their verdict. */
static struct record_header firing_key(const struct record_header *record)
{
	return (struct record_header){ record->lead >> RECORD_CPU_SHIFT, record->timestamp };
}

static struct error *apply_verdict(struct consumer *consumer, const struct record_header *verdict,
				   bool confirmed)
{
	struct record_header key = firing_key(verdict);
	CLEANUP(free_records_at)
	struct text *records = map_remove(&consumer->provisional, &key, sizeof(key));

	for (size_t at = 0; confirmed && records && at < records->length;) {
		struct record_header *record = (struct record_header *)(records->bytes + at);

		TRY(deliver_items(consumer, record, false));
		at += record->lead & RECORD_SIZE_MASK;
	}
	return NULL;
}

struct error *consume_record(void *argument, struct record_header *record)
{
	struct consumer *consumer = argument;
	uint32_t item = first_item(record)->lead >> 32;

	if (record->lead & RECORD_PROVISIONAL) {
		struct record_header key = firing_key(record);

		append_record(map_slot(&consumer->provisional, &key, sizeof(key)), record);
		return NULL;
	}
	if (item == ITEM_CONFIRM || item == ITEM_RETRACT)
		return apply_verdict(consumer, record, item == ITEM_CONFIRM);
	if (item != ITEM_FAULT)
		return deliver_items(consumer, record, false);
	deliver_fault(consumer, record);
	return NULL;
}

struct error *consumer_flush(struct consumer *consumer)
{
	end_firing(consumer);
	return consumer->sink->flush(consumer->sink);
}

static void free_held(struct map *held)
{
	map_for_each(entry, held)
		free_records(entry->value);
	map_free(held);
}

void consumer_free(struct consumer *consumer)
{
	free_held(&consumer->speculations);
	free_held(&consumer->provisional);
}

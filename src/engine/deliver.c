#include "engine/deliver.h"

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
static const struct action_layout *layout_of(const struct courier *courier,
					     const struct record_item *item)
{
	uint32_t id = item->lead >> 32;

	return id < ITEM_FIRST_ACTION ? NULL
				      : &courier->image->actions.items[id - ITEM_FIRST_ACTION];
}

static void end_firing(struct courier *courier)
{
	if (courier->firing_open && courier->sink->end)
		courier->sink->end(courier->sink, &courier->firing);
	courier->firing_open = false;
}

static void describe_firing(struct courier *courier, const struct record_header *record)
{
	struct firing *firing = &courier->firing;
	uint32_t id = record->lead >> RECORD_PROBE_SHIFT;

	end_firing(courier);
	if (firing->probe_id != id) {
		const struct probe *probe =
			map_get(&courier->image->catalog->by_id, &id, sizeof(id));

		firing->probe = &probe->name;
		firing->probe_id = id;
	}
	firing->cpu = (record->lead >> RECORD_CPU_SHIFT) % MAX_CPUS;
	firing->timestamp = record->timestamp;
}

static void begin_firing(struct courier *courier, const struct record_header *record)
{
	if (courier->firing_open)
		return;
	describe_firing(courier, record);
	courier->firing_open = true;
	if (courier->sink->begin)
		courier->sink->begin(courier->sink, &courier->firing);
}

static void deliver_fault(struct courier *courier, struct record_header *record)
{
	const struct fault_payload *payload = (void *)first_item(record)->payload;
	struct fault fault = courier->image->faults.items[(uint32_t)payload->site];

	fault.kind = payload->site >> 32;
	fault.value = payload->value;
	describe_firing(courier, record);
	courier->sink->fault(courier->sink, &courier->firing, &fault);
}

static struct error *deliver_action(struct courier *courier, const struct action_layout *layout,
				    uint64_t *payload)
{
	const uint64_t *cuts = payload + layout->size / sizeof(*payload) - layout->cut_count;

	for (uint32_t i = 0; i < layout->cut_count; i++)
		TRY(harvest_through(courier->harvest, layout->action->aggregations.items[i],
				    cuts[i]));
	user_stacks_resolve(courier->harvest->stacks, layout->action->fields.items,
			    layout->action->fields.count, payload);
	return courier->sink->action(courier->sink, &courier->firing, layout->action, payload);
}

static void free_speculation(struct text *records)
{
	text_free(records);
	free(records);
}

DEFINE_CLEANUP(struct text *, free_speculation)

static void hold(struct courier *courier, uint64_t ticket, const struct record_header *record)
{
	uint64_t stale = ticket - SPECULATION_TICKET(0, UINT64_C(2) * USES_TO_REMEMBER);
	CLEANUP(free_speculation_at)
	struct text *forgotten = map_remove(&courier->speculations, &stale, sizeof(stale));
	void **slot = map_slot(&courier->speculations, &ticket, sizeof(ticket));

	if (!*slot)
		*slot = xcalloc(1, sizeof(struct text));
	text_append(*slot, record, record->lead & RECORD_SIZE_MASK);
}

static struct error *deliver_items(struct courier *courier, struct record_header *record,
				   bool committed);

static struct error *close_speculation(struct courier *courier, uint64_t ticket, bool commit)
{
	CLEANUP(free_speculation_at)
	struct text *records = map_remove(&courier->speculations, &ticket, sizeof(ticket));

	for (size_t at = 0; commit && records && at < records->length;) {
		struct record_header *record = (struct record_header *)(records->bytes + at);

		TRY(deliver_items(courier, record, true));
		end_firing(courier);
		at += record->lead & RECORD_SIZE_MASK;
	}
	return NULL;
}

static struct error *deliver_items(struct courier *courier, struct record_header *record,
				   bool committed)
{
	if (!(record->lead & RECORD_CONTINUATION) || record->timestamp != courier->firing.timestamp)
		end_firing(courier);

	for (struct record_item *item = first_item(record); item < end_of_items(record);
	     item = next_item(item)) {
		const struct action_layout *layout = layout_of(courier, item);

		if (!layout)
			continue;

		enum action_kind kind = layout->action->kind;

		if (kind == ACTION_COMMIT || kind == ACTION_DISCARD) {
			TRY(close_speculation(courier, item->payload[0], kind == ACTION_COMMIT));
			continue;
		}
		if (kind == ACTION_SPECULATE && !committed) {
			hold(courier, item->payload[0], record);
			break;
		}
		begin_firing(courier, record);
		if (kind != ACTION_SPECULATE)
			TRY(deliver_action(courier, layout, item->payload));
	}
	return NULL;
}

struct error *deliver_record(void *courier, struct record_header *record)
{
	if (first_item(record)->lead >> 32 != ITEM_FAULT)
		return deliver_items(courier, record, false);
	deliver_fault(courier, record);
	return NULL;
}

struct error *deliver_flush(struct courier *courier)
{
	end_firing(courier);
	return courier->sink->flush ? courier->sink->flush(courier->sink) : NULL;
}

void courier_free(struct courier *courier)
{
	map_for_each(entry, &courier->speculations)
		free_speculation(entry->value);
	map_free(&courier->speculations);
}

#include "command/why/trail.h"

enum {
	MAX_ENTRIES = 1 << 12,
	MAX_STORES = 1 << 12,
};

struct call_key {
	uint64_t function, thread, frame;
};

static void call_destroy(struct watched_call *call)
{
	if (!call)
		return;
	vec_for_each(callee, &call->callees)
		free(callee->name);
	vec_free(&call->callees);
	vec_free(&call->events);
	vec_free(&call->samples);
	free(call);
}

static void entry_free(struct trail_entry *entry)
{
	call_destroy(entry->call);
	free(entry->text);
}

void trail_free(struct trail *trail)
{
	vec_for_each(entry, &trail->entries)
		entry_free(entry);
	vec_free(&trail->entries);
}

static void forget_stores(struct trails *trails)
{
	map_for_each(store, &trails->stores) {
		entry_free(store->value);
		free(store->value);
	}
	map_free(&trails->stores);
}

void trails_free(struct trails *trails)
{
	map_for_each(thread, &trails->threads) {
		trail_free(thread->value);
		free(thread->value);
	}
	map_for_each(open, &trails->open_calls)
		call_destroy(open->value);
	map_free(&trails->threads);
	map_free(&trails->open_calls);
	forget_stores(trails);
}

struct trail trails_remove(struct trails *trails, int64_t thread)
{
	AUTO_FREE struct trail *trail = map_remove(&trails->threads, &thread, sizeof(thread));

	return trail ? *trail : (struct trail){ 0 };
}

static struct trail *add_entry(struct trails *trails, int64_t thread, struct trail_entry entry)
{
	void **slot = map_slot(&trails->threads, &thread, sizeof(thread));
	struct trail *trail = *slot = *slot ?: xcalloc(1, sizeof(*trail));

	if (trail->entries.count == MAX_ENTRIES) {
		trail->entries.count /= 2;
		vec_for_each(old, &trail->entries) {
			entry_free(old);
			*old = old[MAX_ENTRIES / 2];
		}
	}
	vec_push(&trail->entries, entry);
	return trail;
}

/* What is left of an earlier call in the same frame, which never returned, is dropped. */
static struct watched_call *open_call(struct trails *trails, const struct call_key *key,
				      struct traced_function *traced, int64_t state)
{
	struct watched_call **slot =
		(struct watched_call **)map_slot(&trails->open_calls, key, sizeof(*key));

	if (!(state & CALL_NOTED))
		call_destroy(TAKE(*slot));
	*slot = *slot ?: xcalloc(1, sizeof(**slot));
	(*slot)->traced = traced;
	(*slot)->state = state;
	return *slot;
}

const struct seen_callee *watched_call_callee(const struct watched_call *call,
					      const struct outcome *outcome)
{
	vec_for_each(callee, &call->callees) {
		if (callee->outcome == outcome)
			return callee;
	}
	return NULL;
}

static char *describe_field(const struct trails *trails, struct record record, const char *name)
{
	const struct field *field = record_field(record, name);

	return field ? xstrdup(names_describe(trails->names, field->type,
					      field_bytes(field, record.payload)))
		     : NULL;
}

static void take_callee(const struct trails *trails, struct watched_call *call,
			const struct outcome *outcome, struct record record)
{
	if (!watched_call_callee(call, outcome))
		vec_push(&call->callees, (struct seen_callee){ outcome });

	struct seen_callee *callee = (struct seen_callee *)watched_call_callee(call, outcome);

	free(callee->name);
	callee->name = describe_field(trails, record, "target");
	callee->address = record_integer(record, "address");
}

static void take_detail(const struct trails *trails, struct watched_call *call,
			const struct record_meaning *meaning, struct record record)
{
	call->is_too_long |= call->events.count == MAX_EVENTS;
	if (meaning->kind == MEANS_CALLEE)
		take_callee(trails, call, &call->traced->analysis->outcomes.items[meaning->index],
			    record);
	else if (meaning->kind == MEANS_EVENT && !call->is_too_long)
		vec_push(&call->events, meaning->watch->branch);
	else if (!call->is_too_long)
		vec_push(&call->samples,
			 (struct value_sample){
				 call->events.count,
				 &meaning->watch->watched_values.items[meaning->index],
				 record_integer(record, "value") });
}

static struct trail *take_part_of_call(struct trails *trails, const struct record_meaning *meaning,
				       struct trail_entry entry, struct record record)
{
	struct call_key key = { meaning->traced->number, record_integer(record, "tid"),
				record_integer(record, "frame") };
	struct watched_call *call =
		record_field(record, "state")
			? open_call(trails, &key, meaning->traced, record_integer(record, "state"))
			: map_get(&trails->open_calls, &key, sizeof(key));

	if (call && meaning->kind < MEANS_FAILURE)
		take_detail(trails, call, meaning, record);
	if (!call || meaning->kind < MEANS_FAILURE)
		return NULL;
	map_remove(&trails->open_calls, &key, sizeof(key));
	if (meaning->kind == MEANS_SUCCESS) {
		call_destroy(call);
		return NULL;
	}
	call->ending = meaning->ending;
	entry.call = call;
	entry.return_address = record_integer(record, "address");
	return add_entry(trails, (int64_t)key.thread, entry);
}

static void keep_store(struct trails *trails, struct trail_entry entry)
{
	if (trails->stores.entries.count == MAX_STORES)
		forget_stores(trails);

	void **slot = map_slot(&trails->stores, &entry.address, sizeof(entry.address));

	*slot = *slot ?: xcalloc(1, sizeof(entry));
	entry_free(*slot);
	*(struct trail_entry *)*slot = entry;
}

static void take_message(struct trails *trails, int64_t thread, const char *message)
{
	struct trail *trail = map_get(&trails->threads, &thread, sizeof(thread));
	struct trail_entry *reply = trail ? &vec_last(&trail->entries) : NULL;

	if (reply && reply->probe && reply->probe->kind == VALUE_REPLY && !reply->text)
		reply->text = xstrdup(message);
}

struct trail *trails_take(struct trails *trails, const struct record_meaning *meaning,
			  const struct firing *firing, struct record record)
{
	int64_t thread = record_integer(record, "tid");
	const uint64_t *callers = record_bytes(record, "callers");
	struct trail_entry entry = { ENTRY_RETURN, record_integer(record, "value"),
				     .timestamp = firing->timestamp };

	switch (meaning->kind) {
	case MEANS_BULK:
		entry.kind = ENTRY_BULK;
		entry.address = callers[0];
		entry.return_address = callers[1];
		add_entry(trails, thread, entry);
		return NULL;
	case MEANS_HIT:
		entry.kind = ENTRY_HIT;
		entry.address = record_integer(record, "address");
		entry.probe = meaning->probe;
		entry.text = describe_field(trails, record, "callers");
		if (record_integer(record, "inside"))
			add_entry(trails, thread, entry);
		else
			keep_store(trails, entry);
		return NULL;
	case MEANS_MESSAGE:
		take_message(trails, thread, record_bytes(record, "message"));
		return NULL;
	default:
		return take_part_of_call(trails, meaning, entry, record);
	}
}

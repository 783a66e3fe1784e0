/*
 * The writing side of the per-CPU buffers. They are plain memory rather than BPF ring buffers,
 * whose lock costs every record and makes a reservation from NMI fail with room to spare.
 */
#include "bpf/runtime.h"

enum {
	FORCE_WAKEUP = 2,
	RESERVE_TRIES = 8, /* as a rule, only a probe that cuts in on this CPU makes a try fail */
	LARGEST_WORD_COPY = 128,
	WAKEUPS_PER_LAP = 16,
};

#define NO_ROOM UINT64_MAX

INLINE uint64_t wake_engine(void)
{
	uint64_t nothing = 0;

	return ringbuf_output(MAP(doorbell), &nothing, sizeof(nothing), FORCE_WAKEUP);
}

INLINE uint64_t stop_tracing(void)
{
	ONCE(control()->closed) = true;
	return wake_engine();
}

/* The first exit() decides the status. */
ROUTINE uint64_t tracing_exit(uint64_t exit)
{
	__sync_val_compare_and_swap(&control()->exit, 0, exit);
	return stop_tracing();
}

/* Returns the position of `size` bytes in a buffer, if `spare` more are free behind them. */
INLINE uint64_t reserve(uint64_t slot, uint64_t size, uint64_t spare)
{
	struct buffer_positions *buffer =
		words_at(LINKED(buffer_positions) + slot * sizeof(*buffer));

#pragma nounroll
	for (uint64_t try = 0; try < RESERVE_TRIES; try++) {
		uint64_t head = ONCE(buffer->head);

		if (head + size + spare - ONCE(buffer->tail) > LINKED(buffer_size))
			break;
		if (__sync_val_compare_and_swap(&buffer->head, head, head + size) != head)
			continue;
		if ((head ^ (head + size)) > LINKED(buffer_mask) / WAKEUPS_PER_LAP)
			wake_engine();
		return head;
	}
	if (LINKED(stop_when_full) && !ONCE(control()->closed))
		stop_tracing();
	else
		count_drop(DROP_PRINCIPAL);
	return NO_ROOM;
}

ROUTINE uint64_t record_reserve(uint64_t slot, uint64_t size)
{
	return reserve(slot, size, 0);
}

/* Leaves room for the verdict. */
ROUTINE uint64_t record_reserve_provisional(uint64_t slot, uint64_t size)
{
	return reserve(slot, size, sizeof(struct record_verdict));
}

/* Returns whether there was room. */
INLINE bool send(const uint64_t *record, uint64_t size, uint64_t cpu, uint64_t provisional)
{
	uint32_t slot = cpu_slot(cpu);
	uint8_t *buffer = map_lookup(MAP(buffers), &slot);

	if (!buffer)
		return false;

	uint64_t position =
		provisional ? record_reserve_provisional(slot, size) : record_reserve(slot, size);

	if (position == NO_ROOM)
		return false;

	/* The masks also show the verifier that the place is aligned. */
	uint64_t *place = (uint64_t *)(buffer + (position & LINKED(buffer_mask) & ~UINT64_C(7)));

	if (size > LARGEST_WORD_COPY) {
		probe_read_kernel(place + 1, size - sizeof(*place), (uint64_t)(record + 1));
	} else {
#pragma nounroll
		for (uint64_t i = 1; i < size / sizeof(*place); i++)
			ONCE(place[i]) = record[i];
	}

	uint64_t lead = *record | provisional | cpu << RECORD_CPU_SHIFT;

	BARRIER();
	if (LINKED(ordered_stores))
		ONCE(*place) = lead;
	else
		__sync_lock_test_and_set(place, lead);
	return true;
}

PER_CALL uint64_t record_send(const uint64_t *record, uint64_t size)
{
	send(record, size, get_smp_processor_id(), 0);
	return 0;
}

/* For a caller that must know whether the record was dropped. */
PER_CALL uint64_t record_try_send(const uint64_t *record, uint64_t size)
{
	return send(record, size, get_smp_processor_id(), 0);
}

PER_CALL uint64_t record_send_provisional(const uint64_t *record, uint64_t size,
					  struct provisional_records *records)
{
	if (!send(record, size, records->cpu, RECORD_PROVISIONAL))
		return false;
	records->sent++;
	return true;
}

/* A dropped record was counted as one, but would have released `count` others. */
INLINE void count_as_many(uint64_t count)
{
	if (count)
		__sync_fetch_and_add(&cpu_area(get_smp_processor_id())->drops[DROP_PRINCIPAL],
				     count - 1);
}

PER_CALL uint64_t record_send_commit(const uint64_t *record, uint64_t size, uint64_t held)
{
	if (!send(record, size, get_smp_processor_id(), 0))
		count_as_many(held);
	return 0;
}

/* Fails only if another probe has taken the room that was left. */
PER_CALL uint64_t record_send_verdict(const struct provisional_records *records, uint64_t probe_id,
				      uint64_t timestamp, uint64_t item)
{
	struct record_verdict record = {
		{ sizeof(record) | probe_id << RECORD_PROBE_SHIFT, timestamp }, ITEM_LEAD(item, 0)
	};

	if (records->sent && !send(&record.header.lead, sizeof(record), records->cpu, 0))
		count_as_many(records->sent);
	return 0;
}

ROUTINE uint64_t record_fault(uint64_t probe_id, uint64_t site, uint64_t value)
{
	struct {
		struct record_header header;
		uint64_t item;
		struct fault_payload fault;
	} record = {
		.header = { .lead = sizeof(record) | probe_id << RECORD_PROBE_SHIFT,
			    .timestamp = ktime_get_ns() },
		.item = ITEM_LEAD(ITEM_FAULT, sizeof(record.fault)),
		.fault = { .site = site, .value = value },
	};

	return record_send(&record.header.lead, sizeof(record));
}

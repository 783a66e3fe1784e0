/*
 * The kernel hands out speculations and enforces their size. Their records travel as any others
 * do, marked with a ticket, and the engine holds them until it sees a commit or a discard.
 */
#include "bpf/runtime.h"

INLINE struct speculation *speculation_at(uint64_t id)
{
	return words_at(LINKED(speculations) + (id - 1) * sizeof(struct speculation));
}

struct speculation_search {
	uint64_t id;
};

INLINE bool try_next(struct speculation_search *search)
{
	if (++search->id > LINKED(nspec))
		return false;

	struct speculation *speculation = speculation_at(search->id);
	uint64_t state = ONCE(speculation->state);

	if (state % 2 ||
	    __sync_val_compare_and_swap(&speculation->state, state, state + 1) != state)
		return true;
	speculation->used = speculation->records = 0;
	return false;
}

DEFINE_LOOP(claim_free, struct speculation_search, try_next)

ROUTINE uint64_t speculation_open(void)
{
	struct speculation_search search = { 0 };

	claim_free(&search, LINKED(nspec) + 1);
	if (search.id <= LINKED(nspec))
		return search.id;
	count_drop(DROP_SPECULATION_UNAVAILABLE);
	return 0;
}

/* Returns 0 unless the speculation is in use. */
ROUTINE uint64_t speculation_ticket(uint64_t id)
{
	uint64_t state = id - 1 < LINKED(nspec) ? ONCE(speculation_at(id)->state) : 0;

	return state % 2 ? SPECULATION_TICKET(id, state) : 0;
}

/* Whether a record of this size may join the speculation. */
ROUTINE uint64_t speculation_admit(uint64_t ticket, uint64_t size)
{
	if (__sync_fetch_and_add(&speculation_at((uint32_t)ticket)->used, size) + size <=
	    LINKED(specsize))
		return true;
	count_drop(DROP_SPECULATIVE);
	return false;
}

ROUTINE uint64_t speculation_count(uint64_t ticket, uint64_t sent)
{
	return __sync_fetch_and_add(&speculation_at((uint32_t)ticket)->records, sent);
}

ROUTINE uint64_t speculation_records(uint64_t id)
{
	return id - 1 < LINKED(nspec) ? ONCE(speculation_at(id)->records) : 0;
}

/* Frees the speculation, and returns the ticket of the use that has ended, or 0. */
ROUTINE uint64_t speculation_close(uint64_t id)
{
	if (id - 1 >= LINKED(nspec))
		return 0;

	uint64_t *state = &speculation_at(id)->state;
	uint64_t old = ONCE(*state);

	if (old % 2 && __sync_val_compare_and_swap(state, old, old + 1) == old)
		return SPECULATION_TICKET(id, old);
	return 0;
}

/* branches(): copies a thread's ring to the struct branch_history at offset `history`. */
#include "bpf/branch.h"
#include "abi/frame_form.h"

HELPER(6, long, trace_printk, const void *format, uint32_t size, uint64_t a, uint64_t b,
       uint64_t c);

ROUTINE uint64_t d_uaddr(uint64_t work, uint64_t address, uint64_t form);
ROUTINE uint64_t ustack_is_code(uint64_t work, uint64_t address);

struct ring_walk {
	uint64_t history, work;
	uint64_t age;
};

INLINE struct branch_history *history_at(uint64_t history)
{
	return words_at(history);
}

/* NULL after the last. */
INLINE struct history_entry *next_entry(struct ring_walk *walk)
{
	if (walk->age >= history_at(walk->history)->count)
		return NULL;
	return words_at(walk->history + HISTORY_SIZE(walk->age++));
}

ROUTINE uint64_t branch_copy_one(struct ring_walk *walk)
{
	struct history_entry *entry = walk ? next_entry(walk) : NULL;
	struct branch_ring *ring = entry ? find_ring() : NULL;

	if (!ring)
		return false;
	entry->branch = *branch_at(ring, ring->total - walk->age);
	return true;
}

DEFINE_LOOP(branch_copy_all, struct ring_walk, branch_copy_one)

/* The history must be all zeros but for the rest of its header. */
ROUTINE uint64_t d_branches(uint64_t history, uint64_t room)
{
	const struct branch_ring *ring = find_ring();
	struct ring_walk walk = { .history = history };

	if (!ring)
		return 0;
	history_at(history)->count = ring->total < room ? ring->total : room;
	branch_copy_all(&walk, MAX_BRANCH_DEPTH);
	return 0;
}

INLINE bool place_one(struct ring_walk *walk)
{
	struct history_entry *entry = next_entry(walk);

	if (!entry)
		return false;
	entry->places[PLACE_OF_FROM] = d_uaddr(walk->work, entry->branch.from, FORM_ADDRESS);
	entry->places[PLACE_OF_TO] = d_uaddr(walk->work, entry->branch.to, FORM_ADDRESS);
	entry->reaches_code = ustack_is_code(walk->work, entry->branch.to);
	if (entry->branch.expected)
		entry->places[PLACE_OF_EXPECTED] =
			d_uaddr(walk->work, entry->branch.expected, FORM_ADDRESS);
	return true;
}

DEFINE_LOOP(branch_place_all, struct ring_walk, place_one)

/* By the time that the history is printed, the process and its mappings may be gone. */
ROUTINE uint64_t branch_find_places(uint64_t history, uint64_t work)
{
	struct ring_walk walk = { .history = history, .work = work };

	branch_place_all(&walk, MAX_BRANCH_DEPTH);
	return 0;
}

INLINE void print_line(uint64_t line, uint64_t a, uint64_t b, uint64_t c)
{
	trace_printk(MAP_DATA(branch_setup) + offsetof(struct branch_setup, console_formats) +
			     at_most(line, CONSOLE_LINES - 1) * CONSOLE_FORMAT_SIZE,
		     CONSOLE_FORMAT_SIZE, a, b, c);
}

ROUTINE uint64_t branch_print_one(struct ring_walk *walk)
{
	const struct history_entry *entry = walk ? next_entry(walk) : NULL;

	if (!entry)
		return false;

	const struct branch *branch = &entry->branch;
	uint64_t detail =
		history_at(walk->history)->source == BRANCHES_FROM_SOFTWARE ? branch->detail : 0;

	print_line(CONSOLE_BRANCH + (detail & BRANCH_KIND_MASK), walk->age, branch->from,
		   branch->to);
	if (detail & BRANCH_IS_STRAY)
		print_line(CONSOLE_STRAY, branch->expected, 0, 0);
	return true;
}

DEFINE_LOOP(branch_print_all, struct ring_walk, branch_print_one)

/* Prints the history to ftrace's buffer, which the oops then dumps to the console. */
ROUTINE uint64_t branch_print(uint64_t history)
{
	struct ring_walk walk = { .history = history };

	print_line(CONSOLE_HEADING, history_at(history)->count, history_at(history)->fault_pc, 0);
	branch_print_all(&walk, MAX_BRANCH_DEPTH);
	return 0;
}

PER_CALL uint64_t branch_on_task_free(const uint64_t *arguments)
{
	uint64_t task = arguments[0];

	map_delete(MAP(branch_rings), &task);
	return 0;
}

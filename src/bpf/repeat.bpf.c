/* The kernel steps x86's rep prefix one iteration at a time, and so runs its probe for each. */
#include "abi/repeat.h"
#include "bpf/runtime.h"

enum {
	LONGEST_STRIDE = 16 /* two pointers that each move by a word */
};

/* Whether this firing continues the thread's last one at that probe. */
ROUTINE uint64_t repeat_continues(uint64_t program, uint64_t cookie, uint64_t pc, uint64_t count,
				  uint64_t pointers)
{
	struct repeat_key key = { get_current_pid_tgid(), program, cookie, pc };
	const struct repeat_state *last = map_lookup(MAP(repeats), &key);
	bool continues = last && last->count == count + 1 &&
			 pointers - last->pointers + LONGEST_STRIDE <= 2 * LONGEST_STRIDE;

	if (count > 1)
		map_update(MAP(repeats), &key, &(struct repeat_state){ count, pointers }, 0);
	else
		map_delete(MAP(repeats), &key);
	return continues;
}

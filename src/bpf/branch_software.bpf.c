/* The software branch recorder. A probe fires before its branch, so it works out the target. */
#include "bpf/branch.h"

struct branch_probe {
	uint64_t registers; /* the address of struct pt_regs */
	const struct branch_site *site;
	uint64_t address;
	bool in_kernel;
};

INLINE uint64_t register_at(const struct branch_probe *probe, uint64_t offset)
{
	return word_at(probe->registers + offset);
}

/* A jump table may lie in a page that the program has not touched yet. */
INLINE long read_target(const struct branch_probe *probe, void *to, uint64_t size, uint64_t from)
{
	if (probe->in_kernel)
		return probe_read_kernel(to, size, from);
	return probe_read_user(to, size, from) && copy_from_user(to, size, from);
}

INLINE bool evaluate(const struct branch_probe *probe, const struct branch_operand *operand,
		     uint64_t *value)
{
	uint64_t sum = operand->displacement + (operand->is_relative ? probe->address : 0);
	uint32_t half = 0;

	if (operand->base != NO_OFFSET)
		sum += register_at(probe, operand->base);
	if (operand->index != NO_OFFSET)
		sum += register_at(probe, operand->index) << operand->scale;
	*value = probe->site->word_size == sizeof(half) ? (uint32_t)sum : sum;
	if (!operand->is_loaded)
		return true;
	if (probe->site->word_size != sizeof(half))
		return !read_target(probe, value, sizeof(*value), *value);

	bool is_read = !read_target(probe, &half, sizeof(half), *value);

	*value = half;
	return is_read;
}

/* See struct condition. A `truth` of 64 bits leaves room for six flags. */
ROUTINE uint64_t branch_condition_row(uint64_t flags, uint64_t wanted, uint64_t order)
{
	uint64_t row = 0, width = 0;

#pragma nounroll
	for (; wanted && width < 6; width++) {
		uint64_t lowest = wanted & -wanted;

		row |= (-(flags & lowest) >> 63) << width;
		wanted ^= lowest;
	}
	return row | order << width;
}

INLINE uint64_t compared_side(const struct branch_probe *probe, uint64_t offset)
{
	const struct branch_site *site = probe->site;

	return ((offset == NO_OFFSET ? site->counter_value : register_at(probe, offset)) &
		site->counter_mask) ^
	       site->sign;
}

INLINE bool is_taken(const struct branch_probe *probe)
{
	const struct branch_site *site = probe->site;
	uint64_t order = 0;

	if (site->truth == UINT64_MAX)
		return true;
	if (site->counter != NO_OFFSET) {
		uint64_t counter = compared_side(probe, site->counter),
			 rival = compared_side(probe, site->rival);

		order = (counter == rival) | (counter < rival) << 1; /* enum order */
	}
	return site->truth >> branch_condition_row(register_at(probe, branch_setup()->flags),
						   site->flags, order) &
	       1;
}

INLINE struct branch_caller *caller_at(struct branch_ring *ring, uint64_t stack)
{
	return &ring->callers[stack / STACK_ALIGNMENT % CALLER_SLOTS];
}

INLINE void append(struct branch_ring *ring, struct branch branch)
{
	*branch_at(ring, ring->total++) = branch;
}

/* A tail call or a loop keeps the caller that is known: the one in memory may be damaged by now. */
INLINE void note_entry(const struct branch_probe *probe, uint64_t stack)
{
	const struct branch_site *site = probe->site;
	uint64_t start = probe->address - site->entry_offset, return_address;
	struct branch_ring *ring;

	if (!evaluate(probe, &site->return_address, &return_address) ||
	    !(ring = find_or_make_ring()))
		return;

	const struct branch *last = branch_at(ring, ring->total - 1);
	struct branch_caller *caller = caller_at(ring, stack);
	bool is_running = caller->stack == (uint32_t)stack && caller->function;
	bool is_loop = is_running && site->is_jumped_to && caller->function == site->function &&
		       caller->return_address == return_address;

	if (is_running && last->to == start && last->detail == BRANCH_JUMP)
		return_address = caller->return_address;
	*caller = (struct branch_caller){ stack, site->function, return_address };
	if (last->to != start && !is_loop)
		append(ring, (struct branch){ return_address, start, BRANCH_ENTRY, 0 });
}

INLINE void note_branch(const struct branch_probe *probe, uint64_t stack)
{
	const struct branch_site *site = probe->site;
	struct branch branch = { probe->address, .detail = site->kind };

	if (!evaluate(probe, &site->target, &branch.to))
		branch.detail |= BRANCH_HAS_NO_TARGET;

	struct branch_ring *ring = find_or_make_ring();

	if (!ring)
		return;

	struct branch_caller *caller = caller_at(ring, stack);

	if (branch.detail == BRANCH_RETURN && caller->stack == (uint32_t)stack &&
	    caller->function == site->function) {
		caller->function = 0;
		if (caller->return_address != branch.to) {
			branch.detail |= BRANCH_IS_STRAY;
			branch.expected = caller->return_address;
		}
	}
	append(ring, branch);
}

HELPER(174, uint64_t, get_attach_cookie, void *context);

INLINE uint64_t record(void *context, bool in_kernel)
{
	if (ONCE(control()->closed))
		return 0;

	/* Reading the pointer back through a helper makes it a scalar for the verifier. */
	struct branch_probe probe = { word_at((uint64_t)&context), .in_kernel = in_kernel };
	uint64_t number = at_most(get_attach_cookie(context), LINKED(last_branch_site));

	probe.site = (const struct branch_site *)MAP_DATA(branch_sites) + number;
	probe.address = in_kernel && probe.site->address
				? probe.site->address
				: register_at(&probe, branch_setup()->pc) - probe.site->pc_excess;

	uint64_t stack = register_at(&probe, branch_setup()->sp);

	if (probe.site->is_entry)
		note_entry(&probe, stack);
	if (probe.site->kind && is_taken(&probe))
		note_branch(&probe, stack);
	return 0;
}

PER_CALL uint64_t branch_in_kernel(void *context)
{
	return record(context, true);
}

PER_CALL uint64_t branch_in_process(void *context)
{
	return record(context, false);
}

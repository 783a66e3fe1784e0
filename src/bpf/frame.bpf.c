/*
 * Scratch frames hold what does not fit on the BPF stack. A frame is claimed atomically, since a
 * program can be interrupted or preempted by another on the same CPU. Its first word is its own
 * offset while it is in use, and 0 otherwise.
 */
#include "bpf/runtime.h"

INLINE uint64_t claim_one_of(uint64_t first, uint64_t count)
{
#pragma nounroll
	for (uint64_t i = 0; i < count; i++) {
		uint64_t frame = LINKED(frames) + (first + i) * LINKED(frame_size);

		if (!__sync_val_compare_and_swap((uint64_t *)words_at(frame), 0, frame))
			return frame;
		PIN(i);
	}
	return 0;
}

ROUTINE uint64_t frame_claim_shared(uint64_t first)
{
	return claim_one_of(LINKED(slot_count) * FRAMES_PER_CPU + first, FRAMES_PER_BATCH);
}

/* Returns 0 if every frame is in use. */
ROUTINE uint64_t frame_claim(void)
{
	uint64_t frame =
		claim_one_of(cpu_slot(get_smp_processor_id()) * FRAMES_PER_CPU, FRAMES_PER_CPU);

#pragma nounroll
	for (uint64_t i = 0; !frame && i < LINKED(shared_frames); i += FRAMES_PER_BATCH) {
		frame = frame_claim_shared(i);
		PIN(i);
	}
	if (!frame)
		count_drop(DROP_SCRATCH);
	return frame;
}

/* For processors on which a plain store could overtake the frame's last uses. */
ROUTINE uint64_t frame_release(uint64_t frame)
{
	return __sync_lock_test_and_set((uint64_t *)words_at(frame), 0);
}

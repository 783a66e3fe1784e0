/*
 * C that runs in the kernel. Dowse's linker adds to each program just the functions that it calls.
 *
 * A ROUTINE is verified once, on its own, so it takes only scalars and pointers to structs. A
 * PER_CALL routine may take any pointer, at the price of being verified at every call. In a
 * sleepable program, a call of NAME goes to NAME_sleeping if there is one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "abi/runtime.h"

#define ROUTINE __attribute__((noinline, section("routine")))
#define PER_CALL __attribute__((noinline, section("per_call")))
#define INLINE static inline __attribute__((always_inline, unused))

/* A constant or a map that the linker supplies. The verifier knows it; the C compiler does not. */
#define LINKED(name)                                          \
	({                                                    \
		uint64_t linked_;                             \
		__asm__("%0 = " #name " ll" : "=r"(linked_)); \
		linked_;                                      \
	})
#define MAP(name) ((void *)LINKED(map.name))
#define MAP_DATA(name) ((uint8_t *)LINKED(data.name))

/* A member's offset in the running kernel. */
#define FIELD(type, member) LINKED(field.type.member)

/* An enumerator's value there. */
#define ENUMERATOR(name) LINKED(enumerator.name)

#define ONCE(lvalue) (*(volatile __typeof__(lvalue) *)&(lvalue))
#define BARRIER() __asm__ volatile("" ::: "memory")

/* Keeps the C compiler from checking one copy of a value and then using another. */
#define PIN(variable) __asm__ volatile("" : "+r"(variable))

/* The kernel's helpers, by the numbers that are its ABI. */
#define HELPER(number, result, name, ...) \
	static result (*const name)(__VA_ARGS__) __attribute__((unused)) = (void *)(number)

HELPER(1, void *, map_lookup, void *map, const void *key);
HELPER(2, long, map_update, void *map, const void *key, const void *value, uint64_t flags);
HELPER(3, long, map_delete, void *map, const void *key);
HELPER(5, uint64_t, ktime_get_ns, void);
HELPER(8, uint64_t, get_smp_processor_id, void);
HELPER(14, uint64_t, get_current_pid_tgid, void);
HELPER(35, uint64_t, get_current_task, void);
HELPER(36, long, probe_write_user, uint64_t to, const void *from, uint64_t size);
HELPER(112, long, probe_read_user, void *to, uint64_t size, uint64_t from);
HELPER(113, long, probe_read_kernel, void *to, uint64_t size, uint64_t from);
HELPER(114, long, probe_read_user_str, void *to, uint64_t size, uint64_t from);
HELPER(115, long, probe_read_kernel_str, void *to, uint64_t size, uint64_t from);
HELPER(130, long, ringbuf_output, void *map, const void *data, uint64_t size, uint64_t flags);
HELPER(148, long, copy_from_user, void *to, uint64_t size, uint64_t from);

enum {
	UPDATE_IF_ABSENT = 1
};

/* Any access of up to LINKED(memory_reach) bytes from here passes the verifier. */
INLINE void *at(uint64_t offset)
{
	return MAP_DATA(memory) + (offset & LINKED(memory_mask));
}

/* Like at(), for an offset that is a multiple of 8: the verifier requires that of atomics. */
INLINE void *words_at(uint64_t offset)
{
	return MAP_DATA(memory) + (offset & LINKED(word_mask));
}

INLINE uint8_t *byte_at(uint64_t offset)
{
	return at(offset);
}

INLINE struct trace_control *control(void)
{
	return (struct trace_control *)MAP_DATA(memory);
}

INLINE struct cpu_area *cpu_area(uint64_t cpu)
{
	return words_at(LINKED(cpu_areas) + cpu * LINKED(cpu_area_size));
}

/*
 * Buffers and frames exist for as many CPUs as were on line at the start, and each CPU takes a set
 * when it first needs one. CPUs that come on line later share those.
 */
INLINE uint64_t cpu_slot(uint64_t cpu)
{
	uint64_t *slot = &cpu_area(cpu)->slot;

	if (!ONCE(*slot))
		ONCE(*slot) =
			1 + __sync_fetch_and_add(&control()->slots_taken, 1) % LINKED(slot_count);
	return ONCE(*slot) - 1;
}

INLINE void count_drop(enum drop_kind kind)
{
	__sync_fetch_and_add(&cpu_area(get_smp_processor_id())->drops[kind], 1);
}

/* The lesser of the two, in a form whose bound the verifier can see. */
INLINE uint64_t at_most(uint64_t value, uint64_t limit)
{
	PIN(value);
	__asm__ volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "r"(limit));
	return value;
}

enum {
	STEPS_PER_BATCH = 32
};

/*
 * Defines name(state, limit), which calls step(state) until it returns false or has run at least
 * `limit` times. The verifier walks every turn of a loop, so this is one short loop around a
 * routine that holds another. `limit` must be a constant.
 */
#define DEFINE_LOOP(name, state_type, step)                                                        \
	ROUTINE uint64_t name##_batch(__typeof__(state_type) *state)                               \
	{                                                                                          \
		if (!state)                                                                        \
			return false;                                                              \
		_Pragma("nounroll") for (uint64_t i = 0; i < STEPS_PER_BATCH; i++)                 \
		{                                                                                  \
			if (!step(state))                                                          \
				return false;                                                      \
			BARRIER();                                                                 \
		}                                                                                  \
		return true;                                                                       \
	}                                                                                          \
	INLINE void name(__typeof__(state_type) *state, uint64_t limit)                            \
	{                                                                                          \
		_Pragma("nounroll") for (uint64_t done = 0; done < limit; done += STEPS_PER_BATCH) \
		{                                                                                  \
			PIN(done);                                                                 \
			if (!name##_batch(state))                                                  \
				break;                                                             \
		}                                                                                  \
	}

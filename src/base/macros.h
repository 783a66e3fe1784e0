/* Small helpers that every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define MUST_USE __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Calls destroy(&variable) when the variable leaves its scope. */
#define CLEANUP(destroy) __attribute__((cleanup(destroy), unused))

/* Defines destroy##_at, for CLEANUP() on a pointer that destroy() releases. */
#define DEFINE_CLEANUP(type, destroy)                                   \
	static inline UNUSED void destroy##_at(__typeof__(type) *owner) \
	{                                                               \
		if (*owner)                                             \
			destroy(*owner);                                \
	}

/* Moves ownership out of a pointer variable, so that its cleanup does nothing. */
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) / alignment * alignment;
}

static inline uint64_t next_power_of_two(uint64_t value)
{
	return value <= 1 ? 1 : UINT64_C(1) << (64 - __builtin_clzll(value - 1));
}

/*
 * Typed growable arrays. A zeroed vector is empty and ready. One lives either on the heap
 * (vec_push, vec_free) or in an arena (vec_push_in), never both.
 */
#pragma once

#include "base/arena.h"

#define VEC(type)                        \
	struct {                         \
		__typeof__(type) *items; \
		size_t count, capacity;  \
	}

/* Appends an item. The item is evaluated first, so it may itself read or grow the vector. */
#define vec_push(vec, ...) vec_push_in(NULL, vec, __VA_ARGS__)
#define vec_push_in(arena, vec, ...)                                                              \
	((void)({                                                                                 \
		__typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                  \
		if ((vec)->count == (vec)->capacity)                                              \
			(vec)->items =                                                            \
				vec_grow(arena, (vec)->items, &(vec)->capacity, sizeof(pushed_)); \
		(vec)->items[(vec)->count++] = pushed_;                                           \
	}))

#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_pop(vec) ((vec)->items[--(vec)->count])
#define vec_free(vec) \
	(free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))
#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* Declares `item` as a pointer to each element in turn. The body must not grow the vector. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator. */
#define vec_for_each(item, vec)                              \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For a heap vector in a local variable: AUTO_VEC VEC(int) numbers = { 0 }; */
#define AUTO_VEC CLEANUP(free_at)

NEVER_NULL void *vec_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size);

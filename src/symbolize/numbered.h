/* The objects that frames refer to by number. Numbers start at 1, and a freed one is used again. */
#pragma once

#include "base/vec.h"

/* A zeroed one is empty. */
struct numbered {
	VEC(void *) objects; /* NULL where a number is free */
	VEC(uint32_t) free_numbers;
};

static inline uint32_t numbered_add(struct numbered *table, void *object)
{
	if (!table->free_numbers.count) {
		vec_push(&table->objects, object);
		return table->objects.count;
	}

	uint32_t number = vec_pop(&table->free_numbers);

	table->objects.items[number - 1] = object;
	return number;
}

static inline void *numbered_get(const struct numbered *table, uint32_t number)
{
	return table->objects.items[number - 1];
}

static inline void numbered_remove(struct numbered *table, uint32_t number)
{
	table->objects.items[number - 1] = NULL;
	vec_push(&table->free_numbers, number);
}

static inline void numbered_free(struct numbered *table)
{
	vec_free(&table->objects);
	vec_free(&table->free_numbers);
}

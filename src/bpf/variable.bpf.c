/* Dynamic variables: associative arrays and thread-locals, which exist only while not zero. */
#include "bpf/runtime.h"

ROUTINE uint64_t variable_dropped(void)
{
	count_drop(DROP_DYNAMIC);
	return 0;
}

PER_CALL void *variable_create(void *map, const void *key)
{
	void *value = map_lookup(map, key);

	if (value)
		return value;
	map_update(map, key, MAP_DATA(zeros), UPDATE_IF_ABSENT);
	return map_lookup(map, key);
}

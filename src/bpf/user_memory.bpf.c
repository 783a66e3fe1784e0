/* Reading a process's memory. A program that may sleep can wait for a page; others fail. */
#include "bpf/runtime.h"

enum {
	SMALLEST_PAGE = 4096
};

PER_CALL int64_t read_user(void *to, uint64_t size, uint64_t address)
{
	return probe_read_user(to, size, address);
}

PER_CALL int64_t read_user_sleeping(void *to, uint64_t size, uint64_t address)
{
	return copy_from_user(to, size, address);
}

PER_CALL int64_t read_user_string(void *to, uint64_t size, uint64_t address)
{
	return probe_read_user_str(to, size, address);
}

PER_CALL int64_t read_user_string_sleeping(void *to, uint64_t size, uint64_t address)
{
	int64_t length = probe_read_user_str(to, size, address);
	uint8_t touched;

	if (length >= 0)
		return length;

	/* Fault in the string's first page, and then the next in case it goes on there. */
	copy_from_user(&touched, 1, address);
	length = probe_read_user_str(to, size, address);
	if (length >= 0)
		return length;
	copy_from_user(&touched, 1, (address | (SMALLEST_PAGE - 1)) + 1);
	return probe_read_user_str(to, size, address);
}

/* Tests of many shapes. The line that decides a failure ends in a comment with what it shows. */
#include <errno.h>
#include <stdbool.h>

#include "helpers.h"

#define APART __attribute__((noinline))
#define DIRTY 0x40

struct part {
	unsigned offset, length;
};

struct handle {
	struct part *part;
	int flags;
};

volatile int sink;
int most = 9;
static int stale = 2;

APART int work(int amount)
{
	sink = amount;
	return amount == 13 ? -EIO : sink - amount;
}

APART bool is_stale(void)
{
	return --stale == 0;
}

APART int check_with_retry(int first, int second)
{
	int error;

retry:
	error = work(first); /* from work */
	if (error)
		goto out;
	error = -EINVAL;
	if (second == 1) /* second=1 */
		goto out;
	work(2);
	if (second == 2) /* second=2 */
		goto out;
	work(3);
	error = 0;
out:
	if (is_stale())
		goto retry;
	sink = first + second;
	return error;
}

APART int check_values(struct handle handle, const struct part *parts, int i, const char *end)
{
	if (handle.flags & DIRTY) /* handle.flags=0x41 */
		return -EBUSY;
	work(1);
	if (handle.part->offset > (unsigned)most) /* handle.part->offset=10 most=9 */
		return -ERANGE;
	work(2);
	if (parts[i].length == 7) /* parts[i].length=7 i=1 */
		return -E2BIG;
	work(3);
	if (*end) /* *end=120 */
		return -EINVAL;
	return work(handle.flags + i + !parts + !end + !handle.part);
}

APART void *check_size(unsigned long size)
{
	if (!is_power_of_two(size)) /* size=5 */
		return error_pointer(-EDOM);
	sink = (int)size;
	return 0;
}

int main(void)
{
	static struct part parts[] = { { 10, 1 }, { 0, 7 } };
	int zero = sink;

	sink = check_with_retry(zero + 13, zero);
	sink = check_with_retry(zero, zero + 1);
	sink = check_with_retry(zero, zero + 2);
	sink = check_with_retry(zero, zero);
	sink = check_values((struct handle){ parts, zero + 0x41 }, parts, zero, "");
	sink = check_values((struct handle){ parts, zero }, parts, zero, "");
	sink = check_values((struct handle){ parts + 1, zero }, parts, zero + 1, "");
	sink = check_values((struct handle){ parts + 1, zero }, parts + zero, zero, "x");
	return !check_size(zero + 5);
}

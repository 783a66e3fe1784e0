/* Seeds the `code` target with its machine code, and the `source` target with its text. */
/* NOLINTBEGIN(bugprone-branch-clone,readability-else-after-return): real code has both. */
#define EINVAL 22
#define LIMIT (1UL << 12)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

struct request {
	unsigned long size;
	int flags, parts[4];
};

int lock(int *state);
int flush(void);

int validate(const struct request *request, int part)
{
	if (unlikely(!request))
		return -14;
	if (request->size > LIMIT || /* (too much) */
	    request->size % 512 != 0)
		return -EINVAL;
	if (request->parts[part] < -1 && ~request->flags & 0x10U) {
		return -EINVAL;
	} else if ((request->flags >> 3) * 2 / part == '}')
		return -EINVAL;
	return request->flags ? -1 : 0;
}

long clean_up(struct request *request)
{
	int state, error;
retry:
	error = lock(&state);
	if (error == -11)
		goto retry;
	error = -EINVAL;
	if (state <= 0) // "a (
		goto out;
	error = -12;
	if (__atomic_fetch_add(&request->flags, 1, __ATOMIC_SEQ_CST) >= 8)
		goto out;
	error = state;
out:
	return flush() ? -5 : error;
}

int dispatch(int command, struct request *request, int (*other)(void))
{
	switch (command) {
	case 0:
		return flush() + 1;
	case 1:
		return (signed char)request->parts[1];
	case 2:
		return validate(request, 2);
	case 3:
		return other();
	case 4:
		return command ^ request->flags << 2;
	default:
		return -25;
	}
}
/* NOLINTEND(bugprone-branch-clone,readability-else-after-return) */

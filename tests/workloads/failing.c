/*
 * Functions that fail in known places, built both as a program and as a kernel module.
 *
 *	failing "ROUNDS CASE..."	or: echo ROUNDS CASE... >/sys/module/failing/parameters/run
 *
 * It makes ROUNDS good calls of every function, and then one call for each CASE. The line that
 * decides a case ends in a comment with its name.
 */
#ifdef __KERNEL__
#include <linux/module.h>
#define strtol simple_strtol
#else
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#endif

#ifdef __clang__
#define APART __attribute__((__noinline__, used))
#else
#define APART __attribute__((__noipa__))
#endif

enum direction {
	FROM_DEVICE,
	TO_DEVICE,
};

struct request {
	long sector;
	enum direction direction;
	unsigned : 3;
	unsigned priority : 4;
	char *buffer;
	struct request *parent;
};

static volatile int sink;
static char page[16];

static APART int work(int amount)
{
	sink += amount;
	return amount < 0 ? -EIO : 0; /* work */
}

static APART __attribute__((__cold__)) void complain(int about)
{
	sink = about;
}

/* Several tests share one return, and clean-up code that branches comes between. */
static APART int build_request(struct request *req, unsigned len, unsigned blksize)
{
	int saved = sink;

	work(1);
	if (!len) /* empty */
		goto invalid;
	work(2);
	if (len & (blksize - 1)) /* misaligned */
		goto invalid;
	work(3);
	if (req->sector < 0) /* negative */
		goto invalid;
	work(4);
	if (req->direction == TO_DEVICE && req->priority > 9) /* urgent */
		goto invalid;
	work(5);
	if (req->parent) { /* nested */
		complain(saved);
		return -EBUSY;
	}
	sink = len + blksize;
	return 0;

invalid:
	if (req->buffer)
		work(6);
	while (saved++ & 3)
		work(7);
	sink = len + blksize;
	return -EINVAL;
}

/* The error is set before its test, and the clean-up could replace it. */
static APART long transfer(int length, int flags)
{
	long ret = -EINVAL;

	if (length > 100) /* long */
		goto out;
	work(1);
	ret = -EPERM;
	if (flags & 1) /* forbidden */
		goto out;
	ret = work(length); /* passed_on */
	if (ret)
		goto out;
	ret = length;
out:
	if (ret < 0)
		work(2);
	if (flags & 2) { /* replaced */
		work(3);
		ret = -ENOSPC;
	}
	return ret;
}

static APART int choose(int limit, int amount)
{
	return amount > limit ? -ERANGE : amount; /* moved */
}

static APART int inner(int code)
{
	if (code == 7) /* deep */
		return -ENOENT;
	work(1);
	return 0;
}

static APART int middle(int code)
{
	work(1);
	return inner(code); /* tail */
}

static APART int outer(int code)
{
	int ret = middle(code); /* outer */

	if (ret)
		return ret;
	work(2);
	return 0;
}

static int (*volatile method)(int) = inner;

static APART int dispatch(int code)
{
	int ret = method(code); /* indirect */

	work(1);
	return ret;
}

static APART void *look_up(int key)
{
	if (key == 13) { /* pointer */
		work(1);
		return (void *)(long)-ENOMEM;
	}
	return page;
}

static inline __attribute__((__always_inline__)) int check_range(int value, int most)
{
	if (value > most) /* inlined */
		return -EDOM;
	sink = value;
	return work(most);
}

static APART int two_ranges(int first, int second)
{
	return check_range(first, 10) ?: check_range(second, 20);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static APART int descend(int depth, int bad)
{
	if (depth == bad) /* recursive */
		return -ELOOP;
	if (depth)
		descend(depth - 1, bad);
	work(1);
	return 0;
}

static APART int command(int code)
{
	switch (code) { /* switched */
	case 0:
		return work(1) + 1;
	case 1:
		return work(2) + 2;
	case 2:
		return -ENOTTY;
	case 3:
		return work(4) + 3;
	case 4:
		return work(5) + 4;
	case 5:
		return work(6) + 5;
	default:
		return 0;
	}
}

static APART int merged(int width, int height)
{
	if (width == 3) /* narrow */
		return -EINVAL;
	if (height > 50) /* tall */
		return -EINVAL;
	work(1);
	return 0;
}

static APART void good_round(int round)
{
	struct request request = { round, round & 1, 5, page };

	build_request(&request, 512 * (1 + round % 4), 512);
	transfer(round % 100, 0);
	choose(100, round % 100);
	outer(1);
	dispatch(1);
	look_up(round & 7);
	two_ranges(1, 2);
	descend(1, -1);
	command(round & 1);
	merged(4, 5);
}

#define CASE(word, call) (void)(!strncmp(name, #word " ", sizeof(#word)) && (sink = (long)(call)))

static APART void run_case(const char *name)
{
	struct request plain = { 8, FROM_DEVICE, 1, page }, negative = { -5 };
	struct request urgent = { 8, TO_DEVICE, 12 }, nested = { 8, .parent = &plain };

	CASE(empty, build_request(&plain, 0, 512));
	CASE(misaligned, build_request(&plain, 700, 512));
	CASE(negative, build_request(&negative, 512, 512));
	CASE(urgent, build_request(&urgent, 512, 512));
	CASE(nested, build_request(&nested, 512, 512));
	CASE(long, transfer(101, 0));
	CASE(forbidden, transfer(1, 1));
	CASE(passed_on, transfer(-1, 0));
	CASE(replaced, transfer(101, 2));
	CASE(moved, choose(5, 6));
	CASE(deep, outer(7));
	CASE(indirect, dispatch(7));
	CASE(pointer, look_up(13));
	CASE(inlined, two_ranges(1, 21));
	CASE(recursive, descend(3, 1));
	CASE(switched, command(2));
	CASE(narrow, merged(3, 5));
	CASE(tall, merged(4, 51));
}

static APART int run(const char *orders)
{
	char *rest, name[16];
	long rounds = strtol(orders, &rest, 10);
	int round;

	for (round = 0; round < rounds; round++)
		good_round(round);
	while (*(rest += strspn(rest, " \n"))) {
		size_t length = strcspn(rest, " \n");

		if (length >= sizeof(name))
			return -EINVAL;
		memset(name, ' ', sizeof(name));
		memcpy(name, rest, length);
		run_case(name);
		rest += length;
	}
	return 0;
}

#ifdef __KERNEL__
static DEFINE_STATIC_KEY_FALSE(verbose);

/* The kernel refuses a probe on the static branch, and the trap of the warning is unsafe. */
static int set_run(const char *orders, const struct kernel_param *parameter __always_unused)
{
	if (static_branch_unlikely(&verbose))
		complain(0);
	WARN_ON(!orders);
	return run(orders);
}

static const struct kernel_param_ops run_ops = { .set = set_run };

module_param_cb(run, &run_ops, NULL, 0200);
MODULE_DESCRIPTION("Functions that fail in known places");
MODULE_LICENSE("Dual MIT/GPL");
#else
int main(int argc, char **argv)
{
	return argc != 2 || run(argv[1]);
}
#endif

/*
 * Errors that reach their caller in roundabout ways. Writing a way's number to the parameter `run`
 * fails with it. A comment names each line that decides.
 */
#include <linux/module.h>

#ifdef __clang__
#define APART __attribute__((__noinline__, used))
#else
#define APART __attribute__((__noipa__))
#endif

struct job {
	long started, finished;
	int error;
};

static struct job the_job;
static struct job *volatile current_job = &the_job;
static volatile int size = 101, sink;

static APART int check_size(int bytes)
{
	if (bytes > 100) /* too_big */
		return -E2BIG;
	sink = bytes;
	return 0;
}

static int (*volatile method)(int) = check_size;

static APART int by_pointer(void)
{
	int error = method(size);

	sink = 1;
	return error;
}

static APART void start_job(struct job *job)
{
	job->error = check_size(size); /* stored */
	sink = 2;
}

static APART int finish_job(struct job *job)
{
	sink = 3;
	return job->error;
}

static APART int by_memory(void)
{
	start_job(current_job);
	return finish_job(current_job);
}

static APART int by_translation(void)
{
	if (check_size(size) < 0) /* translated */
		return -EINVAL;
	sink = 4;
	return 0;
}

static APART void take_note(int note)
{
	sink = note;
}

static APART notrace int unprobed(void)
{
	if (size > 500)
		return -EDOM;
	take_note(5);
	if (size & 1) /* odd */
		return -EDOM;
	take_note(6);
	if (size > 100)
		return -EDOM;
	return 0;
}

static APART int go(char way)
{
	int error = way == '1'   ? by_pointer()
		    : way == '2' ? by_memory()
		    : way == '3' ? by_translation()
				 : unprobed();

	sink = 7;
	return error;
}

static int set_way(const char *way, const struct kernel_param *parameter __always_unused)
{
	return go(*way);
}

static const struct kernel_param_ops run_ops = { .set = set_way };

module_param_cb(run, &run_ops, NULL, 0200);
MODULE_DESCRIPTION("Passes errors on in roundabout ways");
MODULE_LICENSE("Dual MIT/GPL");

#include "engine/overhead.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <time.h>

#include "base/duration.h"
#include "base/file.h"
#include "base/thread.h"

enum {
	WINDOW = SECOND / 25,
	WINDOWS_TO_TRIP = 3, /* in a row, so that a burst is forgiven */
};

struct overhead {
	struct trace_control *control;
	uint64_t limit; /* in percent of all CPUs */
	pthread_t thread;

	pthread_mutex_t lock; /* the thread holds it except while it sleeps */
	pthread_cond_t wakeup;
	VEC(int) programs;
	bool finishing;
	double excess; /* the share that closed the probes, or 0 */
};

static void rest(struct overhead *overhead, uint64_t nanoseconds)
{
	uint64_t end = monotonic_time() + nanoseconds;
	struct timespec deadline = { end / SECOND, end % SECOND };

	while (!overhead->finishing && !pthread_cond_clockwait(&overhead->wakeup, &overhead->lock,
							       CLOCK_MONOTONIC, &deadline))
		continue;
}

static uint64_t time_in_programs(const struct overhead *overhead)
{
	uint64_t total = 0;

	vec_for_each(program, &overhead->programs) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (!bpf_obj_get_info_by_fd(*program, &info, &size))
			total += info.run_time_ns;
	}
	return total;
}

/* In percent of the CPUs that are on line. */
static double sample_share(struct overhead *overhead)
{
	AUTO_CLOSE int timing = bpf_enable_stats(BPF_STATS_RUN_TIME);
	uint64_t began = monotonic_time(), before = time_in_programs(overhead);

	rest(overhead, WINDOW);

	double spent = (double)(time_in_programs(overhead) - before);

	return 100 * spent / (double)(monotonic_time() - began) /
	       (double)sysconf(_SC_NPROCESSORS_ONLN);
}

static void *watch(void *argument)
{
	struct overhead *overhead = argument;

	pthread_mutex_lock(&overhead->lock);
	for (int over = 0; !overhead->finishing && !overhead->excess;) {
		double share = sample_share(overhead);

		if (share <= (double)overhead->limit) {
			over = 0;
			rest(overhead, SECOND - WINDOW);
		} else if (++over == WINDOWS_TO_TRIP && !overhead->finishing) {
			overhead->excess = share;
			__atomic_store_n(&overhead->control->closed, true, __ATOMIC_SEQ_CST);
		}
	}
	pthread_mutex_unlock(&overhead->lock);
	return NULL;
}

void overhead_follow(struct overhead *overhead, const struct loaded_image *loaded)
{
	if (!overhead || overhead->programs.count == loaded->programs.count)
		return;
	pthread_mutex_lock(&overhead->lock);
	for (size_t i = overhead->programs.count; i < loaded->programs.count; i++)
		vec_push(&overhead->programs, loaded->programs.items[i]);
	pthread_mutex_unlock(&overhead->lock);
}

struct error *overhead_start(const struct loaded_image *loaded, struct overhead **result)
{
	if (!loaded->image->options->overhead)
		return NULL;

	AUTO_CLOSE int timing = bpf_enable_stats(BPF_STATS_RUN_TIME);

	if (timing < 0)
		return error_system(errno, "the overhead limit needs root or CAP_SYS_ADMIN");

	AUTO_FREE struct overhead *overhead = xcalloc(1, sizeof(*overhead));

	*overhead =
		(struct overhead){ loaded_image_control(loaded), loaded->image->options->overhead,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .wakeup = PTHREAD_COND_INITIALIZER };

	int code = thread_start(&overhead->thread, watch, overhead);

	if (code)
		return error_system(code, "cannot start the overhead limit's thread");
	overhead_follow(overhead, loaded);
	*result = TAKE(overhead);
	return NULL;
}

struct error *overhead_finish(struct overhead *overhead)
{
	struct error *error = NULL;

	if (!overhead)
		return NULL;
	pthread_mutex_lock(&overhead->lock);
	overhead->finishing = true;
	pthread_cond_signal(&overhead->wakeup);
	pthread_mutex_unlock(&overhead->lock);
	pthread_join(overhead->thread, NULL);
	if (overhead->excess)
		error = error_new("tracing was stopped: the probes took %.1f%% of the CPUs' time, "
				  "and the overhead limit is %ju%%",
				  overhead->excess, (uintmax_t)overhead->limit);
	vec_free(&overhead->programs);
	free(overhead);
	return error;
}

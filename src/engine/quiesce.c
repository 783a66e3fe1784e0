#include "engine/quiesce.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "probe/attach/preemption.h"

enum {
	POLL_PERIOD_US = 100
};

void quiescer_free(struct quiescer *quiescer)
{
	if (quiescer->outer_map > 0)
		close(quiescer->outer_map);
	if (quiescer->inner_map > 0)
		close(quiescer->inner_map);
}

/* Updating a map of maps waits for an RCU grace period, and so for non-sleepable programs. */
static struct error *wait_for_grace_period(struct quiescer *quiescer)
{
	const int first = 0;

	if (!quiescer->inner_map) {
		quiescer->inner_map =
			bpf_map_create(BPF_MAP_TYPE_ARRAY, "inner", sizeof(int), 1, 1, NULL);

		LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = quiescer->inner_map);

		quiescer->outer_map = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "outer",
						     sizeof(int), sizeof(int), 1, &options);
	}

	CLEANUP(boost_end) struct priority_boost boost = boost_begin(quiescer->loaded);

	if (bpf_map_update_elem(quiescer->outer_map, &first, &quiescer->inner_map, BPF_ANY))
		return error_system(errno, "cannot wait for running probes");
	return NULL;
}

/*
 * Sleepable programs count their updates instead, as readers do in SRCU. The kernel's own grace
 * period for them would also wait for a page fault, which the traced process can prolong at will.
 * Both counters are drained, since a program may have chosen its counter long before it adds to it.
 */
static void wait_for_sleepable_updates(const struct loaded_image *loaded)
{
	for (int pass = 0; pass < 2; pass++) {
		uint64_t old = __atomic_fetch_add(&loaded_image_control(loaded)->epoch, 1,
						  __ATOMIC_SEQ_CST);

		for (uint32_t cpu = 0; cpu < loaded->image->cpu_count; cpu++) {
			const uint64_t *updating =
				&loaded_image_cpu_area(loaded, cpu)->updating[old % 2];

			while (__atomic_load_n(updating, __ATOMIC_SEQ_CST))
				usleep(POLL_PERIOD_US);
		}
	}
}

struct error *quiesce(struct quiescer *quiescer)
{
	wait_for_sleepable_updates(quiescer->loaded);
	return wait_for_grace_period(quiescer);
}

struct error *quiesce_detached(struct quiescer *quiescer)
{
	const struct bpf_image *image = quiescer->loaded->image;

	vec_for_each(prog, &image->progs) {
		const struct mechanism *mechanism = (*prog)->mechanism;

		if (mechanism->attach && mechanism->context == CONTEXT_ARGUMENTS &&
		    kernel_preempts(image->catalog))
			return wait_for_grace_period(quiescer);
	}
	return NULL;
}

struct priority_boost boost_begin(const struct loaded_image *loaded)
{
	const struct sched_param lowest = { sched_get_priority_min(SCHED_FIFO) };
	int policy = sched_getscheduler(0);
	bool is_fair = policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;

	if (!is_fair || !kernel_preempts(loaded->image->catalog) ||
	    sched_setscheduler(0, SCHED_FIFO, &lowest))
		policy = -1;
	return (struct priority_boost){ policy };
}

void boost_end(const struct priority_boost *boost)
{
	if (boost->old_policy >= 0)
		sched_setscheduler(0, boost->old_policy, &(struct sched_param){ 0 });
}

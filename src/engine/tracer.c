#include "engine/tracer.h"

#include <unistd.h>

#include "base/duration.h"
#include "engine/buffers.h"
#include "engine/clock.h"
#include "engine/consumer.h"
#include "engine/deadline.h"
#include "engine/late_probes.h"
#include "engine/overhead.h"
#include "engine/wait.h"
#include "process/cgroup.h"

enum {
	/* A probe reads the time before it sends its record, so new records wait this long. */
	SETTLING_TIME = 30000000,
	/* How long to hold the others back for a record that has been begun. */
	LONGEST_STALL = SECOND,
	STALL_NAP_US = 100,

	/* However often totals are asked for, they leave this much time for records. */
	SHORTEST_REST = 100000000,
	REST_PER_WORK = 4,
};

struct tracer {
	struct bpf_image *image;
	struct loaded_image loaded;
	struct kernel_clock clock;
	struct buffers buffers;
	struct agg_reader agg_reader;
	struct consumer consumer;
	struct waiter waiter;
	struct late_probes late;
	struct deadline *deadline;
	struct overhead *overhead;

	uint64_t delivered; /* the sink has every record before this time */
	struct totals_round {
		uint64_t due, rested; /* the next begins when both times have come */
		uint64_t begun;       /* 0 between rounds */
	} totals;
	uint64_t last_forgotten;
	struct tracer_service *service;

	uint64_t (*drops_reported)[DROP_KIND_COUNT]; /* by CPU */
	uint64_t missed_reported;
};

struct error *tracer_create(struct program *program, struct catalog *catalog,
			    struct tracer **result)
{
	struct bpf_image *image;

	TRY(bpf_image_create(program, catalog, &image));

	struct tracer *tracer = *result = xcalloc(1, sizeof(*tracer));

	tracer->image = image;
	tracer->loaded.image = image;
	tracer->waiter.service = -1;
	tracer->consumer = (struct consumer){ image, &tracer->agg_reader };
	tracer->drops_reported = xcalloc(image->cpu_count, sizeof(*tracer->drops_reported));
	buffers_open(&tracer->buffers, &tracer->loaded);
	agg_reader_open(&tracer->agg_reader, &tracer->loaded);
	return NULL;
}

void tracer_destroy(struct tracer *tracer)
{
	waiter_free(&tracer->waiter);
	consumer_free(&tracer->consumer);
	agg_reader_free(&tracer->agg_reader);
	user_stacks_destroy(tracer->agg_reader.stacks);
	buffers_free(&tracer->buffers);
	loaded_image_free(&tracer->loaded);
	bpf_image_free(tracer->image);
	free(tracer->drops_reported);
	free(tracer);
}

void tracer_follow(struct tracer *tracer, struct script *script)
{
	tracer->late.script = script;
}

uint64_t tracer_buffer_size(const struct tracer *tracer)
{
	return tracer->image->buffers.size;
}

void tracer_print_code(const struct tracer *tracer, FILE *out)
{
	bpf_image_print(tracer->image, out);
}

/* Once the watch on new cgroups is attached, and unless that has already seen a newer one. */
static void set_scope(struct tracer *tracer)
{
	const struct cgroup *scope = tracer->image->options->scope;

	if (scope)
		__sync_bool_compare_and_swap(&loaded_image_control(&tracer->loaded)->scope_id, 0,
					     cgroup_current_id(scope));
}

struct error *tracer_attach(struct tracer *tracer)
{
	TRY(kernel_clock_open(&tracer->clock));
	TRY(user_stacks_create(&tracer->loaded, &tracer->agg_reader.stacks));
	tracer->waiter.user_stacks = user_stacks_messages_fd(tracer->agg_reader.stacks);
	TRY(loaded_image_attach(&tracer->loaded));
	set_scope(tracer);
	TRY(following_attach(&tracer->loaded));
	user_stacks_await_tables(tracer->agg_reader.stacks);
	tracer->late.stacks = tracer->agg_reader.stacks;
	return waiter_open(&tracer->waiter, &tracer->loaded);
}

struct error *tracer_add_probes(struct tracer *tracer)
{
	return late_probes_add(&tracer->late, &tracer->loaded, tracer->image);
}

void tracer_set_service(struct tracer *tracer, struct tracer_service *service)
{
	tracer->service = service;
	tracer->waiter.service = service->fd;
}

void tracer_ask_totals(struct tracer *tracer, uint64_t time)
{
	if (time > tracer->totals.begun)
		tracer->totals.due = MIN(tracer->totals.due, time);
}

/* What is forgotten and met again must be sent again, so this is not done in every round. */
void tracer_forget_stacks(struct tracer *tracer)
{
	if (tracer->totals.begun < tracer->last_forgotten + tracer->image->options->metricsrate / 2)
		return;
	user_stacks_forget(tracer->agg_reader.stacks);
	tracer->last_forgotten = tracer_now(tracer);
}

uint64_t tracer_now(const struct tracer *tracer)
{
	return kernel_clock_now(&tracer->clock);
}

void tracer_stop(struct tracer *tracer)
{
	__atomic_store_n(&loaded_image_control(&tracer->loaded)->closed, true, __ATOMIC_SEQ_CST);
}

bool tracer_has_stopped(const struct tracer *tracer)
{
	return __atomic_load_n(&loaded_image_control(&tracer->loaded)->closed, __ATOMIC_ACQUIRE);
}

static void set_wall_clock(struct tracer *tracer)
{
	loaded_image_control(&tracer->loaded)->wall_offset =
		kernel_clock_wall_offset(&tracer->clock);
}

static void report_new(struct tracer *tracer, struct drops total, uint64_t *reported)
{
	struct drops fresh = { total.kind, total.cpu, total.count - *reported };

	*reported = total.count;
	if (fresh.count)
		tracer->consumer.sink->drops(tracer->consumer.sink, &fresh);
}

static void report_drops(struct tracer *tracer)
{
	for (int cpu = 0; cpu < (int)tracer->image->cpu_count; cpu++) {
		const struct cpu_area *area = loaded_image_cpu_area(&tracer->loaded, cpu);

		for (enum drop_kind kind = 0; kind < DROP_KIND_COUNT; kind++)
			report_new(tracer,
				   (struct drops){
					   kind, cpu,
					   __atomic_load_n(&area->drops[kind], __ATOMIC_RELAXED) },
				   &tracer->drops_reported[cpu][kind]);
	}
	report_new(tracer, (struct drops){ DROP_MISSED, -1, loaded_image_missed(&tracer->loaded) },
		   &tracer->missed_reported);
}

static struct error *deliver_until(struct tracer *tracer, uint64_t horizon)
{
	TRY(buffers_merge(&tracer->buffers, horizon, consume_record, &tracer->consumer));
	if (horizon != UINT64_MAX)
		tracer->delivered = horizon;
	return consumer_flush(&tracer->consumer);
}

/* Under the policy ring, the kernel's buffer may be larger than what was asked for. */
static void forget_oldest(struct tracer *tracer)
{
	const struct bpf_image *image = tracer->image;

	if (image->options->bufpolicy == BUFFER_RING)
		buffers_keep_last(&tracer->buffers,
				  MIN(image->options->bufsize ?: UINT64_MAX, image->buffers.size));
}

/* For when no probe can start any more, though some may still be running. */
static struct error *deliver_everything(struct tracer *tracer)
{
	uint64_t deadline = kernel_clock_now(&tracer->clock) + LONGEST_STALL;

	for (;; usleep(STALL_NAP_US)) {
		uint64_t horizon = UINT64_MAX;

		TRY(buffers_collect(&tracer->buffers, &horizon));
		if (horizon == UINT64_MAX || kernel_clock_now(&tracer->clock) > deadline)
			break;
	}
	forget_oldest(tracer);
	return deliver_until(tracer, UINT64_MAX);
}

/* Under the policies fill and ring, nothing is shown until the end. */
static struct error *deliver_settled(struct tracer *tracer, uint64_t now)
{
	const struct options *options = tracer->image->options;
	uint64_t horizon = now - SETTLING_TIME;

	if (options->bufpolicy != BUFFER_FILL)
		TRY(buffers_collect(&tracer->buffers, &horizon));
	forget_oldest(tracer);
	return deliver_until(tracer, options->bufpolicy == BUFFER_SWITCH
					     ? MAX(horizon, now - LONGEST_STALL)
					     : 0);
}

/* One call ends the generations; a later one reads them, once older records are delivered. */
static struct error *serve_totals(struct tracer *tracer, uint64_t now)
{
	struct totals_round *round = &tracer->totals;
	uint64_t period = tracer->image->options->metricsrate;

	if (!round->begun && now >= MAX(round->due, round->rested)) {
		agg_reader_end_generations(&tracer->agg_reader);
		round->begun = tracer_now(tracer);
		round->due = now + period;
	}
	if (!round->begun || tracer->delivered <= round->begun)
		return NULL;
	TRY(agg_read_ended(&tracer->agg_reader));
	report_drops(tracer);
	TRY(tracer->consumer.sink->totals(tracer->consumer.sink, round->begun));

	uint64_t done = tracer_now(tracer), rest = MAX(SHORTEST_REST, REST_PER_WORK * (done - now));

	round->rested = MIN(round->begun + period, done + rest);
	round->begun = 0;
	return NULL;
}

static uint64_t totals_timeout(const struct tracer *tracer)
{
	const struct totals_round *round = &tracer->totals;
	uint64_t next = MAX(round->due, round->rested), now = tracer_now(tracer);

	if (!options_want_totals(tracer->image->options))
		return UINT64_MAX;
	return round->begun ? SETTLING_TIME : next - MIN(next, now);
}

static uint64_t run_service(const struct tracer *tracer)
{
	return tracer->service ? tracer->service->serve(tracer->service) : UINT64_MAX;
}

/* What BEGIN printed appears once the probes are live, so that its reader can rely on them. */
static struct error *open_probes(struct tracer *tracer)
{
	bool is_shown = tracer->image->options->bufpolicy == BUFFER_SWITCH;
	uint64_t horizon = UINT64_MAX;

	if (is_shown)
		TRY(buffers_collect(&tracer->buffers, &horizon));
	__atomic_store_n(&loaded_image_control(&tracer->loaded)->closed, false, __ATOMIC_SEQ_CST);
	return is_shown ? deliver_until(tracer, UINT64_MAX) : NULL;
}

static struct error *serve_targets(struct tracer *tracer, struct target *target)
{
	const struct options *options = tracer->image->options;
	uint64_t status_period = options->statusrate ?: SECOND;
	uint64_t last_status = kernel_clock_now(&tracer->clock);

	for (struct target *each = target; each; each = each->next)
		TRY(target_release(each));
	for (bool ending = false; !ending;) {
		bool settling = tracer->buffers.runs.count && options->bufpolicy == BUFFER_SWITCH;
		uint64_t service_timeout = run_service(tracer);
		uint64_t nap = MIN(options->switchrate, settling ? SETTLING_TIME : status_period);

		nap = MIN(nap, service_timeout);
		nap = MIN(nap, totals_timeout(tracer));
		nap = MIN(nap, late_probes_timeout(tracer->image->catalog));
		nap = MIN(nap, user_stacks_timeout(tracer->agg_reader.stacks));
		nap = MIN(nap, deadline_time_left(tracer->deadline));
		if (waiter_sleep(&tracer->waiter, target, nap) ||
		    !deadline_time_left(tracer->deadline) ||
		    (tracer_has_stopped(tracer) && !options->statusrate))
			break;

		late_probes_serve(&tracer->late, &tracer->loaded, tracer->image,
				  kernel_clock_now(&tracer->clock));
		overhead_follow(tracer->overhead, &tracer->loaded);
		if (user_stacks_serve(tracer->agg_reader.stacks))
			TRY(agg_read_user_stacks(&tracer->agg_reader));

		uint64_t now = kernel_clock_now(&tracer->clock);

		TRY(deliver_settled(tracer, now));
		if (options_want_totals(options))
			TRY(serve_totals(tracer, now));
		ending = tracer_has_stopped(tracer) && !options->statusrate;
		if (now - last_status >= status_period) {
			last_status = now;
			ending = tracer_has_stopped(tracer);
			report_drops(tracer);
			set_wall_clock(tracer);
		}
	}
	return NULL;
}

static bool have_ended(const struct target *targets)
{
	for (const struct target *target = targets; target; target = target->next) {
		if (!target->ended)
			return false;
	}
	return targets && !targets->ending_signal;
}

static struct error *trace(struct tracer *tracer, struct target *target)
{
	struct sink *sink = tracer->consumer.sink;

	TRY(late_probes_start(&tracer->late, &tracer->loaded));
	TRY(open_probes(tracer));
	tracer->totals.due = tracer_now(tracer) + tracer->image->options->metricsrate;
	TRY(overhead_start(&tracer->loaded, &tracer->overhead));
	sink->ready(sink);
	TRY(deadline_start(&tracer->loaded, &tracer->deadline));
	do {
		TRY(serve_targets(tracer, target));
		if (!sink->targets_ended || !have_ended(target) || tracer_has_stopped(tracer))
			break;
		TRY(deliver_everything(tracer));
		report_drops(tracer);
		TRY(sink->targets_ended(sink));
	} while (!have_ended(target));
	return NULL;
}

/* Returns whether exit() has been called, and readies the next call. */
static bool take_exit(struct tracer *tracer, int *status)
{
	uint64_t exit = __atomic_exchange_n(&loaded_image_control(&tracer->loaded)->exit, 0,
					    __ATOMIC_SEQ_CST);

	if (exit)
		*status = (int32_t)exit;
	return exit;
}

static struct error *begin_and_trace(struct tracer *tracer, struct target *target, int *status)
{
	set_wall_clock(tracer);
	TRY(loaded_image_fire(&tracer->loaded, PROBE_BEGIN));
	return take_exit(tracer, status) ? NULL : trace(tracer, target);
}

struct error *tracer_run(struct tracer *tracer, struct target *target, int signals,
			 struct sink *sink, int *status)
{
	tracer->consumer.sink = sink;
	tracer->waiter.signals = signals;

	struct error *error = begin_and_trace(tracer, target, status);
	struct error *excess = overhead_finish(TAKE(tracer->overhead));

	if (excess)
		*status = EXIT_FAILURE;
	error_report(excess);
	tracer_stop(tracer);
	deadline_destroy(TAKE(tracer->deadline));
	loaded_image_detach(&tracer->loaded);
	late_probes_finish(&tracer->late, &tracer->loaded);
	TRY(error);
	TRY(quiesce_detached(&tracer->agg_reader.quiescer));
	TRY(deliver_everything(tracer));
	take_exit(tracer, status);

	TRY(loaded_image_fire(&tracer->loaded, PROBE_END));
	take_exit(tracer, status);
	TRY(agg_read_rest(&tracer->agg_reader));
	TRY(deliver_everything(tracer));
	agg_reader_finish(&tracer->agg_reader);
	report_drops(tracer);
	report_new(tracer,
		   (struct drops){ DROP_SUSPENDED, -1,
				   loaded_image_control(&tracer->loaded)->suspended },
		   &(uint64_t){ 0 });
	following_finish(&tracer->late.following, &tracer->loaded);
	return NULL;
}

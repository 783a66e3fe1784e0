#include "command/profile/sink.h"

#include "output/notices.h"
#include "output/profile/stack_builder.h"

static struct error *take_times(struct sink *base, UNUSED const struct firing *firing,
				struct record record)
{
	struct profile_sink *sink = CONTAINER_OF(base, struct profile_sink, sink);

	sink->began = sink->began ?: (uint64_t)record_integer(record, "began");
	sink->date = sink->date ?: (uint64_t)record_integer(record, "date");
	sink->ended = sink->ended ?: (uint64_t)record_integer(record, "ended");
	return NULL;
}

/* Whoever reads a served profile does not see the messages, and a log must not fill up all day. */
static void take_drops_while_serving(struct profile_sink *sink, const struct drops *drops)
{
	if (drops->kind == DROP_AGGREGATION || drops->kind == DROP_MISSED)
		sink->dropped_samples += drops->count;
	if (sink->has_noticed[drops->kind])
		return;
	sink->has_noticed[drops->kind] = true;
	notice_drops(sink->options, drops);
	notice("further drops of the kind \"%s\" are only counted, at /metrics",
	       drop_name(drops->kind));
}

static void take_drops(struct sink *base, const struct drops *drops)
{
	struct profile_sink *sink = CONTAINER_OF(base, struct profile_sink, sink);

	sink->has_aggregation_drops |= drops->kind == DROP_AGGREGATION;
	if (sink->options->listen)
		take_drops_while_serving(sink, drops);
	else
		notice_drops(sink->options, drops);
}

static void read_earlier_waits(struct sink *base)
{
	struct earlier_waits *earlier = CONTAINER_OF(base, struct profile_sink, sink)->earlier;

	if (earlier->walker)
		earlier_waits_read(earlier);
}

struct profile_sink profile_sink_create(const struct options *options,
					struct earlier_waits *earlier)
{
	return (struct profile_sink){
		{ .action = take_times, .drops = take_drops, .ready = read_earlier_waits },
		options,
		earlier
	};
}

/* The keys of @weight, @open and @began; and those of @cgroups. */
enum {
	KEY_NAME,
	KEY_KERNEL_STACK,
	KEY_USER_STACK,
	KEY_PID,
	KEY_CGROUP,
};

enum {
	CGROUP_ID,
	CGROUP_PATH,
	CGROUP_CONTAINER,
	CGROUP_POD,
};

struct collector {
	struct stack_builder builder;
	const struct field *cgroup_keys;
	struct map cgroups; /* from an ID to its key in @cgroups */
};

static const struct aggregation *aggregation_named(const struct program *program, const char *name)
{
	vec_for_each(aggregation, &program->aggregations) {
		if (!strcmp((*aggregation)->name, name))
			return *aggregation;
	}
	return NULL;
}

static struct collector collector_create(const struct program *program,
					 struct symbolizer *symbolizer, struct profile *profile)
{
	const struct aggregation *cgroups = aggregation_named(program, "cgroups");
	struct collector collector = { { profile, symbolizer }, cgroups->keys.items };

	map_for_each(entry, &cgroups->table->rows) {
		uint64_t id = field_integer(&collector.cgroup_keys[CGROUP_ID], entry->key);

		*map_slot(&collector.cgroups, &id, sizeof(id)) = entry->key;
	}
	return collector;
}

static void collector_free(struct collector *collector)
{
	stack_builder_free(&collector->builder);
	map_free(&collector->cgroups);
}

static void add_labels(struct stack_builder *builder, pid_t pid, struct cgroup_names cgroup)
{
	stack_builder_label_number(builder, "pid", pid);
	stack_builder_label(builder, "cgroup", cgroup.path);
	stack_builder_label(builder, "container", cgroup.container);
	stack_builder_label(builder, "pod", cgroup.pod);
}

static struct cgroup_names names_of_cgroup(const struct collector *collector, uint64_t id)
{
	const void *key = map_get(&collector->cgroups, &id, sizeof(id));
	const struct field *keys = collector->cgroup_keys;

	if (!key)
		return (struct cgroup_names){ 0 };
	return (struct cgroup_names){ field_bytes(&keys[CGROUP_PATH], key),
				      field_bytes(&keys[CGROUP_CONTAINER], key),
				      field_bytes(&keys[CGROUP_POD], key) };
}

static void add_row(struct collector *collector, const struct field *keys, const void *key,
		    uint64_t weight)
{
	struct stack_builder *builder = &collector->builder;
	uint64_t cgroup = field_integer(&keys[KEY_CGROUP], key);

	stack_builder_push_name(builder, PROFILE_PROCESS, field_bytes(&keys[KEY_NAME], key));
	stack_builder_push_user(
		builder, (const struct user_stack *)field_integer(&keys[KEY_USER_STACK], key));
	stack_builder_push_kernel(builder, field_bytes(&keys[KEY_KERNEL_STACK], key),
				  keys[KEY_KERNEL_STACK].size / sizeof(uint64_t), false);
	add_labels(builder, (pid_t)field_integer(&keys[KEY_PID], key),
		   names_of_cgroup(collector, cgroup));
	stack_builder_finish(builder, weight);
}

static uint64_t sum_of(const struct agg_row *row)
{
	return row ? row->value[0] : 0;
}

static void add_open_waits(struct collector *collector, const struct program *program, uint64_t end)
{
	const struct aggregation *open = aggregation_named(program, "open");
	const struct aggregation *began = aggregation_named(program, "began");

	map_for_each(entry, &open->table->rows) {
		uint64_t count = sum_of(entry->value);

		if ((int64_t)count > 0)
			add_row(collector, open->keys.items, entry->key,
				count * end - sum_of(map_get(&began->table->rows, entry->key,
							     entry->key_size)));
	}
}

static void add_earlier_waits(struct stack_builder *builder, const struct profile_sink *sink,
			      const struct program *program)
{
	AUTO_VEC earlier_wait_list waits = { 0 };
	uint64_t dropped = earlier_waits_list(
		sink->earlier, aggregation_named(program, "first_switch"), sink->began, &waits);

	if (dropped)
		notice_drops(sink->options, &(struct drops){ DROP_WAIT, -1, dropped });
	vec_for_each(wait, &waits) {
		stack_builder_push_name(builder, PROFILE_PROCESS, wait->name);
		if (wait->sleeper) {
			stack_builder_push_user(builder, wait->sleeper->thread.user);
			stack_builder_push_kernel(builder, wait->sleeper->thread.state.kernel_stack,
						  THREAD_KERNEL_FRAMES, true);
			add_labels(builder, wait->sleeper->pid, wait->sleeper->cgroup);
		} else {
			stack_builder_push_name(builder, PROFILE_NOTE, PROFILE_WOKE_EARLY);
		}
		stack_builder_finish(builder,
				     MAX(wait->end ?: sink->ended, sink->began) - sink->began);
	}
}

void profile_sink_collect(const struct profile_sink *sink, const struct program *program,
			  struct symbolizer *symbolizer, struct profile *profile)
{
	const struct aggregation *weights = aggregation_named(program, "weight");
	CLEANUP(collector_free)
	struct collector collector = collector_create(program, symbolizer, profile);

	map_for_each(entry, &weights->table->rows)
		add_row(&collector, weights->keys.items, entry->key, sum_of(entry->value));
	if (sink->dropped_samples) {
		stack_builder_push_name(&collector.builder, PROFILE_NOTE, "[dropped samples]");
		stack_builder_finish(&collector.builder, sink->dropped_samples);
	}

	/* A wait whose end was dropped would seem to be open. */
	if (profile->is_off_cpu && !sink->has_aggregation_drops)
		add_open_waits(&collector, program, sink->ended);
	if (sink->earlier->walker)
		add_earlier_waits(&collector.builder, sink, program);
}

/* A cgroup's row stays for one more reading: a sample's row in @weight may come in the next. */
void profile_sink_restart(struct profile_sink *sink, const struct program *program)
{
	struct agg_table *cgroups = aggregation_named(program, "cgroups")->table;
	int64_t in_use = 0;

	map_for_each(entry, &cgroups->rows)
		in_use += sum_of(entry->value) > 0;
	agg_table_truncate(cgroups, in_use);
	agg_table_clear(cgroups);
	agg_table_truncate(aggregation_named(program, "weight")->table, 0);
	sink->dropped_samples = 0;
}

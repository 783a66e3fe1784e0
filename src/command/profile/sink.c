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

static void take_drops(struct sink *base, const struct drops *drops)
{
	struct profile_sink *sink = CONTAINER_OF(base, struct profile_sink, sink);

	sink->has_aggregation_drops |= drops->kind == DROP_AGGREGATION;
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

static void add_row(struct stack_builder *builder, const struct field *keys, const void *key,
		    uint64_t weight)
{
	stack_builder_push_name(builder, PROFILE_PROCESS, field_bytes(&keys[0], key));
	stack_builder_push_user(builder, (const struct user_stack *)field_integer(&keys[2], key));
	stack_builder_push_kernel(builder, field_bytes(&keys[1], key),
				  keys[1].size / sizeof(uint64_t), false);
	stack_builder_finish(builder, weight);
}

static const struct aggregation *aggregation_named(const struct program *program, const char *name)
{
	vec_for_each(aggregation, &program->aggregations) {
		if (!strcmp((*aggregation)->name, name))
			return *aggregation;
	}
	return NULL;
}

static uint64_t sum_of(const struct agg_row *row)
{
	return row ? row->value[0] : 0;
}

static void add_open_waits(struct stack_builder *builder, const struct program *program,
			   uint64_t end)
{
	const struct aggregation *open = aggregation_named(program, "open");
	const struct aggregation *began = aggregation_named(program, "began");

	map_for_each(entry, &open->table->rows) {
		uint64_t count = sum_of(entry->value);

		if ((int64_t)count > 0)
			add_row(builder, open->keys.items, entry->key,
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
		if (wait->stack) {
			stack_builder_push_user(builder, wait->stack->user);
			stack_builder_push_kernel(builder, wait->stack->state.kernel_stack,
						  THREAD_KERNEL_FRAMES, true);
		} else {
			stack_builder_push_name(builder, PROFILE_NOTE,
						"[woke before its stack was read]");
		}
		stack_builder_finish(builder,
				     MAX(wait->end ?: sink->ended, sink->began) - sink->began);
	}
}

void profile_sink_collect(const struct profile_sink *sink, const struct program *program,
			  struct symbolizer *symbolizer, struct profile *profile)
{
	const struct aggregation *weights = aggregation_named(program, "weight");
	CLEANUP(stack_builder_free) struct stack_builder builder = { profile, symbolizer };

	profile->start = sink->date;
	profile->duration = sink->ended - sink->began;
	map_for_each(entry, &weights->table->rows)
		add_row(&builder, weights->keys.items, entry->key, sum_of(entry->value));

	/* A wait whose end was dropped would seem to be open. */
	if (profile->is_off_cpu && !sink->has_aggregation_drops)
		add_open_waits(&builder, program, sink->ended);
	if (sink->earlier->walker)
		add_earlier_waits(&builder, sink, program);
}

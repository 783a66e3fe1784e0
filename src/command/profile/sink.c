#include "command/profile/sink.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "base/atomic_file.h"
#include "base/file.h"
#include "elf/compress.h"
#include "elf/symbols.h"
#include "output/notices.h"
#include "symbolize/user_stack.h"

typedef VEC(const struct profile_frame *) profile_frame_list;

struct collector {
	struct profile *profile;
	struct symbolizer *symbolizer;
	struct map named;         /* from a struct frame to its profile_frame_list */
	profile_frame_list stack; /* outermost first */
};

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

static void add_function(struct collector *collector, profile_frame_list *frames,
			 struct profile_frame frame)
{
	AUTO_FREE char *plain = demangle(frame.function, false);

	frame.function = plain ?: frame.function;
	vec_push_in(&collector->profile->arena, frames, profile_frame(collector->profile, frame));
}

/* Code with no symbol is named by its function's address or its file, so its samples merge. */
static char *function_name(const struct frame_name *name, enum frame_kind kind)
{
	const char *file = name->module ?: kind == FRAME_KERNEL ? "kernel" : "unknown";
	int length = (int)strlen(file);

	/* Scripts use the same few names in many files. */
	if (kind == FRAME_SCRIPT && name->source->path)
		return xasprintf("%s (%s)", name->symbol, basename(name->source->path));
	if (name->symbol)
		return xasprintf("%s%s", name->symbol, name->is_stub ? "@plt" : "");
	if (*file == '[' && file[length - 1] == ']') {
		file++;
		length -= 2;
	}
	if (!name->has_start)
		return xasprintf("[%.*s]", length, file);
	return xasprintf("[%.*s 0x%" PRIx64 "]", length, file, name->address - name->offset);
}

/* One for the function, and with source lines one more for each that was inlined there. */
static const profile_frame_list *profile_frames_of(struct collector *collector, struct frame frame)
{
	static const enum profile_frame_kind kinds[] = { [FRAME_NATIVE] = PROFILE_USER,
							 [FRAME_GENERATED] = PROFILE_JIT,
							 [FRAME_KERNEL] = PROFILE_KERNEL,
							 [FRAME_SCRIPT] = PROFILE_SCRIPT };
	void **frames = map_slot(&collector->named, &frame, sizeof(frame));
	struct frame_name name;

	if (*frames)
		return *frames;
	*frames = arena_alloc(&collector->profile->arena, sizeof(profile_frame_list));
	symbolize(collector->symbolizer, frame, &name);

	AUTO_FREE char *function = function_name(&name, frame.kind);
	const char *module = name.module ?: frame.kind == FRAME_KERNEL ? NULL : "unknown";

	if (!name.source_count)
		add_function(collector, *frames,
			     (struct profile_frame){ kinds[frame.kind], function, module });
	for (size_t i = name.source_count; i--;) {
		const struct source_frame *source = &name.source[i];
		const char *inlined = i + 1 < name.source_count ? source->function : NULL;

		add_function(collector, *frames,
			     (struct profile_frame){ kinds[frame.kind], inlined ?: function, module,
						     source->path, source->line });
	}
	return *frames;
}

static void push_frames(struct collector *collector, const profile_frame_list *frames)
{
	vec_for_each(frame, frames)
		vec_push(&collector->stack, *frame);
}

static void push_name(struct collector *collector, enum profile_frame_kind kind, const char *name)
{
	vec_push(&collector->stack,
		 profile_frame(collector->profile, (struct profile_frame){ kind, name }));
}

static void push_user_stack(struct collector *collector, const struct user_stack *stack)
{
	const char *truncation = stack ? user_stack_truncation(stack) : NULL;

	if (truncation) {
		AUTO_FREE char *note = xasprintf("[%s]", truncation);

		push_name(collector, PROFILE_NOTE, note);
	}
	for (size_t i = stack ? stack->count : 0; i--;)
		push_frames(collector, profile_frames_of(collector, stack->frames[i]));
}

/* The kernel counts the probe itself among the frames of a wait. */
static bool is_tracing(const struct profile_frame *frame)
{
	return strstr(frame->function, "bpf_trace_") ||
	       !strncmp(frame->function, "__traceiter_", strlen("__traceiter_"));
}

static void push_kernel_stack(struct collector *collector, const uint64_t *addresses, size_t limit,
			      bool starts_with_return)
{
	size_t count = 0;

	while (count < limit && addresses[count])
		count++;
	while (count--) {
		const profile_frame_list *frames = profile_frames_of(
			collector, kernel_frame(addresses[count], count || starts_with_return));

		if (collector->profile->is_off_cpu && is_tracing(frames->items[0]))
			break;
		push_frames(collector, frames);
	}
}

static void add_stack(struct collector *collector, uint64_t weight)
{
	profile_add(collector->profile, collector->stack.items, collector->stack.count, weight);
	collector->stack.count = 0;
}

static void add_row(struct collector *collector, const struct field *keys, const void *key,
		    uint64_t weight)
{
	push_name(collector, PROFILE_PROCESS, field_bytes(&keys[0], key));
	push_user_stack(collector, (const struct user_stack *)field_integer(&keys[2], key));
	push_kernel_stack(collector, field_bytes(&keys[1], key), keys[1].size / sizeof(uint64_t),
			  false);
	add_stack(collector, weight);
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

static void add_earlier_waits(struct collector *collector, const struct profile_sink *sink,
			      const struct program *program)
{
	AUTO_VEC earlier_wait_list waits = { 0 };
	uint64_t dropped = earlier_waits_list(
		sink->earlier, aggregation_named(program, "first_switch"), sink->began, &waits);

	if (dropped)
		notice_drops(sink->options, &(struct drops){ DROP_WAIT, -1, dropped });
	vec_for_each(wait, &waits) {
		push_name(collector, PROFILE_PROCESS, wait->name);
		if (wait->stack) {
			push_user_stack(collector, wait->stack->user);
			push_kernel_stack(collector, wait->stack->state.kernel_stack,
					  THREAD_KERNEL_FRAMES, true);
		} else {
			push_name(collector, PROFILE_NOTE, "[woke before its stack was read]");
		}
		add_stack(collector, MAX(wait->end ?: sink->ended, sink->began) - sink->began);
	}
}

void profile_sink_collect(const struct profile_sink *sink, const struct program *program,
			  struct symbolizer *symbolizer, struct profile *profile)
{
	const struct aggregation *weights = aggregation_named(program, "weight");
	struct collector collector = { profile, symbolizer };

	profile->start = sink->date;
	profile->duration = sink->ended - sink->began;
	map_for_each(entry, &weights->table->rows)
		add_row(&collector, weights->keys.items, entry->key, sum_of(entry->value));

	/* A wait whose end was dropped would seem to be open. */
	if (profile->is_off_cpu && !sink->has_aggregation_drops)
		add_open_waits(&collector, program, sink->ended);
	if (sink->earlier->walker)
		add_earlier_waits(&collector, sink, program);
	vec_free(&collector.stack);
	map_free(&collector.named);
}

static const struct file_format {
	const char *suffix;
	profile_writer *write;
	bool is_compressed;
} formats[] = {
	{ ".html", profile_write_html },         { ".htm", profile_write_html },
	{ ".svg", profile_write_svg },           { ".folded", profile_write_folded },
	{ ".txt", profile_write_folded },        { ".pb.gz", profile_write_pprof, true },
	{ ".pprof", profile_write_pprof, true }, { ".pb", profile_write_pprof },
};

static const struct file_format *format_of(const char *path)
{
	for (size_t i = 0, length = strlen(path); i < ARRAY_SIZE(formats); i++) {
		size_t suffix = strlen(formats[i].suffix);

		if (length >= suffix && !strcasecmp(path + length - suffix, formats[i].suffix))
			return &formats[i];
	}
	return NULL;
}

struct error *profile_check_output(const char *path)
{
	if (!format_of(path))
		return error_usage(
			"%s must end in .html, .svg, .folded or .pb.gz, which tells the format",
			path);
	return atomic_file_check(path);
}

struct error *profile_save(const struct profile *profile, const char *path)
{
	const struct file_format *format = format_of(path);
	CLEANUP(text_free) struct text plain = { 0 };
	CLEANUP(text_free) struct text packed = { 0 };

	format->write(profile, &plain);
	if (!format->is_compressed)
		return file_replace(path, plain.bytes, plain.length);
	compress_gzip(plain.bytes, plain.length, &packed);
	return file_replace(path, packed.bytes, packed.length);
}

#include "output/profile/stack_sink.h"

#include <unistd.h>

#include "base/thread.h"
#include "elf/compress.h"
#include "output/profile/stack_builder.h"

struct drawn_aggregation {
	const struct aggregation *aggregation;
	struct agg_table *cleared; /* rows that a printa() has seen, and that were then cleared */
	bool was_printed;          /* since it was last cleared */
};

struct stack_sink {
	struct sink sink;
	struct writer *writer, messages;
	struct text_sink text; /* prints to `messages` */
	VEC(struct drawn_aggregation) drawn;
	VEC(struct aggregation *) others;
	uint64_t date, began;
};

static struct stack_sink *own(struct sink *sink)
{
	return CONTAINER_OF(sink, struct stack_sink, sink);
}

static struct sink *text_of(struct sink *sink)
{
	return &own(sink)->text.sink;
}

static bool has_form(const struct field *key, enum trace_form form)
{
	return key->type->kind == TYPE_TRACE && key->type->form == form;
}

static bool is_stack(const struct field *key)
{
	return has_form(key, TRACE_STACK) || has_form(key, TRACE_USER_STACK);
}

static bool has_stack(const struct aggregation *aggregation)
{
	vec_for_each(key, &aggregation->keys) {
		if (is_stack(key))
			return true;
	}
	return false;
}

static struct drawn_aggregation *find_drawn(struct stack_sink *stacks,
					    const struct aggregation *aggregation)
{
	vec_for_each(drawn, &stacks->drawn) {
		if (drawn->aggregation == aggregation)
			return drawn;
	}
	return NULL;
}

static void keep_rows(struct drawn_aggregation *drawn)
{
	map_for_each(entry, &drawn->aggregation->table->rows)
		agg_table_add(drawn->cleared, 0, entry->key,
			      ((const struct agg_row *)entry->value)->value);
	drawn->was_printed = false;
}

static bool empties_table(struct record record)
{
	const struct action *action = record.action;

	return action->kind == ACTION_CLEAR ||
	       (action->kind == ACTION_TRUNC &&
		(!action->fields.count || !field_integer(action->fields.items, record.payload)));
}

/* A script that prints and clears at intervals gets the sum of its intervals. */
static struct error *on_action(struct sink *sink, const struct firing *firing, struct record record)
{
	bool is_drawn = false;

	vec_for_each(aggregation, &record.action->aggregations) {
		struct drawn_aggregation *drawn = find_drawn(own(sink), *aggregation);

		if (drawn && drawn->was_printed && empties_table(record))
			keep_rows(drawn);
		if (drawn && record.action->kind == ACTION_PRINTA)
			drawn->was_printed = true;
		is_drawn |= !!drawn;
	}
	return is_drawn ? NULL : text_of(sink)->action(text_of(sink), firing, record);
}

static void on_end(struct sink *sink)
{
	text_of(sink)->end(text_of(sink));
}

static struct error *on_flush(struct sink *sink)
{
	return text_of(sink)->flush(text_of(sink));
}

static struct error *take_aggregation(struct stack_sink *stacks, struct aggregation *aggregation)
{
	if (!has_stack(aggregation)) {
		vec_push(&stacks->others, aggregation);
		return NULL;
	}
	if (aggregation->function != AGGREGATE_COUNT && aggregation->function != AGGREGATE_SUM)
		return error_usage("this oformat adds stacks up, so it needs count() or sum(), but "
				   "@%s has %s()",
				   aggregation->name, aggregation_function_name(aggregation));
	vec_push(&stacks->drawn, { aggregation, agg_table_create(aggregation, 0) });
	return NULL;
}

struct error *stack_sink_create(struct writer *writer, struct options *options, struct names *names,
				struct type_store *types, struct aggregation *const *aggregations,
				size_t count, struct stack_sink **created)
{
	struct stack_sink *stacks = *created = xcalloc(1, sizeof(*stacks));

	*stacks = (struct stack_sink){
		.sink = { .action = on_action, .end = on_end, .flush = on_flush },
		.writer = writer,
		.messages = { .fd = STDERR_FILENO,
			      .original_fd = -1,
			      .terminal = isatty(STDERR_FILENO) },
		.date = wall_time(),
		.began = monotonic_time(),
	};
	stacks->text = text_sink_create(&stacks->messages, options, names, types);
	for (size_t i = 0; i < count; i++)
		TRY(take_aggregation(stacks, aggregations[i]));
	if (!stacks->drawn.count)
		return error_usage("this oformat needs an aggregation that has a stack as a key, "
				   "as in @[ustack()] = count()");
	if (options->oformat == OUTPUT_PPROF && writer->terminal)
		return error_usage("pprof's format is not text; name a file with -o");
	return NULL;
}

void stack_sink_destroy(struct stack_sink *stacks)
{
	vec_for_each(drawn, &stacks->drawn)
		agg_table_destroy(drawn->cleared);
	vec_free(&stacks->drawn);
	vec_free(&stacks->others);
	writer_close(&stacks->messages);
	free(stacks);
}

struct sink *stack_sink_base(struct stack_sink *stacks)
{
	return &stacks->sink;
}

static void push_key(struct stack_builder *builder, const struct printer *printer,
		     struct typed_value key)
{
	CLEANUP(text_free) struct text name = { 0 };

	if (type_is_scalar(key.type))
		print_decimal(&name, value_integer(key), key.type->is_signed, 0);
	else if (key.type->kind == TYPE_TRACE)
		text_puts(&name, names_describe(printer->names, key.type, key.bytes));
	else if (key.type->kind == TYPE_STRING ||
		 (key.type->kind == TYPE_ARRAY && key.type->target->size == 1))
		text_append(&name, key.bytes, value_length(key));
	else
		for (size_t i = 0; i < key.size; i++)
			text_printf(&name, "%02x", ((const uint8_t *)key.bytes)[i]);
	stack_builder_push_name(builder, PROFILE_KEY, name.length ? text_string(&name) : "[empty]");
}

/* Whatever the order of the keys, the process calls the kernel, and the other keys lie beneath
 * both. */
static void push_keys(struct stack_builder *builder, const struct printer *printer,
		      const struct aggregation *aggregation, const void *keys)
{
	vec_for_each(key, &aggregation->keys) {
		if (!is_stack(key))
			push_key(builder, printer, field_value(key, keys));
	}
	vec_for_each(key, &aggregation->keys) {
		if (has_form(key, TRACE_USER_STACK))
			stack_builder_push_user(
				builder, (const struct user_stack *)field_integer(key, keys));
	}
	vec_for_each(key, &aggregation->keys) {
		if (has_form(key, TRACE_STACK))
			stack_builder_push_kernel(builder, field_bytes(key, keys),
						  key->size / sizeof(uint64_t), false);
	}
	if (!builder->stack.count)
		stack_builder_push_name(builder, PROFILE_NOTE, "[no stack]");
}

static void draw(struct stack_sink *stacks, struct stack_builder *builder,
		 struct drawn_aggregation *drawn)
{
	const struct aggregation *aggregation = drawn->aggregation;
	AUTO_FREE char *name = xasprintf("@%s", aggregation->name);
	size_t negatives = 0;

	keep_rows(drawn);
	map_for_each(entry, &drawn->cleared->rows) {
		const struct agg_row *row = entry->value;
		int64_t weight =
			aggregation_result(aggregation, row->value) / aggregation->table->divisor;

		negatives += weight < 0;
		if (weight <= 0)
			continue;
		if (stacks->drawn.count > 1)
			stack_builder_push_name(builder, PROFILE_KEY, name);
		push_keys(builder, &stacks->text.printer, aggregation, entry->key);
		stack_builder_finish(builder, weight);
	}
	if (negatives)
		notice("%s: left out %zu stack%s whose sum is below 0", name, negatives,
		       negatives == 1 ? "" : "s");
}

static void encode(const struct profile *profile, enum output_format format, struct text *out)
{
	CLEANUP(text_free) struct text plain = { 0 };

	if (format == OUTPUT_FOLDED) {
		profile_write_folded(profile, out);
	} else if (format == OUTPUT_FLAME_GRAPH) {
		profile_write_svg(profile, out);
	} else {
		profile_write_pprof(profile, &plain);
		compress_gzip(plain.bytes, plain.length, out);
	}
}

struct error *stack_sink_finish(struct stack_sink *stacks)
{
	CLEANUP(profile_free)
	struct profile profile = { .start = stacks->date,
				   .duration = monotonic_time() - stacks->began };
	CLEANUP(stack_builder_free)
	struct stack_builder builder = { &profile, stacks->text.printer.names->symbolizer };
	CLEANUP(text_free) struct text title = { 0 };

	vec_for_each(drawn, &stacks->drawn) {
		text_printf(&title, "%s@%s", title.length ? ", " : "", drawn->aggregation->name);
		draw(stacks, &builder, drawn);
	}
	profile_set_title(&profile, text_string(&title));
	profile.summed = profile.title;
	if (stacks->others.count)
		error_report(text_sink_finish(&stacks->text, stacks->others.items,
					      stacks->others.count));
	if (!profile.total)
		notice("no stack was counted");
	if (stacks->writer->fd != STDOUT_FILENO)
		TRY(writer_truncate(stacks->writer));
	encode(&profile, stacks->text.options->oformat, &stacks->writer->buffer);
	return writer_flush(stacks->writer);
}

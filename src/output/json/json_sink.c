#include "output/json/json_sink.h"

#include "output/effects.h"
#include "output/notices.h"

static struct json_sink *own(struct sink *sink)
{
	return CONTAINER_OF(sink, struct json_sink, sink);
}

void json_probe_members(struct json *json, uint32_t id, const struct probe_name *name)
{
	json_unsigned(json, "id", id);
	json_string(json, "provider", name->provider);
	json_string(json, "module", name->module);
	json_string(json, "function", name->function);
	json_string(json, "name", name->name);
}

static void open_firing(struct json *json, const char *type, const struct firing *firing)
{
	json_open_line(json, type);
	json_unsigned(json, "timestamp", firing->timestamp);
	json_unsigned(json, "cpu", firing->cpu);
	json_open_object(json, "probe");
	json_probe_members(json, firing->probe_id, firing->probe);
	json_close(json);
}

static void open_record(struct json_sink *sink, const struct firing *firing)
{
	if (!sink->in_record) {
		open_firing(&sink->json, "record", firing);
		if (sink->options->times)
			json_unsigned(&sink->json, "walltimestamp",
				      firing->timestamp + sink->wall_offset);
		json_open_array(&sink->json, "data");
	}
	sink->in_record = true;
}

/* The second value of one name is NAME_2, and so on. */
static char *unique_title(struct json_sink *sink, const char *title)
{
	size_t uses = 1;

	vec_for_each(earlier, &sink->titles)
		uses += !strcmp(*earlier, title);
	vec_push(&sink->titles, title);
	return uses > 1 ? xasprintf("%s_%zu", title, uses) : xstrdup(title);
}

/* A value whose expression suggests no name is left out. */
static void keep_named(struct json_sink *sink, const struct field *fields, size_t count,
		       const void *payload)
{
	for (size_t i = 0; i < count && sink->options->fieldnames; i++) {
		if (!fields[i].title)
			continue;
		if (!sink->named.out) {
			sink->named = (struct json){ &sink->named_text };
			json_open_object(&sink->named, NULL);
		}

		AUTO_FREE char *title = unique_title(sink, fields[i].title);

		json_value(&sink->named, title, field_value(&fields[i], payload),
			   sink->printer.names);
	}
}

static void put_named(struct json_sink *sink)
{
	if (!sink->named.out)
		return;
	json_close(&sink->named);
	sink->named_text.length -= strlen("\n");
	json_literal(&sink->json, "fields", text_string(&sink->named_text));
	text_free(&sink->named_text);
	vec_free(&sink->titles);
	sink->named.out = NULL;
}

static void close_record(struct json_sink *sink)
{
	if (sink->in_record) {
		json_close(&sink->json);
		put_named(sink);
		json_close(&sink->json);
	}
	sink->in_record = false;
}

static void put_fields(struct json_sink *sink, const char *key, const struct field *fields,
		       size_t count, const void *payload)
{
	json_open_array(&sink->json, key);
	for (size_t i = 0; i < count; i++)
		json_value(&sink->json, NULL, field_value(&fields[i], payload),
			   sink->printer.names);
	json_close(&sink->json);
}

/* Only if some field is a stack. Each that is not gets null. */
static void put_frames_of(struct json_sink *sink, const char *key, const struct field *fields,
			  size_t count, const void *payload)
{
	bool has_frames = false;

	for (size_t i = 0; i < count; i++)
		has_frames |= type_has_frames(fields[i].type);
	if (!has_frames)
		return;
	json_open_array(&sink->json, key);
	for (size_t i = 0; i < count; i++) {
		if (type_has_frames(fields[i].type))
			json_frames(&sink->json, NULL, field_value(&fields[i], payload),
				    sink->printer.names);
		else
			json_string(&sink->json, NULL, NULL);
	}
	json_close(&sink->json);
}

static void put_printf(struct json_sink *sink, const struct action *action, const void *payload)
{
	CLEANUP(text_free) struct text formatted = { 0 };
	struct printer printer = sink->printer;

	printer.out = &formatted;
	printer.escape = false;
	print_formatted(&printer, action, payload);
	json_bytes(&sink->json, "text", formatted.bytes, formatted.length);
	put_fields(sink, "values", action->fields.items, action->fields.count, payload);
	put_frames_of(sink, "value_frames", action->fields.items, action->fields.count, payload);
	keep_named(sink, action->fields.items, action->fields.count, payload);
}

static void put_trace(struct json_sink *sink, const struct action *action, const void *payload)
{
	struct typed_value value = field_value(&vec_last(&action->fields), payload);

	if (action->fields.count > 1)
		json_address(&sink->json, "address", field_integer(action->fields.items, payload));
	json_value(&sink->json, "value", value, sink->printer.names);
	if (type_has_frames(value.type))
		json_frames(&sink->json, "frames", value, sink->printer.names);
}

static void put_memory(struct json_sink *sink, const struct action *action, const void *payload)
{
	CLEANUP(text_free) struct text digits = { 0 };
	struct typed_value memory = traced_memory(action, payload);

	for (size_t i = 0; i < memory.size; i++)
		text_printf(&digits, "%02x", ((const uint8_t *)memory.bytes)[i]);
	json_string(&sink->json, "hex", text_string(&digits));
}

static void put_buckets(struct json *json, const struct aggregation *aggregation,
			const uint64_t *counts)
{
	json_open_array(json, "buckets");
	for (size_t i = 0, words = aggregation_words(aggregation); i < words; i++) {
		if (!counts[i])
			continue;
		json_open_object(json, NULL);
		if (i)
			json_signed(json, "min", aggregation_bucket_top(aggregation, i - 1) + 1);
		if (i + 1 < words)
			json_signed(json, "max", aggregation_bucket_top(aggregation, i));
		json_signed(json, "count", (int64_t)counts[i] / aggregation->table->divisor);
		json_close(json);
	}
	json_close(json);
}

/* `firing` is that of the printa(), or NULL at the end. */
static void put_aggregation(struct json_sink *sink, const struct aggregation *aggregation,
			    const struct firing *firing)
{
	struct json *json = &sink->json;

	names_merge_rows(sink->printer.names, aggregation->table);

	CLEANUP(agg_listing_free)
	struct agg_listing listing = agg_listing_create(&aggregation, 1, sink->options);

	vec_for_each(line, &listing.lines) {
		json_open_line(json, "aggregation");
		if (firing)
			json_unsigned(json, "timestamp", firing->timestamp);
		json_string(json, "name", aggregation->name);
		json_string(json, "function", aggregation_function_name(aggregation));
		put_fields(sink, "keys", aggregation->keys.items, aggregation->keys.count,
			   line->key);
		put_frames_of(sink, "key_frames", aggregation->keys.items, aggregation->keys.count,
			      line->key);
		keep_named(sink, aggregation->keys.items, aggregation->keys.count, line->key);
		put_named(sink);
		if (aggregation_is_histogram(aggregation))
			put_buckets(json, aggregation, line->cells->row->value);
		else
			json_signed(json, "value",
				    (int64_t)line->cells->rank / aggregation->table->divisor);
		json_close(json);
		writer_pace(sink->writer);
	}
	aggregation->table->printed |= listing.lines.count > 0;
}

static const struct {
	const char *name;
	void (*put)(struct json_sink *sink, const struct action *action, const void *payload);
} data_actions[] = {
	[ACTION_TRACE] = { "trace", put_trace },
	[ACTION_PRINT] = { "print", put_trace },
	[ACTION_TRACEMEM] = { "tracemem", put_memory },
	[ACTION_PRINTF] = { "printf", put_printf },
};

static struct error *on_action(struct sink *base, const struct firing *firing, struct record record)
{
	struct json_sink *sink = own(base);
	const struct action *action = record.action;

	if (action->kind == ACTION_DEFAULT) {
		open_record(sink, firing);
	} else if (action->kind < ARRAY_SIZE(data_actions)) {
		open_record(sink, firing);
		json_open_object(&sink->json, NULL);
		json_string(&sink->json, "action", data_actions[action->kind].name);
		data_actions[action->kind].put(sink, action, record.payload);
		json_close(&sink->json);
	} else if (action->kind == ACTION_PRINTA) {
		close_record(sink);
		vec_for_each(aggregation, &action->aggregations)
			put_aggregation(sink, *aggregation, firing);
	} else {
		/* An effect may write, or change where lines go, so none is left half done. */
		close_record(sink);
		effect_perform(&sink->printer, sink->writer, sink->options, action, record.payload);
	}
	if (!sink->writer->failure)
		return NULL;
	close_record(sink);
	return writer_check(sink->writer);
}

static void on_end(struct sink *sink)
{
	close_record(own(sink));
	writer_pace(own(sink)->writer);
}

static void on_fault(struct sink *sink, const struct firing *firing, const struct fault *fault)
{
	CLEANUP(text_free) struct text message = { 0 };
	struct json *json = &own(sink)->json;

	describe_fault(&message, fault);
	open_firing(json, "error", firing);
	json_unsigned(json, "fault", fault->kind);
	json_string(json, "message", text_string(&message));
	json_address(json, "value", fault->value);
	json_unsigned(json, "action", fault->action);
	json_string(json, "file", fault->file);
	json_unsigned(json, "line", fault->line);
	json_close(json);
	writer_pace(own(sink)->writer);
}

void json_drops(struct json *json, const struct drops *drops)
{
	json_open_line(json, "drops");
	json_string(json, "kind", drop_name(drops->kind));
	if (drops->cpu >= 0)
		json_signed(json, "cpu", drops->cpu);
	json_unsigned(json, "count", drops->count);
	json_close(json);
}

static void on_drops(struct sink *sink, const struct drops *drops)
{
	json_drops(&own(sink)->json, drops);
}

static struct error *on_flush(struct sink *sink)
{
	return writer_flush(own(sink)->writer);
}

struct json_sink json_sink_create(struct writer *writer, struct options *options,
				  struct names *names, struct type_store *types)
{
	struct json_sink sink = {
		.sink = { .end = on_end,
			  .action = on_action,
			  .fault = on_fault,
			  .drops = on_drops,
			  .flush = on_flush },
		.writer = writer,
		.options = options,
		.printer = { &writer->buffer, false, options, names, types },
		.json = { &writer->buffer },
	};

	json_start(&sink.json, "trace");
	return sink;
}

struct error *json_sink_finish(struct json_sink *sink, struct aggregation *const *aggregations,
			       size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!aggregations[i]->table->printed)
			put_aggregation(sink, aggregations[i], NULL);
	}
	return writer_flush(sink->writer);
}

#include "output/text/text_sink.h"

#include <time.h>

#include "base/duration.h"
#include "output/effects.h"
#include "output/notices.h"
#include "probe/probe.h"

static struct text_sink *text_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct text_sink, sink);
}

static void dump_memory(struct text *out, struct typed_value memory)
{
	print_hex_dump(out, memory.bytes, memory.size);
}

static void print_listed(struct text_sink *text, const struct action *action)
{
	if (!action->format)
		text_putc(text->printer.out, '\n');
	print_aggregations(&text->printer, text->writer, action->format,
			   (const struct aggregation *const *)action->aggregations.items,
			   action->aggregations.count);
}

static void perform(struct text_sink *text, const struct action *action, const void *payload)
{
	switch (action->kind) {
	case ACTION_PRINTF:
		print_formatted(&text->printer, action, payload);
		break;
	case ACTION_TRACE:
		print_traced(&text->printer, field_value(action->fields.items, payload));
		break;
	case ACTION_PRINT:
		print_typed(&text->printer, action, payload);
		break;
	case ACTION_TRACEMEM:
		dump_memory(text->printer.out, traced_memory(action, payload));
		break;
	case ACTION_PRINTA:
		print_listed(text, action);
		break;
	default:
		effect_perform(&text->printer, text->writer, text->options, action, payload);
	}
}

/* BEGIN prints the headings of a table, and END and printa() what sums it up. */
static void print_time(struct text_sink *text, const struct firing *firing,
		       const struct action *action)
{
	uint64_t now = firing->timestamp + text->wall_offset;
	struct tm local;

	if (action->kind != ACTION_PRINTF || firing->probe_id == PROBE_END ||
	    *action->format->source == '\n')
		return;
	if (firing->probe_id == PROBE_BEGIN) {
		text_printf(text->printer.out, "%-15s ", "TIME");
		return;
	}
	localtime_r(&(time_t){ (time_t)(now / SECOND) }, &local);
	text_printf(text->printer.out, "%02d:%02d:%02d.%06d ", local.tm_hour, local.tm_min,
		    local.tm_sec, (int)(now % SECOND / 1000));
}

static struct error *on_action(struct sink *sink, const struct firing *firing, struct record record)
{
	struct text_sink *text = text_of(sink);

	if (!text->headed)
		heading_print(&text->heading, &text->printer, text->writer, firing, record.action);
	if (!text->headed && text->options->times)
		print_time(text, firing, record.action);
	text->headed = true;
	perform(text, record.action, record.payload);
	return text->writer->failure ? writer_check(text->writer) : NULL;
}

static void on_end(struct sink *sink)
{
	struct text_sink *text = text_of(sink);

	if (text->headed && !text->options->quiet)
		text_putc(text->printer.out, '\n');
	text->headed = false;
	writer_pace(text->writer);
}

static void on_fault(struct sink *sink, const struct firing *firing, const struct fault *fault)
{
	writer_drain(text_of(sink)->writer);
	notice_fault(firing, fault);
}

static void on_drops(struct sink *sink, const struct drops *drops)
{
	writer_drain(text_of(sink)->writer);
	notice_drops(text_of(sink)->options, drops);
}

static struct error *on_flush(struct sink *sink)
{
	return writer_flush(text_of(sink)->writer);
}

struct text_sink text_sink_create(struct writer *writer, struct options *options,
				  struct names *names, struct type_store *types)
{
	return (struct text_sink){
		.sink = { .end = on_end,
			  .action = on_action,
			  .fault = on_fault,
			  .drops = on_drops,
			  .flush = on_flush },
		.writer = writer,
		.options = options,
		.printer = { &writer->buffer, writer->terminal, options, names, types },
	};
}

struct error *text_sink_finish(struct text_sink *text, struct aggregation *const *aggregations,
			       size_t count)
{
	text_putc(text->printer.out, '\n');
	for (size_t i = 0; i < count; i++) {
		/* In DTrace aggsortrev reverses the order of the aggregations too. */
		const struct aggregation *aggregation =
			aggregations[text->options->aggsortrev ? count - 1 - i : i];

		if (aggregation->table && !aggregation->table->printed)
			print_aggregations(&text->printer, text->writer, NULL, &aggregation, 1);
	}
	return writer_flush(text->writer);
}

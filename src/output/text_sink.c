#include "output/text_sink.h"

#include <inttypes.h>

#include "output/notices.h"
#include "output/shell.h"

static struct text_sink *text_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct text_sink, sink);
}

/* An action that fails does not end the run. The output so far goes first, to keep the order. */
static void warn(struct text_sink *text, struct error *error)
{
	if (error)
		writer_drain(text->writer);
	notice_error(error);
}

static void trace_memory(struct text *out, const struct action *action, const void *payload)
{
	struct value memory = field_value(action->fields.items, payload);

	if (action->fields.count > 1) {
		uint64_t shown = field_integer(&action->fields.items[1], payload);

		memory.size = MIN(memory.size, shown);
	}
	print_hex_dump(out, memory.bytes, memory.size);
}

static struct error *reopen(struct text_sink *text, const struct action *action,
			    const void *payload)
{
	CLEANUP(text_free) struct text path = { 0 };
	struct printer into_path = text->printer;

	into_path.out = &path;
	into_path.escape = false;
	print_formatted(&into_path, action, payload);
	TRY(writer_redirect(text->writer, text_string(&path)));
	text->printer.escape = text->writer->terminal;
	return NULL;
}

static struct error *set_option(struct options *options, const struct action *action,
				const void *payload)
{
	const struct field *fields = action->fields.items;

	return options_set_while_tracing(options, field_bytes(&fields[0], payload),
					 action->fields.count > 1 ? field_bytes(&fields[1], payload)
								  : NULL);
}

static struct error *change_table(struct names *names, const struct action *action,
				  const void *payload)
{
	struct table *table = action->aggregations.items[0]->table;
	int64_t operand = action->fields.count ? field_integer(action->fields.items, payload) : 0;

	if (action->kind == ACTION_CLEAR) {
		table_clear(table);
	} else if (action->kind == ACTION_TRUNC) {
		if (operand)
			names_merge_rows(names, table);
		table_truncate(table, operand);
	} else if (action->kind == ACTION_DENORMALIZE) {
		table->divisor = 1;
	} else if (operand > 0) {
		table->divisor = operand;
	} else {
		return error_new("cannot normalize @%s by %" PRId64, table->aggregation->name,
				 operand);
	}
	return NULL;
}

static void print_listed(struct text_sink *text, const struct action *action)
{
	if (!action->format)
		text_putc(text->printer.out, '\n');
	print_aggregations(&text->printer, text->writer, action->format,
			   (const struct aggregation *const *)action->aggregations.items,
			   action->aggregations.count);
}

static struct error *perform(struct text_sink *text, const struct action *action,
			     const void *payload)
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
		trace_memory(text->printer.out, action, payload);
		break;
	case ACTION_PRINTA:
		print_listed(text, action);
		break;
	case ACTION_SYSTEM:
		writer_drain(text->writer);
		return shell_run(&text->printer, action, payload);
	case ACTION_FREOPEN:
		return reopen(text, action, payload);
	case ACTION_FTRUNCATE:
		return writer_truncate(text->writer);
	case ACTION_SETOPT:
		return set_option(text->options, action, payload);
	case ACTION_CLEAR:
	case ACTION_TRUNC:
	case ACTION_NORMALIZE:
	case ACTION_DENORMALIZE:
		return change_table(text->printer.names, action, payload);
	default:
		break;
	}
	return NULL;
}

static struct error *on_action(struct sink *sink, const struct firing *firing,
			       const struct action *action, const void *payload)
{
	struct text_sink *text = text_of(sink);

	if (!text->headed)
		heading_print(&text->heading, &text->printer, text->writer, firing, action);
	text->headed = true;
	warn(text, perform(text, action, payload));
	return text->writer->failure ? writer_check(text->writer) : NULL;
}

static void on_end(struct sink *sink, UNUSED const struct firing *firing)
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

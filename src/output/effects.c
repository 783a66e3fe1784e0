#include "output/effects.h"

#include <inttypes.h>

#include "output/notices.h"
#include "output/shell.h"

static struct error *reopen(struct printer *printer, struct writer *writer,
			    const struct action *action, const void *payload)
{
	CLEANUP(text_free) struct text path = { 0 };
	struct printer into_path = *printer;

	into_path.out = &path;
	into_path.escape = false;
	print_formatted(&into_path, action, payload);
	TRY(writer_redirect(writer, text_string(&path)));
	printer->escape = writer->terminal;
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

static struct error *attempt(struct printer *printer, struct writer *writer,
			     struct options *options, const struct action *action,
			     const void *payload)
{
	switch (action->kind) {
	case ACTION_SYSTEM:
		writer_drain(writer);
		return shell_run(printer, action, payload);
	case ACTION_FREOPEN:
		return reopen(printer, writer, action, payload);
	case ACTION_FTRUNCATE:
		return writer_truncate(writer);
	case ACTION_SETOPT:
		return set_option(options, action, payload);
	case ACTION_CLEAR:
	case ACTION_TRUNC:
	case ACTION_NORMALIZE:
	case ACTION_DENORMALIZE:
		return change_table(printer->names, action, payload);
	default:
		return NULL;
	}
}

void effect_perform(struct printer *printer, struct writer *writer, struct options *options,
		    const struct action *action, const void *payload)
{
	struct error *error = attempt(printer, writer, options, action, payload);

	if (error)
		writer_drain(writer); /* the output so far goes first, to keep the order */
	notice_error(error);
}

#include "output/effects.h"

#include "output/shell/shell.h"

/* Whether a component ".." overlaps the bytes from `start` to `end`. */
static bool climbs(const char *path, size_t start, size_t end)
{
	for (size_t at = 0, length; at <= end; at += length + 1) {
		length = strcspn(path + at, "/");
		if (length == 2 && !strncmp(path + at, "..", 2) && at < end && at + 2 > start)
			return true;
	}
	return false;
}

/* A traced string must not lead out of the folder that the format puts before it. */
static struct error *format_path(const struct printer *printer, const struct action *action,
				 const void *payload, struct text *path)
{
	struct format_arguments arguments = { action->fields.items, payload };
	struct printer into_path = *printer;

	into_path.out = path;
	into_path.escape = false;
	vec_for_each(piece, &action->format->pieces) {
		text_append(path, piece->text, piece->text_length);
		if (piece->argument == FORMAT_NOTHING)
			break;

		size_t start = path->length;

		print_argument(&into_path, piece, &arguments);
		if (start && !arguments.next[-1].is_constant &&
		    climbs(text_string(path), start, path->length))
			return error_new("freopen() was not run: a string puts '..' into '%s'",
					 path->bytes);
	}
	return NULL;
}

static struct error *reopen(struct printer *printer, struct writer *writer,
			    const struct action *action, const void *payload)
{
	CLEANUP(text_free) struct text path = { 0 };

	TRY(format_path(printer, action, payload, &path));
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
	error_report(error);
}

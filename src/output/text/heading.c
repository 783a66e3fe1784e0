#include "output/text/heading.h"

enum {
	NAME_WIDTH = 32,
	FLOW_WIDTH = 41,
	MAX_DEPTH = 1024, /* entries without returns must not make the lines grow for ever */
};

static void print_name(const struct printer *printer, const struct probe_name *probe, bool whole)
{
	print_text(printer, probe->function, strlen(probe->function), 0);
	if (whole) {
		text_putc(printer->out, ':');
		print_text(printer, probe->name, strlen(probe->name), 0);
	}
}

static void print_columns(const struct printer *printer, const struct firing *firing)
{
	struct text *out = printer->out;

	print_decimal(out, firing->cpu, false, 3);
	text_putc(out, ' ');
	print_decimal(out, firing->probe_id, false, 6);
	text_putc(out, ' ');

	size_t start = out->length;

	print_name(printer, firing->probe, true);
	print_padding(out, start, NAME_WIDTH);
	text_putc(out, ' ');
}

/* `arrow` is NULL for a line that neither enters nor returns. */
static void print_flow(const struct printer *printer, const struct firing *firing, int depth,
		       const char *arrow)
{
	struct text *out = printer->out;

	print_decimal(out, firing->cpu, false, 3);
	text_putc(out, ' ');

	size_t start = out->length;

	text_repeat(out, ' ', 2 * (size_t)depth);
	text_puts(out, arrow ?: " | ");
	print_name(printer, firing->probe, !arrow);
	print_padding(out, start, -FLOW_WIDTH);
	text_putc(out, ' ');
}

/* Only a return's last clause gets the arrow, so reprint the previous line without one. */
static void withdraw_arrow(const struct heading *heading, const struct printer *printer)
{
	struct text *out = printer->out;
	CLEANUP(text_free) struct text rest = { 0 };

	text_append(&rest, out->bytes + heading->end, out->length - heading->end);
	out->length = heading->start;
	print_flow(printer, &heading->last, heading->depth + 1, NULL);
	text_append(out, rest.bytes, rest.length);
}

/* "entry" also stands for names such as "function-entry". */
static bool is_named(const struct probe_name *probe, const char *name)
{
	const char *dash = strrchr(probe->name, '-');

	return !strcmp(dash ? dash + 1 : probe->name, name);
}

static void follow_flow(struct heading *heading, const struct printer *printer,
			const struct writer *writer, const struct firing *firing,
			const struct action *clause)
{
	bool syscall = !strcmp(firing->probe->provider, "syscall");
	bool further_clause = firing->probe_id == heading->last.probe_id &&
			      firing->cpu == heading->last.cpu && clause != heading->first_clause;
	bool enters = is_named(firing->probe, "entry") && !further_clause;
	bool returns = is_named(firing->probe, "return");

	if (returns && further_clause && writer->flushes == heading->flushes)
		withdraw_arrow(heading, printer);
	if (returns && !further_clause)
		heading->depth = MAX(heading->depth - 1, 0);
	heading->start = printer->out->length;
	print_flow(printer, firing, heading->depth,
		   enters    ? syscall ? " => " : " -> "
		   : returns ? syscall ? " <= " : " <- "
			     : NULL);
	heading->end = printer->out->length;
	heading->flushes = writer->flushes;
	heading->last = *firing;
	if (!further_clause)
		heading->first_clause = clause;
	if (enters)
		heading->depth = MIN(heading->depth + 1, MAX_DEPTH);
}

void heading_print(struct heading *heading, const struct printer *printer, struct writer *writer,
		   const struct firing *firing, const struct action *clause)
{
	if (printer->options->flowindent) {
		if (!heading->titled)
			text_printf(printer->out, "CPU %-*s\n", FLOW_WIDTH, "FUNCTION");
		follow_flow(heading, printer, writer, firing, clause);
	} else if (!printer->options->quiet) {
		if (!heading->titled)
			text_printf(printer->out, "CPU     ID %*s\n", NAME_WIDTH, "FUNCTION:NAME");
		print_columns(printer, firing);
	}
	heading->titled = true;
}

/* The rows of aggregations, with a format or without. */
#include "output/text/printer.h"

/* A histogram is made of `words`, which may be NULL; anything else has come to `result`. */
static void print_value(const struct printer *printer, const struct format_piece *piece,
			const struct aggregation *aggregation, const uint64_t *words,
			int64_t result)
{
	if (aggregation_is_histogram(aggregation)) {
		print_histogram(printer->out, aggregation, words);
		return;
	}
	result /= aggregation->table->divisor;
	text_puts(printer->out, piece ? "" : " ");
	if (piece)
		print_conversion(
			printer, piece,
			(struct typed_value){ type_integer(8, true), &result, sizeof(result) });
	else
		print_decimal(printer->out, result, true, 16);
}

static void print_cell(const struct printer *printer, const struct format_piece *piece,
		       const struct aggregation *aggregation, const struct agg_cell *cell)
{
	print_value(printer, piece, aggregation, cell->row ? cell->row->value : NULL,
		    (int64_t)cell->rank);
}

/* A CPU that added nothing shows zero, even for min() and max(). */
static void print_cpus(const struct printer *printer, const struct agg_line *line,
		       const struct aggregation *const *aggregations, size_t count)
{
	for (uint32_t cpu = 0; cpu < aggregations[0]->table->cpu_count; cpu++) {
		text_printf(printer->out, "    [CPU %u]", cpu);
		for (size_t i = 0; i < count; i++) {
			const struct agg_row *row = line->cells[i].row;
			const uint64_t *value =
				row ? row_value_on(aggregations[i]->table, row, cpu) : NULL;

			print_value(printer, NULL, aggregations[i], value,
				    value && *value ? aggregation_result(aggregations[i], value)
						    : 0);
		}
		text_putc(printer->out, '\n');
	}
}

static void print_plain_line(const struct printer *printer, const struct agg_line *line,
			     const struct aggregation *const *aggregations, size_t count)
{
	vec_for_each(key, &line->layout->keys)
		print_key(printer, field_value(key, line->key));
	for (size_t i = 0; i < count; i++)
		print_cell(printer, NULL, aggregations[i], &line->cells[i]);
	text_putc(printer->out, '\n');
	print_cpus(printer, line, aggregations, count);
}

/* Each %@ takes the next aggregation, and any further one takes the last again. */
static void print_formatted_line(const struct printer *printer, const struct format *format,
				 const struct agg_line *line,
				 const struct aggregation *const *aggregations, size_t count)
{
	struct format_arguments keys = { line->layout->keys.items, line->key };
	size_t next = 0;

	vec_for_each(piece, &format->pieces) {
		text_append(printer->out, piece->text, piece->text_length);
		if (piece->aggregated) {
			struct format_piece resolved = piece_resolve(piece, &keys);

			print_cell(printer, &resolved, aggregations[next], &line->cells[next]);
			next += next + 1 < count;
		} else if (piece->argument != FORMAT_NOTHING) {
			print_argument(printer, piece, &keys);
		}
	}
}

void print_aggregations(const struct printer *printer, struct writer *writer,
			const struct format *format, const struct aggregation *const *aggregations,
			size_t count)
{
	for (size_t i = 0; i < count; i++)
		names_merge_rows(printer->names, aggregations[i]->table);

	CLEANUP(agg_listing_free)
	struct agg_listing listing = agg_listing_create(aggregations, count, printer->options);

	vec_for_each(line, &listing.lines) {
		if (format)
			print_formatted_line(printer, format, line, aggregations, count);
		else
			print_plain_line(printer, line, aggregations, count);
		writer_pace(writer);
	}
	for (size_t i = 0; i < count; i++)
		aggregations[i]->table->printed |= listing.lines.count > 0;
}

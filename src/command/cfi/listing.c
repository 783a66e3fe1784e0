#include "command/cfi/listing.h"

#include <dwarf.h>
#include <inttypes.h>

#include "arch/frame_abi.h"
#include "base/json.h"
#include "output/escape.h"
#include "unwind/cfi_expression.h"

struct cfi_listing {
	const struct cfi_fde *fde;
	const struct frame_abi *abi;
	struct text *out;

	/* The table is run through three times: for its columns, their widths, and its text. */
	bool is_used[CFI_REGISTERS];
	size_t widths[CFI_REGISTERS], cfa_width;
	bool is_measuring;
};

static void put_register(const struct cfi_listing *listing, uint64_t column)
{
	if (listing->abi && column < listing->abi->register_count &&
	    listing->abi->registers[column].name)
		text_puts(listing->out, listing->abi->registers[column].name);
	else
		text_printf(listing->out, "r%" PRIu64, column);
}

static void put_column(const struct cfi_listing *listing, uint64_t column)
{
	if (column == listing->fde->cie->return_column)
		text_puts(listing->out, "ra");
	else
		put_register(listing, column);
}

static void put_operations(const struct cfi_listing *listing, struct reader expression)
{
	struct cfi_operation operation;

	for (const char *gap = ""; cfi_decode_operation(&expression, &operation); gap = "; ") {
		text_puts(listing->out, gap);
		if (!operation.name) {
			text_printf(listing->out, "op %#x ...", operation.opcode);
			return;
		}
		if (operation.base != CFI_BASE_NONE) {
			put_register(listing, operation.base);
			text_printf(listing->out, "%+" PRId64, operation.number);
		} else if (operation.opcode == DW_OP_lit0) {
			text_printf(listing->out, "%" PRId64, operation.number);
		} else {
			text_printf(listing->out, operation.has_number ? "%s %" PRId64 : "%s",
				    operation.name, operation.number);
		}
	}
}

static void put_instruction(const struct cfi_listing *listing,
			    const struct cfi_instruction *instruction)
{
	text_puts(listing->out, instruction->name);
	if (instruction->operands & CFI_HAS_REGISTER) {
		text_putc(listing->out, ' ');
		put_column(listing, instruction->column);
	}
	if (instruction->operands & ~CFI_HAS_REGISTER)
		text_puts(listing->out, instruction->operands & CFI_HAS_REGISTER ? ", " : " ");
	if (instruction->operands & CFI_HAS_OTHER_REGISTER)
		put_register(listing, instruction->number);
	if (instruction->operands & CFI_HAS_NUMBER)
		text_printf(listing->out,
			    instruction->opcode == DW_CFA_set_loc ? "%#" PRIx64 : "%" PRId64,
			    instruction->number);
	if (instruction->operands & CFI_HAS_EXPRESSION)
		put_operations(listing, instruction->expression);
}

static void put_instructions(const struct cfi_listing *listing, struct reader instructions,
			     bool in_cie)
{
	uint64_t address = listing->fde->start;
	struct cfi_instruction instruction;

	while (cfi_decode(listing->fde->cie, &instructions, &instruction)) {
		if (instruction.opcode == DW_CFA_nop)
			continue;
		text_printf(listing->out, in_cie ? "  CIE       " : "  %-9" PRIx64 " ", address);
		put_instruction(listing, &instruction);
		text_putc(listing->out, '\n');
		if (instruction.opcode == DW_CFA_set_loc)
			address = instruction.number;
		else if (strstr(instruction.name, "advance_loc"))
			address += instruction.number;
	}
}

static void put_expression(const struct cfi_listing *listing, const struct cfi_rule *rule,
			   bool is_cfa)
{
	struct cfi_evaluation evaluation = { listing->fde->cie, !is_cfa, CFI_BASE_NONE };
	struct cfi_value value;

	if (!cfi_evaluate(&evaluation, rule, &value) || value.base < 0) {
		text_puts(listing->out, "expr");
		return;
	}
	text_puts(listing->out, value.is_loaded ? "{[" : "{");
	put_register(listing, value.base);
	text_printf(listing->out, "%+" PRId64 "%s", value.offset, value.is_loaded ? "]" : "");
	text_printf(listing->out, value.addend ? "%+" PRId64 "}" : "}", value.addend);
}

static void put_rule(const struct cfi_listing *listing, const struct cfi_rule *rule, bool is_cfa)
{
	bool in_memory = rule->kind == CFI_AT_OFFSET || rule->kind == CFI_AT_EXPRESSION;

	text_puts(listing->out, in_memory ? "[" : "");
	switch (rule->kind) {
	case CFI_UNSPECIFIED:
		text_puts(listing->out, "-");
		break;
	case CFI_UNDEFINED:
		text_puts(listing->out, "undefined");
		break;
	case CFI_SAME:
		text_puts(listing->out, "same");
		break;
	case CFI_AT_OFFSET:
	case CFI_IS_OFFSET:
		text_printf(listing->out, "cfa%+" PRId64, rule->offset);
		break;
	case CFI_IN_REGISTER:
		put_register(listing, rule->column);
		if (is_cfa)
			text_printf(listing->out, "%+" PRId64, rule->offset);
		break;
	default:
		put_expression(listing, rule, is_cfa);
	}
	text_puts(listing->out, in_memory ? "]" : "");
}

static void end_cell(struct cfi_listing *listing, size_t start, size_t *width)
{
	*width = MAX(*width, listing->out->length - start);
	text_repeat(listing->out, ' ', *width + 2 - (listing->out->length - start));
}

/* With no row, puts the headings. */
static void put_line(struct cfi_listing *listing, const struct cfi_row *row)
{
	struct text *out = listing->out;
	size_t line = out->length;

	text_printf(out, row ? "  %-9" PRIx64 " " : "  address   ", row ? row->start : 0);

	size_t start = out->length;

	if (row)
		put_rule(listing, &row->cfa, true);
	else
		text_puts(out, "cfa");
	end_cell(listing, start, &listing->cfa_width);
	for (size_t column = 0; column < CFI_REGISTERS; column++) {
		if (!listing->is_used[column])
			continue;
		start = out->length;
		if (row)
			put_rule(listing, cfi_rule_of(row, column), false);
		else
			put_column(listing, column);
		end_cell(listing, start, &listing->widths[column]);
	}
	while (out->bytes[out->length - 1] == ' ')
		out->length--;
	text_putc(out, '\n');
	if (listing->is_measuring)
		out->length = line;
}

static void note_columns(void *context, UNUSED const struct cfi_fde *fde, const struct cfi_row *row)
{
	struct cfi_listing *listing = context;

	for (size_t column = 0; column < row->column_count; column++)
		listing->is_used[column] |= row->columns[column].kind != CFI_UNSPECIFIED;
}

static void put_row(void *context, UNUSED const struct cfi_fde *fde, const struct cfi_row *row)
{
	if (row->start < row->end)
		put_line(context, row);
}

struct error *cfi_listing(struct text *out, const struct cfi_fde *fde, const char *name)
{
	const struct cfi_section *section = fde->cie->section;
	struct cfi_listing listing = { fde, frame_abi_for(section->file->machine), out };

	escape_for_terminal(out, name, strlen(name));
	text_printf(out, ": %" PRIx64 "..%" PRIx64 ", %s+%#" PRIx64 "%s\n", fde->start, fde->end,
		    section->name, fde->offset, fde->cie->is_signal_frame ? ", signal frame" : "");
	put_instructions(&listing, fde->cie->instructions, true);
	put_instructions(&listing, fde->instructions, false);
	text_putc(out, '\n');
	TRY(cfi_run(fde, note_columns, &listing));
	for (int pass = 0; pass < 2; pass++) {
		listing.is_measuring = !pass;
		put_line(&listing, NULL);
		TRY(cfi_run(fde, put_row, &listing));
	}
	return NULL;
}

static void put_json_rule(struct json *json, const struct cfi_fde *fde, const struct cfi_rule *rule,
			  int column)
{
	CLEANUP(text_free) struct text name = { 0 }, value = { 0 };
	struct cfi_listing listing = { fde, frame_abi_for(fde->cie->section->file->machine),
				       &name };

	if (column < 0)
		text_puts(&name, "cfa");
	else
		put_column(&listing, column);
	listing.out = &value;
	put_rule(&listing, rule, column < 0);
	json_string(json, text_string(&name), text_string(&value));
}

static void put_json_row(void *json, const struct cfi_fde *fde, const struct cfi_row *row)
{
	if (row->start >= row->end)
		return;
	json_open_object(json, NULL);
	json_address(json, "address", row->start);
	put_json_rule(json, fde, &row->cfa, -1);
	for (int column = 0; column < (int)row->column_count; column++) {
		if (row->columns[column].kind != CFI_UNSPECIFIED)
			put_json_rule(json, fde, &row->columns[column], column);
	}
	json_close(json);
}

struct error *cfi_listing_json(struct text *out, const struct cfi_fde *fde, const char *name)
{
	struct json json = { out };

	json_open_line(&json, "frame");
	json_string(&json, "function", name);
	json_address(&json, "start", fde->start);
	json_address(&json, "end", fde->end);
	json_string(&json, "section", fde->cie->section->name);
	json_bool(&json, "signal_frame", fde->cie->is_signal_frame);
	json_open_array(&json, "rows");

	struct error *error = cfi_run(fde, put_json_row, &json);

	json_close(&json);
	json_close(&json);
	return error;
}

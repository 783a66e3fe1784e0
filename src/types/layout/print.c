/* The columns, remarks and summary follow pahole's, which readers and their scripts know. */
#include <inttypes.h>

#include "types/btf/spell.h"
#include "types/layout/layout.h"

enum {
	TAB_WIDTH = 8,
	NAME_COLUMN = 35,
	COMMENT_COLUMN = 57,
	EXPANSION_LIMIT = 64 << 20, /* of output: past it, members are not expanded */
};

struct layout_printer {
	struct speller speller;
	struct aligner aligner;
	const struct layout_style *style;
	struct text *out;
	unsigned indent;
	uint64_t cache_line; /* the last that was marked */
	size_t line_start;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void begin_line(struct layout_printer *printer)
{
	printer->line_start = printer->out->length;
	text_repeat(printer->out, '\t', printer->indent);
}

static void pad_to(struct layout_printer *printer, size_t column)
{
	size_t at = printer->out->length - printer->line_start + printer->indent * (TAB_WIDTH - 1);

	text_repeat(printer->out, ' ', at < column ? column - at : 1);
}

static PRINTF_LIKE(2, 3) void remark(struct layout_printer *printer, const char *format, ...)
{
	va_list args;

	begin_line(printer);
	text_puts(printer->out, "/* ");
	va_start(args, format);
	text_vprintf(printer->out, format, args);
	va_end(args);
	text_puts(printer->out, " */\n");
}

static void mark_cache_line(struct layout_printer *printer, uint64_t offset)
{
	uint64_t line = offset / printer->style->cache_line;
	uint64_t boundary = line * printer->style->cache_line;

	if (line <= printer->cache_line)
		return;
	printer->cache_line = line;
	if (offset == boundary)
		remark(printer, "--- cacheline %" PRIu64 " boundary (%" PRIu64 " bytes) ---", line,
		       boundary);
	else
		remark(printer,
		       "--- cacheline %" PRIu64 " boundary (%" PRIu64 " bytes) was %" PRIu64
		       " bytes ago ---",
		       line, boundary, offset - boundary);
}

static void print_constants(struct layout_printer *printer, const struct btf_type *type)
{
	const struct btf *btf = printer->speller.btf;
	size_t width = 0;

	for (unsigned i = 0; i < btf_vlen(type); i++)
		width = MAX(width, strlen(constant_at(btf, type, i).name));
	for (unsigned i = 0; i < btf_vlen(type); i++) {
		struct enum_constant constant = constant_at(btf, type, i);

		begin_line(printer);
		text_printf(printer->out,
			    btf_kflag(type) ? "%-*s = %" PRId64 ",\n" : "%-*s = %" PRIu64 ",\n",
			    (int)width, constant.name, constant.value);
	}
}

static void print_members(struct layout_printer *printer, const struct layout *layout,
			  uint64_t base);
static void print_summary(struct layout_printer *printer, const struct layout *layout);

static void print_attributes(struct layout_printer *printer, uint32_t id)
{
	struct packing packing = packing_of(&printer->aligner, id);

	if (packing.packed)
		text_puts(printer->out, " __attribute__((__packed__))");
	if (packing.forced)
		text_printf(printer->out, " __attribute__((__aligned__(%u)))", packing.forced);
}

static void print_reordered(struct layout_printer *printer, struct layout *layout)
{
	CLEANUP(aligner_free) struct aligner cautious = { printer->speller.btf, .least_guess = 1 };
	uint64_t before = layout->size;

	layout_free(layout);
	layout_make(&cautious, layout->id, layout);

	bool better = layout_reorder(&cautious, layout);

	print_members(printer, layout, 0);
	print_summary(printer, layout);
	if (better)
		remark(printer, "this order saves %" PRIu64 " of %" PRIu64 " bytes",
		       before - layout->size, before);
	else
		remark(printer, "no order was found that saves space");
}

static void print_body(struct layout_printer *printer, uint32_t id, uint64_t base, bool is_subject)
{
	const struct btf *btf = printer->speller.btf;
	const struct btf_type *type = btf__type_by_id(btf, id);
	CLEANUP(layout_free) struct layout layout = { 0 };

	text_printf(printer->out, "%s %s%s{\n", btf_keyword(type), btf_name(btf, type),
		    type->name_off ? " " : "");
	printer->indent++;
	if (btf_is_any_enum(type)) {
		print_constants(printer, type);
	} else {
		layout_make(&printer->aligner, id, &layout);
		if (is_subject && printer->style->reorder) {
			print_reordered(printer, &layout);
		} else {
			print_members(printer, &layout, base);
			if (is_subject)
				print_summary(printer, &layout);
		}
	}
	printer->indent--;
	begin_line(printer);
	text_putc(printer->out, '}');
	if (btf_is_composite(type))
		print_attributes(printer, id);
}

/* The stars of a plain pointer go with its type. */
static void print_columns(struct layout_printer *printer, struct declaration *declaration)
{
	const char *declarator = text_string(&declaration->declarator);
	const char *star = strchr(declarator, '(') ? NULL : strrchr(declarator, '*');

	spell_name(&printer->speller, declaration->base, printer->out);
	if (star) {
		const char *space = strrchr(star, ' ');
		const char *end = space ?: star + 1;

		text_printf(printer->out, " %.*s", (int)(end - declarator), declarator);
		declarator = space ? space + 1 : end;
	}
	pad_to(printer, NAME_COLUMN);
	text_puts(printer->out, declarator);
}

static bool is_indirect(struct declaration *declaration)
{
	return strchr(text_string(&declaration->declarator), '*');
}

/* What a member points to has offsets and cache lines of its own. */
static void print_target(struct layout_printer *printer, uint32_t id)
{
	uint64_t cache_line = printer->cache_line;

	printer->cache_line = 0;
	print_body(printer, id, 0, false);
	printer->cache_line = cache_line;
}

/* The type whose body is shown in a member's place, or 0. */
static uint32_t opened_type(const struct layout_printer *printer, const struct member_slot *slot,
			    struct declaration *declaration)
{
	const struct btf *btf = printer->speller.btf;
	uint32_t bare = btf_bare(btf, declaration->base);
	const struct btf_type *base = btf__type_by_id(btf, declaration->base);

	if (btf_is_tagged(base) && !base->name_off)
		return declaration->base;
	if (is_indirect(declaration) || !btf_is_composite(btf__type_by_id(btf, bare)))
		return 0;
	return !*slot->name || (printer->style->expand && printer->out->length < EXPANSION_LIMIT)
		       ? bare
		       : 0;
}

static void print_member(struct layout_printer *printer, const struct placed_member *member,
			 uint64_t base, bool is_last)
{
	CLEANUP(declaration_free) struct declaration declaration = { 0 };
	const struct member_slot *slot = &member->slot;
	struct text *out = printer->out;

	declaration_make(&printer->speller, slot->type, slot->name, &declaration);

	uint32_t opened = opened_type(printer, slot, &declaration);
	const char *bound = text_string(&declaration.declarator) + strlen(slot->name);

	/* To BTF, a flexible array has no elements. */
	if (is_last && !slot->bit_size && !strcmp(bound, "[0]")) {
		declaration.declarator.length -= strlen("0]");
		text_putc(&declaration.declarator, ']');
	}

	begin_line(printer);
	text_puts(out, text_string(&declaration.qualifiers));
	if (opened) {
		if (is_indirect(&declaration))
			print_target(printer, opened);
		else
			print_body(printer, opened, base + member->offset, false);
		text_printf(out, "%s%s", *slot->name ? " " : "",
			    text_string(&declaration.declarator));
	} else {
		print_columns(printer, &declaration);
	}
	if (slot->is_bit_field)
		text_printf(out, ":%" PRIu64, slot->bit_size);
	if (member->forced)
		text_printf(out, " __attribute__((__aligned__(%u)))", member->forced);
	text_putc(out, ';');
	pad_to(printer, COMMENT_COLUMN);
	if (slot->is_bit_field)
		text_printf(out,
			    printer->style->hex ? "/* %#5" PRIx64 ":%2" PRIu64 " %#2" PRIx64 " */\n"
						: "/* %5" PRIu64 ":%2" PRIu64 " %2" PRIu64 " */\n",
			    base + member->offset, slot->bit_offset - member->offset * 8,
			    member->size);
	else
		text_printf(out,
			    printer->style->hex ? "/* %#5" PRIx64 " %#5" PRIx64 " */\n"
						: "/* %5" PRIu64 " %5" PRIu64 " */\n",
			    base + member->offset, member->size);
}

static uint64_t inner_padding(struct layout_printer *printer, const struct placed_member *member)
{
	const struct btf *btf = printer->speller.btf;
	CLEANUP(layout_free) struct layout inner = { 0 };

	if (btf_is_struct(btf_bare_type(btf, member->slot.type)))
		layout_make(&printer->aligner, btf_bare(btf, member->slot.type), &inner);
	return inner.padding_bytes;
}

static void print_holes(struct layout_printer *printer, const struct placed_member *member,
			bool in_struct, bool is_last)
{
	uint64_t padding = in_struct ? inner_padding(printer, member) : 0;

	if (!padding && !member->hole_bits && !member->hole_bytes)
		return;
	text_putc(printer->out, '\n');
	if (padding)
		remark(printer, "XXX last struct has %" PRIu64 " byte%s of padding", padding,
		       plural(padding));
	if (member->hole_bits)
		remark(printer, "XXX %" PRIu64 " bit%s hole, try to pack", member->hole_bits,
		       plural(member->hole_bits));
	if (member->hole_bytes)
		remark(printer, "XXX %" PRIu64 " byte%s hole, try to pack", member->hole_bytes,
		       plural(member->hole_bytes));
	if (layout_hole_is_forced(&printer->aligner, member))
		remark(printer, "this hole is forced by the next member's alignment");
	text_puts(printer->out, is_last ? "" : "\n");
}

static void print_members(struct layout_printer *printer, const struct layout *layout,
			  uint64_t base)
{
	bool is_struct = btf_is_struct(btf__type_by_id(printer->speller.btf, layout->id));
	uint64_t first_line = printer->cache_line, last_line = first_line;

	vec_for_each(member, &layout->members) {
		if (!is_struct)
			printer->cache_line = first_line;
		mark_cache_line(printer, base + member->offset);
		print_member(printer, member, base,
			     is_struct && member == &vec_last(&layout->members));
		print_holes(printer, member, is_struct, member == &vec_last(&layout->members));
		last_line = MAX(last_line, printer->cache_line);
	}
	printer->cache_line = last_line;
}

static void print_sums(struct layout_printer *printer, const struct layout *layout)
{
	if (layout->holes)
		remark(printer, "sum members: %" PRIu64 ", holes: %" PRIu64 ", sum holes: %" PRIu64,
		       layout->member_bytes, layout->holes, layout->hole_bytes);
	else if (layout->bit_holes && layout->member_bytes)
		remark(printer, "sum members: %" PRIu64, layout->member_bytes);
	if (layout->bit_holes)
		remark(printer,
		       "sum bitfield members: %" PRIu64 " bits, bit holes: %" PRIu64
		       ", sum bit holes: %" PRIu64 " bits",
		       layout->member_bits, layout->bit_holes, layout->hole_bits);
	else if (layout->holes && layout->member_bits)
		remark(printer, "sum bitfield members: %" PRIu64 " bits (%" PRIu64 " bytes)",
		       layout->member_bits, layout->member_bits / 8);
}

static void print_forced(struct layout_printer *printer, const struct layout *layout)
{
	uint64_t forced = 0, holes = 0, bytes = 0, hole_before = 0;

	vec_for_each(member, &layout->members) {
		forced += member->forced > 0;
		holes += member->forced && hole_before;
		bytes += member->forced ? hole_before : 0;
		hole_before = member->hole_bytes;
	}
	if (holes)
		remark(printer,
		       "forced alignments: %" PRIu64 ", forced holes: %" PRIu64
		       ", sum forced holes: %" PRIu64,
		       forced, holes, bytes);
	else if (forced)
		remark(printer, "forced alignments: %" PRIu64, forced);
}

static void print_summary(struct layout_printer *printer, const struct layout *layout)
{
	unsigned line = printer->style->cache_line;
	uint64_t paddings = 0, padding_bytes = 0;

	text_putc(printer->out, '\n');
	remark(printer, "size: %" PRIu64 ", cachelines: %" PRIu64 ", members: %zu", layout->size,
	       align_up(layout->size, line) / line, layout->members.count);
	vec_for_each(member, &layout->members) {
		uint64_t padding = inner_padding(printer, member);

		paddings += padding > 0;
		padding_bytes += padding;
	}
	print_sums(printer, layout);
	if (layout->padding_bytes)
		remark(printer, "padding: %" PRIu64, layout->padding_bytes);
	if (paddings && btf_is_struct(btf__type_by_id(printer->speller.btf, layout->id)))
		remark(printer, "paddings: %" PRIu64 ", sum paddings: %" PRIu64, paddings,
		       padding_bytes);
	if (layout->padding_bits)
		remark(printer, "bit_padding: %" PRIu64 " bits", layout->padding_bits);
	print_forced(printer, layout);
	if (layout->size % line)
		remark(printer, "last cacheline: %" PRIu64 " bytes", layout->size % line);
}

/* A typedef is shown with the body of what it names. */
static void print_typedef(struct layout_printer *printer, uint32_t id)
{
	const struct btf *btf = printer->speller.btf;
	const struct btf_type *type = btf__type_by_id(btf, id), *bare = btf_bare_type(btf, id);

	text_puts(printer->out, "typedef ");
	if (btf_is_composite(bare) || (btf_is_any_enum(bare) && btf_vlen(bare))) {
		print_body(printer, btf_bare(btf, id), 0, true);
		text_printf(printer->out, " %s;\n", btf_name(btf, type));
		return;
	}
	spell_declaration(&printer->speller, type->type, btf_name(btf, type), printer->out);
	text_putc(printer->out, ';');
	if (btf_size(btf, id))
		text_printf(printer->out, " /* size: %" PRIu64 " */", btf_size(btf, id));
	text_putc(printer->out, '\n');
}

void layout_print(const struct btf *btf, uint32_t id, const struct layout_style *style,
		  struct text *out)
{
	struct layout_printer printer = { { btf }, { btf }, style, out };

	if (btf_is_typedef(btf__type_by_id(btf, id))) {
		print_typedef(&printer, id);
	} else if (btf_is_func(btf__type_by_id(btf, id))) {
		spell_prototype(btf, id, out);
		text_puts(out, ";\n");
	} else {
		print_body(&printer, id, 0, true);
		text_puts(out, ";\n");
	}
	aligner_free(&printer.aligner);
}

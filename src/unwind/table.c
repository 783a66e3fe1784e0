#include "elf/symbols.h"
#include "unwind/builder.h"
#include "unwind/cfi_expression.h"

#define LONGEST_SPAN (UINT64_C(1) << 30)
#define ROW_LIMIT ((1 << UNWIND_RULE_BITS) - 2) /* so the rules fit too */
#define EXPRESSION_BUDGET (4 << 20)
#define CODE_BUDGET (16 << 20)

typedef VEC(struct code_range) range_list;

static const struct unwind_source unknown = { .slot = SLOT_UNKNOWN };

static uint32_t rule_number(struct unwind_builder *builder, const struct unwind_rule *rule)
{
	void **number = map_slot(&builder->rules, rule, sizeof(*rule));

	if (!*number)
		*number = (void *)builder->rules.entries.count;
	return (uintptr_t)*number - 1;
}

static bool is_plain(const struct unwind_rule *rule)
{
	static const struct unwind_source cfa = { .slot = SLOT_CFA };

	if (rule->kind != RULE_CALL || rule->cfa.slot != SLOT_SP || rule->cfa.is_in_memory ||
	    rule->cfa_addend || memcmp(&rule->caller[SLOT_SP], &cfa, sizeof(cfa)))
		return false;
	for (unsigned slot = 0; slot < FOLLOWED_SLOTS; slot++) {
		const struct unwind_source *source = &rule->caller[slot];
		bool is_saved = source->slot == SLOT_CFA && source->is_in_memory;
		bool is_kept = slot != SLOT_PC && source->slot == slot && !source->offset &&
			       !source->is_in_memory;

		if (slot != SLOT_SP && !is_saved && !is_kept)
			return false;
	}
	return true;
}

void unwind_builder_add(struct unwind_builder *builder, uint64_t address,
			const struct unwind_rule *rule)
{
	uint64_t offset = address - builder->range->start + builder->range->offset;

	if (builder->rows.count && (offset < vec_last(&builder->rows).offset ||
				    !memcmp(rule, &builder->last_rule, sizeof(*rule))))
		return;
	if (builder->rows.count && offset == vec_last(&builder->rows).offset)
		builder->rows.count--;
	if (builder->rows.count > ROW_LIMIT)
		return;
	vec_push(&builder->rows, { offset, rule_number(builder, rule) });
	builder->last_rule = *rule;
}

static unsigned slot_of(const struct frame_abi *abi, int column)
{
	if (column == CFI_BASE_CFA)
		return SLOT_CFA;
	if (column < 0 || (unsigned)column >= abi->register_count || !abi->registers[column].name)
		return SLOT_UNKNOWN;
	if (column == abi->sp)
		return SLOT_SP;
	if (column == abi->fp)
		return SLOT_FP;
	if (column == abi->second_fp)
		return SLOT_SECOND_FP;
	return column == abi->pc ? SLOT_UNKNOWN : SLOT_SAVED + abi->registers[column].word;
}

static struct unwind_source source_of(const struct frame_abi *abi, struct cfi_value value)
{
	if (value.offset != (int32_t)value.offset || value.addend)
		return unknown;
	return (struct unwind_source){ value.offset, slot_of(abi, value.base), value.is_loaded };
}

static struct unwind_source column_source(const struct frame_abi *abi,
					  struct cfi_evaluation *evaluation,
					  const struct cfi_row *row, uint64_t column)
{
	const struct cfi_rule *rule = cfi_rule_of(row, column);
	struct cfi_value value = { CFI_BASE_CFA, rule->offset };

	switch (rule->kind) {
	case CFI_UNDEFINED:
		return unknown;
	case CFI_UNSPECIFIED:
	case CFI_SAME:
		value.base = column == abi->sp ? CFI_BASE_CFA : (int)MIN(column, INT32_MAX);
		break;
	case CFI_IN_REGISTER:
		value.base = rule->column;
		break;
	case CFI_AT_EXPRESSION:
	case CFI_IS_EXPRESSION:
		if (!cfi_evaluate(evaluation, rule, &value))
			return unknown;
		break;
	default:
		break;
	}
	if (rule->kind == CFI_AT_OFFSET || rule->kind == CFI_AT_EXPRESSION) {
		if (value.is_loaded)
			return unknown;
		value.is_loaded = true;
	}
	return source_of(abi, value);
}

static struct unwind_rule compile_row(const struct frame_abi *abi,
				      struct cfi_evaluation *evaluation, const struct cfi_row *row)
{
	const struct cfi_cie *cie = evaluation->cie;
	struct cfi_value cfa = { row->cfa.column, row->cfa.offset };
	struct unwind_rule rule = { cie->is_signal_frame ? RULE_SIGNAL : RULE_CALL };

	if (cfi_rule_of(row, cie->return_column)->kind == CFI_UNDEFINED)
		return (struct unwind_rule){ RULE_OUTERMOST };
	evaluation->starts_with_cfa = false;
	if ((row->cfa.kind != CFI_IN_REGISTER && !cfi_evaluate(evaluation, &row->cfa, &cfa)) ||
	    cfa.addend != (int32_t)cfa.addend)
		return (struct unwind_rule){ RULE_UNSUPPORTED };
	rule.cfa_addend = cfa.addend;
	cfa.addend = 0;
	rule.cfa = source_of(abi, cfa);

	evaluation->starts_with_cfa = true;
	rule.caller[SLOT_PC] = column_source(abi, evaluation, row, cie->return_column);
	rule.caller[SLOT_SP] = column_source(abi, evaluation, row, abi->sp);
	rule.caller[SLOT_FP] = column_source(abi, evaluation, row, abi->fp);
	rule.caller[SLOT_SECOND_FP] = column_source(abi, evaluation, row, abi->second_fp);
	/* A leaf may park the stack pointer in a floating-point register, which cannot be read. */
	if (abi->save_area && !cie->is_signal_frame)
		rule.caller[SLOT_SP] = (struct unwind_source){ -abi->save_area, SLOT_CFA };
	return rule;
}

/* A PLT's expression tests the low bits of the pc. It becomes plain rows, two for each stub. */
static void add_row(void *context, const struct cfi_fde *fde, const struct cfi_row *row)
{
	struct unwind_builder *builder = context;
	struct cfi_evaluation evaluation = { fde->cie, .pc_register = builder->abi->pc };
	uint64_t end = MIN(row->end, builder->range->end);

	/* Return addresses are looked up at pc - 1, which the 32-bit vDSO's FDEs do not cover. */
	bool starts_early = fde->cie->is_signal_frame && row->start == fde->start &&
			    fde->start > builder->range->start &&
			    builder->last_rule.kind <= RULE_FRAME_POINTER;

	for (evaluation.pc = row->start; evaluation.pc < end; evaluation.pc++) {
		struct unwind_rule rule = compile_row(builder->abi, &evaluation, row);
		bool varies = evaluation.used_pc && builder->expressions_left;

		if (evaluation.used_pc && !varies)
			rule = (struct unwind_rule){ RULE_UNSUPPORTED };
		unwind_builder_add(builder,
				   evaluation.pc - (starts_early && evaluation.pc == row->start),
				   &rule);
		if (!varies)
			break;
		builder->expressions_left--;
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void add_range(const struct elf_file *file, range_list *ranges, struct code_range range)
{
	if (range.start < range.end && range.offset < file->size &&
	    range.end - range.start <= file->size - range.offset)
		vec_push(ranges, range);
}

/* Sections say more, since some linkers put constants in the segment with the code. */
static void find_code(const struct elf_file *file, range_list *ranges)
{
	uint64_t offset;

	vec_for_each(section, &file->sections) {
		if (section->flags & SHF_EXECINSTR &&
		    elf_file_offset_of(file, section->address, &offset))
			add_range(file, ranges,
				  (struct code_range){ section->name, section->address,
						       section->address + section->size, offset });
	}
	for (size_t i = 0, found = ranges->count; !found && i < file->segments.count; i++) {
		const struct elf_segment *segment = &file->segments.items[i];

		if (segment->type == PT_LOAD && segment->flags & PF_X)
			add_range(file, ranges,
				  (struct code_range){ "", segment->address,
						       segment->address + segment->file_size,
						       segment->offset });
	}
	vec_sort(ranges, compare_ranges);
}

static void keep_first(struct error **first, struct error *error)
{
	if (*first)
		error_free(error);
	else
		*first = error;
}

static struct error *cover_range(struct unwind_builder *builder, const struct cfi *cfi,
				 size_t *next)
{
	const struct code_range *range = builder->range;
	struct error *first_error = NULL;
	uint64_t covered = range->start;

	for (; *next < cfi->fdes.count && cfi->fdes.items[*next].start < range->end; ++*next) {
		const struct cfi_fde *fde = &cfi->fdes.items[*next];

		if (fde->start < covered)
			continue;
		unwind_builder_cover_gap(builder, covered, fde->start);

		size_t sound_rows = builder->rows.count;
		struct error *error = cfi_run(fde, add_row, builder);

		covered = MIN(fde->end, range->end);

		/* Inside sigreturn(), the pc is just past the system call that ends the FDE. */
		if (fde->cie->is_signal_frame && covered < range->end &&
		    (*next + 1 == cfi->fdes.count || fde[1].start > covered))
			covered++;
		if (!error)
			continue;
		builder->rows.count = MIN(builder->rows.count, sound_rows);
		builder->last_rule.kind = RULE_NONE;
		unwind_builder_add(builder, fde->start, &(struct unwind_rule){ RULE_UNSUPPORTED });
		keep_first(&first_error, error);
	}
	unwind_builder_cover_gap(builder, covered, range->end);
	unwind_builder_add(builder, range->end, &(struct unwind_rule){ RULE_NONE });
	return first_error;
}

static struct unwind_rule signal_rule(const struct frame_abi *abi,
				      const struct signal_return *frame)
{
	const uint8_t saved[FOLLOWED_SLOTS] = { 0, abi->sp, abi->fp, abi->second_fp };
	struct unwind_rule rule = { RULE_SIGNAL, .cfa.slot = SLOT_SP };

	for (size_t slot = 0; slot < FOLLOWED_SLOTS; slot++)
		rule.caller[slot] = (struct unwind_source){
			slot == SLOT_PC ? frame->pc
					: frame->first_register + saved[slot] * abi->word_size,
			SLOT_CFA, true
		};
	return rule;
}

bool unwind_builder_replace(struct unwind_builder *builder, const char *function,
			    const struct unwind_rule *rule)
{
	const struct symbol *symbol = symbol_named(elf_file_symbols(builder->file), function);
	AUTO_VEC __typeof__(builder->rows) old = { 0 };
	size_t next = 0;
	uint64_t start;

	if (!symbol || !elf_file_offset_of(builder->file, symbol->address, &start) ||
	    start <= builder->rows.items[0].offset || symbol->size > LONGEST_SPAN)
		return false;

	uint64_t end = start + symbol->size;

	/* A walk looks up the byte before a return address, but no call precedes this one. */
	start -= rule->kind == RULE_SIGNAL;
	old = builder->rows;
	builder->rows = (__typeof__(builder->rows)){ 0 };
	for (; next < old.count && old.items[next].offset < start; next++)
		vec_push(&builder->rows, old.items[next]);
	vec_push(&builder->rows, { start, rule_number(builder, rule) });
	while (next < old.count && old.items[next].offset <= end)
		next++;
	for (size_t i = next - 1; i < old.count; i++)
		vec_push(&builder->rows, { MAX(old.items[i].offset, end), old.items[i].rule });
	return true;
}

static void cover_signal_returns(struct unwind_builder *builder)
{
	for (size_t i = 0; i < ARRAY_SIZE(builder->abi->signal_returns); i++) {
		const struct signal_return *frame = &builder->abi->signal_returns[i];
		struct unwind_rule rule = signal_rule(builder->abi, frame);

		if (frame->symbol)
			unwind_builder_replace(builder, frame->symbol, &rule);
	}
}

static struct error *write_table(const struct unwind_builder *builder, struct text *text)
{
	const struct unwind_row *rows = builder->rows.items;
	size_t count = builder->rows.count;
	uint64_t first = rows[0].offset >> UNWIND_BUCKET_BITS << UNWIND_BUCKET_BITS;
	struct unwind_table table = {
		.first_offset = first,
		.bucket_count = ((rows[count - 1].offset - first) >> UNWIND_BUCKET_BITS) + 1,
		.bare_offset = builder->bare_offset,
		.bare_size = builder->bare_size,
	};

	if (rows[count - 1].offset - first > LONGEST_SPAN || count > ROW_LIMIT)
		return error_new("%s has too much code to unwind: the limits are 1 GiB and %d rows",
				 builder->file->path, ROW_LIMIT);
	table.rows_at = sizeof(table) + 4 * (table.bucket_count + 1);
	table.rules_at = align_up(table.rows_at + 4 * count, 8);
	text_repeat(text, 0, table.rules_at);
	memcpy(text->bytes, &table, sizeof(table));

	uint32_t *index = (uint32_t *)(text->bytes + sizeof(table));
	uint32_t *words = (uint32_t *)(text->bytes + table.rows_at);

	for (size_t i = 0; i < count; i++) {
		words[i] = (uint32_t)rows[i].offset << UNWIND_RULE_BITS | rows[i].rule;
		index[((rows[i].offset - first) >> UNWIND_BUCKET_BITS) + 1]++;
	}
	for (size_t i = 0; i < table.bucket_count; i++)
		index[i + 1] += index[i];
	map_for_each(entry, &builder->rules) {
		struct unwind_rule rule = *(const struct unwind_rule *)entry->key;

		rule.kind = is_plain(&rule) ? RULE_PLAIN : rule.kind;
		text_append(text, &rule, sizeof(rule));
	}
	return NULL;
}

struct error *unwind_table_build(struct elf_file *file, struct text *table)
{
	struct unwind_builder builder = { file, frame_abi_for(file->machine),
					  .expressions_left = EXPRESSION_BUDGET,
					  .code_left = CODE_BUDGET };
	AUTO_VEC range_list ranges = { 0 };
	uint64_t covered = 0;
	size_t next = 0;
	struct cfi cfi;

	if (builder.abi && file->type != ET_REL)
		find_code(file, &ranges);
	if (!ranges.count)
		return NULL;

	struct error *error = cfi_read(file, &cfi);

	/* A search counts on a row at the very start of the first bucket. */
	builder.range = ranges.items;
	unwind_builder_add(&builder, ranges.items[0].start - (uint8_t)ranges.items[0].offset,
			   &(struct unwind_rule){ RULE_NONE });
	vec_for_each(range, &ranges) {
		if (range->offset < covered)
			continue;
		builder.range = range;
		keep_first(&error, cover_range(&builder, &cfi, &next));
		covered = range->offset + (range->end - range->start);
	}
	if (!strcmp(file->path, "[vdso]"))
		cover_signal_returns(&builder);
	unwind_builder_correct_go(&builder);
	keep_first(&error, write_table(&builder, table));
	cfi_free(&cfi);
	vec_free(&builder.rows);
	map_free(&builder.rules);
	return error;
}

const struct cfi_fde *unwind_table_build_function(struct elf_file *file, const struct cfi *cfi,
						  uint64_t address, struct text *table)
{
	const struct cfi_fde *fde = cfi_find(cfi, address);
	struct code_range range = { "" };
	struct unwind_builder builder = { file, frame_abi_for(file->machine), &range,
					  .expressions_left = EXPRESSION_BUDGET };

	if (!fde || !builder.abi || fde->cie->is_signal_frame || !strcmp(file->path, "[vdso]") ||
	    elf_file_section(file, ".go.buildinfo") ||
	    !elf_file_offset_of(file, fde->start, &range.offset))
		return NULL;
	range.start = fde->start;
	range.end = fde->end;
	unwind_builder_add(&builder, range.start - (uint8_t)range.offset,
			   &(struct unwind_rule){ RULE_NONE });

	struct error *error = cfi_run(fde, add_row, &builder);

	unwind_builder_add(&builder, range.end, &(struct unwind_rule){ RULE_NONE });
	error = error ?: write_table(&builder, table);
	fde = error ? NULL : fde;
	error_free(error);
	vec_free(&builder.rows);
	map_free(&builder.rules);
	return fde;
}

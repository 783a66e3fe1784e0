#include "elf/symbols.h"

#include "elf/debug_info.h"
#include "elf/go_functions.h"

#define SYMBOL_LIMIT (16 << 20)
#define DEEPEST_NESTING 1024 /* symbols inside one function */
#define VERSION_HIDDEN 0x8000

struct raw_table {
	struct reader entries, names;
	struct reader versions; /* may be empty */
	struct reader sections; /* SHT_SYMTAB_SHNDX; may be empty */
};

struct raw_symbol {
	uint32_t name, section;
	uint8_t info;
	uint64_t value, size;
};

struct symbol_table_builder {
	struct elf_file *owner;
	bool *has_symbols; /* by the owner's sections */
	VEC(struct symbol) symbols;
	uint64_t name_bytes;
};

static struct raw_symbol read_raw_symbol(struct reader *entries, unsigned word)
{
	struct raw_symbol raw = { .name = reader_unsigned(entries, 4) };

	if (word == 4) {
		raw.value = reader_unsigned(entries, 4);
		raw.size = reader_unsigned(entries, 4);
	}
	raw.info = reader_unsigned(entries, 1);
	reader_bytes(entries, 1);
	raw.section = reader_unsigned(entries, 2);
	if (word == 8) {
		raw.value = reader_unsigned(entries, 8);
		raw.size = reader_unsigned(entries, 8);
	}
	return raw;
}

static bool classify(const struct raw_symbol *raw, struct symbol *symbol)
{
	switch (GELF_ST_TYPE(raw->info)) {
	case STT_FUNC:
		symbol->kind = SYMBOL_FUNCTION;
		return true;
	case STT_GNU_IFUNC:
		symbol->kind = SYMBOL_IFUNC;
		return true;
	case STT_OBJECT:
	case STT_TLS:
		symbol->kind = SYMBOL_OBJECT;
		return true;
	case STT_NOTYPE:
		/* $x and $d tell code from data on Arm. */
		symbol->kind = SYMBOL_LABEL;
		return symbol->name[0] != '$' && symbol->name[0] != '.';
	default:
		return false;
	}
}

static void strip_version(struct arena *arena, struct symbol *symbol)
{
	const char *at = strchr(symbol->name, '@');

	if (!at || at == symbol->name)
		return;
	symbol->obsolete = at[1] != '@';
	symbol->name = arena_strndup(arena, symbol->name, at - symbol->name);
}

static struct error *add_table(struct symbol_table_builder *builder, const struct elf_file *file,
			       struct raw_table *table)
{
	size_t entry_size = file->address_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);

	if (table->entries.size / entry_size > SYMBOL_LIMIT)
		return error_new("%s claims more than %d symbols", file->path, SYMBOL_LIMIT);
	while (reader_left(&table->entries) >= entry_size) {
		struct raw_symbol raw = read_raw_symbol(&table->entries, file->address_size);
		uint32_t large_index = reader_unsigned(&table->sections, 4);
		bool hidden = reader_unsigned(&table->versions, 2) & VERSION_HIDDEN;

		if (raw.section == SHN_XINDEX)
			raw.section = large_index;
		else if (raw.section == SHN_UNDEF || raw.section >= SHN_LORESERVE)
			continue;
		reader_seek(&table->names, raw.name);

		struct symbol symbol = {
			.name = reader_string(&table->names),
			.address = raw.value,
			.size = raw.size,
			.local = GELF_ST_BIND(raw.info) == STB_LOCAL,
			.weak = GELF_ST_BIND(raw.info) == STB_WEAK,
			.obsolete = hidden,
		};

		builder->name_bytes += strlen(symbol.name);
		if (table->names.failed || builder->name_bytes > NAME_BYTES_LIMIT)
			return error_new("%s has a damaged symbol table", file->path);
		if (!*symbol.name || !classify(&raw, &symbol))
			continue;
		if (raw.section < file->sections.count) {
			const struct elf_section *section = &file->sections.items[raw.section];

			if (!(section->flags & SHF_ALLOC))
				continue;
			if (file->type == ET_REL)
				symbol.address += section->address;
		}
		builder->has_symbols[MIN(raw.section, builder->owner->sections.count)] = true;
		strip_version(&builder->owner->arena, &symbol);
		if (GELF_ST_TYPE(raw.info) == STT_TLS)
			vec_push_in(&builder->owner->arena, &builder->owner->symbols->thread_locals,
				    symbol);
		else
			vec_push(&builder->symbols, symbol);
	}
	return NULL;
}

static struct error *add_section(struct symbol_table_builder *builder, struct elf_file *file,
				 const struct elf_section *section)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct raw_table table = { 0 };

	if (section->link >= file->sections.count)
		return error_new("%s: %s has no string table", file->path, section->name);
	TRY(elf_file_read_section_into(file, section, &arena, &table.entries));
	TRY(elf_file_read_section(file, &file->sections.items[section->link], &table.names));
	vec_for_each(other, &file->sections) {
		if (other->link == section->index && other->type == SHT_GNU_versym)
			TRY(elf_file_read_section(file, other, &table.versions));
		if (other->link == section->index && other->type == SHT_SYMTAB_SHNDX)
			TRY(elf_file_read_section(file, other, &table.sections));
	}
	return add_table(builder, file, &table);
}

static bool add_section_of_type(struct symbol_table_builder *builder, struct elf_file *file,
				uint32_t type)
{
	const struct elf_section *section = file ? elf_file_section_of_type(file, type) : NULL;

	if (section)
		error_report(error_wrap(add_section(builder, file, section), "warning"));
	return section;
}

/*
 * For a file without section headers. Nothing states the size of .dynsym, but every linker puts
 * another dynamic table right after it.
 */
static struct error *add_dynamic_segment(struct symbol_table_builder *builder,
					 struct elf_file *file)
{
	const struct elf_segment *segment = elf_file_segment(file, PT_DYNAMIC);
	AUTO_VEC VEC(uint64_t) tables = { 0 };
	uint64_t values[DT_NUM] = { 0 }, end = UINT64_MAX;
	struct raw_table table = { 0 };
	struct reader entries;

	if (!segment)
		return NULL;
	TRY(elf_file_read(file, segment->offset, MIN(segment->file_size, 1 << 20), &entries));
	for (uint64_t tag; (tag = reader_unsigned(&entries, file->address_size)) != DT_NULL;) {
		uint64_t value = reader_unsigned(&entries, file->address_size);

		if (tag < DT_NUM)
			values[tag] = value;
		if (tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM)
			vec_push(&tables, value);
	}
	vec_for_each(address, &tables) {
		if (*address > values[DT_SYMTAB])
			end = MIN(end, *address);
	}
	if (!values[DT_SYMTAB] || end == UINT64_MAX)
		return NULL;
	TRY(elf_file_read_address(file, values[DT_SYMTAB], end - values[DT_SYMTAB],
				  &table.entries));
	TRY(elf_file_read_address(file, values[DT_STRTAB], values[DT_STRSZ], &table.names));
	return add_table(builder, file, &table);
}

/*
 * Lower is better: `read` before `__read`, and that before the local `__GI___libc_read`. An IFUNC's
 * weak alias is the outdated name: `index` for `strchr`.
 */
static unsigned name_rank(const struct symbol *symbol)
{
	return (symbol->kind == SYMBOL_LABEL) << 7 | !symbol->size << 6 | symbol->local << 5 |
	       symbol->obsolete << 4 | MIN(strspn(symbol->name, "_"), 7) << 1 |
	       (symbol->kind == SYMBOL_IFUNC && symbol->weak);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (int)(name_rank(a) - name_rank(b))
		       ?: (int)(strlen(a->name) - strlen(b->name)) ?: strcmp(a->name, b->name);
}

/* .symtab repeats .dynsym. The search is bounded, since a file may have any number of aliases. */
static bool is_repeat(const struct symbol_table *table, const struct symbol *symbol)
{
	for (size_t back = 1; back <= MIN(table->symbols.count, 32); back++) {
		const struct symbol *earlier = &table->symbols.items[table->symbols.count - back];

		if (earlier->address != symbol->address)
			break;
		if (!strcmp(earlier->name, symbol->name))
			return true;
	}
	return false;
}

static void finish(struct symbol_table_builder *builder, struct symbol_table *table)
{
	uint64_t reach = 0;

	vec_sort(&builder->symbols, compare_symbols);
	table->symbols.capacity = builder->symbols.count;
	table->symbols.items =
		arena_array(&builder->owner->arena, builder->symbols.count, sizeof(struct symbol));
	vec_for_each(symbol, &builder->symbols) {
		if (is_repeat(table, symbol))
			continue;
		symbol->reach = reach = MAX(reach, symbol->address + symbol->size);
		table->symbols.items[table->symbols.count++] = *symbol;
	}
	vec_free(&builder->symbols);
}

static void add_symbol(void *context, struct symbol symbol)
{
	struct symbol_table_builder *builder = context;

	if (builder->symbols.count < SYMBOL_LIMIT)
		vec_push(&builder->symbols, symbol);
}

static void add_go_function(void *context, const struct go_function *function)
{
	add_symbol(context, function->symbol);
}

/* A module has code that no symbol covers, such as the alternatives that are patched in. */
static void name_bare_sections(struct symbol_table_builder *builder, const struct elf_file *file)
{
	vec_for_each(section, &file->sections) {
		if (section->flags & SHF_EXECINSTR && section->size &&
		    !builder->has_symbols[section->index])
			vec_push(&builder->symbols,
				 (struct symbol){ section->name, section->address, section->size,
						  .kind = SYMBOL_LABEL, .local = true });
	}
}

const struct symbol_table *elf_file_symbols(struct elf_file *file)
{
	if (file->symbols)
		return file->symbols;

	AUTO_FREE bool *has_symbols = xcalloc(file->sections.count + 1, sizeof(*has_symbols));
	struct symbol_table_builder builder = { file, has_symbols };

	file->symbols = ARENA_NEW(&file->arena, struct symbol_table, .file = file);
	file->symbols->complete =
		add_section_of_type(&builder, file, SHT_SYMTAB) ||
		add_section_of_type(&builder, elf_file_debug_file(file), SHT_SYMTAB) ||
		add_section_of_type(&builder, elf_file_mini_debug_file(file), SHT_SYMTAB);
	if (!add_section_of_type(&builder, file, SHT_DYNSYM) && !file->symbols->complete)
		error_report(error_wrap(add_dynamic_segment(&builder, file), "warning"));
	if (!file->symbols->complete)
		error_report(
			error_wrap(go_functions_read(file, add_go_function, &builder), "warning"));
	if (file->type == ET_REL)
		name_bare_sections(&builder, file);
	finish(&builder, file->symbols);
	return file->symbols;
}

/* How many symbols lie at or below an address. */
static size_t count_up_to(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct symbol *symbol_after(const struct symbol_table *table, uint64_t address)
{
	size_t next = count_up_to(table, address);

	return next < table->symbols.count ? &table->symbols.items[next] : NULL;
}

uint64_t symbol_extent(const struct symbol_table *table, const struct symbol *symbol)
{
	if (symbol->size)
		return symbol->size;

	const struct elf_section *section = elf_file_section_at(table->file, symbol->address);
	const struct symbol *next = symbol_after(table, symbol->address);
	uint64_t end = section ? section->address + section->size : symbol->address;

	if (next)
		end = MIN(end, next->address);
	return end - symbol->address;
}

const struct symbol *symbol_at(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbols = table->symbols.items, *found = NULL;
	size_t count = count_up_to(table, address);

	/* The innermost symbol that has a size. */
	for (size_t i = count; i-- && symbols[i].reach > address && count - i < DEEPEST_NESTING;) {
		if (found && symbols[i].address != found->address)
			break;
		if (address - symbols[i].address < symbols[i].size)
			found = &symbols[i];
	}
	if (found || !count)
		return found;

	for (found = &symbols[count - 1]; found > symbols && found[-1].address == found->address;)
		found--;
	if (found->address == address ||
	    (table->complete && address - found->address < symbol_extent(table, found)))
		return found;
	return NULL;
}

const struct symbol *symbol_named(const struct symbol_table *table, const char *name)
{
	const struct symbol *best = NULL;

	vec_for_each(symbol, &table->symbols) {
		if (strcmp(symbol->name, name))
			continue;
		if (!best ||
		    2 * symbol->local + symbol->obsolete < 2 * best->local + best->obsolete)
			best = symbol;
	}
	return best;
}

#include "elf/go_functions.h"

#include "elf/data_search.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

/* The words of the runtime's pcHeader, which follow 8 bytes that start with the magic number. */
enum {
	FUNCTION_COUNT,
	FILE_COUNT,
	TEXT_START,
	NAMES_AT,
	UNITS_AT,
	FILES_AT,
	PC_TABLES_AT,
	FUNCTIONS_AT,
	HEADER_WORDS,
};

/* Words of the runtime's moduledata, which starts with a pointer to the pcHeader. */
enum {
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
};

enum {
	FLAG_ASSEMBLY = 1 << 2,
	FUNCDATA_ARGUMENT_INFO = 5,
};

struct go_table {
	struct reader bytes;
	uint32_t magic;
	uint64_t header[HEADER_WORDS]; /* all 0 if there is no table */
};

bool elf_file_is_go(const struct elf_file *file)
{
	return elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab") ||
	       elf_file_section(file, ".data.rel.ro.gopclntab");
}

/* The header of a position-independent file may lack it. */
static uint64_t find_text_start(struct elf_file *file, uint64_t address, const uint64_t *header)
{
	struct data_matches modules = elf_file_find_pointers(file, address);
	uint64_t word = file->address_size;

	for (const uint64_t *module = modules.items; module < modules.items + modules.count;
	     module++) {
		if (elf_file_word_at(file, *module + MODULE_NAMES * word) ==
		    address + header[NAMES_AT])
			return elf_file_word_at(file, *module + MODULE_TEXT * word);
	}
	return 0;
}

static bool read_header(struct elf_file *file, struct reader bytes, uint64_t address,
			struct go_table *table)
{
	struct go_table found = { bytes };

	found.magic = reader_unsigned(&bytes, 4);
	if ((found.magic != MAGIC_OF_1_18 && found.magic != MAGIC_OF_1_20) ||
	    reader_unsigned(&bytes, 2) || !reader_unsigned(&bytes, 1) /* the pc's quantum */ ||
	    reader_unsigned(&bytes, 1) != file->address_size)
		return false;
	for (size_t i = 0; i < HEADER_WORDS; i++)
		found.header[i] = reader_unsigned(&bytes, file->address_size);
	if (!found.header[TEXT_START])
		found.header[TEXT_START] = find_text_start(file, address, found.header);
	if (found.header[TEXT_START])
		*table = found;
	return true;
}

/* An external linker merges the table of a position-independent file into .data.rel.ro. */
static struct error *find_table(struct elf_file *file, struct go_table *table)
{
	const struct elf_section *own = elf_file_section(file, ".gopclntab")
						?: elf_file_section(file, ".data.rel.ro.gopclntab");
	const struct elf_section *section = own ?: elf_file_section(file, ".data.rel.ro");
	struct reader data;

	if (!section)
		return NULL;
	TRY(elf_file_read_section(file, section, &data));
	for (size_t at = 0; at < data.size; at += file->address_size) {
		if (read_header(file, reader_over(data.bytes + at, data.size - at, data.big_endian),
				section->address + at, table) ||
		    own)
			break;
	}
	return NULL;
}

static const struct go_table *table_of(struct elf_file *file)
{
	if (!file->go_table) {
		file->go_table = arena_alloc(&file->arena, sizeof(*file->go_table));
		if (elf_file_is_go(file))
			error_report(error_wrap(find_table(file, file->go_table), "warning"));
	}
	return file->go_table;
}

/* The index has each function's start and the place of its record, and then the last one's end. */
static struct reader index_at(const struct go_table *table, uint64_t number)
{
	struct reader index = table->bytes;

	reader_seek(&index, table->header[FUNCTIONS_AT] + 8 * number);
	return index;
}

/* Reads the runtime's _func. */
static void read_record(const struct go_table *table, struct reader *record,
			struct go_function *function)
{
	struct reader names = table->bytes;

	reader_bytes(record, 4); /* entryOff */
	reader_seek(&names, table->header[NAMES_AT] + reader_unsigned(record, 4));
	function->symbol.name = reader_string(&names);
	record->failed |= names.failed;
	function->arguments_size = reader_unsigned(record, 4);
	reader_bytes(record, 4);                            /* deferreturn */
	function->is_foreign = !reader_unsigned(record, 4); /* pcsp */
	reader_bytes(record, 8);                            /* pcfile, pcln */

	uint64_t pc_tables = reader_unsigned(record, 4);

	reader_bytes(record, table->magic == MAGIC_OF_1_18 ? 4 : 8); /* cuOffset, startLine */
	function->id = reader_unsigned(record, 1);
	function->is_assembly = reader_unsigned(record, 1) & FLAG_ASSEMBLY;
	reader_bytes(record, 1);
	function->argument_info = GO_NO_FUNCDATA;
	if (reader_unsigned(record, 1) > FUNCDATA_ARGUMENT_INFO) {
		reader_bytes(record, 4 * (pc_tables + FUNCDATA_ARGUMENT_INFO));
		function->argument_info = reader_unsigned(record, 4);
	}
}

static bool read_function(const struct go_table *table, uint64_t number,
			  struct go_function *function)
{
	struct reader index = index_at(table, number), record = table->bytes;
	uint64_t start = reader_unsigned(&index, 4);

	reader_seek(&record, table->header[FUNCTIONS_AT] + reader_unsigned(&index, 4));

	uint64_t end = reader_unsigned(&index, 4);

	*function = (struct go_function){ { "", table->header[TEXT_START] + start, end - start } };
	read_record(table, &record, function);
	return !index.failed && !record.failed && end >= start;
}

struct error *go_functions_read(struct elf_file *file, go_function_fn *visit, void *context)
{
	const struct go_table *table = table_of(file);
	struct go_function function;
	uint64_t name_bytes = 0;

	for (uint64_t i = 0; i < table->header[FUNCTION_COUNT]; i++) {
		bool is_whole = read_function(table, i, &function);

		name_bytes += strlen(function.symbol.name);
		if (!is_whole || name_bytes > NAME_BYTES_LIMIT)
			return error_new("%s has a damaged .gopclntab", file->path);
		if (*function.symbol.name)
			visit(context, &function);
	}
	return NULL;
}

bool go_function_at(struct elf_file *file, uint64_t address, struct go_function *function)
{
	const struct go_table *table = table_of(file);
	uint64_t low = 0, high = table->header[FUNCTION_COUNT];

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		struct reader index = index_at(table, middle);

		if (table->header[TEXT_START] + reader_unsigned(&index, 4) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && read_function(table, low - 1, function) &&
	       function->symbol.address == address;
}

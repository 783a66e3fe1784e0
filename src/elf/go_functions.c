#include "elf/go_functions.h"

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

/* A function's record has its start, and then the place of its name. */
static const char *read_name(struct reader *table, const uint64_t *header, uint64_t record)
{
	reader_seek(table, header[FUNCTIONS_AT] + record + 4);
	reader_seek(table, header[NAMES_AT] + reader_unsigned(table, 4));
	return reader_string(table);
}

struct error *go_functions_read(struct elf_file *file, go_function_fn *visit, void *context)
{
	const struct elf_section *section =
		elf_file_section(file, ".gopclntab")
			?: elf_file_section(file, ".data.rel.ro.gopclntab");
	uint64_t header[HEADER_WORDS], name_bytes = 0;
	struct reader table;

	if (!section)
		return NULL;
	TRY(elf_file_read_section(file, section, &table));

	uint32_t magic = reader_unsigned(&table, 4);

	reader_seek(&table, 8);
	for (size_t i = 0; i < HEADER_WORDS; i++)
		header[i] = reader_unsigned(&table, file->address_size);
	if ((magic != MAGIC_OF_1_18 && magic != MAGIC_OF_1_20) || !header[TEXT_START])
		return NULL;

	/* Each function's start and the place of its record, and then the end of the last one. */
	struct reader index = table;

	reader_seek(&index, header[FUNCTIONS_AT]);
	for (uint64_t i = 0, start = reader_unsigned(&index, 4); i < header[FUNCTION_COUNT]; i++) {
		const char *name = read_name(&table, header, reader_unsigned(&index, 4));
		uint64_t end = reader_unsigned(&index, 4);

		name_bytes += strlen(name);
		if (table.failed || index.failed || end < start || name_bytes > NAME_BYTES_LIMIT)
			return error_new("%s has a damaged %s", file->path, section->name);
		if (*name)
			visit(context,
			      (struct symbol){ name, header[TEXT_START] + start, end - start });
		start = end;
	}
	return NULL;
}

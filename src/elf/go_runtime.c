#include "elf/go_runtime.h"

#include "elf/data_search.h"

/* The bytes of FUNCDATA_ArgInfo. Any lower one is an offset, and a size follows it. */
enum {
	INFO_OFFSET_TOO_LARGE = 0xfb,
	INFO_AND_SO_ON,
	INFO_CLOSE,
	INFO_OPEN,
	INFO_END,
	INFO_SIZE_LIMIT = 171,
};

/* Assembly calls runtime.schedinit, so it has a wrapper wherever there are two conventions. */
static void note_function(void *context, const struct go_function *function)
{
	struct go_runtime *runtime = context;

	runtime->is_known = true;
	if (function->id && !strcmp(function->symbol.name, "runtime.schedinit"))
		runtime->wrapper_id = function->id;
}

struct go_runtime *elf_file_go_runtime(struct elf_file *file)
{
	if (file->go_runtime)
		return file->go_runtime;
	file->go_runtime = arena_alloc(&file->arena, sizeof(*file->go_runtime));

	struct error *error = go_functions_read(file, note_function, file->go_runtime);

	file->go_runtime->is_known &= !error;
	error_free(error);
	return file->go_runtime;
}

static bool holds_bytes(const struct elf_file *file, uint64_t address, const char *bytes,
			size_t size)
{
	AUTO_FREE char *found = xcalloc(1, size);
	uint64_t offset;

	if (!elf_file_offset_of(file, address, &offset))
		return false;
	error_free(elf_file_copy(file, offset, found, size));
	return !memcmp(found, bytes, size);
}

/*
 * For reflection, the program describes each field of runtime.g in three words: its name, its type
 * and its offset. A name is a byte of flags, a length and the text. Go 1.18 doubles the offsets.
 */
static uint64_t goid_offset_from(struct elf_file *file, uint64_t field)
{
	static const char next_name[] = "\0\11schedlink";
	uint64_t word = file->address_size, next = field + 3 * word;
	uint64_t offset = elf_file_word_at(file, field + 2 * word);
	uint64_t distance = elf_file_word_at(file, next + 2 * word) - offset;

	if (!holds_bytes(file, elf_file_word_at(file, next), next_name, sizeof(next_name) - 1))
		return 0;
	return distance == sizeof(uint64_t)       ? offset
	       : distance == 2 * sizeof(uint64_t) ? offset / 2
						  : 0;
}

uint64_t go_goid_offset(struct elf_file *file)
{
	static const char name[] = "\0\4goid";
	struct go_runtime *runtime = elf_file_go_runtime(file);

	if (runtime->sought_goid)
		return runtime->goid_offset;
	runtime->sought_goid = true;

	struct data_matches names = elf_file_find_bytes(file, name, sizeof(name) - 1);

	for (size_t i = 0; i < names.count && !runtime->goid_offset; i++) {
		struct data_matches fields = elf_file_find_pointers(file, names.items[i]);

		for (size_t j = 0; j < fields.count && !runtime->goid_offset; j++)
			runtime->goid_offset = goid_offset_from(file, fields.items[j]);
	}
	return runtime->goid_offset;
}

/* The address that the offsets of funcdata count from, or 0. */
static uint64_t funcdata_start(struct elf_file *file)
{
	struct go_runtime *runtime = elf_file_go_runtime(file);

	if (!runtime->sought_funcdata) {
		const struct symbol_table *symbols = elf_file_symbols(file);
		const struct symbol *start =
			symbol_named(symbols, "go:func.*") ?: symbol_named(symbols, "go.func.*");

		runtime->funcdata = start ? start->address : 0;
		runtime->sought_funcdata = true;
	}
	return runtime->funcdata;
}

static bool count_listed(struct reader *info, size_t *count)
{
	for (int depth = 0; !info->failed;) {
		uint8_t byte = reader_unsigned(info, 1);

		if (byte == INFO_END || byte == INFO_AND_SO_ON)
			return byte == INFO_END;
		*count += !depth;
		depth += (byte == INFO_OPEN) - (byte == INFO_CLOSE);
		if (byte < INFO_OFFSET_TOO_LARGE)
			reader_bytes(info, 1);
	}
	return false;
}

bool go_count_parameters(struct elf_file *file, const struct go_function *function, size_t *count)
{
	uint8_t bytes[INFO_SIZE_LIMIT] = { 0 };
	struct reader info = reader_over(bytes, sizeof(bytes), file->big_endian);
	uint64_t offset;

	*count = 0;
	if (function->argument_info == GO_NO_FUNCDATA || !funcdata_start(file) ||
	    !elf_file_offset_of(file, funcdata_start(file) + function->argument_info, &offset))
		return false;
	error_free(elf_file_copy(file, offset, bytes, sizeof(bytes)));
	return count_listed(&info, count);
}

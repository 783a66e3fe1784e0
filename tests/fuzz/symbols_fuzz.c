/* An ELF file's symbols, or else the same bytes as kallsyms and as a JIT compiler's map. */
#include "elf/kallsyms.h"
#include "fuzz.h"
#include "symbolize/perf_map.h"
#include "symbolize/stripped_function.h"

static void read_elf(struct elf_file *file)
{
	const struct symbol_table *table = elf_file_symbols(file);

	vec_for_each(symbol, &table->symbols) {
		symbol_at(table, symbol->address + symbol_extent(table, symbol));
		free(demangle(symbol->name, true));
	}
	stripped_function_at(file, file->entry);
}

static void read_text(int fd)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(kallsyms_destroy_at) struct kallsyms *kallsyms = kallsyms_create(path);
	struct perf_map map = { .fd = dup(fd), .total_cost = &(size_t){ 0 } };
	struct kernel_symbols symbols = { 0 };

	error_free(kallsyms_all(kallsyms, &symbols));
	if (symbols.count)
		kallsyms_at(kallsyms, symbols.items[symbols.count / 2].address);
	error_free(process_open(getpid(), &map.process));
	perf_map_find(&map, 0x1000);
	perf_map_close(&map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ELF_FILE struct elf_file *file = input_as_elf(data, size);
	AUTO_CLOSE int fd = file ? -1 : input_as_descriptor(data, size);

	if (file)
		read_elf(file);
	else
		read_text(fd);
	return 0;
}

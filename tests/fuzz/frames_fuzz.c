/* An ELF file's call-frame information: its listing, and the unwinder's table. */
#include "command/cfi/listing.h"
#include "fuzz.h"
#include "unwind/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ELF_FILE struct elf_file *file = input_as_elf(data, size);
	CLEANUP(text_free) struct text listing = { 0 }, table = { 0 };
	CLEANUP(cfi_free) struct cfi cfi = { 0 };

	if (!file)
		return 0;
	error_free(cfi_read(file, &cfi));
	vec_for_each(fde, &cfi.fdes) {
		listing.length = 0;
		error_free(cfi_listing(&listing, fde, "function"));
	}
	error_free(unwind_table_build(file, &table));
	return 0;
}

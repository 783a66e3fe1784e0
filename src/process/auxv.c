#include "process/auxv.h"

#include <sys/auxv.h>

#include "base/reader.h"

/* It has the process's word size. The first 64 bits have a nonzero high half only if that is 4. */
struct auxv auxv_read(const struct process *process)
{
	CLEANUP(text_free) struct text bytes = { 0 };

	error_free(process_read(process, "auxv", &bytes));

	struct reader vector = reader_over(bytes.bytes, bytes.length, BYTE_ORDER == BIG_ENDIAN);
	struct auxv auxv = { .word_size = reader_unsigned(&vector, 8) >> 32 ? 4 : 8 };

	reader_seek(&vector, 0);
	for (uint64_t key; (key = reader_unsigned(&vector, auxv.word_size));) {
		uint64_t value = reader_unsigned(&vector, auxv.word_size);

		if (key == AT_ENTRY)
			auxv.entry = value;
		else if (key == AT_BASE)
			auxv.loader = value;
		else if (key == AT_EXECFN)
			auxv.path = value;
	}
	return auxv;
}

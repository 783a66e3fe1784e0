#include "process/link_map.h"

#include "base/reader.h"
#include "process/auxv.h"
#include "process/process_memory.h"

enum {
	LONGEST_LIST = 1 << 16, /* a process could make it a ring */
	STATE_DELETING = 2,     /* RT_DELETE */
};

/* Both structures begin with this many words, of the process's own size. */
enum {
	R_VERSION,
	R_MAP,
	R_BRK,
	R_STATE,
	WORDS
};
enum {
	L_ADDR,
	L_NAME,
	L_LD,
	L_NEXT
};

struct list_reader {
	struct process_memory *memory;
	uint8_t word_size;
	uint8_t bytes[WORDS * sizeof(uint64_t)];
};

static bool read_at(struct list_reader *list, uint64_t address)
{
	size_t size = (size_t)WORDS * list->word_size;

	return address && process_memory_read(list->memory, address, list->bytes, size) == size;
}

static uint64_t field(const struct list_reader *list, size_t word, unsigned size)
{
	struct reader reader = reader_over(list->bytes + word * list->word_size, size,
					   __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);

	return reader_unsigned(&reader, size);
}

static uint64_t pointer(const struct list_reader *list, size_t word)
{
	return field(list, word, list->word_size);
}

/* The version rises once dlmopen() has made a second list. */
static bool is_one_growing_list(struct list_reader *list, uint64_t r_debug)
{
	return read_at(list, r_debug) && field(list, R_VERSION, sizeof(int)) == 1 &&
	       field(list, R_STATE, sizeof(int)) != STATE_DELETING;
}

/* How many bytes the process has mapped as code that it cannot write to; 0 if it has gone. */
static uint64_t code_size(const struct process *process)
{
	CLEANUP(text_free) struct text status = { 0 };

	error_free(process_read(process, "status", &status));

	const char *program = strstr(text_string(&status), "\nVmExe:");
	const char *rest = strstr(text_string(&status), "\nVmLib:");

	if (!program || !rest)
		return 0;
	return 1024 * (strtoull(strchr(program, ':') + 1, NULL, 10) +
		       strtoull(strchr(rest, ':') + 1, NULL, 10));
}

void link_map_seek_end(const struct process *process, uint64_t r_debug,
		       struct link_map_cursor *cursor)
{
	*cursor = (struct link_map_cursor){ 0 };
	if (!r_debug || !process_can_query_mappings(process))
		return;

	struct auxv marks = auxv_read(process);
	CLEANUP(process_memory_close) struct process_memory memory = { process };
	struct list_reader list = { &memory, marks.word_size };

	if (!marks.loader || !is_one_growing_list(&list, marks.loader + r_debug))
		return;
	for (uint64_t entry = pointer(&list, R_MAP), n = 0;
	     n < LONGEST_LIST && read_at(&list, entry); entry = pointer(&list, L_NEXT), n++) {
		if (!pointer(&list, L_NEXT))
			*cursor = (struct link_map_cursor){ marks.loader + r_debug, entry,
							    pointer(&list, L_LD),
							    code_size(process), marks.word_size };
	}
}

/* Linkers put a library's code before its dynamic section. Moves the cursor past the new entries.
 */
static bool find_new_code(const struct process *process, struct link_map_cursor *cursor,
			  struct arena *arena, process_file_list *mappings)
{
	CLEANUP(process_memory_close) struct process_memory memory = { process };
	struct list_reader list = { &memory, cursor->word_size };

	if (!is_one_growing_list(&list, cursor->r_debug) || !read_at(&list, cursor->last) ||
	    pointer(&list, L_LD) != cursor->last_dynamic)
		return false;
	for (size_t n = 0; pointer(&list, L_NEXT); n++) {
		size_t before = mappings->count;

		cursor->last = pointer(&list, L_NEXT);
		if (n == LONGEST_LIST || !read_at(&list, cursor->last))
			return false;
		cursor->last_dynamic = pointer(&list, L_LD);
		if (!process_query_code(process, pointer(&list, L_ADDR), cursor->last_dynamic,
					arena, mappings) ||
		    mappings->count == before || mappings->count > LONGEST_LIST)
			return false;
	}
	return true;
}

bool link_map_add_new(struct process *process, struct link_map_cursor *cursor, struct arena *arena,
		      process_file_list *files)
{
	CLEANUP(arena_free) struct arena scratch = { 0 };
	process_file_list mappings = { 0 };
	struct link_map_cursor moved = *cursor;

	if (!cursor->last || !find_new_code(process, &moved, &scratch, &mappings))
		return false;
	vec_for_each(mapping, &mappings)
		moved.code_size += mapping->end - mapping->start;
	if (moved.code_size != code_size(process))
		return false;
	vec_for_each(mapping, &mappings)
		process_files_add(arena, files, *mapping);
	process_refresh(process);
	*cursor = moved;
	return true;
}

#include "probe/attach/branch_targets.h"

#include <elf.h>
#include <endian.h>

enum {
	OVERLAP = 8,
	SCANNED_AT_ONCE = 1 << 16,
	LARGEST_SCANNED = 1 << 30,
};

/* A bit for each byte of a file's segments, which is set if some bytes could refer to it. */
struct references {
	uint64_t start, size;
	uint8_t bits[];
};

struct file_scan {
	const struct elf_file *file;
	struct references *references;
	uint64_t code_start, code_end;
	uint64_t table; /* the start of the jump table that is being read, or 0 */
};

/* It may read one byte before `bytes`, and OVERLAP bytes after. */
typedef void scan_fn(struct file_scan *scan, const uint8_t *bytes, size_t size, uint64_t address);

static void mark(struct references *references, uint64_t address)
{
	uint64_t at = address - references->start;

	if (at < references->size)
		references->bits[at / 8] |= 1 << at % 8;
}

static bool mark_if_code(struct file_scan *scan, uint64_t address)
{
	if (address < scan->code_start || address >= scan->code_end)
		return false;
	mark(scan->references, address);
	return true;
}

static bool is_marked(const struct references *references, uint64_t address)
{
	uint64_t at = address - references->start;

	return at >= references->size || references->bits[at / 8] >> at % 8 & 1;
}

static int32_t int32_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return (int32_t)le32toh(word);
}

/* Branches, `lea` relative to the pc, and in a file with fixed addresses any constant. */
static void mark_operands(struct file_scan *scan, const uint8_t *bytes, size_t size,
			  uint64_t address)
{
	for (size_t at = 0; at < size; at++) {
		uint8_t byte = bytes[at], before = bytes[at - 1];

		if (byte == 0xe8 || byte == 0xe9 || (before == 0x0f && byte >> 4 == 8))
			mark_if_code(scan, address + at + 5 + int32_at(bytes + at + 1));
		else if (byte >> 4 == 7 || byte == 0xeb || byte >> 2 == 0xe0 >> 2)
			mark_if_code(scan, address + at + 2 + (int8_t)bytes[at + 1]);
		else if (before == 0x8d && (byte & 0xc7) == 5)
			mark(scan->references, address + at + 5 + int32_at(bytes + at + 1));
		if (scan->file->type == ET_EXEC)
			mark_if_code(scan, (uint32_t)int32_at(bytes + at));
	}
}

/*
 * Pointers, which include relocations' addends and exported symbols; and jump tables, which hold
 * distances from an address that the code takes.
 */
static void mark_words(struct file_scan *scan, const uint8_t *bytes, size_t size, uint64_t address)
{
	for (size_t at = -address % sizeof(int32_t); at < size; at += sizeof(int32_t)) {
		int32_t word = int32_at(bytes + at);

		if (is_marked(scan->references, address + at))
			scan->table = address + at;
		if (scan->table && !mark_if_code(scan, scan->table + word))
			scan->table = 0;
		if (scan->file->address_size == sizeof(word) ||
		    !int32_at(bytes + at + sizeof(word)))
			mark_if_code(scan, (uint32_t)word);
	}
}

static struct error *scan_segment(struct file_scan *scan, const struct elf_segment *segment,
				  scan_fn *examine)
{
	AUTO_FREE uint8_t *buffer = xcalloc(1, 1 + SCANNED_AT_ONCE + OVERLAP);

	for (uint64_t done = 0; done < segment->file_size; done += SCANNED_AT_ONCE) {
		uint64_t left = segment->file_size - done;

		buffer[0] = buffer[SCANNED_AT_ONCE];
		TRY(elf_file_copy(scan->file, segment->offset + done, buffer + 1,
				  MIN(left, SCANNED_AT_ONCE + OVERLAP)));
		examine(scan, buffer + 1, MIN(left, SCANNED_AT_ONCE), segment->address + done);
	}
	return NULL;
}

static struct error *scan_segments(struct file_scan *scan, uint32_t flags, scan_fn *examine)
{
	vec_for_each(segment, &scan->file->segments) {
		if (segment->type == PT_LOAD && segment->flags & flags)
			TRY(scan_segment(scan, segment, examine));
	}
	return NULL;
}

static void find_bounds(const struct elf_file *file, uint32_t flags, uint64_t *start, uint64_t *end)
{
	*start = UINT64_MAX;
	*end = 0;
	vec_for_each(segment, &file->segments) {
		if (segment->type == PT_LOAD && segment->flags & flags) {
			*start = MIN(*start, segment->address);
			*end = MAX(*end, segment->address + segment->file_size);
		}
	}
}

/*
 * Assembly code jumps into other functions, as glibc's mempcpy() does into memcpy(), and no symbol
 * tells. So every byte of the file's code is taken for the start of an instruction, and every word
 * for an address. A file that cannot be scanned has a size of 0, and so all of it is marked.
 */
static struct references *scan_file(struct arena *arena, const struct elf_file *file)
{
	struct file_scan scan = { file };
	uint64_t start, end;

	find_bounds(file, PF_X, &scan.code_start, &scan.code_end);
	find_bounds(file, PF_R | PF_X, &start, &end);

	uint64_t size = start < end && end <= LARGEST_SCANNED ? end - start : 0;

	scan.references = arena_alloc(arena, sizeof(struct references) + size / 8 + 1);
	if (!size)
		return scan.references;
	*scan.references = (struct references){ start, size };

	struct error *error = scan_segments(&scan, PF_X, mark_operands)
				      ?: scan_segments(&scan, PF_R | PF_X, mark_words);

	if (error)
		scan.references->size = 0;
	error_free(error);
	return scan.references;
}

static void destroy_scans(void *scans)
{
	map_free(scans);
}

bool may_be_branch_target(struct catalog *catalog, const struct user_object *object,
			  uint64_t address)
{
	struct catalog_state *state = catalog_state(catalog, destroy_scans);

	state->value = state->value ?: arena_alloc(&catalog->arena, sizeof(struct map));
	state->destroy = destroy_scans;

	void **slot = map_slot(state->value, &object, sizeof(object));

	*slot = *slot ?: scan_file(&catalog->arena, object->file);
	return is_marked(*slot, address);
}

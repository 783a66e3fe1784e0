#include "unwind/runtime/cpython_code.h"

#include <iconv.h>

enum {
	CODE_UNIT = 2, /* bytes of bytecode */
	NO_LINE_3_10 = -128,

	/* The kinds of entry in a location table, from 3.11. Those below the first stay on a line.
	 */
	LOCATION_ONE_LINE = 10,
	LOCATION_NO_COLUMNS = 13,
	LOCATION_NO_LINE = 15,
	ENTRY_START = 0x80,
	VARINT_BITS = 6,
};

static uint64_t number_at(struct reader object, uint64_t offset, unsigned size)
{
	reader_seek(&object, offset);
	return reader_unsigned(&object, size);
}

/* A frozen module's objects are data of the runtime's file, whose pages may not have been touched.
 */
static struct reader object_bytes(const struct sent_code *sent, enum cpython_object which,
				  struct text *buffer, size_t longest)
{
	uint64_t address = sent->message->objects[which].address - sent->message->load_bias, offset;

	if (sent->message->objects[which].size || !sent->file ||
	    !elf_file_offset_of(sent->file, address, &offset))
		return sent->objects[which];

	size_t size = MIN(longest, sent->file->size - offset);
	struct error *error = elf_file_copy(sent->file, offset, text_extend(buffer, size), size);

	size = error ? 0 : size;
	error_free(error);
	return reader_over(buffer->bytes, size, false);
}

/* What follows a header, up to `size` bytes. */
static struct reader contents(struct reader object, uint64_t header, uint64_t size)
{
	reader_seek(&object, header);
	return reader_slice(&object, MIN(size, reader_left(&object)));
}

/* A character that UTF-8 cannot hold, as from an undecodable file name, ends the string. */
static const char *to_utf8(struct arena *arena, struct reader characters, unsigned character_size)
{
	size_t left = reader_left(&characters), room = 2 * left;
	char *from = (char *)reader_bytes(&characters, left), *text = arena_alloc(arena, room + 1),
	     *to = text;
	iconv_t converter = iconv_open("UTF-8", character_size == 1   ? "ISO-8859-1"
						: character_size == 2 ? "UCS-2LE"
								      : "UCS-4LE");

	if ((intptr_t)converter == -1)
		return NULL;
	iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	return text;
}

static const char *read_string(const struct cpython_layout *layout, const struct sent_code *sent,
			       enum cpython_object which, struct arena *arena)
{
	CLEANUP(text_free) struct text buffer = { 0 };
	struct reader string = object_bytes(sent, which, &buffer, CPYTHON_LONGEST_STRING);
	uint64_t state = number_at(string, CPYTHON_STRING_STATE, 1);
	unsigned character_size = CPYTHON_CHARACTER_SIZE(state);
	struct reader characters = contents(
		string, CPYTHON_IS_ASCII(state) ? layout->ascii_header : layout->unicode_header,
		number_at(string, CPYTHON_LENGTH, sizeof(uint64_t)) * character_size);
	size_t size = reader_left(&characters);

	if (!character_size || !size)
		return NULL;
	return CPYTHON_IS_ASCII(state) ? arena_strndup(arena, reader_bytes(&characters, size), size)
				       : to_utf8(arena, characters, character_size);
}

void cpython_read_code(const struct runtime_instance *instance, const struct sent_code *sent,
		       struct arena *arena, struct script_code *code)
{
	const struct cpython_layout *layout = &instance->description.cpython;
	CLEANUP(text_free) struct text buffer = { 0 };
	struct reader header = sent->objects[CPYTHON_CODE];
	struct reader table = object_bytes(sent, CPYTHON_LINES, &buffer, CPYTHON_LONGEST_LINES);
	struct reader lines = contents(table, CPYTHON_BYTES_HEADER,
				       number_at(table, CPYTHON_LENGTH, sizeof(uint64_t)));
	size_t size = reader_left(&lines);

	*code = (struct script_code){
		read_string(layout, sent, CPYTHON_NAME, arena),
		read_string(layout, sent, CPYTHON_PATH, arena),
		number_at(header, layout->first_line, sizeof(int)),
		layout->first_traceable
			? CODE_UNIT *
				  (int64_t)number_at(header, layout->first_traceable, sizeof(int))
			: INT64_MIN,
		reader_over(size ? arena_copy(arena, reader_bytes(&lines, size), size) : NULL, size,
			    false),
	};
}

/* co_lnotab: pairs of the distance to the start of a line, and the change of its number. */
static unsigned line_in_3_9(struct reader table, unsigned line, int64_t position)
{
	if (reader_left(&table) >= CPYTHON_LONGEST_LINES - CPYTHON_BYTES_HEADER)
		return 0; /* it was cut, and has no mark of its end */
	while (reader_left(&table) && (position -= (int64_t)reader_unsigned(&table, 1)) >= 0)
		line += (int)reader_signed(&table, 1);
	return line;
}

/* Pairs of the length of a range, and the change of line at its start. */
static unsigned line_in_3_10(struct reader table, unsigned line, int64_t position)
{
	while (reader_left(&table)) {
		position -= (int64_t)reader_unsigned(&table, 1);

		int change = (int)reader_signed(&table, 1);

		line += change == NO_LINE_3_10 ? 0 : change;
		if (position < 0)
			return change == NO_LINE_3_10 ? 0 : line;
	}
	return 0;
}

/* The sign is the lowest bit. */
static int signed_varint(struct reader *table)
{
	unsigned value = 0;

	for (unsigned shift = 0, more = true; more && shift < 32; shift += VARINT_BITS) {
		unsigned byte = reader_unsigned(table, 1);

		value |= byte % (1 << VARINT_BITS) << shift;
		more = byte >> VARINT_BITS & 1;
	}
	return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* Only an entry's first byte has its top bit set. It has the kind, and the length less one unit. */
static unsigned line_in_3_11(struct reader table, unsigned line, int64_t position)
{
	while (reader_left(&table)) {
		unsigned first = reader_unsigned(&table, 1), kind = first >> 3 & 15;

		if (!(first & ENTRY_START))
			continue;
		if (kind >= LOCATION_NO_COLUMNS && kind != LOCATION_NO_LINE)
			line += signed_varint(&table);
		else if (kind >= LOCATION_ONE_LINE && kind != LOCATION_NO_LINE)
			line += kind - LOCATION_ONE_LINE;
		position -= (int64_t)CODE_UNIT * (first % 8 + 1);
		if (position < 0)
			return kind == LOCATION_NO_LINE ? 0 : line;
	}
	return 0;
}

unsigned cpython_line_at(const struct runtime_instance *instance, const struct script_code *code,
			 int64_t position)
{
	unsigned minor = instance->description.cpython.minor;

	if (position < 0)
		return code->first_line;
	return (minor == 9    ? line_in_3_9
		: minor == 10 ? line_in_3_10
			      : line_in_3_11)(code->lines, code->first_line, position);
}

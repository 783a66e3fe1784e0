#include "unwind/runtime/cpython_code.h"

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

struct python_code {
	const char *function, *path;
	unsigned minor, first_line;
	int64_t first_position; /* before it, the frame is not yet one that Python would show */
	struct reader lines;
};

static uint64_t number_at(struct reader object, uint64_t offset, unsigned size)
{
	reader_seek(&object, offset);
	return reader_unsigned(&object, size);
}

/* What follows a header, up to `size` bytes. */
static struct reader contents(struct reader object, uint64_t header, uint64_t size)
{
	reader_seek(&object, header);
	return reader_slice(&object, MIN(size, reader_left(&object)));
}

static const char *read_string(const struct sent_code *sent, enum cpython_object which)
{
	static const char *const encodings[8] = {
		[1] = "ISO-8859-1", [2] = "UCS-2LE", [4] = "UCS-4LE"
	};
	const struct cpython_layout *layout = &sent->instance->description.cpython;
	struct reader string = sent->objects[which];
	uint64_t state = number_at(string, CPYTHON_STRING_STATE, 1);
	unsigned character_size = CPYTHON_CHARACTER_SIZE(state);
	struct reader characters = contents(
		string, CPYTHON_IS_ASCII(state) ? layout->ascii_header : layout->unicode_header,
		number_at(string, CPYTHON_LENGTH, sizeof(uint64_t)) * character_size);

	if (!encodings[character_size])
		return NULL;
	return sent_text(sent, characters,
			 CPYTHON_IS_ASCII(state) ? "ASCII" : encodings[character_size]);
}

const void *cpython_read_code(const struct sent_code *sent)
{
	const struct cpython_layout *layout = &sent->instance->description.cpython;
	struct reader header = sent->objects[CPYTHON_CODE], table = sent->objects[CPYTHON_LINES];
	struct reader lines = contents(table, CPYTHON_BYTES_HEADER,
				       number_at(table, CPYTHON_LENGTH, sizeof(uint64_t)));
	int64_t first_unit = (int64_t)number_at(header, layout->first_traceable, sizeof(int));

	return ARENA_NEW(sent->arena, struct python_code, read_string(sent, CPYTHON_NAME),
			 read_string(sent, CPYTHON_PATH), layout->minor,
			 number_at(header, layout->first_line, sizeof(int)),
			 layout->first_traceable ? CODE_UNIT * first_unit : INT64_MIN,
			 sent_copy(sent, lines));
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

static unsigned line_at(const struct python_code *code, int64_t position)
{
	if (position < 0)
		return code->first_line;
	return (code->minor == 9    ? line_in_3_9
		: code->minor == 10 ? line_in_3_10
				    : line_in_3_11)(code->lines, code->first_line, position);
}

void cpython_name_frame(const void *code, int64_t position, script_place_list *places)
{
	const struct python_code *python = code;

	if (position >= python->first_position)
		vec_push(places, { python->function, python->path, line_at(python, position) });
}

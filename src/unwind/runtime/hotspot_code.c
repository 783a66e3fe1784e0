#include "unwind/runtime/hotspot_code.h"

enum {
	END_OF_LINES = 0,
	LONG_LINE_ENTRY = 0xff,
	LINE_STEP_BITS = 3,
	LONGEST_INTEGER = 5,
};

struct java_method {
	const char *function, *path;
	bool is_stub;
	unsigned excluded_bytes;
	struct reader lines;
};

/* Names are in Java's own kind of UTF-8, which differs only for rare characters. */
static char *read_symbol(const struct sent_code *sent, enum hotspot_object which)
{
	struct reader symbol = sent->objects[which];
	size_t size = reader_left(&symbol);

	return size ? arena_strndup(sent->arena, reader_bytes(&symbol, size), size) : NULL;
}

static const char *function_name(const struct sent_code *sent)
{
	char *class_name = read_symbol(sent, HOTSPOT_CLASS),
	     *name = read_symbol(sent, HOTSPOT_NAME);

	if (sent->message->kind == HOTSPOT_CALL_STUB)
		return "[call stub]";
	if (sent->message->kind == HOTSPOT_STUB)
		return arena_printf(sent->arena, "[%s]", name ?: "stub");
	if (!class_name || !name)
		return NULL;
	for (char *slash = class_name; (slash = strchr(slash, '/'));)
		*slash = '.';

	/* A hidden class, such as a lambda's, has its address after a slash in Java's own traces.
	 */
	char *suffix = strstr(class_name, "+0x");

	if (suffix)
		*suffix = '/';
	return arena_printf(sent->arena, "%s.%s", class_name, name);
}

const void *hotspot_read_code(const struct sent_code *sent)
{
	return ARENA_NEW(sent->arena, struct java_method, function_name(sent),
			 read_symbol(sent, HOTSPOT_FILE), sent->message->kind != HOTSPOT_METHOD,
			 sent->instance->description.hotspot.excluded_bytes,
			 sent_copy(sent, sent->objects[HOTSPOT_LINES]));
}

/* The sign is the lowest bit. */
static int signed_integer(struct reader *table, unsigned excluded_bytes)
{
	struct reader ahead = *table;
	uint64_t integer = hotspot_integer(
		reader_unsigned(&ahead, MIN(LONGEST_INTEGER, reader_left(table))), excluded_bytes);

	reader_bytes(table, integer >> 32);
	return (int)((uint32_t)integer >> 1 ^ -((uint32_t)integer & 1));
}

/* Each entry is a change of index and of line. They need not be in order. */
static unsigned line_at(const struct java_method *method, int64_t wanted)
{
	struct reader table = method->lines;
	int64_t index = 0, best_index = 0;
	unsigned line = 0, best_line = 0;

	for (unsigned entry; (entry = reader_unsigned(&table, 1)) != END_OF_LINES;) {
		bool is_long = entry == LONG_LINE_ENTRY;

		index += is_long ? signed_integer(&table, method->excluded_bytes)
				 : (int)(entry >> LINE_STEP_BITS);
		line += is_long ? (unsigned)signed_integer(&table, method->excluded_bytes)
				: entry % (1 << LINE_STEP_BITS);
		if (index == wanted)
			return line;
		if (index < wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return table.failed ? 0 : best_line;
}

void hotspot_name_frame(const void *code, int64_t position, script_place_list *places)
{
	const struct java_method *method = code;

	vec_push(places, { method->function, method->path,
			   position < 0 ? 0 : line_at(method, position % HOTSPOT_NEAR),
			   position >= HOTSPOT_NEAR, method->is_stub });
}

/* Finding characters, substrings and tokens. */
#include "bpf/strings.h"

struct scan {
	uint64_t next, wanted, found, stop_at_first;
};

INLINE bool scan_byte(struct scan *scan)
{
	uint8_t byte = *byte_at(scan->next);

	if (byte == scan->wanted) {
		scan->found = scan->next;
		if (scan->stop_at_first)
			return false;
	}
	scan->next++;
	return byte;
}

DEFINE_LOOP(scan_bytes, struct scan, scan_byte)

INLINE uint64_t find_byte(uint64_t result, uint64_t string, uint8_t wanted, bool first)
{
	struct scan scan = { .next = result, .wanted = wanted, .stop_at_first = first };

	copy_string(result, string);
	scan_bytes(&scan, string_size());
	return scan.found;
}

ROUTINE uint64_t d_strchr(uint64_t result, uint64_t string, uint64_t wanted)
{
	return find_byte(result, string, wanted, true);
}

ROUTINE uint64_t d_strrchr(uint64_t result, uint64_t string, uint64_t wanted)
{
	return find_byte(result, string, wanted, false);
}

/* Knuth, Morris and Pratt's search, since a probe cannot afford quadratic time. */
struct substring_search {
	uint64_t needle, needle_length;
	uint64_t borders; /* for each prefix, the length of its longest proper border */
	uint64_t next, end, matched;
	uint64_t found;
	uint64_t goal;
};

enum goal {
	FILL_BORDERS,
	FIND_FIRST,
	FIND_LAST
};

INLINE uint16_t *border(const struct substring_search *search, uint64_t prefix_length)
{
	return at((search->borders + prefix_length * sizeof(uint16_t)) & ~UINT64_C(1));
}

INLINE bool search_step(struct substring_search *search)
{
	if (search->next >= search->end)
		return false;
	if (*byte_at(search->next) == *byte_at(search->needle + search->matched)) {
		search->matched++;
	} else if (search->matched) {
		search->matched = *border(search, search->matched);
		return true;
	}
	search->next++;
	if (search->goal == FILL_BORDERS) {
		*border(search, search->next - search->needle) = search->matched;
	} else if (search->matched == search->needle_length) {
		search->found = search->next - search->matched;
		return search->goal == FIND_LAST;
	}
	return true;
}

DEFINE_LOOP(search_on, struct substring_search, search_step)

/* The index of a match that starts between `first` and `last`, or -1. Leaves a copy in `work`. */
INLINE int64_t find(uint64_t work, uint64_t string, uint64_t needle, int64_t first, int64_t last,
		    enum goal goal)
{
	struct substring_search search = { .needle = needle,
					   .next = needle + 1,
					   .goal = FILL_BORDERS };

	search.needle_length = copy_string(work, needle);
	search.borders = work + string_size() + 2;
	search.end = needle + search.needle_length;
	*border(&search, 1) = 0;
	search_on(&search, 2 * string_size());

	int64_t latest = copy_string(work, string) - search.needle_length;

	last = last > latest ? latest : last;
	if (!search.needle_length)
		return goal == FIND_FIRST && first < last ? first : last < 0 ? 0 : last;
	if (first > last)
		return -1;

	search.next = work + first;
	search.end = work + last + search.needle_length;
	search.matched = 0;
	search.found = work - 1;
	search.goal = goal;
	search_on(&search, 2 * string_size());
	return (int64_t)(search.found - work);
}

ROUTINE int64_t d_index(uint64_t work, uint64_t string, uint64_t needle, int64_t start)
{
	return find(work, string, needle, start < 0 ? 0 : start, INT32_MAX, FIND_FIRST);
}

ROUTINE int64_t d_rindex(uint64_t work, uint64_t string, uint64_t needle, int64_t start)
{
	return find(work, string, needle, 0, start == ABSENT ? INT32_MAX : start, FIND_LAST);
}

ROUTINE uint64_t d_strstr(uint64_t result, uint64_t string, uint64_t needle)
{
	int64_t index = find(result, string, needle, 0, INT32_MAX, FIND_FIRST);

	return index < 0 ? 0 : result + index;
}

struct token_span {
	uint64_t next;
	uint64_t set; /* the place of a bitmap of delimiters */
	uint64_t over_delimiters;
};

INLINE bool add_to_set(struct token_span *span)
{
	uint8_t byte = *byte_at(span->next++);

	*byte_at(span->set + byte / 8) |= 1 << byte % 8;
	return byte;
}

INLINE bool span_byte(struct token_span *span)
{
	uint8_t byte = *byte_at(span->next);

	if (!byte || (*byte_at(span->set + byte / 8) >> byte % 8 & 1) != span->over_delimiters)
		return false;
	span->next++;
	return true;
}

DEFINE_LOOP(fill_set, struct token_span, add_to_set)
DEFINE_LOOP(span_bytes, struct token_span, span_byte)

/* `state` holds the place to go on from, then a copy of the string. A NULL string goes on. */
ROUTINE uint64_t d_strtok(uint64_t result, uint64_t string, uint64_t delimiters, uint64_t state)
{
	uint64_t *rest = words_at(state);
	struct token_span span = { .next = delimiters, .set = result, .over_delimiters = true };

	if (string) {
		*rest = state + sizeof(*rest);
		copy_string(*rest, string);
	}
	probe_read_kernel(at(span.set), 256 / 8, (uint64_t)MAP_DATA(zeros));
	fill_set(&span, string_size());

	span.next = *rest;
	span_bytes(&span, string_size());

	uint64_t token = span.next;

	span.over_delimiters = false;
	span_bytes(&span, string_size());
	*rest = span.next;
	if (span.next == token)
		return 0;
	copy_string(result, token);
	return end_string(result, span.next - token);
}

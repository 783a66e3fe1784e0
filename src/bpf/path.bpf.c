/* Path names, as text. */
#include "bpf/strings.h"

struct trim {
	uint64_t start, end;
	uint64_t slashes; /* whether to take slashes off, or everything else */
};

INLINE bool trim_byte(struct trim *trim)
{
	if (trim->end == trim->start || (*byte_at(trim->end - 1) == '/') != trim->slashes)
		return false;
	trim->end--;
	return true;
}

DEFINE_LOOP(trim_bytes, struct trim, trim_byte)

INLINE uint64_t trim_end(struct trim *trim, bool slashes)
{
	trim->slashes = slashes;
	trim_bytes(trim, string_size());
	return trim->end;
}

/* What a path with no name left in it comes to: the root, or the current directory. */
INLINE uint64_t bare_path(uint64_t result)
{
	if (*byte_at(result) != '/')
		*byte_at(result) = '.';
	return end_string(result, 1);
}

ROUTINE uint64_t d_basename(uint64_t result, uint64_t path)
{
	struct trim trim = { .start = result, .end = result + copy_string(result, path) };
	uint64_t end = trim_end(&trim, true);
	uint64_t start = trim_end(&trim, false);

	return start == end ? bare_path(result) : end_string(start, end - start);
}

ROUTINE uint64_t d_dirname(uint64_t result, uint64_t path)
{
	struct trim trim = { .start = result, .end = result + copy_string(result, path) };

	trim_end(&trim, true);
	trim_end(&trim, false);

	uint64_t end = trim_end(&trim, true);

	return end == result ? bare_path(result) : end_string(result, end - result);
}

/* Works from the end, where a ".." is met before the name that it cancels. */
struct path_cleaner {
	uint64_t start, next; /* the input is read from next - 1 down to start */
	uint64_t out;         /* the output grows down from here */
	uint64_t name_length, dots, cancel;
};

INLINE bool clean_byte(struct path_cleaner *path)
{
	uint8_t byte = path->next > path->start ? *byte_at(path->next - 1) : '/';

	*byte_at(--path->out) = byte;
	if (byte != '/') {
		path->name_length++;
		path->dots += byte == '.';
	} else {
		bool special = path->dots == path->name_length && path->dots <= 2;

		if (special || path->cancel)
			path->out += path->name_length + 1;
		if (special)
			path->cancel += path->dots / 2;
		else if (path->cancel)
			path->cancel--;
		path->name_length = path->dots = 0;
	}
	return path->next-- > path->start;
}

INLINE bool put_back_parent(struct path_cleaner *path)
{
	if (!path->cancel)
		return false;
	path->cancel--;
	path->out -= 3;

	uint8_t *bytes = at(path->out);

	bytes[0] = '/';
	bytes[1] = bytes[2] = '.';
	return true;
}

DEFINE_LOOP(clean_bytes, struct path_cleaner, clean_byte)
DEFINE_LOOP(put_back_parents, struct path_cleaner, put_back_parent)

ROUTINE uint64_t d_cleanpath(uint64_t result, uint64_t string)
{
	uint64_t end = result + 2 * string_size() + 2;
	struct path_cleaner path = { .start = result,
				     .next = result + copy_string(result, string),
				     .out = end };
	uint8_t first = *byte_at(result);

	if (!first)
		return result;
	*byte_at(end) = '\0';
	clean_bytes(&path, string_size());
	if (first != '/')
		put_back_parents(&path, string_size());
	if (path.out == end)
		return bare_path(result);
	return first == '/' ? path.out : path.out + 1;
}

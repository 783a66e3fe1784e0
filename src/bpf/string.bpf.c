/* Storing, comparing, cutting and joining strings. */
#include "bpf/strings.h"

ROUTINE uint64_t string_or_null(uint64_t stored)
{
	const uint8_t *bytes = at(stored);

	return !bytes[0] && bytes[1] == NULL_STRING_MARK ? 0 : stored;
}

/* As in illumos, a string that was never set equals "". */
ROUTINE uint64_t string_has_text(uint64_t string)
{
	return string && *byte_at(string);
}

/* The string may be NULL. */
PER_CALL uint64_t string_store(uint8_t *to, uint64_t size, uint64_t string)
{
	if (string && probe_read_kernel_str(to, size, (uint64_t)at(string)) > 1)
		return 0;
	to[0] = '\0';
	to[1] = string ? 0 : NULL_STRING_MARK;
	return 0;
}

/* Zeroes what lies behind the string's NUL. */
ROUTINE uint64_t string_pad(uint64_t string, uint64_t size)
{
	size = at_most(size, LINKED(memory_reach));

	uint64_t used = probe_read_kernel_str(at(string), size, (uint64_t)at(string));

	return probe_read_kernel(at(string + used), at_most(size - used, LINKED(memory_reach)),
				 (uint64_t)MAP_DATA(zeros));
}

struct string_comparison {
	uint64_t left, right;
};

INLINE bool pass_equal_byte(struct string_comparison *cursor)
{
	uint8_t byte = *byte_at(cursor->left);

	if (!byte || byte != *byte_at(cursor->right))
		return false;
	cursor->left++;
	cursor->right++;
	return true;
}

DEFINE_LOOP(pass_equal_bytes, struct string_comparison, pass_equal_byte)

/* As strcmp(), with NULL before every string. */
ROUTINE int64_t string_compare(uint64_t left, uint64_t right)
{
	struct string_comparison cursor = { left, right };

	if (!left || !right)
		return (int64_t)(left - right);
	pass_equal_bytes(&cursor, string_size());
	return (int64_t)*byte_at(cursor.left) - *byte_at(cursor.right);
}

ROUTINE uint64_t d_strlen(uint64_t work, uint64_t string)
{
	return copy_string(work, string);
}

ROUTINE uint64_t d_strjoin(uint64_t result, uint64_t first, uint64_t second)
{
	uint64_t length = copy_string(result, first);

	return end_string(result, length + copy_string(result + length, second));
}

/* As in Perl: a negative start counts from the end, and a negative count leaves that many off. */
ROUTINE uint64_t d_substr(uint64_t result, uint64_t string, int64_t start, int64_t count)
{
	int64_t length = copy_string(result, string);

	if (start < 0)
		start += length;

	int64_t end = count == ABSENT ? length : count < 0 ? length + count : start + count;

	start = start < 0 ? 0 : start;
	end = end > length ? length : end;
	if (start >= end)
		return end_string(result, 0);
	return end_string(result + start, end - start);
}

struct case_change {
	uint64_t next;
	uint64_t first_letter;
};

INLINE bool recase_byte(struct case_change *cursor)
{
	uint8_t *byte = at(cursor->next++);

	if (*byte - cursor->first_letter <= 'z' - 'a')
		*byte ^= 'a' - 'A';
	return *byte;
}

DEFINE_LOOP(recase_bytes, struct case_change, recase_byte)

INLINE uint64_t recase(uint64_t result, uint64_t string, char first_letter)
{
	struct case_change cursor = { result, first_letter };

	copy_string(result, string);
	recase_bytes(&cursor, string_size());
	return result;
}

ROUTINE uint64_t d_toupper(uint64_t result, uint64_t string)
{
	return recase(result, string, 'a');
}

ROUTINE uint64_t d_tolower(uint64_t result, uint64_t string)
{
	return recase(result, string, 'A');
}

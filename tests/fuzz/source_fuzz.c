/* C source, as `dowse why` reads it: the runs of `if` statements, and their conditions' values. */
#include "command/why/source_test.h"
#include "fuzz.h"

enum {
	MOST_LINES = 24
};

/* A name's length chooses its type and value, so that a mutation can reach each. */
static struct c_integer read_name(UNUSED void *context, const char *name, size_t length)
{
	static const struct c_integer numbers[] = {
		{ .is_known = false },
		{ .is_known = true, .bits = 0 },
		{ .is_known = true, .bits = -1 },
		{ .is_known = true, .bits = INT32_MIN },
		{ .is_known = true, .is_unsigned = true, .bits = UINT32_MAX },
		{ .is_known = true, .is_wide = true, .bits = INT64_MIN },
		{ .is_known = true, .is_wide = true, .is_unsigned = true, .bits = UINT64_MAX },
	};

	if (strnlen(name, length) < length)
		abort();
	return numbers[length % ARRAY_SIZE(numbers)];
}

static void read_tests_at(struct source_cache *sources, const struct source_frame *frame)
{
	source_test_list tests = { 0 };
	bool has_line = false;

	source_tests_around(sources, frame, &tests);
	vec_for_each(test, &tests) {
		has_line |= test->line <= frame->line && frame->line <= test->last_line;
		evaluate_condition(test->condition, read_name, NULL);
	}

	/* Callers look for the frame's own test, and keep sets of tests in 32 bits. */
	if (tests.count && (!has_line || tests.count > 32))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = input_as_descriptor(data, size);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	AUTO_FREE char *text = allocated(strndup((const char *)data, size));
	CLEANUP(sources_free) struct source_cache sources = { 0 };
	struct source_frame frame = { .path = path, .line = 1 };

	for (int left = MOST_LINES; left && sources_line(&sources, &frame); left--) {
		read_tests_at(&sources, &frame);
		frame.line += 1 + frame.line / 4;
	}
	evaluate_condition(text, read_name, NULL);
	return 0;
}

/* The format of a system() action, with a string at each % sign. Nothing is run. */
#include "fuzz.h"
#include "output/shell/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const values[] = { "a; b", "word", "-v", "" };
	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(text_free) struct text text = { 0 };
	struct shell_script script = { 0 };
	size_t next = 0;

	for (size_t i = 0; i < size && data[i]; i++) {
		text_putc(&text, data[i] == '%' ? '\0' : (char)data[i]);
		if (data[i] == '%')
			vec_push_in(&arena, &script.slots, { values[i % ARRAY_SIZE(values)] });
	}
	shell_parse(&arena, &text, &script);

	/* The script that runs is put together from the slots, so each must have been found. */
	for (size_t i = 0; i < text.length; i++) {
		if (!text.bytes[i] && script.slots.items[next++].at != &text.bytes[i])
			abort();
	}
	error_free(shell_check(&script, NULL, 0));
	return 0;
}

/* Formats and their conversions, against the C library's printf. */
#include <time.h>

#include "output/escape.h"
#include "output/text/printer.h"
#include "unit.h"

/* One value through a format of one conversion. */
static char *converted(const char *source, const struct type *type, const void *bytes)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct text out = { 0 };
	struct action action = { 0 };

	assert_ok(format_parse(&arena, source, &action.format));
	assert_true(format_accepts(action.format->pieces.items, type));
	vec_push_in(&arena, &action.fields, { type, 0, MAX(type->size, 8) });
	print_formatted(&(struct printer){ .out = &out }, &action, bytes);
	return text_take(&out);
}

static void assert_converts(const char *source, const struct type *type, const void *bytes,
			    const char *expected)
{
	AUTO_FREE char *actual = converted(source, type, bytes);

	if (strcmp(actual, expected))
		fail_msg("%s gave '%s', not '%s'", source, actual, expected);
}

static void assert_integer(const char *source, unsigned size, bool is_signed, int64_t value,
			   const char *expected)
{
	assert_converts(source, type_integer(size, is_signed), &value, expected);
}

static uint64_t next_random(uint64_t *seed)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	return *seed ^= *seed << 17;
}

/* "%" and some flags, a width and a precision. */
static char *random_modifiers(uint64_t *seed, const char *flags)
{
	struct text text = { 0 };

	text_putc(&text, '%');
	for (; *flags; flags++) {
		if (next_random(seed) % 3 == 0)
			text_putc(&text, *flags);
	}
	if (next_random(seed) % 2)
		text_printf(&text, "%d", (int)(1 + next_random(seed) % 30));
	if (next_random(seed) % 3 == 0)
		text_printf(&text, ".%d", (int)(1 + next_random(seed) % 30));
	return text_take(&text);
}

TEST(integers_match_the_c_library)
{
	static const char *const prefixes[] = { "hh", "h", "", "ll" };
	uint64_t seed = 1;

	for (int round = 0; round < 50000; round++) {
		unsigned order = next_random(&seed) % 4, unused_bits = 64 - (8 << order);
		char letter = "diouxX"[next_random(&seed) % 6];
		uint64_t bits = next_random(&seed);
		int64_t value = (int64_t)bits >> (unused_bits + next_random(&seed) % (8 << order));
		AUTO_FREE char *modifiers = random_modifiers(&seed, "-+ #0");
		AUTO_FREE char *ours = xasprintf("%s%c", modifiers, letter);
		AUTO_FREE char *theirs = xasprintf("%s%s%c", modifiers, prefixes[order], letter);
		AUTO_FREE char *expected =
			order == 3 ? xasprintf(theirs, value) : xasprintf(theirs, (int)value);

		assert_integer(ours, 1 << order, true, value, expected);
	}
}

TEST(floats_and_strings_match_the_c_library)
{
	static const struct type string = { TYPE_STRING, .size = 16 };
	uint64_t seed = 2;

	for (int round = 0; round < 2000; round++) {
		double number = (double)(int32_t)next_random(&seed) / 1021;
		AUTO_FREE char *for_float = random_modifiers(&seed, "-+ #0");
		AUTO_FREE char *for_string = random_modifiers(&seed, "-");
		AUTO_FREE char *as_float = xasprintf("%s%c", for_float, "eEfgG"[round % 5]);
		AUTO_FREE char *as_string = xasprintf("%ss", for_string);
		AUTO_FREE char *float_text = xasprintf(as_float, number);
		AUTO_FREE char *string_text = xasprintf(as_string, "fifteen letters");

		assert_converts(as_float, type_float(sizeof(number)), &number, float_text);
		assert_converts(as_string, &string, "fifteen letters", string_text);
	}
}

TEST(integers_follow_their_type)
{
	assert_integer("%d", 8, true, INT64_MIN, "-9223372036854775808");
	assert_integer("%d", 8, false, -1, "18446744073709551615");
	assert_integer("%lld", 8, false, -1, "-1");
	assert_integer("%ld", 4, false, UINT32_MAX, "4294967295");
	assert_integer("%i", 4, false, UINT32_MAX, "-1");
	assert_integer("%hd", 4, true, 0x1ffff, "-1");
	assert_integer("%x", 2, true, -1, "ffff");
	assert_integer("%'d", 8, true, INT64_MIN, "-9,223,372,036,854,775,808");
	assert_integer("%'8d", 4, true, 999, "     999");
	assert_integer("%?p", 8, false, 0xbeef, "            beef");
	assert_integer("%#p", 8, false, 0xbeef, "0xbeef");
	assert_integer("100%% %d%%", 4, true, 5, "100% 5%");
}

TEST(the_conversions_that_c_lacks)
{
	static const struct type string = { TYPE_STRING, .size = 8 };
	const struct type wide = { TYPE_ARRAY, .size = 16, .target = type_integer(4, true) };

	setenv("TZ", "UTC", 1);
	tzset();
	assert_integer("%Y", 8, true, INT64_C(1000000000000000000), "2001 Sep  9 01:46:40");
	assert_integer("%T", 8, true, 0, "Thu, 01 Jan 1970 00:00:00 UTC");
	assert_integer("%3c", 4, true, 'A', "  A");
	assert_integer("%C", 4, true, '\n', "\\n");
	assert_integer("%wc", 4, true, 0x20ac, "\xe2\x82\xac");
	assert_integer("%P", 4, true, 65533, "65533");
	assert_converts("%S", &string, "a\"\\\t\033\377\0", "a\\\"\\\\\\t\\033\\377");
	assert_converts("%.0s", &string, "whole\0\0", "whole");
	assert_converts("%I", &string, "no host", "no host");
	assert_converts("%ws", &wide, L"a\u00e9\U0001f600", "a\xc3\xa9\xf0\x9f\x98\x80");
}

TEST(faulty_formats_are_named)
{
	static const char *const cases[][2] = {
		{ "%", "cut short" },
		{ "%d %5", "conversion #2" },
		{ "%z", "undefined: %z" },
		{ "%llc", "undefined: %llc" },
		{ "%1$d", "by position" },
		{ "%.1.2d", "more than one '.'" },
		{ "%**d", "'*' for its width" },
		{ "%-%", "takes no flags" },
		{ "%99999999999d", "above the limit" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(arena_free) struct arena arena = { 0 };
		const struct format *format;
		struct error *error = format_parse(&arena, cases[i][0], &format);

		if (!error || !strstr(error->message, cases[i][1]))
			fail_msg("%s gave: %s", cases[i][0], error ? error->message : "no error");
		error_free(error);
	}
}

TEST(a_terminal_gets_no_control_character)
{
	static const char *const cases[][2] = {
		{ "a\tb\n", "a\tb\n" },
		{ "\033[2J\r\b\177", "\\033[2J\\r\\b\\177" },
		{ "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80", "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80" },
		{ "\xc2\x9b", "\\302\\233" },          /* CSI as a character */
		{ "\x9b", "\\233" },                   /* and as a byte */
		{ "\xe0\x80\x9b", "\\340\\200\\233" }, /* an overlong ESC */
		{ "\xe2\x82", "\\342\\202" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(text_free) struct text out = { 0 };

		escape_for_terminal(&out, cases[i][0], strlen(cases[i][0]));
		assert_string_equal(text_string(&out), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_match_the_c_library),
		cmocka_unit_test(floats_and_strings_match_the_c_library),
		cmocka_unit_test(integers_follow_their_type),
		cmocka_unit_test(the_conversions_that_c_lacks),
		cmocka_unit_test(faulty_formats_are_named),
		cmocka_unit_test(a_terminal_gets_no_control_character),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

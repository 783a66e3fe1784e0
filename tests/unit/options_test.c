#include <string.h>

#include "options/options.h"
#include "unit.h"

static void assert_refuses(struct error *error, const char *part)
{
	if (!error || !strstr(error->message, part))
		fail_msg("wanted '%s', got: %s", part, error ? error->message : "no error");
	error_free(error);
}

TEST(sizes_take_suffixes)
{
	struct options options = options_default();

	assert_ok(options_set(&options, "bufsize", "3M"));
	assert_int_equal(options.bufsize, 3 << 20);
	assert_ok(options_set(&options, "strsize", "4k"));
	assert_int_equal(options.strsize, 4096);
	assert_refuses(options_set(&options, "strsize", "33k"), "from 2 to 32768");
	assert_refuses(options_set(&options, "bufsize", "16777216t"), "must be from");
	assert_refuses(options_set(&options, "bufsize", "99999999999999999999"), "must be from");
	assert_refuses(options_set(&options, "bufsize", "-1"), "a size in bytes");
	assert_refuses(options_set(&options, "bufsize", "4kb"), "a size in bytes");
	assert_refuses(options_set(&options, "bufsize", NULL), "a size in bytes");
	assert_int_equal(options.bufsize, 3 << 20);
}

TEST(rates_become_periods)
{
	static const struct {
		const char *text;
		uint64_t period;
	} rates[] = { { "4", 250000000 },
		      { "100hz", 10000000 },
		      { "7us", 7000 },
		      { "5msec", 5000000 },
		      { "2m", 120000000000 } };
	struct options options = options_default();

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		assert_ok(options_set(&options, "switchrate", rates[i].text));
		assert_int_equal(options.switchrate, rates[i].period);
	}
	assert_refuses(options_set(&options, "switchrate", "0hz"), "period must be");
	assert_refuses(options_set(&options, "cleanrate", "fast"), "such as 10hz");
}

TEST(flags_and_choices)
{
	struct options options = options_default();

	assert_ok(options_set(&options, "quiet", NULL));
	assert_true(options.quiet);
	assert_ok(options_set(&options, "quiet", "Off"));
	assert_false(options.quiet);
	assert_ok(options_set(&options, "bufpolicy", "ring"));
	assert_int_equal(options.bufpolicy, BUFFER_RING);
	assert_refuses(options_set(&options, "quiet", "perhaps"), "true or false");
	assert_refuses(options_set(&options, "bufpolicy", "rin"), "switch|fill|ring");
}

TEST(preprocessor_arguments_keep_their_order)
{
	CLEANUP(options_free) struct options options = options_default();
	static const char *const expected[] = { "-DA=1", "-UA", "-x", "c" };

	assert_ok(options_set(&options, "define", "A=1"));
	assert_ok(options_set(&options, "undef", "A"));
	assert_ok(options_set(&options, "cppargs", "-x  c"));
	assert_int_equal(options.cpp_arguments.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_string_equal(options.cpp_arguments.items[i], expected[i]);
}

TEST(a_version_of_d_is_checked)
{
	struct options options = options_default();

	assert_ok(options_set(&options, "version", "1.6.3"));
	assert_ok(options_set(&options, "version", "2.0"));
	assert_refuses(options_set(&options, "version", "2.1"), "from 1.0 to 2.0");
	assert_refuses(options_set(&options, "version", "1"), "from 1.0 to 2.0");
}

TEST(what_cannot_be_set_says_why)
{
	struct options options = options_default();

	assert_refuses(options_set(&options, "bufsiez", "1m"), "did you mean 'bufsize'?");
	assert_refuses(options_set(&options, "grabanon", NULL), "no anonymous tracing");
	assert_refuses(options_set_while_tracing(&options, "strsize", "8"), "while tracing");
	assert_ok(options_set_while_tracing(&options, "aggsortkey", NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_take_suffixes),
		cmocka_unit_test(rates_become_periods),
		cmocka_unit_test(flags_and_choices),
		cmocka_unit_test(preprocessor_arguments_keep_their_order),
		cmocka_unit_test(a_version_of_d_is_checked),
		cmocka_unit_test(what_cannot_be_set_says_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

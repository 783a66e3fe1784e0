#include "unit.h"

#include <elf.h>

#include "command/inspect/inspected_program.h"
#include "command/why/source_test.h"
#include "flow/outcome.h"

#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wparentheses"

static const int small = -5;
static const unsigned size = 700;
static const long wide = -0x100000000;

static struct c_integer read_name(UNUSED void *context, const char *name, size_t length)
{
	if (!strncmp(name, "small", length))
		return (struct c_integer){ true, .bits = small };
	if (!strncmp(name, "size", length))
		return (struct c_integer){ true, .is_unsigned = true, .bits = size };
	return (struct c_integer){ !strncmp(name, "wide", length), .is_wide = true, .bits = wide };
}

static void assert_evaluates(const char *text, uint64_t value)
{
	struct c_integer number = evaluate_condition(text, read_name, NULL);

	assert_true(number.is_known);
	assert_int_equal(number.bits, value);
}

#define AS_C_DOES(expression) assert_evaluates(#expression, expression)

TEST(conditions_have_the_values_that_c_gives)
{
	AS_C_DOES(small < size);
	AS_C_DOES(wide < size);
	AS_C_DOES(small > 5U);
	AS_C_DOES(size & (512 - 1));
	AS_C_DOES(size - 701);
	AS_C_DOES(size - 701L);
	AS_C_DOES(~size >> 4);
	AS_C_DOES(small >> 1);
	AS_C_DOES(small / 2 + small % 2 * 10);
	AS_C_DOES(1 << 3 | size & 7 ^ 1);
	AS_C_DOES(!small || size >= 700 && wide != 0);
	AS_C_DOES(size <= 699 == (small == -5));
	AS_C_DOES(0xffffffff + 1);
	AS_C_DOES(4294967295 + 1);
}

TEST(what_is_unknown_stays_so_unless_the_rest_settles_it)
{
	static const char *const unknown[] = {
		"other",    "size > MAX",   "check(size, (1))", "(long)size", "size = 1",
		"size / 0", "size ? 1 : 0", "size[1]",          "((size)",    "size && other",
		""
	};

	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
		assert_false(evaluate_condition(unknown[i], read_name, NULL).is_known);
	assert_evaluates("other->next || unlikely(size > 1)", 1);
	assert_evaluates("!size && check(other)", 0);
}

TEST(places_are_read_as_people_paste_them)
{
	static const char *const texts[] = {
		"build+0x1c/0x50 [drv]",
		"drv`build+28",
		"drv:build+0x1c\r\n",
		" ? build+0x1c/0x50 [drv]",
		"[   12.345678] RIP: 0010:build+0x1c/0x50 [drv]",
		"[<ffffffffc0001234>] build+0x1c/0x50 [drv]",
		"build+0x1c/0x50 [drv 1a2b3c]",
	};
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct location_spec name;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_ok(location_spec_parse(&arena, texts[i], &name));
		assert_string_equal(name.module, "drv");
		assert_string_equal(name.function, "build");
		assert_int_equal(name.offset, 0x1c);
	}
	assert_ok(location_spec_parse(&arena, "[<ffffffff81000010>]", &name));
	assert_int_equal(name.address, 0xffffffff81000010);
	assert_ok(location_spec_parse(&arena, "face", &name));
	assert_string_equal(name.function, "face");
	assert_ok(location_spec_parse(&arena, "ns::operator++4..+0x10", &name));
	assert_string_equal(name.function, "ns::operator+");
	assert_int_equal(name.end, 0x10);
}

static struct outcome_analysis *analyse(struct arena *arena, const char *bytes, size_t length)
{
	struct code_piece piece = { "f", 0x1000, (const uint8_t *)bytes, length };
	struct outcome_query query = { cfg_build(arena, decoder_for(EM_X86_64), &piece, 1, NULL),
				       { -22, -22, 4 } };
	struct outcome_analysis *analysis = NULL;

	assert_ok(analyse_outcomes(arena, &query, &analysis));
	return analysis;
}

static void assert_only_watch(const char *bytes, size_t length, uint64_t offset,
			      enum direction direction)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	const struct outcome_analysis *analysis = analyse(&arena, bytes, length - 1);

	assert_int_equal(analysis->outcomes.count, 1);
	assert_int_equal(analysis->watches.count, 1);
	assert_int_equal(cfg_node_offset(analysis->watches.items->node), offset);
	assert_int_equal(analysis->watches.items->direction, direction);
}

TEST(an_error_made_without_a_branch_has_a_test)
{
	/* cmp $1,%edi; sbb %eax,%eax; and $-22,%eax; ret */
	static const char borrow[] = "\x83\xff\x01\x19\xc0\x83\xe0\xea\xc3";
	/* xor %eax,%eax; test %edi,%edi; sete %al; imul $-22,%eax,%eax; ret */
	static const char product[] = "\x31\xc0\x85\xff\x0f\x94\xc0\x6b\xc0\xea\xc3";
	/* xor %edx,%edx; mov $-22,%eax; test %edi,%edi; cmove %edx,%eax; ret */
	static const char move[] = "\x31\xd2\xb8\xea\xff\xff\xff\x85\xff\x0f\x44\xc2\xc3";

	assert_only_watch(borrow, sizeof(borrow), 3, DIRECTION_TAKEN);
	assert_only_watch(product, sizeof(product), 4, DIRECTION_TAKEN);
	assert_only_watch(move, sizeof(move), 9, DIRECTION_NOT_TAKEN);
}

/* Whatever bytes a file calls a function, the analysis ends. */
TEST(random_bytes_are_analysed_safely)
{
	unsigned seed = 1;
	size_t outcomes = 0;

	for (int round = 0; round < 2000; round++) {
		CLEANUP(arena_free) struct arena arena = { 0 };
		char bytes[64] = { 0x50 };

		for (size_t i = 1; i < sizeof(bytes); i++)
			bytes[i] = rand_r(&seed) % 4 ? (char)rand_r(&seed)
						     : "\x74\x02\xc3\x89"[rand_r(&seed) % 4];
		outcomes += analyse(&arena, bytes, sizeof(bytes))->outcomes.count;
	}
	assert_true(outcomes > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(conditions_have_the_values_that_c_gives),
		cmocka_unit_test(what_is_unknown_stays_so_unless_the_rest_settles_it),
		cmocka_unit_test(places_are_read_as_people_paste_them),
		cmocka_unit_test(an_error_made_without_a_branch_has_a_test),
		cmocka_unit_test(random_bytes_are_analysed_safely),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

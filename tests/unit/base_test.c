#include "unit.h"

#include <fcntl.h>

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/map.h"
#include "base/reader.h"
#include "base/suggest.h"
#include "base/text.h"

TEST(map_agrees_with_an_array)
{
	CLEANUP(map_free) struct map map = { 0 };
	void *model[500] = { 0 };
	unsigned seed = 1;

	for (uintptr_t step = 1; step < 50000; step++) {
		unsigned key = rand_r(&seed) % ARRAY_SIZE(model);

		assert_ptr_equal(map_get(&map, &key, sizeof(key)), model[key]);
		if (rand_r(&seed) % 2) {
			*map_slot(&map, &key, sizeof(key)) = model[key] = (void *)step;
		} else {
			assert_ptr_equal(map_remove(&map, &key, sizeof(key)), model[key]);
			model[key] = NULL;
		}
	}
}

TEST(arena_vector_keeps_its_items)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	VEC(int) numbers = { 0 };
	int sum = 0;

	for (int i = 1; i <= 10000; i++)
		vec_push_in(&arena, &numbers, i);
	vec_for_each(number, &numbers)
		sum += *number;
	assert_int_equal(sum, 50005000);
}

TEST(reader_decodes_the_dwarf_standards_examples)
{
	struct reader reader = reader_over("\xb9\x64\xff\x7e\x01\x02", 6, true);

	assert_int_equal(reader_uleb128(&reader), 12857);
	assert_int_equal(reader_sleb128(&reader), -129);
	assert_int_equal(reader_unsigned(&reader, 2), 0x0102);
	assert_false(reader.failed);
}

TEST(reader_failure_sticks)
{
	struct reader reader = reader_over("abc", 3, false);

	assert_string_equal(reader_string(&reader), "");
	assert_true(reader.failed);
	assert_int_equal(reader_unsigned(&reader, 1), 0);
}

TEST(text_grows_while_formatting)
{
	CLEANUP(text_free) struct text text = { 0 };

	text_printf(&text, "%300d", 7);
	text_puts(&text, "!");
	assert_string_equal(text_string(&text) + 298, " 7!");
}

TEST(suggestion_takes_only_near_names)
{
	struct suggestion suggestion = { .wanted = "execnmae" };

	suggestion_offer(&suggestion, "execargs");
	assert_null(suggestion.best);
	suggestion_offer(&suggestion, "execname");
	assert_string_equal(suggestion.best, "execname");
}

TEST(draft_imitates_only_the_file_that_it_replaces)
{
	char path[] = "/tmp/dowse-draft-XXXXXX";
	AUTO_CLOSE int replaced = mkstemp(path);
	AUTO_CLOSE int other = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	CLEANUP(atomic_file_discard) struct atomic_file file = { 0 };

	assert_ok(atomic_file_begin(&file, path, LAST_LINK_FOLLOW));
	unlink(path);
	assert_ok(atomic_file_copy_permissions(&file, replaced));

	struct error *refusal = atomic_file_copy_permissions(&file, other);

	assert_non_null(refusal);
	error_free(refusal);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(arena_vector_keeps_its_items),
		cmocka_unit_test(reader_decodes_the_dwarf_standards_examples),
		cmocka_unit_test(reader_failure_sticks),
		cmocka_unit_test(text_grows_while_formatting),
		cmocka_unit_test(suggestion_takes_only_near_names),
		cmocka_unit_test(draft_imitates_only_the_file_that_it_replaces),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <bpf/btf.h>

#include "types/type.h"
#include "unit.h"

#define AUTO_STORE CLEANUP(type_store_destroy_at) struct type_store *

DEFINE_CLEANUP(struct btf *, btf__free)

struct sample {
	char tag;
	unsigned low : 3, straddling : 30;
	short after;
	union {
		char bytes[3];
		long whole;
	};
	char last;
};

static struct member member_of(const struct type *type, const char *name)
{
	struct member member = { 0 };

	assert_true(type_find_member(type, name, &member));
	return member;
}

static const struct type *record(struct type_store *store, enum type_kind kind,
				 const struct member *members, size_t count)
{
	const struct type *type = type_declare(store, kind, NULL);

	type_define_record(type, (struct member_list){ members, count });
	return type;
}

TEST(a_struct_is_laid_out_as_the_compiler_does)
{
	AUTO_STORE store = type_store_create();
	const struct type *character = type_integer(1, true), *word = type_integer(4, false);
	const struct member inner[] = { { "bytes", type_array(store, character, 3) },
					{ "whole", type_integer(8, true) } };
	const struct member outer[] = {
		{ "tag", character },
		{ "low", word, .bit_size = 3 },
		{ "straddling", word, .bit_size = 30 },
		{ "after", type_integer(2, true) },
		{ "", record(store, TYPE_UNION, inner, ARRAY_SIZE(inner)) },
		{ "last", character },
	};
	const struct type *type = record(store, TYPE_STRUCT, outer, ARRAY_SIZE(outer));

	assert_int_equal(type->size, sizeof(struct sample));
	assert_int_equal(type_alignment(type), _Alignof(struct sample));
	assert_int_equal(member_of(type, "low").bit_offset, 8);
	assert_int_equal(member_of(type, "straddling").bit_offset, 32);
	assert_int_equal(member_of(type, "after").bit_offset, 8 * offsetof(struct sample, after));
	assert_int_equal(member_of(type, "whole").bit_offset, 8 * offsetof(struct sample, whole));
	assert_int_equal(member_of(type, "last").bit_offset, 8 * offsetof(struct sample, last));
}

TEST(a_typedef_follows_its_struct_when_that_is_defined)
{
	AUTO_STORE store = type_store_create();
	const struct type *node = type_declare(store, TYPE_STRUCT, "node");
	const struct type *alias = type_alias(store, node, "node_t");
	struct member next = { "next", type_pointer(store, alias, SPACE_KERNEL, 8) };

	assert_false(type_is_complete(alias));
	type_define_record(node, (struct member_list){ &next, 1 });
	assert_true(type_is_complete(alias));
	assert_int_equal(alias->size, 8);
	assert_true(type_same(alias, node));
	assert_false(type_same(node, record(store, TYPE_STRUCT, &next, 1)));
}

TEST(types_are_spelled_as_in_c)
{
	AUTO_STORE store = type_store_create();
	const struct type *number = type_integer(4, true);
	const struct type *pointer = type_pointer(store, number, SPACE_KERNEL, 8);
	struct member parameters[] = { { "", pointer },
				       { "", type_alias(store, number, "pid_t") } };
	const struct type *function =
		type_function(store, type_void(), (struct member_list){ parameters, 2 });

	assert_string_equal(type_spelling(store, type_array(store, pointer, 3)), "int *[3]");
	assert_string_equal(type_spelling(store, type_pointer(store, type_array(store, number, 3),
							      SPACE_KERNEL, 8)),
			    "int (*)[3]");
	assert_string_equal(type_spelling(store, type_pointer(store, function, SPACE_KERNEL, 8)),
			    "void (*)(int *, pid_t)");
}

TEST(btf_gives_members_enumerators_and_address_spaces)
{
	CLEANUP(btf__free_at) struct btf *btf = btf__new_empty();
	AUTO_STORE store = type_store_create();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int colour = btf__add_enum(btf, "colour", 4);

	btf__add_enum_value(btf, "NONE", -1);

	int pointer = btf__add_ptr(btf, btf__add_const(btf, number));
	int id = btf__add_struct(btf, "thing", 16);

	btf__add_field(btf, "bits", number, 3, 5);
	btf__add_field(btf, "colour", colour, 32, 0);
	btf__add_field(btf, "pointer", pointer, 64, 0);

	const struct type *thing = type_from_btf(store, btf, id, SPACE_USER);

	assert_int_equal(member_of(thing, "bits").bit_size, 5);
	assert_int_equal(type_enumerators(member_of(thing, "colour").type).items[0].value, -1);
	assert_int_equal(member_of(thing, "pointer").type->space, SPACE_USER);
	assert_string_equal(type_spelling(store, member_of(thing, "pointer").type), "int *");
	assert_true(type_same(thing, type_from_btf(store, btf, id, SPACE_KERNEL)));
	assert_int_equal(type_store_find_id(store, btf, BTF_KIND_STRUCT, "thing"), id);
	assert_int_equal(type_store_find_id(store, btf, BTF_KIND_UNION, "thing"), 0);
}

TEST(btf_that_contains_itself_does_no_harm)
{
	CLEANUP(btf__free_at) struct btf *btf = btf__new_empty();
	AUTO_STORE store = type_store_create();
	int circle = btf__add_typedef(btf, "circle", 1);
	int id = btf__add_struct(btf, "nest", 8);
	struct member member;

	btf__add_field(btf, "", id, 0, 0);
	btf__add_field(btf, "", id, 0, 0);
	btf__add_field(btf, "lost", 999, 0, 0);

	const struct type *nest = type_from_btf(store, btf, id, SPACE_KERNEL);

	assert_int_equal(type_from_btf(store, btf, circle, SPACE_KERNEL)->kind, TYPE_VOID);
	assert_int_equal(member_of(nest, "lost").type->kind, TYPE_VOID);
	assert_false(type_find_member(nest, "absent", &member));
	assert_int_equal(type_alignment(nest), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_struct_is_laid_out_as_the_compiler_does),
		cmocka_unit_test(a_typedef_follows_its_struct_when_that_is_defined),
		cmocka_unit_test(types_are_spelled_as_in_c),
		cmocka_unit_test(btf_gives_members_enumerators_and_address_spaces),
		cmocka_unit_test(btf_that_contains_itself_does_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

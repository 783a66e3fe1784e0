/*
 * Malformed BTF and DWARF. With arguments, `types_test ROUNDS FILE...` damages those ELF files
 * instead, which is worth doing for long under the sanitizers.
 */
#include "unit.h"

#include <stdio.h>

#include "base/file.h"
#include "types/btf/check.h"
#include "types/btf/diff.h"
#include "types/btf/header.h"
#include "types/btf/rebase.h"
#include "types/btf/spell.h"
#include "types/dwarf/convert.h"
#include "types/dwarf/lookup.h"
#include "types/layout/layout.h"

#define INFO(kind, count) ((uint32_t)BTF_KIND_##kind << 24 | (count))
#define FLAGGED (UINT32_C(1) << 31)

/* Type 1 is an int. */
static const char strings[] = "\0int\0s\0a\0b\0a b\0\033[2J";
enum {
	NAME_INT = 1,
	S = 5,
	A = 7,
	B = 9,
	SPACED = 11,
	ESCAPE = 15
};

static void assert_verdict(const uint32_t *words, size_t size, const char *expected)
{
	static const uint32_t integer[] = { NAME_INT, INFO(INT, 0), 4, 32 };
	struct btf_header header = { BTF_MAGIC,
				     BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = sizeof(integer) + size,
				     .str_off = sizeof(integer) + size,
				     .str_len = sizeof(strings) };
	CLEANUP(text_free) struct text raw = { 0 };

	text_append(&raw, &header, sizeof(header));
	text_append(&raw, integer, sizeof(integer));
	text_append(&raw, words, size);
	text_append(&raw, strings, sizeof(strings));

	struct error *error =
		btf_validate(&(struct btf_source){ raw.bytes, raw.length }, BTF_VALID);

	assert_string_equal(error ? error->message : "", expected);
	error_free(error);
}

#define assert_refused(expected, ...)                                                          \
	assert_verdict((const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }), \
		       ".BTF+0x28: type 2 " expected)

TEST(names_the_first_malformed_type)
{
	const uint32_t sound[] = {
		S, INFO(STRUCT, 2) | FLAGGED, 4, A, 1, 3 << 24, B, 1, 3 << 24 | 3
	};

	assert_verdict(sound, sizeof(sound), "");
	assert_refused("is cut short", S, INFO(STRUCT, 2), 4, A, 1, 0);
	assert_refused("is of unknown kind 30", 0, 30 << 24, 0);
	assert_refused("(PTR): it refers to type 9, which does not exist", 0, INFO(PTR, 0), 9, 0,
		       INFO(PTR, 0), 8);
	assert_refused("(TYPEDEF): a name at 0x63 lies outside the strings", 99, INFO(TYPEDEF, 0),
		       1);
	assert_refused("(TYPEDEF): a name has a control character", ESCAPE, INFO(TYPEDEF, 0), 1);
	assert_refused("(TYPEDEF a b): 'a b' is not an identifier of at most 511 characters",
		       SPACED, INFO(TYPEDEF, 0), 1);
	assert_refused("(STRUCT s): it contains itself, or is nested more than 500 deep", S,
		       INFO(STRUCT, 1), 4, A, 2, 0);
	assert_refused("(PTR): its definition has no end, or over 1048576 parts", 0, INFO(PTR, 0),
		       2);
	assert_refused("(STRUCT s): member a: it ends at bit 64, past the 4 bytes of the whole", S,
		       INFO(STRUCT, 1), 4, A, 1, 32);
	assert_refused(
		"(STRUCT s): member b: it starts at bit 2, but the member before it ends at bit 3",
		S, INFO(STRUCT, 2) | FLAGGED, 4, A, 1, 3 << 24, B, 1, 3 << 24 | 2);
	assert_refused("(STRUCT s): member a: its type, 1, cannot have a field of 33 bits", S,
		       INFO(STRUCT, 1) | FLAGGED, 8, A, 1, 33 << 24);
	assert_refused("(UNION s): member a: it starts at bit 32 of a union", S, INFO(UNION, 1), 8,
		       A, 1, 32);
	assert_refused("(ARRAY): its element, type 0, has no size", 0, INFO(ARRAY, 0), 0, 0, 1, 4);
	assert_refused("(INT a): 9 bits from bit 0 do not fit in 1 bytes", A, INFO(INT, 0), 1, 9);
	assert_refused("(ENUM s): an enum cannot have 3 bytes", S, INFO(ENUM, 0), 3);
	assert_refused("(FUNC a): its type, 1, is not a prototype", A, INFO(FUNC, 0), 1);
	assert_refused("(FUNC_PROTO): parameter 1 is void", 0, INFO(FUNC_PROTO, 2), 0, 0, 0, 0, 1);
	assert_refused("(DECL_TAG a): type 1 cannot be tagged", A, INFO(DECL_TAG, 0), 1, -1);
	assert_refused("(DATASEC s): variable 3 ends past the section", S, INFO(DATASEC, 1), 4, 3,
		       2, 4, A, INFO(VAR, 0), 1, 0);
}

TEST(spells_names_as_c_does)
{
	static const char *const identifiers[][2] = {
		{ "ns::list<const int *>", "ns__list_const_intP_" },
		{ "default", "default_" },
		{ "0", "_0" },
		{ "gr\xc3\xbcn", "grxC3xBCn" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(identifiers); i++) {
		AUTO_FREE char *made = c_identifier(identifiers[i][0]);

		assert_string_equal(made, identifiers[i][1]);
	}
	assert_string_equal(standard_integer_name("long long unsigned int"), "unsigned long long");
	assert_string_equal(standard_integer_name("__int128 unsigned"), "unsigned __int128");
	assert_null(standard_integer_name("u8"));
}

struct fuzzer {
	uint64_t state;
	struct btf *original;
	FILE *sink;
	unsigned accepted, refused;
};

static const struct convert_options everything = { 1, VARIABLES_ALL, .functions = true,
						   .alignments = true, .bases = true };

static uint64_t below(struct fuzzer *fuzzer, uint64_t limit)
{
	fuzzer->state = fuzzer->state * 6364136223846793005U + 1442695040888963407U;
	return (fuzzer->state >> 33) % limit;
}

static void damage(struct fuzzer *fuzzer, char *bytes, size_t size)
{
	for (unsigned left = 1 + below(fuzzer, 3); left; left--) {
		char *byte = bytes + below(fuzzer, size);

		*byte = below(fuzzer, 2) ? *byte + below(fuzzer, 9) - 4 : below(fuzzer, 256);
	}
}

/* Does all that a command might with BTF that has been let through. */
static void use(struct fuzzer *fuzzer, struct btf *btf)
{
	CLEANUP(text_free) struct text out = { 0 };
	struct error *invalid = btf_revalidate(btf, BTF_VALID);
	AUTO_BTF struct btf *split = NULL;

	btf_diff(btf, fuzzer->original, &(struct diff_options){ { "a", "b" } }, fuzzer->sink);
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type))
			continue;
		layout_print(btf, id, &(struct layout_style){ 64, id % 2, below(fuzzer, 2) }, &out);
		layout_print_json(btf, id, NULL, &(struct layout_style){ 64 }, &out);
		error_free(layout_print_offset(btf, id, below(fuzzer, 64),
					       &(struct layout_style){ .as_json = id % 2 }, &out));
	}
	error_free(invalid ?: btf_header(btf, below(fuzzer, 2), &out));
	error_free(btf_rebase(fuzzer->original, btf, &split));
	fuzzer->accepted++;
}

/* A message says where the fault is, or which other file is to blame. */
static void judge(struct fuzzer *fuzzer, struct error *error, struct btf *btf)
{
	if (!error) {
		use(fuzzer, btf);
		return;
	}
	if (!strstr(error->message, "+0") && !strstr(error->message, ".dwo"))
		fail_msg("no place in: %s", error->message);
	error_free(error);
	fuzzer->refused++;
}

static void look_up(struct elf_file *elf)
{
	struct dwarf_lookup *lookup = NULL;
	struct converted_type found = { 0 };

	error_free(dwarf_lookup_open(elf, &lookup));
	if (lookup)
		error_free(dwarf_lookup_type(lookup, "struct shape", 1, &found));
	btf__free(found.btf);
	dwarf_lookup_close(lookup);
}

static void damage_dwarf(struct fuzzer *fuzzer, const struct text *file,
			 const struct elf_file *sound)
{
	static const char *const names[] = { ".debug_info", ".debug_info",        ".debug_abbrev",
					     ".debug_str",  ".debug_str_offsets", ".debug_types",
					     ".debug_addr", ".debug_rnglists" };
	const struct elf_section *section = NULL;
	AUTO_ELF_FILE struct elf_file *elf = NULL;
	AUTO_BTF struct btf *btf = NULL;
	struct text copy = { 0 };

	while (!section)
		section = elf_file_section(sound, names[below(fuzzer, ARRAY_SIZE(names))]);
	text_append(&copy, file->bytes, file->length);
	damage(fuzzer, copy.bytes + section->offset, section->size);
	assert_ok(elf_file_from_memory(&copy, "damaged", &elf));

	struct error *error = dwarf_convert(elf, &everything, &btf, &(struct omissions){ 0 });

	judge(fuzzer, error, btf);
	look_up(elf);
}

static void damage_btf(struct fuzzer *fuzzer)
{
	CLEANUP(text_free) struct text copy = { 0 };
	AUTO_BTF struct btf *btf = NULL;
	uint32_t size;
	const void *raw = btf__raw_data(fuzzer->original, &size);

	text_append(&copy, raw, size);
	damage(fuzzer, copy.bytes, size);

	struct error *error = btf_parse(&(struct btf_source){ copy.bytes, size }, BTF_USABLE, &btf);

	judge(fuzzer, error, btf);
}

static void fuzz(const char *path, unsigned rounds)
{
	CLEANUP(text_free) struct text file = { 0 };
	AUTO_ELF_FILE struct elf_file *elf = NULL;
	struct fuzzer fuzzer = { rounds, .sink = fopen("/dev/null", "w") };

	assert_ok(file_read(path, SIZE_MAX - 1, &file));
	assert_ok(elf_file_open(path, &elf));
	assert_ok(dwarf_convert(elf, &everything, &fuzzer.original, &(struct omissions){ 0 }));
	for (unsigned round = 0; round < rounds; round++) {
		damage_dwarf(&fuzzer, &file, elf);
		damage_btf(&fuzzer);
	}
	assert_true(fuzzer.accepted > rounds / 10 && fuzzer.refused > rounds / 10);
	btf__free(fuzzer.original);
	fclose(fuzzer.sink);
}

TEST(survives_damage)
{
	fuzz("tests/workloads/shapes", 1500);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_the_first_malformed_type),
		cmocka_unit_test(spells_names_as_c_does),
		cmocka_unit_test(survives_damage),
	};

	for (int i = 2; i < argc; i++)
		fuzz(argv[i], strtoul(argv[1], NULL, 10));
	return argc > 2 ? 0 : cmocka_run_group_tests(tests, NULL, NULL);
}

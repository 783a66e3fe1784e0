#include <sys/mman.h>

#include "arch/operand_text.h"
#include "base/file.h"
#include "command/cfi/listing.h"
#include "elf/debug_info.h"
#include "elf/source.h"
#include "elf/symbols.h"
#include "elf/usdt_note.h"
#include "unit.h"
#include "unwind/cfi.h"
#include "unwind/table.h"

#define SAMPLE_PROGRAM "tests/workloads/functions" /* Meson runs tests in the build folder */

enum {
	DAMAGED_COPIES = 400,
	NONE = NO_OPERAND_REGISTER,
	RBP = 4 * 8,
	RBX = 5 * 8,
	R9 = 8 * 8,
	RAX = 10 * 8,
	RSI = 13 * 8,
};

static void read_everything(struct elf_file *file)
{
	CLEANUP(text_free) struct text text = { 0 };
	struct source_frame frames[SOURCE_FRAMES_MAX];
	usdt_note_list notes = { 0 };
	struct cfi cfi;

	error_free(unwind_table_build(file, &text));
	error_free(usdt_notes_read(file, &notes));
	error_free(cfi_read(file, &cfi));
	vec_for_each(fde, &cfi.fdes) {
		error_free(cfi_listing(&text, fde, ""));
		symbol_at(elf_file_symbols(file), fde->start);
		elf_file_source_at(file, fde->start, frames);
	}
	cfi_free(&cfi);
}

/* Half of the damage goes to the headers, at the two ends, where a byte matters most. */
static void damage(struct text *image, unsigned *seed)
{
	for (int left = 1 + rand_r(seed) % 40; left--;) {
		size_t at = rand_r(seed) % (left % 2 ? image->length : 1024);

		image->bytes[left % 4 == 2 ? image->length - 1 - 2 * at : at] =
			rand_r(seed) % 2 ? 0xff : rand_r(seed);
	}
	if (rand_r(seed) % 8 == 0)
		image->length = rand_r(seed) % image->length;
}

/* Under the sanitizers this also finds bad reads and leaks. DOWSE_COPIES makes it a long run. */
TEST(damaged_files_never_crash_or_hang)
{
	const char *setting = getenv("DOWSE_COPIES");
	long copies = setting ? strtol(setting, NULL, 10) : DAMAGED_COPIES, opened = 0;
	CLEANUP(text_free) struct text sound = { 0 };
	AUTO_CLOSE int warnings = memfd_create("warnings", 0), real_stderr = dup(STDERR_FILENO);
	unsigned seed = 1;

	assert_ok(file_read(SAMPLE_PROGRAM, 1 << 20, &sound));
	dup2(setting ? real_stderr : warnings, STDERR_FILENO);
	for (long i = 0; i < copies; i++) {
		AUTO_ELF_FILE struct elf_file *file = NULL;
		int fd = memfd_create("copy", 0);
		CLEANUP(text_free) struct text image = { 0 };

		text_append(&image, sound.bytes, sound.length);
		damage(&image, &seed);
		assert_int_equal(file_write_all(fd, image.bytes, image.length), 0);
		error_free(elf_file_adopt(fd, "/copy", &file));
		if (file)
			read_everything(file);
		opened += file != NULL;
	}
	dup2(real_stderr, STDERR_FILENO);
	assert_true(opened >= copies / 2 && opened < copies);
}

TEST(a_file_that_shrinks_while_it_is_open_gives_an_error)
{
	CLEANUP(text_free) struct text image = { 0 };
	AUTO_ELF_FILE struct elf_file *file = NULL;
	int fd = memfd_create("copy", 0);
	struct reader contents;

	assert_ok(file_read(SAMPLE_PROGRAM, 1 << 20, &image));
	assert_int_equal(file_write_all(fd, image.bytes, image.length), 0);
	assert_ok(elf_file_adopt(fd, "copy", &file));
	assert_int_equal(ftruncate(fd, 0), 0);

	struct error *errors[] = {
		elf_file_read_section(file, elf_file_section(file, ".eh_frame"), &contents),
		elf_file_read_address(file, file->entry, 16, &contents),
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		assert_non_null(errors[i]);
		error_free(errors[i]);
	}
}

TEST(dwarf_with_an_unfinished_string_is_refused)
{
	CLEANUP(text_free) struct text image = { 0 };
	AUTO_ELF_FILE struct elf_file *file = NULL;
	Dwarf *dwarf;

	assert_ok(file_read(SAMPLE_PROGRAM, 1 << 20, &image));
	assert_ok(elf_file_from_memory(&image, "copy", &file));

	const struct elf_section *strings = elf_file_section(file, ".debug_str");

	file->image.bytes[strings->offset + strings->size - 1] = 'x';

	struct error *error = elf_file_dwarf(file, &dwarf);

	assert_string_equal(error ? error->message : "", "copy has a damaged .debug_str");
	error_free(error);
}

TEST(names_are_demangled)
{
	static const char *const cases[][2] = {
		{ "_ZN6shapes4areaEi", "shapes::area(int)" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvCs1234_4shop5order", "shop::order" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *plain = demangle(cases[i][0], true);

		assert_string_equal(plain, cases[i][1]);
	}
	assert_null(demangle("main", true));
	assert_null(demangle("_Z", true));
}

/* Each parameter is a template of two of the one before, so the whole has 2^34 parts. */
TEST(an_endless_name_is_left_as_it_is)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	CLEANUP(text_free) struct text name = { 0 };

	text_puts(&name, "_Z1f1AIiiE");
	for (int i = 0; i < 34; i++) {
		text_printf(&name, "S_IS%c_S%c_E", digits[i], digits[i]);
		if (!i) {
			AUTO_FREE char *plain = demangle(text_string(&name), true);

			assert_string_equal(plain, "f(A<int, int>, A<A<int, int>, A<int, int> >)");
		}
	}
	assert_null(demangle(text_string(&name), true));
}

TEST(operands_are_read_in_both_syntaxes)
{
	static const struct {
		const char *text;
		struct text_operand wanted;
	} cases[] = {
		{ "$-5", { TEXT_IMMEDIATE, NONE, NONE, .offset = -5 } },
		{ "0x10", { TEXT_IMMEDIATE, NONE, NONE, .offset = 16 } },
		{ "$name+4", { TEXT_IMMEDIATE, NONE, NONE, .offset = 4, .symbol = "name" } },
		{ "%ah", { TEXT_REGISTER, RAX, NONE, .shift = 8 } },
		{ "%sil", { TEXT_REGISTER, RSI, NONE } },
		{ "r9d", { TEXT_REGISTER, R9, NONE } },
		{ "-8(%rbp,%rax,4)", { TEXT_MEMORY, RBP, RAX, 2, .offset = -8 } },
		{ "(,%rax,8)", { TEXT_MEMORY, NONE, RAX, 3 } },
		{ "dword ptr [rbp + 4*rax - 8]", { TEXT_MEMORY, RBP, RAX, 2, .offset = -8 } },
		{ "QWORD PTR 16[rbx+rsi]", { TEXT_MEMORY, RBX, RSI, .offset = 16 } },
		{ "8+ax(%rip)",
		  { TEXT_MEMORY, NONE, NONE, .offset = 8, .symbol = "ax", USE_PC_RELATIVE } },
		{ "n@GOTOFF(%ebx)", { TEXT_MEMORY, RBX, NONE, .symbol = "n", USE_GOT_RELATIVE } },
		{ "%fs:n@tpoff",
		  { TEXT_MEMORY, NONE, NONE, 0, 0, true, 0, "n", USE_THREAD_RELATIVE } },
	};
	static const char *const refused[] = { "",          "%xmm0", "%st(1)", "(%rax,%rbx,3)",
					       "a-b(%rip)", "f@PLT" };
	struct text_operand found;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct text_operand *wanted = &cases[i].wanted;

		assert_true(operand_parse(EM_X86_64, cases[i].text, &found));
		if (found.form != wanted->form || found.base != wanted->base ||
		    found.index != wanted->index || found.scale != wanted->scale ||
		    found.shift != wanted->shift || found.offset != wanted->offset ||
		    found.adds_thread_pointer != wanted->adds_thread_pointer ||
		    found.use != wanted->use || strcmp(found.symbol, wanted->symbol))
			fail_msg("%s is misread", cases[i].text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_false(operand_parse(EM_X86_64, refused[i], &found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_files_never_crash_or_hang),
		cmocka_unit_test(a_file_that_shrinks_while_it_is_open_gives_an_error),
		cmocka_unit_test(dwarf_with_an_unfinished_string_is_refused),
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(an_endless_name_is_left_as_it_is),
		cmocka_unit_test(operands_are_read_in_both_syntaxes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

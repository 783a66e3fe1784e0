#include "unit.h"

#include <elf.h>
#include <stdio.h>
#include <unistd.h>

#include "elf/elf_file.h"
#include "flow/cfg.h"

/* Sweeps all of .text, since a stripped program has no symbols for most of it. */
static void compare_with_objdump(const char *path)
{
	AUTO_FREE char *command = xasprintf("objdump -d -z -j .text --no-show-raw-insn %s", path);
	AUTO_ELF_FILE struct elf_file *file = NULL;
	struct instruction instruction;
	struct reader text;
	char line[1024], *end;

	if (access(path, R_OK))
		skip();
	assert_ok(elf_file_open(path, &file));

	const struct elf_section *section = elf_file_section(file, ".text");
	const struct decoder *decoder = decoder_for(file->machine);
	FILE *objdump = popen(command, "r");

	assert_ok(elf_file_read_section(file, section, &text));
	while (fgets(line, sizeof(line), objdump)) {
		uint64_t address = strtoull(line, &end, 16);

		if (line[0] != ' ' || strncmp(end, ":\t", 2))
			continue;
		assert_int_equal(section->address + text.offset, address);
		assert_true(decoder->decode(text.bytes + text.offset, reader_left(&text), address,
					    &instruction));
		reader_bytes(&text, instruction.length);
		/* objdump shows fwait and the x87 instruction after it as one. */
		if (instruction.length == 1 && text.bytes[text.offset - 1] == 0x9b &&
		    !strstr(end, "fwait")) {
			assert_true(decoder->decode(text.bytes + text.offset, reader_left(&text),
						    address + 1, &instruction));
			reader_bytes(&text, instruction.length);
		}
	}
	assert_int_equal(pclose(objdump), 0);
	assert_int_equal(text.offset, section->size);
}

TEST(boundaries_of_libc_are_objdumps)
{
	compare_with_objdump("/lib/x86_64-linux-gnu/libc.so.6");
}

TEST(boundaries_of_32_bit_libc_are_objdumps)
{
	compare_with_objdump("/usr/lib32/libc.so.6");
}

TEST(boundaries_of_perl_are_objdumps)
{
	compare_with_objdump("/usr/bin/perl");
}

#define DECODE(arena, bytes)                                                                      \
	cfg_build(                                                                                \
		arena, decoder_for(EM_X86_64),                                                    \
		&(struct code_piece){ "f", 0x1000, (const uint8_t *)(bytes), sizeof(bytes) - 1 }, \
		1, NULL)

TEST(data_among_code_is_not_probed)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	const struct cfg_node *node;
	/* ret; then bytes that pass for nop and ret; then some that are no instruction. */
	const struct cfg *cfg = DECODE(&arena, "\xc3\x90\xc3\x06\x07\xc3");
	struct error *error = cfg_find_offset(cfg, cfg->pieces.items, 5, &node);

	assert_int_equal(cfg->nodes.count, 3);
	assert_null(cfg_node_hazard(&cfg->nodes.items[0], false));
	assert_non_null(cfg_node_hazard(&cfg->nodes.items[2], false));
	assert_string_equal(error->message, "f+0x5 lies past bytes that do not decode");
	error_free(error);
}

TEST(a_jump_into_an_instruction_makes_the_unreached_uncertain)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	/* jmp to the middle of mov $0xc3,%eax; ret */
	const struct cfg *cfg = DECODE(&arena, "\xeb\x01\xb8\xc3\x00\x00\x00\xc3");

	assert_true(cfg->nodes.items[0].is_certain);
	assert_false(cfg->nodes.items[1].is_certain);
}

TEST(exits_are_told_from_jumps_inside)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	/* je inside; jne outside; jmp *%rax; inside: ret */
	const struct cfg *cfg = DECODE(&arena, "\x74\x04\x75\x40\xff\xe0\xc3");

	assert_int_equal(cfg->nodes.items[0].exit, EXIT_NONE);
	assert_int_equal(cfg->nodes.items[1].exit, EXIT_TAIL_CALL);
	assert_true(cfg->nodes.items[1].instruction.is_conditional);
	assert_int_equal(cfg->nodes.items[2].exit, EXIT_TAIL_CALL);
	assert_int_equal(cfg->nodes.items[3].exit, EXIT_RETURN);
}

TEST(instructions_that_probes_get_wrong_are_denied)
{
	static const struct {
		const char *bytes;
		size_t size;
		bool in_user, in_kernel;
	} cases[] = {
		{ "\xc5\xf8\x77", 3, true, false },         /* vzeroupper */
		{ "\xc5\xfd\xeb\xc1", 4, true, false },     /* vpor */
		{ "\x0f\x1f\x44\x00\x00", 5, true, false }, /* a 5-byte nop */
		{ "\xf0\xff\x07", 3, true, false },         /* lock incl (%rdi) */
		{ "\x3e\xff\xe0", 3, true, false },         /* notrack jmp *%rax */
		{ "\x0f\x05", 2, true, true },              /* syscall */
		{ "\x0f\x0b", 2, true, true },              /* ud2 */
		{ "\xff\x17", 2, false, true },             /* call *(%rdi) */
		{ "\x48\x89\xf8", 3, false, false },        /* mov %rdi,%rax */
	};
	struct instruction instruction;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(decoder_for(EM_X86_64)->decode((const uint8_t *)cases[i].bytes,
							   cases[i].size, 0, &instruction));
		assert_int_equal(!!instruction.uprobe_hazard, cases[i].in_user);
		assert_int_equal(!!instruction.kprobe_hazard, cases[i].in_kernel);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(boundaries_of_libc_are_objdumps),
		cmocka_unit_test(boundaries_of_32_bit_libc_are_objdumps),
		cmocka_unit_test(boundaries_of_perl_are_objdumps),
		cmocka_unit_test(data_among_code_is_not_probed),
		cmocka_unit_test(a_jump_into_an_instruction_makes_the_unreached_uncertain),
		cmocka_unit_test(exits_are_told_from_jumps_inside),
		cmocka_unit_test(instructions_that_probes_get_wrong_are_denied),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

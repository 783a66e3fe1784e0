/* An ELF file's USDT notes, or else one operand, in the syntax of each processor. */
#include <elf.h>

#include "arch/operand_text.h"
#include "elf/usdt_note.h"
#include "fuzz.h"

static void parse_operand(const char *text)
{
	static const unsigned machines[] = { EM_X86_64, EM_386, EM_AARCH64, EM_S390 };
	struct text_operand operand;

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		operand_parse(machines[i], text, &operand);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ELF_FILE struct elf_file *file = input_as_elf(data, size);
	AUTO_FREE char *text = allocated(strndup((const char *)data, size));
	usdt_note_list notes = { 0 };

	if (file)
		error_free(usdt_notes_read(file, &notes));
	else
		parse_operand(text);
	vec_for_each(note, &notes) {
		vec_for_each(argument, &note->arguments)
			parse_operand(argument->operand);
	}
	return 0;
}

#include "command/trace/empty_object.h"

#define NAMES "\0.shstrtab\0.note.GNU-stack\0.note.gnu.property"

enum {
	NAME_OF_NAMES = 1,
	NAME_OF_STACK = NAME_OF_NAMES + sizeof(".shstrtab"),
	NAME_OF_PROPERTY = NAME_OF_STACK + sizeof(".note.GNU-stack"),
};

struct object_writer {
	const struct elf_file *model;
	struct text *out;
};

static void put(const struct object_writer *writer, uint64_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		text_putc(writer->out, value >> 8 * (writer->model->big_endian ? size - 1 - i : i));
}

static void put_word(const struct object_writer *writer, uint64_t value)
{
	put(writer, value, writer->model->address_size);
}

static void put_section(const struct object_writer *writer, uint32_t name, uint32_t type,
			uint64_t offset, uint64_t size)
{
	put(writer, name, 4);
	put(writer, type, 4);
	put_word(writer, type == SHT_NOTE ? SHF_ALLOC : 0);
	put_word(writer, 0);
	put_word(writer, offset);
	put_word(writer, size);
	put(writer, 0, 8);
	put_word(writer, type == SHT_NOTE ? writer->model->address_size : !!type);
	put_word(writer, 0);
}

struct error *empty_object_write(struct elf_file *model, struct text *object)
{
	const struct elf_section *section = elf_file_section(model, ".note.gnu.property");
	struct object_writer writer = { model, object };
	struct reader property = { 0 };
	GElf_Ehdr header = { 0 };

	if (section && model->type == ET_REL)
		TRY(elf_file_read_section(model, section, &property));
	gelf_getehdr(model->elf, &header);

	size_t header_size = gelf_fsize(model->elf, ELF_T_EHDR, 1, EV_CURRENT);
	size_t section_size = gelf_fsize(model->elf, ELF_T_SHDR, 1, EV_CURRENT);
	size_t section_count = property.size ? 4 : 3;
	size_t property_at = header_size + section_count * section_size;

	header.e_ident[EI_OSABI] = ELFOSABI_NONE;
	text_append(object, header.e_ident, EI_NIDENT);
	put(&writer, ET_REL, 2);
	put(&writer, model->machine, 2);
	put(&writer, EV_CURRENT, 4);
	put_word(&writer, 0); /* no entry */
	put_word(&writer, 0); /* no segments */
	put_word(&writer, header_size);
	put(&writer, header.e_flags, 4);
	put(&writer, header_size, 2);
	put(&writer, 0, 4);
	put(&writer, section_size, 2);
	put(&writer, section_count, 2);
	put(&writer, 1, 2); /* the section with the names */

	put_section(&writer, 0, SHT_NULL, 0, 0);
	put_section(&writer, NAME_OF_NAMES, SHT_STRTAB, property_at + property.size, sizeof(NAMES));
	put_section(&writer, NAME_OF_STACK, SHT_PROGBITS, property_at, 0);
	if (property.size)
		put_section(&writer, NAME_OF_PROPERTY, SHT_NOTE, property_at, property.size);
	text_append(object, property.bytes, property.size);
	text_append(object, NAMES, sizeof(NAMES));
	return NULL;
}

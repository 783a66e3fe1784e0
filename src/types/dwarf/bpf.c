/* BPF keeps addends in place, so offsets into other debug sections are right as they stand. */
#include "types/dwarf/bpf.h"

enum {
	OLD_ADDRESS_RELOCATION = 1, /* R_BPF_64_64 */
	ADDRESS_RELOCATION = 2,     /* R_BPF_64_ABS64, since clang 13 */
};

static uint64_t symbol_address(const struct elf_file *elf, struct reader symbols, uint64_t index)
{
	reader_seek(&symbols, index * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_shndx));

	size_t section = reader_unsigned(&symbols, 2);
	uint64_t value = reader_unsigned(&symbols, 8);

	return section < elf->sections.count ? elf->sections.items[section].address + value : value;
}

static void add_address(struct reader contents, uint64_t offset, uint64_t address)
{
	reader_seek(&contents, offset);
	address += reader_unsigned(&contents, sizeof(address));
	address = contents.big_endian ? htobe64(address) : htole64(address);
	if (!contents.failed)
		memcpy((uint8_t *)contents.bytes + offset, &address, sizeof(address));
}

struct error *relocate_bpf(struct elf_file *elf, const struct elf_section *section,
			   struct arena *arena, struct reader *contents)
{
	vec_for_each(table, &elf->sections) {
		struct reader relocations, symbols;

		if (table->type != SHT_REL || table->info != section->index ||
		    table->link >= elf->sections.count)
			continue;
		TRY(elf_file_read_section(elf, table, &relocations));
		TRY(elf_file_read_section(elf, &elf->sections.items[table->link], &symbols));
		contents->bytes = arena_copy(arena, contents->bytes, contents->size);
		while (reader_left(&relocations)) {
			uint64_t offset = reader_unsigned(&relocations, 8);
			uint64_t info = reader_unsigned(&relocations, 8);

			if (ELF64_R_TYPE(info) == ADDRESS_RELOCATION ||
			    ELF64_R_TYPE(info) == OLD_ADDRESS_RELOCATION)
				add_address(*contents, offset,
					    symbol_address(elf, symbols, ELF64_R_SYM(info)));
		}
		break;
	}
	return NULL;
}

#include "elf/data_search.h"

#include <string.h>

/* A section that cannot be read is searched as an empty one. */
static struct reader contents_of(struct elf_file *file, const struct elf_section *section,
				 uint32_t type)
{
	struct reader contents = { 0 };

	if (section->type == type && (section->flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC)
		error_free(elf_file_read_section(file, section, &contents));
	return contents;
}

static void add_match(struct data_matches *matches, uint64_t address)
{
	for (size_t i = 0; i < matches->count; i++) {
		if (matches->items[i] == address)
			return;
	}
	if (matches->count < MAX_DATA_MATCHES)
		matches->items[matches->count++] = address;
}

static struct data_matches find_aligned(struct elf_file *file, const void *bytes, size_t size,
					unsigned alignment)
{
	struct data_matches matches = { 0 };

	vec_for_each(section, &file->sections) {
		struct reader data = contents_of(file, section, SHT_PROGBITS);
		const uint8_t *found;

		for (size_t at = 0; at < data.size &&
				    (found = memmem(data.bytes + at, data.size - at, bytes, size));
		     at++) {
			at = found - data.bytes;
			if ((section->address + at) % alignment == 0)
				add_match(&matches, section->address + at);
		}
	}
	return matches;
}

struct data_matches elf_file_find_bytes(struct elf_file *file, const void *bytes, size_t size)
{
	return find_aligned(file, bytes, size, 1);
}

struct relative_relocation {
	uint64_t place, target;
};

/* Steps to the next relocation that names no symbol. */
static bool next_relative(const struct elf_file *file, struct reader *table,
			  struct relative_relocation *relocation)
{
	while (reader_left(table)) {
		relocation->place = reader_unsigned(table, file->address_size);

		uint64_t info = reader_unsigned(table, file->address_size);

		relocation->target = reader_unsigned(table, file->address_size);
		if (!(file->address_size == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info)))
			return !table->failed;
	}
	return false;
}

struct data_matches elf_file_find_pointers(struct elf_file *file, uint64_t target)
{
	unsigned size = file->address_size;
	struct relative_relocation relocation;
	uint8_t bytes[sizeof(target)];

	for (unsigned i = 0; i < size; i++)
		bytes[file->big_endian ? size - 1 - i : i] = target >> 8 * i;

	struct data_matches matches = find_aligned(file, bytes, size, size);

	vec_for_each(section, &file->sections) {
		struct reader table = contents_of(file, section, SHT_RELA);

		while (next_relative(file, &table, &relocation)) {
			if (relocation.target == target)
				add_match(&matches, relocation.place);
		}
	}
	return matches;
}

void elf_file_read_words(struct elf_file *file, uint64_t address, uint64_t *words, size_t count)
{
	const struct elf_section *holder = elf_file_section_at(file, address);
	struct reader data = holder && holder->type != SHT_NOBITS
				     ? contents_of(file, holder, holder->type)
				     : (struct reader){ 0 };
	struct relative_relocation relocation;

	reader_seek(&data, holder ? address - holder->address : 0);
	for (size_t i = 0; i < count; i++)
		words[i] = reader_unsigned(&data, file->address_size);
	vec_for_each(section, &file->sections) {
		struct reader table = contents_of(file, section, SHT_RELA);

		while (holder && next_relative(file, &table, &relocation)) {
			uint64_t offset = relocation.place - address;

			if (offset < count * file->address_size && offset % file->address_size == 0)
				words[offset / file->address_size] = relocation.target;
		}
	}
}

uint64_t elf_file_word_at(struct elf_file *file, uint64_t address)
{
	uint64_t word;

	elf_file_read_words(file, address, &word, 1);
	return word;
}

/* The layout of the entries: DWARF 5 section 6.4.1, and the Linux Standard Base for .eh_frame. */
#include "unwind/cfi.h"

#include <dwarf.h>
#include <inttypes.h>

#include "elf/debug_info.h"

#define SECTION_LIMIT (512 << 20)

/* The part that a CIE and an FDE share. */
struct cfi_entry {
	uint64_t offset;
	bool is_cie;
	uint64_t cie_offset;
	struct reader body;
};

static uint64_t offset_in(const struct cfi_section *section, const struct reader *part)
{
	return part->bytes + part->offset - section->bytes.bytes;
}

static const GElf_Rela *relocation_at(const struct cfi_section *section, uint64_t offset)
{
	return map_get(&section->relocations, &offset, sizeof(offset));
}

static uint64_t read_number(struct reader *reader, uint8_t encoding, unsigned address_size)
{
	unsigned format = encoding & 0x07;
	bool is_signed = encoding & DW_EH_PE_signed;
	unsigned size = format == DW_EH_PE_absptr ? address_size : 1U << (format - 1);

	if (format == DW_EH_PE_uleb128)
		return is_signed ? (uint64_t)reader_sleb128(reader) : reader_uleb128(reader);
	if (format > DW_EH_PE_udata8) {
		reader->failed = true;
		return 0;
	}
	return is_signed ? (uint64_t)reader_signed(reader, size) : reader_unsigned(reader, size);
}

uint64_t cfi_read_address(const struct cfi_cie *cie, struct reader *reader)
{
	uint64_t offset = offset_in(cie->section, reader);
	uint64_t value = read_number(reader, cie->pointer_encoding, cie->address_size);
	const GElf_Rela *relocation = relocation_at(cie->section, offset);
	unsigned base = cie->pointer_encoding & 0xf0;

	if (relocation)
		value += relocation->r_addend;
	else if (base == DW_EH_PE_pcrel)
		value += cie->section->address + offset;
	else if (base != DW_EH_PE_absptr)
		reader->failed = true;
	return cie->address_size == 4 ? (uint32_t)value : value;
}

/* Returns false at a terminator, and if the entry does not fit. */
static bool read_entry(const struct cfi_section *section, struct reader *entries,
		       struct cfi_entry *entry)
{
	entry->offset = entries->offset;

	uint64_t length = reader_unsigned(entries, 4);
	bool is_long = length == UINT32_MAX;

	if (is_long)
		length = reader_unsigned(entries, 8);

	uint64_t id_offset = entries->offset;

	entry->body = reader_slice(entries, length);
	if (!length || entries->failed)
		return false;

	uint64_t id = reader_unsigned(&entry->body, is_long && !section->is_eh ? 8 : 4);
	const GElf_Rela *relocation = relocation_at(section, id_offset);

	entry->is_cie = id == (section->is_eh ? 0 : is_long ? UINT64_MAX : UINT32_MAX);
	entry->cie_offset =
		section->is_eh ? id_offset - id : id + (relocation ? relocation->r_addend : 0);
	return true;
}

static bool read_augmentation(struct cfi_cie *cie, struct reader *body)
{
	if (cie->augmentation[0] != 'z') {
		cie->is_signal_frame = !strcmp(cie->augmentation, "S");
		return !cie->augmentation[0] || cie->is_signal_frame;
	}

	struct reader data = reader_slice(body, reader_uleb128(body));

	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			cie->pointer_encoding = reader_unsigned(&data, 1);
		else if (*letter == 'S')
			cie->is_signal_frame = true;
		else if (*letter == 'L')
			reader_bytes(&data, 1);
		else if (*letter == 'P')
			read_number(&data, reader_unsigned(&data, 1), cie->address_size);
	}
	return !data.failed;
}

static bool read_cie(struct cfi_cie *cie, struct reader *body)
{
	cie->version = reader_unsigned(body, 1);
	cie->augmentation = reader_string(body);
	if (cie->version >= 4) {
		cie->address_size = reader_unsigned(body, 1);
		reader_bytes(body, 1); /* the size of a segment selector */
	}
	cie->code_alignment = reader_uleb128(body);
	cie->data_alignment = reader_sleb128(body);
	cie->return_column = cie->version == 1 ? reader_unsigned(body, 1) : reader_uleb128(body);
	if (!cie->version || cie->version > 4 ||
	    (cie->address_size != 4 && cie->address_size != 8) || strlen(cie->augmentation) > 16 ||
	    !read_augmentation(cie, body))
		return false;
	cie->instructions = reader_slice(body, reader_left(body));

	/* A CIE's instructions rerun for each FDE, so long ones would make the work quadratic. */
	return !body->failed && cie->instructions.size <= 1024;
}

static const struct cfi_cie *cie_at(struct cfi_section *section, uint64_t offset)
{
	void **slot = map_slot(&section->cies, &offset, sizeof(offset));
	struct reader entries =
		reader_over(section->bytes.bytes, section->bytes.size, section->bytes.big_endian);
	struct cfi_cie cie = { section, offset, .address_size = section->file->address_size };
	struct cfi_entry entry;

	if (*slot)
		return *slot;
	reader_seek(&entries, offset);
	if (read_entry(section, &entries, &entry) && entry.is_cie && read_cie(&cie, &entry.body))
		*slot = arena_copy(&section->arena, &cie, sizeof(cie));
	return *slot;
}

static bool read_fde(struct cfi_section *section, struct cfi_entry *entry, struct cfi_fde *fde)
{
	struct reader *body = &entry->body;

	fde->offset = entry->offset;
	fde->cie = cie_at(section, entry->cie_offset);
	if (!fde->cie)
		return false;
	fde->start = cfi_read_address(fde->cie, body);
	fde->end =
		fde->start + read_number(body, fde->cie->pointer_encoding, fde->cie->address_size);
	if (fde->cie->augmentation[0] == 'z')
		reader_bytes(body, reader_uleb128(body));
	fde->instructions = reader_slice(body, reader_left(body));
	return !body->failed;
}

static struct error *read_entries(struct cfi *cfi, struct cfi_section *section)
{
	struct reader entries = section->bytes;
	struct cfi_entry entry = { 0 };
	size_t first = cfi->fdes.count;
	struct cfi_fde fde = { 0 };

	while (reader_left(&entries) >= 4 && read_entry(section, &entries, &entry)) {
		if (entry.is_cie)
			continue;
		if (!read_fde(section, &entry, &fde))
			entries.failed = true;
		/* The linker leaves the FDEs of discarded code at address 0. */
		else if (fde.start < fde.end && (fde.start || section->file->type == ET_REL))
			vec_push(&cfi->fdes, fde);
	}
	for (size_t i = first + 1; i < cfi->fdes.count; i++)
		cfi->fdes.items[i - 1].next_start = cfi->fdes.items[i].start;
	if (entries.failed)
		return error_new("%s: %s has a damaged entry at offset %#" PRIx64,
				 section->file->path, section->name, entry.offset);
	return NULL;
}

/* Whatever its type, a relocation here means "this symbol plus the addend". */
static void read_relocations(struct cfi_section *section, const struct elf_section *table)
{
	const struct elf_file *file = section->file;
	Elf_Data *entries = elf_getdata(elf_getscn(file->elf, table->index), NULL);
	Elf_Data *symbols = elf_getdata(elf_getscn(file->elf, table->link), NULL);
	GElf_Rela rela;
	GElf_Rel rel;
	GElf_Sym symbol;

	for (int i = 0;; i++) {
		if (table->type == SHT_REL && gelf_getrel(entries, i, &rel))
			rela = (GElf_Rela){ rel.r_offset, rel.r_info, 0 };
		else if (table->type == SHT_REL || !gelf_getrela(entries, i, &rela))
			return;
		if (!gelf_getsym(symbols, GELF_R_SYM(rela.r_info), &symbol) ||
		    symbol.st_shndx >= file->sections.count)
			continue;
		rela.r_addend = (uint64_t)rela.r_addend + symbol.st_value +
				file->sections.items[symbol.st_shndx].address;
		*map_slot(&section->relocations, &rela.r_offset, sizeof(rela.r_offset)) =
			arena_copy(&section->arena, &rela, sizeof(rela));
	}
}

static const struct elf_section *find_section(const struct elf_file *file, const char *name)
{
	const struct elf_section *found = file ? elf_file_section(file, name) : NULL;

	return found && found->type != SHT_NOBITS ? found : NULL;
}

static struct error *open_section(struct cfi_section *section, const struct elf_section *header)
{
	struct elf_file *file = section->file;

	if (header->size > SECTION_LIMIT)
		return error_new("%s: %s is larger than 512 MiB", file->path, section->name);
	section->address = header->address;
	vec_for_each(table, &file->sections) {
		if (file->type == ET_REL && table->info == header->index &&
		    (table->type == SHT_RELA || table->type == SHT_REL))
			read_relocations(section, table);
	}
	return elf_file_read_section_into(file, header, &section->arena, &section->bytes);
}

/* Without section headers, .eh_frame is found as the C++ runtime finds it. */
static struct error *open_by_segment(struct cfi_section *section)
{
	struct elf_file *file = section->file;
	const struct elf_segment *index = elf_file_segment(file, PT_GNU_EH_FRAME);
	struct cfi_section header = { .file = file };
	struct cfi_cie format = { &header, .address_size = file->address_size };

	if (!index || !index->file_size)
		return NULL;
	TRY(elf_file_read(file, index->offset, MIN(index->file_size, 16), &header.bytes));
	header.address = index->address;
	reader_seek(&header.bytes, 1);
	format.pointer_encoding = reader_unsigned(&header.bytes, 1);
	reader_bytes(&header.bytes, 2);
	section->address = cfi_read_address(&format, &header.bytes);
	vec_for_each(segment, &file->segments) {
		uint64_t skip = section->address - segment->address;

		if (segment->type == PT_LOAD && skip < segment->file_size && !header.bytes.failed)
			return elf_file_read(file, segment->offset + skip,
					     MIN(segment->file_size - skip, SECTION_LIMIT),
					     &section->bytes);
	}
	return error_new("%s has a damaged .eh_frame_hdr", file->path);
}

static int compare_fdes(const void *left, const void *right)
{
	const struct cfi_fde *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return b->cie->section->is_eh - a->cie->section->is_eh;
}

static struct error *read_sections(struct elf_file *file, struct cfi *cfi)
{
	const struct elf_section *header = find_section(file, cfi->eh_frame.name);

	TRY(header ? open_section(&cfi->eh_frame, header) : open_by_segment(&cfi->eh_frame));
	TRY(read_entries(cfi, &cfi->eh_frame));

	if (!find_section(file, cfi->debug_frame.name))
		cfi->debug_frame.file = elf_file_debug_file(file);
	header = find_section(cfi->debug_frame.file, cfi->debug_frame.name);
	if (!header)
		return NULL;
	TRY(open_section(&cfi->debug_frame, header));
	return read_entries(cfi, &cfi->debug_frame);
}

struct error *cfi_read(struct elf_file *file, struct cfi *cfi)
{
	*cfi = (struct cfi){
		.eh_frame = { file, ".eh_frame", .is_eh = true },
		.debug_frame = { file, ".debug_frame" },
	};

	struct error *error = read_sections(file, cfi);

	vec_sort(&cfi->fdes, compare_fdes);
	return error;
}

static void free_section(struct cfi_section *section)
{
	map_free(&section->cies);
	map_free(&section->relocations);
	arena_free(&section->arena);
}

void cfi_free(struct cfi *cfi)
{
	free_section(&cfi->eh_frame);
	free_section(&cfi->debug_frame);
	vec_free(&cfi->fdes);
}

static int compare_address(const void *key, const void *element)
{
	const struct cfi_fde *fde = element;
	uint64_t address = *(const uint64_t *)key;

	return (address >= fde->end) - (address < fde->start);
}

const struct cfi_fde *cfi_find(const struct cfi *cfi, uint64_t address)
{
	if (!cfi->fdes.count)
		return NULL;
	return bsearch(&address, cfi->fdes.items, cfi->fdes.count, sizeof(struct cfi_fde),
		       compare_address);
}

#include "types/dwarf/file.h"

#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>

#include "elf/debug_info.h"
#include "types/dwarf/bpf.h"

enum {
	UNIT_HEADER_LIMIT = 40,
	PACKAGE_COLUMN_LIMIT = 8,
};

enum role {
	BORROWED,
	SUPPLEMENT,
	SPLIT,
};

static const char *const section_names[SECTION_KINDS] = {
	[SECTION_ABBREV] = ".debug_abbrev",     [SECTION_STR] = ".debug_str",
	[SECTION_LINE_STR] = ".debug_line_str", [SECTION_STR_OFFSETS] = ".debug_str_offsets",
	[SECTION_ADDR] = ".debug_addr",         [SECTION_RANGES] = ".debug_ranges",
	[SECTION_RNGLISTS] = ".debug_rnglists", [SECTION_CU_INDEX] = ".debug_cu_index",
	[SECTION_TU_INDEX] = ".debug_tu_index", [SECTION_SUP] = ".debug_sup",
};

struct error *dwarf_fault(const struct dwarf_section *section, uint64_t offset, const char *format,
			  ...)
{
	CLEANUP(text_free) struct text message = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&message, format, args);
	va_end(args);
	return error_new("%s: %s+%#" PRIx64 ": %s", section->file->elf->path, section->name, offset,
			 text_string(&message));
}

/* Allows for GNU's old compression. A split file may be an object file with DWARF of its own. */
static bool is_named(const struct dwarf_file *file, const char *name, const char *plain)
{
	size_t length = strlen(++plain);
	const char *suffix = file->is_split && !strstr(plain, "_index") ? ".dwo" : "";

	if (*name++ != '.')
		return false;
	name += *name == 'z';
	return !strncmp(name, plain, length) && !strcmp(name + length, suffix);
}

static struct error *load_section(struct elf_file *elf, const struct elf_section *from,
				  struct dwarf_section *section)
{
	section->name = from->name;
	TRY(elf_file_read_section(elf, from, &section->contents));
	if (elf->machine == EM_BPF)
		return relocate_bpf(elf, from, &section->file->arena, &section->contents);
	if (from->name[1] != 'z' || section->contents.size < 4 ||
	    memcmp(section->contents.bytes, "ZLIB", 4))
		return NULL;

	Elf_Scn *handle = elf_getscn(elf->elf, from->index);
	Elf_Data *data = elf_compress_gnu(handle, 0, 0) < 0 ? NULL : elf_getdata(handle, NULL);

	if (!data || !data->d_buf)
		return error_new("%s: cannot decompress %s", elf->path, from->name);
	section->contents = reader_over(data->d_buf, data->d_size, elf->big_endian);
	return NULL;
}

static struct error *copy_out(const struct dwarf_section *section, uint64_t offset, void *buffer,
			      size_t size)
{
	if (!section->contents.bytes)
		return elf_file_copy(section->file->elf, section->file_offset + offset, buffer,
				     size);
	memcpy(buffer, section->contents.bytes + offset, size);
	return NULL;
}

struct error *unit_header_read(const struct unit_header *header, struct arena *arena,
			       struct reader *contents)
{
	const struct dwarf_section *section = header->section;

	*contents = reader_over(NULL, header->size, section->contents.big_endian);
	if (section->contents.bytes) {
		contents->bytes = section->contents.bytes + header->offset;
		return NULL;
	}

	void *copy = arena_alloc(arena, header->size);

	contents->bytes = copy;
	return copy_out(section, header->offset, copy, header->size);
}

static void parse_unit_header(struct reader *reader, bool of_types, struct unit_header *header)
{
	header->kind = of_types ? DW_UT_type : DW_UT_compile;
	if (header->version >= 5) {
		header->kind = reader_unsigned(reader, 1);
		header->address_size = reader_unsigned(reader, 1);
	}
	header->abbrev_offset = reader_unsigned(reader, header->offset_size);
	if (header->version < 5)
		header->address_size = reader_unsigned(reader, 1);
	if (header->kind == DW_UT_split_type)
		header->kind = DW_UT_type;
	if (header->kind != DW_UT_compile && header->kind != DW_UT_partial)
		header->signature = reader_unsigned(reader, 8);
	if (header->kind == DW_UT_type)
		header->type_die = reader_unsigned(reader, header->offset_size);
	header->root = reader->offset;
}

static struct error *read_unit_header(struct dwarf_section *section, uint64_t offset, bool of_types,
				      struct unit_header *header)
{
	uint8_t bytes[UNIT_HEADER_LIMIT];
	uint64_t left = section->contents.size - offset;
	struct reader reader =
		reader_over(bytes, MIN(left, sizeof(bytes)), section->contents.big_endian);

	TRY(copy_out(section, offset, bytes, reader.size));
	*header = (struct unit_header){ section, offset, .offset_size = 4 };

	uint64_t length = reader_unsigned(&reader, 4);

	if (length == DWARF3_LENGTH_64_BIT) {
		header->offset_size = 8;
		length = reader_unsigned(&reader, 8);
	}
	if (reader.failed || length > left - reader.offset || length > INT32_MAX)
		return dwarf_fault(section, offset,
				   "a unit of %" PRIu64 " bytes overruns the section", length);
	header->size = reader.offset + length;

	unsigned version = reader_unsigned(&reader, 2);

	if (version < 2 || version > 5)
		return dwarf_fault(section, offset, "unknown DWARF version %u", version);
	header->version = version;
	parse_unit_header(&reader, of_types, header);
	if (reader.failed || header->root > header->size)
		return dwarf_fault(section, offset, "the unit ends inside its header");
	if (header->kind < DW_UT_compile || header->kind > DW_UT_split_compile)
		return dwarf_fault(section, offset, "unknown kind of unit %#x", header->kind);
	if (header->address_size != 4 && header->address_size != 8)
		return dwarf_fault(section, offset, "addresses of %u bytes", header->address_size);
	return NULL;
}

/* Units stay on disk unless they had to be relocated or decompressed. */
static struct error *add_units(struct dwarf_file *file, const struct elf_section *from,
			       bool of_types)
{
	struct elf_file *elf = file->elf;
	struct dwarf_section *section = ARENA_NEW(
		&file->arena, struct dwarf_section, file, from->name,
		reader_over(NULL, from->size, elf->big_endian), from->offset, file->units.count);

	if (elf->type == ET_REL || from->flags & SHF_COMPRESSED || from->name[1] == 'z')
		TRY(load_section(elf, from, section));
	if (!of_types && !(from->flags & SHF_GROUP))
		file->info = section;
	for (uint64_t offset = 0; offset < section->contents.size; section->unit_count++) {
		struct unit_header header;

		TRY(read_unit_header(section, offset, of_types, &header));
		vec_push(&file->units, header);
		offset += header.size;
	}
	return NULL;
}

static struct error *add_section(struct dwarf_file *file, const struct elf_section *from)
{
	if (from->type == SHT_NOBITS)
		return NULL;
	if (is_named(file, from->name, ".debug_info") || is_named(file, from->name, ".debug_types"))
		return add_units(file, from, is_named(file, from->name, ".debug_types"));
	for (int kind = 0; kind < SECTION_KINDS; kind++) {
		if (is_named(file, from->name, section_names[kind]))
			return load_section(file->elf, from, &file->sections[kind]);
	}
	return NULL;
}

static void sign(struct dwarf_file *file, struct unit_header *header)
{
	void **slot = map_slot(&file->by_signature, &header->signature, sizeof(header->signature));

	if (!*slot)
		*slot = header;
}

static struct unit_header *unit_in(const struct dwarf_section *section, uint64_t offset)
{
	size_t low = 0, high = section ? section->unit_count : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct unit_header *header =
			&section->file->units.items[section->first_unit + middle];

		if (offset < header->offset)
			high = middle;
		else if (offset - header->offset >= header->size)
			low = middle + 1;
		else
			return header;
	}
	return NULL;
}

struct unit_header *dwarf_file_unit_at(const struct dwarf_file *file, uint64_t offset)
{
	return unit_in(file->info, offset);
}

struct unit_header *dwarf_file_unit_signed(const struct dwarf_file *file, uint64_t signature)
{
	return map_get(&file->by_signature, &signature, sizeof(signature));
}

/* Tells one unit of a package where its parts of the other sections begin. */
static bool place_unit(struct dwarf_file *file, uint64_t signature, struct reader columns,
		       struct reader offsets)
{
	uint64_t shares[PACKAGE_COLUMN_LIMIT + 1] = { 0 };
	struct unit_header *header = dwarf_file_unit_signed(file, signature);

	while (reader_left(&columns)) {
		uint32_t column = reader_unsigned(&columns, 4);
		uint32_t offset = reader_unsigned(&offsets, 4);

		if (column <= PACKAGE_COLUMN_LIMIT)
			shares[column] = offset;
	}
	header = header ?: dwarf_file_unit_at(file, shares[DW_SECT_INFO]);
	if (!header || offsets.failed)
		return false;
	header->signature = signature;
	header->abbrev_offset += shares[DW_SECT_ABBREV];
	header->strings_offset = shares[DW_SECT_STR_OFFSETS];
	header->ranges_offset = shares[DW_SECT_RNGLISTS];
	sign(file, header);
	return true;
}

static struct error *read_package_index(struct dwarf_file *file, const struct dwarf_section *index)
{
	struct reader reader = index->contents;

	if (!reader.size)
		return NULL;
	reader_bytes(&reader, 4);

	uint64_t row_size = reader_unsigned(&reader, 4) * 4;

	reader_bytes(&reader, 4);

	uint64_t slot_count = reader_unsigned(&reader, 4);
	struct reader signatures = reader_slice(&reader, slot_count * 8);
	struct reader rows = reader_slice(&reader, slot_count * 4);
	struct reader columns = reader_slice(&reader, row_size);

	if (reader.failed || row_size > PACKAGE_COLUMN_LIMIT * 4)
		return dwarf_fault(index, reader.offset, "the index is cut short");
	while (reader_left(&rows)) {
		uint64_t signature = reader_unsigned(&signatures, 8);
		uint64_t row = reader_unsigned(&rows, 4);
		struct reader offsets = reader;

		if (!row)
			continue;
		reader_bytes(&offsets, (row - 1) * row_size);
		if (!place_unit(file, signature, columns, offsets))
			return dwarf_fault(index, offsets.offset, "this row describes no unit");
	}
	return NULL;
}

/* The caller closes *file even on failure. */
static struct error *read_file(struct elf_file *elf, enum role role, struct dwarf_file **opened)
{
	struct dwarf_file *file = *opened = xcalloc(1, sizeof(*file));

	file->elf = elf;
	file->owns_elf = role != BORROWED;
	file->is_split = role == SPLIT;
	for (int kind = 0; kind < SECTION_KINDS; kind++)
		file->sections[kind] = (struct dwarf_section){ file, section_names[kind] };
	vec_for_each(section, &elf->sections)
		TRY(add_section(file, section));
	vec_for_each(header, &file->units) {
		if (header->kind == DW_UT_type || header->kind == DW_UT_split_compile)
			sign(file, header);
	}
	TRY(read_package_index(file, &file->sections[SECTION_CU_INDEX]));
	return read_package_index(file, &file->sections[SECTION_TU_INDEX]);
}

/* Leaves *file NULL if there is no such file. */
static struct error *try_path(const struct elf_file *from, const char *path, enum role role,
			      struct dwarf_file **file)
{
	int fd = process_open_path(from->process, process_inner_path(from->process, path), 0);
	struct elf_file *elf;

	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR
			       ? NULL
			       : error_system(errno, "cannot open %s", path);
	TRY(elf_file_adopt_from(from->process, fd, path, &elf));
	return read_file(elf, role, file);
}

struct error *dwarf_file_open_split(const struct dwarf_file *file, const char *directory,
				    const char *name, struct dwarf_file **split)
{
	CLEANUP(dwarf_file_close_at) struct dwarf_file *found = NULL;
	const char *own = file->elf->path;
	AUTO_FREE char *as_built = name[0] == '/' || !directory[0]
					   ? xstrdup(name)
					   : xasprintf("%s/%s", directory, name);
	AUTO_FREE char *beside =
		xasprintf("%.*s%s", (int)(basename(own) - own), own, basename(name));

	TRY(try_path(file->elf, as_built, SPLIT, &found));
	if (!found)
		TRY(try_path(file->elf, beside, SPLIT, &found));
	if (!found)
		return error_new("the DWARF of %s needs %s, which is missing", own, as_built);
	*split = TAKE(found);
	return NULL;
}

/* Returns the other file's name, and leaves the checksum that both files have. */
static const char *read_supplement_link(struct reader *link)
{
	reader_bytes(link, 3);

	const char *name = reader_string(link);

	*link = reader_slice(link, reader_uleb128(link));
	return name;
}

/* DWARF 5's own way to name a supplement, which `dwz -5` uses. */
static struct error *open_standard_supplement(struct dwarf_file *file)
{
	struct reader wanted = file->sections[SECTION_SUP].contents;
	const char *name = read_supplement_link(&wanted), *own = file->elf->path;

	if (!*name)
		return NULL;

	AUTO_FREE char *path =
		xasprintf("%.*s%s", *name == '/' ? 0 : (int)(basename(own) - own), own, name);

	TRY(try_path(file->elf, path, SUPPLEMENT, &file->supplement));
	if (!file->supplement)
		return error_new("the DWARF of %s needs %s, which is missing", own, name);

	struct reader found = file->supplement->sections[SECTION_SUP].contents;

	read_supplement_link(&found);
	if (found.size != wanted.size ||
	    (found.size && memcmp(found.bytes, wanted.bytes, found.size)))
		return error_new("%s is from another build than %s", path, own);
	return NULL;
}

static bool needs_relocation(const struct elf_file *elf)
{
	return elf->type == ET_REL && elf->machine != EM_BPF &&
	       (elf_file_section_of_type(elf, SHT_RELA) || elf_file_section_of_type(elf, SHT_REL));
}

struct error *dwarf_file_open(struct elf_file *elf, struct dwarf_file **file)
{
	CLEANUP(dwarf_file_close_at) struct dwarf_file *opened = NULL;
	AUTO_FREE char *package = xasprintf("%s.dwp", elf->path);
	struct elf_file *holder, *supplement;
	Dwarf *relocated;

	TRY(elf_file_dwarf_holder(elf, &holder));
	if (needs_relocation(holder))
		TRY(elf_file_dwarf(elf, &relocated));
	TRY(read_file(holder, BORROWED, &opened));
	TRY(elf_file_supplement(holder, &supplement));
	if (supplement)
		TRY(read_file(supplement, BORROWED, &opened->supplement));
	else
		TRY(open_standard_supplement(opened));
	TRY(try_path(elf, package, SPLIT, &opened->package));
	*file = TAKE(opened);
	return NULL;
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_file_close(file->supplement);
	dwarf_file_close(file->package);
	if (file->owns_elf)
		elf_file_close(file->elf);
	vec_free(&file->units);
	map_free(&file->by_signature);
	arena_free(&file->arena);
	free(file);
}

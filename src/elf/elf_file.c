#include "elf/elf_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/file.h"
#include "elf/compress.h"
#include "elf/debug_info.h"
#include "process/regular_file.h"

/* A sparse file can claim any size at no cost to its maker. */
#define READ_LIMIT (UINT64_C(2) << 30)
#define HOLE_LIMIT (16 << 20)
#define COMPRESSED_WITH_ZSTD 2
#define SECTION_LIMIT (1 << 20)
#define LINKED_SECTION_LIMIT 16384
#define SEGMENT_LIMIT 1024
#define NOTES_LIMIT (64 << 10)

static uint64_t bytes_in_holes(int fd, off_t start, off_t end)
{
	uint64_t total = 0;

	for (off_t hole; (hole = lseek(fd, start, SEEK_HOLE)) >= 0 && hole < end;) {
		off_t data = lseek(fd, hole, SEEK_DATA);

		start = data > hole ? MIN(data, end) : end;
		total += start - hole;
	}
	return total;
}

struct error *elf_file_check_holes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (size > HOLE_LIMIT && offset < file->size &&
	    bytes_in_holes(file->fd, offset, offset + MIN(size, file->size - offset)) > HOLE_LIMIT)
		return error_new("%s has a part with more than 16 MiB of holes", file->path);
	return NULL;
}

static struct error *check_range(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (offset > file->size || size > file->size - offset)
		return error_new("%s is cut short: it has no %" PRIu64 " bytes at offset %#" PRIx64,
				 file->path, size, offset);
	if (size > READ_LIMIT)
		return error_new("%s has a part larger than 2 GiB", file->path);
	return elf_file_check_holes(file, offset, size);
}

struct error *elf_file_copy(const struct elf_file *file, uint64_t offset, void *buffer, size_t size)
{
	TRY(check_range(file, offset, size));
	if (file->fd < 0) {
		memcpy(buffer, file->image.bytes + offset, size);
		return NULL;
	}

	ssize_t got = pread(file->fd, buffer, size, offset);

	if (got < 0)
		return error_system(errno, "cannot read %s", file->path);
	return (size_t)got == size ? NULL : error_new("%s shrank while it was read", file->path);
}

bool elf_file_checksum(const struct elf_file *file, uint64_t limit, uint32_t *checksum)
{
	uint8_t buffer[16 << 10];

	*checksum = 0;
	if (file->size > limit)
		return false;
	for (uint64_t offset = 0; offset < file->size; offset += sizeof(buffer)) {
		size_t size = MIN(sizeof(buffer), file->size - offset);
		struct error *error = elf_file_copy(file, offset, buffer, size);

		if (error) {
			error_free(error);
			return false;
		}
		*checksum = crc32(*checksum, buffer, size);
	}
	return true;
}

struct error *elf_file_read(struct elf_file *file, uint64_t offset, uint64_t size,
			    struct reader *contents)
{
	TRY(check_range(file, offset, size));

	void *copy = arena_alloc(&file->arena, size);

	*contents = reader_over(copy, size, file->big_endian);
	return elf_file_copy(file, offset, copy, size);
}

static struct error *find_bytes(const struct elf_file *file, uint64_t address, uint64_t size,
				uint64_t *first)
{
	uint64_t last;

	if (!elf_file_offset_of(file, address, first) ||
	    (size &&
	     (!elf_file_offset_of(file, address + size - 1, &last) || last - *first != size - 1)))
		return error_new("%s does not hold the %" PRIu64 " bytes at address %#" PRIx64,
				 file->path, size, address);
	return NULL;
}

struct error *elf_file_read_address(struct elf_file *file, uint64_t address, uint64_t size,
				    struct reader *contents)
{
	uint64_t offset = 0;

	return find_bytes(file, address, size, &offset)
		       ?: elf_file_read(file, offset, size, contents);
}

struct error *elf_file_copy_address(const struct elf_file *file, uint64_t address, void *buffer,
				    size_t size)
{
	uint64_t offset = 0;

	return find_bytes(file, address, size, &offset)
		       ?: elf_file_copy(file, offset, buffer, size);
}

/* libelf knows zstd only from 0.189. */
static struct error *read_zstd_section(struct elf_file *file, const struct elf_section *section,
				       uint64_t size, struct reader *contents)
{
	size_t header_size = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	AUTO_FREE char *packed = xcalloc(1, section->size);
	CLEANUP(text_free) struct text plain = { 0 };

	TRY(elf_file_copy(file, section->offset, packed, section->size));
	TRY(error_wrap(decompress(packed + header_size, section->size - header_size,
				  MIN(size, READ_LIMIT), &plain),
		       "%s: %s", file->path, section->name));
	*contents = reader_over(arena_copy(&file->arena, plain.bytes, plain.length), plain.length,
				file->big_endian);
	return NULL;
}

struct error *elf_file_read_section(struct elf_file *file, const struct elf_section *section,
				    struct reader *contents)
{
	Elf_Scn *handle = elf_getscn(file->elf, section->index);
	bool compressed = section->flags & SHF_COMPRESSED;
	GElf_Chdr header;

	*contents = reader_over("", 0, file->big_endian);
	if (section->type == SHT_NOBITS || !section->size)
		return NULL;
	TRY(check_range(file, section->offset, section->size));

	if (compressed && gelf_getchdr(handle, &header) && header.ch_type == COMPRESSED_WITH_ZSTD)
		return read_zstd_section(file, section, header.ch_size, contents);

	/* libdw may have decompressed it already. */
	if (compressed && gelf_getchdr(handle, &header) &&
	    (header.ch_size > READ_LIMIT || elf_compress(handle, 0, 0) < 0))
		return error_new("%s: cannot decompress %s", file->path, section->name);

	Elf_Data *data = compressed ? elf_getdata(handle, NULL) : elf_rawdata(handle, NULL);

	if (!data || !data->d_buf)
		return error_new("%s: cannot read %s: %s", file->path, section->name,
				 elf_errmsg(-1));
	*contents = reader_over(data->d_buf, data->d_size, file->big_endian);
	return NULL;
}

struct error *elf_file_read_section_into(struct elf_file *file, const struct elf_section *section,
					 struct arena *arena, struct reader *contents)
{
	if (section->flags & SHF_COMPRESSED || section->type == SHT_NOBITS || !section->size)
		return elf_file_read_section(file, section, contents);
	*contents = reader_over("", 0, file->big_endian);
	TRY(check_range(file, section->offset, section->size));

	void *copy = arena_alloc(arena, section->size);

	TRY(elf_file_copy(file, section->offset, copy, section->size));
	*contents = reader_over(copy, section->size, file->big_endian);
	return NULL;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections) {
		if (!strcmp(section->name, name))
			return section;
	}
	return NULL;
}

bool elf_file_is_kernel(const struct elf_file *file)
{
	return elf_file_section(file, ".modinfo") || elf_file_section(file, "__param");
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	vec_for_each(section, &file->sections) {
		if (section->type == type)
			return section;
	}
	return NULL;
}

const struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(section, &file->sections) {
		bool takes_no_room = section->type == SHT_NOBITS && section->flags & SHF_TLS;

		if (section->flags & SHF_ALLOC && !takes_no_room &&
		    address - section->address < section->size)
			return section;
	}
	return NULL;
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	vec_for_each(segment, &file->segments) {
		if (segment->type == type)
			return segment;
	}
	return NULL;
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	vec_for_each(segment, &file->segments) {
		if (segment->type == PT_LOAD && address - segment->address < segment->file_size) {
			*offset = segment->offset + (address - segment->address);
			return true;
		}
	}

	const struct elf_section *section =
		file->type == ET_REL ? elf_file_section_at(file, address) : NULL;

	if (!section || section->type == SHT_NOBITS)
		return false;
	*offset = section->offset + (address - section->address);
	return true;
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vec_for_each(segment, &file->segments) {
		if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

static void skip_padding(struct reader *notes, unsigned alignment)
{
	size_t padding = align_up(notes->offset, alignment == 8 ? 8 : 4) - notes->offset;

	reader_bytes(notes, MIN(padding, reader_left(notes)));
}

bool elf_note_next(struct reader *notes, unsigned alignment, struct elf_note *note)
{
	if (!reader_left(notes))
		return false;

	uint32_t owner_size = reader_unsigned(notes, 4);
	uint32_t size = reader_unsigned(notes, 4);

	note->type = reader_unsigned(notes, 4);

	struct reader owner = reader_slice(notes, owner_size);

	note->owner = reader_string(&owner);
	skip_padding(notes, alignment);
	note->contents = reader_slice(notes, size);
	skip_padding(notes, alignment);
	return !notes->failed;
}

bool build_id_find(struct reader notes, unsigned alignment, struct build_id *id)
{
	struct elf_note note;

	while (elf_note_next(&notes, alignment, &note)) {
		if (note.type == NT_GNU_BUILD_ID && !strcmp(note.owner, "GNU") &&
		    note.contents.size && note.contents.size <= BUILD_ID_MAX) {
			id->size = note.contents.size;
			memcpy(id->bytes, note.contents.bytes, id->size);
			return true;
		}
	}
	return false;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

const char *build_id_hex(const struct build_id *id, char buffer[static 2 * BUILD_ID_MAX + 1])
{
	buffer[0] = 0;
	for (size_t i = 0; i < id->size; i++)
		snprintf(buffer + 2 * i, 3, "%02x", id->bytes[i]);
	return buffer;
}

bool build_id_parse(const char *hex, struct build_id *id)
{
	size_t length = strlen(hex);

	if (!length || length % 2 || length / 2 > BUILD_ID_MAX ||
	    strspn(hex, "0123456789abcdefABCDEF") != length)
		return false;
	id->size = length / 2;
	for (size_t i = 0; i < id->size; i++)
		id->bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	return true;
}

static bool find_build_id_at(struct elf_file *file, uint64_t offset, uint64_t size,
			     unsigned alignment)
{
	size = MIN(size, NOTES_LIMIT);

	AUTO_FREE void *notes = xcalloc(1, size + 1);
	struct error *error = elf_file_copy(file, offset, notes, size);
	bool found = !error && build_id_find(reader_over(notes, size, file->big_endian), alignment,
					     &file->build_id);

	error_free(error);
	return found;
}

static void find_build_id(struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".note.gnu.build-id");

	if (!section)
		section = elf_file_section(file, ".notes"); /* the kernel's */
	if (section && find_build_id_at(file, section->offset, section->size, 4))
		return;
	vec_for_each(segment, &file->segments) {
		if (segment->type == PT_NOTE &&
		    find_build_id_at(file, segment->offset, segment->file_size, segment->alignment))
			return;
	}
}

/* Gives an address to each loaded section that is, or is not, code. */
static void place_sections(struct elf_file *file, bool code, uint64_t *next)
{
	vec_for_each(section, &file->sections) {
		Elf_Scn *handle = elf_getscn(file->elf, section->index);
		GElf_Shdr header;

		if (!(section->flags & SHF_ALLOC) || !!(section->flags & SHF_EXECINSTR) != code ||
		    !gelf_getshdr(handle, &header))
			continue;
		section->address = header.sh_addr = align_up(*next, MAX(header.sh_addralign, 1));
		gelf_update_shdr(handle, &header);
		*next = section->address + section->size;
	}
}

/* A program runs without its section headers, so damaged ones count as absent. */
static void read_sections(struct elf_file *file)
{
	size_t count, names;
	GElf_Shdr header;
	uint64_t next = 0;

	if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names) ||
	    !gelf_getshdr(elf_getscn(file->elf, names), &header))
		return;

	struct error *error = header.sh_size > HOLE_LIMIT
				      ? check_range(file, header.sh_offset, header.sh_size)
				      : NULL;

	if (error) {
		error_free(error);
		return;
	}
	if (file->type != ET_REL && count > LINKED_SECTION_LIMIT)
		return;
	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
		struct elf_section section = {
			.name = elf_strptr(file->elf, names, header.sh_name) ?: "",
			.index = i,
			.type = header.sh_type,
			.link = header.sh_link,
			.info = header.sh_info,
			.flags = header.sh_flags,
			.address = header.sh_addr,
			.offset = header.sh_offset,
			.size = header.sh_size,
		};

		vec_push_in(&file->arena, &file->sections, section);
	}
	if (file->type == ET_REL) {
		place_sections(file, true, &next);
		place_sections(file, false, &next);
	}
}

static void read_segments(struct elf_file *file)
{
	size_t count;
	GElf_Phdr header;

	if (elf_getphdrnum(file->elf, &count) || count > SEGMENT_LIMIT)
		return;
	for (size_t i = 0; i < count && gelf_getphdr(file->elf, i, &header); i++) {
		struct elf_segment segment = {
			.type = header.p_type,
			.flags = header.p_flags,
			.address = header.p_vaddr,
			.offset = header.p_offset,
			.file_size = header.p_filesz,
			.memory_size = header.p_memsz,
			.alignment = header.p_align,
		};

		vec_push_in(&file->arena, &file->segments, segment);
	}
}

/* Runs before libelf, which allocates for whatever section count section 0 claims. */
static struct error *check_header(struct elf_file *file)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)] = { 0 };

	TRY(elf_file_copy(file, 0, bytes, MIN(sizeof(bytes), file->size)));
	if (memcmp(bytes, ELFMAG, SELFMAG))
		return error_new("%s is not an ELF file", file->path);
	file->address_size = bytes[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	file->big_endian = bytes[EI_DATA] == ELFDATA2MSB;

	unsigned word = file->address_size;
	struct reader header = reader_over(bytes, sizeof(bytes), file->big_endian);

	reader_seek(&header, offsetof(Elf64_Ehdr, e_entry) + 2 * word);

	uint64_t first_section = reader_unsigned(&header, word);
	uint64_t size_field = first_section + offsetof(Elf64_Shdr, sh_flags) + 3 * word;

	if (!first_section || size_field >= file->size || file->size - size_field < word)
		return NULL;
	TRY(elf_file_copy(file, size_field, bytes, word));
	reader_seek(&header, 0);
	if (reader_unsigned(&header, word) > SECTION_LIMIT)
		return error_new("%s claims more than %d sections", file->path, SECTION_LIMIT);
	return NULL;
}

static struct error *parse(struct elf_file *file)
{
	GElf_Ehdr header;

	TRY(check_header(file));
	elf_version(EV_CURRENT);
	file->elf = file->fd < 0 ? elf_memory(file->image.bytes, file->image.length)
				 : elf_begin(file->fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(file->elf, &header))
		return error_new("%s has a damaged ELF header", file->path);
	file->type = header.e_type;
	file->machine = header.e_machine;
	file->entry = header.e_entry;
	read_sections(file);
	read_segments(file);
	if (!file->sections.count && !file->segments.count)
		return error_new("%s is cut short or damaged: it has no sections or segments",
				 file->path);
	find_build_id(file);
	return NULL;
}

static struct elf_file *create(int fd, const char *path)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));

	file->fd = fd;
	file->path = arena_strdup(&file->arena, path);
	return file;
}

struct error *elf_file_adopt(int fd, const char *path, struct elf_file **file)
{
	AUTO_ELF_FILE struct elf_file *opened = create(fd, path);
	struct stat status;

	if (fstat(fd, &status))
		return error_system(errno, "cannot examine %s", path);
	opened->size = status.st_size;
	TRY(parse(opened));
	*file = TAKE(opened);
	return NULL;
}

struct error *elf_file_adopt_from(struct process *process, int fd, const char *path,
				  struct elf_file **file)
{
	TRY(elf_file_adopt(fd, path, file));
	(*file)->process = process_ref(process);
	return NULL;
}

struct error *elf_file_from_memory(struct text *image, const char *name, struct elf_file **file)
{
	AUTO_ELF_FILE struct elf_file *opened = create(-1, name);

	opened->size = image->length;
	opened->image = *image;
	*image = (struct text){ 0 };
	text_string(&opened->image); /* so that even an empty image has an address */
	TRY(parse(opened));
	*file = TAKE(opened);
	return NULL;
}

static struct error *open_compressed(int fd, const char *path, struct elf_file **file)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(text_free) struct text packed = { 0 };
	CLEANUP(text_free) struct text image = { 0 };

	TRY(error_wrap(file_read(link, READ_LIMIT, &packed), "%s", path));
	TRY(error_wrap(decompress(packed.bytes, packed.length, READ_LIMIT, &image), "%s", path));
	return elf_file_from_memory(&image, path, file);
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
	int fd = open_regular_file(path);
	char magic[8];

	if (fd < 0 && errno == ENOEXEC)
		return error_new("%s is not a regular file", path);
	if (fd < 0)
		return error_system(errno, "cannot open %s", path);

	AUTO_PROCESS struct process *owner = process_of_owner(fd);

	if (pread(fd, magic, sizeof(magic), 0) != sizeof(magic) ||
	    !is_compressed(magic, sizeof(magic)))
		return elf_file_adopt_from(owner, fd, path, file);

	AUTO_CLOSE int packed = fd;

	TRY(open_compressed(packed, path, file));
	(*file)->process = TAKE(owner);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	debug_info_close(file->debug_info);
	elf_end(file->elf);
	close_at(&file->fd);
	process_unref(file->process);
	text_free(&file->image);
	arena_free(&file->arena);
	free(file);
}

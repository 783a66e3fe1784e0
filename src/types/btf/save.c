/*
 * An ELF file gets a new tail: the BTF, the section names and the section headers. Nothing else
 * moves, so what is loaded stays the same to the byte.
 */
#include "types/btf/save.h"

#include <errno.h>
#include <sys/sendfile.h>

#include "base/atomic_file.h"
#include "base/file.h"
#include "types/btf/distill.h"

#define SECTION_NAME ".BTF"

/* A field's offset and size, in the structure of the file's class. */
#define FIELD(elf, structure, name)                                                \
	((elf)->address_size == 4                                                  \
		 ? (struct header_field){ offsetof(Elf32_##structure, name),       \
					  sizeof(((Elf32_##structure *)0)->name) } \
		 : (struct header_field){ offsetof(Elf64_##structure, name),       \
					  sizeof(((Elf64_##structure *)0)->name) })

struct header_field {
	size_t offset, size;
};

struct error *btf_save_raw(const struct btf *btf, const char *path)
{
	uint32_t size;
	const void *bytes = allocated((void *)btf__raw_data(btf, &size));

	if (strcmp(path, "-") && strcmp(path, "/dev/stdout"))
		return file_replace(path, bytes, size);

	int code = file_write_all(STDOUT_FILENO, bytes, size);

	return code ? error_system(code, "cannot write %s", path) : NULL;
}

static size_t names_index(const struct elf_file *elf)
{
	size_t index = 0;

	elf_getshdrstrndx(elf->elf, &index);
	return index;
}

/* Where the contents end: all of them, or those that stay in place. */
static uint64_t end_of_contents(const struct elf_file *elf, bool all)
{
	const struct elf_section *old = elf_file_section(elf, SECTION_NAME);
	const struct elf_section *old_base = elf_file_section(elf, DISTILLED_BASE_SECTION);
	GElf_Ehdr header;

	gelf_getehdr(elf->elf, &header);

	uint64_t end = MAX(gelf_fsize(elf->elf, ELF_T_EHDR, 1, EV_CURRENT),
			   header.e_phoff + elf->segments.count * header.e_phentsize);

	if (all)
		end = MAX(end, header.e_shoff + elf->sections.count * header.e_shentsize);
	vec_for_each(segment, &elf->segments)
		end = MAX(end, segment->offset + segment->file_size);
	vec_for_each(section, &elf->sections) {
		if (section->index && section->type != SHT_NOBITS &&
		    (all ||
		     (section != old && section != old_base && section->index != names_index(elf))))
			end = MAX(end, section->offset + section->size);
	}
	return end;
}

static const char *obstacle(const struct elf_file *elf)
{
	const struct elf_section *old = elf_file_section(elf, SECTION_NAME);

	if (elf->fd < 0)
		return "it is compressed";
	if (!names_index(elf) || names_index(elf) >= elf->sections.count)
		return "it has no section headers";
	if (old && old->size && old->flags & SHF_ALLOC)
		return "its " SECTION_NAME " is part of the loaded image";
	if (elf_file_section(elf, ".BTF.ext"))
		return "its .BTF.ext refers to the BTF that it has";
	if (end_of_contents(elf, true) > elf->size)
		return "it is cut short";
	if (align_up(end_of_contents(elf, true), 8) < elf->size)
		return "a signature or other data follows its sections";
	return NULL;
}

struct error *btf_check_room(const struct elf_file *elf)
{
	const char *why = obstacle(elf);

	return why ? error_new("cannot put BTF into %s, as %s; use -o", elf->path, why) : NULL;
}

static void put(const struct elf_file *elf, void *structure, struct header_field field,
		uint64_t value)
{
	uint8_t *bytes = (uint8_t *)structure + field.offset;

	for (size_t i = 0; i < field.size; i++, value >>= 8)
		bytes[elf->big_endian ? field.size - 1 - i : i] = value;
}

struct tail {
	uint64_t offset;
	struct text bytes;
	char header[sizeof(Elf64_Ehdr)];
};

static uint64_t tail_align(struct tail *tail, unsigned alignment)
{
	uint64_t end = tail->offset + tail->bytes.length;

	text_repeat(&tail->bytes, 0, align_up(end, alignment) - end);
	return align_up(end, alignment);
}

static void describe_btf(const struct elf_file *elf, char *section, uint64_t offset, uint64_t size)
{
	put(elf, section, FIELD(elf, Shdr, sh_type), SHT_PROGBITS);
	put(elf, section, FIELD(elf, Shdr, sh_flags), 0);
	put(elf, section, FIELD(elf, Shdr, sh_addr), 0);
	put(elf, section, FIELD(elf, Shdr, sh_offset), offset);
	put(elf, section, FIELD(elf, Shdr, sh_size), size);
	put(elf, section, FIELD(elf, Shdr, sh_addralign), 4);
}

struct btf_section {
	const char *name;
	const struct btf *btf; /* NULL to leave it out */
	size_t index;
	uint64_t offset;
	uint32_t size, name_offset; /* the second is 0 if the section was there before */
};

enum {
	BTF_SECTIONS = 2
};

static void append_contents(struct tail *tail, struct btf_section *section)
{
	const void *raw = allocated((void *)btf__raw_data(section->btf, &section->size));

	section->offset = tail_align(tail, 4);
	text_append(&tail->bytes, raw, section->size);
}

/* Gives each section its place in the table, and a new one its name. Returns the table's length. */
static size_t append_names(const struct elf_file *elf, struct tail *tail, uint64_t names_at,
			   struct btf_section *sections)
{
	size_t count = elf->sections.count;

	for (size_t i = 0; i < BTF_SECTIONS && sections[i].btf; i++) {
		const struct elf_section *old = elf_file_section(elf, sections[i].name);

		sections[i].index = old ? old->index : count++;
		if (old)
			continue;
		sections[i].name_offset = tail_align(tail, 1) - names_at;
		text_append(&tail->bytes, sections[i].name, strlen(sections[i].name) + 1);
	}
	return count;
}

static struct error *make_tail(const struct elf_file *elf, struct btf_section *sections,
			       struct tail *tail)
{
	const struct elf_section *names = &elf->sections.items[names_index(elf)];
	size_t entry_size = gelf_fsize(elf->elf, ELF_T_SHDR, 1, EV_CURRENT);
	GElf_Ehdr header;

	for (size_t i = 0; i < BTF_SECTIONS && sections[i].btf; i++)
		append_contents(tail, &sections[i]);

	uint64_t names_at = tail_align(tail, 1);

	TRY(elf_file_copy(elf, names->offset, text_extend(&tail->bytes, names->size), names->size));

	size_t count = append_names(elf, tail, names_at, sections);
	uint64_t names_size = tail_align(tail, 1) - names_at, table_at = tail_align(tail, 8);
	char *table = memset(text_extend(&tail->bytes, count * entry_size), 0, count * entry_size);

	gelf_getehdr(elf->elf, &header);
	TRY(elf_file_copy(elf, header.e_shoff, table, elf->sections.count * entry_size));
	TRY(elf_file_copy(elf, 0, tail->header, sizeof(tail->header)));
	for (size_t i = 0; i < BTF_SECTIONS && sections[i].btf; i++) {
		char *entry = table + sections[i].index * entry_size;

		describe_btf(elf, entry, sections[i].offset, sections[i].size);
		if (sections[i].name_offset)
			put(elf, entry, FIELD(elf, Shdr, sh_name), sections[i].name_offset);
	}
	put(elf, table + names->index * entry_size, FIELD(elf, Shdr, sh_offset), names_at);
	put(elf, table + names->index * entry_size, FIELD(elf, Shdr, sh_size), names_size);

	/* A count that is too large for the file's header goes in the null section. */
	put(elf, table, FIELD(elf, Shdr, sh_size), count < SHN_LORESERVE ? 0 : count);
	put(elf, tail->header, FIELD(elf, Ehdr, e_shnum), count < SHN_LORESERVE ? count : 0);
	put(elf, tail->header, FIELD(elf, Ehdr, e_shoff), table_at);
	return NULL;
}

static void tail_free(struct tail *tail)
{
	text_free(&tail->bytes);
}

struct error *btf_save_in_elf(const struct btf *btf, const struct btf *distilled_base,
			      const struct elf_file *elf)
{
	struct btf_section sections[BTF_SECTIONS] = { { SECTION_NAME, btf },
						      { DISTILLED_BASE_SECTION, distilled_base } };
	CLEANUP(atomic_file_discard) struct atomic_file file = { 0 };
	CLEANUP(tail_free) struct tail tail = { 0 };
	off_t copied = gelf_fsize(elf->elf, ELF_T_EHDR, 1, EV_CURRENT);

	TRY(btf_check_room(elf));
	tail.offset = end_of_contents(elf, false);
	TRY(make_tail(elf, sections, &tail));
	TRY(atomic_file_begin(&file, elf->path, LAST_LINK_FOLLOW));

	int code = file_write_all(file.fd, tail.header, copied);

	while (!code && (uint64_t)copied < tail.offset) {
		ssize_t sent = sendfile(file.fd, elf->fd, &copied, tail.offset - copied);

		code = sent > 0 ? 0 : sent ? errno : EIO;
	}
	code = code ?: file_write_all(file.fd, tail.bytes.bytes, tail.bytes.length);
	if (code)
		return error_system(code, "cannot write %s", elf->path);
	TRY(atomic_file_copy_permissions(&file, elf->fd));
	return atomic_file_commit(&file, NULL, 0);
}

#include "types/btf/load.h"

#include <errno.h>

#include "base/file.h"
#include "elf/compress.h"
#include "process/regular_file.h"
#include "types/btf/distill.h"

enum {
	RAW_LIMIT = 1 << 30
};

/* Split BTF has no marker: it is recognised by failing validation without a base. */
static struct error *parse(struct btf_source source, const struct load_request *request,
			   struct btf **btf)
{
	struct error *error = btf_parse(&source, request->standard, btf);

	if (!error || !request->base)
		return error;

	source.base = request->base;

	struct error *as_split = btf_parse(&source, request->standard, btf);

	if (as_split && error->code != ENOLINK) {
		error_free(as_split);
		return error;
	}
	error_free(error);
	return as_split;
}

static struct error *load_raw(const char *path, struct load_request *request, struct btf **btf)
{
	CLEANUP(text_free) struct text raw = { 0 };

	TRY(file_read(path, RAW_LIMIT, &raw));
	request->found = FORMAT_BTF;
	return error_wrap(parse((struct btf_source){ raw.bytes, raw.length }, request, btf), "%s",
			  path);
}

static struct error *load_section(struct elf_file *elf, const struct elf_section *section,
				  struct load_request *request, struct btf **btf)
{
	struct reader contents;
	const struct elf_section *distilled = elf_file_section(elf, DISTILLED_BASE_SECTION);
	struct btf_source source = { .pointer_size = elf->address_size };

	request->found = FORMAT_BTF;
	if (distilled && !request->takes_distilled_base)
		return error_new("the BTF of %s is relative to its " DISTILLED_BASE_SECTION
				 ", which has no members; load the module, or give its DWARF",
				 elf->path);
	if (distilled) {
		TRY(elf_file_read_section(elf, distilled, &contents));
		TRY(error_wrap(btf_parse(&(struct btf_source){ contents.bytes, contents.size,
							       .pointer_size = elf->address_size },
					 request->standard, &request->distilled_base),
			       "%s: " DISTILLED_BASE_SECTION, elf->path));
	}
	TRY(elf_file_read_section(elf, section, &contents));
	source.bytes = contents.bytes;
	source.size = contents.size;
	source.base = request->distilled_base;
	return error_wrap(distilled ? btf_parse(&source, request->standard, btf)
				    : parse(source, request, btf),
			  "%s", elf->path);
}

static struct error *load_elf(struct elf_file *elf, struct load_request *request, struct btf **btf)
{
	const struct elf_section *section = elf_file_section(elf, ".BTF");
	bool has_btf = section && section->size && section->type != SHT_NOBITS;
	bool is_usable = request->takes_distilled_base || request->insists ||
			 !elf_file_section(elf, DISTILLED_BASE_SECTION);

	if (request->preferred == FORMAT_BTF && has_btf && is_usable)
		return load_section(elf, section, request, btf);
	if (request->preferred == FORMAT_BTF && request->insists)
		return error_new("%s has no .BTF section", elf->path);
	request->found = FORMAT_DWARF;

	struct error *error = dwarf_convert(elf, &request->conversion, btf, &request->omitted);

	if (!error || error->code != ENODATA || !has_btf || request->insists)
		return error;
	error_free(error);
	return load_section(elf, section, request, btf);
}

/* Whatever is not ELF is taken for BTF, and so is what cannot be read twice, such as a pipe. */
static bool is_raw(const char *path)
{
	AUTO_CLOSE int fd = open_regular_file(path);
	char magic[8] = { 0 };

	if (fd < 0)
		return errno == ENOEXEC;
	return read(fd, magic, sizeof(magic)) >= 0 && memcmp(magic, ELFMAG, SELFMAG) &&
	       !is_compressed(magic, sizeof(magic));
}

static const char *take_prefix(const char *source, struct load_request *request)
{
	static const char *const prefixes[] = { [FORMAT_BTF] = "btf:", [FORMAT_DWARF] = "dwarf:" };

	for (size_t format = 0; format < ARRAY_SIZE(prefixes); format++) {
		if (!strncmp(source, prefixes[format], strlen(prefixes[format]))) {
			request->preferred = format;
			request->insists = true;
			return source + strlen(prefixes[format]);
		}
	}
	return source;
}

struct error *btf_load(const char *source, struct load_request *request, struct btf **btf)
{
	const char *path = take_prefix(source, request);
	AUTO_ELF_FILE struct elf_file *elf = NULL;

	if (is_raw(path)) {
		if (request->insists && request->preferred == FORMAT_DWARF)
			return error_new("%s is not an ELF file, so it has no DWARF", path);
		return load_raw(path, request, btf);
	}
	TRY(elf_file_open(path, &elf));
	return load_elf(elf, request, btf);
}

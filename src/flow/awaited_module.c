#include "flow/awaited_module.h"

#include <sys/utsname.h>

#include "elf/kernel_file.h"

/* .modinfo is a run of KEY=VALUE strings. */
static const char *module_info(struct elf_file *file, const char *key)
{
	const struct elf_section *section =
		file->type == ET_REL ? elf_file_section(file, ".modinfo") : NULL;
	struct reader info = { 0 };

	if (section)
		error_free(elf_file_read_section(file, section, &info));
	for (size_t at = 0; at < info.size;) {
		const char *entry = (const char *)info.bytes + at;
		size_t length = strnlen(entry, info.size - at);

		if (length < info.size - at && !strncmp(entry, key, strlen(key)))
			return entry + strlen(key);
		at += length + 1;
	}
	return NULL;
}

const char *module_file_name(struct elf_file *file)
{
	const char *name = module_info(file, "name=") ?: "";
	size_t plain = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_");

	return plain && !name[plain] ? name : NULL;
}

static struct error *read_bytes(struct code_module *module, uint64_t address, void *buffer,
				size_t size)
{
	struct code_module *of_file = awaited_module_of(module)->of_file;

	return of_file->ops->read(of_file, address, buffer, size);
}

static struct address_label label_of(struct code_module *module, uint64_t address)
{
	return code_module_label(awaited_module_of(module)->of_file, address);
}

static struct elf_file *debug_file(struct code_module *module)
{
	return awaited_module_of(module)->debug_file ?: awaited_module_of(module)->file;
}

static void destroy(struct code_module *module)
{
	struct awaited_module *self = awaited_module_of(module);

	code_module_destroy(self->of_file);
	elf_file_close(self->debug_file);
	elf_file_close(self->file);
	arena_free(&module->arena);
	free(self);
}

static bool is_init(const struct elf_section *section)
{
	return !strncmp(section->name, ".init", strlen(".init"));
}

/*
 * See examine() in kernel.c. Code for init, and all the rest, each end in padding. Two zeros are an
 * instruction, so the decoding ends well if the last function is followed by an even number alone.
 */
static bool is_followed_by_odd_padding(const struct awaited_module *self,
				       const struct code_piece *piece)
{
	const struct elf_section *own = elf_file_section_at(self->file, piece->address);
	bool is_last_section = true;
	uint64_t end = 0;

	vec_for_each(symbol, &self->module.symbols->symbols) {
		const struct elf_section *section =
			elf_file_section_at(self->file, symbol->address);

		if (symbol->kind == SYMBOL_FUNCTION && symbol->address > piece->address &&
		    section && is_init(section) == is_init(own))
			return false;
	}
	vec_for_each(section, &self->file->sections) {
		GElf_Shdr header;

		if (!(section->flags & SHF_EXECINSTR) || is_init(section) != is_init(own) ||
		    !gelf_getshdr(elf_getscn(self->file->elf, section->index), &header))
			continue;
		end = align_up(end, header.sh_addralign ?: 1) + section->size;
		is_last_section &= section <= own || !section->size;
	}
	return end % 2 || !is_last_section;
}

static bool has_namesake(const struct code_module *module, uint64_t address)
{
	const struct symbol *own = symbol_at(module->symbols, address);

	vec_for_each(symbol, &module->symbols->symbols) {
		if (own && symbol->address != address && !strcmp(symbol->name, own->name))
			return true;
	}
	return false;
}

static bool is_listed_in(const struct awaited_module *self, const struct elf_section *table,
			 const struct code_piece *piece)
{
	AUTO_FREE uint64_t *addresses = xcalloc(1, table->size);

	error_free(self->of_file->ops->read(self->of_file, table->address, addresses, table->size));
	for (size_t i = 0; i < table->size / sizeof(*addresses); i++) {
		if (addresses[i] - piece->address < piece->size)
			return true;
	}
	return false;
}

/* The kernel would say so only in its log. A .cold part goes by its function. */
static bool takes_no_kprobes(const struct awaited_module *self, const struct code_piece *piece)
{
	const struct elf_section *ftrace_calls = elf_file_section(self->file, "__mcount_loc");
	const struct elf_section *blacklist = elf_file_section(self->file, "_kprobe_blacklist");
	const char *section = elf_file_section_at(self->file, piece->address)->name;

	return (ftrace_calls && !strstr(piece->name, ".cold") &&
		!is_listed_in(self, ftrace_calls, piece)) ||
	       (blacklist && is_listed_in(self, blacklist, piece)) ||
	       !strcmp(section, ".kprobes.text") || !strcmp(section, ".noinstr.text");
}

static void examine(const struct code_module *module, struct code_piece *piece)
{
	const struct awaited_module *self = awaited_module_of((struct code_module *)module);

	if (takes_no_kprobes(self, piece))
		piece->hazard =
			"in a function that is marked notrace, or that kprobes must stay out of";
	else if (has_namesake(module, piece->address))
		piece->hazard = "in a function whose name is not unique in its module, which must "
				"therefore be loaded first";
	else if (self->pads_with_zeros && module->decoder->kprobes_decode_all &&
		 is_followed_by_odd_padding(self, piece))
		piece->hazard = LAST_FUNCTION_HAZARD;
}

static bool has_anchor(const struct awaited_module *self, size_t section)
{
	vec_for_each(known, &self->sections) {
		if (known->section->index == section)
			return true;
	}
	return false;
}

static void find_anchors(struct awaited_module *self)
{
	const struct elf_file *file = self->file;
	const struct elf_section *table = elf_file_section_of_type(file, SHT_SYMTAB);
	Elf_Data *symbols = table ? elf_getdata(elf_getscn(file->elf, table->index), NULL) : NULL;
	GElf_Sym symbol;

	for (; gelf_getsym(symbols, (int)self->symbol_count, &symbol); self->symbol_count++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_shndx < file->sections.count && !has_anchor(self, symbol.st_shndx))
			vec_push_in(
				&self->module.arena, &self->sections,
				(struct awaited_section){ &file->sections.items[symbol.st_shndx],
							  self->symbol_count, symbol.st_value });
	}
}

static struct error *check_release(struct elf_file *file)
{
	const char *magic = module_info(file, "vermagic=") ?: "";
	int length = (int)strcspn(magic, " ");
	struct utsname system;

	uname(&system);
	/* With symbol versions, the kernel takes a module of another release if they agree. */
	if (strstr(magic, " modversions") ||
	    (!strncmp(magic, system.release, length) && !system.release[length]))
		return NULL;
	return error_new("%s was built for Linux %.*s, and this is %s", file->path, length, magic,
			 system.release);
}

struct error *awaited_module_create(struct elf_file *file, bool pads_with_zeros,
				    struct awaited_module **awaited)
{
	static const struct code_module_ops ops = { read_bytes, label_of, debug_file, destroy,
						    examine };
	AUTO_ELF_FILE struct elf_file *owned = file;
	struct code_module *of_file;

	TRY(check_release(file));
	TRY(code_module_of_file(file, &of_file));

	struct awaited_module *self = *awaited = xcalloc(1, sizeof(*self));

	self->module = (struct code_module){
		.name = module_file_name(file),
		.decoder = of_file->decoder,
		.symbols = of_file->symbols,
		.is_kernel = true,
		.is_live = true,
		.is_awaited = true,
		.is_big_endian = of_file->is_big_endian,
		.quirks = host_emulator_quirks(),
		.ops = &ops,
	};
	self->file = TAKE(owned);
	self->of_file = of_file;
	self->debug_file = module_debug_file(self->module.name, &file->build_id);
	self->pads_with_zeros = pads_with_zeros;
	stat(file->path, &self->as_read);
	find_anchors(self);
	return NULL;
}

void awaited_module_give_way(struct awaited_module *awaited)
{
	vec_for_each(each, &awaited->sections) {
		if (awaited->is_unloaded || is_init(each->section))
			each->base = 0;
	}
}

bool awaited_module_file_has_changed(const struct awaited_module *awaited)
{
	struct stat now;

	return !stat(awaited->file->path, &now) &&
	       (now.st_ino != awaited->as_read.st_ino ||
		memcmp(&now.st_mtim, &awaited->as_read.st_mtim, sizeof(now.st_mtim)));
}

bool awaited_module_address(const struct awaited_module *awaited, uint64_t loaded,
			    uint64_t *in_file)
{
	vec_for_each(each, &awaited->sections) {
		if (each->base && loaded - each->base < each->section->size) {
			*in_file = each->section->address + (loaded - each->base);
			return true;
		}
	}
	return false;
}

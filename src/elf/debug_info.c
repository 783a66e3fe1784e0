#include "elf/debug_info.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "elf/compress.h"
#include "process/regular_file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MINI_DEBUG_LIMIT (256 << 20)
#define DWARF_LIMIT (UINT64_C(16) << 30)

struct debug_info {
	struct elf_file *separate, *mini, *supplement;
	bool sought_separate, sought_mini;
	Dwfl *relocator; /* if set, it owns `dwarf` */
	Dwarf *dwarf;
	struct error *failure; /* why there is no `dwarf` */
};

/* What identifies the matching debug file. */
struct debug_file_id {
	const struct build_id *build_id;
	bool has_checksum;
	uint32_t checksum;
};

static struct debug_info *info_of(struct elf_file *file)
{
	if (!file->debug_info)
		file->debug_info = arena_alloc(&file->arena, sizeof(*file->debug_info));
	return file->debug_info;
}

static bool has_checksum(const struct elf_file *file, uint32_t wanted)
{
	uint32_t checksum;

	return elf_file_checksum(file, DWARF_LIMIT, &checksum) && checksum == wanted;
}

static struct elf_file *accept_candidate(int fd, const char *path,
					 const struct debug_file_id *wanted)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;

	if (fd >= 0)
		error_free(elf_file_adopt(fd, path, &file));
	if (!file)
		return NULL;
	if (wanted->build_id->size ? build_id_equal(wanted->build_id, &file->build_id)
				   : wanted->has_checksum && has_checksum(file, wanted->checksum))
		return TAKE(file);
	return NULL;
}

/* Build IDs can be forged, so a debug file must belong to root, us or the ELF file's owner. */
static bool may_describe(int fd, const struct elf_file *file)
{
	struct stat candidate, described;

	return !fstat(fd, &candidate) &&
	       (!candidate.st_uid || candidate.st_uid == geteuid() ||
		(!fstat(file->fd, &described) && candidate.st_uid == described.st_uid));
}

/* Looks where the owner's process would. Frees `path`. */
static struct elf_file *try_path(const struct elf_file *owner, const struct debug_file_id *wanted,
				 char *path)
{
	AUTO_FREE char *owned = path;
	int fd = process_open_path(owner->process, path, 0);

	if (fd >= 0 && !may_describe(fd, owner)) {
		notice("warning: %s is ignored, since it belongs neither to root "
		       "nor to the owner of %s",
		       path, owner->path);
		close(fd);
		return NULL;
	}

	struct elf_file *found = accept_candidate(fd, path, wanted);

	if (found)
		found->process = process_ref(owner->process);
	return found;
}

/* The host's debug packages come first, also for containers. This path is trusted. */
static struct elf_file *try_build_id(const struct elf_file *owner,
				     const struct debug_file_id *wanted)
{
	char hex[2 * BUILD_ID_MAX + 1];

	if (!wanted->build_id->size)
		return NULL;
	build_id_hex(wanted->build_id, hex);

	AUTO_FREE char *path = xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex, hex + 2);
	struct elf_file *found = accept_candidate(open_regular_file(path), path, wanted);

	if (found || !owner || !owner->process || owner->process->root < 0)
		return found;
	return try_path(owner, wanted, TAKE(path));
}

/* libdebuginfod brings in curl and TLS, which cost more to load than a whole start of Dowse. */
static struct elf_file *try_debuginfod(const struct build_id *id)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	void *library =
		servers && *servers && id->size ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : NULL;

	if (!library)
		return NULL;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const uint8_t *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin();
	AUTO_FREE char *path = NULL;

	if (!client)
		return NULL;

	int fd = find(client, id->bytes, id->size, &path);

	end(client);
	return accept_candidate(fd, path, &(struct debug_file_id){ id });
}

struct elf_file *debug_file_by_build_id(const struct build_id *id)
{
	return try_build_id(NULL, &(struct debug_file_id){ id }) ?: try_debuginfod(id);
}

static char *directory_of(const struct elf_file *file)
{
	bool is_in_our_root = !file->process || file->process->root < 0;
	char *path = (is_in_our_root ? realpath(file->path, NULL) : NULL)
			     ?: xstrdup(process_inner_path(file->process, file->path));

	*(strrchr(path, '/') ?: path) = 0;
	return path;
}

static const char *read_debug_link(struct elf_file *file, struct debug_file_id *wanted)
{
	const struct elf_section *section = elf_file_section(file, ".gnu_debuglink");
	struct reader link = { 0 };

	if (!section)
		return NULL;
	error_free(elf_file_read_section(file, section, &link));

	const char *name = reader_string(&link);

	reader_seek(&link, align_up(link.offset, 4));
	wanted->checksum = reader_unsigned(&link, 4);
	wanted->has_checksum = !link.failed;
	return link.failed ? NULL : name;
}

static struct elf_file *find_separate(struct elf_file *file)
{
	struct debug_file_id wanted = { &file->build_id };
	struct elf_file *found = try_build_id(file, &wanted);

	if (found)
		return found;

	AUTO_FREE char *directory = directory_of(file);
	const char *own_name = basename(file->path);
	const char *link = read_debug_link(file, &wanted);

	if (link && strcmp(link, own_name))
		found = try_path(file, &wanted, xasprintf("%s/%s", directory, link));
	if (link && !found)
		found = try_path(file, &wanted, xasprintf("%s/.debug/%s", directory, link));
	return found
		       ?: try_path(file, &wanted,
				   xasprintf(DEBUG_DIRECTORY "%s/%s", directory, link ?: own_name));
}

struct elf_file *elf_file_debug_file(struct elf_file *file)
{
	struct debug_info *info = info_of(file);

	if (!info->sought_separate)
		info->separate = find_separate(file);
	info->sought_separate = true;
	return info->separate;
}

bool elf_file_offer_debug_file(struct elf_file *file, const char *path)
{
	struct debug_info *info = info_of(file);
	struct elf_file *offered = accept_candidate(open_regular_file(path), path,
						    &(struct debug_file_id){ &file->build_id });

	if (!offered)
		return false;
	if (info->sought_separate || !elf_file_section_of_type(offered, SHT_SYMTAB)) {
		elf_file_close(offered);
		return true;
	}
	offered->process = process_of_owner(offered->fd);
	info->separate = offered;
	info->sought_separate = true;
	return true;
}

static struct error *open_mini(struct elf_file *file, const struct elf_section *section,
			       struct elf_file **mini)
{
	CLEANUP(text_free) struct text image = { 0 };
	AUTO_FREE char *name = xasprintf("%s (.gnu_debugdata)", file->path);
	struct reader packed;

	TRY(elf_file_read_section(file, section, &packed));
	TRY(error_wrap(decompress(packed.bytes, packed.size, MINI_DEBUG_LIMIT, &image), "%s",
		       name));
	return elf_file_from_memory(&image, name, mini);
}

struct elf_file *elf_file_mini_debug_file(struct elf_file *file)
{
	struct debug_info *info = info_of(file);
	const struct elf_section *section = elf_file_section(file, ".gnu_debugdata");

	if (section && !info->sought_mini)
		error_report(error_wrap(open_mini(file, section, &info->mini), "warning"));
	info->sought_mini = true;
	return info->mini;
}

bool elf_file_holds_dwarf(const struct elf_file *file)
{
	const struct elf_section *section =
		elf_file_section(file, ".debug_info") ?: elf_file_section(file, ".zdebug_info");

	return section && section->type != SHT_NOBITS;
}

/* libdw reads and decompresses every debug section as it starts. */
static struct error *check_dwarf_size(const struct elf_file *file)
{
	uint64_t total = 0;

	vec_for_each(section, &file->sections) {
		GElf_Chdr header = { .ch_size = section->size };

		if (!strstr(section->name, "debug_"))
			continue;
		TRY(elf_file_check_holes(file, section->offset, section->size));
		if (section->flags & SHF_COMPRESSED && section->size <= DWARF_LIMIT)
			gelf_getchdr(elf_getscn(file->elf, section->index), &header);
		total += MIN(header.ch_size, DWARF_LIMIT);
		if (total >= DWARF_LIMIT)
			return error_new("%s claims 16 GiB of DWARF or more", file->path);
	}
	return NULL;
}

static int lend_elf(UNUSED Dwfl_Module *module, void **file, UNUSED const char *name,
		    UNUSED Dwarf_Addr base, UNUSED char **path, Elf **elf)
{
	/* This only counts another reference. */
	*elf = elf_begin(((struct elf_file *)*file)->fd, ELF_C_READ,
			 ((struct elf_file *)*file)->elf);
	return -1;
}

static int find_no_file(UNUSED Dwfl_Module *module, UNUSED void **file, UNUSED const char *name,
			UNUSED Dwarf_Addr base, UNUSED const char *path, UNUSED const char *link,
			UNUSED GElf_Word checksum, UNUSED char **found)
{
	return -1;
}

static int keep_address(UNUSED Dwfl_Module *module, UNUSED void **file, UNUSED const char *name,
			UNUSED Dwarf_Addr base, UNUSED const char *section, UNUSED GElf_Word index,
			const GElf_Shdr *header, Dwarf_Addr *address)
{
	*address = header->sh_addr;
	return 0;
}

/* libdwfl knows each machine's relocations. It is given our handle, since it would map the file. */
static struct error *relocate_dwarf(struct debug_info *info, struct elf_file *holder)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = lend_elf,
		.find_debuginfo = find_no_file,
		.section_address = keep_address,
	};
	Dwarf_Addr bias;
	void **context;

	info->relocator = allocated(dwfl_begin(&callbacks));

	Dwfl_Module *module = allocated(dwfl_report_module(info->relocator, "", 0, UINT32_MAX));

	dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = holder;
	dwfl_report_end(info->relocator, NULL, NULL);
	info->dwarf = dwfl_module_getdwarf(module, &bias);
	if (!info->dwarf)
		return error_new("%s: cannot read DWARF: %s", holder->path, dwfl_errmsg(-1));
	return NULL;
}

/* libdw 0.188 reads past the end of a last string that has no NUL. */
static struct error *check_strings(struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section(file, name);
	struct reader strings = { 0 };

	if (section)
		TRY(elf_file_read_section(file, section, &strings));
	if (strings.size && strings.bytes[strings.size - 1])
		return error_new("%s has a damaged %s", file->path, name);
	return NULL;
}

static struct error *begin_dwarf(struct debug_info *info, struct elf_file *holder)
{
	TRY(check_dwarf_size(holder));
	TRY(check_strings(holder, ".debug_str"));
	TRY(check_strings(holder, ".debug_line_str"));
	if (holder->type == ET_REL && elf_file_holds_dwarf(holder) &&
	    (elf_file_section_of_type(holder, SHT_RELA) ||
	     elf_file_section_of_type(holder, SHT_REL)))
		return relocate_dwarf(info, holder);
	info->dwarf = dwarf_begin_elf(holder->elf, DWARF_C_READ, NULL);
	if (!info->dwarf)
		return error_new("%s: cannot read DWARF: %s", holder->path, dwarf_errmsg(-1));
	return NULL;
}

struct error *elf_file_dwarf_holder(struct elf_file *file, struct elf_file **holder)
{
	*holder = file;
	if (elf_file_holds_dwarf(file))
		return check_dwarf_size(file);
	*holder = info_of(file)->separate =
		elf_file_debug_file(file) ?: try_debuginfod(&file->build_id);
	if (*holder && elf_file_holds_dwarf(*holder))
		return check_dwarf_size(*holder);

	struct error *error = error_new(
		"%s has no DWARF: build it with -g, or install its debug package", file->path);

	error->code = ENODATA;
	return error;
}

static struct error *read_supplement_link(struct elf_file *holder,
					  const struct elf_section *section, const char **name,
					  struct build_id *id)
{
	struct reader link;

	TRY(elf_file_read_section(holder, section, &link));
	*name = reader_string(&link);
	if (!reader_left(&link) || reader_left(&link) > BUILD_ID_MAX)
		return error_new("%s has a damaged .gnu_debugaltlink", holder->path);
	id->size = reader_left(&link);
	memcpy(id->bytes, reader_bytes(&link, id->size), id->size);
	return NULL;
}

struct build_id elf_file_supplement_id(struct elf_file *holder)
{
	const struct elf_section *section = elf_file_section(holder, ".gnu_debugaltlink");
	struct build_id id = { 0 };
	const char *name;

	if (section)
		error_free(read_supplement_link(holder, section, &name, &id));
	return id;
}

void elf_file_set_supplement(struct elf_file *holder, struct elf_file *supplement)
{
	info_of(holder)->supplement = supplement;
}

static struct error *find_supplement(struct elf_file *holder, const struct elf_section *section,
				     struct elf_file **supplement)
{
	struct build_id id = { 0 };
	struct debug_file_id wanted = { &id };
	const char *name;

	TRY(read_supplement_link(holder, section, &name, &id));

	AUTO_FREE char *directory = directory_of(holder);
	char *path = name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", directory, name);

	*supplement = try_path(holder, &wanted, path)
			      ?: try_build_id(holder, &wanted) ?: try_debuginfod(&id);
	if (!*supplement)
		return error_new("the DWARF of %s needs %s, which is missing", holder->path, name);
	return NULL;
}

struct error *elf_file_supplement(struct elf_file *holder, struct elf_file **supplement)
{
	const struct elf_section *section = elf_file_section(holder, ".gnu_debugaltlink");
	struct debug_info *info = info_of(holder);

	if (section && !info->supplement)
		TRY(find_supplement(holder, section, &info->supplement));
	*supplement = info->supplement;
	return NULL;
}

/*
 * libdw would open any path in .gnu_debugaltlink, so always set an alt file, if only the file
 * itself. It opens a .dwo only when asked for a unit's sub-DIE, which no caller does.
 */
static struct error *open_dwarf(struct elf_file *file, struct debug_info *info)
{
	struct elf_file *holder, *supplement;

	TRY(elf_file_dwarf_holder(file, &holder));
	TRY(begin_dwarf(info, holder));
	TRY(elf_file_supplement(holder, &supplement));

	struct debug_info *last = supplement ? info_of(supplement) : info;

	if (supplement)
		TRY(begin_dwarf(last, supplement));
	dwarf_setalt(info->dwarf, last->dwarf);
	dwarf_setalt(last->dwarf, last->dwarf);
	return NULL;
}

struct error *elf_file_dwarf(struct elf_file *file, Dwarf **dwarf)
{
	struct debug_info *info = info_of(file);

	if (!info->dwarf && !info->failure)
		info->failure = open_dwarf(file, info);
	if (info->failure) {
		struct error *copy = error_new("%s", info->failure->message);

		copy->code = info->failure->code;
		return copy;
	}
	*dwarf = info->dwarf;
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	if (info->relocator)
		dwfl_end(info->relocator);
	else
		dwarf_end(info->dwarf);
	error_free(info->failure);
	elf_file_close(info->supplement);
	elf_file_close(info->separate);
	elf_file_close(info->mini);
}

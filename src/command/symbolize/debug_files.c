#include "command/symbolize/debug_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "base/file.h"
#include "elf/debug_info.h"
#include "process/regular_file.h"

/* A program, its debug file and its stripped copy all have one build ID. */
enum file_detail {
	DETAIL_NO_FILE,
	DETAIL_STRIPPED,
	DETAIL_SYMBOLS,
	DETAIL_DWARF,
};

struct indexed_file {
	const char *path;
	enum file_detail detail;
};

void debug_files_free(struct debug_files *files)
{
	map_free(&files->index);
	arena_free(&files->arena);
}

struct error *debug_files_add_place(struct debug_files *files, char *path)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;
	struct stat status;

	if (stat(path, &status))
		return error_system(errno, "cannot open %s", path);
	if (!S_ISDIR(status.st_mode))
		TRY(elf_file_open(path, &file));
	if (file && !file->build_id.size)
		return error_new("%s has no build ID, so nothing shows that it is what ran", path);
	vec_push_in(&files->arena, &files->places, path);
	return NULL;
}

static enum file_detail detail_of(const struct elf_file *file)
{
	if (!file)
		return DETAIL_NO_FILE;
	if (elf_file_holds_dwarf(file))
		return DETAIL_DWARF;
	return elf_file_section_of_type(file, SHT_SYMTAB) ? DETAIL_SYMBOLS : DETAIL_STRIPPED;
}

static struct elf_file *open_with_id(const char *path, const struct build_id *id)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;

	error_free(elf_file_open(path, &file));
	return file && build_id_equal(&file->build_id, id) ? TAKE(file) : NULL;
}

/* Closes the other. */
static struct elf_file *better_of(struct elf_file *first, struct elf_file *second)
{
	bool is_second_better = detail_of(second) > detail_of(first);

	elf_file_close(is_second_better ? first : second);
	return is_second_better ? second : first;
}

/* A tree may hold large archives, so only modules and debug files are unpacked. */
static bool may_be_elf(const char *path)
{
	AUTO_CLOSE int fd = open_regular_file(path);
	char magic[SELFMAG];

	if (fd < 0 && errno == EACCES)
		error_report(error_system(errno, "warning: cannot open %s", path));
	return strstr(basename(path), ".ko.") || strstr(basename(path), ".debug.") ||
	       (read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG));
}

static void index_file(struct debug_files *files, const char *path)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;
	char hex[2 * BUILD_ID_MAX + 1];

	error_report(error_wrap(elf_file_open(path, &file), "warning"));
	if (!file || !file->build_id.size)
		return;

	const struct indexed_file *known =
		map_get_string(&files->index, build_id_hex(&file->build_id, hex));

	if (!known || detail_of(file) > known->detail)
		map_put_string(&files->index, hex,
			       ARENA_NEW(&files->arena, struct indexed_file,
					 arena_strdup(&files->arena, path), detail_of(file)));
}

/* A link to a file is followed, but not one to a folder, which might lead over the whole disk. */
static void index_place(struct debug_files *files, char *place)
{
	FTS *tree = allocated(fts_open((char *[]){ place, NULL },
				       FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL));

	for (const FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
			error_report(error_system(entry->fts_errno, "warning: cannot read %s",
						  entry->fts_path));
		else if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
			 (entry->fts_level == FTS_ROOTLEVEL || may_be_elf(entry->fts_path)))
			index_file(files, entry->fts_path);
	}
	fts_close(tree);
}

/* The usual layouts spare a walk through a large store. */
static struct elf_file *find_by_name(const struct debug_files *files, const struct build_id *id,
				     const char *hex)
{
	struct elf_file *best = NULL;

	vec_for_each(place, &files->places) {
		AUTO_FREE char *linked =
			xasprintf("%s/.build-id/%.2s/%s.debug", *place, hex, hex + 2);
		AUTO_FREE char *cached = xasprintf("%s/%s/debuginfo", *place, hex);

		best = better_of(best, open_with_id(linked, id) ?: open_with_id(cached, id));
	}
	return best;
}

static struct elf_file *find_in_places(struct debug_files *files, const struct build_id *id)
{
	char hex[2 * BUILD_ID_MAX + 1];
	struct elf_file *best = find_by_name(files, id, build_id_hex(id, hex));

	if (detail_of(best) == DETAIL_DWARF)
		return best;
	for (size_t i = 0; !files->is_indexed && i < files->places.count; i++)
		index_place(files, files->places.items[i]);
	files->is_indexed = true;

	const struct indexed_file *indexed = map_get_string(&files->index, hex);

	return better_of(best, indexed ? open_with_id(indexed->path, id) : NULL);
}

static struct elf_file *find_at_old_path(const char *path, const struct build_id *id)
{
	int fd = *path == '/' ? open_stored_file(AT_FDCWD, path, O_RDONLY, 0) : -1;
	AUTO_ELF_FILE struct elf_file *file = NULL;

	if (fd < 0)
		return NULL;

	AUTO_PROCESS struct process *owner = process_of_owner(fd);

	error_free(elf_file_adopt_from(owner, fd, path, &file));
	return file && build_id_equal(&file->build_id, id) ? TAKE(file) : NULL;
}

/* An unpacked debug package names its dwz supplement by its installed path. */
static void find_supplement(struct debug_files *files, struct elf_file *file)
{
	struct build_id id = elf_file_supplement_id(file);

	if (id.size)
		elf_file_set_supplement(file, find_in_places(files, &id));
}

struct elf_file *debug_files_find(struct debug_files *files, const struct build_id *id,
				  const char *old_path)
{
	struct elf_file *best = find_in_places(files, id);

	if (detail_of(best) < DETAIL_DWARF)
		best = better_of(best, debug_file_by_build_id(id));
	if (detail_of(best) < DETAIL_DWARF)
		best = better_of(best, find_at_old_path(old_path, id));
	if (best)
		find_supplement(files, best);
	return best;
}

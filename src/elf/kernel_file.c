#include "elf/kernel_file.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "elf/debug_info.h"

enum {
	NOTES_LIMIT = 64 << 10,
	MODULE_LIST_LIMIT = 64 << 20,
};

static bool is_vmlinux(const char *module)
{
	return !strcmp(module, "vmlinux");
}

struct build_id running_build_id(const char *module)
{
	AUTO_FREE char *path =
		is_vmlinux(module) ? xstrdup("/sys/kernel/notes")
				   : xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module);
	CLEANUP(text_free) struct text notes = { 0 };
	struct build_id id = { 0 };

	error_free(file_read(path, NOTES_LIMIT, &notes));
	build_id_find(reader_over(notes.bytes, notes.length, BYTE_ORDER == BIG_ENDIAN), 4, &id);
	return id;
}

/* Frees `path`. */
static struct elf_file *try_file(const struct build_id *id, char *path)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;

	if (path)
		error_free(elf_file_open(path, &file));
	free(path);
	return file && id->size && build_id_equal(id, &file->build_id) ? TAKE(file) : NULL;
}

/* A module's name has underscores where its file's may have hyphens. */
static bool names_module(const char *path, const char *module)
{
	const char *name = basename(path);

	for (; *module && (*name == *module || (*name == '-' && *module == '_')); module++)
		name++;
	return !*module && !strncmp(name, ".ko", 3);
}

static char *installed_module(const char *release, const char *module)
{
	AUTO_FREE char *path = xasprintf("/lib/modules/%s/modules.dep", release);
	CLEANUP(text_free) struct text list = { 0 };

	error_free(file_read(path, MODULE_LIST_LIMIT, &list));
	for (char *rest = text_string(&list), *line; (line = strsep(&rest, "\n"));) {
		*strchrnul(line, ':') = 0;
		if (names_module(line, module))
			return xasprintf("/lib/modules/%s/%s", release, line);
	}
	return NULL;
}

struct elf_file *running_kernel_file(const char *module)
{
	struct build_id id = running_build_id(module);
	struct elf_file *file = debug_file_by_build_id(&id);
	struct utsname system;

	if (file || uname(&system))
		return file;
	if (!is_vmlinux(module))
		return try_file(&id, installed_module(system.release, module));
	return try_file(&id, xasprintf("/usr/lib/debug/boot/vmlinux-%s", system.release))
		?: try_file(&id, xasprintf("/lib/modules/%s/build/vmlinux", system.release))
		?: try_file(&id, xasprintf("/boot/vmlinux-%s", system.release));
}

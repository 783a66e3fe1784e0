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

bool module_is_loaded(const char *module)
{
	AUTO_FREE char *state = xasprintf("/sys/module/%s/initstate", module);

	return is_vmlinux(module) || !access(state, F_OK);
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

/* In a module's name, hyphens and underscores are the same. */
static bool names_module(const char *path, const char *module)
{
	const char *name = basename(path);

	for (; *module && *name &&
	       (*name == *module || (strchr("-_", *name) && strchr("-_", *module)));
	     module++)
		name++;
	return !*module && !strncmp(name, ".ko", 3);
}

char *installed_module_path(const char *module)
{
	CLEANUP(text_free) struct text list = { 0 };
	struct utsname system;

	if (uname(&system))
		return NULL;

	AUTO_FREE char *path = xasprintf("/lib/modules/%s/modules.dep", system.release);

	error_free(file_read(path, MODULE_LIST_LIMIT, &list));
	for (char *rest = text_string(&list), *line; (line = strsep(&rest, "\n"));) {
		*strchrnul(line, ':') = 0;
		if (names_module(line, module))
			return xasprintf("/lib/modules/%s/%s", system.release, line);
	}
	return NULL;
}

/* Debian's debug packages have no links by build ID for modules, and do not compress them. */
static char *packaged_debug_path(const char *module)
{
	AUTO_FREE char *path = installed_module_path(module);

	if (!path)
		return NULL;
	*strstr(basename(path), ".ko") = 0;
	return xasprintf("/usr/lib/debug%s.ko", path);
}

struct elf_file *module_debug_file(const char *module, const struct build_id *id)
{
	return debug_file_by_build_id(id) ?: try_file(id, packaged_debug_path(module));
}

struct elf_file *running_kernel_file(const char *module)
{
	struct build_id id = running_build_id(module);
	struct utsname system;

	if (!is_vmlinux(module))
		return module_debug_file(module, &id)
			       ?: try_file(&id, installed_module_path(module));

	struct elf_file *file = debug_file_by_build_id(&id);

	if (file || uname(&system))
		return file;
	return try_file(&id, xasprintf("/usr/lib/debug/boot/vmlinux-%s", system.release))
		?: try_file(&id, xasprintf("/lib/modules/%s/build/vmlinux", system.release))
		?: try_file(&id, xasprintf("/boot/vmlinux-%s", system.release));
}

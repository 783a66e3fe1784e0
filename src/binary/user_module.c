#include "binary/user_module.h"

#include "base/file.h"
#include "binary/perf_map.h"
#include "binary/symbols.h"
#include "binary/unwind_table.h"

void user_modules_free(struct user_modules *modules)
{
	vec_for_each(slot, &modules->all) {
		struct user_module *module = *slot;

		if (module->file)
			close_at(&module->file->root);
		elf_file_close(module->file);
		if (module->perf_map)
			perf_map_close(module->perf_map);
		text_free(&module->table);
	}
	map_free(&modules->by_contents);
	map_free(&modules->by_pid);
	map_free(&modules->traces);
	arena_free(&modules->arena);
}

static struct user_module *add_module(struct user_modules *modules, const char *path,
				      struct elf_file *file)
{
	struct user_module *module =
		ARENA_NEW(&modules->arena, struct user_module, modules,
			  .path = arena_strdup(&modules->arena, path), .file = file);

	module->name = basename(module->path);
	if (file) {
		module->build_id = file->build_id;
		fstat(file->fd, &module->status);
	}
	vec_push_in(&modules->arena, &modules->all, module);
	return module;
}

/* A stripped copy has the same build ID, but not the same size. Takes over the file. */
static struct user_module *share_module(struct user_modules *modules, const char *path,
					struct elf_file *file)
{
	CLEANUP(text_free) struct text key = { 0 };

	if (!file->build_id.size)
		return add_module(modules, path, file);
	text_append(&key, &file->build_id, sizeof(file->build_id));
	text_append(&key, &file->size, sizeof(file->size));
	text_puts(&key, basename(path));

	void **slot = map_slot(&modules->by_contents, key.bytes, key.length);

	if (!*slot)
		return *slot = add_module(modules, path, file);
	close_at(&file->root);
	elf_file_close(file);
	return *slot;
}

static struct user_module *unreadable_module(struct user_modules *modules, const char *path,
					     const struct build_id *build_id)
{
	char hex[2 * BUILD_ID_MAX + 1];
	AUTO_FREE char *key = xasprintf("%s %s", build_id_hex(build_id, hex), path);
	struct user_module *module = map_get_string(&modules->by_contents, key);

	if (!module) {
		module = add_module(modules, path, NULL);
		module->build_id = *build_id;
		map_put_string(&modules->by_contents, key, module);
	}
	return module;
}

struct user_module *user_module_of_file(struct user_modules *modules, int fd, int root,
					const char *path, const struct build_id *build_id)
{
	struct elf_file *file = NULL;

	if (fd >= 0)
		error_report(error_wrap(elf_file_adopt(fd, path, &file), "warning"));
	if (file) {
		file->root = root;
		return share_module(modules, path, file);
	}
	close_at(&root);

	struct user_module *module = unreadable_module(modules, path, build_id);

	module->is_gone = fd < 0;
	return module;
}

struct user_module *user_module_of_vdso(struct user_modules *modules, struct text *image)
{
	struct elf_file *file = NULL;

	error_report(error_wrap(elf_file_from_memory(image, "[vdso]", &file), "warning"));
	return file ? share_module(modules, "[vdso]", file) : add_module(modules, "[vdso]", NULL);
}

struct user_module *user_module_of_process(struct user_modules *modules, pid_t pid)
{
	void **slot = map_slot(&modules->by_pid, &pid, sizeof(pid));

	if (!*slot) {
		struct user_module *module = *slot = add_module(modules, "[jit]", NULL);

		module->perf_map = perf_map_open(pid);
	}
	return *slot;
}

const struct text *user_module_table(struct user_module *module)
{
	if (module->file && !module->has_table) {
		error_report(
			error_wrap(unwind_table_build(module->file, &module->table), "warning"));

		/* Holding it open does not keep a file from being overwritten. */
		elf_file_symbols(module->file);
	}
	module->has_table = true;
	return module->table.length ? &module->table : NULL;
}

bool user_module_address(const struct user_module *module, uint64_t offset, uint64_t *address)
{
	if (!module || !module->file)
		return false;
	if (elf_file_address_of(module->file, offset, address))
		return true;
	vec_for_each(segment, &module->file->segments) {
		if (segment->type == PT_LOAD && offset - segment->offset < segment->memory_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

#include "probe/user_object.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/file.h"
#include "binary/debug_info.h"
#include "flow/image.h"
#include "probe/write_guard.h"

struct object_cache {
	struct map processes; /* from a pid to its process_file_list */
	struct map by_inode;  /* NULL for a file that cannot be used */
	user_object_list all; /* also those that have been replaced */
	watched_list watched;
};

struct inode_key {
	uint64_t device, inode;
};

static void destroy_cache(void *value)
{
	struct object_cache *cache = value;

	vec_for_each(object, &cache->all) {
		image_destroy_at(&(*object)->image);
		close_at(&(*object)->file->root);
		elf_file_close((*object)->file);
	}
	map_free(&cache->by_inode);
	map_free(&cache->processes);
}

static struct object_cache *cache_of(struct catalog *catalog)
{
	static const char key;
	struct catalog_state *state = catalog_state(catalog, &key);

	if (!state->value) {
		state->value = arena_alloc(&catalog->arena, sizeof(struct object_cache));
		state->destroy = destroy_cache;
	}
	return state->value;
}

static struct user_object *new_object(struct catalog *catalog, struct elf_file *file,
				      struct inode_key key, struct guarded_file *guard)
{
	struct user_object *object =
		ARENA_NEW(&catalog->arena, struct user_object, file,
			  guard ?: write_guard_add(catalog, file->fd, file->path), key.device,
			  key.inode, .name = basename(file->path));

	vec_for_each(path, &catalog->options->objects)
		elf_file_offer_debug_file(file, *path);
	vec_push_in(&catalog->arena, &cache_of(catalog)->all, object);
	return object;
}

/* One bad library must not keep the others from being probed, so it gets only a warning. */
static struct user_object *open_mapped(struct catalog *catalog, pid_t pid,
				       const struct process_file *mapped, bool warn)
{
	struct map *by_inode = &cache_of(catalog)->by_inode;
	struct inode_key key = { mapped->device, mapped->inode };
	size_t known = by_inode->entries.count;
	void **slot = map_slot(by_inode, &key, sizeof(key));
	struct elf_file *file = NULL;

	if (by_inode->entries.count == known)
		return *slot;

	int fd = process_open_file(pid, mapped);
	struct error *error = fd < 0 ? error_system(errno, "cannot open %s", mapped->path)
				     : elf_file_adopt(fd, mapped->path, &file);

	if (!file) {
		(warn ? error_report : error_free)(error_wrap(error, "warning"));
		if (fd < 0)
			map_remove(by_inode, &key, sizeof(key));
		return NULL;
	}
	file->root = process_open_root(pid);
	return *slot = new_object(catalog, file, key, NULL);
}

static bool is_called(const struct process_file *file, const char *pattern)
{
	AUTO_FREE char *name = xstrdup(basename(file->path));

	if (strchr(pattern, '/')) {
		AUTO_FREE char *real = realpath(pattern, NULL);

		return glob_matches(pattern, file->path) || (real && !strcmp(real, file->path));
	}
	if ((file->is_program && !strcmp(pattern, "a.out")) ||
	    (file->is_loader && (!strcmp(pattern, "ld.so") || !strcmp(pattern, "ld.so.1"))))
		return true;
	for (char *dot; !glob_matches(pattern, name); *dot = '\0') {
		dot = strrchr(name, '.');
		if (!dot || !glob_is_literal(pattern))
			return false;
	}
	return true;
}

static void add_objects(struct catalog *catalog, pid_t pid, const process_file_list *files,
			const char *module, bool warn, user_object_list *objects)
{
	vec_for_each(file, files) {
		struct user_object *object = !file->is_vdso && is_called(file, module)
						     ? open_mapped(catalog, pid, file, warn)
						     : NULL;
		bool is_new = true;

		vec_for_each(other, objects)
			is_new &= *other != object;
		if (!object || !is_new)
			continue;
		object->is_program |= file->is_program;
		object->is_loader |= file->is_loader;
		vec_push_in(&catalog->arena, objects, object);
	}
}

const struct map *user_files_known(struct catalog *catalog)
{
	return &cache_of(catalog)->processes;
}

struct error *user_files_of_process(struct catalog *catalog, pid_t pid,
				    const process_file_list **list)
{
	struct map *processes = &cache_of(catalog)->processes;
	process_file_list *files = map_get(processes, &pid, sizeof(pid));

	if (!files) {
		files = arena_alloc(&catalog->arena, sizeof(*files));

		struct error *error = process_files(pid, &catalog->arena, files);

		if (error && error->code == ENOENT) {
			error_free(error);
			return error_new("there is no process %d", pid);
		}
		TRY(error);
		*map_slot(processes, &pid, sizeof(pid)) = files;
	}
	*list = files;
	return NULL;
}

struct error *user_objects_of_process(struct catalog *catalog, pid_t pid, const char *module,
				      user_object_list *objects)
{
	const process_file_list *files;

	TRY(user_files_of_process(catalog, pid, &files));
	add_objects(catalog, pid, files, module, true, objects);
	return NULL;
}

void user_objects_of_all(struct catalog *catalog, const char *module, user_object_list *objects)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list pids = { 0 };

	process_list(&arena, &pids);
	vec_for_each(pid, &pids) {
		const process_file_list *known =
			map_get(&cache_of(catalog)->processes, pid, sizeof(*pid));
		process_file_list files = { 0 };

		if (!known)
			error_free(process_files(*pid, &arena, &files));
		add_objects(catalog, *pid, known ?: &files, module, false, objects);
	}
}

static void remember_path(struct catalog *catalog, const char *path)
{
	void **slot = map_slot(&cache_of(catalog)->processes, &(pid_t){ 0 }, sizeof(pid_t));

	if (!*slot)
		*slot = arena_alloc(&catalog->arena, sizeof(process_file_list));
	vec_push_in(&catalog->arena, (process_file_list *)*slot, { path });
}

struct error *user_object_at_path(struct catalog *catalog, const char *path,
				  struct user_object **object)
{
	struct map *by_inode = &cache_of(catalog)->by_inode;
	AUTO_ELF_FILE struct elf_file *file = NULL;
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat status;

	TRY(elf_file_open(real && strncmp(path, "/proc/", strlen("/proc/")) ? real : path, &file));
	if ((file->type != ET_EXEC && file->type != ET_DYN) || fstat(file->fd, &status))
		return error_new("%s is neither a program nor a shared library", path);

	struct inode_key key = { status.st_dev, status.st_ino };
	void **slot = map_slot(by_inode, &key, sizeof(key));

	if (!*slot) {
		remember_path(catalog, file->path);
		*slot = new_object(catalog, TAKE(file), key, NULL);
	}
	*object = *slot;
	(*object)->is_named_by_path = true;
	return NULL;
}

struct error *user_object_image(struct user_object *object, struct image **image)
{
	if (!object->image) {
		TRY(image_of_file(object->file, &object->image));
		object->image->missteps = host_missteps();
	}
	*image = object->image;
	return NULL;
}

const char *user_object_module(const struct user_object *object, const char *pattern)
{
	return !strcmp(pattern, "a.out") ? "a.out" : object->name;
}

struct watched_process *user_objects_watch(struct catalog *catalog, pid_t pid)
{
	watched_list *watched = &cache_of(catalog)->watched;

	vec_for_each(known, watched) {
		if (known->pid == pid)
			return known;
	}
	vec_push_in(&catalog->arena, watched, { pid });
	return &vec_last(watched);
}

void user_objects_expect_more(struct catalog *catalog, pid_t pid)
{
	user_objects_watch(catalog, pid);
	catalog->may_match_later = true;
}

const watched_list *user_objects_watched(struct catalog *catalog)
{
	return &cache_of(catalog)->watched;
}

/* What has been unloaded stays listed: its probes fire again if it comes back. */
bool user_objects_refresh(struct catalog *catalog, pid_t pid)
{
	process_file_list *files = map_get(&cache_of(catalog)->processes, &pid, sizeof(pid));
	size_t before = files ? files->count : 0;

	if (files)
		error_free(process_files(pid, &catalog->arena, files));
	return files && files->count > before;
}

bool user_object_is_mapped(const struct user_object *object, pid_t pid)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	process_file_list files = { 0 };

	error_free(process_files(pid, &arena, &files));
	vec_for_each(file, &files) {
		if (file->inode == object->inode &&
		    (file->device == object->device || !strcmp(file->path, object->file->path)))
			return true;
	}
	return false;
}

static bool is_mapped_by_watched(struct catalog *catalog, const struct user_object *object)
{
	vec_for_each(watched, user_objects_watched(catalog)) {
		if (user_object_is_mapped(object, watched->pid))
			return true;
	}
	return false;
}

/* A file that a writer keeps open may change at any time, so it is probed only while it is loaded.
 */
static bool is_due(struct catalog *catalog, const struct user_object *object, bool is_loading)
{
	if (!write_guard_has_writer(object->guard) || object->is_named_by_path ||
	    !user_objects_watched(catalog)->count)
		return write_guard_rearm(object->guard);
	if (!is_loading)
		return false;
	if (is_mapped_by_watched(catalog, object))
		return write_guard_rearm(object->guard);
	write_guard_disarm(object->guard);
	return false;
}

/* NULL if the new contents are no ELF file, as yet. */
static struct user_object *read_again(struct catalog *catalog, const struct user_object *old)
{
	struct elf_file *file = NULL;
	int fd = fcntl(old->file->fd, F_DUPFD_CLOEXEC, 0);

	if (fd >= 0)
		error_free(elf_file_adopt(fd, old->file->path, &file));
	if (!file)
		return NULL;
	file->root = old->file->root < 0 ? -1 : fcntl(old->file->root, F_DUPFD_CLOEXEC, 0);
	return new_object(catalog, file, (struct inode_key){ old->device, old->inode }, old->guard);
}

bool user_objects_renew(struct catalog *catalog, bool is_loading)
{
	bool has_renewed = false;

	map_for_each(entry, &cache_of(catalog)->by_inode) {
		const struct user_object *old = entry->value;
		struct user_object *object =
			old && is_due(catalog, old, is_loading) ? read_again(catalog, old) : NULL;

		if (object)
			entry->value = object;
		has_renewed |= object != NULL;
	}
	return has_renewed;
}

#include "probe/user_object.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "arch/arch.h"
#include "base/file.h"
#include "elf/debug_info.h"
#include "flow/code_module.h"
#include "probe/attach/write_guard.h"
#include "probe/inode.h"
#include "probe/path_watch.h"
#include "probe/user_object_cache.h"

static void destroy_cache(void *value)
{
	struct object_cache *cache = value;

	vec_for_each(object, &cache->all) {
		code_module_destroy_at(&(*object)->module);
		elf_file_close((*object)->file);
	}
	map_for_each(entry, &cache->processes)
		process_unref(((struct known_process *)entry->value)->process);
	map_for_each(entry, &cache->current)
		arena_free(&((struct current_files *)entry->value)->arena);
	map_free(&cache->current);
	map_free(&cache->listings);
	map_free(&cache->by_mapping);
	map_free(&cache->by_inode);
	map_free(&cache->processes);
}

struct object_cache *object_cache_of(struct catalog *catalog)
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
				      struct guarded_file *guard)
{
	struct process_file numbers = { 0 };

	process_file_read_numbers(file->fd, &numbers);

	struct user_object *object =
		ARENA_NEW(&catalog->arena, struct user_object, file,
			  guard ?: write_guard_add(catalog, file->fd, file->path), numbers.device,
			  numbers.inode, .name = basename(file->path));

	vec_for_each(path, &catalog->options->objects)
		elf_file_offer_debug_file(file, *path);
	vec_push_in(&catalog->arena, &object_cache_of(catalog)->all, object);
	return object;
}

/* One bad library must not keep the others from being probed, so it gets only a warning. */
static void report_unusable(struct error *error, bool warn)
{
	(warn ? error_report : error_free)(error_wrap(error, "warning"));
}

struct user_object *object_cache_adopt(struct catalog *catalog, struct process *process, int fd,
				       struct inode_key key, const char *path, bool warn)
{
	struct map *by_inode = &object_cache_of(catalog)->by_inode;
	size_t known = by_inode->entries.count;
	void **slot = map_slot(by_inode, &key, sizeof(key));
	struct elf_file *file = NULL;

	if (by_inode->entries.count == known) {
		close(fd);
		return *slot;
	}
	report_unusable(elf_file_adopt_from(process, fd, path, &file), warn);
	return *slot = file ? new_object(catalog, file, NULL) : NULL;
}

/* In one root, what /proc says of a mapping names one file, which need not be opened again. */
struct user_object *user_object_of_mapping(struct catalog *catalog, struct process *process,
					   const struct process_file *mapped, bool warn)
{
	struct object_cache *cache = object_cache_of(catalog);
	AUTO_FREE char *name =
		xasprintf("%d %" PRIx64 " %" PRIx64 " %s", process->root < 0 ? 0 : process->pid,
			  mapped->device, mapped->inode, mapped->path);
	const struct inode_key *known = map_get_string(&cache->by_mapping, name);

	if (known)
		return map_get(&cache->by_inode, known, sizeof(*known));

	int fd = process_open_file(process, mapped);

	if (fd < 0) {
		report_unusable(error_system(errno, "cannot open %s", mapped->path), warn);
		return NULL;
	}
	if (mapped->end && is_copied_up(catalog, fd, process->pid, mapped->start))
		notice("warning: %s has been copied up in its overlay since pid %d "
		       "mapped it, so probes on it miss that process",
		       mapped->path, process->pid);

	struct inode_key key = inode_key_of(catalog, fd);

	map_put_string(&cache->by_mapping, name, arena_copy(&catalog->arena, &key, sizeof(key)));
	return object_cache_adopt(catalog, process, fd, key, mapped->path, warn);
}

const struct map *user_files_known(struct catalog *catalog)
{
	return &object_cache_of(catalog)->processes;
}

struct known_process *object_cache_process(struct catalog *catalog, pid_t pid)
{
	void **slot = map_slot(&object_cache_of(catalog)->processes, &pid, sizeof(pid));

	return *slot = *slot ?: arena_alloc(&catalog->arena, sizeof(struct known_process));
}

void user_objects_add_process(struct catalog *catalog, struct process *process)
{
	struct known_process *known = object_cache_process(catalog, process->pid);

	known->process = known->process ?: process_ref(process);
}

struct process *user_process(struct catalog *catalog, pid_t pid)
{
	const struct known_process *known =
		map_get(&object_cache_of(catalog)->processes, &pid, sizeof(pid));

	return known ? known->process : NULL;
}

bool user_process_is_started(struct catalog *catalog, pid_t pid)
{
	const struct process *process = user_process(catalog, pid);

	return process && process->is_started;
}

static struct error *open_named(struct catalog *catalog, const char *path, struct inode_key *key)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;
	AUTO_FREE char *real = realpath(path, NULL);

	TRY(elf_file_open(real && strncmp(path, "/proc/", strlen("/proc/")) ? real : path, &file));
	if ((file->type != ET_EXEC && file->type != ET_DYN) || file->fd < 0)
		return error_new("%s is neither a program nor a shared library", path);
	*key = inode_key_of(catalog, file->fd);

	void **slot = map_slot(&object_cache_of(catalog)->by_inode, key, sizeof(*key));

	if (!*slot) {
		vec_push_in(&catalog->arena, &object_cache_process(catalog, 0)->files,
			    { file->path });
		*slot = new_object(catalog, TAKE(file), NULL);
	}
	return NULL;
}

/* A process chose this path, so it is opened with that process's rights. */
static struct error *open_successor(struct catalog *catalog, struct path_watch *watch)
{
	int fd = process_open_path(watch->process, watch->path, 0);

	if (fd < 0)
		return error_system(errno, "cannot open %s", watch->path);
	watch->key = inode_key_of(catalog, fd);
	object_cache_adopt(catalog, watch->process, fd, watch->key, watch->path, true);
	return NULL;
}

struct user_object *object_cache_now_at(struct catalog *catalog, struct path_watch *watch)
{
	struct object_cache *cache = object_cache_of(catalog);
	size_t known = cache->all.count;

	if (watch->is_replaced)
		error_report(error_wrap(watch->process
						? open_successor(catalog, watch)
						: open_named(catalog, watch->path, &watch->key),
					"warning: a probed file has been replaced"));
	watch->is_replaced = false;
	watch->has_new_file |= cache->all.count > known;
	return map_get(&cache->by_inode, &watch->key, sizeof(watch->key));
}

struct error *user_object_at_path(struct catalog *catalog, const char *path,
				  struct user_object **object)
{
	struct path_watch *watch = path_watch_of(catalog, path, NULL);

	if (!watch->key.inode)
		TRY(open_named(catalog, path, &watch->key));
	*object = object_cache_now_at(catalog, watch);
	(*object)->is_named_by_path = true;
	catalog->may_match_later = true;
	return NULL;
}

void user_object_watch_path(struct catalog *catalog, const struct user_object *object)
{
	struct process *process = object->file->process;

	/* A container gets its new files in a new container. */
	if (process && process->root < 0 && !object->is_named_by_path)
		path_watch_of(catalog, object->file->path, process);
	catalog->may_match_later = true;
}

struct error *user_object_code_module(struct user_object *object, struct code_module **module)
{
	if (!object->module) {
		TRY(code_module_of_file(object->file, &object->module));
		object->module->quirks = host_emulator_quirks();
	}
	*module = object->module;
	return NULL;
}

static bool is_mapped_by_watched(struct catalog *catalog, const struct user_object *object)
{
	vec_for_each(watched, user_objects_watched(catalog)) {
		if (user_object_is_mapped(catalog, object, watched->pid))
			return true;
	}
	return false;
}

/* A file that a writer keeps open may change at any time, so it is probed only while loaded. */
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
		error_free(elf_file_adopt_from(old->file->process, fd, old->file->path, &file));
	return file ? new_object(catalog, file, old->guard) : NULL;
}

bool user_objects_renew(struct catalog *catalog, bool is_loading)
{
	bool has_renewed = false;

	map_for_each(entry, &object_cache_of(catalog)->by_inode) {
		const struct user_object *old = entry->value;
		struct user_object *object =
			old && is_due(catalog, old, is_loading) ? read_again(catalog, old) : NULL;

		if (object)
			entry->value = object;
		has_renewed |= object != NULL;
	}
	object_cache_of(catalog)->generation += has_renewed;
	return has_renewed;
}

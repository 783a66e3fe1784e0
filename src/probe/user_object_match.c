/* Which objects a probe's module field means: in one process, in a cgroup, or in all processes. */
#include "base/suggest.h"
#include "probe/family.h"
#include "probe/inode.h"
#include "probe/path_watch.h"
#include "probe/user_object_cache.h"
#include "process/cgroup.h"

/* The objects that a module field means in a process, so that only its new files are looked at. */
struct listing {
	user_object_list objects;
	size_t files_seen, relatives_seen;
	uint64_t generation;
};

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

/* Returns whether it has added the object, which may be NULL. */
static bool add_once(struct catalog *catalog, user_object_list *objects, struct user_object *object)
{
	vec_for_each(other, objects) {
		if (*other == object)
			return false;
	}
	if (object)
		vec_push_in(&catalog->arena, objects, object);
	return object;
}

/* Returns the index of the first file that could not be used, or else how many there are. */
static size_t add_objects_from(struct catalog *catalog, const struct known_process *known,
			       size_t first, const char *module, bool warn,
			       user_object_list *objects)
{
	size_t unused = known->files.count;

	for (size_t i = first; i < known->files.count; i++) {
		const struct process_file *file = &known->files.items[i];

		if (file->is_vdso || !is_called(file, module))
			continue;

		struct user_object *object =
			user_object_of_mapping(catalog, known->process, file, warn);

		if (!object)
			unused = MIN(unused, i);
		if (!object || !add_once(catalog, objects, object))
			continue;
		object->is_program |= file->is_program;
		object->is_loader |= file->is_loader;
	}
	return unused;
}

static bool add_objects(struct catalog *catalog, const struct known_process *known,
			const char *module, bool warn, user_object_list *objects)
{
	return add_objects_from(catalog, known, 0, module, warn, objects) == known->files.count;
}

static struct error *list_files(pid_t pid, struct arena *arena, struct known_process *known)
{
	if (!known->process)
		TRY(process_open(pid, &known->process));
	if (!known->has_files)
		TRY(process_files(known->process, arena, &known->files));
	known->has_files = true;
	return NULL;
}

struct error *user_files_of_process(struct catalog *catalog, pid_t pid,
				    const process_file_list **list)
{
	struct known_process *known = object_cache_process(catalog, pid);

	*list = NULL;
	TRY(list_files(pid, &catalog->arena, known));
	*list = &known->files;
	return NULL;
}

static bool has_file(const struct known_process *known, const struct process_file *file)
{
	vec_for_each(own, &known->files) {
		if (process_files_equal(own, file))
			return true;
	}
	vec_for_each(relative, &known->relatives) {
		if (has_file(*relative, file))
			return true;
	}
	return false;
}

bool user_objects_add_relative(struct catalog *catalog, pid_t root, pid_t pid, struct arena *arena,
			       process_file_list *files)
{
	struct known_process *known = object_cache_process(catalog, root), relative = { 0 };
	AUTO_PROCESS struct process *process = NULL;

	error_free(process_open(pid, &process) ?: process_files(process, arena, files));
	vec_for_each(file, files) {
		if (has_file(known, file))
			continue;
		vec_push_in(&catalog->arena, &relative.files, *file);
		vec_last(&relative.files).path = arena_strdup(&catalog->arena, file->path);
	}
	if (!relative.files.count)
		return false;
	relative.process = TAKE(process);

	/* Its pid may be reused during the run, so it is kept under its own address. */
	struct known_process *kept = arena_copy(&catalog->arena, &relative, sizeof(relative));

	vec_push_in(&catalog->arena, &known->relatives, kept);
	*map_slot(&object_cache_of(catalog)->processes, &kept, sizeof(void *)) = kept;
	return true;
}

static void list_relatives_once(struct catalog *catalog, struct family *family)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list pids = { 0 };

	if (family->has_listed_relatives)
		return;
	family->has_listed_relatives = true;
	family_list(family, &arena, &pids);
	vec_for_each(pid, &pids) {
		if (*pid != family->root)
			user_objects_add_relative(catalog, family->root, *pid, &arena,
						  &(process_file_list){ 0 });
	}
}

static struct listing *listing_of(struct catalog *catalog, pid_t pid, const char *module)
{
	struct object_cache *cache = object_cache_of(catalog);
	AUTO_FREE char *key = xasprintf("%d %s", pid, module);
	struct listing **slot = (struct listing **)map_slot(&cache->listings, key, strlen(key));

	if (!*slot || (*slot)->generation != cache->generation)
		*slot = ARENA_NEW(&catalog->arena, struct listing, .generation = cache->generation);
	return *slot;
}

/* A file that could not be opened is tried again the next time. */
static void extend_listing(struct catalog *catalog, const struct known_process *known,
			   const char *module, struct listing *listing)
{
	listing->files_seen = add_objects_from(catalog, known, listing->files_seen, module, true,
					       &listing->objects);
	for (size_t i = listing->relatives_seen; i < known->relatives.count; i++) {
		if (add_objects(catalog, known->relatives.items[i], module, true,
				&listing->objects))
			listing->relatives_seen += listing->relatives_seen == i;
	}
}

struct error *user_objects_of_process(struct catalog *catalog, pid_t pid, const char *module,
				      user_object_list *objects)
{
	struct known_process *known = object_cache_process(catalog, pid);

	TRY(list_files(pid, &catalog->arena, known));
	if (family_follows(catalog, pid))
		list_relatives_once(catalog, family_of(catalog));

	struct listing *listing = listing_of(catalog, pid, module);

	extend_listing(catalog, known, module, listing);
	if (objects->count) {
		vec_for_each(object, &listing->objects)
			add_once(catalog, objects, *object);
	} else {
		/* It has no room to spare, so the caller's first push makes a copy. */
		*objects = listing->objects;
		objects->capacity = objects->count;
	}
	return NULL;
}

static void add_successors(struct catalog *catalog, const char *module, user_object_list *objects)
{
	vec_for_each(watch, path_watches(catalog)) {
		if ((*watch)->process &&
		    is_called(&(struct process_file){ (*watch)->path }, module))
			add_once(catalog, objects, object_cache_now_at(catalog, *watch));
	}
}

void user_objects_of_all(struct catalog *catalog, const char *module, user_object_list *objects)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list pids = { 0 };

	add_successors(catalog, module, objects);
	process_list(&arena, &pids);
	vec_for_each(pid, &pids) {
		struct known_process *known =
			map_get(&object_cache_of(catalog)->processes, pid, sizeof(*pid));
		struct known_process passing = { 0 };

		error_free(list_files(*pid, known ? &catalog->arena : &arena, known ?: &passing));
		add_objects(catalog, known ?: &passing, module, false, objects);
		process_unref(passing.process);
	}
}

/* Returns whether the process sees the files that Dowse sees. */
static bool add_objects_of_member(struct catalog *catalog, pid_t pid, const char *module,
				  user_object_list *objects)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct known_process member = { 0 };

	error_free(list_files(pid, &arena, &member));

	AUTO_PROCESS struct process *process = member.process;

	if (!process)
		return false;
	if (!strchr(module, '/')) {
		add_objects(catalog, &member, module, false, objects);
		return false;
	}

	int fd = process->root < 0 ? -1 : process_open_path(process, module, 0);

	if (fd >= 0)
		add_once(catalog, objects,
			 object_cache_adopt(catalog, process, fd, inode_key_of(catalog, fd), module,
					    true));
	return process->root < 0;
}

struct error *user_objects_of_cgroup(struct catalog *catalog, const struct cgroup *cgroup,
				     const char *module, user_object_list *objects)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	pid_list pids = { 0 };
	struct user_object *ours;

	cgroup_list_processes(cgroup, &arena, &pids);

	bool needs_ours = (!pids.count && strchr(module, '/')) ||
			  !strncmp(module, "/proc/", strlen("/proc/"));

	vec_for_each(pid, &pids)
		needs_ours |= add_objects_of_member(catalog, *pid, module, objects);
	if (needs_ours) {
		struct error *error = user_object_at_path(catalog, module, &ours);

		if (!error)
			add_once(catalog, objects, ours);
		if (!objects->count)
			return error;
		error_free(error);
	}
	return objects->count ? NULL
			      : error_new("no process of %s has %s", cgroup->directory, module);
}

const char *user_object_module(const struct user_object *object, const char *pattern)
{
	return !strcmp(pattern, "a.out") ? "a.out" : object->name;
}

void user_object_offer_names(struct catalog *catalog, const struct user_object *object,
			     struct suggestion *near)
{
	const char *name = object->name;

	suggestion_offer(near, name);
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		suggestion_offer(near, arena_strndup(&catalog->arena, name, dot - name));
	if (object->is_program)
		suggestion_offer(near, "a.out");
}

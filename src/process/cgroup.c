#include "process/cgroup.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/suggest.h"
#include "process/container_name.h"
#include "process/unit_name.h"

#define USUAL_MOUNT "/sys/fs/cgroup"

enum {
	ROOT_CGROUP_ID = 1,
	MOST_PATHS_SHOWN = 8,
	LONGEST_PROCESS_LIST = 64 << 20,
};

struct cgroup_mounts {
	const char *top; /* where version 2 is mounted, or NULL */
	bool has_version_1;
};

typedef VEC(const char *) path_list;

DEFINE_CLEANUP(FTS *, fts_close)

/* A cgroup's ID is the inode number of its directory. 0 if the path is not a version 2 cgroup. */
static uint64_t id_at(const char *path)
{
	struct statfs filesystem;
	struct stat status;

	if (statfs(path, &filesystem) || filesystem.f_type != CGROUP2_SUPER_MAGIC ||
	    stat(path, &status) || !S_ISDIR(status.st_mode))
		return 0;
	return status.st_ino;
}

uint64_t cgroup_current_id(const struct cgroup *cgroup)
{
	return id_at(cgroup->directory);
}

/* In a container, the host's tree may be mounted beside the container's own part of it. */
static struct cgroup_mounts find_mounts(struct arena *arena)
{
	struct cgroup_mounts mounts = { 0 };
	FILE *table = setmntent("/proc/self/mounts", "re");

	for (const struct mntent *mount; table && (mount = getmntent(table));) {
		uint64_t id = strcmp(mount->mnt_type, "cgroup2") ? 0 : id_at(mount->mnt_dir);

		mounts.has_version_1 |= !strcmp(mount->mnt_type, "cgroup");
		if (id && (!mounts.top || id < id_at(mounts.top)))
			mounts.top = arena_strdup(arena, mount->mnt_dir);
	}
	if (table)
		endmntent(table);
	return mounts;
}

/* What to add to a message that a cgroup was not found, if Dowse cannot see them all. */
static const char *blind_spot(const struct cgroup_mounts *mounts)
{
	if (!mounts->top && mounts->has_version_1)
		return "; only version 1 cgroups are mounted, and Dowse needs version 2";
	if (!mounts->top)
		return "; no cgroup2 file system is mounted";
	if (id_at(mounts->top) != ROOT_CGROUP_ID)
		return "; Dowse sees only a part of the machine's cgroups, as in a cgroup "
		       "namespace, so mount the host's " USUAL_MOUNT " for it";
	return mounts->has_version_1 ? "; this machine also has version 1 cgroups, which Dowse "
				       "cannot choose by"
				     : "";
}

static bool is_mount_point(const char *path)
{
	struct statx status;

	return statx(AT_FDCWD, path, 0, 0, &status) ||
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static struct error *describe(struct arena *arena, const char *directory, struct cgroup *cgroup)
{
	AUTO_FREE char *top = realpath(directory, NULL);

	if (!top)
		return error_system(errno, "cannot open %s", directory);
	cgroup->directory = arena_strdup(arena, top);
	while (!is_mount_point(top))
		*strrchr(top, '/') = '\0';
	cgroup->top_id = id_at(top);
	cgroup->path = cgroup->directory + strlen(top);
	return NULL;
}

struct error *cgroup_at_path(struct arena *arena, const char *path, struct cgroup *cgroup)
{
	struct cgroup_mounts mounts = find_mounts(arena);
	const char *places[] = { path, arena_printf(arena, USUAL_MOUNT "/%s", path),
				 arena_printf(arena, "%s/%s", mounts.top ?: USUAL_MOUNT, path) };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (id_at(places[i]))
			return describe(arena, places[i], cgroup);
	}
	return error_new("%s is not a version 2 cgroup%s", path, blind_spot(&mounts));
}

/* Each directory comes before those below it. `top` may be NULL. */
static path_list list_tree(struct arena *arena, const char *top)
{
	CLEANUP(fts_close_at)
	FTS *tree = top ? fts_open((char *[]){ (char *)top, NULL },
				   FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL)
			: NULL;
	path_list directories = { 0 };

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_D)
			vec_push_in(arena, &directories, arena_strdup(arena, entry->fts_path));
	}
	return directories;
}

static bool is_below(const char *path, const char *directory)
{
	return string_starts_with(path, directory) && path[strlen(directory)] == '/';
}

static struct error *choose_among(struct error *error, const path_list *paths)
{
	CLEANUP(text_free) struct text list = { 0 };

	for (size_t i = 0; i < MIN(paths->count, MOST_PATHS_SHOWN); i++)
		text_printf(&list, "\n  %s", paths->items[i]);
	if (paths->count > MOST_PATHS_SHOWN)
		text_printf(&list, "\n  and %zu more", paths->count - MOST_PATHS_SHOWN);

	struct error *whole = error_new("%s:%s", error->message, text_string(&list));

	error_free(error);
	return whole;
}

NAME_INLINE uint8_t name_byte(uint64_t position)
{
	return *(const uint8_t *)position;
}

/* NULL unless the directory is a container's. The ID may have more text after it. */
static const char *container_id_of(const char *directory)
{
	AUTO_FREE char *parent = xstrdup(directory);
	const char *name = basename(directory);
	const char *id = (const char *)name_find_container_id((uintptr_t)name, strlen(name));
	char parent_name[LONGEST_CGROUP_NAME + 1] = { 0 };

	*strrchr(parent, '/') = '\0';
	snprintf(parent_name, sizeof(parent_name), "%s", basename(parent));
	return id == name && name_holds_podman_pods((uintptr_t)parent_name) ? NULL : id;
}

static bool has_id_already(const path_list *found, const char *directory, const char *id)
{
	vec_for_each(outer, found) {
		if (is_below(directory, *outer) &&
		    !strncmp(container_id_of(*outer), id, CONTAINER_ID_LENGTH))
			return true;
	}
	return false;
}

/* Kubernetes shows an ID after its runtime, as in containerd://ID. */
static struct error *check_id_prefix(struct arena *arena, const char *given, const char **prefix)
{
	const char *scheme_end = strstr(given, "://");
	char *id = arena_strdup(arena, scheme_end ? scheme_end + strlen("://") : given);

	for (char *at = id; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	*prefix = id;
	if (*id && strlen(id) <= CONTAINER_ID_LENGTH && name_has_hex((uintptr_t)id, strlen(id)))
		return NULL;
	return error_usage("'%s' is not a container's ID, which is up to %d hexadecimal digits; "
			   "only its runtime knows its name",
			   given, CONTAINER_ID_LENGTH);
}

struct error *cgroup_of_container(struct arena *arena, const char *prefix, struct cgroup *cgroup)
{
	TRY(check_id_prefix(arena, prefix, &prefix));

	struct cgroup_mounts mounts = find_mounts(arena);
	path_list all = list_tree(arena, mounts.top), found = { 0 };

	vec_for_each(directory, &all) {
		const char *id = container_id_of(*directory);

		if (id && string_starts_with(id, prefix) && !has_id_already(&found, *directory, id))
			vec_push_in(arena, &found, *directory);
	}
	if (!found.count)
		return error_new("no running container's ID starts with %s%s", prefix,
				 blind_spot(&mounts));
	if (found.count > 1)
		return choose_among(
			error_new("the IDs of %zu containers start with %s", found.count, prefix),
			&found);
	return describe(arena, found.items[0], cgroup);
}

static bool has_suffix(const char *name, size_t length, const char *suffix)
{
	return length >= strlen(suffix) &&
	       !strncmp(name + length - strlen(suffix), suffix, strlen(suffix));
}

enum unit_manager {
	MANAGER_SYSTEM,
	MANAGER_USER,
	MANAGER_NONE, /* the cgroup is some unit's own, as are those of a container's systemd */
};

/* Above a unit there are only slices and, for a user's unit, that user's manager. */
static enum unit_manager manager_of(const char *path)
{
	enum unit_manager manager = MANAGER_SYSTEM;

	for (const char *name = path + 1, *end; (end = strchr(name, '/')); name = end + 1) {
		if (manager == MANAGER_SYSTEM && string_starts_with(name, "user@"))
			manager = MANAGER_USER;
		else if (!has_suffix(name, end - name, ".slice"))
			return MANAGER_NONE;
	}
	return manager;
}

struct unit_search {
	const char *name;
	path_list found[MANAGER_NONE], instances;
	struct suggestion near;
};

static void search_units(struct arena *arena, const char *top, struct unit_search *search)
{
	path_list all = list_tree(arena, top);

	for (size_t i = 1; i < all.count; i++) {
		const char *directory = all.items[i];
		const char *unit = unit_name_of_cgroup(basename(directory));
		enum unit_manager manager = manager_of(directory + strlen(top));

		if (manager == MANAGER_NONE)
			continue;
		if (!strcmp(unit, search->name))
			vec_push_in(arena, &search->found[manager], directory);
		else if (unit_name_has_instance(search->name, unit))
			vec_push_in(arena, &search->instances, unit);
		else
			suggestion_offer(&search->near, unit);
	}
	if (top && !strcmp(search->name, "-.slice"))
		vec_push_in(arena, &search->found[MANAGER_SYSTEM], top);
}

struct error *cgroup_of_unit(struct arena *arena, const char *name, struct cgroup *cgroup)
{
	struct cgroup_mounts mounts = find_mounts(arena);
	const char *unit = unit_name_complete(arena, name);
	struct unit_search search = { unit, .near.wanted = unit };

	search_units(arena, mounts.top, &search);

	const path_list *found = &search.found[MANAGER_SYSTEM];

	if (!found->count)
		found = &search.found[MANAGER_USER];
	if (found->count == 1)
		return describe(arena, found->items[0], cgroup);
	if (found->count)
		return choose_among(error_new("%zu units are called %s; give one to --cgroup",
					      found->count, unit),
				    found);
	if (search.instances.count)
		return choose_among(error_new("%s is a template; name an instance", unit),
				    &search.instances);
	if (search.near.best)
		return error_new("no unit %s is running; did you mean %s?", unit, search.near.best);
	return error_new("no unit %s is running, unless that is an alias%s", unit,
			 blind_spot(&mounts));
}

static int compare_pids(const void *left, const void *right)
{
	return *(const pid_t *)left - *(const pid_t *)right;
}

/* False if the list cannot be read. What is outside our pid namespace is listed as 0. */
static bool read_ids(struct arena *arena, const char *directory, const char *name, pid_list *ids)
{
	CLEANUP(text_free) struct text list = { 0 };
	struct error *error = file_read(arena_printf(arena, "%s/%s", directory, name),
					LONGEST_PROCESS_LIST, &list);
	bool is_read = !error;

	error_free(error);
	for (char *rest = text_string(&list), *line; (line = strsep(&rest, "\n"));) {
		pid_t id = (pid_t)strtol(line, NULL, 10);

		if (id)
			vec_push_in(arena, ids, id);
	}
	return is_read;
}

/* A threaded cgroup has no cgroup.procs to read. */
static void list_members(const char *directory, struct arena *arena, pid_list *pids)
{
	pid_list tids = { 0 };

	if (!read_ids(arena, directory, "cgroup.procs", pids))
		read_ids(arena, directory, "cgroup.threads", &tids);
	vec_for_each(tid, &tids)
		vec_push_in(arena, pids, process_of_thread(*tid));
}

void cgroup_list_processes(const struct cgroup *cgroup, struct arena *arena, pid_list *pids)
{
	path_list all = list_tree(arena, cgroup->directory);
	pid_list members = { 0 };

	vec_for_each(directory, &all)
		list_members(*directory, arena, &members);
	vec_sort(&members, compare_pids);
	for (size_t i = 0; i < members.count; i++) {
		pid_t pid = members.items[i];

		if (pid && pid != getpid() && (!i || pid != members.items[i - 1]))
			vec_push_in(arena, pids, pid);
	}
}

void cgroup_list_threads(const struct cgroup *cgroup, struct arena *arena, pid_list *tids)
{
	path_list all = list_tree(arena, cgroup->directory);

	vec_for_each(directory, &all)
		read_ids(arena, *directory, "cgroup.threads", tids);
}

static const char *pod_uid_of(struct arena *arena, const char *name)
{
	size_t stem = strcspn(name, "."), length = name_pod_uid_length((uintptr_t)name, stem);
	char *uid = length ? arena_strndup(arena, name + stem - length, length) : NULL;

	for (char *dash = uid; dash && (dash = strchr(dash, '_'));)
		*dash = '-';
	return uid;
}

/* `line` follows the controllers in /proc/PID/cgroup, or is NULL. The innermost name counts. */
static void add_names(struct arena *arena, const char *line, struct cgroup_names *names)
{
	const char *whole = line ? arena_strndup(arena, line, strcspn(line, "\n")) : "";
	AUTO_FREE char *path = xstrdup(whole);

	if (*whole && (!names->path || !strcmp(names->path, "/")))
		names->path = whole;
	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
		const char *id = names->container ? NULL : container_id_of(path);

		if (id)
			names->container = arena_strndup(arena, id, CONTAINER_ID_LENGTH);
		names->pod = names->pod ?: pod_uid_of(arena, slash + 1);
	}
}

struct cgroup_names cgroup_names_of_thread(struct arena *arena, pid_t tid)
{
	static const char *const hierarchies[] = { "\n0::", ":pids:" };
	AUTO_FREE char *path = xasprintf("/proc/%d/cgroup", tid);
	CLEANUP(text_free) struct text lines = { 0 };
	struct cgroup_names names = { 0 };

	text_putc(&lines, '\n');
	error_free(file_read(path, LONGEST_PROCESS_LIST, &lines));
	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++) {
		const char *line = strstr(text_string(&lines), hierarchies[i]);

		add_names(arena, line ? line + strlen(hierarchies[i]) : NULL, &names);
	}
	return names;
}

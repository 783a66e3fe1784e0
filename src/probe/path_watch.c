/* Polling sees what inotify would not: a change of any folder or symbolic link along the path. */
#include "probe/path_watch.h"

#include <sys/stat.h>

static path_watch_list *list_of(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, path_watches);

	return state->value = state->value ?: arena_alloc(&catalog->arena, sizeof(path_watch_list));
}

const path_watch_list *path_watches(struct catalog *catalog)
{
	return list_of(catalog);
}

/* All 0 if there is no such file. */
static struct path_version version_at(const char *path)
{
	struct stat status = { 0 };

	stat(path, &status);
	return (struct path_version){ status.st_dev, status.st_ino, status.st_size,
				      status.st_mtim.tv_sec, status.st_mtim.tv_nsec };
}

struct path_watch *path_watch_of(struct catalog *catalog, const char *path, struct process *process)
{
	path_watch_list *watches = list_of(catalog);

	vec_for_each(watch, watches) {
		if (!strcmp((*watch)->path, path) && !(*watch)->process == !process)
			return *watch;
	}
	vec_push_in(&catalog->arena, watches,
		    ARENA_NEW(&catalog->arena, struct path_watch,
			      arena_strdup(&catalog->arena, path), process,
			      .opened = version_at(path)));
	return vec_last(watches);
}

static bool are_equal(const struct path_version *a, const struct path_version *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* A file that is still being written is left until two polls agree. A pid may be reused. */
static bool poll_path(struct path_watch *watch)
{
	struct path_version now = version_at(watch->path), before = watch->polled;

	watch->polled = now;
	if (!now.size || !are_equal(&now, &before) || are_equal(&now, &watch->opened) ||
	    !strncmp(watch->path, "/proc/", strlen("/proc/")))
		return false;
	watch->opened = now;
	return watch->is_replaced = true;
}

bool path_watches_poll(struct catalog *catalog)
{
	bool has_news = false;

	vec_for_each(watch, list_of(catalog))
		has_news |= poll_path(*watch);
	return has_news;
}

void path_watches_report(struct catalog *catalog)
{
	vec_for_each(watch, list_of(catalog)) {
		if ((*watch)->has_new_file)
			notice("warning: %s has been replaced; the new file is probed too, but its "
			       "first calls may have been missed",
			       (*watch)->path);
		(*watch)->has_new_file = false;
	}
}

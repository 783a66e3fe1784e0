#include "probe/attach/write_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/thread.h"

/* Unlike the default SIGIO, SIGURG is harmless in whichever thread gets it. */
#define LEASE_SIGNAL SIGURG

enum guard_state {
	UNPROBED,
	LEASED,
	POLLED,       /* probed without a lease */
	LEASE_BROKEN, /* the probes are gone, and the writer may not be done */
	DISARMED,     /* the probes are gone */
};

struct file_version {
	int64_t seconds, nanoseconds, size;
};

struct guarded_file {
	struct write_guard *guard;
	int fd;
	const char *path;
	struct file_version version; /* when it was read */
	enum guard_state state;
	bool has_writer, has_warned;
	VEC(int) links;
	VEC(pid_t) pids; /* whom each link is for, or 0 */
};

struct write_guard {
	pthread_t thread;
	pid_t thread_id; /* 0 while there is no thread */
	sem_t has_started;

	pthread_mutex_t lock; /* of what follows, and of each file */
	bool is_ending;
	VEC(struct guarded_file *) files;
};

static struct file_version version_of(int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	return (struct file_version){ status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
				      status.st_size };
}

static bool has_changed(const struct guarded_file *file)
{
	struct file_version now = version_of(file->fd);

	return memcmp(&now, &file->version, sizeof(now)) != 0;
}

static void remove_probes(struct guarded_file *file, enum guard_state state)
{
	close_together(file->links.items, file->links.count);
	vec_free(&file->links);
	vec_free(&file->pids);
	fcntl(file->fd, F_SETLEASE, F_UNLCK);
	file->state = state;
}

static void *answer_lease_breaks(void *argument)
{
	struct write_guard *guard = argument;
	sigset_t lease_signal;

	sigemptyset(&lease_signal);
	sigaddset(&lease_signal, LEASE_SIGNAL);
	guard->thread_id = gettid();
	sem_post(&guard->has_started);
	for (bool is_ending = false; !is_ending;) {
		sigwaitinfo(&lease_signal, NULL);
		pthread_mutex_lock(&guard->lock);
		vec_for_each(file, &guard->files) {
			if ((*file)->state == LEASED && fcntl((*file)->fd, F_GETLEASE) != F_RDLCK)
				remove_probes(*file, LEASE_BROKEN);
		}
		is_ending = guard->is_ending;
		pthread_mutex_unlock(&guard->lock);
	}
	return NULL;
}

/* Returns 0 or an errno, which is EAGAIN if the file is open for writing. */
static int take_lease(const struct guarded_file *file)
{
	struct write_guard *guard = file->guard;

	if (!guard->thread_id) {
		if (thread_start(&guard->thread, answer_lease_breaks, guard))
			return ENOMEM;
		TEMP_FAILURE_RETRY(sem_wait(&guard->has_started));
	}
	if (fcntl(file->fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, guard->thread_id }) ||
	    fcntl(file->fd, F_SETSIG, LEASE_SIGNAL) || fcntl(file->fd, F_SETLEASE, F_RDLCK))
		return errno;
	return 0;
}

static void end_thread(struct write_guard *guard)
{
	if (!guard->thread_id)
		return;
	pthread_mutex_lock(&guard->lock);
	guard->is_ending = true;
	pthread_kill(guard->thread, LEASE_SIGNAL);
	pthread_mutex_unlock(&guard->lock);
	pthread_join(guard->thread, NULL);
	guard->thread_id = 0;
	guard->is_ending = false;
}

static void destroy_guard(void *value)
{
	struct write_guard *guard = value;

	end_thread(guard);
	vec_for_each(file, &guard->files) {
		close_together((*file)->links.items, (*file)->links.count);
		vec_free(&(*file)->links);
		vec_free(&(*file)->pids);
	}
}

static struct write_guard *guard_of(struct catalog *catalog)
{
	struct catalog_state *state = catalog_state(catalog, destroy_guard);

	if (!state->value) {
		struct write_guard *guard = ARENA_NEW(&catalog->arena, struct write_guard,
						      .lock = PTHREAD_MUTEX_INITIALIZER);

		sem_init(&guard->has_started, false, 0);
		state->value = guard;
		state->destroy = destroy_guard;
	}
	return state->value;
}

struct guarded_file *write_guard_add(struct catalog *catalog, int fd, const char *path)
{
	struct write_guard *guard = guard_of(catalog);
	struct guarded_file *file = ARENA_NEW(&catalog->arena, struct guarded_file, guard, fd,
					      arena_strdup(&catalog->arena, path), version_of(fd));

	pthread_mutex_lock(&guard->lock);
	vec_push_in(&catalog->arena, &guard->files, file);
	pthread_mutex_unlock(&guard->lock);
	return file;
}

/* A memfd can be written through its first descriptor, which the kernel counts as no writer. */
static void arm(struct guarded_file *file)
{
	struct stat status;
	int code = !fstat(file->fd, &status) && !status.st_nlink ? EAGAIN : take_lease(file);

	file->has_writer = code == EAGAIN;
	file->state = code ? POLLED : LEASED;
	if (has_changed(file))
		remove_probes(file, code ? DISARMED : LEASE_BROKEN);
}

bool write_guard_begin_attach(struct guarded_file *file)
{
	pthread_mutex_lock(&file->guard->lock);
	if (file->state == UNPROBED)
		arm(file);
	if (file->state == LEASED || file->state == POLLED)
		return true;
	pthread_mutex_unlock(&file->guard->lock);
	return false;
}

void write_guard_end_attach(struct guarded_file *file, struct attachment *attachment, pid_t pid)
{
	vec_for_each(link, &attachment->links) {
		vec_push(&file->links, *link);
		vec_push(&file->pids, pid);
	}
	vec_free(&attachment->links);
	pthread_mutex_unlock(&file->guard->lock);
}

void write_guard_close_links_of(struct catalog *catalog, const struct map *pids)
{
	struct write_guard *guard = guard_of(catalog);
	AUTO_VEC VEC(int) unused = { 0 };

	pthread_mutex_lock(&guard->lock);
	vec_for_each(each, &guard->files) {
		struct guarded_file *file = *each;

		for (size_t i = file->links.count; i--;) {
			if (!map_get(pids, &file->pids.items[i], sizeof(pid_t)))
				continue;
			vec_push(&unused, file->links.items[i]);
			file->links.items[i] = vec_pop(&file->links);
			file->pids.items[i] = vec_pop(&file->pids);
		}
	}
	pthread_mutex_unlock(&guard->lock);
	close_together(unused.items, unused.count);
}

bool write_guard_has_writer(const struct guarded_file *file)
{
	return file->has_writer;
}

void write_guard_disarm(struct guarded_file *file)
{
	pthread_mutex_lock(&file->guard->lock);
	remove_probes(file, DISARMED);
	pthread_mutex_unlock(&file->guard->lock);
}

static void warn_once(struct guarded_file *file, const char *what)
{
	if (!file->has_warned)
		notice("warning: %s %s", file->path, what);
	file->has_warned = true;
}

static void warn_of_writer(struct guarded_file *file)
{
	warn_once(file, "was opened for writing, so its probes were taken away; calls may have "
			"been missed");
}

/* After a writer, the lease comes first, so that the next one cannot slip in before the probes. */
static bool rearm(struct guarded_file *file)
{
	if (file->state == POLLED && has_changed(file)) {
		remove_probes(file, DISARMED);
		warn_once(file, "has changed under its probes, and could have no lease to prevent "
				"that; calls may have been missed, and a process that has just "
				"loaded it may fail");
	}
	if (file->state == LEASE_BROKEN) {
		warn_of_writer(file);
		if (take_lease(file))
			return false;
		file->state = LEASED;
	} else if (file->state == DISARMED || (file->state == UNPROBED && has_changed(file))) {
		file->state = UNPROBED;
	} else {
		return false;
	}
	file->version = version_of(file->fd);
	return true;
}

bool write_guard_rearm(struct guarded_file *file)
{
	pthread_mutex_lock(&file->guard->lock);

	bool is_ready = rearm(file);

	pthread_mutex_unlock(&file->guard->lock);
	return is_ready;
}

bool write_guard_needs_polling(struct catalog *catalog)
{
	struct write_guard *guard = guard_of(catalog);
	bool needs_polling = false;

	pthread_mutex_lock(&guard->lock);
	vec_for_each(file, &guard->files)
		needs_polling |= (*file)->state != UNPROBED && (*file)->state != LEASED;
	pthread_mutex_unlock(&guard->lock);
	return needs_polling;
}

void write_guard_take_links(struct catalog *catalog, struct attachment *into)
{
	struct write_guard *guard = guard_of(catalog);

	end_thread(guard);
	vec_for_each(file, &guard->files) {
		vec_for_each(link, &(*file)->links)
			vec_push(&into->links, *link);
		vec_free(&(*file)->links);
		vec_free(&(*file)->pids);
	}
}

void write_guard_release(struct catalog *catalog)
{
	vec_for_each(file, &guard_of(catalog)->files) {
		if ((*file)->state == LEASED)
			remove_probes(*file, DISARMED);
		else if ((*file)->state == LEASE_BROKEN)
			warn_of_writer(*file);
	}
}

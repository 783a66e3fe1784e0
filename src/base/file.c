#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/atomic_file.h"

enum {
	READ_SIZE = 64 * 1024
};

struct error *file_read(const char *path, size_t limit, struct text *contents)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_system(errno, "cannot open %s", path);

	for (size_t total = 0; total <= limit;) {
		ssize_t got = read(fd, text_extend(contents, READ_SIZE), READ_SIZE);

		contents->length -= READ_SIZE - MAX(got, 0);
		if (got == 0)
			return NULL;
		if (got < 0 && errno != EINTR)
			return error_system(errno, "cannot read %s", path);
		total += MAX(got, 0);
	}
	return error_system(EFBIG, "%s is past the limit of %zu bytes", path, limit);
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			return errno;
		done += MAX(written, 0);
	}
	return 0;
}

struct error *file_replace(const char *path, const void *bytes, size_t size)
{
	CLEANUP(atomic_file_discard) struct atomic_file file = { 0 };

	TRY(atomic_file_begin(&file, path, LAST_LINK_FOLLOW));
	return atomic_file_commit(&file, bytes, size);
}

struct close_batch {
	const int *fds;
	size_t count, next;
};

static void *close_some(void *context)
{
	struct close_batch *closing = context;

	for (size_t i;
	     (i = __atomic_fetch_add(&closing->next, 1, __ATOMIC_RELAXED)) < closing->count;)
		close(closing->fds[i]);
	return NULL;
}

void close_together(const int *fds, size_t count)
{
	struct close_batch closing = { fds, count };
	pthread_t helpers[63];
	size_t started = 0;

	while (started + 1 < count && started < ARRAY_SIZE(helpers) &&
	       !pthread_create(&helpers[started], NULL, close_some, &closing))
		started++;
	close_some(&closing);
	while (started)
		pthread_join(helpers[--started], NULL);
}

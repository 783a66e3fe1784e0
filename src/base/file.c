#include "base/file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/atomic_file.h"
#include "base/thread.h"

enum {
	READ_SIZE = 64 * 1024,
	MOST_CLOSING_THREADS = 64,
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

static void close_one(void *fds, size_t index)
{
	close(((const int *)fds)[index]);
}

void close_together(const int *fds, size_t count)
{
	run_in_parallel(count, MOST_CLOSING_THREADS, close_one, (void *)fds);
}

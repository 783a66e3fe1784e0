#include "output/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/output_path.h"
#include "base/signals.h"

enum {
	PATIENCE_SECONDS = 5,
	STALLED = -1, /* a failure that is no errno */
};

static struct error *open_to_append(const char *path, int *fd)
{
	CLEANUP(output_path_free) struct output_path resolved = { 0 };

	return error_wrap(output_path_resolve(path, LAST_LINK_FOLLOW, &resolved)
				  ?: output_path_open(&resolved, O_CREAT | O_APPEND, fd),
			  "failed to open output file '%s'", path);
}

struct error *writer_open(struct writer *writer, const char *path)
{
	int fd = STDOUT_FILENO;

	if (path)
		TRY(open_to_append(path, &fd));
	*writer = (struct writer){ .fd = fd, .original_fd = -1, .terminal = isatty(fd) };
	return NULL;
}

void writer_close(struct writer *writer)
{
	if (writer->fd > STDERR_FILENO)
		close(writer->fd);
	if (writer->original_fd > STDERR_FILENO)
		close(writer->original_fd);
	text_free(&writer->buffer);
}

static void interrupt(UNUSED int signal)
{
}

/*
 * The engine blocks the signals that end a run, so only an alarm can break a write that a stalled
 * reader holds up. Another program may also have left the descriptor non-blocking.
 */
static ssize_t write_some(int fd, const char *bytes, size_t size)
{
	ssize_t written;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	alarm(PATIENCE_SECONDS);
	while ((written = write(fd, bytes, size)) < 0 && errno == EAGAIN &&
	       poll(&(struct pollfd){ fd, POLLOUT }, 1, -1) > 0)
		continue;
	alarm(0);
	return written;
}

void writer_drain(struct writer *writer)
{
	for (size_t done = 0; done < writer->buffer.length && !writer->failure;) {
		ssize_t written = write_some(writer->fd, writer->buffer.bytes + done,
					     writer->buffer.length - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			writer->failure = errno;
		else if (ending_signal_pending())
			writer->failure = STALLED;
	}
	writer->buffer.length = 0;
	writer->flushes++;
}

struct error *writer_check(const struct writer *writer)
{
	if (writer->failure == STALLED)
		return error_new("gave up the rest of the output, which nothing is reading");
	return writer->failure ? error_system(writer->failure, "cannot write the output") : NULL;
}

struct error *writer_flush(struct writer *writer)
{
	struct pollfd state = { .fd = writer->fd };

	if (writer->buffer.length)
		writer_drain(writer);
	else if (!writer->failure && poll(&state, 1, 0) > 0 && state.revents & POLLERR)
		writer->failure = EPIPE;
	return writer_check(writer);
}

/* The descriptor keeps its number, so that system() follows standard output to its new place. */
struct error *writer_redirect(struct writer *writer, const char *path)
{
	AUTO_CLOSE int opened = -1;

	writer_drain(writer);
	if (writer->original_fd < 0)
		writer->original_fd = fcntl(writer->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (*path)
		TRY(open_to_append(path, &opened));
	if (writer->original_fd < 0 || dup3(*path ? opened : writer->original_fd, writer->fd,
					    writer->fd == STDOUT_FILENO ? 0 : O_CLOEXEC) < 0)
		return error_system(errno, "cannot redirect the output");
	writer->terminal = isatty(writer->fd);
	return NULL;
}

struct error *writer_truncate(struct writer *writer)
{
	struct stat status;

	writer_drain(writer);
	if (fstat(writer->fd, &status) || !S_ISREG(status.st_mode))
		return NULL;
	if (ftruncate(writer->fd, 0) || lseek(writer->fd, 0, SEEK_SET) < 0)
		return error_system(errno, "cannot truncate the output");
	return NULL;
}

struct error *writer_forgive_closed_pipe(struct error *error)
{
	if (!error || error->code != EPIPE)
		return error;
	error_free(error);
	return NULL;
}

/* Buffered output to standard output or a file, which freopen() may redirect. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct writer {
	struct text buffer; /* append here */
	uint64_t flushes;   /* an offset into the buffer holds until this changes */
	int fd;
	int original_fd; /* a copy of what `fd` was before writer_redirect(), or -1 */
	bool terminal;
	int failure; /* why the first write that failed did, or 0 */
};

/* Appends to the file, or writes to standard output if `path` is NULL. */
MUST_USE struct error *writer_open(struct writer *writer, const char *path);

/* Does not flush. A zeroed writer may be closed. */
void writer_close(struct writer *writer);

/* Writes the buffer out, and keeps any failure for writer_check(). */
void writer_drain(struct writer *writer);

/* The first failure so far. Its code is EPIPE if the reader has gone. */
MUST_USE struct error *writer_check(const struct writer *writer);

/* Drains and checks. It notices that the reader has gone even when there is nothing to write. */
MUST_USE struct error *writer_flush(struct writer *writer);

/* A reader that has seen enough is no failure: frees that error, and returns any other. */
MUST_USE struct error *writer_forgive_closed_pipe(struct error *error);

/* Appends to another file from now on; "" goes back to the first. */
MUST_USE struct error *writer_redirect(struct writer *writer, const char *path);

/* Empties the output, if it is a file. */
MUST_USE struct error *writer_truncate(struct writer *writer);

/* Call between pieces of output, to keep the buffer small enough for the cache. */
static inline void writer_pace(struct writer *writer)
{
	if (writer->buffer.length >= (size_t)256 * 1024)
		writer_drain(writer);
}

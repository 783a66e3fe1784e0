/*
 * Takes a file's uprobes away before the file is overwritten.
 *
 * The kernel ties a uprobe to an inode and an offset, and remembers the instruction that it found
 * there. If the contents change, it plants the breakpoint in the new code, runs the old instruction
 * in its place, and adds to whatever lies at the semaphore's offset, in any process that maps it.
 *
 * So Dowse takes a read lease on each probed file. Whoever opens it for writing then waits in
 * open() while a thread removes the probes. A file that can have no lease is polled instead.
 */
#pragma once

#include "probe/probe.h"

struct guarded_file;

/* Call before the contents are read. The descriptor must stay open while tracing. */
NEVER_NULL struct guarded_file *write_guard_add(struct catalog *catalog, int fd, const char *path);

/*
 * Attaching goes between these two. The first returns false, and the second is then not called, if
 * the file has changed since it was read. The second takes over the attachment's links.
 */
bool write_guard_begin_attach(struct guarded_file *file);
void write_guard_end_attach(struct guarded_file *file, struct attachment *attachment, pid_t pid);

/* Closes the links that were attached for these processes, which have ended. */
void write_guard_close_links_of(struct catalog *catalog, const struct map *pids);

/* Whether it was probed while a writer already had it open, whom no lease can hold back. */
bool write_guard_has_writer(const struct guarded_file *file);

/* Removes the file's probes, until write_guard_rearm(). */
void write_guard_disarm(struct guarded_file *file);

/* Returns true, once, when the file may have new contents and is ready to be read again. */
bool write_guard_rearm(struct guarded_file *file);

/* Whether some file needs write_guard_rearm() called from time to time. */
bool write_guard_needs_polling(struct catalog *catalog);

/* At the end of a run: hands over every link. Writers wait until write_guard_release(). */
void write_guard_take_links(struct catalog *catalog, struct attachment *into);
void write_guard_release(struct catalog *catalog);

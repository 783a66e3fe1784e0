/* Attaching to instructions of user programs. A site's `detail` is a struct uprobe_place. */
#pragma once

#include "probe/user_object.h"

struct uprobe_place {
	const struct user_object *object;
	uint64_t offset;             /* in the file */
	uint64_t semaphore;          /* the file offset of a counter that the kernel raises, or 0 */
	pid_t pid;                   /* 0 for every process, or for a family */
	const struct family *family; /* NULL unless family_adopt() has taken it */
};

/* The fastest uprobe mechanism that this kernel has. */
const struct mechanism *uprobe_mechanism(struct catalog *catalog);

/* For programs that the engine attaches to return addresses, as tail calls ask for them. */
const struct mechanism *uprobe_return_mechanism(struct catalog *catalog);

/* Makes a site, with no arguments yet, for the instruction at a link-time address. */
MUST_USE struct error *uprobe_site(struct catalog *catalog, const struct user_object *object,
				   uint64_t address, uint64_t semaphore_address, pid_t pid,
				   struct site *site);

/* The same for that process alone, even if it is followed. */
MUST_USE struct error *uprobe_site_unfollowed(struct catalog *catalog,
					      const struct user_object *object, uint64_t address,
					      uint64_t semaphore_address, pid_t pid,
					      struct site *site);

struct uprobe_batch;

/* Attaches all of these sites of a batch, or none. Returns 0 or an errno. */
typedef int uprobe_batch_fn(const struct uprobe_batch *batch, size_t first, size_t count);

/* The sites of one file and one process, as the arrays that the kernel takes. */
struct uprobe_batch {
	struct attachment *attachment;
	uprobe_batch_fn *attach;
	const struct uprobe_place *first;
	VEC(const struct site *) sites;
	VEC(uint64_t) offsets;
	VEC(uint64_t) semaphores;
	VEC(uint64_t) cookies;
};

/* For a mechanism that attaches many sites at once. It leaves out those that the kernel refuses. */
MUST_USE struct error *uprobe_attach_in_batches(struct attachment *attachment,
						uprobe_batch_fn *attach);

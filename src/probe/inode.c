/* An iterator over the mappings of one process writes a `struct mapped_inode` for each. */
#include "probe/inode.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "probe/task_iterator.h"

struct inode_reader {
	int program;
};

struct mapped_inode {
	uint64_t start;
	struct file_identity identity;
};

enum {
	VMA = BPF_REG_7,
	INODE = BPF_REG_8,
	SUPER_BLOCK = BPF_REG_9,
	MINOR_BITS = 20,                                  /* of a device number in the kernel */
	RECORD_START = -(int)sizeof(struct mapped_inode), /* on the BPF stack */
};

#define IN_RECORD(member) (RECORD_START + (int)offsetof(struct mapped_inode, member))

static const struct member_load loads[] = {
	{ ITERATOR_META, ITERATOR_CONTEXT, "struct bpf_iter__task_vma", "meta", BPF_DW },
	{ VMA, ITERATOR_CONTEXT, "struct bpf_iter__task_vma", "vma", BPF_DW },
	{ 0, VMA, "struct vm_area_struct", "vm_start", BPF_DW, IN_RECORD(start) },
	{ INODE, VMA, "struct vm_area_struct", "vm_file", BPF_DW },
	{ INODE, INODE, "struct file", "f_inode", BPF_DW, IN_RECORD(identity.address) },
	{ SUPER_BLOCK, INODE, "struct inode", "i_sb", BPF_DW },
	{ 0, SUPER_BLOCK, "struct super_block", "s_magic", BPF_DW,
	  IN_RECORD(identity.filesystem_type) },
	{ 0, SUPER_BLOCK, "struct super_block", "s_dev", BPF_W, IN_RECORD(identity.device) },
	{ 0, INODE, "struct inode", "i_ino", BPF_DW, IN_RECORD(identity.inode) },
	{ 0, INODE, "struct inode", "i_generation", BPF_W, IN_RECORD(identity.generation) },
	{ 0, INODE, "struct inode", "i_size", BPF_DW, IN_RECORD(identity.size) },
	{ 0, INODE, "struct inode", INODE_MTIME_SECONDS, BPF_DW, IN_RECORD(identity.seconds) },
	{ 0, INODE, "struct inode", INODE_MTIME_NANOSECONDS, BPF_W,
	  IN_RECORD(identity.nanoseconds) },
	{ 0, INODE, "struct inode", "i_uid", BPF_W, IN_RECORD(identity.owner) },
};

struct error *inode_reader_of(struct catalog *catalog, const struct inode_reader **reader)
{
	AUTO_VEC bpf_insn_list code = { 0 };

	if (!catalog_state(catalog, loads)->value) {
		TRY(iterator_add_loads(&code, catalog->types, loads, ARRAY_SIZE(loads)));
		TRY(iterator_add_write(&code, catalog->types, sizeof(struct mapped_inode)));
		TRY(error_wrap(iterator_load(catalog, loads, "task_vma", &code),
			       "cannot identify files"));
	}
	*reader = catalog_state(catalog, loads)->value;
	return NULL;
}

bool inode_of_mapping(const struct inode_reader *reader, pid_t pid, uint64_t start,
		      struct file_identity *identity)
{
	AUTO_CLOSE int records = iterator_open(reader->program, pid);
	struct mapped_inode batch[64];

	/* Mappings come in order of address, and a read ends between two records. */
	for (ssize_t size; (size = read(records, batch, sizeof(batch))) > 0;) {
		for (size_t i = 0; i < size / sizeof(*batch); i++) {
			if (batch[i].start < start)
				continue;
			*identity = batch[i].identity;
			return batch[i].start == start;
		}
	}
	return false;
}

bool inode_of_file(const struct inode_reader *reader, int fd, struct file_identity *identity)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return false;

	bool is_known = inode_of_mapping(reader, gettid(), (uintptr_t)page, identity);

	munmap(page, 1);
	return is_known;
}

static uint64_t filesystem_type(int fd)
{
	struct statfs filesystem;

	return fstatfs(fd, &filesystem) ? 0 : (uint32_t)filesystem.f_type;
}

bool is_on_overlay(int fd)
{
	return filesystem_type(fd) == OVERLAYFS_SUPER_MAGIC;
}

/* A user who may not load the iterator cannot trace either, and only lists probes. */
static const struct inode_reader *reader_if_allowed(struct catalog *catalog)
{
	const struct inode_reader *reader = NULL;

	error_free(inode_reader_of(catalog, &reader));
	return reader;
}

/* On most file systems stat() gives the kernel's own numbers, and costs far less. */
struct inode_key inode_key_of(struct catalog *catalog, int fd)
{
	struct file_identity file = { .filesystem_type = filesystem_type(fd) };
	const struct inode_reader *reader =
		file.filesystem_type == OVERLAYFS_SUPER_MAGIC || file_numbers_repeat(&file)
			? reader_if_allowed(catalog)
			: NULL;
	struct stat status = { 0 };

	if (!reader || !inode_of_file(reader, fd, &file)) {
		fstat(fd, &status);
		return (struct inode_key){ status.st_dev, status.st_ino };
	}
	if (file_numbers_repeat(&file))
		return (struct inode_key){ 0, file.address };
	return (struct inode_key){
		makedev(file.device >> MINOR_BITS, file.device % (1 << MINOR_BITS)), file.inode
	};
}

bool is_copied_up(struct catalog *catalog, int fd, pid_t pid, uint64_t start)
{
	const struct inode_reader *reader = is_on_overlay(fd) ? reader_if_allowed(catalog) : NULL;
	struct file_identity opened, mapped;

	return reader && inode_of_mapping(reader, pid, start, &mapped) &&
	       inode_of_file(reader, fd, &opened) && opened.address != mapped.address;
}

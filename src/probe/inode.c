/*
 * A BPF iterator over the mappings of one process, which writes a `struct mapped_inode` for each.
 * Probes are matched before there is anything to link a routine into, so it is assembled here.
 */
#include "probe/inode.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/btf.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/file.h"

struct inode_reader {
	int program;
};

struct mapped_inode {
	uint64_t start;
	struct file_identity identity;
};

enum {
	CONTEXT = BPF_REG_1,
	META = BPF_REG_6,
	VMA = BPF_REG_7,
	INODE = BPF_REG_8,
	SUPER_BLOCK = BPF_REG_9,
	MINOR_BITS = 20,                                  /* of a device number in the kernel */
	RECORD_START = -(int)sizeof(struct mapped_inode), /* on the BPF stack */
};

#define IN_RECORD(member) (RECORD_START + (int)offsetof(struct mapped_inode, member))

/* `to = from->member`. A word is stored in the record, and a pointer must not be NULL. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads as that statement. */
static const struct member_load {
	uint8_t to, from;
	const char *type, *member; /* as type_kernel_offset() takes them */
	uint8_t size;
	int16_t stored_at;
} loads[] = {
	{ META, CONTEXT, "struct bpf_iter__task_vma", "meta", BPF_DW },
	{ VMA, CONTEXT, "struct bpf_iter__task_vma", "vma", BPF_DW },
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
	{ BPF_REG_1, META, "struct bpf_iter_meta", "seq", BPF_DW },
};

typedef VEC(struct bpf_insn) instruction_list;

static void add_return(instruction_list *code)
{
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 });
	vec_push(code, { BPF_JMP | BPF_EXIT });
}

static struct error *assemble(struct type_store *types, instruction_list *code)
{
	for (const struct member_load *load = loads; load < loads + ARRAY_SIZE(loads); load++) {
		uint64_t offset;

		TRY(type_kernel_offset(types, load->type, load->member, &offset));
		vec_push(code, { BPF_LDX | BPF_MEM | load->size, load->to, load->from, offset });
		if (load->to != BPF_REG_0) {
			vec_push(code, { BPF_JMP | BPF_JNE | BPF_K, load->to, .off = 2 });
			add_return(code);
		}
		if (load->stored_at)
			vec_push(code, { BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, load->to,
					 load->stored_at });
	}
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10 });
	vec_push(code, { BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_2, .imm = RECORD_START });
	vec_push(code, { BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3, .imm = -RECORD_START });
	vec_push(code, { BPF_JMP | BPF_CALL, .imm = BPF_FUNC_seq_write });
	add_return(code);
	return NULL;
}

/* libbpf would read the kernel's BTF once more, which only types from a file make necessary. */
static struct error *find_iterator(struct type_store *types, uint32_t *id)
{
	const struct btf *btf;

	TRY(type_store_btf(types, NULL, &btf));
	*id = type_store_is_from_file(types, "vmlinux")
		      ? (uint32_t)libbpf_find_vmlinux_btf_id("task_vma", BPF_TRACE_ITER)
		      : type_store_find_id(types, btf, BTF_KIND_FUNC, "bpf_iter_task_vma");
	return NULL;
}

static void destroy_reader(void *reader)
{
	close(((struct inode_reader *)reader)->program);
}

struct error *inode_reader_of(struct catalog *catalog, const struct inode_reader **reader)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_ITER);
	AUTO_VEC instruction_list code = { 0 };

	*reader = catalog_state(catalog, loads)->value;
	if (*reader)
		return NULL;
	TRY(assemble(catalog->types, &code));
	TRY(find_iterator(catalog->types, &options.attach_btf_id));

	int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "dowse_inode", "GPL", code.items,
				    code.count, &options);

	if (program < 0)
		return error_system(errno, "cannot load the program that identifies files");

	struct catalog_state *state = catalog_state(catalog, loads);

	*reader = state->value = ARENA_NEW(&catalog->arena, struct inode_reader, program);
	state->destroy = destroy_reader;
	return NULL;
}

bool inode_of_mapping(const struct inode_reader *reader, pid_t pid, uint64_t start,
		      struct file_identity *identity)
{
	union bpf_iter_link_info task = { .task.tid = pid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &task,
		    .iter_info_len = sizeof(task));
	AUTO_CLOSE int link = bpf_link_create(reader->program, 0, BPF_TRACE_ITER, &options);
	AUTO_CLOSE int records = link < 0 ? -1 : bpf_iter_create(link);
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

/* Subroutines that walk the kernel's own structures. */
#include "bpf/task.h"

#include "bpf/strings.h"

enum {
	DEEPEST_ANCESTRY = 4096,
	LONGEST_PATH = 4096,
};

struct ancestry {
	uint64_t task, wanted, found;
};

INLINE bool check_ancestor(struct ancestry *walk)
{
	uint64_t pid = process_number(walk->task);

	walk->found = pid == walk->wanted;
	walk->task = word_at(walk->task + FIELD(task_struct, real_parent));
	return pid && !walk->found;
}

DEFINE_LOOP(check_ancestors, struct ancestry, check_ancestor)

ROUTINE uint64_t d_progenyof(uint64_t pid, uint64_t task)
{
	struct ancestry walk = { .task = task, .wanted = pid };

	check_ancestors(&walk, DEEPEST_ANCESTRY);
	return walk.found;
}

/* For a script that has seen a thread's wait begin, but not end. */
ROUTINE uint64_t d_drop_wait(void)
{
	count_drop(DROP_WAIT);
	return 0;
}

struct word_join {
	uint64_t next, end;
};

INLINE bool join_byte(struct word_join *words)
{
	if (words->next >= words->end)
		return false;

	uint8_t *byte = at(words->next++);

	if (!*byte)
		*byte = ' ';
	return true;
}

DEFINE_LOOP(join_words, struct word_join, join_byte)

/* A kernel thread, which has no arguments, goes by its name. */
ROUTINE uint64_t d_execargs(uint64_t result)
{
	uint64_t task = get_current_task();
	uint64_t mm = word_at(task + FIELD(task_struct, mm));
	uint64_t start = word_at(mm + FIELD(mm_struct, arg_start));
	uint64_t size = word_at(mm + FIELD(mm_struct, arg_end)) - start;

	if (!mm || !size) {
		probe_read_kernel_str(at(result), string_size(), task + FIELD(task_struct, comm));
		return result;
	}

	uint64_t length = at_most(size - 1, string_size() - 1);
	struct word_join words = { result, result + length };

	if (probe_read_user(at(result), length, start))
		return FAULT_BAD_ADDRESS;
	join_words(&words, string_size());
	return end_string(result, length);
}

/*
 * A path is found from its last name up, but must be cut at its end. So one climb measures it, and
 * a second writes the names that fall inside the result.
 */
struct dentry_walk {
	uint64_t dentry, mount;
	uint64_t root_dentry, root_mount;
	uint64_t offset; /* of the current component, from the start of the path; decreases */
	uint64_t result;
};

INLINE bool climb_once(struct dentry_walk *climb)
{
	uint64_t dentry = climb->dentry, mount = climb->mount;
	uint64_t vfsmount = mount + FIELD(mount, mnt);

	if (dentry == climb->root_dentry && vfsmount == climb->root_mount)
		return false;
	if (dentry == word_at(vfsmount + FIELD(vfsmount, mnt_root))) {
		climb->dentry = word_at(mount + FIELD(mount, mnt_mountpoint));
		climb->mount = word_at(mount + FIELD(mount, mnt_parent));
		return climb->mount != mount;
	}

	uint64_t name = dentry + FIELD(dentry, d_name);
	uint64_t length = int_at(name + FIELD(qstr, len));

	climb->offset -= length + 1;
	if (climb->offset < string_size()) {
		*byte_at(climb->result + climb->offset) = '/';
		probe_read_kernel(at(climb->result + climb->offset + 1),
				  at_most(length, string_size()),
				  word_at(name + FIELD(qstr, name)));
	}
	climb->dentry = word_at(dentry + FIELD(dentry, d_parent));
	return climb->dentry != dentry;
}

DEFINE_LOOP(climb_to_root, struct dentry_walk, climb_once)

/* Returns how far below `offset` the path starts. */
INLINE uint64_t climb_from(struct dentry_walk *climb, uint64_t path, uint64_t offset)
{
	climb->dentry = word_at(path + FIELD(path, dentry));
	climb->mount = word_at(path + FIELD(path, mnt)) - FIELD(mount, mnt);
	climb->offset = offset;
	climb_to_root(climb, LONGEST_PATH / 2);
	return offset - climb->offset;
}

/* The path as the current process sees it. */
ROUTINE uint64_t d_d_path(uint64_t result, uint64_t path)
{
	uint64_t root =
		word_at(get_current_task() + FIELD(task_struct, fs)) + FIELD(fs_struct, root);
	struct dentry_walk climb = {
		.root_dentry = word_at(root + FIELD(path, dentry)),
		.root_mount = word_at(root + FIELD(path, mnt)),
		.result = result,
	};

	if (!word_at(path + FIELD(path, dentry)))
		return FAULT_BAD_ADDRESS;

	uint64_t length = climb_from(&climb, path, UINT64_MAX);

	*byte_at(result) = '/';
	climb_from(&climb, path, length);
	return end_string(result, length ? length : 1);
}

/* What the unwinder tells the engine. All of it is rare: see abi/ustack.h. */
#include "bpf/ustack.h"

enum {
	HEADER_CHUNKS = 4, /* a build ID lies in a file's first page */
	VDSO_CHUNKS = 32,
	SEGMENTS_BEFORE_CODE = 4,
	DEEPEST_PATH = 64,
	MAPPINGS_PER_BATCH = 64,
	OVERLAYFS_SUPER_MAGIC = 0x794c7630,
	MNT_NS_INTERNAL = -22,
};

enum byte_source {
	FROM_KERNEL,
	FROM_PROCESS,
	FROM_STACK, /* a large local array may leave pages in its middle untouched */
};

ROUTINE uint64_t ustack_send_chunk(uint64_t id, uint64_t address, uint64_t source)
{
	struct bytes_message *message = reserve_message(MESSAGE_BYTES, id, sizeof(*message));

	if (!message)
		return false;
	if (source == FROM_KERNEL ? probe_read_kernel(message->bytes, CHUNK_SIZE, address)
				  : probe_read_user(message->bytes, CHUNK_SIZE, address)) {
		if (source != FROM_STACK) {
			ringbuf_discard(message, NO_WAKEUP);
			return false;
		}
		message->head.kind = MESSAGE_ABSENT_BYTES;
	}
	ringbuf_submit(message, NO_WAKEUP);
	return true;
}

/* Except in a stack, it stops at the first page that cannot be read. */
INLINE void send_bytes(uint64_t id, uint64_t start, uint64_t end, int most_chunks,
		       enum byte_source source)
{
#pragma nounroll
	for (int i = 0; i < most_chunks; i++, start += CHUNK_SIZE) {
		if (start >= end || !ustack_send_chunk(id, start, source))
			break;
	}
}

/* Takes one step towards the root of the mount namespace. */
ROUTINE uint64_t ustack_send_name(uint64_t work)
{
	struct ustack_work *w = work_at(work);
	uint64_t dentry = w->dentry, mount = w->mount;

	if (dentry == word_at(mount + FIELD(mount, mnt) + FIELD(vfsmount, mnt_root))) {
		w->dentry = word_at(mount + FIELD(mount, mnt_mountpoint));
		w->mount = word_at(mount + FIELD(mount, mnt_parent));
		return w->mount != mount;
	}

	uint64_t name = word_at(dentry + FIELD(dentry, d_name) + FIELD(qstr, name));
	struct name_message *message =
		reserve_message(MESSAGE_NAME, w->source.head.id, sizeof(*message));

	if (!message)
		return false;
	probe_read_kernel_str(message->name, sizeof(message->name), name);
	ringbuf_submit(message, NO_WAKEUP);
	w->dentry = word_at(dentry + FIELD(dentry, d_parent));
	return w->dentry != dentry;
}

/* Where the file's first page is mapped, or 0. */
INLINE uint64_t find_header(uint64_t work, const struct ustack_work *w)
{
	uint64_t vma = w->vma;

#pragma nounroll
	for (int i = 0; i <= SEGMENTS_BEFORE_CODE; i++) {
		uint64_t start = word_at(vma + FIELD(vm_area_struct, vm_start));

		if (word_at(vma + FIELD(vm_area_struct, vm_file)) != w->file)
			return 0;
		if (!word_at(vma + FIELD(vm_area_struct, vm_pgoff)))
			return start;
		vma = ustack_find_vma(work, start - 1);
	}
	return 0;
}

/*
 * From Linux 6.7, a file mapped through an overlay has a path in a private mount of its layer, and
 * the path that the process used follows it. The flag that says so has no fixed value.
 */
INLINE uint64_t path_of(uint64_t file, const struct unwind_setup *setup)
{
	uint64_t own = file + FIELD(file, f_path), user = file + setup->user_path;
	uint64_t mount = word_at(own + FIELD(path, mnt)) - FIELD(mount, mnt);

	if (!setup->user_path || (int64_t)word_at(mount + FIELD(mount, mnt_ns)) != MNT_NS_INTERNAL)
		return own;

	uint64_t filesystem = word_at(word_at(user + FIELD(path, dentry)) + FIELD(dentry, d_sb));

	return word_at(filesystem + FIELD(super_block, s_magic)) == OVERLAYFS_SUPER_MAGIC ? user
											  : own;
}

INLINE void send_file(uint64_t work, struct ustack_work *w, const struct unwind_setup *setup)
{
	uint64_t path = path_of(w->file, setup);
	uint64_t header = find_header(work, w);

	send_bytes(w->source.head.id, header, UINT64_MAX, HEADER_CHUNKS, FROM_PROCESS);
	w->dentry = word_at(path + FIELD(path, dentry));
	w->mount = word_at(path + FIELD(path, mnt)) - FIELD(mount, mnt);
#pragma nounroll
	for (int i = 0; i < DEEPEST_PATH; i++) {
		if (!ustack_send_name(work))
			break;
	}
}

/* Sends the kernel's copy of the vDSO, since the process's may not be paged in. */
INLINE void send_vdso(const struct ustack_work *w, const struct unwind_setup *setup)
{
	uint64_t image = word_at(w->mm + setup->vdso_image);
	uint64_t data = word_at(image + setup->vdso_data);

	send_bytes(w->source.head.id, data, data + word_at(image + setup->vdso_size), VDSO_CHUNKS,
		   FROM_KERNEL);
}

INLINE void read_credentials(uint64_t cred, struct credentials *credentials)
{
	uint64_t groups = word_at(cred + FIELD(cred, group_info));
	uint64_t count = at_most(int_at(groups + FIELD(group_info, ngroups)), CREDENTIALS_GROUPS);
	uint64_t common = word_at(cred + FIELD(cred, user_ns)) + FIELD(user_namespace, ns);

	credentials->real_uid = int_at(cred + FIELD(cred, uid));
	credentials->real_gid = int_at(cred + FIELD(cred, gid));
	credentials->fs_uid = int_at(cred + FIELD(cred, fsuid));
	credentials->fs_gid = int_at(cred + FIELD(cred, fsgid));
	credentials->capabilities = word_at(cred + FIELD(cred, cap_effective));
	credentials->user_namespace = int_at(common + FIELD(ns_common, inum));
	credentials->group_count = count;
	probe_read_kernel(credentials->groups, count * sizeof(*credentials->groups),
			  groups + FIELD(group_info, gid));
}

INLINE void read_root(uint64_t task, struct root_identity *root)
{
	uint64_t path = word_at(task + FIELD(task_struct, fs)) + FIELD(fs_struct, root);
	uint64_t mount = word_at(path + FIELD(path, mnt)) - FIELD(mount, mnt);
	uint64_t inode = word_at(word_at(path + FIELD(path, dentry)) + FIELD(dentry, d_inode));

	root->mount_id = int_at(mount + FIELD(mount, mnt_id));
	root->inode = word_at(inode + FIELD(inode, i_ino));
}

INLINE uint32_t innermost_pid(uint64_t task)
{
	uint64_t leader = word_at(task + FIELD(task_struct, group_leader));
	uint64_t pid = word_at(leader + FIELD(task_struct, thread_pid));
	uint64_t level = int_at(pid + FIELD(pid, level));

	return int_at(pid + FIELD(pid, numbers) + level * UPID_SIZE + FIELD(upid, nr));
}

ROUTINE uint64_t ustack_name_process(uint64_t work)
{
	struct process_snapshot *process = &work_at(work)->source.process;
	uint64_t task = get_current_task();

	process->pid = process_number(task);
	process->parent = process_number(word_at(task + FIELD(task_struct, real_parent)));
	process->inner_pid = innermost_pid(task);
	process->start_time = process_start_time();
	read_root(task, &process->root);
	read_credentials(word_at(task + FIELD(task_struct, real_cred)), &process->credentials);
	return 0;
}

ROUTINE uint64_t ustack_announce(uint64_t work)
{
	const struct unwind_setup *setup = &unwind_memory()->setup;
	struct ustack_work *w = work_at(work);
	struct source_message *source = &w->source;
	uint64_t key = w->found.file;

	if (is_announced(key))
		return true;
	if (ring_is_crowded())
		return false;
	source->head = (struct message){ MESSAGE_SOURCE, next_serial() };
	source->key = key;
	source->start = w->found.start;
	source->end = w->found.end;
	if (source->kind == SOURCE_FILE)
		send_file(work, w, setup);
	else if (source->kind == SOURCE_VDSO && setup->vdso_image)
		send_vdso(w, setup);
	if (ringbuf_output(MAP(unwind_messages), source, sizeof(*source), FORCE_WAKEUP))
		return false;
	ONCE(*sent_slot(key)) = key;
	return true;
}

ROUTINE uint64_t ustack_send_trace(uint64_t work, uint64_t flags)
{
	struct ustack_work *w = work_at(work);
	uint64_t count = w->trace.state.count < w->capacity ? w->trace.state.count : w->capacity;
	uint64_t size = sizeof(w->trace) + count * sizeof(struct raw_frame);

	return !ringbuf_output(MAP(unwind_messages), at(work + offsetof(struct ustack_work, trace)),
			       at_most(size, LINKED(memory_reach)), flags);
}

ROUTINE uint64_t ustack_next_mapping(uint64_t work)
{
	struct ustack_work *w = work_at(work);
	uint64_t address = w->cursor;
	uint64_t vma = ustack_find_vma(work, address);

	if (!vma && w->range_end) {
		address = w->range_end;
		vma = ustack_find_vma(work, address);
	}
	w->cursor = w->range_end;
	return word_at(vma + FIELD(vm_area_struct, vm_flags)) & VM_EXEC &&
	       ustack_describe(work, vma, address);
}

ROUTINE uint64_t ustack_send_mapping(uint64_t work)
{
	struct ustack_work *w = work_at(work);
	struct mapping_message *message =
		reserve_message(MESSAGE_MAPPING, w->trace.head.id, sizeof(*message));

	if (!message)
		return false;
	message->mapping = w->found;
	ringbuf_submit(message, NO_WAKEUP);
	return true;
}

ROUTINE uint64_t ustack_send_mappings(uint64_t work)
{
	struct ustack_work *w = work_at(work);

#pragma nounroll
	for (int i = 0; i < MAPPINGS_PER_BATCH; i++) {
		if (ustack_next_mapping(work) &&
		    !(ustack_announce(work) && ustack_send_mapping(work)))
			return false;
		if (!w->cursor) {
			w->trace.has_all_mappings = true;
			return false;
		}
	}
	return true;
}

/* The main thread's arguments and environment are no part of any frame. */
ROUTINE uint64_t ustack_send_stack(uint64_t work)
{
	struct ustack_work *w = work_at(work);
	uint64_t sp = w->trace.state.values[SLOT_SP];
	uint64_t vma = ustack_find_vma(work, sp);
	uint64_t first = word_at(vma + FIELD(vm_area_struct, vm_start));
	uint64_t end = word_at(vma + FIELD(vm_area_struct, vm_end));
	uint64_t outermost = word_at(w->mm + FIELD(mm_struct, start_stack));
	uint64_t start = (sp - RED_ZONE) / CHUNK_SIZE * CHUNK_SIZE;
	uint8_t byte;

	if (start < first || probe_read_user(&byte, 1, start))
		start = sp / CHUNK_SIZE * CHUNK_SIZE;
	w->trace.stack_start = start;
	w->trace.stack_end = outermost >= sp && outermost < end ? outermost + 1 : end;
	send_bytes(w->trace.head.id, start, w->trace.stack_end, MAX_CHUNKS, FROM_STACK);
	return 0;
}

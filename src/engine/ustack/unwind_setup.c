#include "engine/ustack/unwind_setup.h"

#include <unistd.h>

#include "arch/arch.h"
#include "arch/frame_abi.h"
#include "probe/inode.h"

/* Raises *last to the offset of each member in a list. */
static struct error *find_last(struct type_store *types, const char *name,
			       const char *const *members, uint64_t *last)
{
	for (uint64_t offset; *members; members++) {
		TRY(type_kernel_offset(types, name, *members, &offset));
		*last = MAX(*last, offset);
	}
	if (*last + sizeof(uint64_t) > COPY_SIZE)
		return error_new("this kernel's %s is too large", name);
	return NULL;
}

static struct error *describe_files(struct type_store *types, struct unwind_setup *setup)
{
	uint64_t user_path;
	struct error *before_6_7 =
		type_kernel_offset(types, "struct backing_file", "user_path", &user_path);

	setup->user_path = before_6_7 ? 0 : user_path;
	error_free(before_6_7);
	TRY(type_kernel_offset(types, "struct inode", INODE_MTIME_SECONDS, &setup->mtime_seconds));
	TRY(type_kernel_offset(types, "struct inode", INODE_MTIME_NANOSECONDS,
			       &setup->mtime_nanoseconds));
	setup->last_of_inode = MAX(setup->mtime_seconds, setup->mtime_nanoseconds);
	return find_last(types, "struct inode",
			 (const char *[]){ "i_uid", "i_sb", "i_ino", "i_size", NULL },
			 &setup->last_of_inode);
}

struct error *unwind_setup_fill(struct type_store *types, struct unwind_setup *setup)
{
	const struct frame_abi *abi = frame_abi_for(arch_host()->elf_machine);

	if (!abi)
		return error_new("Dowse does not know the frames of %s", arch_host()->name);

	const uint8_t followed[FOLLOWED_SLOTS] = { abi->pc, abi->sp, abi->fp, abi->second_fp };

	for (size_t i = 0; i < FOLLOWED_SLOTS; i++)
		setup->slots[i] = SLOT_SAVED + abi->registers[followed[i]].word;
	setup->registers_size = arch_host()->registers_size;
	setup->compat_slot = SLOT_SAVED + abi->compat_word;
	setup->compat_value = abi->compat ? abi->compat_value : UINT64_MAX;
	setup->chain = abi->chain;
	/* arm64 pointer authentication uses the bits above the width of a stack address. */
	setup->pc_mask = UINT64_MAX >> (abi->signs_returns ? __builtin_clzll((uintptr_t)&abi) : 0);
	setup->page_size = sysconf(_SC_PAGESIZE);

	TRY(describe_files(types, setup));
	TRY(find_last(types, "struct vm_area_struct",
		      (const char *[]){ "vm_start", "vm_end", "vm_mm", "vm_flags", "vm_pgoff",
					"vm_file", NULL },
		      &setup->last_of_vma));
	TRY(type_kernel_offset(types, "struct mm_struct", "context.vdso context.vdso_base",
			       &setup->vdso));
	if (!abi->compat)
		return NULL; /* then every process has the vDSO that we have */
	TRY(type_kernel_offset(types, "struct mm_struct", "context.vdso_image",
			       &setup->vdso_image));
	TRY(type_kernel_offset(types, "struct vdso_image", "data", &setup->vdso_data));
	return type_kernel_offset(types, "struct vdso_image", "size", &setup->vdso_size);
}

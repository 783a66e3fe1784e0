/*
 * The data that the in-kernel unwinder shares with the engine.
 *
 * ustack() and its kin give a 64-bit value. It is normally a hash of the frames, and the first time
 * that a CPU meets one it sends the frames to the engine. If the walk reaches a file whose table is
 * not loaded, the value is a serial number instead, and the registers, the rest of the stack and
 * the process's mappings are sent for the engine to finish the walk with.
 *
 * The engine writes the tables, and BPF the `sent` cache, in the one value of an array map:
 *
 *     struct unwind_memory | a table for each file
 */
#pragma once

#include "abi/file_identity.h"
#include "abi/frame_form.h"
#include "abi/process_snapshot.h"
#include "abi/unwind_table.h"

enum {
	MAX_USER_FRAMES = 2048,
	FILE_SLOTS = 1 << 13,
	FILE_PROBES = 4, /* the limit of linear probing in `files` */
	SENT_SLOTS = 1 << 16,
	RUNTIME_PLACES = 1 << 10,
	SMALLEST_PAGE = 4096,
	WINDOW_SIZE = 1024,
	COPY_SIZE = 1024,
	CHUNK_SIZE = 1024,
	MAX_CHUNKS = 128,
	RED_ZONE = 128, /* an epilogue's rules may point below the stack pointer */

	/* Padding after the map value: the largest access from one masked offset. */
	UNWIND_MEMORY_REACH = 256,
};

/* Special stack IDs. A hash has its top bit set; serial numbers follow these. */
enum {
	TRACE_EMPTY,
	TRACE_LOST,
	FIRST_SERIAL,
};

#define HASH_BIT (UINT64_C(1) << 63)

/* Offsets and constants that differ among kernels and CPUs, beyond what FIELD() can relocate. */
struct unwind_setup {
	uint64_t seed;
	uint64_t ring_size;
	uint64_t page_size;
	uint64_t mtime_seconds, mtime_nanoseconds; /* in struct inode */
	uint64_t user_path;                        /* in struct backing_file; 0 if there is none */
	uint64_t vdso, vdso_image;                 /* in struct mm_struct */
	uint64_t vdso_data, vdso_size;             /* in struct vdso_image */
	uint64_t last_of_vma, last_of_inode;       /* the farthest members that are read */
	uint64_t registers_size;
	uint64_t compat_slot, compat_value;
	uint64_t pc_mask, chain;
	uint64_t slots[FOLLOWED_SLOTS]; /* the pt_regs slot that initialises each register */
};

struct file_slot {
	uint64_t key; /* written last */
	uint64_t table;
	uint64_t last_used; /* the epoch in which a walk last came here */
};

struct unwind_memory {
	struct unwind_setup setup;
	uint64_t serial;
	uint64_t epoch; /* a table seen in epoch N lasts through N + 1 */
	struct file_slot files[FILE_SLOTS + FILE_PROBES];
	uint64_t sent[SENT_SLOTS];               /* stack hashes and file keys already sent */
	uint64_t runtime_places[RUNTIME_PLACES]; /* by process: see find_runtime() */
};

/* A frame as BPF knows it. */
struct raw_frame {
	uint64_t key;
	uint64_t offset; /* RETURN_BIT is set if it follows a call */
};

#define RETURN_BIT (UINT64_C(1) << 63)

enum message_kind {
	/* Parts of the next message below that has the same `id`. */
	MESSAGE_BYTES,
	MESSAGE_ABSENT_BYTES, /* in their place, for a page of a stack that is not in memory */
	MESSAGE_NAME,         /* of a file, then of each directory above it */
	MESSAGE_MAPPING,

	/* Parts of the trace whose `script` is their `id`: see abi/jstack.h. */
	MESSAGE_SCRIPT,
	MESSAGE_STACK_POINTERS,

	MESSAGE_SOURCE, /* after the start of its contents, and its names */
	MESSAGE_CODE,
	MESSAGE_TRACE,
	MESSAGE_DEFERRED, /* after the stack's bytes, and the mappings */
};

struct message {
	uint64_t kind;
	uint64_t id;
};

struct bytes_message {
	struct message head;
	uint8_t bytes[CHUNK_SIZE];
};

struct name_message {
	struct message head;
	char name[256];
};

struct mapping_message {
	struct message head;
	struct unwind_mapping mapping;
};

enum source_kind {
	SOURCE_FILE,
	SOURCE_VDSO,
	SOURCE_PROCESS, /* code that has no file */
};

/* Describes the file, vDSO or process behind a raw_frame.key. */
struct source_message {
	struct message head;
	uint64_t kind;
	uint64_t key;
	struct process_snapshot process;
	uint64_t start, end;
	struct file_identity identity;
};

/* A MESSAGE_TRACE is this and then the frames. A MESSAGE_DEFERRED is the same. */
struct trace_message {
	struct message head;
	uint32_t form; /* enum frame_form */
	uint32_t end;
	uint64_t stack_start, stack_end; /* if deferred: of the bytes, and of the stack itself */
	uint64_t has_all_mappings;
	uint64_t script; /* the ID of its script frames, or 0 */
	struct unwind_state state;
};

/* The scratch memory that one call needs. Room for its frames follows. */
struct ustack_work {
	uint64_t mm, tree, hash, capacity, epoch;
	uint64_t tail_call_pc, tail_call_sp; /* in a return program: where the walk starts */
	uint64_t script;                     /* in jstack(): the place of a script_work */
	uint64_t cursor, range_end;
	uint64_t window_start;
	uint64_t window_reach; /* a word can be read at any offset below this */
	uint8_t window[WINDOW_SIZE + sizeof(uint64_t)];
	uint64_t copy[COPY_SIZE / sizeof(uint64_t)]; /* of the start of a kernel structure */
	uint8_t row_hints[UNWIND_ROW_HINTS];
	uint64_t vma, file, flags;
	uint64_t filesystem; /* the last one whose type and device were read */
	uint64_t dentry, mount;
	struct unwind_mapping found, previous;
	struct source_message source;
	struct trace_message trace;
};

#define USTACK_WORK_SIZE(frames) (sizeof(struct ustack_work) + (frames) * sizeof(struct raw_frame))

/* Readies a walk whose state has a thread's struct pt_regs from SLOT_SAVED on. */
UNWIND_INLINE void unwind_begin(struct unwind_state *state, const struct unwind_setup *setup,
				uint64_t limit)
{
	state->word_size =
		(uint16_t)state->values[setup->compat_slot % UNWIND_SLOTS] == setup->compat_value
			? 4
			: 8;
	for (int slot = 0; slot < FOLLOWED_SLOTS; slot++) {
		state->values[slot] = state->values[setup->slots[slot] % UNWIND_SLOTS];
		state->status[slot] = SLOT_IS_KNOWN;
	}
	state->status[SLOT_CFA] = state->status[SLOT_UNKNOWN] = SLOT_IS_LOST;
	state->pc_mask = setup->pc_mask;
	state->chain = setup->chain;
	state->is_innermost = true;
	state->is_return = state->by_frame_pointer = false;
	state->count = 0;
	state->limit = limit;
}

UNWIND_INLINE uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* The inode's address is hashed only where numbers repeat: NFS or FUSE may evict it at once. */
UNWIND_INLINE uint64_t file_key(uint64_t seed, const struct file_identity *file)
{
	uint64_t hash =
		hash_mix(hash_mix(hash_mix(seed, file->device), file->inode), file->generation);

	hash = hash_mix(hash_mix(hash_mix(hash, file->size), file->seconds), file->nanoseconds);
	return hash_mix(hash, file_numbers_repeat(file) ? file->address : 0) | HASH_BIT;
}

UNWIND_INLINE uint64_t vdso_key(uint64_t seed, uint64_t word_size)
{
	return hash_mix(seed, word_size) | HASH_BIT;
}

/* Where one build of HotSpot keeps what a stack needs. The names are those of its own classes. */
#pragma once

#include <stdint.h>

enum {
	HOTSPOT_HEAPS = 4,

	/* A position is a bytecode index, or this. */
	HOTSPOT_NO_BYTECODE = -2,
};

/* Added to a position that is only that of the next safepoint. */
#define HOTSPOT_NEAR (INT64_C(1) << 32)

/* What a code_message describes. */
enum hotspot_code_kind {
	HOTSPOT_METHOD,
	HOTSPOT_STUB,
	HOTSPOT_CALL_STUB,
};

enum hotspot_object {
	HOTSPOT_CLASS,
	HOTSPOT_NAME, /* a stub's ends at its first NUL */
	HOTSPOT_FILE,
	HOTSPOT_LINES,
};

struct hotspot_layout {
	uint64_t heaps, interpreter, call_stub_return; /* addresses in the file */

	uint16_t excluded_bytes; /* from compressed integers: 1 from JDK 20 */

	/* From here on, each number is a member's offset or a class's size. */
	uint16_t array_length, array_data;
	uint16_t heap_memory, heap_segment_map, heap_segment_shift, space_low, space_high;
	uint16_t sizeof_heap_block;
	uint16_t queue_buffer, queue_size;
	uint16_t blob_name, blob_header_size, blob_frame_complete, blob_frame_size, blob_code;

	/* JDK 25 has offsets where there were pointers, and keeps the tables in the last two. */
	uint16_t sizeof_nmethod, method, verified_entry, deopt_handler, deopt_mh_handler,
		original_pc;
	uint16_t pc_descs, pc_descs_end, scopes, metadata, immutable_data, mutable_data;

	uint16_t const_method;
	uint16_t sizeof_const_method, constants, const_method_words, const_flags, code_size,
		name_index;
	uint16_t sizeof_pool, pool_holder, source_file_index;
	uint16_t klass_name, symbol_length, symbol_body;
};

struct hotspot_walk {
	struct hotspot_heap {
		uint64_t low, size, segment_map, segment_shift;
	} heaps[HOTSPOT_HEAPS];
	uint64_t interpreter, interpreter_size, call_stub_return;

	/* The frame whose methods are being added, and its caller's registers. */
	uint64_t is_open, kind;
	uint64_t code; /* a Method, or a stub's name */
	int64_t position;
	uint64_t scope, scopes, metadata; /* the next scope's offset, or 0; and two tables */
	uint64_t pc, sp, fp;

	uint64_t needs_pc_desc; /* the frame has called Java code, so it must be at a safepoint */
	uint64_t last_pool, last_class_digest;
};

/* Takes an UNSIGNED5 integer from the low bytes. Its length in bytes is in the result's top half.
 */
static inline __attribute__((always_inline, unused)) uint64_t hotspot_integer(uint64_t bytes,
									      uint64_t excluded)
{
	uint64_t sum = 0, length = 0;

	for (uint8_t byte = UINT8_MAX; byte >= 192 && length < 5; length++, bytes >>= 8) {
		byte = bytes;
		sum += (byte - excluded) << 6 * length;
	}
	return (uint32_t)sum | length << 32;
}

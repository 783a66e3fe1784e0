/* Where one build of V8 keeps what a stack needs. Its pointers have 64 bits. */
#pragma once

#include <stdint.h>

enum {
	V8_NO_POSITION = -2, /* a function's entry is at -1 */
	V8_KNOWN_MAPS = 8,
	V8_STRING_DEPTH = 8,
};

/* What a code_message describes. Each but the first has a parent. */
enum v8_code_kind {
	V8_SCRIPT,    /* its `number` is how many lines precede its source */
	V8_FUNCTION,  /* of a script, unless it is built in; positions are in its bytecode */
	V8_BASELINE,  /* of a function; positions are in machine code */
	V8_OPTIMIZED, /* likewise; its `number` is how many functions are inlined in it */
	V8_MAGLEV,    /* the same, from the faster compiler */
	V8_INLINED,   /* one of those, by a key that is made of that code's and its index */
};

enum v8_object {
	V8_SOURCE,
	V8_POSITIONS, /* in the source */
	V8_INLININGS,
	V8_DEOPT_DATA,
	V8_NAME, /* and the rest: the pieces that it was joined from */

	V8_CODE_LENGTHS = V8_POSITIONS, /* baseline code has these two */
	V8_BYTECODE,
	V8_SAFEPOINTS = V8_POSITIONS, /* and Maglev's these */
	V8_TRANSLATIONS,
};

struct v8_layout {
	/* Instance types. In Node.js 18, a Code holds its instructions itself. */
	uint16_t shared_type, script_type, scope_type, bytecode_type, code_type, stream_type;
	uint16_t baseline_kind;

	/* Offsets of members. */
	uint16_t function_shared;
	uint16_t shared_name, shared_script, shared_flags;
	uint16_t scope_locals;
	uint16_t bytecode_positions, bytecode_start;
	uint16_t code_flags, code_size, code_data, code_positions, stream_start;

	/* Indices in DeoptimizationData. */
	uint16_t deopt_literals, deopt_id, deopt_function, deopt_inlinings;

	uint16_t wraps_function; /* in a SharedFunctionInfoWrapper, there */
	uint16_t packs_flags;    /* a position's two flags are the low bits of its code offset */
};

struct v8_walk {
	struct {
		uint64_t map, type;
	} maps[V8_KNOWN_MAPS];

	/* The part of a JavaScript frame that surrounds its frame pointer. */
	struct {
		uint64_t bytecode_offset, bytecode, argument_count, function, context;
		uint64_t caller_fp, caller_pc;
	} slots;

	/* The frame that is being added. */
	uint64_t is_open, kind, shared;
	int64_t position;
	uint64_t start, size, metadata_size, data, positions; /* of its compiled code */
	uint64_t compilation, inlined_sent;
	uint64_t is_frameless; /* so the frame pointer is still its caller's */

	uint64_t lacks_pc; /* the last frame was such a one */
	uint64_t scanning; /* where a search for the start of compiled code has come to */
	uint64_t last_script, last_script_key;

	/* A string that is being taken apart: the parts that are yet to be looked at. */
	uint64_t parts[V8_STRING_DEPTH], part_count;
	uint64_t slice_start, slice_length, next_piece, length_left;
};

/* Where one build of CPython keeps what a stack needs. Each number is a member's offset. */
#pragma once

#include <stdint.h>

enum {
	CPYTHON_TYPE = 8,    /* ob_type, in every object */
	CPYTHON_LENGTH = 16, /* of a str or a bytes */
	CPYTHON_STRING_STATE = 32,
	CPYTHON_BYTES_HEADER = 32,
	CPYTHON_LONGEST_STRING = 1024, /* in bytes, with its header */
	CPYTHON_LONGEST_LINES = 64 * 1024,
};

/* The objects that a code_message sends. */
enum cpython_object {
	CPYTHON_CODE,
	CPYTHON_NAME,
	CPYTHON_PATH,
	CPYTHON_LINES,
};

struct cpython_layout {
	uint64_t interpreters, code_type; /* addresses in the file */
	uint16_t minor;                   /* of the version */

	uint16_t next_interpreter, first_thread; /* in PyInterpreterState */
	uint16_t next_thread, thread_id;         /* in PyThreadState */
	uint16_t innermost;                      /* there too: a frame, or else a _PyCFrame */
	uint16_t cframe_frame, cframe_previous;  /* in _PyCFrame, which 3.11 and 3.12 have */

	/* In a frame. `entry_mark` is 3.11's is_entry, and later the owner. */
	uint16_t previous, code, position, entry_mark;

	/* In PyCodeObject. The last two came with 3.11. */
	uint16_t name, path, lines, first_line, first_traceable, instructions;

	uint16_t ascii_header, unicode_header; /* the sizes of a compact str's header */
};

struct cpython_walk {
	uint64_t interpreter, thread, frame, native_frame;
	uint64_t window_start, window_end;
	uint64_t last_path, last_path_digest;
};

/* The bit-fields at CPYTHON_STRING_STATE. A character's size is 0 unless the str is compact. */
#define CPYTHON_CHARACTER_SIZE(state) ((state) >> 5 & 1 ? (state) >> 2 & 7 : 0)
#define CPYTHON_IS_ASCII(state) ((state) >> 6 & 1)

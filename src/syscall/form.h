/* The kinds of system call argument: what to copy of the memory behind one, and how to print it. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"

enum copy_method {
	COPY_NOTHING,
	COPY_STRING,
	COPY_STRINGS, /* an array that ends with NULL */
	COPY_STRUCT,
	COPY_RESULT_STRUCT, /* filled in only if the result is above 0 */
	COPY_ARRAY,         /* as many as its extent says, or for an output the call's result */
	COPY_ADDRESS,       /* a socket's; an output's extent points at its length */
	COPY_IOVECS,
	COPY_MESSAGE, /* the address, and then the iovecs */
};

enum {
	MOST_SHOWN_ELEMENTS = 16, /* of an array of structs or of buffers */
	MOST_SHOWN_STRINGS = 256,
};

/* Memory that a probe has copied. */
struct copied_piece {
	const char *bytes;
	size_t size;
	uint64_t whole_size; /* more than `size` if it was cut short */
};

typedef VEC(struct copied_piece) piece_vector;

struct shown_argument {
	uint64_t value;
	const uint64_t *all; /* the call's arguments, in which this one is at `index` */
	size_t index;
	uint8_t word_size;
	const char *sets;
	const piece_vector *pieces;
};

/* It may print nothing, for an argument that this use of the call does not have. */
typedef void argument_printer(struct text *out, const struct shown_argument *argument);

struct argument_form {
	const char *name;
	argument_printer *print; /* with a method, only once there is a piece */
	enum copy_method method;
	uint16_t size;         /* of the struct, or of an element */
	bool needs_wide_words; /* a 32-bit program has another layout */
};

const struct argument_form *argument_form_named(const char *name);

void print_pointer(struct text *out, const struct shown_argument *argument);
void print_signal_name(struct text *out, int signal);
void print_file_mode(struct text *out, unsigned mode);

/* memory_form.c: those with a method. The last has no name. */
extern const struct argument_form memory_forms[];

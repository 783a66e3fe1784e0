/* The format of a printf(), printa(), system() or freopen(), taken apart. */
#pragma once

#include "base/vec.h"
#include "types/type.h"

enum {
	FORMAT_MAX_WIDTH = 65536, /* also of a precision */
};

/* What a conversion converts. */
enum format_argument {
	FORMAT_NOTHING,      /* the piece is only text */
	FORMAT_INTEGER,      /* %d %i %u %c %C %P %T %Y */
	FORMAT_SCALAR,       /* %o %x %X %p: an integer or a pointer */
	FORMAT_FLOAT,        /* %e %E %f %g %G */
	FORMAT_STRING,       /* %s %S %I: a string or an array of characters */
	FORMAT_WIDE,         /* %ls %ws: an array of wchar_t */
	FORMAT_ADDRESS,      /* %a: a scalar, or what sym() and mod() give */
	FORMAT_USER_ADDRESS, /* %A: a scalar, or what usym() and its kin give */
	FORMAT_STACK,        /* %k */
};

/* Some text, and then a conversion. Its arguments are the width, the precision and the value. */
struct format_piece {
	const char *text; /* with %% already reduced */
	size_t text_length;

	enum format_argument argument;
	const char *spelling; /* the conversion as it was written */
	char conversion;      /* its last letter */
	uint8_t size;         /* of the integer that h, l or ll names; else 0 */
	bool wide;            /* %lc and %wc */

	int width, precision;                    /* 0 where there is none: in D, %.0s is %s */
	bool width_argument, precision_argument; /* `*`: each takes an integer */

	bool aggregated; /* %@: converts an aggregation's value, and takes no key */
	bool left, zero, plus, space, alternate, grouped;
	bool plain; /* no flag but @, no width and no precision */
};

struct format {
	const char *source;
	VEC(struct format_piece) pieces; /* only the last can be FORMAT_NOTHING */
};

/* Everything is kept in the arena. Every error is one of syntax. */
MUST_USE struct error *format_parse(struct arena *arena, const char *source,
				    const struct format **format);

/* Whether the piece can convert a value of this type. */
bool format_accepts(const struct format_piece *piece, const struct type *type);

/* What the piece can convert, for a message: "an integer or a pointer". */
const char *format_wanted(const struct format_piece *piece);

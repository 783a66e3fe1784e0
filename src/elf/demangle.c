#include <setjmp.h>

#include "elf/symbols.h"

/* The rest of libiberty has names that base/ has too, and the demangler needs none of it. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#define LONGEST_NAME (64 << 10)

struct demangling {
	struct text text;
	jmp_buf give_up;
};

/* A short mangled name can expand without bound, and only longjmp() can stop libiberty. */
static void collect_piece(const char *piece, size_t size, void *context)
{
	struct demangling *result = context;

	if (result->text.length + size > LONGEST_NAME)
		longjmp(result->give_up, 1);
	text_append(&result->text, piece, size);
}

static bool demangle_into(struct demangling *result, const char *name, int options)
{
	if (setjmp(result->give_up))
		return false;

	/* Legacy Rust names are valid C++ manglings too, so try Rust first. */
	if (rust_demangle_callback(name, options, collect_piece, result))
		return true;
	result->text.length = 0;
	return cplus_demangle_v3_callback(name, options, collect_piece, result);
}

char *demangle(const char *name, bool with_parameters)
{
	if (strncmp(name, "_Z", 2) && strncmp(name, "_R", 2))
		return NULL;

	struct demangling result = { 0 };

	if (demangle_into(&result, name, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0)))
		return text_take(&result.text);
	text_free(&result.text);
	return NULL;
}

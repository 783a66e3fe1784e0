/* Writes BTF types as C. */
#pragma once

#include "base/text.h"
#include "types/btf/shape.h"

struct speller {
	const struct btf *btf;

	/* Writes a type that is no pointer, array, function or qualifier. NULL for spell_name(). */
	void (*base)(struct speller *speller, uint32_t id, struct text *out);
	bool flat_arrays;    /* int[2][3] as int[6], which is all that pahole records */
	bool opens_typedefs; /* of arrays and of void, which gcc does not always record */
	bool type_tags;
	bool bare_parameters; /* without their outermost qualifiers, which C ignores */
	bool parameter_names;
};

/* A declaration in its parts: `const` `struct file` `*(*name)(int)`. */
struct declaration {
	struct text qualifiers; /* each followed by a space */
	uint32_t base;
	struct text declarator;
};

void declaration_make(struct speller *speller, uint32_t id, const char *name,
		      struct declaration *declaration);
void declaration_free(struct declaration *declaration);

/* Appends a whole declaration. `name` may be "". */
void spell_declaration(struct speller *speller, uint32_t id, const char *name, struct text *out);

/* A BTF_KIND_FUNC as its declaration, with the names of its parameters. */
void spell_prototype(const struct btf *btf, uint32_t id, struct text *out);

/* "struct file", "union {...}", "pid_t" or "void". */
void spell_name(struct speller *speller, uint32_t id, struct text *out);

/* "unsigned short" for "short unsigned int", and so on; NULL if the name is not one of C's. */
const char *standard_integer_name(const char *name);

/* A type of C's with the size and sign of an integer or floating-point one of any language. */
const char *portable_scalar_name(const struct btf *btf, const struct btf_type *type);

bool is_c_identifier(const char *name);

/* Each gives a copy to free. "ns::list<int *>" becomes "ns__list_intP_", and "int" "int_". */
char *c_identifier(const char *name);
char *printable_name(const char *name);

/*
 * random_structs SEED COUNT types|probe
 *
 * Prints random structs and unions, or a program that includes them as "types.h" and prints where
 * its compiler put everything: "TYPE BYTES" and "TYPE MEMBER FIRST_BIT BITS".
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TYPE_LIMIT 1000

static const struct {
	const char *name;
	unsigned bits; /* that a bit-field of it may have, on any machine */
} scalars[] = {
	{ "char", 8 },
	{ "signed char", 8 },
	{ "unsigned char", 8 },
	{ "_Bool", 1 },
	{ "short", 16 },
	{ "unsigned short", 16 },
	{ "int", 32 },
	{ "unsigned", 32 },
	{ "long", 32 },
	{ "long long", 64 },
	{ "unsigned long long", 64 },
	{ "word", 16 },
	{ "enum tiny", 8 },
	{ "enum plain", 32 },
	{ "enum huge", 64 },
	{ "float", 0 },
	{ "double", 0 },
	{ "long double", 0 },
	{ "void *", 0 },
	{ "const char *", 0 },
	{ "callback", 0 },
	{ "loose", 0 },
	{ "_Complex double", 0 },
};

static const char preamble[] = "typedef unsigned short word;\n"
			       "typedef int (*callback)(const void *, ...);\n"
			       "typedef int loose __attribute__((aligned(1)));\n"
			       "enum __attribute__((packed)) tiny { TINY = 255 };\n"
			       "enum plain { PLAIN_LOW = -2147483647, PLAIN_HIGH = 7 };\n"
			       "enum huge { HUGE_ONE = 0xffffffffffffffffULL };\n";

static const char probe_preamble[] =
	"#include \"types.h\"\n"
	"int printf(const char *, ...);\n"
	"static void bits(const char *name, const unsigned char *bytes, unsigned size) {\n"
	"\tunsigned first = 0, count = 0;\n"
	"\tfor (unsigned i = size * 8; i--;)\n"
	"\t\tif (bytes[i / 8] >> (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 7 - i % 8 : i % 8) & "
	"1)\n"
	"\t\t\tfirst = i, count++;\n"
	"\tprintf(\"%s %u %u\\n\", name, first, count);\n"
	"}\n"
	"#define WHOLE(k, t) printf(#t \" %d\\n\", (int)sizeof(k t));\n"
	"#define AT(k, t, m, size) \\\n"
	"\tprintf(#t \" \" #m \" %d %d\\n\", (int)__builtin_offsetof(k t, m) * 8, (int)size * 8);\n"
	"#define PLAIN(k, t, m) AT(k, t, m, sizeof(((k t *)0)->m))\n"
	"#define OPEN(k, t, m) AT(k, t, m, 0)\n"
	"#define BITS(k, t, m) \\\n"
	"\t{ static k t x; x.m = -1; bits(#t \" \" #m, (void *)&x, sizeof(x)); }\n"
	"int main(void) {\n";

struct generator {
	uint64_t state;
	FILE *types, *probe;
	unsigned type, members;
	const char *keywords[TYPE_LIMIT];
	bool nestable[TYPE_LIMIT];
	bool after_unnamed;
	bool is_simple; /* the type at hand: it holds no other, and has no flexible array */
};

static unsigned below(struct generator *generator, unsigned limit)
{
	generator->state = generator->state * 6364136223846793005U + 1442695040888963407U;
	return (generator->state >> 33) % limit;
}

static bool one_in(struct generator *generator, unsigned odds)
{
	return !below(generator, odds);
}

static void name_member(struct generator *generator, const char *macro)
{
	fprintf(generator->types, " m%u", ++generator->members);
	fprintf(generator->probe, "%s(%s, t%u, m%u)\n", macro, generator->keywords[generator->type],
		generator->type, generator->members);
}

static void add_attributes(struct generator *generator, unsigned odds)
{
	if (one_in(generator, odds))
		fputs(" __attribute__((packed))", generator->types);
	if (one_in(generator, odds))
		fprintf(generator->types, " __attribute__((aligned(%u)))",
			1 << below(generator, 8));
}

static void add_bit_fields(struct generator *generator)
{
	for (unsigned left = 1 + below(generator, 4); left; left--) {
		unsigned scalar = below(generator, COUNT_OF(scalars));
		unsigned most = scalars[scalar].bits;
		bool named = !one_in(generator, 4);

		if (!most)
			continue;
		fputs(scalars[scalar].name, generator->types);
		if (named)
			name_member(generator, "BITS");
		/* Where such a field lies, the DWARF of clang 14 does not tell. */
		most -= generator->after_unnamed && most > 1;
		fprintf(generator->types, ":%u;\n",
			!named && one_in(generator, 2) ? 0 : 1 + below(generator, most));
		generator->after_unnamed = !named;
	}
}

static void add_plain(struct generator *generator)
{
	unsigned inner = below(generator, generator->type + 1);

	if (inner < generator->type && generator->nestable[inner] && one_in(generator, 3)) {
		fprintf(generator->types, "%s t%u", generator->keywords[inner], inner);
		generator->is_simple &= one_in(generator, 3);
	} else {
		fputs(scalars[below(generator, COUNT_OF(scalars))].name, generator->types);
	}
	name_member(generator, "PLAIN");
	for (int dimensions = 0; dimensions < 2 && one_in(generator, 4); dimensions++)
		fprintf(generator->types, "[%u]", below(generator, 4));
	add_attributes(generator, 12);
	fputs(";\n", generator->types);
}

static void add_members(struct generator *generator, unsigned depth)
{
	for (unsigned left = 1 + below(generator, 6); left; left--) {
		if (depth < 2 && one_in(generator, 8)) {
			fputs(one_in(generator, 2) ? "struct {\n" : "union {\n", generator->types);
			add_members(generator, depth + 1);
			fputs("}", generator->types);
			add_attributes(generator, 6);
			fputs(";\n", generator->types);
		} else if (one_in(generator, 2)) {
			add_bit_fields(generator);
		} else {
			add_plain(generator);
		}
	}
}

static void add_type(struct generator *generator)
{
	unsigned type = generator->type;
	bool is_union = one_in(generator, 6), has_pragma = one_in(generator, 10);
	const char *keyword = generator->keywords[type] = is_union ? "union" : "struct";

	generator->is_simple = true;
	if (has_pragma)
		fprintf(generator->types, "#pragma pack(%u)\n", 1 << below(generator, 3));
	fprintf(generator->types, "%s t%u {\n", keyword, type);
	fprintf(generator->probe, "WHOLE(%s, t%u)\n", keyword, type);
	add_members(generator, 0);
	if (!is_union && one_in(generator, 8)) {
		add_plain(generator);
		fputs(one_in(generator, 2) ? "char" : "long", generator->types);
		name_member(generator, "OPEN");
		fputs("[];\n", generator->types);
		generator->is_simple = false;
	}
	fputs("}", generator->types);
	add_attributes(generator, 5);
	fprintf(generator->types, ";\n%s%s t%u *use%u;\n", has_pragma ? "#pragma pack()\n" : "",
		keyword, type, type);
	generator->nestable[type] = generator->is_simple;
}

int main(int argc, char **argv)
{
	unsigned count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;

	if (!count || count > TYPE_LIMIT) {
		fputs("usage: random_structs SEED COUNT types|probe\n", stderr);
		return 2;
	}

	FILE *unwanted = fopen("/dev/null", "w");
	bool wants_types = !strcmp(argv[3], "types");
	struct generator generator = { strtoull(argv[1], NULL, 10), wants_types ? stdout : unwanted,
				       wants_types ? unwanted : stdout };

	fputs(preamble, generator.types);
	fputs(probe_preamble, generator.probe);
	for (; generator.type < count; generator.type++)
		add_type(&generator);
	fputs("}\n", generator.probe);
	return fclose(unwanted);
}

/*
 * Usage: random_expressions d|c SEED COUNT
 *
 * Prints the same random integer arithmetic as a D script or as a C program; the two must print the
 * same. Operands are variables of every integer type and every scope, so that the probe has to
 * compute, and now and then constants, so that the compiler's folding is compared too. The C is
 * free of undefined behaviour, given -fwrapv.
 */
#include <string.h>

#include "generator.h"

enum {
	DEEPEST = 7,
	STATEMENTS_IN_A_CLAUSE = 20,
};

static const char *const types[] = {
	"signed char",  "unsigned char", "short",         "unsigned short", "int",
	"unsigned int", "long",          "unsigned long", "long long",      "unsigned long long",
};

static const char *const places[] = { "g%zu",    "self->t%zu", "this->l%zu",
				      "a%zu[1]", "s.m%zu",     "s.b%zu" };

static const char *const expressions[] = {
	"($e + $e)",
	"($e - $e)",
	"($e * $r)",
	"((long)$e * $e)",
	"((unsigned)$e * $e)",
	"($e & $e)",
	"($e | $e)",
	"($e ^ $e)",
	"($e / $d)",
	"($e % $d)",
	"($e / $d)",
	"($e % $d)",
	"($e << ($r & 31))",
	"($e >> ($e & 31))",
	"((long)$e >> ($e & 63))",
	"((unsigned long)$e << ($e & 63))",
	"($e < $e)",
	"($e <= $e)",
	"($e > $e)",
	"($e >= $e)",
	"($e == $e)",
	"($e != $e)",
	"($v > 0)",
	"($e && $e)",
	"($e || $e)",
	"(!$e)",
	"(~$e)",
	"(- $e)",
	"(+ $e)",
	"($e ? $e : $e)",
	"(($t)$e)",
	"(($t)$e)",
	"($v + $v * $v - $v)",
	"($v & $v | $v ^ $v)",
	"($v < $v == $v >= $v)",
};

/* Never 0, and never -1, by which the least number cannot be divided. */
static const char *const divisors[] = {
	"($e & ~2 | 1)", "($e & ~1 | 2)", "(($t)($e & ~1 | 4))", "7", "-3", "16",
	"-8L",           "10U",           "1000000007UL",
};

static const char *const values[] = {
	"$e",
	"$e",
	"$e",
	"$e",
	"$v = $e",
	"$v += $e",
	"$v -= $e",
	"$v *= $e",
	"$v /= $d",
	"$v %= $d",
	"$v &= $e",
	"$v |= $e",
	"$v ^= $e",
	"$v <<= $e & 31",
	"$v >>= $e & 31",
	"$v++",
	"$v--",
	"++$v",
	"--$v",
};

static void print_constant(struct generator *generator)
{
	static const char *const edges[] = {
		"0",
		"1",
		"(-1)",
		"(-11)",
		"127",
		"128",
		"255",
		"(-128)",
		"32767",
		"65535",
		"'z'",
		"0177",
		"2147483647",
		"2147483648",
		"0x80000000",
		"0xffffffff",
		"(-2147483647 - 1)",
		"4294967296",
		"1U",
		"1L",
		"0x7fffffffffffffff",
		"0x8000000000000000",
		"0xffffffffffffffffULL",
	};

	if (below(generator, 2)) {
		fputs(PICK(generator, edges), stdout);
		return;
	}

	uint64_t word = random_word(generator);

	printf("0x%" PRIx64, word >> below(generator, 64));
}

static void fill(struct generator *generator, char letter)
{
	const char *place;

	switch (letter) {
	case 'e':
		if (generator->depth < 2 + below(generator, DEEPEST - 2))
			EXPAND_ONE_OF(generator, expressions);
		else
			fill(generator, below(generator, 5) ? 'v' : 'k');
		break;
	case 'v':
		place = PICK(generator, places);
		printf(place, (size_t)below(generator, ARRAY_SIZE(types)));
		break;
	case 'r': /* Never a constant: where those overflow an int, D gives a long. */
		expand(generator, "($e | g0 & 0)");
		break;
	case 'd':
		EXPAND_ONE_OF(generator, divisors);
		break;
	case 't':
		fputs(PICK(generator, types), stdout);
		break;
	default:
		print_constant(generator);
	}
}

static void declare_each(const char *format)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		printf(format, types[i], i);
}

/* gcc gives a bit-field of more than 32 bits a type of its own, where clang does as D does. */
static void declare(bool in_d)
{
	static const unsigned widths[] = { 3, 7, 9, 16, 17, 31, 64, 64, 5, 30 };

	puts("struct {");
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		printf("%s m%zu; %s b%zu : %u;\n", types[i], i, types[i], i, widths[i]);
	puts("} s;");
	declare_each("%s g%zu;\n");
	declare_each(in_d ? "%s a%zu[int];\n" : "%s a%zu[2];\n");
	puts(in_d ? "" : "struct {");
	declare_each(in_d ? "self %s t%zu;\n" : "%s t%zu;\n");
	declare_each(in_d ? "this %s l%zu;\n" : "%s l%zu;\n");
	puts(in_d ? "" : "} self[1], this[1];");
}

static void assign_all(struct generator *generator)
{
	for (size_t place = 0; place < ARRAY_SIZE(places); place++) {
		for (size_t type = 0; type < ARRAY_SIZE(types); type++) {
			printf(places[place], type);
			expand(generator, " = $k;\n");
		}
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	bool in_d = !strcmp(argv[1], "d");
	struct generator generator = { strtoull(argv[2], NULL, 0), .fill = fill };
	unsigned long count = strtoul(argv[3], NULL, 0);

	declare(in_d);
	puts(in_d ? "BEGIN {" : "int printf(const char *, ...);\nint main(void) {");
	assign_all(&generator);
	for (unsigned long i = 0; i < count; i++) {
		if (i % STATEMENTS_IN_A_CLAUSE == 0)
			puts(in_d ? "} BEGIN {" : "");
		expand(&generator, "$v = $k;\n");
		printf("printf(\"%lu %%lld\\n\", (long long)(", i);
		EXPAND_ONE_OF(&generator, values);
		puts("));");
	}
	puts(in_d ? "exit(0); }" : "}");
	return 0;
}

/*
 * random_strings SEED COUNT LONGEST: prints a D script that calls the string subroutines on random
 * input. Each call prints two lines that must be equal: its own result, and the C library's.
 */
#include <arpa/inet.h>
#include <ctype.h>
#include <libgen.h>
#include <string.h>

#include "generator.h"

enum {
	LONGEST = 4096
};

struct inputs {
	char text[LONGEST + 1], part[LONGEST + 1];
	size_t longest;
};

/* Few letters, so that near matches and repeated slashes are common. */
static void random_text(struct generator *generator, char *text, size_t longest)
{
	size_t length = below(generator, below(generator, 4) ? MIN(longest, 12) + 1 : longest + 1);

	for (size_t i = 0; i < length; i++)
		text[i] = "aaab/./Z"[below(generator, 8)];
	text[length] = '\0';
}

static void expect_string(const char *call, const char *result)
{
	printf("\tthis->s = %s; printf(\"<%%s>\\n<%%s>\\n\", this->s == NULL ? \"-\" : this->s, "
	       "\"%s\");\n",
	       call, result ?: "-");
}

static void expect_number(const char *call, long long result)
{
	printf("\tprintf(\"%%d\\n%lld\\n\", %s);\n", result, call);
}

static void searches(const struct inputs *in)
{
	const char *first = strstr(in->text, in->part), *last = first;
	int order = strcmp(in->text, in->part);

	for (const char *at = first; at && *at; at = strstr(at + 1, in->part))
		last = at;
	if (!*in->part)
		last = strchr(in->text, '\0');
	expect_string("strstr(text, part)", first);
	expect_number("index(text, part)", first ? first - in->text : -1);
	expect_number("rindex(text, part)", last ? last - in->text : -1);
	expect_string("strchr(text, 'b')", strchr(in->text, 'b'));
	expect_string("strrchr(text, '/')", strrchr(in->text, '/'));
	expect_number("strlen(text)", strlen(in->text));
	expect_number("(text > part) - (text < part)", (order > 0) - (order < 0));
}

static void edits(const struct inputs *in)
{
	char copy[2 * LONGEST + 1], *rest;

	snprintf(copy, in->longest + 1, "%s%s", in->text, in->part);
	expect_string("strjoin(text, part)", copy);
	expect_string("basename(text)", basename(memcpy(copy, in->text, sizeof(in->text))));

	/* POSIX lets a system keep two leading slashes, and glibc does. */
	const char *folder = dirname(memcpy(copy, in->text, sizeof(in->text)));

	expect_string("dirname(text)", strcmp(folder, "//") ? folder : "/");
	expect_string("strtok(text, \"/.\")",
		      strtok_r(memcpy(copy, in->text, sizeof(in->text)), "/.", &rest));
	expect_string("strtok(NULL, \"/.\")", strtok_r(NULL, "/.", &rest));
	for (size_t i = 0; i < sizeof(in->text); i++)
		copy[i] = toupper(in->text[i]);
	expect_string("toupper(text)", copy);
	for (size_t i = 0; i < sizeof(in->text); i++)
		copy[i] = tolower(in->text[i]);
	expect_string("tolower(text)", copy);
}

static void numbers(struct generator *generator)
{
	long long number = (long long)random_word(generator) >> below(generator, 64);
	char text[INET6_ADDRSTRLEN], call[80];
	uint16_t groups[8];

	snprintf(text, sizeof(text), "%lld", number);
	snprintf(call, sizeof(call), "lltostr(strtoll(\"%s\"))", text);
	expect_string(call, text);

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		uint16_t choices[] = { 0, 0, 0, 0xffff,
				       random_word(generator) >> below(generator, 64) };

		groups[i] = PICK(generator, choices);
		printf("\tgroups[%zu] = %u;\n", i, groups[i]);
	}
	expect_string("inet_ntop(AF_INET6, groups)",
		      inet_ntop(AF_INET6, groups, text, sizeof(text)));
	expect_string("inet_ntop(AF_INET, groups)", inet_ntop(AF_INET, groups, text, sizeof(text)));
}

int main(int argc, char **argv)
{
	if (argc != 4 || atol(argv[3]) > LONGEST)
		return 2;

	struct generator generator = { .state = atol(argv[1]) };
	struct inputs in = { .longest = atol(argv[3]) };

	printf("#pragma D option strsize=%zu\nuint16_t groups[8];\n", in.longest);
	for (long count = atol(argv[2]); count > 0; count--) {
		random_text(&generator, in.text, in.longest);
		random_text(&generator, in.part, below(&generator, 4) ? 3 : in.longest);
		printf("BEGIN {\n\ttext = \"%s\";\n\tpart = \"%s\";\n", in.text, in.part);
		searches(&in);
		edits(&in);
		numbers(&generator);
		puts("}");
	}
	puts("BEGIN { exit(0); }");
	return 0;
}

/*
 *	provider shop {
 *		probe order__placed(int id, char *item);
 *	};
 *
 * gives SHOP_ORDER_PLACED(id, item) and SHOP_ORDER_PLACED_ENABLED(). The header needs no other, and
 * no object file: it writes its own stapsdt notes, and its semaphores are weak.
 *
 * The program may not know the types that the definition names, so each argument is cast to a plain
 * C integer. Everything in the file but providers and typedefs is passed over.
 */
#include "command/trace/usdt_header.h"

#include <ctype.h>

#include "base/map.h"
#include "probe/site.h"

struct c_type {
	const char *name;
	bool is_signed;
};

struct header_generator {
	const struct source *source;
	const char *next;
	const char *token; /* "" at the end */
	unsigned line;
	struct arena arena;
	struct map typedefs, macros;
	struct text *out;
};

static const char prelude[] =
	"/* Written by dowse -h. Do not edit. */\n"
	"#pragma once\n"
	"#pragma GCC system_header\n"
	"\n"
	"#ifndef DOWSE_PROBE\n"
	"#ifdef __LP64__\n"
	"#define DOWSE_WORD \".8byte \"\n"
	"#define DOWSE_OPERAND \"nr\"\n"
	"#else\n"
	"#define DOWSE_WORD \".4byte \"\n"
	"#define DOWSE_OPERAND \"m\"\n"
	"#endif\n"
	"#ifdef __s390__\n"
	"#define DOWSE_NOP \"nop 0\"\n"
	"#else\n"
	"#define DOWSE_NOP \"nop\"\n"
	"#endif\n"
	"#define DOWSE_ARGUMENT(name) \"n\"(sizeof(name)), DOWSE_OPERAND(name)\n"
	"#define DOWSE_SEMAPHORE(name) \\\n"
	"\textern volatile unsigned short name __asm__(#name) \\\n"
	"\t\t__attribute__((weak, visibility(\"hidden\"))); \\\n"
	"\t__attribute__((used, section(\".probes\"))) volatile unsigned short name = 0\n"
	"#define DOWSE_PROBE(provider, name, semaphore, arguments) \\\n"
	"\t\"990: \" DOWSE_NOP \"\\n\" \\\n"
	"\t\".pushsection .note.stapsdt, \\\"?\\\", \\\"note\\\"\\n\" \\\n"
	"\t\".balign 4\\n.4byte 8, 992f - 991f, 3\\n.asciz \\\"stapsdt\\\"\\n\" \\\n"
	"\t\"991: \" DOWSE_WORD \"990b, _.stapsdt.base, \" semaphore \"\\n\" \\\n"
	"\t\".asciz \\\"\" provider \"\\\", \\\"\" name \"\\\", \\\"\" arguments \"\\\"\\n\" \\\n"
	"\t\"992: .balign 4\\n.popsection\\n\" \\\n"
	"\t\".ifndef _.stapsdt.base\\n\" \\\n"
	"\t\".pushsection .stapsdt.base, \\\"aG\\\", \\\"progbits\\\", .stapsdt.base, comdat\\n\" "
	"\\\n"
	"\t\".weak _.stapsdt.base\\n.hidden _.stapsdt.base\\n_.stapsdt.base: .space 1\\n\" \\\n"
	"\t\".popsection\\n.endif\\n\"\n"
	"#endif\n";

/* By the first of a type's words that is found here. */
static const struct {
	const char *words;
	struct c_type plain, if_unsigned;
} integers[] = {
	{ " char int8_t ", { "signed char", true }, { "unsigned char" } },
	{ " uint8_t uchar_t bool _Bool ", { "unsigned char" }, { "unsigned char" } },
	{ " short int16_t ", { "short", true }, { "unsigned short" } },
	{ " uint16_t ushort_t ", { "unsigned short" }, { "unsigned short" } },
	{ " int64_t longlong_t off_t hrtime_t double float ",
	  { "long long", true },
	  { "unsigned long long" } },
	{ " uint64_t u_longlong_t ", { "unsigned long long" }, { "unsigned long long" } },
	{ " long ssize_t intptr_t ", { "long", true }, { "unsigned long" } },
	{ " size_t uintptr_t ulong_t string ", { "unsigned long" }, { "unsigned long" } },
	{ " uint32_t uint_t uid_t gid_t ", { "unsigned int" }, { "unsigned int" } },
	{ " int int32_t signed unsigned enum pid_t ", { "int", true }, { "unsigned int" } },
};

static const struct c_type pointer = { "unsigned long" }, unknown = { "long", true };

static bool is_name(const char *token)
{
	return isalpha((unsigned char)*token) || *token == '_';
}

/* The end of the comment, directive or blank at `at`; `at` itself if there is none. */
static const char *skip_blank(const char *at)
{
	if (!strncmp(at, "/*", 2))
		return strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : strchr(at, '\0');
	if (*at != '#' && strncmp(at, "//", 2))
		return at + !!isspace((unsigned char)*at);
	do
		at = strchrnul(at + 1, '\n');
	while (*at && at[-1] == '\\');
	return at;
}

static void advance(struct header_generator *generator)
{
	const char *at = generator->next, *end;

	for (; (end = skip_blank(at)) != at; at = end) {
		/* cpp says which line comes next. */
		if (at[0] == '#' && at[1] == ' ' && isdigit((unsigned char)at[2]))
			generator->line = strtoul(at + 2, NULL, 10) - 1;
		for (const char *in = at; in < end; in++)
			generator->line += *in == '\n';
	}
	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	end += end == at && *at;
	generator->token = arena_strndup(&generator->arena, at, end - at);
	generator->next = end;
}

static bool accept(struct header_generator *generator, const char *token)
{
	if (strcmp(generator->token, token))
		return false;
	advance(generator);
	return true;
}

static struct error *expected(const struct header_generator *generator, const char *what)
{
	if (!*generator->token)
		return error_new("%s:%u: expected %s, but the file ends", generator->source->name,
				 generator->line, what);
	return error_new("%s:%u: expected %s before '%s'", generator->source->name, generator->line,
			 what, isprint((unsigned char)*generator->token) ? generator->token : "?");
}

typedef VEC(const char *) word_list;

static size_t count_word(const word_list *words, const char *wanted)
{
	size_t count = 0;

	vec_for_each(word, words)
		count += !strcmp(*word, wanted);
	return count;
}

/* NULL for void. */
static const struct c_type *type_of(struct header_generator *generator, const word_list *words)
{
	if (count_word(words, "*") || count_word(words, "["))
		return &pointer;
	if (!words->count || count_word(words, "void"))
		return NULL;
	vec_for_each(word, words) {
		const struct c_type *named = map_get_string(&generator->typedefs, *word);

		if (named)
			return named;
	}
	for (size_t i = 0; i < ARRAY_SIZE(integers); i++) {
		vec_for_each(word, words) {
			const char *key = count_word(words, "long") > 1
						  ? " int64_t "
						  : arena_printf(&generator->arena, " %s ", *word);

			if (strstr(integers[i].words, key))
				return count_word(words, "unsigned") ? &integers[i].if_unsigned
								     : &integers[i].plain;
		}
	}
	return &unknown;
}

/* Reads up to one of `stops` that is not in brackets, and keeps the words outside braces. */
static word_list read_words(struct header_generator *generator, const char *stops)
{
	word_list words = { 0 };

	for (int depth = 0, braces = 0; *generator->token; advance(generator)) {
		char first = *generator->token;

		if (depth <= 0 && strchr(stops, first))
			break;
		depth += !!strchr("([{", first) - !!strchr(")]}", first);
		braces += (first == '{') - (first == '}');
		if (!braces)
			vec_push_in(&generator->arena, &words, generator->token);
	}
	return words;
}

static void read_typedef(struct header_generator *generator)
{
	word_list words = read_words(generator, ";");

	if (words.count > 1 && is_name(vec_last(&words))) {
		const char *name = vec_pop(&words);

		map_put_string(&generator->typedefs, name, type_of(generator, &words));
	}
}

/* PROVIDER_NAME, with each "__" as one "_". */
static const char *macro_name(struct arena *arena, const char *provider, const char *name)
{
	char *macro = arena_printf(arena, "%s_%s", provider, name), *out = macro;

	for (const char *in = macro; *in; in++) {
		in += in[0] == '_' && in[1] == '_';
		*out++ = toupper((unsigned char)*in);
	}
	*out = '\0';
	return macro;
}

struct probe_definition {
	const char *provider, *name, *macro;
	VEC(const struct c_type *) arguments;
};

static void write_probe(struct text *out, const struct probe_definition *probe)
{
	AUTO_FREE char *semaphore = xasprintf("%s_%s_semaphore", probe->provider, probe->name);
	size_t count = probe->arguments.count;

	text_printf(out, "\nDOWSE_SEMAPHORE(%s);\n", semaphore);
	text_printf(out, "#define %s_ENABLED() __builtin_expect(%s != 0, 0)\n", probe->macro,
		    semaphore);
	text_printf(out, "#define %s(", probe->macro);
	for (size_t i = 0; i < count; i++)
		text_printf(out, "%sarg%zu", i ? ", " : "", i);
	text_puts(out, ") do { \\\n");
	for (size_t i = 0; i < count; i++)
		text_printf(out, "\t%s dowse_%zu_ = (%s)(arg%zu); \\\n",
			    probe->arguments.items[i]->name, i, probe->arguments.items[i]->name, i);
	text_printf(out, "\t__asm__ __volatile__(DOWSE_PROBE(\"%s\", \"%s\", \"%s\", \\\n\t\t\"",
		    probe->provider, probe->name, semaphore);
	for (size_t i = 0; i < count; i++)
		text_printf(out, "%s%s%%c%zu@%%%zu", i ? " " : "",
			    probe->arguments.items[i]->is_signed ? "-" : "", 2 * i, 2 * i + 1);
	text_puts(out, "\") \\\n\t\t: :");
	for (size_t i = 0; i < count; i++)
		text_printf(out, "%s DOWSE_ARGUMENT(dowse_%zu_)", i ? "," : "", i);
	text_puts(out, " : \"memory\"); \\\n} while (0)\n");
}

/* probe NAME ( TYPES ) [ : ( TRANSLATED TYPES ) ] ; */
static struct error *translate_probe(struct header_generator *generator, const char *provider)
{
	struct probe_definition probe = { provider, generator->token };

	if (!is_name(probe.name))
		return expected(generator, "the probe's name");
	probe.macro = macro_name(&generator->arena, provider, probe.name);
	if (map_get_string(&generator->macros, probe.macro))
		return error_new("%s:%u: a second probe would be called %s",
				 generator->source->name, generator->line, probe.macro);
	map_put_string(&generator->macros, probe.macro, probe.name);
	advance(generator);
	if (!accept(generator, "("))
		return expected(generator, "'('");
	do {
		word_list words = read_words(generator, ",);");
		const struct c_type *type = type_of(generator, &words);

		if (type)
			vec_push_in(&generator->arena, &probe.arguments, type);
	} while (accept(generator, ","));
	if (probe.arguments.count > MAX_PROBE_ARGUMENTS)
		return error_new("%s:%u: %s has more than %d arguments", generator->source->name,
				 generator->line, probe.name, MAX_PROBE_ARGUMENTS);
	if (!accept(generator, ")"))
		return expected(generator, "')'");
	if (accept(generator, ":"))
		read_words(generator, ";}");
	write_probe(generator->out, &probe);
	return accept(generator, ";") ? NULL : expected(generator, "';'");
}

/* provider NAME { PROBE... } ; */
static struct error *translate_provider(struct header_generator *generator)
{
	const char *name = generator->token;

	if (!is_name(name))
		return expected(generator, "the provider's name");
	advance(generator);
	if (!accept(generator, "{"))
		return expected(generator, "'{'");
	while (accept(generator, "probe"))
		TRY(translate_probe(generator, name));
	return accept(generator, "}") ? NULL : expected(generator, "'probe' or '}'");
}

static struct error *translate(struct header_generator *generator)
{
	bool has_provider = false;

	text_puts(generator->out, prelude);
	for (advance(generator); *generator->token;) {
		if (accept(generator, "typedef")) {
			read_typedef(generator);
		} else if (accept(generator, "provider")) {
			TRY(translate_provider(generator));
			has_provider = true;
		} else {
			read_words(generator, ";");
			accept(generator, ";");
		}
	}
	return has_provider ? NULL : error_new("%s defines no provider", generator->source->name);
}

struct error *usdt_header_write(const struct source *source, struct text *header)
{
	struct header_generator generator = { source, source->text, .line = 1, .out = header };
	struct error *error = translate(&generator);

	map_free(&generator.typedefs);
	map_free(&generator.macros);
	arena_free(&generator.arena);
	return error;
}

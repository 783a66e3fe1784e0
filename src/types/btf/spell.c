#include "types/btf/spell.h"

#include <ctype.h>
#include <inttypes.h>

enum {
	IDENTIFIER_LIMIT = 500, /* leaves room for a suffix within the kernel's 511 */
	HASH_DIGITS = 16,
};

static void prepend(struct text *text, const char *prefix)
{
	size_t length = strlen(prefix), old = text->length;

	text_extend(text, length);
	memmove(text->bytes + length, text->bytes, old);
	memcpy(text->bytes, prefix, length);
}

static bool is_passed(const struct speller *speller, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(speller->btf, id);

	return btf_is_mod(type) ||
	       (speller->opens_typedefs && btf_is_typedef(type) &&
		(!btf_bare(speller->btf, id) || btf_is_array(btf_bare_type(speller->btf, id))));
}

/* Gathers the qualifiers on the way to a type, so that their order and number do not matter. */
static uint32_t take_qualifiers(struct speller *speller, uint32_t id, unsigned *kinds,
				struct text *tags)
{
	for (; is_passed(speller, id); id = btf__type_by_id(speller->btf, id)->type) {
		const struct btf_type *type = btf__type_by_id(speller->btf, id);

		*kinds |= 1U << btf_kind(type);
		if (btf_is_type_tag(type) && speller->type_tags)
			text_printf(tags, "__tag(%s) ", btf_name(speller->btf, type));
	}
	return id;
}

static void put_qualifiers(unsigned kinds, struct text *out)
{
	text_puts(out, kinds >> BTF_KIND_CONST & 1 ? "const " : "");
	text_puts(out, kinds >> BTF_KIND_VOLATILE & 1 ? "volatile " : "");
	text_puts(out, kinds >> BTF_KIND_RESTRICT & 1 ? "restrict " : "");
}

static void add_parameters(struct speller *speller, const struct btf_type *type, struct text *out)
{
	text_puts(out, btf_vlen(type) ? "(" : "(void");
	for (unsigned i = 0; i < btf_vlen(type); i++) {
		uint32_t id = btf_params(type)[i].type;

		text_puts(out, i ? ", " : "");
		if (id)
			spell_declaration(
				speller,
				speller->bare_parameters ? btf_unqualified(speller->btf, id) : id,
				speller->parameter_names
					? btf__name_by_offset(speller->btf,
							      btf_params(type)[i].name_off)
					: "",
				out);
		else if (i) /* alone, it stands for no prototype */
			text_puts(out, "...");
	}
	text_putc(out, ')');
}

/* Returns the element. */
static uint32_t add_dimension(struct speller *speller, const struct btf_type *type,
			      struct text *out)
{
	uint64_t count = btf_array(type)->nelems;

	while (speller->flat_arrays) {
		const struct btf_type *inner = btf__type_by_id(
			speller->btf, btf_bare(speller->btf, btf_array(type)->type));

		if (!btf_is_array(inner))
			break;
		type = inner;
		count *= btf_array(type)->nelems;
	}
	text_printf(out, "[%" PRIu64 "]", count);
	return btf_array(type)->type;
}

/* C's declarators grow from the name outwards. An array passes its qualifiers to its element. */
void declaration_make(struct speller *speller, uint32_t id, const char *name,
		      struct declaration *declaration)
{
	struct text *declarator = &declaration->declarator, *qualifiers = &declaration->qualifiers;
	bool after_pointer = false;
	unsigned kinds = 0;

	text_puts(declarator, name);
	for (;;) {
		id = take_qualifiers(speller, id, &kinds, qualifiers);

		const struct btf_type *type = btf__type_by_id(speller->btf, id);

		if (after_pointer && (btf_is_array(type) || btf_is_func_proto(type))) {
			prepend(declarator, "(");
			text_putc(declarator, ')');
		}
		after_pointer = btf_is_ptr(type);
		if (btf_is_array(type)) {
			id = add_dimension(speller, type, declarator);
			continue;
		}
		put_qualifiers(kinds, qualifiers);
		if (!btf_is_ptr(type) && !btf_is_func_proto(type))
			break;
		if (btf_is_ptr(type)) {
			qualifiers->length -= qualifiers->length && !declarator->length;
			prepend(declarator, text_string(qualifiers));
			prepend(declarator, "*");
		} else {
			add_parameters(speller, type, declarator);
		}
		qualifiers->length = kinds = 0;
		id = btf_is_func_proto(type) && speller->bare_parameters
			     ? btf_unqualified(speller->btf, type->type)
			     : type->type;
	}
	declaration->base = id;
}

void declaration_free(struct declaration *declaration)
{
	text_free(&declaration->qualifiers);
	text_free(&declaration->declarator);
}

void spell_declaration(struct speller *speller, uint32_t id, const char *name, struct text *out)
{
	CLEANUP(declaration_free) struct declaration declaration = { 0 };

	declaration_make(speller, id, name, &declaration);
	text_puts(out, text_string(&declaration.qualifiers));
	(speller->base ?: spell_name)(speller, declaration.base, out);
	if (declaration.declarator.length && declaration.declarator.bytes[0] != '[')
		text_putc(out, ' ');
	text_puts(out, text_string(&declaration.declarator));
}

void spell_prototype(const struct btf *btf, uint32_t id, struct text *out)
{
	const struct btf_type *function = btf__type_by_id(btf, id);

	spell_declaration(&(struct speller){ btf, .parameter_names = true }, function->type,
			  btf_name(btf, function), out);
}

void spell_name(struct speller *speller, uint32_t id, struct text *out)
{
	const struct btf_type *type = btf__type_by_id(speller->btf, id);
	const char *name = btf_name(speller->btf, type);

	if (btf_is_tagged(type))
		text_printf(out, "%s %s", btf_keyword(type), *name ? name : "{...}");
	else
		text_puts(out, id ? name : "void");
}

const char *standard_integer_name(const char *name)
{
	enum {
		UNSIGNED,
		SIGNED,
		CHAR,
		SHORT,
		INT,
		LONG,
		INT128,
		WORD_COUNT
	};
	static const char *const words[WORD_COUNT] = { "unsigned", "signed", "char",    "short",
						       "int",      "long",   "__int128" };
	unsigned counts[WORD_COUNT] = { 0 };

	if (!strcmp(name, "_Bool") || !strcmp(name, "bool"))
		return "_Bool";
	do {
		size_t length = strcspn(name, " "), word = 0;

		while (word < WORD_COUNT &&
		       (strlen(words[word]) != length || strncmp(name, words[word], length)))
			word++;
		if (word == WORD_COUNT)
			return NULL;
		counts[word]++;
		name += length;
	} while (*name++);

	if (counts[CHAR] && counts[SIGNED])
		return "signed char";

	const char *full = counts[CHAR]       ? "unsigned char"
			   : counts[SHORT]    ? "unsigned short"
			   : counts[INT128]   ? "unsigned __int128"
			   : counts[LONG] > 1 ? "unsigned long long"
			   : counts[LONG]     ? "unsigned long"
					      : "unsigned int";

	return counts[UNSIGNED] ? full : full + strlen("unsigned ");
}

static unsigned standard_size(const struct btf *btf, const char *name)
{
	return strstr(name, "char") || strstr(name, "Bool") ? 1
	       : strstr(name, "short")                      ? 2
	       : strstr(name, "128")                        ? 16
	       : strstr(name, "long long")                  ? 8
	       : strstr(name, "long")                       ? btf__pointer_size(btf)
							    : 4;
}

const char *portable_scalar_name(const struct btf *btf, const struct btf_type *type)
{
	static const char *const integers[][2] = {
		{ "unsigned char", "signed char" },  { "unsigned short", "short" },
		{ "unsigned int", "int" },           { "unsigned long long", "long long" },
		{ "unsigned __int128", "__int128" },
	};
	const char *standard = standard_integer_name(btf_name(btf, type));

	if (btf_is_float(type) && type->size == 16 && btf__pointer_size(btf) == 4)
		return "__float128";
	if (btf_is_float(type) && type->size > 2)
		return type->size == 4 ? "float" : type->size == 8 ? "double" : "long double";
	if (standard && standard_size(btf, standard) == type->size)
		return standard;

	size_t rank = MIN((size_t)__builtin_ctz(type->size ?: 1), ARRAY_SIZE(integers) - 1);

	return integers[rank][btf_is_int(type) && btf_int_encoding(type) & BTF_INT_SIGNED];
}

static int compare_word(const void *word, const void *item)
{
	return strcmp(word, *(const char *const *)item);
}

static bool is_keyword(const char *name)
{
	static const char *const keywords[] = {
		"_Bool",    "auto",    "break",  "case",     "char",   "const",    "continue",
		"default",  "do",      "double", "else",     "enum",   "extern",   "float",
		"for",      "goto",    "if",     "inline",   "int",    "long",     "register",
		"restrict", "return",  "short",  "signed",   "sizeof", "static",   "struct",
		"switch",   "typedef", "union",  "unsigned", "void",   "volatile", "while",
	};

	return bsearch(name, keywords, ARRAY_SIZE(keywords), sizeof(*keywords), compare_word);
}

static bool is_word_character(char character)
{
	return character == '_' || (isascii(character) && isalnum(character));
}

bool is_c_identifier(const char *name)
{
	size_t length = 0;

	while (is_word_character(name[length]))
		length++;
	return !name[length] && length <= IDENTIFIER_LIMIT && !isdigit((uint8_t)name[0]) &&
	       !is_keyword(name);
}

char *c_identifier(const char *name)
{
	struct text out = { 0 };

	text_puts(&out, isdigit((uint8_t)*name) ? "_" : "");
	for (const char *at = name; *at; at++) {
		if (is_word_character(*at))
			text_putc(&out, *at);
		else if (!isascii(*at))
			text_printf(&out, "x%02X", (uint8_t)*at);
		else if (*at != ' ' ||
			 (at > name && is_word_character(at[-1]) && is_word_character(at[1])))
			text_putc(&out, *at == '*' ? 'P' : *at == '&' ? 'R' : '_');
	}
	if (!out.length || is_keyword(text_string(&out)))
		text_putc(&out, '_');
	if (out.length > IDENTIFIER_LIMIT) {
		uint64_t hash = 0;

		/* Not hash_bytes(), whose value depends on the host's byte order. */
		for (const char *at = name; *at; at++)
			hash = (hash ^ (uint8_t)*at) * 0x100000001b3U;
		out.length = IDENTIFIER_LIMIT - HASH_DIGITS - 1;
		text_printf(&out, "_%0*" PRIx64, HASH_DIGITS, hash);
	}
	return text_take(&out);
}

char *printable_name(const char *name)
{
	char *copy = xstrdup(name);

	for (uint8_t *at = (uint8_t *)copy; *at; at++) {
		if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
			at[0] = at[1] = '?';
		else if (*at < ' ' || *at == 0x7f)
			*at = '?';
	}
	return copy;
}

#include "lang/lexer.h"

#include <ctype.h>

/* Sorted. */
static const char *const keywords[] = {
	"auto",     "break",    "case",     "char",   "const",    "continue",   "default",
	"do",       "double",   "else",     "enum",   "extern",   "float",      "for",
	"goto",     "if",       "inline",   "int",    "long",     "offsetof",   "register",
	"restrict", "return",   "self",     "short",  "signed",   "sizeof",     "static",
	"string",   "stringof", "struct",   "switch", "this",     "translator", "typedef",
	"union",    "unsigned", "userland", "void",   "volatile", "while",      "xlate",
};

/* Longest match first: each punctuator comes before its prefixes. */
static const char punctuators[][4] = {
	"(",   ")",  ";",  ",",  "[",  "]",  "{",  "}",  "==",  "=",   "->", "--",
	"-=",  "-",  "++", "+=", "+",  "*=", "*",  "/=", "/",   "%=",  "%",  "&&",
	"&=",  "&",  "||", "|=", "|",  "^^", "^=", "^",  "<<=", "<<",  "<=", "<",
	">>=", ">>", ">=", ">",  "!=", "!",  "~",  "?",  ":",   "...", ".",
};

/* What word processors and web pages put in the place of plain characters. */
static const struct lookalike {
	uint32_t first, last;
	const char *name, *meant;
} lookalikes[] = {
	{ 0x2018, 0x201b, "a typographic quote", "'" },
	{ 0x201c, 0x201f, "a typographic quote", "\"" },
	{ 0x00ab, 0x00ab, "a typographic quote", "\"" },
	{ 0x00bb, 0x00bb, "a typographic quote", "\"" },
	{ 0x2032, 0x2032, "a prime", "'" },
	{ 0x2033, 0x2033, "a double prime", "\"" },
	{ 0x00b4, 0x00b4, "an accent", "'" },
	{ 0x2010, 0x2015, "a typographic dash", "-" },
	{ 0x2212, 0x2212, "a typographic minus", "-" },
	{ 0x2026, 0x2026, "an ellipsis", "..." },
	{ 0x00d7, 0x00d7, "a multiplication sign", "*" },
	{ 0x2192, 0x2192, "an arrow", "->" },
	/* The same in Windows-1252, where each is one byte. */
	{ 0x91, 0x92, "a typographic quote", "'" },
	{ 0x93, 0x94, "a typographic quote", "\"" },
	{ 0x96, 0x97, "a typographic dash", "-" },
};

struct lexer lexer_over(struct parse_session *session, const struct source *source)
{
	return (struct lexer){
		session, source, source->text, { source->name, source->text, 1, 1 }
	};
}

struct source_loc lexer_loc(struct lexer *lexer, const char *at)
{
	struct source_loc *loc = &lexer->loc;

	for (; loc->at < at; loc->at++) {
		if (*loc->at == '\n') {
			loc->line++;
			loc->column = 1;
		} else if ((*loc->at & 0xc0) != 0x80) {
			loc->column++;
		}
	}
	return *loc;
}

void lexer_fail(struct lexer *lexer, const char *at, const char *tag, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	diagnose_v(&lexer->session->diagnostics, lexer_loc(lexer, at), tag, format, args);
	va_end(args);
}

static int compare_words(const void *word, const void *keyword)
{
	return strcmp(word, *(const char *const *)keyword);
}

bool is_keyword(const char *word)
{
	return bsearch(word, keywords, ARRAY_SIZE(keywords), sizeof(*keywords), compare_words);
}

static bool in_identifier(char character)
{
	return isascii(character) && (isalnum(character) || character == '_' || character == '`');
}

size_t identifier_length(const char *text)
{
	size_t length = 0;

	while (in_identifier(text[length]))
		length++;
	return isdigit((uint8_t)text[0]) ? 0 : length;
}

/* The blanks that come with text copied from a web page count too. */
static size_t blank_length(const char *at)
{
	uint32_t character;

	if (isascii(*at))
		return at[0] == '\\' && at[1] == '\n' ? 2 : !!isspace(*at);

	size_t length = utf8_decode(at, &character);

	if (!length)
		return (uint8_t)*at == 0xa0;
	if (character == 0xa0 || (character >= 0x2000 && character <= 0x200b) ||
	    character == 0x202f || character == 0x3000 || character == 0xfeff)
		return length;
	return 0;
}

static bool starts_line(const char *at)
{
	while (at[-1] == ' ' || at[-1] == '\t' || at[-1] == '\f')
		at--;
	return at[-1] == '\n';
}

static void skip_comment(struct lexer *lexer)
{
	const char *end = strstr(lexer->next + 2, "*/");

	if (end)
		lexer->next = end + 2;
	else
		lexer_fail(lexer, lexer->next, "D_SYNTAX", "this comment never ends");
}

struct source_loc lexer_skip(struct lexer *lexer)
{
	while (!lexer->session->diagnostics.error) {
		const char *at = lexer->next;

		if (blank_length(at))
			lexer->next += blank_length(at);
		else if (at[0] == '/' && at[1] == '*')
			skip_comment(lexer);
		else if (at[0] == '/' && at[1] == '/')
			lexer->next = strchrnul(at, '\n');
		else if (at[0] == '#' && starts_line(at))
			lex_directive(lexer);
		else
			break;
	}
	return lexer_loc(lexer, lexer->next);
}

static void refuse_character(struct lexer *lexer)
{
	const char *at = lexer->next;
	uint32_t character;
	int length = (int)utf8_decode(at, &character);

	if (!length)
		character = (uint8_t)*at;
	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++)
		if (character >= lookalikes[i].first && character <= lookalikes[i].last)
			lexer_fail(lexer, at, "D_SYNTAX", "%.*s%sis %s; type a plain %s instead",
				   length, at, length ? " " : "this ", lookalikes[i].name,
				   lookalikes[i].meant);
	if (isascii(*at) && isgraph(*at))
		lexer_fail(lexer, at, "D_SYNTAX", "%c means nothing here", *at);
	lexer_fail(lexer, at, "D_SYNTAX", "the %s%02X may stand only in a string or a comment",
		   !length            ? "byte 0x"
		   : character > 0xff ? "character U+"
				      : "character U+00",
		   character);
}

static void lex_punctuator(struct lexer *lexer, struct token *token)
{
	for (size_t i = 0; i < ARRAY_SIZE(punctuators); i++) {
		const char *spelling = punctuators[i];

		if (spelling[0] == lexer->next[0] &&
		    !strncmp(spelling, lexer->next, strlen(spelling))) {
			token->kind = TOKEN_PUNCTUATOR;
			token->text = spelling;
			lexer->next += strlen(spelling);
			return;
		}
	}
	refuse_character(lexer);
}

static const char *take_word(struct lexer *lexer)
{
	size_t length = identifier_length(lexer->next);

	lexer->next += length;
	return arena_strndup(&lexer->session->arena, lexer->next - length, length);
}

static void lex(struct lexer *lexer, struct token *token)
{
	const char *at = lexer->next;

	if (identifier_length(at)) {
		token->text = take_word(lexer);
		token->kind = is_keyword(token->text) ? TOKEN_KEYWORD : TOKEN_IDENTIFIER;
	} else if (isdigit((uint8_t)at[0]) || (at[0] == '.' && isdigit((uint8_t)at[1]))) {
		lex_number(lexer, token);
	} else if (*at == '"' || *at == '\'') {
		lex_quoted(lexer, token);
	} else if (*at == '$') {
		lex_macro(lexer, token);
	} else if (*at == '@') {
		lexer->next++;
		token->kind = TOKEN_AGGREGATION;
		token->text = take_word(lexer);
		if (!strcmp(token->text, "_")) /* DTrace's other name for @ */
			token->text = "";
	} else if (*at) {
		lex_punctuator(lexer, token);
	}
}

struct token lexer_token(struct lexer *lexer)
{
	struct token token = { .loc = lexer_skip(lexer), .text = "" };

	if (!lexer->session->diagnostics.error)
		lex(lexer, &token);
	if (lexer->session->diagnostics.error)
		token.kind = TOKEN_END;
	token.length = lexer->next - token.loc.at;
	return token;
}

/* Besides globs, a description may hold the characters of a library's name, as in libstdc++. */
static bool in_description(const char *at)
{
	return in_identifier(*at) || (*at && strchr("-:.?*[]!+@", *at)) ||
	       (at[0] == '\\' && at[1] != '\n');
}

/* Whether a slash is part of a path, as in uprobe:/bin/sh:main:entry, and starts no predicate. */
static bool is_in_path(const char *before, const char *at)
{
	size_t length = strcspn(at, ": \t\n{}()=<>&|!\"");

	if (!strchr(before, ':') || strchr(before, ':') != strrchr(before, ':'))
		return false;
	return *at == '/' && at[length] == ':';
}

/* Whether it is part of a Go function's name, as in pid1::net/http.(*conn).serve:entry. */
static bool is_in_go_name(const char *before, const char *at)
{
	const char *first = strchr(before, ':'), *second = first ? strchr(first + 1, ':') : NULL;

	if (!second || strchr(second + 1, ':') || !*at || !strchr("/()%", *at) ||
	    (strncmp(before, "pid", strlen("pid")) &&
	     strncmp(before, "uprobe:", strlen("uprobe:"))))
		return false;
	return at[strcspn(at, ": \t\n{}=<>&|\"")] == ':';
}

const char *lexer_description(struct lexer *lexer)
{
	CLEANUP(text_free) struct text text = { 0 };

	while (!lexer->session->diagnostics.error) {
		if (*lexer->next == '$')
			text_puts(&text, macro_text(lexer));
		else if (in_description(lexer->next) ||
			 is_in_path(text_string(&text), lexer->next) ||
			 is_in_go_name(text_string(&text), lexer->next))
			text_putc(&text, *lexer->next++);
		else
			break;
	}
	return arena_strdup(&lexer->session->arena, text_string(&text));
}

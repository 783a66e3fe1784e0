/*
 * Cuts text into tokens, on demand, because a probe description is read by other rules than code.
 * Macro arguments and `#` directives are dealt with here. To look ahead, copy the lexer.
 */
#pragma once

#include "base/text.h"
#include "lang/diagnostic.h"
#include "lang/source.h"
#include "probe/probe.h"

enum token_kind {
	TOKEN_END, /* also all that follows a fault */
	TOKEN_IDENTIFIER,
	TOKEN_KEYWORD,
	TOKEN_PUNCTUATOR,
	TOKEN_AGGREGATION, /* `text` leaves out the @ */
	TOKEN_INTEGER,
	TOKEN_STRING, /* `text` is its value */
};

struct token {
	enum token_kind kind;
	struct source_loc loc;
	size_t length; /* as written */
	const char *text;
	uint64_t integer;
	const struct type *type; /* of an integer */
};

/* What all the sources of one run share. */
struct parse_session {
	struct arena arena;
	struct diagnostics diagnostics;
	struct catalog *catalog;
	struct options *options;

	const char *name; /* $0 of a source that is not a file */
	const char *const *arguments;
	size_t argument_count;
	bool last_argument_used;
};

struct lexer {
	struct parse_session *session;
	const struct source *source;
	const char *next;
	struct source_loc loc; /* the last asked for; counting resumes here */
};

struct lexer lexer_over(struct parse_session *session, const struct source *source);
struct token lexer_token(struct lexer *lexer);

/* Steps over blanks, comments and directives, and gives the place of what follows them. */
struct source_loc lexer_skip(struct lexer *lexer);

/* Takes the characters that a probe description may hold, and expands its macros. May give "". */
const char *lexer_description(struct lexer *lexer);

bool is_keyword(const char *word);

/* The length of the identifier at `text`, or 0. It may hold backquotes. */
size_t identifier_length(const char *text);

/* The rest is for the lexer's own files. */

/* `at` must not lie before the last place that was asked for. */
struct source_loc lexer_loc(struct lexer *lexer, const char *at);
PRINTF_LIKE(4, 5)
void lexer_fail(struct lexer *lexer, const char *at, const char *tag, const char *format, ...);

/* Each reads what starts at lexer->next. */
void lex_number(struct lexer *lexer, struct token *token);
void lex_quoted(struct lexer *lexer, struct token *token);
void lex_macro(struct lexer *lexer, struct token *token);
void lex_directive(struct lexer *lexer);

/* Reads a macro at lexer->next, and gives its text. */
const char *macro_text(struct lexer *lexer);

/* Makes an integer token of all of `text`, which may have a sign. False if it is not one. */
bool integer_from_text(const char *text, struct token *token);

/* The result may hold NULs; *length is set to its true length. */
char *unescape(struct arena *arena, const char *text, size_t *length);

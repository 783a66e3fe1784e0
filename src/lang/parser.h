/*
 * A recursive-descent parser. Each grammar rule stands above the function that parses it.
 *
 * C's grammar needs to know which identifiers are types, but asking the kernel costs a script its
 * quick start. So the parser decides from the tokens around an identifier where it can, then from
 * how the script has used the name so far, and asks only about what is left, as in `(u32) - 1`.
 */
#pragma once

#include "lang/lexer.h"
#include "lang/syntax.h"

/* What the sources that are parsed with it have shown about their identifiers. */
struct vocabulary {
	struct map typedefs, values;
	struct map tags;     /* "struct NAME" for each that has a body */
	struct map counters; /* each NAME that is counted in, as by NAME[key]++ */
	struct map assigned; /* each NAME that is changed in any way, with or without keys */

	bool (*is_type)(void *context, const char *name);
	void *context;
};

void vocabulary_free(struct vocabulary *vocabulary);

/* A fault is left in the session's diagnostics. */
item_list parse(struct parse_session *session, const struct source *source,
		struct vocabulary *vocabulary, enum description_field field);

/* The name under which a tag is kept: "struct NAME". */
const char *tag_key(struct arena *arena, enum base_kind base, const char *name);

/* The rest is for the parser's own files. */

struct parser {
	struct lexer lexer;
	struct arena *arena;
	struct vocabulary *vocabulary;
	enum description_field field;

	struct token token; /* read only when it is first looked at */
	bool has_token;
	struct source_loc previous; /* of the last token or description that was taken */
	unsigned depth;
	bool in_predicate;
	bool in_source; /* of a provider, where `fire` is a keyword */
};

const struct token *peek(struct parser *parser);
struct token take(struct parser *parser);

/* `spelling` is a punctuator or a keyword. */
bool token_is(const struct token *token, const char *spelling);
bool next_is(struct parser *parser, const char *spelling);
bool take_if(struct parser *parser, const char *spelling);
void expect(struct parser *parser, const char *spelling);

/* Takes an identifier or a keyword, since the kernel has members called `self` and `string`. */
const char *expect_word(struct parser *parser, const char *what);

/* `goroutine` is no keyword: it names a scope unless the script has given it another meaning. */
bool next_is_goroutine(struct parser *parser);

/* A lexer that stands after the next token. */
struct lexer look_ahead(struct parser *parser);

bool parser_failed(const struct parser *parser);
PRINTF_LIKE(4, 5)
void parser_fail(struct parser *parser, struct source_loc loc, const char *tag, const char *format,
		 ...);

/* "expected WHAT, not ..." at the next token. */
void expected(struct parser *parser, const char *what);

/* These bracket each rule that can contain itself. Too deep a nest is a fault. */
void descend(struct parser *parser);
void ascend(struct parser *parser);

/* Copies the node into the arena, and refuses it if it is too high. */
struct ast_node *new_node(struct parser *parser, struct ast_node node);

struct ast_node *parse_expression(struct parser *parser);
struct ast_node *parse_assignment(struct parser *parser);
struct ast_node *parse_conditional(struct parser *parser);
struct ast_node *parse_block(struct parser *parser);

/* Whether the identifier names a type, when nothing around it tells. */
bool names_type(struct parser *parser, const char *name);
bool is_specifier_word(const char *word);

struct specifiers *parse_specifiers(struct parser *parser);
struct declarator *parse_declarator(struct parser *parser, struct specifiers *specifiers);
struct declarator *parse_type_name(struct parser *parser);
void parse_declaration(struct parser *parser, item_list *items);
void parse_parameters(struct parser *parser, struct derivation *derivation);
node_list parse_arguments(struct parser *parser, const char *closing);
struct item *parse_clause(struct parser *parser);

struct item *parse_provider(struct parser *parser);
bool next_is_fire(struct parser *parser);
struct ast_node *parse_fire(struct parser *parser);

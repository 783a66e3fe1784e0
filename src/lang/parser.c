/* Tokens in and nodes out: what every rule of the grammar uses. */
#include "lang/parser.h"

enum {
	LONGEST_QUOTED_TOKEN = 40
};

void vocabulary_free(struct vocabulary *vocabulary)
{
	map_free(&vocabulary->typedefs);
	map_free(&vocabulary->values);
	map_free(&vocabulary->tags);
	map_free(&vocabulary->counters);
	map_free(&vocabulary->assigned);
}

bool parser_failed(const struct parser *parser)
{
	return parser->lexer.session->diagnostics.error;
}

void parser_fail(struct parser *parser, struct source_loc loc, const char *tag, const char *format,
		 ...)
{
	va_list args;

	va_start(args, format);
	diagnose_v(&parser->lexer.session->diagnostics, loc, tag, format, args);
	va_end(args);
}

const struct token *peek(struct parser *parser)
{
	if (!parser->has_token)
		parser->token = lexer_token(&parser->lexer);
	if (parser_failed(parser))
		parser->token.kind = TOKEN_END;
	parser->has_token = true;
	return &parser->token;
}

struct token take(struct parser *parser)
{
	struct token token = *peek(parser);

	parser->has_token = false;
	parser->previous = token.loc;
	return token;
}

struct lexer look_ahead(struct parser *parser)
{
	peek(parser);
	return parser->lexer;
}

bool token_is(const struct token *token, const char *spelling)
{
	return (token->kind == TOKEN_PUNCTUATOR || token->kind == TOKEN_KEYWORD) &&
	       token->text[0] == spelling[0] && !strcmp(token->text, spelling);
}

bool next_is(struct parser *parser, const char *spelling)
{
	return token_is(peek(parser), spelling);
}

bool take_if(struct parser *parser, const char *spelling)
{
	if (!next_is(parser, spelling))
		return false;
	take(parser);
	return true;
}

void expected(struct parser *parser, const char *what)
{
	const struct token *token = peek(parser);

	if (token->kind == TOKEN_END)
		parser_fail(parser, parser->previous, "D_SYNTAX",
			    "expected %s after this, but the script ends", what);
	else
		parser_fail(parser, token->loc, "D_SYNTAX", "expected %s before '%.*s'", what,
			    (int)MIN(token->length, LONGEST_QUOTED_TOKEN), token->loc.at);
}

void expect(struct parser *parser, const char *spelling)
{
	if (!take_if(parser, spelling))
		expected(parser, arena_printf(parser->arena, "'%s'", spelling));
}

const char *expect_word(struct parser *parser, const char *what)
{
	if (peek(parser)->kind != TOKEN_IDENTIFIER && peek(parser)->kind != TOKEN_KEYWORD)
		expected(parser, what);
	return take(parser).text;
}

static void refuse_nesting(struct parser *parser, struct source_loc loc)
{
	parser_fail(parser, loc, "D_NESTING",
		    "this is nested more than %d deep; each operator of a chain and each else if "
		    "counts as a level",
		    MAX_NESTING);
}

void descend(struct parser *parser)
{
	if (++parser->depth > MAX_NESTING)
		refuse_nesting(parser, peek(parser)->loc);
}

void ascend(struct parser *parser)
{
	parser->depth--;
}

static unsigned height_of(const struct ast_node *node)
{
	return node ? node->height : 0;
}

static void learn_counter(struct parser *parser, const struct ast_node *node)
{
	const struct ast_node *target =
		node->binary && node->kind != NODE_BINARY ? node->left : NULL;
	const struct ast_node *name =
		target && target->kind == NODE_SUBSCRIPT ? target->left : NULL;

	if (name && name->kind == NODE_NAME && name->scope == SCOPE_GLOBAL)
		map_put_string(&parser->vocabulary->counters, name->name, name);
}

static void note_assignment(struct parser *parser, const struct ast_node *node)
{
	if ((node->kind != NODE_ASSIGN && node->kind != NODE_PREFIX &&
	     node->kind != NODE_POSTFIX) ||
	    !node->left)
		return;

	const struct ast_node *name =
		node->left->kind == NODE_SUBSCRIPT ? node->left->left : node->left;

	if (name->kind == NODE_NAME && name->scope == SCOPE_GLOBAL)
		map_put_string(&parser->vocabulary->assigned, name->name, name);
}

struct ast_node *new_node(struct parser *parser, struct ast_node node)
{
	unsigned below =
		MAX(height_of(node.condition), MAX(height_of(node.left), height_of(node.right)));

	vec_for_each(child, &node.list)
		below = MAX(below, height_of(*child));
	node.height = below + 1;
	note_assignment(parser, &node);
	if (node.height > MAX_NESTING)
		refuse_nesting(parser, node.loc);
	learn_counter(parser, &node);
	return arena_copy(parser->arena, &node, sizeof(node));
}

bool next_is_goroutine(struct parser *parser)
{
	const struct token *token = peek(parser);

	return token->kind == TOKEN_IDENTIFIER && !strcmp(token->text, "goroutine") &&
	       !map_get_string(&parser->vocabulary->values, token->text) &&
	       !map_get_string(&parser->vocabulary->typedefs, token->text);
}

bool names_type(struct parser *parser, const char *name)
{
	const struct vocabulary *vocabulary = parser->vocabulary;

	if (map_get_string(&vocabulary->typedefs, name))
		return true;
	return !map_get_string(&vocabulary->values, name) &&
	       vocabulary->is_type(vocabulary->context, name);
}

const char *tag_key(struct arena *arena, enum base_kind base, const char *name)
{
	const char *keyword = base == BASE_ENUM ? "enum" : base == BASE_UNION ? "union" : "struct";

	return arena_printf(arena, "%s %s", keyword, name);
}

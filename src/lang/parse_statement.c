/* The statements of a clause. */
#include "lang/parser.h"

static struct ast_node *parse_statement(struct parser *parser);

/* if: "if" "(" expression ")" statement ["else" statement] */
static struct ast_node *parse_if(struct parser *parser)
{
	struct ast_node node = { NODE_IF, .loc = take(parser).loc };

	expect(parser, "(");
	node.condition = parse_expression(parser);
	expect(parser, ")");
	node.left = parse_statement(parser);
	if (take_if(parser, "else"))
		node.right = parse_statement(parser);
	return new_node(parser, node);
}

/* while: "while" "(" expression ")" statement */
static struct ast_node *parse_while(struct parser *parser)
{
	struct ast_node node = { NODE_LOOP, .loc = take(parser).loc };

	expect(parser, "(");
	node.condition = parse_expression(parser);
	expect(parser, ")");
	node.left = parse_statement(parser);
	return new_node(parser, node);
}

static void refuse_declaration(struct parser *parser)
{
	const struct token *token = peek(parser);

	if (token->kind == TOKEN_KEYWORD && is_specifier_word(token->text) &&
	    !token_is(token, "self") && !token_is(token, "this"))
		parser_fail(
			parser, token->loc, "D_SYNTAX",
			"a declaration cannot stand inside a clause; move it before the clause");
}

static struct ast_node *parse_optional(struct parser *parser, const char *closing)
{
	struct ast_node *node = next_is(parser, closing) ? NULL : parse_expression(parser);

	expect(parser, closing);
	return node;
}

/* for: "for" "(" [expression] ";" [expression] ";" [expression] ")" statement */
static struct ast_node *parse_for(struct parser *parser)
{
	struct ast_node loop = { NODE_LOOP, .loc = take(parser).loc };
	struct ast_node block = { NODE_BLOCK, .loc = loop.loc };

	expect(parser, "(");
	refuse_declaration(parser);

	struct ast_node *start = parse_optional(parser, ";");

	loop.condition = parse_optional(parser, ";");
	loop.right = parse_optional(parser, ")");
	loop.left = parse_statement(parser);
	if (start)
		vec_push_in(parser->arena, &block.list, start);
	vec_push_in(parser->arena, &block.list, new_node(parser, loop));
	return new_node(parser, block);
}

/* simple: ["break" | "continue" | fire | expression] ";", whose ";" may be left out before "}" */
static struct ast_node *parse_simple(struct parser *parser)
{
	struct token token = *peek(parser);
	struct ast_node *node;

	refuse_declaration(parser);
	if (take_if(parser, "break"))
		node = new_node(parser, (struct ast_node){ NODE_BREAK, .loc = token.loc });
	else if (take_if(parser, "continue"))
		node = new_node(parser, (struct ast_node){ NODE_CONTINUE, .loc = token.loc });
	else if (next_is_fire(parser))
		node = parse_fire(parser);
	else if (next_is(parser, ";"))
		node = new_node(parser, (struct ast_node){ NODE_BLOCK, .loc = token.loc });
	else
		node = parse_expression(parser);
	if (!next_is(parser, "}"))
		expect(parser, ";");
	return node;
}

/* statement: block | if | while | for | simple */
static struct ast_node *parse_statement(struct parser *parser)
{
	struct ast_node *node;

	descend(parser);
	if (next_is(parser, "{"))
		node = parse_block(parser);
	else if (next_is(parser, "if"))
		node = parse_if(parser);
	else if (next_is(parser, "while"))
		node = parse_while(parser);
	else if (next_is(parser, "for"))
		node = parse_for(parser);
	else
		node = parse_simple(parser);
	ascend(parser);
	return node;
}

/* block: "{" {statement} "}" */
struct ast_node *parse_block(struct parser *parser)
{
	struct ast_node node = { NODE_BLOCK, .loc = peek(parser)->loc };

	expect(parser, "{");
	while (!next_is(parser, "}") && peek(parser)->kind != TOKEN_END)
		vec_push_in(parser->arena, &node.list, parse_statement(parser));
	if (!take_if(parser, "}"))
		parser_fail(parser, node.loc, "D_SYNTAX", "this brace is never closed");
	return new_node(parser, node);
}

/* Expressions: those of C, and D's stringof, xlate, ^^ and subscripts with several keys. */
#include "lang/parser.h"

static const struct binary_operator operators[] = {
	{ "+", 10, OPERATOR_ARITHMETIC, OP_ADD },
	{ "-", 10, OPERATOR_ARITHMETIC, OP_SUBTRACT },
	{ "*", 11, OPERATOR_ARITHMETIC, OP_MULTIPLY },
	{ "/", 11, OPERATOR_ARITHMETIC, OP_DIVIDE },
	{ "%", 11, OPERATOR_ARITHMETIC, OP_REMAINDER },
	{ "<<", 9, OPERATOR_ARITHMETIC, OP_SHIFT_LEFT },
	{ ">>", 9, OPERATOR_ARITHMETIC, OP_SHIFT_RIGHT },
	{ "<", 8, OPERATOR_COMPARISON, OP_LESS },
	{ "<=", 8, OPERATOR_COMPARISON, OP_LESS_EQUAL },
	{ ">", 8, OPERATOR_COMPARISON, OP_GREATER },
	{ ">=", 8, OPERATOR_COMPARISON, OP_GREATER_EQUAL },
	{ "==", 7, OPERATOR_COMPARISON, OP_EQUAL },
	{ "!=", 7, OPERATOR_COMPARISON, OP_NOT_EQUAL },
	{ "&", 6, OPERATOR_ARITHMETIC, OP_AND },
	{ "^", 5, OPERATOR_ARITHMETIC, OP_XOR },
	{ "|", 4, OPERATOR_ARITHMETIC, OP_OR },
	{ "&&", 3, OPERATOR_AND },
	{ "^^", 2, OPERATOR_XOR },
	{ "||", 1, OPERATOR_OR },
};

static struct ast_node *parse_cast(struct parser *parser);

static const struct binary_operator *find_operator(const char *spelling, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (operators[i].spelling[0] == spelling[0] &&
		    strlen(operators[i].spelling) == length &&
		    !strncmp(operators[i].spelling, spelling, length))
			return &operators[i];
	return NULL;
}

static bool is_one_of(const struct token *token, const char *characters)
{
	return token->kind == TOKEN_PUNCTUATOR && !token->text[1] &&
	       strchr(characters, token->text[0]);
}

static bool is_increment(const struct token *token)
{
	return token_is(token, "++") || token_is(token, "--");
}

/* Whether `(name)` is a cast, given the token after it. */
static bool is_cast_before(struct parser *parser, const char *name, const struct token *after)
{
	if (is_one_of(after, "+-*&") || is_increment(after))
		return names_type(parser, name);
	if (after->kind == TOKEN_PUNCTUATOR)
		return is_one_of(after, "(!~");
	return after->kind != TOKEN_END && !token_is(after, "else");
}

/* Whether the next token is a parenthesis with a type name inside. */
static bool type_name_follows(struct parser *parser, bool after_sizeof)
{
	if (!next_is(parser, "("))
		return false;

	struct lexer ahead = look_ahead(parser);
	struct token first = lexer_token(&ahead);

	if (first.kind != TOKEN_IDENTIFIER && first.kind != TOKEN_KEYWORD)
		return false;
	if (is_specifier_word(first.text))
		return !token_is(&first, "self") && !token_is(&first, "this");
	if (first.kind == TOKEN_KEYWORD)
		return false;

	struct token next = lexer_token(&ahead);

	if (token_is(&next, "[") || (after_sizeof && token_is(&next, ")")))
		return names_type(parser, first.text);
	if (token_is(&next, ")")) {
		next = lexer_token(&ahead);
		return is_cast_before(parser, first.text, &next);
	}

	bool starred = false;

	if (token_is(&next, "("))
		next = lexer_token(&ahead);
	for (; token_is(&next, "*"); next = lexer_token(&ahead))
		starred = true;
	return token_is(&next, "const") || token_is(&next, "volatile") ||
	       (starred && is_one_of(&next, ")["));
}

/* arguments: [assignment {"," assignment}] */
node_list parse_arguments(struct parser *parser, const char *closing)
{
	node_list list = { 0 };

	if (!next_is(parser, ")")) {
		do
			vec_push_in(parser->arena, &list, parse_assignment(parser));
		while (take_if(parser, ","));
	}
	expect(parser, closing);
	return list;
}

/* "(" type-name ["," word] ")" */
static struct ast_node *parse_type_query(struct parser *parser, enum ast_node_kind kind,
					 struct source_loc loc)
{
	struct ast_node node = { kind, .loc = loc };

	expect(parser, "(");
	node.type_name = parse_type_name(parser);
	if (kind == NODE_OFFSETOF || kind == NODE_HAS_MEMBER) {
		expect(parser, ",");
		node.name = expect_word(parser, "a member's name");
	}
	expect(parser, ")");
	return new_node(parser, node);
}

/* string: STRING {STRING} */
static const char *parse_string(struct parser *parser)
{
	CLEANUP(text_free) struct text text = { 0 };

	if (peek(parser)->kind != TOKEN_STRING)
		expected(parser, "a string");
	while (peek(parser)->kind == TOKEN_STRING)
		text_puts(&text, take(parser).text);
	return arena_strdup(parser->arena, text_string(&text));
}

/* container: "(" assignment "," type-name "," word {"." word} ")" */
static struct ast_node *parse_container_of(struct parser *parser, struct source_loc loc)
{
	struct ast_node node = { NODE_CONTAINER_OF, .loc = loc };

	expect(parser, "(");
	node.left = parse_assignment(parser);
	expect(parser, ",");
	node.type_name = parse_type_name(parser);
	expect(parser, ",");
	do {
		struct ast_node member = { NODE_NAME, .loc = peek(parser)->loc };

		member.name = expect_word(parser, "a member's name");
		vec_push_in(parser->arena, &node.list, new_node(parser, member));
	} while (take_if(parser, "."));
	expect(parser, ")");
	return new_node(parser, node);
}

/*
 * name: IDENTIFIER | "__has_type" type-query | "__has_member" type-query
 *     | "__has_probe" "(" string ")" | "__has_name" "(" assignment ")"
 *     | "__function_address" "(" string ")"
 *     | "container_of" container, unless the script has given that name another meaning
 */
static struct ast_node *parse_name(struct parser *parser)
{
	struct token token = take(parser);
	struct ast_node node = { NODE_NAME, .loc = token.loc, .name = token.text };

	if (!strcmp(token.text, "__has_type"))
		return parse_type_query(parser, NODE_HAS_TYPE, token.loc);
	if (!strcmp(token.text, "__has_member"))
		return parse_type_query(parser, NODE_HAS_MEMBER, token.loc);
	if (!strcmp(token.text, "container_of") && next_is(parser, "(") &&
	    !map_get_string(&parser->vocabulary->values, token.text))
		return parse_container_of(parser, token.loc);
	if (!strcmp(token.text, "__has_probe") || !strcmp(token.text, "__function_address")) {
		expect(parser, "(");
		node.kind =
			strcmp(token.text, "__has_probe") ? NODE_FUNCTION_ADDRESS : NODE_HAS_PROBE;
		node.name = parse_string(parser);
		expect(parser, ")");
	} else if (!strcmp(token.text, "__has_name")) {
		expect(parser, "(");
		node.kind = NODE_HAS_NAME;
		node.left = parse_assignment(parser);
		expect(parser, ")");
	} else {
		map_put_string(&parser->vocabulary->values, token.text, token.text);
	}
	return new_node(parser, node);
}

/* local: ("self" | "this" | "goroutine") "->" word */
static struct ast_node *parse_local(struct parser *parser, enum variable_scope scope)
{
	struct token token = take(parser);

	expect(parser, "->");
	return new_node(parser,
			(struct ast_node){ NODE_NAME, .loc = token.loc, .scope = scope,
					   .name = expect_word(parser, "a variable's name") });
}

static bool arrow_follows(struct parser *parser)
{
	struct lexer ahead = look_ahead(parser);
	struct token token = lexer_token(&ahead);

	return token_is(&token, "->");
}

/* translation: "xlate" "<" type-name ">" "(" expression ")" */
static struct ast_node *parse_translation(struct parser *parser)
{
	struct ast_node node = { NODE_XLATE, .loc = take(parser).loc };

	expect(parser, "<");
	node.type_name = parse_type_name(parser);
	expect(parser, ">");
	expect(parser, "(");
	node.left = parse_expression(parser);
	expect(parser, ")");
	return new_node(parser, node);
}

/*
 * primary: name | local | AGGREGATION | INTEGER | string | "(" expression ")" | translation
 *        | "offsetof" type-query
 */
static struct ast_node *parse_primary(struct parser *parser)
{
	struct token token = *peek(parser);
	struct ast_node node = { NODE_INTEGER, .loc = token.loc, .name = token.text };

	if (next_is_goroutine(parser) && arrow_follows(parser))
		return parse_local(parser, SCOPE_GOROUTINE);
	if (token.kind == TOKEN_IDENTIFIER)
		return parse_name(parser);
	if (token_is(&token, "self") || token_is(&token, "this"))
		return parse_local(parser, token_is(&token, "self") ? SCOPE_THREAD : SCOPE_CLAUSE);
	if (token_is(&token, "xlate"))
		return parse_translation(parser);
	if (take_if(parser, "offsetof"))
		return parse_type_query(parser, NODE_OFFSETOF, token.loc);
	if (take_if(parser, "(")) {
		struct ast_node *inner = parse_expression(parser);

		expect(parser, ")");
		return inner;
	}
	if (token.kind == TOKEN_STRING) {
		node.kind = NODE_STRING;
		node.name = parse_string(parser);
		return new_node(parser, node);
	}
	if (token.kind == TOKEN_AGGREGATION)
		node.kind = NODE_AGGREGATION;
	else if (token.kind != TOKEN_INTEGER)
		expected(parser, "an expression");
	take(parser);
	node.integer = token.integer;
	node.type = token.type;
	return new_node(parser, node);
}

/* suffix: "(" arguments ")" | "[" arguments "]" | ("." | "->") word | "++" | "--" */
static struct ast_node *parse_suffix(struct parser *parser, struct ast_node *left)
{
	struct token token = take(parser);
	struct ast_node node = { .loc = token.loc, .left = left };

	if (token_is(&token, "(")) {
		if (left->kind != NODE_NAME || left->scope != SCOPE_GLOBAL)
			parser_fail(parser, left->loc, "D_FUNC_IDENT",
				    "only a function's name can be called");
		node = (struct ast_node){ NODE_CALL, .loc = left->loc, .name = left->name,
					  .list = parse_arguments(parser, ")") };
	} else if (token_is(&token, "[")) {
		node.kind = NODE_SUBSCRIPT;
		node.list = parse_arguments(parser, "]");
	} else if (is_increment(&token)) {
		node.kind = NODE_POSTFIX;
		node.name = token.text;
		node.binary = find_operator(token.text, 1);
	} else {
		node.kind = token_is(&token, ".") ? NODE_DOT : NODE_ARROW;
		node.loc = peek(parser)->loc;
		node.name = expect_word(parser, "a member's name");
	}
	return new_node(parser, node);
}

/* postfix: primary {suffix} */
static struct ast_node *parse_postfix(struct parser *parser)
{
	struct ast_node *node = parse_primary(parser);

	while (is_one_of(peek(parser), "([.") || next_is(parser, "->") ||
	       is_increment(peek(parser)))
		node = parse_suffix(parser, node);
	return node;
}

/*
 * unary: postfix | ("++" | "--" | "+" | "-" | "~" | "!" | "*" | "&" | "stringof" | "sizeof") cast
 *      | "sizeof" type-query
 */
static struct ast_node *parse_unary(struct parser *parser)
{
	struct token token = *peek(parser);
	struct ast_node node = { NODE_UNARY, .loc = token.loc, .name = token.text };

	if (is_increment(&token)) {
		node.kind = NODE_PREFIX;
		node.binary = find_operator(token.text, 1);
	} else if (is_one_of(&token, "*&")) {
		node.kind = token_is(&token, "*") ? NODE_DEREFERENCE : NODE_ADDRESS;
	} else if (token_is(&token, "stringof") || token_is(&token, "sizeof")) {
		node.kind = token_is(&token, "sizeof") ? NODE_SIZEOF : NODE_STRINGOF;
	} else if (!is_one_of(&token, "+-~!")) {
		return parse_postfix(parser);
	}
	take(parser);
	if (node.kind == NODE_SIZEOF && type_name_follows(parser, true))
		return parse_type_query(parser, NODE_SIZEOF, token.loc);
	node.left = parse_cast(parser);
	return new_node(parser, node);
}

/* cast: "(" type-name ")" cast | unary */
static struct ast_node *parse_cast(struct parser *parser)
{
	struct ast_node *node;

	descend(parser);
	if (type_name_follows(parser, false)) {
		struct ast_node cast = { NODE_CAST, .loc = take(parser).loc };

		cast.type_name = parse_type_name(parser);
		expect(parser, ")");
		cast.left = parse_cast(parser);
		node = new_node(parser, cast);
	} else {
		node = parse_unary(parser);
	}
	ascend(parser);
	return node;
}

/* A slash ends a predicate if no operand can follow it. */
static bool ends_predicate(struct parser *parser)
{
	if (!parser->in_predicate || !next_is(parser, "/"))
		return false;

	struct lexer ahead = look_ahead(parser);
	const char *after = lexer_skip(&ahead).at;

	return !*after || *after == '{' || *after == ';';
}

/* binary: cast {OPERATOR cast}, grouped by precedence */
static struct ast_node *parse_binary(struct parser *parser, int lowest)
{
	struct ast_node *left = parse_cast(parser);

	while (peek(parser)->kind == TOKEN_PUNCTUATOR && !ends_predicate(parser)) {
		const char *spelling = peek(parser)->text;
		const struct binary_operator *found = find_operator(spelling, strlen(spelling));

		if (!found || found->precedence < lowest)
			break;

		struct ast_node node = { NODE_BINARY, .loc = take(parser).loc, .name = spelling,
					 .left = left, .binary = found };

		node.right = parse_binary(parser, found->precedence + 1);
		left = new_node(parser, node);
	}
	return left;
}

/* conditional: binary ["?" expression ":" conditional] */
struct ast_node *parse_conditional(struct parser *parser)
{
	struct ast_node *condition = parse_binary(parser, 0);

	if (!next_is(parser, "?"))
		return condition;

	struct ast_node node = { NODE_CONDITIONAL, .loc = take(parser).loc,
				 .condition = condition };

	descend(parser);
	node.left = parse_expression(parser);
	expect(parser, ":");
	node.right = parse_conditional(parser);
	ascend(parser);
	return new_node(parser, node);
}

/* assignment: conditional [("=" | "+=" | "-=" | ...) assignment] */
struct ast_node *parse_assignment(struct parser *parser)
{
	struct ast_node *left = parse_conditional(parser);
	struct token token = *peek(parser);

	/* Any comparison that ends with = has been taken by now. */
	if (token.kind != TOKEN_PUNCTUATOR || token.text[strlen(token.text) - 1] != '=')
		return left;

	struct ast_node node = { NODE_ASSIGN, .loc = take(parser).loc, .name = token.text,
				 .left = left,
				 .binary = find_operator(token.text, strlen(token.text) - 1) };

	descend(parser);
	node.right = parse_assignment(parser);
	ascend(parser);
	return new_node(parser, node);
}

/* expression: assignment {"," assignment} */
struct ast_node *parse_expression(struct parser *parser)
{
	struct ast_node *first = parse_assignment(parser);

	if (!next_is(parser, ","))
		return first;

	struct ast_node node = { NODE_COMMA, .loc = peek(parser)->loc };

	vec_push_in(parser->arena, &node.list, first);
	while (take_if(parser, ","))
		vec_push_in(parser->arena, &node.list, parse_assignment(parser));
	return new_node(parser, node);
}

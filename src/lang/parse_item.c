/* The top level of a script: clauses, inlines, translators and declarations. */
#include "lang/bpftrace_hint.h"
#include "lang/parser.h"

static struct item *new_item(struct parser *parser, enum item_kind kind, struct source_loc loc)
{
	return ARENA_NEW(parser->arena, struct item, kind, loc);
}

static void parse_description(struct parser *parser, struct item *clause)
{
	struct description description = { .loc = lexer_skip(&parser->lexer),
					   .field = parser->field };

	description.text = lexer_description(&parser->lexer);
	if (parser->lexer.next == description.loc.at)
		expected(parser, "a probe description");
	parser->previous = description.loc;
	vec_push_in(parser->arena, &clause->descriptions, description);
}

/*
 * clause: DESCRIPTION {"," DESCRIPTION} ["/" expression "/"] block
 *
 * On the command line, the last clause may do without its block.
 */
struct item *parse_clause(struct parser *parser)
{
	struct item *clause = new_item(parser, ITEM_CLAUSE, lexer_skip(&parser->lexer));

	do
		parse_description(parser, clause);
	while (take_if(parser, ","));
	if (take_if(parser, "/")) {
		parser->in_predicate = true;
		clause->predicate = parse_expression(parser);
		parser->in_predicate = false;
		expect(parser, "/");
	}
	if (next_is(parser, "{"))
		clause->body = parse_block(parser);
	else if (peek(parser)->kind == TOKEN_END && !parser->lexer.source->is_file)
		clause->body =
			new_node(parser, (struct ast_node){ NODE_BLOCK, .loc = clause->loc });
	else
		expected(parser, clause->predicate ? "'{'" : "',', a predicate or '{'");
	hint_bpftrace_probe(&parser->lexer.session->diagnostics, parser->arena, clause->loc);
	return clause;
}

static void learn_value(struct parser *parser, const struct declarator *declarator)
{
	if (declarator->name)
		map_put_string(&parser->vocabulary->values, declarator->name, declarator);
}

static struct declarator *parse_named(struct parser *parser)
{
	struct declarator *declarator = parse_declarator(parser, parse_specifiers(parser));

	if (!declarator->name)
		expected(parser, "a name");
	learn_value(parser, declarator);
	vec_for_each(derivation, &declarator->derivations)
		vec_for_each(parameter, &derivation->parameters)
			learn_value(parser, *parameter);
	return declarator;
}

/* inline: "inline" specifiers declarator "=" assignment ";" */
static struct item *parse_inline(struct parser *parser)
{
	struct item *item = new_item(parser, ITEM_INLINE, take(parser).loc);

	item->declarator = parse_named(parser);
	expect(parser, "=");
	item->body = parse_assignment(parser);
	expect(parser, ";");
	return item;
}

/*
 * translator: "translator" type-name "<" specifiers declarator ">"
 *             "{" {word "=" assignment ";"} "}" ";"
 */
static struct item *parse_translator(struct parser *parser)
{
	struct item *item = new_item(parser, ITEM_TRANSLATOR, take(parser).loc);

	item->declarator = parse_type_name(parser);
	expect(parser, "<");
	item->input = parse_named(parser);
	expect(parser, ">");
	expect(parser, "{");
	while (!take_if(parser, "}") && !parser_failed(parser)) {
		struct member_translation member = { .loc = peek(parser)->loc };

		member.name = expect_word(parser, "a member's name");
		expect(parser, "=");
		member.value = parse_assignment(parser);
		expect(parser, ";");
		vec_push_in(parser->arena, &item->members, member);
	}
	expect(parser, ";");
	return item;
}

/*
 * The word that starts an item, or "" if the item can only be a clause. `name *` and `name name`
 * start declarations. `read*` is a glob, unless the word is a keyword or a semicolon follows.
 */
static const char *leading_word(struct parser *parser, bool *is_declaration)
{
	struct lexer ahead = parser->lexer;
	size_t length = identifier_length(ahead.next);
	const char *word = arena_strndup(parser->arena, ahead.next, length);

	*is_declaration = false;
	if (!length)
		return "";

	const char *all = lexer_description(&ahead);
	const char *after = lexer_skip(&ahead).at;

	if (strchr(all, ':') ||
	    (all[length] && (all[length] != '*' || ahead.session->options->pspec)))
		return "";
	*is_declaration = is_specifier_word(word) || identifier_length(after) ||
			  (*after && strchr(all[length] ? ";(" : "*(", *after));
	return word;
}

/* item: clause | inline | translator | provider | declaration | ";" */
static void parse_item(struct parser *parser, item_list *items)
{
	bool is_declaration;
	const char *word = leading_word(parser, &is_declaration);

	if (*parser->lexer.next == ';')
		take(parser);
	else if (!strcmp(word, "inline"))
		vec_push_in(parser->arena, items, parse_inline(parser));
	else if (!strcmp(word, "translator"))
		vec_push_in(parser->arena, items, parse_translator(parser));
	else if (is_declaration && !strcmp(word, "provider"))
		vec_push_in(parser->arena, items, parse_provider(parser));
	else if (is_declaration)
		parse_declaration(parser, items);
	else
		vec_push_in(parser->arena, items, parse_clause(parser));
}

item_list parse(struct parse_session *session, const struct source *source,
		struct vocabulary *vocabulary, enum description_field field)
{
	struct parser parser = { lexer_over(session, source), &session->arena, vocabulary, field };
	item_list items = { 0 };

	while (*lexer_skip(&parser.lexer).at && !parser_failed(&parser))
		parse_item(&parser, &items);
	return items;
}

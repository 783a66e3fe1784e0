/* Providers that are declared in D. */
#include "lang/parser.h"

/* A probe's name may hold hyphens, and have MODULE: before it, so it is read as a description is.
 */
static struct description parse_probe_name(struct parser *parser)
{
	struct description name = { .loc = lexer_skip(&parser->lexer) };

	name.text = lexer_description(&parser->lexer);
	if (!glob_is_literal(name.text) || strchr(name.text, ':') != strrchr(name.text, ':'))
		parser_fail(parser, name.loc, "D_SYNTAX", "expected a probe's name");
	return name;
}

/* names: NAME {"," NAME} */
static description_list parse_names(struct parser *parser)
{
	description_list names = { 0 };

	do
		vec_push_in(parser->arena, &names, parse_probe_name(parser));
	while (take_if(parser, ","));
	return names;
}

/* signature: "(" [parameters] ")" */
static struct derivation parse_signature(struct parser *parser)
{
	struct derivation signature = { DERIVE_FUNCTION, peek(parser)->loc };

	expect(parser, "(");
	if (!next_is(parser, ")"))
		parse_parameters(parser, &signature);
	expect(parser, ")");
	return signature;
}

/* probes: "probe" names signature [":" signature] ";" */
static struct probe_syntax parse_probes(struct parser *parser)
{
	take(parser);

	struct probe_syntax probes = { .names = parse_names(parser) };

	probes.given = parse_signature(parser);
	probes.shown = take_if(parser, ":") ? parse_signature(parser) : probes.given;
	expect(parser, ";");
	return probes;
}

/* alternative: "{" {clause} "}" */
static item_list parse_alternative(struct parser *parser)
{
	item_list clauses = { 0 };

	expect(parser, "{");
	while (!parser_failed(parser) && !strchr("}", *lexer_skip(&parser->lexer).at))
		vec_push_in(parser->arena, &clauses, parse_clause(parser));
	expect(parser, "}");
	return clauses;
}

static bool next_is_word(struct parser *parser, const char *word)
{
	return peek(parser)->kind == TOKEN_IDENTIFIER && !strcmp(peek(parser)->text, word);
}

/* source: "for" names ["if" "(" expression ")"] ["using" word] alternative {"else" alternative} */
static struct source_syntax parse_source(struct parser *parser)
{
	take(parser);

	struct source_syntax source = { .names = parse_names(parser) };

	if (take_if(parser, "if")) {
		expect(parser, "(");
		source.condition = parse_expression(parser);
		expect(parser, ")");
	}
	if (next_is_word(parser, "using")) {
		take(parser);
		source.variable = expect_word(parser, "a variable's name");
	}
	parser->in_source = true;
	do
		vec_push_in(parser->arena, &source.alternatives, parse_alternative(parser));
	while (take_if(parser, "else"));
	parser->in_source = false;
	return source;
}

/* provider: "provider" IDENTIFIER "{" {probes | source} "}" ";" */
struct item *parse_provider(struct parser *parser)
{
	struct provider_syntax *provider = arena_alloc(parser->arena, sizeof(*provider));
	struct item *item = ARENA_NEW(parser->arena, struct item, ITEM_PROVIDER, take(parser).loc,
				      .provider = provider);
	enum description_field field = parser->field;

	provider->name = expect_word(parser, "a provider's name");
	parser->field = DESCRIBES_NAME;
	expect(parser, "{");
	while (!take_if(parser, "}") && !parser_failed(parser)) {
		if (next_is(parser, "for"))
			vec_push_in(parser->arena, &provider->sources, parse_source(parser));
		else if (next_is_word(parser, "probe"))
			vec_push_in(parser->arena, &provider->probes, parse_probes(parser));
		else
			expected(parser, "'probe', 'for' or '}'");
	}
	expect(parser, ";");
	parser->field = field;
	return item;
}

bool next_is_fire(struct parser *parser)
{
	return parser->in_source && next_is_word(parser, "fire");
}

/* fire: "fire" NAME "(" arguments ")" ["for" expression] */
struct ast_node *parse_fire(struct parser *parser)
{
	take(parser);

	struct description name = parse_probe_name(parser);
	struct ast_node node = { NODE_FIRE, .loc = name.loc, .name = name.text };

	expect(parser, "(");
	node.list = parse_arguments(parser, ")");
	if (take_if(parser, "for"))
		node.condition = parse_expression(parser);
	return new_node(parser, node);
}

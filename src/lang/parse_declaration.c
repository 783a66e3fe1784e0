/* Declarations: those of C, with enough of GNU C to get through the system's headers. */
#include "lang/parser.h"

enum specifier_role {
	ROLE_STORAGE,
	ROLE_BASE,
	ROLE_SHORT,
	ROLE_LONG,
	ROLE_SIGNED,
	ROLE_UNSIGNED,
	ROLE_USERLAND,
	ROLE_QUALIFIER, /* means nothing to D */
	ROLE_ATTRIBUTE, /* the same, and parentheses follow it */
};

static const struct specifier_word {
	const char *word;
	enum specifier_role role;
	int value;
} specifier_words[] = {
	{ "int", ROLE_BASE, BASE_INT },
	{ "struct", ROLE_BASE, BASE_STRUCT },
	{ "char", ROLE_BASE, BASE_CHAR },
	{ "string", ROLE_BASE, BASE_STRING },
	{ "void", ROLE_BASE, BASE_VOID },
	{ "union", ROLE_BASE, BASE_UNION },
	{ "enum", ROLE_BASE, BASE_ENUM },
	{ "float", ROLE_BASE, BASE_FLOAT },
	{ "double", ROLE_BASE, BASE_DOUBLE },
	{ "short", ROLE_SHORT },
	{ "long", ROLE_LONG },
	{ "signed", ROLE_SIGNED },
	{ "__signed__", ROLE_SIGNED },
	{ "unsigned", ROLE_UNSIGNED },
	{ "userland", ROLE_USERLAND },
	{ "self", ROLE_STORAGE, STORAGE_SELF },
	{ "this", ROLE_STORAGE, STORAGE_THIS },
	{ "typedef", ROLE_STORAGE, STORAGE_TYPEDEF },
	{ "extern", ROLE_STORAGE, STORAGE_EXTERN },
	{ "register", ROLE_STORAGE, STORAGE_REGISTER },
	{ "static", ROLE_STORAGE, STORAGE_STATIC },
	{ "auto", ROLE_STORAGE, STORAGE_STATIC },
	{ "const", ROLE_QUALIFIER },
	{ "volatile", ROLE_QUALIFIER },
	{ "restrict", ROLE_QUALIFIER },
	{ "inline", ROLE_QUALIFIER },
	{ "__restrict", ROLE_QUALIFIER },
	{ "__inline", ROLE_QUALIFIER },
	{ "__inline__", ROLE_QUALIFIER },
	{ "__extension__", ROLE_QUALIFIER },
	{ "__attribute__", ROLE_ATTRIBUTE },
	{ "__asm__", ROLE_ATTRIBUTE },
};

static const struct specifier_word *find_specifier(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(specifier_words); i++)
		if (specifier_words[i].word[0] == word[0] && !strcmp(specifier_words[i].word, word))
			return &specifier_words[i];
	return NULL;
}

bool is_specifier_word(const char *word)
{
	return find_specifier(word);
}

static const struct specifier_word *next_specifier(struct parser *parser)
{
	const struct token *token = peek(parser);

	if (token->kind != TOKEN_KEYWORD && token->kind != TOKEN_IDENTIFIER)
		return NULL;
	return find_specifier(token->text);
}

/* Skips from an opening bracket to its partner. Returns whether it held a word about layout. */
static bool skip_brackets(struct parser *parser, const char *opening, const char *closing)
{
	bool about_layout = false;

	expect(parser, opening);
	for (size_t depth = 1; depth && !parser_failed(parser);) {
		if (peek(parser)->kind == TOKEN_END)
			expect(parser, closing);

		struct token token = take(parser);

		depth += token_is(&token, opening) - token_is(&token, closing);
		about_layout |= token.kind == TOKEN_IDENTIFIER &&
				(strstr(token.text, "packed") || strstr(token.text, "aligned"));
	}
	return about_layout;
}

static void skip_qualifiers(struct parser *parser, struct specifiers *specifiers)
{
	const struct specifier_word *word;

	while ((word = next_specifier(parser)) && word->role >= ROLE_QUALIFIER) {
		take(parser);
		if (word->role == ROLE_ATTRIBUTE)
			specifiers->has_layout_attribute |= skip_brackets(parser, "(", ")");
	}
}

static void refuse_scoped(struct parser *parser, struct source_loc loc, const char *name)
{
	if (name && strchr(name, '`'))
		parser_fail(parser, loc, "D_DECL_SCOPE",
			    "%s cannot be declared: a backquote refers to a name in the kernel",
			    name);
}

/* members: specifiers [member {"," member}] ";"        member: declarator [":" conditional] */
static void parse_members(struct parser *parser, struct specifiers *record)
{
	if (peek(parser)->kind != TOKEN_IDENTIFIER && !next_specifier(parser))
		expected(parser, "a member's declaration");

	struct specifiers *specifiers = parse_specifiers(parser);

	do {
		struct declarator *member = parse_declarator(parser, specifiers);

		if (take_if(parser, ":"))
			member->bits = parse_conditional(parser);
		vec_push_in(parser->arena, &record->members, member);
	} while (take_if(parser, ","));
	expect(parser, ";");
	record->has_layout_attribute |= specifiers->has_layout_attribute;
}

/* enumerator: IDENTIFIER ["=" conditional] */
static void parse_enumerator(struct parser *parser, struct specifiers *specifiers)
{
	if (peek(parser)->kind != TOKEN_IDENTIFIER)
		expected(parser, "an enumerator's name");

	struct token token = take(parser);
	struct enumerator_syntax enumerator = { token.text, token.loc };

	refuse_scoped(parser, token.loc, token.text);
	map_put_string(&parser->vocabulary->values, token.text, token.text);
	if (take_if(parser, "="))
		enumerator.value = parse_conditional(parser);
	vec_push_in(parser->arena, &specifiers->enumerators, enumerator);
	if (!next_is(parser, "}"))
		expect(parser, ",");
}

static void learn_tag(struct parser *parser, struct source_loc loc,
		      const struct specifiers *specifiers)
{
	const char *key = tag_key(parser->arena, specifiers->base, specifiers->name);

	if (map_get_string(&parser->vocabulary->tags, key))
		parser_fail(parser, loc, "D_DECL_TYPERED", "%s is already defined", key);
	map_put_string(&parser->vocabulary->tags, key, specifiers);
}

/* tagged: ("struct" | "union" | "enum") [IDENTIFIER] ["{" (members | enumerator)... "}"] */
static void parse_tagged(struct parser *parser, struct specifiers *specifiers)
{
	skip_qualifiers(parser, specifiers);

	struct source_loc loc = peek(parser)->loc;

	if (peek(parser)->kind == TOKEN_IDENTIFIER)
		specifiers->name = take(parser).text;
	else if (!next_is(parser, "{"))
		expected(parser, "a tag or '{'");
	if (!take_if(parser, "{"))
		return;
	specifiers->has_body = true;
	if (specifiers->name)
		learn_tag(parser, loc, specifiers);
	descend(parser);
	do {
		if (specifiers->base == BASE_ENUM)
			parse_enumerator(parser, specifiers);
		else
			parse_members(parser, specifiers);
	} while (!take_if(parser, "}") && !parser_failed(parser));
	ascend(parser);
	refuse_scoped(parser, loc, specifiers->name);
}

static void parse_specifier(struct parser *parser, struct specifiers *specifiers,
			    const struct specifier_word *word)
{
	struct source_loc loc = take(parser).loc;

	specifiers->shorts += word->role == ROLE_SHORT;
	specifiers->longs += word->role == ROLE_LONG;
	specifiers->is_signed |= word->role == ROLE_SIGNED;
	specifiers->is_unsigned |= word->role == ROLE_UNSIGNED;
	specifiers->userland |= word->role == ROLE_USERLAND;
	if (word->role == ROLE_STORAGE) {
		if (specifiers->storage)
			parser_fail(parser, loc, "D_DECL_CLASS",
				    "a declaration has at most one storage class");
		specifiers->storage = word->value;
	} else if (word->role == ROLE_BASE) {
		if (specifiers->base)
			parser_fail(parser, loc, "D_DECL_COMBO",
				    "this is a second type in one declaration%s",
				    specifiers->has_body ? "; is a ';' missing before it?" : "");
		specifiers->base = word->value;
		if (specifiers->base >= BASE_STRUCT)
			parse_tagged(parser, specifiers);
	}
}

/* In `self x;` and `unsigned x`, x is what is declared, and int is meant. */
static bool typedef_name_follows(struct parser *parser, const struct specifiers *specifiers)
{
	if (peek(parser)->kind != TOKEN_IDENTIFIER || specifiers->base || specifiers->shorts ||
	    specifiers->longs || specifiers->is_signed || specifiers->is_unsigned)
		return false;
	if (!specifiers->storage)
		return true;

	struct lexer ahead = look_ahead(parser);
	struct token after = lexer_token(&ahead);

	return !token_is(&after, ";") && !token_is(&after, ",") && !token_is(&after, "[");
}

static void check_modifiers(struct parser *parser, const struct specifiers *specifiers)
{
	enum base_kind base = specifiers->base ?: BASE_INT;
	bool has_sign = specifiers->is_signed || specifiers->is_unsigned;
	bool has_size = specifiers->shorts || specifiers->longs;
	struct source_loc loc = specifiers->loc;

	if (base == BASE_VOID && (has_sign || has_size))
		parser_fail(parser, loc, "D_DECL_VOIDATTR", "void has no size and no sign");
	else if (base == BASE_CHAR && has_size)
		parser_fail(parser, loc, "D_DECL_CHARATTR", "a char cannot be short or long");
	else if (has_sign && base != BASE_INT && base != BASE_CHAR)
		parser_fail(parser, loc, "D_DECL_SIGNINT", "only an integer is signed or unsigned");
	else if (has_size && base != BASE_INT && (base != BASE_DOUBLE || specifiers->longs != 1))
		parser_fail(parser, loc, "D_DECL_LONGINT", "only an integer is short or long");
	else if ((specifiers->is_signed && specifiers->is_unsigned) || specifiers->longs > 2 ||
		 (specifiers->shorts && specifiers->shorts + specifiers->longs > 1))
		parser_fail(parser, loc, "D_UNKNOWN", "these words contradict each other");
}

/* specifiers: (storage-class | qualifier | type-keyword | tagged | IDENTIFIER)... */
struct specifiers *parse_specifiers(struct parser *parser)
{
	struct specifiers *specifiers =
		ARENA_NEW(parser->arena, struct specifiers, .loc = peek(parser)->loc);

	if (next_is_goroutine(parser) && !names_type(parser, "goroutine")) {
		take(parser);
		specifiers->storage = STORAGE_GOROUTINE;
	}
	for (;;) {
		skip_qualifiers(parser, specifiers);
		if (next_specifier(parser)) {
			parse_specifier(parser, specifiers, next_specifier(parser));
		} else if (typedef_name_follows(parser, specifiers)) {
			specifiers->base = BASE_TYPEDEF;
			specifiers->loc = peek(parser)->loc;
			specifiers->name = take(parser).text;
		} else {
			break;
		}
	}
	check_modifiers(parser, specifiers);
	return specifiers;
}

static struct declarator *parse_typed(struct parser *parser)
{
	if (peek(parser)->kind != TOKEN_IDENTIFIER && !next_specifier(parser))
		expected(parser, "a type");
	return parse_declarator(parser, parse_specifiers(parser));
}

/* parameters: (specifiers declarator | "...") {"," ...} */
void parse_parameters(struct parser *parser, struct derivation *derivation)
{
	do {
		derivation->variadic = take_if(parser, "...");
		if (derivation->variadic)
			return;

		struct declarator *parameter = parse_typed(parser);
		enum storage_class storage = parameter->specifiers->storage;

		if (storage && storage != STORAGE_REGISTER)
			parser_fail(parser, parameter->specifiers->loc, "D_DECL_PARMCLASS",
				    "a parameter or key cannot have a storage class");
		vec_push_in(parser->arena, &derivation->parameters, parameter);
	} while (take_if(parser, ","));
}

/* Whether an array's brackets hold the types of keys, and not a count. */
static bool keys_follow(struct parser *parser)
{
	if (peek(parser)->kind != TOKEN_IDENTIFIER || next_specifier(parser))
		return next_is(parser, "...") || next_specifier(parser);

	struct lexer ahead = look_ahead(parser);
	struct token after = lexer_token(&ahead);

	return after.kind == TOKEN_IDENTIFIER || token_is(&after, ",") ||
	       names_type(parser, peek(parser)->text);
}

/* declarator-suffix: "[" [conditional | parameters] "]" | "(" [parameters] ")" */
static struct derivation parse_declarator_suffix(struct parser *parser)
{
	struct derivation derivation = { DERIVE_FUNCTION, peek(parser)->loc };

	if (take_if(parser, "(")) {
		if (!next_is(parser, ")"))
			parse_parameters(parser, &derivation);
		expect(parser, ")");
		return derivation;
	}
	expect(parser, "[");
	derivation.kind = keys_follow(parser) ? DERIVE_KEYED : DERIVE_ARRAY;
	if (derivation.kind == DERIVE_KEYED)
		parse_parameters(parser, &derivation);
	else if (!next_is(parser, "]"))
		derivation.count = parse_conditional(parser);
	expect(parser, "]");
	return derivation;
}

static bool inner_declarator_follows(struct parser *parser)
{
	if (!next_is(parser, "("))
		return false;

	struct lexer ahead = look_ahead(parser);
	struct token after = lexer_token(&ahead);

	return token_is(&after, "*") || token_is(&after, "(") ||
	       (after.kind == TOKEN_IDENTIFIER && !names_type(parser, after.text));
}

/* declarator: {"*"} [IDENTIFIER | "(" declarator ")"] {declarator-suffix} */
static void parse_derivations(struct parser *parser, struct declarator *declarator)
{
	struct source_loc loc = peek(parser)->loc;

	descend(parser);
	if (take_if(parser, "*")) {
		skip_qualifiers(parser, declarator->specifiers);
		parse_derivations(parser, declarator);
		vec_push_in(parser->arena, &declarator->derivations,
			    (struct derivation){ DERIVE_POINTER, loc });
	} else if (peek(parser)->kind == TOKEN_IDENTIFIER) {
		declarator->loc = loc;
		declarator->name = take(parser).text;
	} else if (inner_declarator_follows(parser)) {
		take(parser);
		parse_derivations(parser, declarator);
		expect(parser, ")");
	}
	while (next_is(parser, "[") || next_is(parser, "("))
		vec_push_in(parser->arena, &declarator->derivations,
			    parse_declarator_suffix(parser));
	ascend(parser);
}

struct declarator *parse_declarator(struct parser *parser, struct specifiers *specifiers)
{
	struct declarator *declarator =
		ARENA_NEW(parser->arena, struct declarator, specifiers, .loc = specifiers->loc);

	parse_derivations(parser, declarator);
	skip_qualifiers(parser, specifiers);
	refuse_scoped(parser, declarator->loc, declarator->name);
	return declarator;
}

/* type-name: specifiers declarator, with no name */
struct declarator *parse_type_name(struct parser *parser)
{
	struct declarator *declarator = parse_typed(parser);

	if (declarator->name || declarator->specifiers->storage)
		parser_fail(parser, declarator->loc, "D_SYNTAX", "expected a type alone here");
	return declarator;
}

static void learn(struct parser *parser, const struct declarator *declarator)
{
	struct vocabulary *vocabulary = parser->vocabulary;
	bool is_typedef = declarator->specifiers->storage == STORAGE_TYPEDEF;

	if (declarator->name)
		map_put_string(is_typedef ? &vocabulary->typedefs : &vocabulary->values,
			       declarator->name, declarator);
	else if (declarator->derivations.count || !next_is(parser, ";"))
		expected(parser, "a name");
}

/* D cannot call it, so it does not matter whether D knows its types. */
static bool is_header_function(const struct parser *parser, const struct declarator *declarator)
{
	return strcmp(declarator->loc.file, parser->lexer.source->name) &&
	       declarator->specifiers->storage != STORAGE_TYPEDEF &&
	       declarator->derivations.count &&
	       declarator->derivations.items[0].kind == DERIVE_FUNCTION;
}

/* declaration: specifiers [declarator {"," declarator}] ";" */
void parse_declaration(struct parser *parser, item_list *items)
{
	struct specifiers *specifiers = parse_specifiers(parser);

	do {
		struct declarator *declarator = parse_declarator(parser, specifiers);

		learn(parser, declarator);
		if (is_header_function(parser, declarator) && next_is(parser, "{")) {
			skip_brackets(parser, "{", "}");
			return;
		}
		if (is_header_function(parser, declarator))
			continue;
		vec_push_in(parser->arena, items,
			    ARENA_NEW(parser->arena, struct item, ITEM_DECLARATION, declarator->loc,
				      .declarator = declarator));
	} while (take_if(parser, ","));
	if (next_is(parser, "="))
		parser_fail(parser, peek(parser)->loc, "D_SYNTAX",
			    "a declaration cannot give a value; assign it in BEGIN, or use inline");
	expect(parser, ";");
}

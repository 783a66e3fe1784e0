/* Follows the grammar of POSIX's shell, but keeps only what output/shell/policy.c needs. */
#include "output/shell/syntax.h"

#include <ctype.h>

enum {
	MAX_NESTING = 64
};

struct shell_parser {
	struct arena *arena;
	struct shell_script *script;
	const char *at, *end;
	size_t next_slot;
	const char *pipeline; /* where the outermost pipeline into here starts, or NULL */
	unsigned depth;
	bool in_backquotes;
};

struct word_builder {
	struct shell_word word;
	struct text text, own_text;
	enum slot_place place;
};

static void parse_list(struct shell_parser *parser);
static void parse_dollar(struct shell_parser *parser, struct word_builder *builder, bool is_quoted);

static bool at_end(const struct shell_parser *parser)
{
	return parser->at == parser->end || (parser->in_backquotes && *parser->at == '`');
}

static bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

static bool take(struct shell_parser *parser, const char *token)
{
	if (strncmp(parser->at, token, strlen(token)))
		return false;
	parser->at += strlen(token);
	return true;
}

static void expect(struct shell_parser *parser, const char *token)
{
	parser->script->is_opaque |= !take(parser, token);
}

static struct shell_slot *take_slot(struct shell_parser *parser, enum slot_place place)
{
	struct shell_slot *slot = &parser->script->slots.items[parser->next_slot++];

	slot->at = parser->at++;
	slot->place = place;
	return slot;
}

static void skip_to(struct shell_parser *parser, const char *end, enum slot_place place)
{
	while (parser->at < end) {
		if (*parser->at)
			parser->at++;
		else
			take_slot(parser, place);
	}
}

static void give_up(struct shell_parser *parser, enum slot_place place)
{
	parser->script->is_opaque = true;
	skip_to(parser, parser->end, place);
}

/* Skips blanks, and a comment up to its newline. */
static void skip_blanks(struct shell_parser *parser)
{
	while (take(parser, " ") || take(parser, "\t") || take(parser, "\\\n"))
		continue;
	if (*parser->at != '#')
		return;
	parser->script->is_opaque |= parser->in_backquotes;
	skip_to(parser, memchr(parser->at, '\n', parser->end - parser->at) ?: parser->end,
		SLOT_IN_COMMENT);
}

static void skip_lines(struct shell_parser *parser)
{
	do
		skip_blanks(parser);
	while (take(parser, "\n"));
}

static void add_character(struct shell_parser *parser, struct word_builder *builder, char quote)
{
	if (*parser->at) {
		text_append(&builder->text, parser->at, !builder->word.has_expansion);
		text_putc(&builder->own_text, *parser->at++);
		return;
	}

	struct shell_slot *slot = take_slot(parser, builder->place);

	slot->in_single_quotes = quote == '\'';
	builder->word.has_slot = true;
	text_puts(&builder->text, builder->word.has_expansion ? "" : slot->value);
}

static void add_expansion(struct word_builder *builder, bool is_quoted)
{
	builder->word.has_expansion = true;
	builder->word.may_split |= !is_quoted;
}

static void parse_escape(struct shell_parser *parser, struct word_builder *builder, char quote)
{
	/* Backquotes take a level of backslashes away before their commands are parsed. */
	parser->script->is_opaque |= parser->in_backquotes && is_one_of(parser->at[1], "\\`$\"");
	if (quote && parser->at[1] && !is_one_of(parser->at[1], "\\`$\"\n")) {
		add_character(parser, builder, quote);
		return;
	}
	if (++parser->at == parser->end || take(parser, "\n"))
		return;
	if (*parser->at)
		add_character(parser, builder, quote);
	else
		take_slot(parser, SLOT_AFTER_ESCAPE);
}

/* substitution: $( list ) | ` list ` */
static void parse_substitution(struct shell_parser *parser, const char *closer)
{
	bool was_in_backquotes = parser->in_backquotes;

	parser->in_backquotes |= *closer == '`';
	parse_list(parser);
	parser->in_backquotes = was_in_backquotes;
	expect(parser, closer);
}

static void parse_part(struct shell_parser *parser, struct word_builder *builder, char quote);

static void parse_quoted(struct shell_parser *parser, struct word_builder *builder)
{
	char quote = *parser->at++;

	while (!at_end(parser) && *parser->at != quote) {
		if (quote == '\'')
			add_character(parser, builder, quote);
		else
			parse_part(parser, builder, quote);
	}
	expect(parser, quote == '"' ? "\"" : "'");
}

/* part: quoted | \ character | substitution | $ expansion | character */
static void parse_part(struct shell_parser *parser, struct word_builder *builder, char quote)
{
	if (++parser->depth > MAX_NESTING) {
		give_up(parser, SLOT_TOO_DEEP);
	} else if (*parser->at == '"' || (*parser->at == '\'' && !quote)) {
		parse_quoted(parser, builder);
	} else if (*parser->at == '\\') {
		parse_escape(parser, builder, quote);
	} else if (take(parser, "`")) {
		add_expansion(builder, quote);
		parse_substitution(parser, "`");
	} else if (*parser->at == '$') {
		parse_dollar(parser, builder, quote);
	} else {
		bool is_pattern =
			is_one_of(*parser->at, "*?") ||
			(is_one_of(*parser->at, "[{") && !is_one_of(parser->at[1], " \t"));

		if (is_pattern && !quote)
			add_expansion(builder, false);
		add_character(parser, builder, quote);
	}
	parser->depth--;
}

/* The inside of $((...)), $[...] or ${...}. `brackets` is the opener and the closer. */
static void parse_evaluation(struct shell_parser *parser, struct word_builder *builder,
			     const char *brackets, bool is_quoted)
{
	size_t slots = parser->next_slot, commands = parser->script->commands.count;
	enum slot_place place = builder->place;

	builder->place = SLOT_IN_WORD;
	for (int open = 1; open && !at_end(parser);) {
		open += (*parser->at == brackets[0]) - (*parser->at == brackets[1]);
		parse_part(parser, builder, is_quoted ? '"' : '\0');
	}
	builder->place = place;
	parser->script->has_evaluation = true;
	parser->script->is_opaque |=
		parser->next_slot != slots || parser->script->commands.count != commands;
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

/* expansion: name | {name} | {name operator word} | ( list ) | (( arithmetic )) */
static void parse_dollar(struct shell_parser *parser, struct word_builder *builder, bool is_quoted)
{
	const char *after = ++parser->at, *name = after + (*after == '{');
	size_t length = name_length(name) ?: is_one_of(*name, "@*#?$!-");

	parser->script->has_hidden_variable |=
		(length == 1 && *name == '_') || !strncmp(name, "dowse_", strlen("dowse_"));
	add_expansion(builder, is_quoted && *name != '@');
	if (parser->at < parser->end && !*parser->at)
		take_slot(parser, SLOT_AFTER_ESCAPE);
	else if (*parser->at == '{' && length && name[length] == '}')
		parser->at = name + length + 1;
	else if (take(parser, "{"))
		parse_evaluation(parser, builder, "{}", is_quoted);
	else if (take(parser, "["))
		parse_evaluation(parser, builder, "[]", true);
	else if (!take(parser, "("))
		parser->at += length;
	else if (*parser->at == '(')
		parse_evaluation(parser, builder, "()", true);
	else
		parse_substitution(parser, ")");

	/* Some shells have $'...', in which a backslash escapes the quote. */
	parser->script->is_opaque |= !is_quoted && *name == '\'';
}

static bool at_word(const struct shell_parser *parser)
{
	return !at_end(parser) && !is_one_of(*parser->at, " \t\n;&|<>()");
}

/* word: part+ */
static struct shell_word parse_word(struct shell_parser *parser, enum slot_place place)
{
	struct word_builder builder = { .word.span.start = parser->at, .place = place };

	parser->script->is_opaque |= !at_word(parser);
	while (at_word(parser))
		parse_part(parser, &builder, '\0');
	builder.word.span.end = parser->at;
	builder.word.text = arena_strdup(parser->arena, text_string(&builder.text));
	builder.word.own_text = arena_strdup(parser->arena, text_string(&builder.own_text));
	text_free(&builder.text);
	text_free(&builder.own_text);
	skip_blanks(parser);
	return builder.word;
}

static bool take_keyword(struct shell_parser *parser, const char *keyword)
{
	struct shell_parser after = *parser;

	if (!take(&after, keyword) || at_word(&after))
		return false;
	parser->at = after.at;
	skip_lines(parser);
	return true;
}

/* redirection: digit* (< | > | >> | >| | <> | <& | >&) word */
static bool parse_redirection(struct shell_parser *parser, struct shell_command *command)
{
	const char *symbol = parser->at + strspn(parser->at, "0123456789");

	if (!is_one_of(*symbol, "<>"))
		return false;
	parser->at = symbol;
	if (take(parser, "<<")) {
		give_up(parser, SLOT_AFTER_HERE_DOCUMENT);
		return false;
	}
	parser->at += 1 + is_one_of(symbol[1], ">|&");
	skip_blanks(parser);

	struct shell_word file =
		parse_word(parser, symbol[1] == '&' ? SLOT_IN_WORD : SLOT_IN_FILE_NAME);

	if (symbol[1] == '&') /* bash expands this word twice */
		parser->script->is_opaque |= file.has_slot || file.has_expansion;
	else if (*symbol == '<')
		vec_push_in(parser->arena, &command->input_files, file);
	else
		vec_push_in(parser->arena, &parser->script->outputs,
			    { { command->pipeline, parser->at }, file });
	return true;
}

/* case: case word in ([(] word (| word)* ) list [;;])* esac */
static void parse_case(struct shell_parser *parser)
{
	parse_word(parser, SLOT_IN_WORD);
	skip_lines(parser);
	parser->script->is_opaque |= !take_keyword(parser, "in");
	while (!take_keyword(parser, "esac")) {
		take(parser, "(");
		do {
			skip_blanks(parser);
			parse_word(parser, SLOT_IN_WORD);
		} while (take(parser, "|"));
		if (!take(parser, ")")) {
			parser->script->is_opaque = true;
			return;
		}
		parse_list(parser);
		take(parser, ";;");
		skip_lines(parser);
	}
}

static bool at_closing_keyword(const struct shell_parser *parser, const char **keyword)
{
	static const char *const keywords[] = { "then", "elif", "else", "do",
						"fi",   "done", "}",    "esac" };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		struct shell_parser after = *parser;

		*keyword = keywords[i];
		if (take(&after, *keyword) && !at_word(&after))
			return true;
	}
	return false;
}

/* Lists with keywords between them, up to `closer`. Which runs when does not matter here. */
static void parse_block(struct shell_parser *parser, const char *closer)
{
	const char *keyword;

	do {
		parse_list(parser);
		if (!at_closing_keyword(parser, &keyword)) {
			parser->script->is_opaque = true;
			return;
		}
		take(parser, keyword);
	} while (strcmp(keyword, closer));
}

/* for: for name [in word*] ; do list done */
static void parse_for(struct shell_parser *parser)
{
	const char *start = parser->at;

	parse_word(parser, SLOT_IN_WORD);
	skip_lines(parser);
	if (take_keyword(parser, "in")) {
		while (at_word(parser))
			parse_word(parser, SLOT_IN_WORD);
	}
	vec_push_in(parser->arena, &parser->script->loop_lists,
		    { parser->pipeline ?: start, parser->at });
	parse_block(parser, "done");
}

/* compound: ( list ) | { list } | if ... fi | while ... done | until ... done | for | case */
static bool parse_compound(struct shell_parser *parser)
{
	parser->script->is_opaque |= !strncmp(parser->at, "((", 2);
	if (take(parser, "("))
		parse_substitution(parser, ")");
	else if (take_keyword(parser, "{"))
		parse_block(parser, "}");
	else if (take_keyword(parser, "if"))
		parse_block(parser, "fi");
	else if (take_keyword(parser, "while") || take_keyword(parser, "until"))
		parse_block(parser, "done");
	else if (take_keyword(parser, "for"))
		parse_for(parser);
	else if (take_keyword(parser, "case"))
		parse_case(parser);
	else
		return false;
	skip_blanks(parser);
	return true;
}

/* simple: (name=word | redirection)* (word | redirection)* | name ( ) */
static void parse_simple(struct shell_parser *parser, struct shell_command command)
{
	for (;;) {
		size_t length = isdigit((unsigned char)*parser->at) ? 0 : name_length(parser->at);
		bool assigns = !command.words.count && length && parser->at[length] == '=';

		if (parse_redirection(parser, &command))
			continue;
		if (!at_word(parser))
			break;

		struct shell_word word = parse_word(parser, SLOT_IN_WORD);

		if (!assigns)
			vec_push_in(parser->arena, &command.words, word);
	}
	command.span.end = parser->at;
	if (command.words.count != 1 || !take(parser, "(")) {
		vec_push_in(parser->arena, &parser->script->commands, command);
		return;
	}
	skip_blanks(parser);
	expect(parser, ")");
	vec_push_in(parser->arena, &parser->script->functions, command.words.items[0].text);
}

/* command: [!] (compound redirection* | simple) */
static void parse_command(struct shell_parser *parser)
{
	size_t first_output = parser->script->outputs.count;

	take_keyword(parser, "!");

	struct shell_command command = { .span.start = parser->at,
					 .pipeline = parser->pipeline ?: parser->at };

	if (parse_compound(parser)) {
		while (parse_redirection(parser, &command))
			continue;
	} else {
		parse_simple(parser, command);
	}

	/* A redirection may stand before the arguments. */
	for (size_t i = first_output; i < parser->script->outputs.count; i++)
		parser->script->outputs.items[i].writers.end = parser->at;
}

/* pipeline: command (| command)* */
static void parse_pipeline(struct shell_parser *parser)
{
	const char *outer = parser->pipeline, *start = parser->at;

	parse_command(parser);
	while (strncmp(parser->at, "||", 2) && (take(parser, "|&") || take(parser, "|"))) {
		parser->pipeline = outer ?: start;
		skip_lines(parser);
		parse_command(parser);
	}
	parser->pipeline = outer;
}

static bool at_end_of_list(const struct shell_parser *parser)
{
	return at_end(parser) || *parser->at == ')' || !strncmp(parser->at, ";;", 2) ||
	       at_closing_keyword(parser, &(const char *){ NULL });
}

/* list: pipeline ((; | & | && | || | newline) pipeline)* */
static void parse_list(struct shell_parser *parser)
{
	if (++parser->depth > MAX_NESTING)
		give_up(parser, SLOT_TOO_DEEP);
	for (skip_lines(parser); !at_end_of_list(parser); skip_lines(parser)) {
		/* bash reads &> as a redirection, and the words after it as more arguments. */
		if (take(parser, "&&") || take(parser, "||") || take(parser, ";"))
			continue;
		if (take(parser, "&"))
			parser->script->is_opaque |= *parser->at == '>';
		else
			parse_pipeline(parser);
	}
	parser->depth--;
}

void shell_parse(struct arena *arena, struct text *text, struct shell_script *script)
{
	const char *start = text_string(text);
	struct shell_parser parser = { arena, script, start, start + text->length };

	for (parse_list(&parser); parser.at < parser.end; parse_list(&parser)) {
		script->is_opaque = true;
		parser.at++;
	}
}

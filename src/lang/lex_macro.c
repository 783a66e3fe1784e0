/* Macro variables such as $target, and macro arguments such as $1 and $$1. */
#include <ctype.h>
#include <unistd.h>

#include "lang/lexer.h"

static const char *argument_text(struct lexer *lexer, const char *at, bool as_string)
{
	struct parse_session *session = lexer->session;
	char *end;
	unsigned long number = strtoul(lexer->next, &end, 10);

	lexer->next = end;
	if (!number)
		return lexer->source->is_file ? lexer->source->name : session->name;
	session->last_argument_used |= number == session->argument_count;
	if (number <= session->argument_count)
		return session->arguments[number - 1];
	if (!session->options->defaultargs)
		lexer_fail(lexer, at, "D_MACRO_UNDEF",
			   "the script uses %.*s, but it was given %zu argument%s", (int)(end - at),
			   at, session->argument_count, session->argument_count == 1 ? "" : "s");
	return as_string ? "" : "0";
}

static const char *variable_text(struct lexer *lexer, const char *at, const char *name)
{
	struct arena *arena = &lexer->session->arena;
	struct suggestion near = { name };
	const struct {
		const char *name;
		long value;
	} variables[] = {
		{ "$target", lexer->session->catalog->target },
		{ "$pid", getpid() },
		{ "$ppid", getppid() },
		{ "$pgid", getpgrp() },
		{ "$sid", getsid(0) },
		{ "$uid", getuid() },
		{ "$euid", geteuid() },
		{ "$gid", getgid() },
		{ "$egid", getegid() },
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (!strcmp(name, variables[i].name))
			return arena_printf(arena, "%ld", variables[i].value);
		suggestion_offer(&near, variables[i].name);
	}
	lexer_fail(lexer, at, "D_MACRO_UNDEF", "there is no macro variable %s%s", name,
		   did_you_mean(arena, &near));
	return "";
}

const char *macro_text(struct lexer *lexer)
{
	const char *at = lexer->next;
	bool as_string = at[1] == '$';
	const char *name = at + 1 + as_string;

	lexer->next = name;
	if (isdigit((uint8_t)*name))
		return argument_text(lexer, at, as_string);
	while (isalnum((uint8_t)*lexer->next) || *lexer->next == '_')
		lexer->next++;
	if (lexer->next == name)
		lexer_fail(lexer, at, "D_SYNTAX", "a number or a name must follow $");
	return variable_text(
		lexer, at, arena_strndup(&lexer->session->arena, name - 1, lexer->next - name + 1));
}

/* A macro is one token whatever its text, so an argument can never add code to a script. */
void lex_macro(struct lexer *lexer, struct token *token)
{
	bool as_string = lexer->next[1] == '$' || lexer->next[1] == '0';
	const char *text = macro_text(lexer);
	size_t length = strlen(text);

	if (!as_string && integer_from_text(text, token))
		return;
	if (!as_string && length && identifier_length(text) == length) {
		token->kind = is_keyword(text) ? TOKEN_KEYWORD : TOKEN_IDENTIFIER;
		token->text = text;
		return;
	}
	if (!as_string && length >= 2 && text[0] == '"' && text[length - 1] == '"') {
		text++;
		length -= 2;
	}
	token->kind = TOKEN_STRING;
	token->text = unescape(&lexer->session->arena, text, &length);
}

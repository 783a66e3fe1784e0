/* Lines that start with #: pragmas, and the line markers that cpp leaves. */
#include <ctype.h>
#include <unistd.h>

#include "lang/lexer.h"

static bool ends_word(const char *at)
{
	return !*at || isspace((uint8_t)*at) || (at[0] == '\\' && at[1] == '\n') ||
	       (at[0] == '/' && (at[1] == '*' || at[1] == '/'));
}

static const char *read_word(struct lexer *lexer)
{
	CLEANUP(text_free) struct text word = { 0 };
	struct token quoted = { .loc = lexer_loc(lexer, lexer->next), .text = "" };

	if (*lexer->next == '"') {
		lex_quoted(lexer, &quoted);
		return quoted.text;
	}
	while (!ends_word(lexer->next)) {
		if (*lexer->next == '$')
			text_puts(&word, macro_text(lexer));
		else
			text_putc(&word, *lexer->next++);
	}
	return arena_strdup(&lexer->session->arena, text_string(&word));
}

/* NULL at the end of the line. Words are read only when wanted: an ignored pragma may hold any. */
static const char *next_word(struct lexer *lexer)
{
	while (*lexer->next && *lexer->next != '\n' && !lexer->session->diagnostics.error) {
		const char *at = lexer->next;

		if (!ends_word(at))
			return read_word(lexer);
		if (at[0] == '/' && at[1] == '*' && strstr(at + 2, "*/"))
			lexer->next = strstr(at + 2, "*/") + 2;
		else if (at[0] == '/')
			lexer->next = strchrnul(at, '\n');
		else
			lexer->next += at[0] == '\\' ? 2 : 1;
	}
	return NULL;
}

static void skip_line(struct lexer *lexer)
{
	lexer->next = strchrnul(lexer->next, '\n');
}

/* #pragma D option NAME[=VALUE] */
static void set_option(struct lexer *lexer, struct source_loc loc)
{
	struct parse_session *session = lexer->session;
	const char *setting = next_word(lexer);

	if (!setting || next_word(lexer)) {
		diagnose(&session->diagnostics, loc, "D_PRAGMA_MALFORM",
			 "#pragma D option takes one NAME or NAME=VALUE, without blanks");
		return;
	}

	const char *equals = strchrnul(setting, '=');
	const char *name = arena_strndup(&session->arena, setting, equals - setting);

	/* A library is read too late to change what has been checked before it. */
	if (!lexer->source->is_library)
		diagnose_error(&session->diagnostics, loc, "D_PRAGMA_OPTSET",
			       options_set(session->options, name, *equals ? equals + 1 : NULL)
				       ?: catalog_read_type_files(session->catalog));
}

static bool has_provider(struct catalog *catalog, const char *name)
{
	probe_list matches = { 0 };

	vec_for_each(provider, &catalog->providers)
		if ((*provider)->name && !strcmp((*provider)->name, name))
			return true;
	error_free(catalog_match(catalog, &(struct probe_name){ name, "", "", "" }, &matches));
	return matches.count;
}

static bool has_module(struct arena *arena, const char *name)
{
	return !strcmp(name, "vmlinux") ||
	       !access(arena_printf(arena, "/sys/module/%s", name), F_OK);
}

/* #pragma D depends_on (provider | module | library) NAME */
static void depend(struct lexer *lexer, struct source_loc loc)
{
	struct parse_session *session = lexer->session;
	const char *kind = next_word(lexer) ?: "", *name = next_word(lexer);
	bool is_provider = !strcmp(kind, "provider"), is_library = !strcmp(kind, "library");

	if (!name || next_word(lexer) || !(is_provider || is_library || !strcmp(kind, "module")))
		diagnose(&session->diagnostics, loc, "D_PRAGMA_MALFORM",
			 "#pragma D depends_on takes provider, module or library, and a name");
	else if (lexer->source->is_library)
		return; /* its declarations are checked only when used */
	else if (is_library)
		diagnose(&session->diagnostics, loc, "D_PRAGMA_DEPEND",
			 "only a library may depend on a library; a script sees them all");
	else if (is_provider ? !has_provider(session->catalog, name)
			     : !has_module(&session->arena, name))
		diagnose(&session->diagnostics, loc, "D_PRAGMA_DEPEND",
			 "the script needs the %s %s, which this system does not have", kind, name);
}

/* #line NUMBER ["FILE"], or cpp's # NUMBER "FILE" FLAGS */
static void set_line(struct lexer *lexer, struct source_loc loc, const char *number)
{
	const char *file = next_word(lexer);

	if (!number || !isdigit((uint8_t)*number)) {
		diagnose(&lexer->session->diagnostics, loc, "D_PRAGMA_MALFORM",
			 "#line takes a line number, and perhaps a file's name");
		return;
	}
	skip_line(lexer);
	lexer->next += !!*lexer->next;
	lexer_loc(lexer, lexer->next);
	lexer->loc.line = strtoul(number, NULL, 10);
	lexer->loc.file = file ?: lexer->loc.file;
}

/* #pragma D (attributes | binding) VALUE NAME: Dowse keeps neither stabilities nor versions. */
static void skip_stability(struct lexer *lexer, struct source_loc loc, const char *name)
{
	const char *value = next_word(lexer);

	if (!value || !next_word(lexer))
		diagnose(&lexer->session->diagnostics, loc, "D_PRAGMA_MALFORM",
			 "#pragma D %s takes a value and a name", name);
	skip_line(lexer);
}

/* Returns false if it does not know the directive. */
static bool obey(struct lexer *lexer, struct source_loc loc, const char *name)
{
	if (!strcmp(name, "option"))
		set_option(lexer, loc);
	else if (!strcmp(name, "depends_on"))
		depend(lexer, loc);
	else if (!strcmp(name, "line"))
		set_line(lexer, loc, next_word(lexer));
	else if (!strcmp(name, "error"))
		diagnose(&lexer->session->diagnostics, loc, "D_PRAGERR", "#error%.*s",
			 (int)strcspn(lexer->next, "\n"), lexer->next);
	else if (!strcmp(name, "attributes") || !strcmp(name, "binding"))
		skip_stability(lexer, loc, name);
	else if (!strcmp(name, "ident"))
		skip_line(lexer);
	else
		return false;
	return true;
}

static void obey_pragma(struct lexer *lexer, struct source_loc loc)
{
	const char *name = next_word(lexer);
	bool is_ours = name && !strcmp(name, "D");

	if (is_ours)
		name = next_word(lexer);
	if (!name || obey(lexer, loc, name))
		return;
	if (is_ours)
		diagnose(&lexer->session->diagnostics, loc, "D_PRAGMA_INVAL",
			 "after #pragma D comes option, depends_on, attributes, binding or error");
	skip_line(lexer);
}

void lex_directive(struct lexer *lexer)
{
	struct source_loc loc = lexer_loc(lexer, lexer->next++);
	const char *name = *lexer->next == '!' ? NULL : next_word(lexer);

	if (!name)
		skip_line(lexer);
	else if (isdigit((uint8_t)*name))
		set_line(lexer, loc, name);
	else if (!strcmp(name, "pragma"))
		obey_pragma(lexer, loc);
	else if (!strcmp(name, "line") || !strcmp(name, "error") || !strcmp(name, "ident"))
		obey(lexer, loc, name);
	else
		diagnose(&lexer->session->diagnostics, loc, "D_PRAGCTL_INVAL",
			 "#%s is not a directive of D; -C runs a script through the C preprocessor",
			 name);
}

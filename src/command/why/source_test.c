#include "command/why/source_test.h"

#include <ctype.h>

enum {
	MAX_RUN = 32,
	MAX_EXPANSIONS = 32,
	MAX_STATEMENT = 2048,
	NEARBY_LINES = 200,
};

struct macro {
	const char *name;
	size_t length;
	const char *body; /* NULL unless it is plain, and the file gives it one meaning */
};

/* A source file without its comments and literals. */
struct source_code {
	VEC(const char *) lines;
	VEC(struct macro) macros;
};

struct statement {
	const char *start, *open, *close, *end;
};

size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

/* The length of a leading ".member" or "->member", or 0. */
static size_t member_length(const char *text)
{
	size_t link = *text == '.' ? 1 : strncmp(text, "->", 2) ? 0 : 2;

	return link && word_length(text + link) ? link + word_length(text + link) : 0;
}

/* The length of a leading "[i]" or "[queue->head]", or 0. */
static size_t subscript_length(const char *text)
{
	size_t length = *text == '[' ? 1 + word_length(text + 1) : 0;

	while (length > 1 && member_length(text + length))
		length += member_length(text + length);
	return length > 1 && text[length] == ']' ? length + 1 : 0;
}

size_t step_length(const char *text)
{
	return member_length(text) ?: subscript_length(text);
}

size_t access_length(const char *text)
{
	size_t length = word_length(text);

	while (length && step_length(text + length))
		length += step_length(text + length);
	return length;
}

static char *end_of_literal(char *text)
{
	char *at = text + 1;

	while (*at && *at != '\n' && *at != *text)
		at += *at == '\\' && at[1] ? 2 : 1;
	return at + (*at == *text);
}

/* Comments become blanks and literals become quotes, so that no bracket hides in them. */
static void blank_out(char *text)
{
	while (*text) {
		char *end = text + 1, filler = *text;

		if (*text == '"' || *text == '\'') {
			end = end_of_literal(text);
		} else if (!strncmp(text, "//", 2)) {
			end = strchrnul(text, '\n');
			filler = ' ';
		} else if (!strncmp(text, "/*", 2) && strstr(text + 2, "*/")) {
			end = strstr(text + 2, "*/") + 2;
			filler = ' ';
		}
		for (; text < end; text++)
			*text = *text == '\n' ? '\n' : filler;
	}
}

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \n");
}

/* What follows the bracket that closes the one at `open`, or NULL. */
static const char *after_brackets(const char *open)
{
	int depth = 0;

	for (const char *at = open; *at && at < open + MAX_STATEMENT; at++) {
		depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
		if (!depth)
			return at + 1;
	}
	return NULL;
}

static bool starts_with_word(const char *text, const char *word)
{
	return word_length(text) == strlen(word) && !strncmp(text, word, strlen(word));
}

static bool parse_if(const char *start, struct statement *statement)
{
	const char *open = starts_with_word(start, "if") ? skip_space(start + strlen("if")) : "";
	const char *close = *open == '(' ? after_brackets(open) : NULL;
	const char *body = close ? skip_space(close) : "";
	const char *end = *body == '{' ? after_brackets(body) : strchr(body, ';');

	*statement = (struct statement){ start, open, close, end ? end + (*body != '{') : NULL };
	return end;
}

static bool have_same_body(const struct statement *a, const struct statement *b)
{
	const char *left = skip_space(a->close), *right = skip_space(b->close);

	for (; left < a->end && right < b->end && *left == *right; right = skip_space(right + 1))
		left = skip_space(left + 1);
	return left >= a->end && right >= b->end;
}

static bool leaves(const struct statement *statement)
{
	for (const char *at = statement->close; at < statement->end; at += word_length(at) ?: 1) {
		if (starts_with_word(at, "return") || starts_with_word(at, "goto"))
			return true;
	}
	return false;
}

/* Steps over a statement such as `ret = -EINVAL;`. */
static const char *skip_preset(const char *text)
{
	const char *at = skip_space(text + word_length(text));

	if (*at != '=')
		return text;
	at += 1 + strspn(at + 1, " -");
	at += word_length(at);
	return *at == ';' ? skip_space(at + 1) : text;
}

static bool parse_next(const struct statement *statement, struct statement *next)
{
	const char *rest = skip_space(statement->end);

	rest = starts_with_word(rest, "else") ? skip_space(rest + strlen("else"))
					      : skip_preset(rest);
	return parse_if(rest, next) &&
	       ((leaves(statement) && leaves(next)) || have_same_body(statement, next));
}

/* What follows the directive that starts the line, or NULL if it is another or none. */
static const char *after_directive(const char *line, const char *directive)
{
	const char *word = *line == '#' ? line + 1 + strspn(line + 1, " ") : "";

	return strncmp(word, directive, strlen(directive))
		       ? NULL
		       : word + word_length(word) + strspn(word + word_length(word), " ");
}

static struct macro *find_macro(const struct source_code *code, const char *name, size_t length)
{
	vec_for_each(macro, &code->macros) {
		if (macro->length == length && !strncmp(macro->name, name, length))
			return macro;
	}
	return NULL;
}

/* Nothing says which way an #if has gone. */
static void find_macros(struct arena *arena, struct source_code *code)
{
	int depth = 0;

	vec_for_each(line, &code->lines) {
		const char *defined = after_directive(*line, "define");
		const char *name = defined ?: after_directive(*line, "undef");
		size_t length = name ? word_length(name) : 0;
		struct macro *known = find_macro(code, name, length);

		depth += !!after_directive(*line, "if") - !!after_directive(*line, "endif");
		if (known)
			known->body = NULL;
		else if (length)
			vec_push_in(arena, &code->macros,
				    (struct macro){ name, length,
						    defined && !depth && name[length] == ' '
							    ? name + length
							    : NULL });
	}
}

static void expand(struct text *out, const struct source_code *code, const char *text,
		   const char *end, unsigned *budget)
{
	while (text < end) {
		size_t length = access_length(text) ?: 1;
		const struct macro *macro = *budget ? find_macro(code, text, length) : NULL;
		const char *body = macro ? macro->body : NULL;

		if (body) {
			--*budget;
			expand(out, code, body, strchrnul(body, '\n'), budget);
		} else {
			text_append(out, *text == '\n' ? " " : text, length);
		}
		text += length;
	}
}

static unsigned lines_between(const char *from, const char *to)
{
	unsigned count = 0;

	for (; from < to; from++)
		count += *from == '\n';
	return count;
}

/* Appends the run that starts with `statement`, which is on `line`. Returns where it ends. */
static const char *read_run(struct arena *arena, const struct source_code *code,
			    struct statement statement, unsigned line, source_test_list *tests)
{
	for (struct statement next;; statement = next) {
		CLEANUP(text_free) struct text condition = { 0 };
		unsigned budget = MAX_EXPANSIONS;

		expand(&condition, code, statement.open, statement.close, &budget);
		vec_push_in(arena, tests,
			    (struct source_test){
				    line, line + lines_between(statement.start, statement.close),
				    arena_strdup(arena, text_string(&condition)) });
		if (tests->count == MAX_RUN || !parse_next(&statement, &next))
			return statement.close;
		line += lines_between(statement.start, next.start);
	}
}

static const struct source_code *code_of(struct arena *arena, struct source_file *file)
{
	CLEANUP(text_free) struct text whole = { 0 };

	if (file->code)
		return file->code;
	file->code = arena_alloc(arena, sizeof(*file->code));
	for (size_t i = 0; i < file->trusted_lines; i++)
		text_printf(&whole, "%s\n", file->lines.items[i]);
	blank_out(text_string(&whole));
	for (const char *line = arena_strdup(arena, text_string(&whole)); *line;
	     line = strchr(line, '\n') + 1)
		vec_push_in(arena, &file->code->lines, line);
	find_macros(arena, file->code);
	return file->code;
}

void source_tests_around(struct source_cache *sources, const struct source_frame *frame,
			 source_test_list *tests)
{
	struct source_file *file = sources_file(sources, frame);
	unsigned line = frame->line > NEARBY_LINES ? frame->line - NEARBY_LINES : 1;
	struct statement statement;

	if (!file)
		return;

	const struct source_code *code = code_of(&sources->arena, file);

	for (const char *at = code->lines.items[line - 1], *next; *at && line <= frame->line;
	     at = next) {
		next = at + (word_length(at) ?: 1);
		if (parse_if(at, &statement)) {
			next = read_run(&sources->arena, code, statement, line, tests);
			vec_for_each(test, tests) {
				if (test->line <= frame->line && frame->line <= test->last_line)
					return;
			}
			tests->count = 0;
		}
		line += lines_between(at, next);
	}
}

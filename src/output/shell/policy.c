/*
 * Any program could hand its arguments or input to an interpreter, and no list of those that do is
 * complete. So a string is let through in only two cases: it is a plain word, which has nothing for
 * a shell to parse, or every command that it can reach is known to take it as text.
 */
#include "output/shell/policy.h"

#include <ctype.h>
#include <limits.h>

#include "output/shell/programs.h"

#define WORD_PUNCTUATION "_.,:/@+-"

/* One string on its way through a script. */
struct flow {
	const struct shell_script *script;
	const struct shell_slot *slot;
	const char *const *trusted;
	size_t trusted_count;
	bool is_stored; /* the shell keeps it, so that any command may get it */
};

static bool is_made_of(const char *text, const char *punctuation)
{
	while (isalnum((unsigned char)*text) || (*text && strchr(punctuation, *text)))
		text++;
	return !*text;
}

/* An option such as tar's -Ish would run a command. A negative number is no option. */
static bool is_plain_word(const struct shell_slot *slot)
{
	const char *value = slot->value;

	return is_made_of(value, WORD_PUNCTUATION) &&
	       (slot->is_constant || *value != '-' || !value[1 + strspn(value + 1, "0123456789")]);
}

static bool holds(struct shell_span span, const struct shell_slot *slot)
{
	return span.start <= slot->at && slot->at < span.end;
}

static bool is_argument(const struct shell_command *command, const struct shell_slot *slot)
{
	for (size_t i = shell_program_index(command) + 1; i < command->words.count; i++) {
		if (holds(command->words.items[i].span, slot))
			return true;
	}
	return false;
}

static bool names_file(const shell_word_list *words, const char *file)
{
	vec_for_each(word, words) {
		if (!strcmp(basename(word->text), basename(file)))
			return true;
	}
	return false;
}

/* Through a pipe, or through a file that the same script writes and names again. */
static bool is_input(const struct flow *flow, const struct shell_command *command)
{
	vec_for_each(output, &flow->script->outputs) {
		const char *file = output->file.text;

		if (holds(output->writers, flow->slot) && *file && strcmp(file, "/dev/null") &&
		    (names_file(&command->words, file) || names_file(&command->input_files, file)))
			return true;
	}
	return holds((struct shell_span){ command->pipeline, command->span.start }, flow->slot);
}

/* An assignment outlasts a `.`, or a name that expands to nothing. */
static bool may_keep_assignment(const struct shell_command *command, const struct shell_slot *slot)
{
	const struct shell_word *name = command->words.items;

	return name &&
	       (name->has_expansion || !strcmp(name->text, ".") || !strcmp(name->text, "source")) &&
	       holds((struct shell_span){ command->span.start, name->span.start }, slot);
}

static bool is_stored(const struct flow *flow)
{
	const struct shell_script *script = flow->script;

	vec_for_each(list, &script->loop_lists) {
		if (holds(*list, flow->slot))
			return true;
	}
	vec_for_each(command, &script->commands) {
		if (may_keep_assignment(command, flow->slot))
			return true;
		if (shell_program_kind(command) == PROGRAM_STORES &&
		    (holds(command->span, flow->slot) || is_input(flow, command)))
			return true;
	}
	return script->functions.count || script->has_hidden_variable;
}

static bool is_listed(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(name, names[i]))
			return true;
	}
	return false;
}

static bool is_vouched_for(const struct flow *flow, const struct shell_word *name)
{
	AUTO_FREE char *spelling =
		allocated(strndup(name->span.start, name->span.end - name->span.start));

	if (is_listed(spelling, flow->trusted, flow->trusted_count))
		return true;
	return !name->has_expansion &&
	       (is_listed(name->text, flow->trusted, flow->trusted_count) ||
		is_listed(basename(name->text), flow->trusted, flow->trusted_count));
}

/* The string is an argument of its own, or a part of a path or of --name=value. */
static bool stands_alone(const struct shell_command *command, const struct shell_slot *slot)
{
	vec_for_each(word, &command->words) {
		if (holds(word->span, slot))
			return !word->has_expansion &&
			       is_made_of(word->own_text, WORD_PUNCTUATION "=");
	}
	return false;
}

/* A function's own commands are checked where it is defined. */
static bool calls_function(const struct shell_script *script, const struct shell_command *command)
{
	const struct shell_word *name = command->words.items;

	return !name->has_expansion &&
	       is_listed(name->text, script->functions.items, script->functions.count);
}

static struct error *check_command(const struct flow *flow, const struct shell_command *command)
{
	enum program_kind kind = shell_program_kind(command);
	bool is_indirect = flow->is_stored || is_input(flow, command);

	if (kind == PROGRAM_TEXT || kind == PROGRAM_STORES)
		return NULL;
	if (kind == PROGRAM_EVALUATES)
		return error_new(
			"the shell could parse a string again, as in eval, and it is not a "
			"plain word");

	const struct shell_word *name = &command->words.items[shell_program_index(command)];

	if ((!is_indirect && !is_argument(command, flow->slot)) || is_vouched_for(flow, name) ||
	    calls_function(flow->script, command) ||
	    (kind == PROGRAM_SCRIPT && !is_indirect && stands_alone(command, flow->slot)))
		return NULL;
	return error_new("'%.*s' could run a string that is not a plain word; if it takes only "
			 "text, name it with -x textcmd",
			 name->has_slot ? INT_MAX : (int)(name->span.end - name->span.start),
			 name->has_slot ? name->text : name->span.start);
}

static struct error *check_flow(struct flow *flow)
{
	const struct shell_script *script = flow->script;

	flow->is_stored = is_stored(flow);
	if (script->is_opaque || (flow->is_stored && script->has_evaluation))
		return error_new(
			"a string that is not a plain word cannot be followed through this "
			"format's arithmetic, ${...} or unusual syntax");
	vec_for_each(command, &script->commands)
		TRY(check_command(flow, command));
	return NULL;
}

static bool chooses_program(const struct flow *flow, const struct shell_command *command)
{
	if (!command->words.count || flow->slot->is_constant)
		return false;

	const struct shell_word *name = &command->words.items[shell_program_index(command)];

	return holds(name->span, flow->slot) &&
	       (name->has_expansion || !is_listed(name->text, flow->trusted, flow->trusted_count));
}

static struct error *check_place(const struct flow *flow)
{
	const struct shell_slot *slot = flow->slot;

	if (slot->place == SLOT_AFTER_HERE_DOCUMENT)
		return error_new("a string cannot follow the start of a here-document");
	if (slot->place == SLOT_AFTER_ESCAPE)
		return error_new("a string cannot follow \\ or $");
	if (slot->place == SLOT_TOO_DEEP)
		return error_new("the format is nested too deeply");
	vec_for_each(command, &flow->script->commands) {
		if (chooses_program(flow, command))
			return error_new("a string that varies can name only a program that -x "
					 "textcmd lists");
	}
	return NULL;
}

struct error *shell_check(const struct shell_script *script, const char *const *trusted,
			  size_t trusted_count)
{
	vec_for_each(slot, &script->slots) {
		struct flow flow = { script, slot, trusted, trusted_count };

		TRY(check_place(&flow));
		if (!is_plain_word(slot) && slot->place == SLOT_IN_WORD)
			TRY(check_flow(&flow));
	}
	return NULL;
}

/* A failed system call and its chain, as text or JSON. */
#include <inttypes.h>

#include "command/why/failed_calls.h"
#include "flow/definitions.h"
#include "flow/select.h"

static const char *error_word(struct text *buffer, int error)
{
	if (!errno_name(error))
		text_printf(buffer, "error %d", error);
	return errno_name(error) ?: text_string(buffer);
}

static bool is_reply(const struct failed_call *failed)
{
	return failed->report->probe->kind == VALUE_REPLY;
}

void failed_call_print_line(struct text *out, struct failed_calls *calls,
			    const struct failed_call *failed)
{
	const struct syscall_signature *signature =
		call_signature(&calls->printer, failed->call.name);
	CLEANUP(text_free) struct text word = { 0 };

	text_printf(out, "%s(", failed->call.name);
	call_print_arguments(out, signature, &failed->call, 0, signature->count);
	text_puts(out, ") = ");
	call_print_result(out, signature, &failed->call);
	if (failed->report)
		text_printf(out, ", but %s %s",
			    is_reply(failed) ? "the netlink reply is"
					     : "a driver's probe failed with",
			    error_word(&word, failed->error));
	text_putc(out, '\n');
}

static void print_caller(struct text *out, const struct failed_call *failed, uint64_t frames)
{
	const char *end = failed->stack;

	text_printf(out, "  by %s, pid %d", failed->program, failed->pid);
	if (failed->count > 1)
		text_printf(out, ", %" PRIu64 " times", failed->count);
	for (uint64_t i = 0; i < frames && *end; i++)
		end = strchrnul(end + 1, '\n');

	AUTO_FREE char *shown = allocated(strndup(failed->stack, end - failed->stack));

	text_puts(out, *shown ? ", from\n" : "\n");
	text_put_indented(out, "    ", shown);
}

static const char *place_of(const struct chain_level *level)
{
	return level->insn.node ? insn_ref_name(&level->insn) : level->insn.function->symbol->name;
}

static void print_passage(struct text *out, const struct chain_level *level)
{
	const struct cfg_node *node = level->insn.node;

	text_printf(out, "    %s`%s", level->insn.function->module->name, place_of(level));
	if (level->position.line) {
		text_puts(out, " at ");
		describe_position(out, &level->position);
	}
	if (level->kind == LEVEL_STORE)
		text_puts(out, ", which stored it");
	else if (level->kind == LEVEL_LOAD)
		text_puts(out, node && !instruction_loaded(&node->instruction)
				       ? ", which derived it"
				       : ", which loaded it");
	else if (level->kind == LEVEL_OPEN)
		text_puts(out, ", and what it called");
	else if (node->instruction.is_indirect)
		text_puts(out, ", by an indirect call");
	text_puts(out, level->is_unprobed ? " (cannot be probed)" : "");
	text_puts(out, level->is_inferred ? " (inferred)\n" : "\n");
}

static void print_decision(struct text *out, const struct why_settings *settings,
			   const struct chain_level *level)
{
	CLEANUP(text_free) struct text word = { 0 };

	text_printf(out, "  %s %s ", level->insn.function->symbol->name,
		    level->kind == LEVEL_STORE ? "stored"
		    : level->kind == LEVEL_SET ? "set"
					       : "returned");
	if (level->value > 0)
		text_puts(out, error_word(&word, (int)level->value));
	else
		why_print_value(out, settings, level->value);
	text_putc(out, '\n');
	text_put_indented(out, "    ", level->decision);
	text_put_indented(out, "    ", level->values);
	if (level->is_inferred && level->kind != LEVEL_OPEN)
		text_puts(out,
			  "    inferred from which functions failed; its tests were not watched\n");
}

static void print_chain(struct text *out, const struct why_settings *settings,
			const struct chain *chain)
{
	bool is_listing = false;

	vec_for_each(level, &chain->levels) {
		bool passes_on = level->kind != LEVEL_TEST && level != &vec_last(&chain->levels) &&
				 !settings->whole_path;

		text_puts(out, passes_on && !is_listing ? "  the error came up through\n" : "");
		is_listing = passes_on;
		if (passes_on)
			print_passage(out, level);
		else
			print_decision(out, settings, level);
	}
}

void failed_call_print(struct text *out, struct failed_calls *calls,
		       const struct why_settings *settings, const struct failed_call *failed,
		       const struct chain *chain)
{
	failed_call_print_line(out, calls, failed);
	if (failed->report && failed->report->text)
		text_put_indented(out, "  the kernel says: ", failed->report->text);
	print_caller(out, failed, settings->frames);
	if (chain)
		print_chain(out, settings, chain);
}

static void write_level(struct json *json, const struct chain_level *level)
{
	static const char *const kinds[] = {
		[LEVEL_TEST] = "test",   [LEVEL_CALL] = "call", [LEVEL_LOAD] = "load",
		[LEVEL_STORE] = "store", [LEVEL_SET] = "set",   [LEVEL_OPEN] = "unknown"
	};

	json_open_object(json, NULL);
	json_string(json, "kind", kinds[level->kind]);
	json_string(json, "module", level->insn.function->module->name);
	json_string(json, "function", level->insn.function->symbol->name);
	json_signed(json, "value", level->value);
	if (level->insn.node)
		json_string(json, "place", place_of(level));
	if (level->position.line) {
		json_string(json, "file", level->position.path);
		json_unsigned(json, "line", level->position.line);
	}
	json_bool(json, "inferred", level->is_inferred);
	json_lines(json, "decision", level->decision);
	json_string(json, "values", level->values);
	json_close(json);
}

void failed_call_print_json(struct failed_calls *calls, const struct failed_call *failed,
			    const struct chain *chain)
{
	CLEANUP(text_free) struct text out = { 0 };
	struct json json = { &out };

	json_open_line(&json, "failed_call");
	json_string(&json, "name", failed->call.name);
	call_write_arguments(&json, call_signature(&calls->printer, failed->call.name),
			     &failed->call);
	json_signed(&json, "errno", failed->error);
	json_string(&json, "error", errno_name(failed->error));
	json_string(&json, "source",
		    !failed->report    ? "result"
		    : is_reply(failed) ? "netlink"
				       : "driver");
	if (failed->report && failed->report->text)
		json_string(&json, "message", failed->report->text);
	json_signed(&json, "pid", failed->pid);
	json_string(&json, "execname", failed->program);
	json_unsigned(&json, "count", failed->count);
	json_bool(&json, "routine", failed->is_routine);
	json_lines(&json, "stack", failed->stack);
	if (chain) {
		json_bool(&json, "finished", !chain->is_unfinished);
		json_open_array(&json, "chain");
		vec_for_each(level, &chain->levels)
			write_level(&json, level);
		json_close(&json);
	}
	json_close(&json);
	json_flush(&json, stdout);
}

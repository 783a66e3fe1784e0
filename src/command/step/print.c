#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "command/step/step.h"
#include "flow/select.h"

enum {
	MAX_INDENT = 16,
	CHANGES_COLUMN = 80,
	REGISTERS_PER_ROW = 4,
};

static const struct decoder *decoder_of(const struct step_settings *settings)
{
	return settings->functions->items[0]->module->decoder;
}

struct step_line step_line_of(struct arena *arena, struct source_cache *sources,
			      const struct insn_ref *insn, uint64_t address)
{
	struct source_frame frames[SOURCE_FRAMES_MAX];
	CLEANUP(text_free) struct text text = { 0 };
	struct step_line line = { address, insn_ref_name(insn) };

	describe_instruction(&text, insn);
	line.assembly = arena_strdup(arena, text_string(&text));
	if (!code_module_source_at(insn->function->module, insn->node->instruction.address,
				   frames) ||
	    !frames->line)
		return line;

	const char *source = sources_line(sources, frames);

	text.length = 0;
	describe_position(&text, frames);
	line.source =
		arena_printf(arena, "%s%s%s", text_string(&text), source ? ": " : "", source ?: "");
	return line;
}

/* CPU flags that are not printed, such as the single-step flag, do not count. */
uint64_t registers_changed(const struct decoder *decoder, const struct registers *before,
			   const struct registers *after)
{
	CLEANUP(text_free) struct text old = { 0 };
	CLEANUP(text_free) struct text new = { 0 };
	uint64_t changed = 0;

	for (int i = 0; i < decoder->register_count; i++)
		changed |= (uint64_t)(before->values[i] != after->values[i]) << i;
	decoder->print_flags(before->values[FLAGS_INDEX], &old);
	decoder->print_flags(after->values[FLAGS_INDEX], &new);
	return changed | (uint64_t) !!strcmp(text_string(&old), text_string(&new)) << FLAGS_INDEX;
}

static void print_flags(struct text *out, const struct decoder *decoder,
			const struct registers *registers)
{
	text_puts(out, "flags=[");
	decoder->print_flags(registers->values[FLAGS_INDEX], out);
	text_putc(out, ']');
}

static void print_all(struct text *out, const struct decoder *decoder,
		      const struct registers *registers)
{
	for (int i = 0; i < decoder->register_count; i++) {
		text_printf(out, "%s%3s=0x%0*" PRIx64 "%s",
			    i % REGISTERS_PER_ROW ? "  " : "        ", decoder->register_names[i],
			    2 * (int)decoder->word_size, registers->values[i],
			    (i + 1) % REGISTERS_PER_ROW ? "" : "\n");
	}
	text_puts(out, "        ");
	print_flags(out, decoder, registers);
	text_putc(out, '\n');
}

static void print_changes(struct text *out, const struct decoder *decoder,
			  const struct executed_step *step)
{
	for (int i = 0; i < decoder->register_count; i++) {
		if (step->changed >> i & 1)
			text_printf(out, " %s=0x%" PRIx64, decoder->register_names[i],
				    step->after->values[i]);
	}
	if (step->changed >> FLAGS_INDEX & 1) {
		text_putc(out, ' ');
		print_flags(out, decoder, step->after);
	}
	if (step->remark)
		text_printf(out, " (%s)", step->remark);
}

static void put_registers(struct json *json, const char *key, const struct decoder *decoder,
			  const struct registers *registers, uint64_t chosen)
{
	CLEANUP(text_free) struct text flags = { 0 };

	json_open_object(json, key);
	for (int i = 0; i < decoder->register_count; i++) {
		if (chosen >> i & 1)
			json_address(json, decoder->register_names[i], registers->values[i]);
	}
	if (chosen >> FLAGS_INDEX & 1) {
		decoder->print_flags(registers->values[FLAGS_INDEX], &flags);
		json_string(json, "flags", text_string(&flags));
	}
	json_close(json);
}

static void add_json(struct text *out, const struct step_settings *settings,
		     const struct executed_step *step)
{
	struct json json = { out };

	json_open_line(&json, "step");
	json_address(&json, "address", step->line->address);
	json_string(&json, "place", step->line->place);
	json_string(&json, "text", step->line->assembly);
	json_string(&json, "source", step->line->source);
	json_unsigned(&json, "depth", step->depth);
	json_string(&json, "remark", step->remark);
	put_registers(&json, "changed", decoder_of(settings), step->after, step->changed);
	if (settings->all_registers && step->before)
		put_registers(&json, "before", decoder_of(settings), step->before, UINT64_MAX);
	json_close(&json);
}

static void finish_json(struct transcript *transcript, const struct step_settings *settings,
			uint64_t number, const char *ending)
{
	CLEANUP(text_free) struct text line = { 0 };
	struct json json = { &line };

	json_open_line(&json, "call");
	json_string(&json, "function", settings->name);
	json_unsigned(&json, "number", number);
	json_signed(&json, "thread", transcript->thread);
	json_unsigned(&json, "instructions", transcript->shown);
	json_string(&json, "ending", ending);
	json_close(&json);
	json_flush(&json, stdout);
	fputs(text_string(&transcript->text), stdout);
	fflush(stdout);
	text_free(&transcript->text);
}

void transcript_add(struct transcript *transcript, const struct step_settings *settings,
		    const struct executed_step *step)
{
	const struct step_line *line = step->line;
	struct text *out = &transcript->text;

	if (settings->as_json) {
		add_json(out, settings, step);
		transcript->shown++;
		return;
	}
	if (settings->all_registers && !transcript->shown && step->before)
		print_all(out, decoder_of(settings), step->before);
	if (line->source && strcmp(line->source, transcript->source ?: ""))
		text_printf(out, "%s\n", line->source);
	transcript->source = line->source;
	transcript->shown++;

	size_t start = out->length;

	text_printf(out, "   %" PRIx64 "  %*s%-24s %s", line->address,
		    2 * (int)MIN(step->depth, MAX_INDENT), "", line->place, line->assembly);
	if (step->changed || step->remark)
		text_repeat(out, ' ',
			    1 + CHANGES_COLUMN - MIN(out->length - start, CHANGES_COLUMN));
	print_changes(out, decoder_of(settings), step);
	text_putc(out, '\n');
	if (settings->all_registers && step->after)
		print_all(out, decoder_of(settings), step->after);
}

void transcript_finish(struct transcript *transcript, const struct step_settings *settings,
		       uint64_t number, const char *ending)
{
	CLEANUP(text_free) struct text heading = { 0 };

	if (settings->as_json) {
		finish_json(transcript, settings, number, ending);
		return;
	}
	text_printf(&heading, "%scall %" PRIu64 " of %s, in thread %d: %" PRIu64 " instruction%s\n",
		    number > 1 ? "\n" : "", number, settings->name, transcript->thread,
		    transcript->shown, transcript->shown == 1 ? "" : "s");
	if (ending)
		text_printf(&transcript->text, "%s\n", ending);
	print_escaped(&heading);
	print_escaped(&transcript->text);
	fflush(stdout);
	text_free(&transcript->text);
}

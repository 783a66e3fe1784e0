#include "command/crash/report.h"

#include <inttypes.h>
#include <signal.h>

#include "arch/arch.h"
#include "output/escape.h"
#include "symbolize/user_stack.h"

enum {
	MOST_HANDLED = 10,
	REGISTERS_PER_LINE = 3,
	LONGEST_CYCLE = 32, /* of lines in a stack */
	FEWEST_ROUNDS = 4,
};

struct crash {
	struct record record;
	const struct branch_history *history;
	const char *omission; /* why there is no history, or NULL */
	struct symbolizer *symbolizer;
	struct text *out;
};

void crash_report_prelude(struct text *script)
{
	const struct arch *arch = arch_host();

	text_printf(script,
		    "inline int most_handled = %d; this uint64_t registers[%zu];\nfault:::user "
		    "/wanted/ {",
		    MOST_HANDLED, arch->registers_size / sizeof(uint64_t));
	for (size_t i = 0; i < arch->register_count; i++)
		text_printf(script, " this->registers[%1$zu] = uregs[%1$zu];",
			    arch->registers[i].offset / sizeof(uint64_t));
	text_puts(script, " }");
}

static uint64_t register_of(const struct crash *crash, size_t index)
{
	const uint64_t *saved = record_bytes(crash->record, "registers");

	return saved[arch_host()->registers[index].offset / sizeof(*saved)];
}

static const char *explain_code(int signal, int code)
{
	static const struct {
		int signal, code; /* signal 0 stands for any */
		const char *words;
	} codes[] = {
		{ SIGSEGV, SEGV_MAPERR, "address not mapped" },
		{ SIGSEGV, SEGV_ACCERR, "access not permitted" },
		{ SIGSEGV, SEGV_PKUERR, "access denied by a protection key" },
		{ SIGBUS, BUS_ADRALN, "misaligned address" },
		{ SIGBUS, BUS_ADRERR, "nothing behind the address" },
		{ SIGBUS, BUS_MCEERR_AR, "memory error" },
		{ SIGFPE, FPE_INTDIV, "integer division by zero" },
		{ SIGFPE, FPE_INTOVF, "integer overflow" },
		{ SIGFPE, FPE_FLTDIV, "floating-point division by zero" },
		{ SIGILL, ILL_ILLOPC, "illegal opcode" },
		{ SIGILL, ILL_ILLOPN, "illegal instruction" },
		{ 0, SI_KERNEL, "from the kernel, with no address" },
		{ 0, SI_USER, "sent with kill()" },
		{ 0, SI_TKILL, "sent with raise() or tgkill()" },
		{ 0, SI_QUEUE, "sent with sigqueue()" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (codes[i].code == code && (!codes[i].signal || codes[i].signal == signal))
			return codes[i].words;
	}
	return NULL;
}

static void put_thread(const struct crash *crash)
{
	const char *name = record_bytes(crash->record, "execname");

	text_printf(crash->out, " in thread %" PRId64 " of process %" PRId64 " (",
		    record_integer(crash->record, "tid"), record_integer(crash->record, "pid"));
	escape_as_literal(crash->out, name, strlen(name));
	text_puts(crash->out, ")\n");
}

static void put_address(const struct crash *crash)
{
	text_printf(crash->out, "  fault address  0x%" PRIx64 "\n",
		    record_integer(crash->record, "address"));
}

static void put_instruction(const struct crash *crash)
{
	const struct user_stack *place = (const void *)record_integer(crash->record, "instruction");

	if (crash->history->in_kernel)
		frame_print(crash->symbolizer, kernel_frame(crash->history->fault_pc, false),
			    FORM_BRIEF, crash->out);
	else if (place && place->count)
		frame_print(crash->symbolizer, place->frames[0], FORM_BRIEF, crash->out);
	else
		text_puts(crash->out, "?");
}

static void put_signal(const struct crash *crash)
{
	int signal = (int)record_integer(crash->record, "signal"),
	    code = (int)record_integer(crash->record, "code");
	int64_t handled = record_integer(crash->record, "handled");
	const char *cause = explain_code(signal, code);

	text_printf(crash->out, "SIG%s", sigabbrev_np(signal));
	if (cause)
		text_printf(crash->out, " (%s)", cause);
	else
		text_printf(crash->out, " (code %d)", code);
	put_thread(crash);
	if (code > 0 && code < SI_KERNEL)
		put_address(crash);
	text_puts(crash->out, "  instruction    ");
	put_instruction(crash);
	text_putc(crash->out, '\n');
	if (handled)
		text_printf(crash->out, "  The program handles this signal.%s\n",
			    handled == MOST_HANDLED ? " Any more that it handles are not reported."
						    : "");
}

static void put_oops(const struct crash *crash)
{
	const char *what = record_bytes(crash->record, "oops");

	text_printf(crash->out, "Kernel oops (%s)", what);
	put_thread(crash);
	if (record_integer(crash->record, "address") || !strcmp(what, "page fault"))
		put_address(crash);
	text_puts(crash->out, "  instruction    ");
	put_instruction(crash);
	text_putc(crash->out, '\n');
}

static void put_registers(const struct crash *crash)
{
	const struct arch *arch = arch_host();

	text_puts(crash->out, "\nRegisters:");
	for (size_t i = 0; i < arch->register_count; i++)
		text_printf(crash->out, "%s%10s 0x%016" PRIx64, i % REGISTERS_PER_LINE ? "" : "\n",
			    arch->registers[i].name, register_of(crash, i));
	text_putc(crash->out, '\n');
}

/* The frames before the faulting one are the handler's. */
static void put_kernel_frames(const struct crash *crash, struct text *out)
{
	const uint64_t *frames = record_bytes(crash->record, "stack");
	size_t count = 0, first = 0;

	while (count < record_field(crash->record, "stack")->type->count && frames[count])
		count++;
	while (first < count && frames[first] != crash->history->fault_pc)
		first++;
	if (first == count)
		text_puts(out, "[the kernel cannot unwind from there]\n");
	for (size_t i = first; i < count; i++) {
		frame_print(crash->symbolizer, kernel_frame(frames[i], i > first), FORM_BRIEF, out);
		text_putc(out, '\n');
	}
}

/* A line for each frame. */
static void put_frames(const struct crash *crash, struct text *out)
{
	if (crash->history->in_kernel)
		put_kernel_frames(crash, out);
	else
		text_puts(out,
			  user_stack_text((const void *)record_integer(crash->record, "stack")));
}

/* How many times the `period` lines at the start come in a row. */
static size_t count_rounds(char *const *lines, size_t count, size_t period)
{
	size_t end = period;

	while (end < count && !strcmp(lines[end], lines[end - period]))
		end++;
	return end / period;
}

/* Runaway recursion would fill the screen, so a cycle of frames is shown once. */
static void put_stack(const struct crash *crash)
{
	CLEANUP(text_free) struct text frames = { 0 };
	AUTO_VEC VEC(char *) lines = { 0 };

	put_frames(crash, &frames);
	for (char *rest = text_string(&frames), *line; (line = strtok_r(rest, "\n", &rest));)
		vec_push(&lines, line);
	for (size_t at = 0; at < lines.count;) {
		size_t period = 0, rounds = 0;

		while (rounds < FEWEST_ROUNDS && ++period <= LONGEST_CYCLE)
			rounds = count_rounds(lines.items + at, lines.count - at, period);
		if (rounds < FEWEST_ROUNDS)
			period = rounds = 1;
		for (size_t i = 0; i < period; i++)
			text_printf(crash->out, "  %s\n", lines.items[at + i]);
		if (rounds > 1 && period > 1)
			text_printf(crash->out, "  [those %zu lines, %zu more times]\n", period,
				    rounds - 1);
		else if (rounds > 1)
			text_printf(crash->out, "  [that line, %zu more times]\n", rounds - 1);
		at += period * rounds;
	}
}

static void put_report(const struct crash *crash)
{
	bool in_kernel = crash->history->in_kernel;

	if (in_kernel)
		put_oops(crash);
	else
		put_signal(crash);
	put_registers(crash);
	text_puts(crash->out, "\nStack:\n");
	put_stack(crash);
	text_printf(crash->out, "\nLast branches, newest first (%s):\n",
		    crash->history->source == BRANCHES_FROM_HARDWARE ? "hardware records"
								     : "software recorder");
	if (crash->omission)
		text_printf(crash->out, "[%s]\n", crash->omission);
	else
		history_describe(crash->history, crash->symbolizer, crash->out);
}

static void put_json_cause(const struct crash *crash, struct json *json)
{
	if (crash->history->in_kernel) {
		json_string(json, "oops", record_bytes(crash->record, "oops"));
		put_instruction(crash);
	} else {
		json_signed(json, "signal", record_integer(crash->record, "signal"));
		json_signed(json, "code", record_integer(crash->record, "code"));
		json_bool(json, "handled", record_integer(crash->record, "handled"));
		put_instruction(crash);
	}
	json_string(json, "instruction", text_string(crash->out));
	json_address(json, "address", record_integer(crash->record, "address"));
}

/* `crash->out` is used only as a scratch buffer. */
static void put_json(const struct crash *crash, struct json *json)
{
	const struct arch *arch = arch_host();

	json_open_line(json, "crash");
	json_signed(json, "pid", record_integer(crash->record, "pid"));
	json_signed(json, "tid", record_integer(crash->record, "tid"));
	json_string(json, "execname", record_bytes(crash->record, "execname"));
	put_json_cause(crash, json);
	json_open_object(json, "registers");
	for (size_t i = 0; i < arch->register_count; i++)
		json_address(json, arch->registers[i].name, register_of(crash, i));
	json_close(json);

	crash->out->length = 0;
	put_frames(crash, crash->out);
	json_lines(json, "stack", text_string(crash->out));
	json_string(json, "source",
		    crash->history->source == BRANCHES_FROM_HARDWARE ? "hardware" : "software");
	if (crash->omission) {
		json_string(json, "remark", crash->omission);
		json_open_array(json, "branches");
		json_close(json);
	} else {
		history_put_json(crash->history, crash->symbolizer, json);
	}
	json_close(json);
}

static struct error *on_action(struct sink *sink, UNUSED const struct firing *firing,
			       struct record record)
{
	static const struct branch_history no_history;
	struct crash_report *report = CONTAINER_OF(sink, struct crash_report, sink);
	CLEANUP(text_free) struct text text = { 0 };
	struct crash crash = { record, .symbolizer = report->symbolizer, .out = &text };

	crash.history = record_bytes(record, "branches") ?: &no_history;
	crash.omission = crash.history->count ? NULL : report->recorder->omission;
	if (report->options->oformat == OUTPUT_JSON) {
		put_json(&crash, &(struct json){ &report->writer->buffer });
	} else {
		text_puts(&text, report->count ? "\n" : "");
		put_report(&crash);
		escape_for_terminal(&report->writer->buffer, text.bytes, text.length);
	}
	report->count++;
	TRY(writer_flush(report->writer));
	return report->after ? report->after(sink) : NULL;
}

struct crash_report crash_report_create(struct writer *writer, const struct options *options,
					struct symbolizer *symbolizer,
					const struct branch_recorder *recorder)
{
	return (struct crash_report){
		.sink = { .action = on_action },
		.writer = writer,
		.options = options,
		.symbolizer = symbolizer,
		.recorder = recorder,
	};
}

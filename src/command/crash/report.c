#include "command/crash/report.h"

#include <inttypes.h>
#include <signal.h>

#include "arch/arch.h"
#include "output/escape.h"
#include "output/notices.h"
#include "symbolize/user_stack.h"

enum {
	MOST_HANDLED = 10, /* a runtime may take signals all day as part of its work */
	REGISTERS_PER_LINE = 3,
	LONGEST_CYCLE = 32, /* of lines in a stack */
	FEWEST_ROUNDS = 4,
};

/* The script sends one printf(), whose format only gives the types. These are its arguments. */
enum crash_field {
	FIELD_HISTORY,
	FIELD_STACK,
	FIELD_PID,
	FIELD_TID,
	FIELD_NAME,
	FIELD_ADDRESS,
	FIELD_WHAT, /* a signal's number, or the words for an oops */
	FIELD_CODE,
	FIELD_HANDLED, /* how many signals have been, if this one is */
	FIELD_PLACE,
	FIRST_REGISTER_FIELD,
};

struct crash {
	const struct field *fields;
	const void *payload;
	const struct branch_history *history;
	const char *omission; /* why there is no history, or NULL */
	struct symbolizer *symbolizer;
	struct text *out;
};

void crash_report_script(bool in_kernel, struct text *script)
{
	const struct arch *arch = arch_host();

	if (in_kernel)
		text_puts(script, "fault:::kernel {\n");
	else
		text_printf(script,
			    "int handled;\nfault:::user /pid == $target && (!arg4 || "
			    "(this->handled = ++handled) <= %d)/ {\n",
			    MOST_HANDLED);
	text_printf(script, "printf(\"%%k%%k%%d%%d%%s%%x%s", in_kernel ? "%s%d%d%d" : "%d%d%d%A");
	for (size_t i = 0; i < arch->register_count; i++)
		text_puts(script, "%x");
	text_puts(script,
		  in_kernel ? "\", branches(), stack(), pid, tid, execname, arg1, args[3], 0, 0, 0"
			    : "\", branches(), ustack(), pid, tid, execname, arg1, arg2, arg3, "
			      "this->handled, uaddr(arg0)");
	for (size_t i = 0; i < arch->register_count; i++)
		text_printf(script, in_kernel ? ", ((uint64_t *)arg2)[%zu]" : ", uregs[%zu]",
			    arch->registers[i].offset / sizeof(uint64_t));
	text_puts(script, ");\n}\n");
}

static int64_t integer_of(const struct crash *crash, size_t field)
{
	return field_integer(&crash->fields[field], crash->payload);
}

static const void *bytes_of(const struct crash *crash, size_t field)
{
	return field_bytes(&crash->fields[field], crash->payload);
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
	const char *name = bytes_of(crash, FIELD_NAME);

	text_printf(crash->out, " in thread %" PRId64 " of process %" PRId64 " (",
		    integer_of(crash, FIELD_TID), integer_of(crash, FIELD_PID));
	escape_as_literal(crash->out, name, strlen(name));
	text_puts(crash->out, ")\n");
}

static void put_address(const struct crash *crash)
{
	text_printf(crash->out, "  fault address  0x%" PRIx64 "\n",
		    integer_of(crash, FIELD_ADDRESS));
}

static void put_instruction(const struct crash *crash)
{
	const struct user_stack *place = (const void *)integer_of(crash, FIELD_PLACE);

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
	int signal = (int)integer_of(crash, FIELD_WHAT), code = (int)integer_of(crash, FIELD_CODE);
	int64_t handled = integer_of(crash, FIELD_HANDLED);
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
	const char *what = bytes_of(crash, FIELD_WHAT);

	text_printf(crash->out, "Kernel oops (%s)", what);
	put_thread(crash);
	if (integer_of(crash, FIELD_ADDRESS) || !strcmp(what, "page fault"))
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
			    arch->registers[i].name, integer_of(crash, FIRST_REGISTER_FIELD + i));
	text_putc(crash->out, '\n');
}

/* The frames before the faulting one are the handler's. */
static void put_kernel_frames(const struct crash *crash, struct text *out)
{
	const uint64_t *frames = bytes_of(crash, FIELD_STACK);
	size_t count = 0, first = 0;

	while (count < crash->fields[FIELD_STACK].type->count && frames[count])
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
		text_puts(out, user_stack_text((const void *)integer_of(crash, FIELD_STACK)));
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
		json_string(json, "oops", bytes_of(crash, FIELD_WHAT));
		put_instruction(crash);
	} else {
		json_signed(json, "signal", integer_of(crash, FIELD_WHAT));
		json_signed(json, "code", integer_of(crash, FIELD_CODE));
		json_bool(json, "handled", integer_of(crash, FIELD_HANDLED));
		put_instruction(crash);
	}
	json_string(json, "instruction", text_string(crash->out));
	json_address(json, "address", integer_of(crash, FIELD_ADDRESS));
}

/* `crash->out` is only room to work in. */
static void put_json(const struct crash *crash, struct json *json)
{
	const struct arch *arch = arch_host();

	json_open_line(json, "crash");
	json_signed(json, "pid", integer_of(crash, FIELD_PID));
	json_signed(json, "tid", integer_of(crash, FIELD_TID));
	json_string(json, "execname", bytes_of(crash, FIELD_NAME));
	put_json_cause(crash, json);
	json_open_object(json, "registers");
	for (size_t i = 0; i < arch->register_count; i++)
		json_address(json, arch->registers[i].name,
			     integer_of(crash, FIRST_REGISTER_FIELD + i));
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

static struct crash_report *report_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct crash_report, sink);
}

static struct error *on_action(struct sink *sink, UNUSED const struct firing *firing,
			       const struct action *action, const void *payload)
{
	struct crash_report *report = report_of(sink);
	CLEANUP(text_free) struct text text = { 0 };
	struct crash crash = { action->fields.items, payload, .symbolizer = report->symbolizer,
			       .out = &text };

	crash.history = bytes_of(&crash, FIELD_HISTORY);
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

static void on_fault(UNUSED struct sink *sink, const struct firing *firing,
		     const struct fault *fault)
{
	notice_fault(firing, fault);
}

static void on_drops(struct sink *sink, const struct drops *drops)
{
	notice_drops(report_of(sink)->options, drops);
}

struct crash_report crash_report_create(struct writer *writer, const struct options *options,
					struct symbolizer *symbolizer,
					const struct branch_recorder *recorder)
{
	return (struct crash_report){
		.sink = { .action = on_action, .fault = on_fault, .drops = on_drops },
		.writer = writer,
		.options = options,
		.symbolizer = symbolizer,
		.recorder = recorder,
	};
}

#include <inttypes.h>
#include <sys/wait.h>

#include "base/duration.h"
#include "base/errno_name.h"
#include "command/truss/truss.h"
#include "output/escape.h"
#include "output/json/json_sink.h"
#include "output/notices.h"

static bool is_json(const struct truss *truss)
{
	return truss->session.options.oformat == OUTPUT_JSON;
}

static void put_time(struct text *out, uint64_t nanoseconds)
{
	time_t seconds = (time_t)(nanoseconds / SECOND);
	struct tm time;

	localtime_r(&seconds, &time);
	text_printf(out, "%02d:%02d:%02d.%06" PRIu64 " ", time.tm_hour, time.tm_min, time.tm_sec,
		    nanoseconds % SECOND / 1000);
}

static struct text *start_line(struct truss *truss, const struct traced_thread *thread,
			       uint64_t timestamp)
{
	struct text *out = &truss->writer.buffer;

	if (truss->has_many_threads || truss->session.options.scope)
		text_printf(out, "[pid %d] ", thread->tid);
	if (truss->settings.shows_time)
		put_time(out, timestamp + truss->clock_offset);
	return out;
}

static struct json start_object(struct truss *truss, const char *type,
				const struct traced_thread *thread, uint64_t timestamp)
{
	struct json json = { &truss->writer.buffer };

	json_open_line(&json, type);
	json_unsigned(&json, "timestamp", timestamp);
	json_signed(&json, "pid", thread->pid);
	json_signed(&json, "tid", thread->tid);
	return json;
}

static void write_call(struct truss *truss, const char *type, const struct traced_thread *thread)
{
	const struct traced_syscall *call = &thread->call;
	struct json json = start_object(truss, type, thread, call->began ?: truss->now);

	json_string(&json, "name", call->name);
	if (!thread->lacks_arguments)
		call_write_arguments(&json, call_signature(&truss->printer, call->name), call);
	if (call->ended)
		json_signed(&json, "result", call->error ? -1 : call->result);
	if (call->error) {
		json_signed(&json, "errno", call->error);
		json_string(&json, "error", errno_name(call->error));
	}
	if (call->began && call->ended)
		json_unsigned(&json, "duration", call->ended - call->began);
	if (thread->stack)
		json_lines(&json, "stack", thread->stack);
	json_close(&json);
}

static void put_stack(struct text *out, const char *lines)
{
	CLEANUP(text_free) struct text indented = { 0 };

	text_put_indented(&indented, " > ", lines ?: "");
	escape_for_terminal(out, indented.bytes, indented.length);
}

/* The arguments from the first output on are known only at the return. */
static size_t count_known_at_entry(const struct syscall_signature *signature)
{
	size_t count = 0;

	while (count < signature->count && !signature->parameters[count].is_output)
		count++;
	return count;
}

void truss_print_unfinished(struct truss *truss, const struct traced_thread *thread)
{
	const struct traced_syscall *call = &thread->call;
	const struct syscall_signature *signature = call_signature(&truss->printer, call->name);

	if (is_json(truss))
		return write_call(truss, "unfinished", thread);

	struct text *out = start_line(truss, thread, call->began ?: truss->now);

	text_printf(out, "%s(", call->name);
	call_print_arguments(out, signature, call, 0, count_known_at_entry(signature));
	text_puts(out, " <unfinished ...>\n");
	put_stack(out, thread->stack);
}

void truss_print_call(struct truss *truss, const struct traced_thread *thread)
{
	const struct traced_syscall *call = &thread->call;
	const struct syscall_signature *signature = call_signature(&truss->printer, call->name);
	bool is_resumed = thread->is_unfinished || thread->lacks_arguments;

	if (is_json(truss))
		return write_call(truss, "syscall", thread);

	struct text *out =
		start_line(truss, thread, is_resumed || !call->began ? truss->now : call->began);

	text_puts(out, is_resumed ? "<... " : "");
	text_puts(out, call->name);
	text_puts(out, is_resumed ? " resumed>" : "(");
	if (!thread->lacks_arguments)
		call_print_arguments(out, signature, call,
				     is_resumed ? count_known_at_entry(signature) : 0,
				     signature->count);
	text_puts(out, ") = ");
	call_print_result(out, signature, call);
	if (truss->settings.shows_duration && call->began && call->ended)
		text_printf(out, " <%.6f>", (double)(call->ended - call->began) / SECOND);
	text_putc(out, '\n');
	if (!is_resumed)
		put_stack(out, thread->stack);
}

static void write_signal(struct json *json, int signal)
{
	CLEANUP(text_free) struct text name = { 0 };

	print_signal_name(&name, signal);
	json_string(json, "signal", text_string(&name));
}

void truss_print_signal(struct truss *truss, const struct traced_thread *thread, int signal,
			pid_t sender)
{
	if (is_json(truss)) {
		struct json json = start_object(truss, "signal", thread, truss->now);

		write_signal(&json, signal);
		if (sender)
			json_signed(&json, "sender", sender);
		return json_close(&json);
	}

	struct text *out = start_line(truss, thread, truss->now);

	text_puts(out, "--- ");
	print_signal_name(out, signal);
	if (sender)
		text_printf(out, " {si_pid=%d}", sender);
	text_puts(out, " ---\n");
}

void truss_print_exit(struct truss *truss, const struct traced_thread *thread, int status)
{
	if (is_json(truss)) {
		struct json json = start_object(truss, "exit", thread, truss->now);

		if (WIFSIGNALED(status))
			write_signal(&json, WTERMSIG(status));
		else
			json_signed(&json, "status", WEXITSTATUS(status));
		return json_close(&json);
	}

	struct text *out = start_line(truss, thread, truss->now);

	if (WIFSIGNALED(status)) {
		text_puts(out, "+++ killed by ");
		print_signal_name(out, WTERMSIG(status));
		text_puts(out, WCOREDUMP(status) ? " (core dumped) +++\n" : " +++\n");
	} else {
		text_printf(out, "+++ exited with %d +++\n", WEXITSTATUS(status));
	}
}

void truss_print_drops(struct truss *truss, const struct drops *drops)
{
	if (is_json(truss))
		json_drops(&(struct json){ &truss->writer.buffer }, drops);
	else
		notice_drops(&truss->session.options, drops);
}

void truss_print_start(struct truss *truss)
{
	if (is_json(truss))
		json_start(&(struct json){ &truss->writer.buffer }, "truss");
}

#include "session/session.h"

#include <limits.h>
#include <signal.h>
#include <sys/wait.h>

#include "engine/baseline.h"
#include "output/json/json_sink.h"
#include "output/metrics/metrics.h"
#include "output/text/text_sink.h"
#include "probe/user_object.h"
#include "process/dismiss.h"

struct session session_new(void)
{
	return (struct session){ .options = options_default() };
}

void session_close(struct session *session)
{
	names_free(&session->names);
	tracer_destroy_at(&session->tracer);
	script_destroy_at(&session->script);
	catalog_destroy_at(&session->catalog);
	dismiss_commands(session->target);
	target_destroy_at(&session->target);
	options_free(&session->options);
}

static struct error *parse_pid(const char *text, pid_t *pid)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number <= 0 || number > INT_MAX)
		return error_usage("invalid pid: '%s'", text);
	*pid = (pid_t)number;
	return NULL;
}

struct error *session_choose_target(struct session *session, int flag, const char *value)
{
	if (session->command || session->pid)
		return error_usage("there can be only one -c or -p");
	if (flag == 'p')
		return parse_pid(value, &session->pid);
	session->command = value;
	return NULL;
}

struct error *session_add_target(struct session *session, int flag, const char *value)
{
	struct target **last = &session->target;
	pid_t pid = 0;

	while (*last)
		last = &(*last)->next;
	if (flag == 'c')
		return target_start(value, last);
	TRY(parse_pid(value, &pid));
	return target_grab(pid, last);
}

struct error *session_set_option(struct session *session, const char *setting)
{
	AUTO_FREE char *name = xstrdup(setting);
	char *value = name;

	strsep(&value, "=");
	return options_set(&session->options, name, value);
}

struct error *session_open(struct session *session)
{
	/* A closed pipe must end the run in good order, which write() lets us do. */
	signal(SIGPIPE, SIG_IGN);
	if (session->command)
		TRY(target_start(session->command, &session->target));
	else if (session->pid)
		TRY(target_grab(session->pid, &session->target));
	session->catalog =
		catalog_create(&session->options, session->target ? session->target->pid : 0);
	for (struct target *target = session->target; target; target = target->next)
		user_objects_add_process(session->catalog, target->process);
	session->script = script_create(&(struct script_settings){
		.catalog = session->catalog,
		.options = &session->options,
		.name = "dowse",
		.arguments = session->arguments,
	});
	return catalog_read_type_files(session->catalog);
}

/* A script may be at fault, or may need a type or a tracepoint that an old kernel lacks. */
static struct error *mention_old_kernel(struct error *error)
{
	struct error *too_old = error ? baseline_diagnose() : NULL;

	if (!too_old)
		return error;
	too_old = error_wrap(too_old, "%s\ndowse", error->message);
	too_old->usage = error->usage;
	error_free(error);
	return too_old;
}

/* The first thing that an old kernel lacks or refuses is seldom the cause, and would mislead. */
static struct error *blame_old_kernel(struct error *error)
{
	struct error *too_old = error ? baseline_diagnose() : NULL;

	if (!too_old)
		return error;
	error_free(error);
	return too_old;
}

struct error *session_check(struct session *session)
{
	if (session->program)
		return NULL;
	return mention_old_kernel(script_check(session->script, &session->program));
}

struct error *session_compile(struct session *session)
{
	TRY(session_check(session));
	if (session->tracer)
		return NULL;
	TRY(blame_old_kernel(tracer_create(session->program, session->catalog, &session->tracer)));
	tracer_follow(session->tracer, session->script);

	uint64_t granted = tracer_buffer_size(session->tracer);

	if (granted < session->options.bufsize && !session->options.quietresize)
		fprintf(stderr, "dowse: buffer size lowered to %gm\n", (double)granted / (1 << 20));
	return NULL;
}

struct error *session_attach(struct session *session)
{
	TRY(session_compile(session));
	if (!session->attached)
		TRY(blame_old_kernel(tracer_attach(session->tracer)));
	session->attached = true;
	session->names.symbolizer = catalog_symbolizer(session->catalog);
	return NULL;
}

struct error *session_run(struct session *session, struct sink *sink, int *status)
{
	TRY(session_attach(session));
	return tracer_run(session->tracer, session->target, sink, status);
}

static void report_end(const struct target *target)
{
	int status = target->started ? target->wait_status : 0;

	if (WIFSIGNALED(status) && sigabbrev_np(WTERMSIG(status)))
		fprintf(stderr, "dowse: pid %d terminated by SIG%s\n", target->pid,
			sigabbrev_np(WTERMSIG(status)));
	else if (WIFSIGNALED(status))
		fprintf(stderr, "dowse: pid %d terminated by signal %d\n", target->pid,
			WTERMSIG(status));
	else if (WEXITSTATUS(status))
		fprintf(stderr, "dowse: pid %d has exited with status %d\n", target->pid,
			WEXITSTATUS(status));
	else
		fprintf(stderr, "dowse: pid %d has exited\n", target->pid);
}

static struct error *run_into(struct session *session, struct sink *sink, struct writer *writer,
			      int *status)
{
	const struct options *options = &session->options;
	const struct program *program = session->program;
	CLEANUP(metrics_destroy_at) struct metrics *metrics = NULL;

	if (options->metrics && options->bufpolicy != BUFFER_SWITCH)
		return error_usage("--metrics needs bufpolicy=switch, which reads as it goes");
	if (options->metrics)
		TRY(metrics_create(options->metrics, program->aggregations.items,
				   program->aggregations.count, &session->names, sink, &metrics));
	TRY(session_run(session, metrics ? metrics_sink(metrics) : sink, status));
	if (metrics)
		TRY(metrics_write(metrics));
	TRY(writer_flush(writer));
	for (const struct target *target = session->target; target; target = target->next) {
		if (target->ended && !options->quiet)
			report_end(target);
	}
	return NULL;
}

static struct error *print_text_output(struct session *session, struct writer *writer, int *status)
{
	const struct program *program = session->program;
	struct text_sink text = text_sink_create(writer, &session->options, &session->names,
						 session->catalog->types);

	TRY(run_into(session, &text.sink, writer, status));
	return text_sink_finish(&text, program->aggregations.items, program->aggregations.count);
}

static struct error *print_json_output(struct session *session, struct writer *writer, int *status)
{
	const struct program *program = session->program;
	struct json_sink json = json_sink_create(writer, &session->options, &session->names,
						 session->catalog->types);

	TRY(run_into(session, &json.sink, writer, status));
	return json_sink_finish(&json, program->aggregations.items, program->aggregations.count);
}

struct error *session_print(struct session *session, struct writer *writer, int *status)
{
	TRY(session_attach(session));

	struct error *error = session->options.oformat == OUTPUT_JSON
				      ? print_json_output(session, writer, status)
				      : print_text_output(session, writer, status);

	writer_drain(writer);
	return writer_forgive_closed_pipe(error);
}

/* The last step of a session: running it into a command's sink, or into one that prints. */
#include <sys/wait.h>

#include "engine/clock.h"
#include "output/json/json_sink.h"
#include "output/profile/stack_sink.h"
#include "output/text/text_sink.h"
#include "session/relay.h"

static struct error *run_relayed(struct session *session, struct sink *sink,
				 struct endpoint *endpoint, int *status)
{
	const struct options *options = &session->options;
	bool has_metrics = options->metrics || options->listen;
	struct relay relay = relay_create(sink, session);
	CLEANUP(metrics_destroy_at) struct metrics *metrics = NULL;
	CLEANUP(listener_destroy_at) struct listener *listener = NULL;

	TRY(session_attach(session));
	if (has_metrics && options->bufpolicy != BUFFER_SWITCH)
		return error_usage("%s needs bufpolicy=switch, which reads as it goes",
				   options->metrics ? "--metrics" : "--listen");
	if (has_metrics)
		TRY(metrics_create(options->metrics, session->program->aggregations.items,
				   endpoint ? 0 : session->program->aggregations.count,
				   &session->names, &metrics));
	if (options->listen)
		TRY(listener_create(session, metrics, endpoint, &listener));
	relay.metrics = metrics;
	relay.listener = listener;
	TRY(tracer_run(session->tracer, session->target, session->signals, &relay.sink, status));
	return relay_publish(&relay, tracer_now(session->tracer), true);
}

struct error *session_serve(struct session *session, struct sink *sink, struct endpoint *endpoint,
			    int *status)
{
	if (session->options.oformat >= OUTPUT_FOLDED)
		return error_usage(
			"this oformat is for scripts and for dowse run, not for this command");
	return run_relayed(session, sink, endpoint, status);
}

struct error *session_run(struct session *session, struct sink *sink, int *status)
{
	return session_serve(session, sink, NULL, status);
}

static void report_end(const struct target *target)
{
	int status = target->started ? target->wait_status : 0;

	if (WIFSIGNALED(status) && sigabbrev_np(WTERMSIG(status)))
		notice("pid %d terminated by SIG%s", target->pid, sigabbrev_np(WTERMSIG(status)));
	else if (WIFSIGNALED(status))
		notice("pid %d terminated by signal %d", target->pid, WTERMSIG(status));
	else if (WEXITSTATUS(status))
		notice("pid %d has exited with status %d", target->pid, WEXITSTATUS(status));
	else
		notice("pid %d has exited", target->pid);
}

static struct error *run_into(struct session *session, struct sink *sink, struct writer *writer,
			      int *status)
{
	TRY(run_relayed(session, sink, NULL, status));
	TRY(writer_flush(writer));
	for (const struct target *target = session->target; target; target = target->next) {
		if (target->ended && !session->options.quiet)
			report_end(target);
	}
	return NULL;
}

/* What turns a timestamp into the time of day, if the output shows that. */
static struct error *find_wall_offset(const struct session *session, uint64_t *offset)
{
	struct kernel_clock clock;

	*offset = 0;
	if (!session->options.times)
		return NULL;
	TRY(kernel_clock_open(&clock));
	*offset = kernel_clock_wall_offset(&clock);
	return NULL;
}

static struct error *print_text_output(struct session *session, struct writer *writer, int *status)
{
	const struct program *program = session->program;
	struct text_sink text = text_sink_create(writer, &session->options, &session->names,
						 session->catalog->types);

	TRY(find_wall_offset(session, &text.wall_offset));
	TRY(run_into(session, &text.sink, writer, status));
	return text_sink_finish(&text, program->aggregations.items, program->aggregations.count);
}

static struct error *print_json_output(struct session *session, struct writer *writer, int *status)
{
	const struct program *program = session->program;
	struct json_sink json = json_sink_create(writer, &session->options, &session->names,
						 session->catalog->types);

	TRY(find_wall_offset(session, &json.wall_offset));
	TRY(run_into(session, &json.sink, writer, status));
	return json_sink_finish(&json, program->aggregations.items, program->aggregations.count);
}

static struct error *print_stacks(struct session *session, struct writer *writer, int *status)
{
	const struct program *program = session->program;
	CLEANUP(stack_sink_destroy_at) struct stack_sink *stacks = NULL;

	TRY(stack_sink_create(writer, &session->options, &session->names, session->catalog->types,
			      program->aggregations.items, program->aggregations.count, &stacks));
	TRY(run_into(session, stack_sink_base(stacks), writer, status));
	return stack_sink_finish(stacks);
}

/* ERROR fires only in another probe. */
static bool can_fire(const struct program *program)
{
	vec_for_each(clause, &program->clauses) {
		if ((*clause)->may_gain_probes)
			return true;
		vec_for_each(probe, &(*clause)->probes) {
			if ((*probe)->id != PROBE_ERROR)
				return true;
		}
	}
	return false;
}

struct error *session_print(struct session *session, struct writer *writer, int *status)
{
	TRY(session_check(session));
	if (!can_fire(session->program))
		return error_new("the script enables no probe that can fire, and can gain none "
				 "while it runs");
	TRY(session_attach(session));

	enum output_format format = session->options.oformat;
	struct error *error = format == OUTPUT_TEXT   ? print_text_output(session, writer, status)
			      : format == OUTPUT_JSON ? print_json_output(session, writer, status)
						      : print_stacks(session, writer, status);

	writer_drain(writer);
	return writer_forgive_closed_pipe(error);
}

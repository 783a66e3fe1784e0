#include "session/session.h"

#include <errno.h>
#include <limits.h>
#include <sys/signalfd.h>

#include "base/file.h"
#include "base/signals.h"
#include "compile/clause_usage.h"
#include "engine/baseline.h"
#include "lang/embedded.h"
#include "probe/user_object.h"
#include "process/dismiss.h"
#include "session/module_loads.h"
#include "session/scope.h"

struct session session_new(void)
{
	return (struct session){ .options = options_default() };
}

static void hold_signals(struct session *session)
{
	sigset_t ending = ending_signals();

	if (session->signals)
		return;
	session->signals = signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);
	sigprocmask(SIG_BLOCK, &ending, &session->old_mask);
}

static void discard_signals(const struct session *session)
{
	struct signalfd_siginfo answered;

	while (read(session->signals, &answered, sizeof(answered)) > 0)
		continue;
}

/* A further signal only cuts short the wait for a command, so the terminal is still restored. */
void session_close(struct session *session)
{
	hold_signals(session);
	discard_signals(session);
	names_free(&session->names);
	tracer_destroy_at(&session->tracer);
	script_destroy_at(&session->script);
	catalog_destroy_at(&session->catalog);
	dismiss_commands(session->target, session->signals);
	target_destroy_at(&session->target);
	options_free(&session->options);
	discard_signals(session);
	close_at(&session->signals);
	sigprocmask(SIG_SETMASK, &session->old_mask, NULL);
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
	/* With SIGPIPE ignored, a closed pipe fails write() and the run ends cleanly. */
	signal(SIGPIPE, SIG_IGN);
	TRY(scope_find(session));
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

struct error *session_add_script(struct session *session, const char *name)
{
	for (const struct embedded_file *file = embedded_command_scripts; file->name; file++) {
		if (!strcmp(file->name + strlen("command/"), name))
			return script_add_text(session->script, name, file->text + 1,
					       DESCRIBES_NAME);
	}
	return error_new("there is no built-in script %s", name);
}

/* The script itself sees only the descendants that are born later. */
struct error *session_add_family(struct session *session)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(text_free) struct text script = { 0 };
	pid_list pids = { 0 };

	if (session->options.scope) {
		session->options.script_tests_scope = true;
		return session_add_script(session, "scope.d");
	}
	TRY(session_add_script(session, "family.d"));
	if (session->pid)
		process_list_tree(session->pid, &arena, &pids);
	for (size_t i = 1; i < pids.count; i++)
		text_printf(&script, "BEGIN { family[%d] = 1; }\n", pids.items[i]);
	return script.length ? script_add_text(session->script, "family", text_string(&script),
					       DESCRIBES_NAME)
			     : NULL;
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

static bool takes_user_stacks(const struct program *program)
{
	struct clause_usage usage = clause_usage_start(NULL);

	vec_for_each(clause, &program->clauses)
		visit_clause(&usage.visitor, *clause);
	return clause_usage_has_unwinder(&usage);
}

struct error *session_compile(struct session *session)
{
	TRY(session_check(session));
	if (session->tracer)
		return NULL;
	module_loads_expect(session);
	if (session->options.scope && takes_user_stacks(session->program))
		scope_hold_roots(session);
	TRY(blame_old_kernel(tracer_create(session->program, session->catalog, &session->tracer)));
	tracer_follow(session->tracer, session->script);

	uint64_t granted = tracer_buffer_size(session->tracer);

	if (granted < session->options.bufsize && !session->options.quietresize)
		notice("buffer size lowered to %gm", (double)granted / (1 << 20));
	return NULL;
}

struct error *session_attach(struct session *session)
{
	TRY(session_compile(session));
	if (!session->attached)
		TRY(blame_old_kernel(tracer_attach(session->tracer)));
	session->attached = true;
	session->names.symbolizer = catalog_symbolizer(session->catalog);
	hold_signals(session);
	return session->signals < 0 ? error_system(errno, "cannot watch for signals") : NULL;
}

#include "command/inspect/inspection.h"

#include <errno.h>
#include <inttypes.h>

#include "command/command.h"
#include "probe/instruction.h"

void inspection_close(struct inspection *inspection)
{
	session_close(&inspection->session);
	inspected_program_free(&inspection->inspected);
	sources_free(&inspection->sources);
	arena_free(&inspection->arena);
}

struct error *inspection_take_flag(struct inspection *inspection, int flag, char **argv)
{
	if (scope_has_flag(flag))
		return scope_take_flag(&inspection->session, flag, optarg);
	switch (flag) {
	case 'c':
	case 'p':
		return session_choose_target(&inspection->session, flag, optarg);
	case 'x':
		return session_set_option(&inspection->session, optarg);
	case FLAG_JSON:
		return session_set_option(&inspection->session, "oformat=json");
	case FLAG_OBJECT:
		return options_set(&inspection->session.options, "object", optarg);
	case FLAG_SOURCE:
		return sources_add_folder(&inspection->sources, optarg);
	case FLAG_ALL:
		inspection->all_processes = true;
		return NULL;
	default:
		return flag_error(flag, argv);
	}
}

struct error *inspection_choose_kernel(struct inspection *inspection)
{
	inspected_program_free(&inspection->inspected);
	inspection->inspected.name = "the running kernel";
	if (inspection->session.command)
		TRY(instruction_await_modules_of(inspection->session.catalog,
						 inspection->session.command));
	return instruction_kernel_for(inspection->session.catalog, inspection->name.module,
				      &inspection->inspected.kernel);
}

static struct error *find_in_kernel(struct inspection *inspection)
{
	TRY(inspection_choose_kernel(inspection));
	return inspected_program_find(&inspection->inspected, &inspection->name,
				      &inspection->match);
}

struct error *inspection_open(struct inspection *inspection)
{
	struct session *session = &inspection->session;

	if (session->scope_name && inspection->all_processes)
		return error_usage("--all contradicts --cgroup, --unit and --container");
	session->options.script_tests_scope = true;
	return session_open(session);
}

static struct error *find_without_target(struct inspection *inspection)
{
	struct error *error = find_in_kernel(inspection);

	if (!error || error->code != ENOENT || !inspection->session.scope_name)
		return error;
	return error_wrap(error, "for a program's function, name its process with -p\ndowse");
}

struct error *inspection_find(struct inspection *inspection, const char *place)
{
	struct session *session = &inspection->session;
	const string_list *objects = &session->options.objects;

	TRY(location_spec_parse(&inspection->arena, place, &inspection->name));
	TRY(inspection_open(inspection));
	if (!session->target)
		return find_without_target(inspection);
	TRY(inspected_program_add_process(&inspection->inspected, session->target->process,
					  objects->items, objects->count));

	struct error *in_process = inspected_program_find(&inspection->inspected, &inspection->name,
							  &inspection->match);

	if (!in_process || in_process->code != ENOENT)
		return in_process;

	struct error *in_kernel = find_in_kernel(inspection);

	in_kernel = error_wrap(in_kernel, "%s\ndowse", in_process->message);
	error_free(in_process);
	return in_kernel;
}

struct error *inspection_attach(struct inspection *inspection, struct probing *probing)
{
	struct session *session = &inspection->session;

	TRY(instruction_check_limit(&session->options, probing->probes.entries.count));
	TRY(script_add_text(session->script, "--if", text_string(&probing->script),
			    DESCRIBES_NAME));
	return session_attach(session);
}

const char *inspection_scope(const struct inspection *inspection)
{
	if (inspection->session.options.scope)
		return "inscope && pid != $pid";
	if (!inspection->session.target || inspection->inspected.pid || inspection->all_processes)
		return NULL;
	return inspection->session.command || inspection->session.options.follow
		       ? "pid == $target || progenyof($target)"
		       : "pid == $target";
}

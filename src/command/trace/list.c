#include "command/trace/list.h"

#include <inttypes.h>

#include "output/escape.h"
#include "output/json/json_sink.h"

static void put_line(struct writer *writer, char *line)
{
	if (writer->terminal)
		escape_for_terminal(&writer->buffer, line, strlen(line));
	else
		text_puts(&writer->buffer, line);
	free(line);
	writer_pace(writer);
}

static struct error *list_arguments(struct catalog *catalog, const struct probe *probe,
				    struct writer *writer)
{
	type_list types = { 0 };

	if (probe->provider->argument_types)
		TRY(probe->provider->argument_types(catalog, probe, &types));
	text_puts(&writer->buffer, "\n\tArgument Types\n");
	for (size_t i = 0; i < types.count; i++)
		put_line(writer, xasprintf("\t\targs[%zu]: %s\n", i,
					   type_spelling(catalog->types, types.items[i])));
	text_puts(&writer->buffer, types.count ? "\n" : "\t\tNone\n\n");
	return NULL;
}

static struct error *collect(struct session *session, probe_list *probes)
{
	CLEANUP(map_free) struct map seen = { 0 };

	if (!session->program)
		return catalog_match(session->catalog, &(struct probe_name){ "", "", "", "" },
				     probes);
	vec_for_each(clause, &session->program->clauses) {
		if ((*clause)->is_source)
			continue;
		vec_for_each(probe, &(*clause)->probes) {
			void **slot = map_slot(&seen, probe, sizeof(*probe));

			if (!*slot)
				vec_push_in(&session->catalog->arena, probes, *probe);
			*slot = clause;
		}
	}
	return NULL;
}

static struct error *list_as_json(struct catalog *catalog, const probe_list *probes,
				  bool with_arguments, struct writer *writer)
{
	struct json json = { &writer->buffer };

	json_start(&json, "list");
	vec_for_each(probe, probes) {
		type_list types = { 0 };

		if (with_arguments && (*probe)->provider->argument_types)
			TRY((*probe)->provider->argument_types(catalog, *probe, &types));
		json_open_line(&json, "probe");
		json_probe_members(&json, (*probe)->id, &(*probe)->name);
		if (with_arguments) {
			json_open_array(&json, "arguments");
			vec_for_each(type, &types)
				json_string(&json, NULL, type_spelling(catalog->types, *type));
			json_close(&json);
		}
		json_close(&json);
		writer_pace(writer);
	}
	return writer_flush(writer);
}

struct error *list_probes(struct session *session, bool with_arguments, struct writer *writer)
{
	probe_list probes = { 0 };

	TRY(collect(session, &probes));
	if (session->options.oformat == OUTPUT_JSON)
		return list_as_json(session->catalog, &probes, with_arguments, writer);
	text_printf(&writer->buffer, "%5s %10s %17s %33s %s\n", "ID", "PROVIDER", "MODULE",
		    "FUNCTION", "NAME");
	vec_for_each(probe, &probes) {
		const struct probe_name *name = &(*probe)->name;

		put_line(writer,
			 xasprintf("%5" PRIu32 " %10s %17s %33s %s\n", (*probe)->id, name->provider,
				   name->module, name->function, name->name));
		if (with_arguments)
			TRY(list_arguments(session->catalog, *probe, writer));
		TRY(writer_check(writer));
	}
	return writer_flush(writer);
}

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

struct listed_arguments {
	type_list types;
	const char *names[MAX_PROBE_ARGUMENTS];
};

static struct error *find_arguments(struct catalog *catalog, const struct probe *probe,
				    struct listed_arguments *arguments)
{
	if (probe->provider->argument_types)
		TRY(probe->provider->argument_types(catalog, probe, &arguments->types));
	return arguments->types.count ? probe_argument_names(catalog, probe, arguments->names)
				      : NULL;
}

static const char *name_at(const struct listed_arguments *arguments, size_t index)
{
	return index < MAX_PROBE_ARGUMENTS && arguments->names[index] ? arguments->names[index]
								      : "";
}

static struct error *list_arguments(struct catalog *catalog, const struct probe *probe,
				    struct writer *writer)
{
	struct listed_arguments arguments = { 0 };

	TRY(find_arguments(catalog, probe, &arguments));
	text_puts(&writer->buffer, "\n\tArgument Types\n");
	for (size_t i = 0; i < arguments.types.count; i++) {
		const char *type = type_spelling(catalog->types, arguments.types.items[i]);
		const char *name = name_at(&arguments, i);
		bool needs_space = *name && type[strlen(type) - 1] != '*';

		put_line(writer, xasprintf("\t\targs[%zu]: %s%s%s\n", i, type,
					   needs_space ? " " : "", name));
	}
	text_puts(&writer->buffer, arguments.types.count ? "\n" : "\t\tNone\n\n");
	return NULL;
}

static bool any_field_matches(const char *word, const struct probe_name *name)
{
	return glob_matches(word, name->provider) || glob_matches(word, name->module) ||
	       glob_matches(word, name->function) || glob_matches(word, name->name);
}

static struct error *refuse_word(const char *word)
{
	if (glob_is_literal(word))
		return error_new("no probe has a field '%s'; '*%s*' would find it inside one", word,
				 word);
	return error_new("no probe has a field that matches '%s'", word);
}

/* Keeps the probes that match any of the words. Each word must match some. */
static struct error *keep_matching(const char *const *words, probe_list *probes)
{
	size_t kept = 0;

	for (const char *const *word = words; *word; word++) {
		size_t i = 0;

		while (i < probes->count && !any_field_matches(*word, &probes->items[i]->name))
			i++;
		if (i == probes->count)
			return refuse_word(*word);
	}
	vec_for_each(probe, probes) {
		const char *const *word = words;

		while (*word && !any_field_matches(*word, &(*probe)->name))
			word++;
		if (*word)
			probes->items[kept++] = *probe;
	}
	probes->count = kept;
	return NULL;
}

static struct error *collect(struct session *session, probe_list *probes)
{
	CLEANUP(map_free) struct map seen = { 0 };

	if (!session->program) {
		TRY(catalog_match(session->catalog, &(struct probe_name){ "", "", "", "" },
				  probes));
		return *session->arguments ? keep_matching(session->arguments, probes) : NULL;
	}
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
		struct listed_arguments arguments = { 0 };

		if (with_arguments)
			TRY(find_arguments(catalog, *probe, &arguments));
		json_open_line(&json, "probe");
		json_probe_members(&json, (*probe)->id, &(*probe)->name);
		if (with_arguments) {
			json_open_array(&json, "arguments");
			vec_for_each(type, &arguments.types)
				json_string(&json, NULL, type_spelling(catalog->types, *type));
			json_close(&json);
			json_open_array(&json, "argument_names");
			for (size_t i = 0; i < arguments.types.count; i++)
				json_string(&json, NULL, name_at(&arguments, i));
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

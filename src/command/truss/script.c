#include "command/truss/truss.h"

/* Adds the calls that a list of names and globs stands for to a set. */
static struct error *add_calls(struct catalog *catalog, const char *list, struct map *set)
{
	AUTO_FREE char *copy = xstrdup(list);

	for (char *rest = copy, *glob; (glob = strsep(&rest, ","));) {
		if (!*glob)
			return error_usage("-e takes names with commas between them, not '%s'",
					   list);
		TRY(syscalls_add_matching(catalog, glob, set));
	}
	return NULL;
}

static struct error *choose_calls(struct truss *truss)
{
	struct catalog *catalog = truss->session.catalog;
	CLEANUP(map_free) struct map left_out = { 0 };

	vec_for_each(filter, &truss->settings.filters) {
		const char *list =
			*filter +
			(strncmp(*filter, "trace=", strlen("trace=")) ? 0 : strlen("trace="));

		TRY(add_calls(catalog, list + (*list == '!'),
			      *list == '!' ? &left_out : &truss->script.calls));
	}
	if (!truss->script.calls.entries.count)
		TRY(add_calls(catalog, "*", &truss->script.calls));
	map_for_each(entry, &left_out)
		map_remove(&truss->script.calls, entry->key, entry->key_size);
	return truss->script.calls.entries.count ? NULL
						 : error_usage("-e leaves no system call to trace");
}

struct error *truss_add_scripts(struct truss *truss)
{
	struct session *session = &truss->session;
	CLEANUP(text_free) struct text script = { 0 };
	bool only_failed = truss->settings.only_failed;

	TRY(choose_calls(truss));
	TRY(session_add_family(session));
	TRY(session_add_script(session, "truss/events.d"));
	/* A failing call has the same stack at its return, and the others then cost nothing. */
	if (truss->settings.shows_stack) {
		truss->script.stack_probe = only_failed ? "return" : "entry";
		truss->script.stack_condition = only_failed ? "errno" : "1";
	}
	call_script_write(&truss->script, &script);
	return script_add_text(session->script, "truss", text_string(&script), DESCRIBES_NAME);
}

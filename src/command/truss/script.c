#include "command/truss/truss.h"
#include "syscall/capture.h"

/*
 * `began` ties a return to its entry, even if records between them are lost. It lasts as long as
 * the thread, since finding a variable is quicker than making one or than walking up the thread's
 * ancestors.
 */
static const char entry_clause[] =
	"/this->is_traced = self->began || is_traced/\n"
	"{\n"
	"	self->began = timestamp;\n"
	"	this->is_wide = __word_size(curthread) == 8;\n"
	"	__record(thread = tid, began = timestamp, process = pid, is_wide = this->is_wide,\n"
	"		 a0 = arg0, a1 = arg1, a2 = arg2, a3 = arg3, a4 = arg4, a5 = arg5);\n"
	"}\n";

static const char return_clause[] =
	"/this->is_traced/\n"
	"{\n"
	"	__record(thread = tid, began = this->began, process = pid,\n"
	"		 result = arg0, error = errno);\n"
	"}\n";

static struct error *match_calls(struct catalog *catalog, const char *glob, probe_list *calls)
{
	TRY(catalog_match(catalog, &(struct probe_name){ "syscall", "vmlinux", glob, "entry" },
			  calls));
	return calls->count ? NULL : error_usage("there is no system call '%s'", glob);
}

/* Adds the calls that a list of names and globs stands for to a set. */
static struct error *add_calls(struct catalog *catalog, const char *list, struct map *set)
{
	AUTO_FREE char *copy = xstrdup(list);

	for (char *rest = copy, *glob; (glob = strsep(&rest, ","));) {
		probe_list calls = { 0 };

		if (!*glob)
			return error_usage("-e takes names with commas between them, not '%s'",
					   list);
		TRY(match_calls(catalog, glob, &calls));
		vec_for_each(probe, &calls)
			map_put_string(set, (*probe)->name.function, *probe);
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
			      *list == '!' ? &left_out : &truss->chosen));
	}
	if (!truss->chosen.entries.count)
		TRY(add_calls(catalog, "*", &truss->chosen));
	map_for_each(entry, &left_out)
		map_remove(&truss->chosen, entry->key, entry->key_size);
	return truss->chosen.entries.count ? NULL
					   : error_usage("-e leaves no system call to trace");
}

static void put_clause(const struct truss *truss, const char *end, const char *body,
		       struct text *script)
{
	map_for_each(entry, &truss->chosen)
		text_printf(script, "%ssyscall::%s:%s",
			    entry == truss->chosen.entries.items ? "" : ", ",
			    (const char *)entry->key, end);
	text_printf(script, "\n%s", body);
}

/* A failing call has the same stack at its return, and the others then cost nothing. */
static void put_stack_clause(const struct truss *truss, struct text *script)
{
	if (truss->settings.only_failed)
		put_clause(truss, "return",
			   "/this->is_traced && errno/ { __record(thread = tid, stack = jstack()); "
			   "}\n",
			   script);
	else
		put_clause(truss, "entry",
			   "/this->is_traced/ { __record(thread = tid, stack = jstack()); }\n",
			   script);
}

struct error *truss_add_scripts(struct truss *truss)
{
	struct session *session = &truss->session;
	struct capture_plan plan = { truss->settings.buffer_limit };
	CLEANUP(text_free) struct text script = { 0 };

	TRY(choose_calls(truss));
	TRY(session_add_family(session));
	TRY(session_add_script(session, "truss/events.d"));
	put_clause(truss, "entry", entry_clause, &script);
	put_clause(truss, "return",
		   "{ this->is_traced = (this->began = self->began) || is_traced; }\n", &script);
	map_for_each(entry, &truss->chosen)
		capture_plan_add(&plan, entry->key);
	capture_plan_write(&plan, &script);
	if (truss->settings.shows_stack)
		put_stack_clause(truss, &script);
	put_clause(truss, "return", return_clause, &script);
	return script_add_text(session->script, "truss", text_string(&script), DESCRIBES_NAME);
}

#include "session/module_loads.h"

#include "flow/awaited_module.h"

static const code_module_list *awaited_in(struct session *session)
{
	return kernel_code_awaited(catalog_symbolizer(session->catalog)->kernel);
}

void module_loads_expect(struct session *session)
{
	if (awaited_in(session)->count)
		script_expect_clauses(session->script);
}

enum module_event {
	MODULE_LOADED,
	MODULE_FREED,
	OTHER_MODULE_LOADED,
};

static void begin_clause(struct text *out, const struct awaited_module *awaited,
			 enum module_event event)
{
	text_printf(out,
		    "rawtp:::module_%s /anyscope && stringof(args[0]->name) %s \"%s\"/ { "
		    "__record(__awaited = \"%s\", event = %d",
		    event == MODULE_FREED ? "free" : "load",
		    event == OTHER_MODULE_LOADED ? "!=" : "==", awaited->module.name,
		    awaited->module.name, event);
}

/* While a module loads, the kernel has its whole .symtab, with the final addresses. */
static void write_clauses(struct text *out, const struct awaited_module *awaited)
{
	for (enum module_event event = MODULE_FREED; event <= OTHER_MODULE_LOADED; event++) {
		begin_clause(out, awaited, event);
		text_puts(out, "); }\n");
	}
	begin_clause(out, awaited, MODULE_LOADED);
	text_puts(out, ", symbols = args[0]->kallsyms->num_symtab");
	vec_for_each(section, &awaited->sections)
		text_printf(out, ", at%u = args[0]->kallsyms->symtab[%u].st_value", section->anchor,
			    section->anchor);
	text_puts(out, "); }\n");
}

struct error *module_loads_watch(struct session *session)
{
	CLEANUP(text_free) struct text script = { 0 };

	vec_for_each(module, awaited_in(session)) {
		struct awaited_module *awaited = awaited_module_of(*module);

		if (!awaited->is_watched)
			write_clauses(&script, awaited);
		awaited->is_watched = true;
	}
	if (!script.length)
		return NULL;
	TRY(script_add_text(session->script, "module loads", text_string(&script), DESCRIBES_NAME));
	return tracer_add_probes(session->tracer);
}

static void note_load(struct awaited_module *awaited, struct record record)
{
	const struct field *anchor = record_field(record, "symbols") + 1;

	if ((size_t)record_integer(record, "symbols") != awaited->symbol_count ||
	    awaited_module_file_has_changed(awaited)) {
		notice("warning: the module %s that was just loaded is not what Dowse read from "
		       "%s, "
		       "so its probes may be in the wrong places",
		       awaited->module.name, awaited->file->path);
		return;
	}
	vec_for_each(section, &awaited->sections)
		section->base = field_integer(anchor++, record.payload) - section->anchor_offset;
}

bool module_loads_take(struct session *session, struct record record)
{
	const code_module_list *modules = awaited_in(session);
	const char *name = modules->count ? record_bytes(record, "__awaited") : NULL;

	vec_for_each(module, modules) {
		struct awaited_module *awaited = awaited_module_of(*module);
		enum module_event event = record_integer(record, "event");

		if (!name || strcmp((*module)->name, name))
			continue;
		if (event == OTHER_MODULE_LOADED)
			awaited_module_give_way(awaited);
		else
			awaited->is_unloaded = event == MODULE_FREED;
		if (event == MODULE_LOADED)
			note_load(awaited, record);
	}
	return name;
}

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

/* While a module loads, the kernel has its whole .symtab, with the final addresses. */
static void write_clause(struct text *out, const struct awaited_module *awaited)
{
	text_printf(out,
		    "rawtp:::module_load /stringof(args[0]->name) == \"%s\"/ { __record("
		    "__loaded = \"%s\", symbols = args[0]->kallsyms->num_symtab",
		    awaited->module.name, awaited->module.name);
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
			write_clause(&script, awaited);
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

	if ((size_t)record_integer(record, "symbols") != awaited->symbol_count) {
		notice("warning: the module %s that was just loaded is not %s, so its probes may "
		       "be "
		       "in the wrong places; name its file with -x object=FILE",
		       awaited->module.name, awaited->file->path);
		return;
	}
	vec_for_each(section, &awaited->sections)
		section->base = field_integer(anchor++, record.payload) - section->anchor_offset;
}

bool module_loads_take(struct session *session, struct record record)
{
	const code_module_list *modules = awaited_in(session);
	const char *name = modules->count ? record_bytes(record, "__loaded") : NULL;

	vec_for_each(module, modules) {
		if (name && !strcmp((*module)->name, name))
			note_load(awaited_module_of(*module), record);
	}
	return name;
}

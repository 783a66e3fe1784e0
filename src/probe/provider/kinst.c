/* Any instruction of the kernel or a module: kinst:MODULE:FUNCTION:OFFSET, as FreeBSD has it. */
#include "probe/attach/kprobe.h"
#include "probe/instruction.h"
#include "probe/provider/providers.h"

struct kinst_probe {
	struct selection selection;
	bool was_refused;
};

static void add_probes(struct catalog *catalog, const struct selector *selector,
		       probe_list *matches)
{
	vec_for_each(selection, &selector->selections) {
		struct probe_name name = { kinst_provider.name,
					   selection->insns.items[0].function->module->name,
					   selection->function, selection->name };
		struct probe *probe = catalog_probe(catalog, &kinst_provider, &name, 0);

		if (!probe->detail)
			probe->detail = ARENA_NEW(&catalog->arena, struct kinst_probe, *selection);
		vec_push_in(&catalog->arena, matches, probe);
	}
}

static struct error *search(struct selector *selector, const code_module_list *modules,
			    const char *module)
{
	vec_for_each(code_module, modules) {
		if (glob_matches(module, (*code_module)->name) &&
		    !(selector->search_inlined && selector->found_function))
			TRY(selector_search(selector, *code_module));
	}
	return NULL;
}

/* kinst has millions of probes, so a description must name the provider and a function. */
static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	CLEANUP(selector_free)
	struct selector selector = { pattern->function, pattern->name, 10,
				     catalog->options->instlimit };
	struct kernel_code *kernel;
	const code_module_list *modules;

	if (strcmp(pattern->provider, provider->name))
		return NULL;
	if (!selector_accepts(pattern->name, 10))
		return error_new("'%s' is not an offset (28 or 0x1c), a range (0x10-0x40), entry, "
				 "return, branches, calls or a line (line-212, drv.c-212)",
				 pattern->name);
	TRY(kprobes_available());
	TRY(instruction_kernel_for(catalog, pattern->module, &kernel));
	TRY(kernel_code_modules(kernel, &modules));
	TRY(search(&selector, modules, pattern->module));
	selector.search_inlined = !selector.found_function;
	if (selector.search_inlined)
		TRY(search(&selector, modules, pattern->module));
	TRY(instruction_check_limit(catalog->options, selector.insn_count));
	instruction_report_skipped(&selector);
	instruction_report_early_returns(&selector);
	add_probes(catalog, &selector, matches);
	return NULL;
}

static size_t insns(const struct probe *probe, const struct insn_ref **list)
{
	const struct kinst_probe *detail = probe->detail;

	*list = detail->selection.insns.items;
	return detail->selection.insns.count;
}

static struct error *argument_types(struct catalog *catalog, const struct probe *probe,
				    type_list *types)
{
	const struct selection *selection = &((const struct kinst_probe *)probe->detail)->selection;

	if (selection->kind != SELECTION_RETURN)
		instruction_entry_types(catalog, selection->insns.items, types);
	return NULL;
}

/* Of the probes on one instruction, the kernel runs first the one that was attached last. */
static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	static const enum selection_kind order[] = { SELECTION_RETURN, SELECTION_INSTRUCTION,
						     SELECTION_LINE, SELECTION_ENTRY };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		vec_for_each(probe, enabled) {
			struct kinst_probe *detail = (struct kinst_probe *)(*probe)->detail;

			for (size_t k = 0; detail->selection.kind == order[i] &&
					   k < detail->selection.insns.count;
			     k++) {
				struct site site = instruction_site(
					catalog, *probe, &detail->selection.insns.items[k],
					order[i] == SELECTION_RETURN);

				site.was_refused = enabled->count > 1 ? &detail->was_refused : NULL;
				vec_push_in(&catalog->arena, list, site);
			}
		}
	}
	return instruction_check_limit(catalog->options, list->count);
}

const struct provider kinst_provider = {
	.name = "kinst",
	.match = match,
	.argument_types = argument_types,
	.sites = sites,
	.insns = insns,
};

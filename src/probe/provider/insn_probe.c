/* The probes that `dowse why` and `dowse step` make for themselves, named insn:::NUMBER. */
#include <stdio.h>

#include "probe/attach/awaited_kprobe.h"
#include "probe/attach/kprobe.h"
#include "probe/attach/uprobe.h"
#include "probe/attach/write_guard.h"
#include "probe/instruction.h"

struct insn_probe {
	struct insn_ref insn;
	pid_t pid;
	bool has_returned, was_refused;
};

static const struct provider insn_provider;

const struct probe *insn_probe_add(struct catalog *catalog, const struct insn_ref *insn,
				   bool has_returned, pid_t pid)
{
	struct catalog_state *state = catalog_state(catalog, &insn_provider);
	char number[16];

	if (!state->value)
		catalog_add_provider(catalog, &insn_provider);
	state->value = catalog;
	snprintf(number, sizeof(number), "%u", catalog->next_id);

	struct probe_name name = { insn_provider.name, insn->function->module->name,
				   insn_ref_name(insn), number };
	struct probe *probe = catalog_probe(catalog, &insn_provider, &name, 0);

	probe->detail = ARENA_NEW(&catalog->arena, struct insn_probe, *insn, pid, has_returned);
	return probe;
}

static struct insn_probe *detail_of(const struct probe *probe)
{
	return probe->provider == &insn_provider ? (struct insn_probe *)probe->detail : NULL;
}

bool insn_probe_has_returned(const struct probe *probe)
{
	return detail_of(probe) && detail_of(probe)->has_returned;
}

bool insn_probe_was_refused(const struct probe *probe)
{
	return detail_of(probe) && detail_of(probe)->was_refused;
}

static struct error *match(struct catalog *catalog, const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	uint32_t id = strtoul(pattern->name, NULL, 10);
	const struct probe *probe = map_get(&catalog->by_id, &id, sizeof(id));

	if (probe && probe->provider == provider)
		vec_push_in(&catalog->arena, matches, probe);
	return NULL;
}

static struct error *argument_types(struct catalog *catalog, const struct probe *probe,
				    type_list *types)
{
	instruction_entry_types(catalog, &detail_of(probe)->insn, types);
	return NULL;
}

/* The module's file was not opened by the catalog, which so has no object for it. */
static struct user_object *object_of_module(struct catalog *catalog, struct code_module *module)
{
	struct user_object *object = catalog_state(catalog, module)->value;
	struct elf_file *file = code_module_debug_file(module);

	if (!object) {
		object = ARENA_NEW(&catalog->arena, struct user_object, file, .name = module->name,
				   .guard = write_guard_add(catalog, file->fd, file->path));
		catalog_state(catalog, module)->value = object;
	}
	return object;
}

static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	vec_for_each(probe, enabled) {
		struct insn_probe *detail = (struct insn_probe *)(*probe)->detail;
		struct code_module *module = detail->insn.function->module;
		struct site site = instruction_site(catalog, *probe, &detail->insn, false);

		if (module->is_awaited)
			awaited_kprobe_site(catalog, &detail->insn, detail->has_returned, &site);
		else if (detail->has_returned)
			site.mechanism = &kretprobe_mechanism;
		/* Without its entry, nothing of a program's function can be followed. */
		if (module->is_live ||
		    detail->insn.node != function_entry_insn(detail->insn.function).node)
			site.was_refused = &detail->was_refused;
		site.is_quiet = module->is_live;
		if (module->is_live)
			TRY(kprobes_available());
		else
			TRY(uprobe_site(catalog, object_of_module(catalog, module),
					detail->insn.node->instruction.address, 0, detail->pid,
					&site));
		vec_push_in(&catalog->arena, list, site);
	}
	return NULL;
}

static size_t insns(const struct probe *probe, const struct insn_ref **list)
{
	*list = &((const struct insn_probe *)probe->detail)->insn;
	return 1;
}

static const struct provider insn_provider = {
	.name = "insn",
	.match = match,
	.argument_types = argument_types,
	.sites = sites,
	.insns = insns,
};

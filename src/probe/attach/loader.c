#include "probe/attach/loader.h"

#include "arch/arch.h"
#include "elf/symbols.h"
#include "probe/attach/uprobe.h"

static bool has_site(const struct watched_process *watched, const struct user_object *loader)
{
	vec_for_each(known, &watched->loaders) {
		if (*known == loader)
			return true;
	}
	return false;
}

/* Probes the empty function that debuggers use. ld.so calls it before any constructor runs. */
static void add_site(struct catalog *catalog, struct watched_process *watched,
		     struct user_object *loader, site_list *sites)
{
	static const struct probe probe = { { "pid", "ld.so", "_dl_debug_state", "entry" } };
	const struct symbol *hook =
		symbol_named(elf_file_symbols(loader->file), probe.name.function);
	struct site site = { &probe, .tag = arch_host()->pc };

	if (hook)
		error_report(uprobe_site(catalog, loader, hook->address, 0, watched->pid, &site));
	if (!site.mechanism)
		return;
	vec_push_in(&catalog->arena, sites, site);
	vec_push_in(&catalog->arena, &watched->loaders, loader);
}

void loader_new_sites(struct catalog *catalog, site_list *sites)
{
	vec_for_each(watched, user_objects_watched(catalog)) {
		user_object_list loaders = { 0 };

		error_free(user_objects_of_process(catalog, watched->pid, "ld.so", &loaders));
		vec_for_each(loader, &loaders) {
			if (!has_site(watched, *loader))
				add_site(catalog, watched, *loader, sites);
		}
	}
}

bool loader_is_probed(struct catalog *catalog, pid_t pid)
{
	vec_for_each(loader, &user_objects_watch(catalog, pid)->loaders) {
		if (user_object_is_mapped(catalog, *loader, pid))
			return true;
	}
	return false;
}

bool loader_is_probed_among(struct catalog *catalog, pid_t root, const process_file_list *files)
{
	vec_for_each(loader, &user_objects_watch(catalog, root)->loaders) {
		vec_for_each(file, files) {
			if (user_object_is_file(*loader, file))
				return true;
		}
	}
	return false;
}

/*
 * Any function or instruction of a user program: pidN:MODULE:FUNCTION:NAME in one process, and
 * uprobe:PATH:FUNCTION:NAME in every process that runs a file.
 *
 * A return probe sits on each instruction that leaves the function. The kernel's uretprobes would
 * replace the return address on the stack, which breaks Go, C++ exceptions and every unwinder.
 * If the instruction is a tail call, the clauses run later: see abi/tail_call.h.
 */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "probe/attach/uprobe.h"
#include "probe/go.h"
#include "probe/instruction.h"
#include "probe/provider/ifunc.h"
#include "probe/provider/providers.h"
#include "probe/user_types.h"

#define SITE_LIMIT 250000

struct pid_probe {
	pid_t pid; /* 0 for all */
	struct user_object *object;
	struct selection selection;
	bool is_inlined;
};

/* What one pattern has found so far. It is matched again after each dlopen(). */
struct findings {
	struct map searched, searched_inlined; /* sets of objects */
	probe_list probes;
	size_t sites;
	bool found_function;
	uint64_t round;           /* the latest rematch_round */
	size_t given, given_next; /* how many probes were given before that round, and by its end */
};

struct pid_search {
	struct catalog *catalog;
	const struct probe_name *pattern;
	const char *provider;
	pid_t pid;
	struct findings *found;
	bool is_inlined;
	struct error *refusal; /* why the first function that was left out cannot be probed */
};

static void findings_reset(struct findings *found)
{
	map_free(&found->searched);
	map_free(&found->searched_inlined);
	*found = (struct findings){ 0 };
}

static void destroy_findings(void *by_pattern)
{
	map_for_each(entry, (struct map *)by_pattern)
		findings_reset(entry->value);
	map_free(by_pattern);
}

static struct findings *findings_of(struct catalog *catalog, const struct probe_name *pattern)
{
	struct catalog_state *state = catalog_state(catalog, destroy_findings);
	AUTO_FREE char *key = xasprintf("%s:%s:%s:%s", pattern->provider, pattern->module,
					pattern->function, pattern->name);

	if (!state->value)
		state->value = arena_alloc(&catalog->arena, sizeof(struct map));
	state->destroy = destroy_findings;

	void **slot = map_slot(state->value, key, strlen(key));

	return *slot = *slot ?: arena_alloc(&catalog->arena, sizeof(struct findings));
}

static void give_probes(struct catalog *catalog, struct findings *found, probe_list *matches)
{
	uint64_t round = catalog->rematch_round;

	if (round > found->round) {
		found->round = round;
		found->given = found->given_next;
		found->given_next = found->probes.count;
	}
	for (size_t i = round ? found->given : 0; i < found->probes.count; i++)
		vec_push_in(&catalog->arena, matches, found->probes.items[i]);
}

/* Returns whether the set lacked it. */
static bool add_to_set(struct map *set, struct user_object *object)
{
	void **slot = map_slot(set, &object, sizeof(object));
	bool is_new = !*slot;

	*slot = object;
	return is_new;
}

static void refuse(struct pid_search *search, struct error *why)
{
	if (search->refusal)
		error_free(why);
	else
		search->refusal = why;
}

static struct error *resolve_ifunc(struct user_object *object, struct selector *selector,
				   struct selection *selection)
{
	const struct code_function *resolver = selection->insns.items[0].function;
	function_list targets = { 0 };

	selection->insns = (insn_ref_list){ 0 };
	if (selection->kind != SELECTION_ENTRY && selection->kind != SELECTION_RETURN)
		return error_new("%s is an IFUNC, so it has only entry and return; name one of the "
				 "functions that it resolves to",
				 resolver->symbol->name);
	TRY(ifunc_targets(object->file, resolver, &targets));
	vec_for_each(target, &targets) {
		const struct cfg_node *entry = function_entry_insn(*target).node;

		vec_for_each(node, &(*target)->cfg->nodes) {
			struct insn_ref insn = { *target, node };

			if (selection->kind == SELECTION_RETURN ? node->exit == EXIT_NONE
								: node != entry)
				continue;
			if (cfg_node_hazard(node, false))
				vec_push(&selector->skipped, insn);
			else
				vec_push_in(&object->module->arena, &selection->insns, insn);
		}
	}
	return NULL;
}

/* The object that has a probe, if that is not this one. */
static const struct user_object *other_owner(const struct probe *probe,
					     const struct user_object *object)
{
	const struct pid_probe *detail = probe->detail;

	return detail && detail->object != object ? detail->object : NULL;
}

/* Two files of one name are told apart by their paths. Two versions of a file share the name. */
static struct probe *probe_of_object(struct catalog *catalog, struct probe_name name,
				     const struct user_object *object)
{
	struct probe *probe = catalog_probe(catalog, &pid_provider, &name, 0);
	const struct user_object *other = other_owner(probe, object);

	if (other && strcmp(other->file->path, object->file->path)) {
		name.module = object->file->path;
		probe = catalog_probe(catalog, &pid_provider, &name, 0);
	}
	return other_owner(probe, object) ? catalog_probe_in(catalog, &pid_provider, &name, object)
					  : probe;
}

static void add_probe(struct pid_search *search, struct user_object *object,
		      struct selector *selector, struct selection selection)
{
	struct catalog *catalog = search->catalog;
	struct probe_name name = { search->provider,
				   user_object_module(object, search->pattern->module),
				   selection.function, selection.name };
	struct error *error = selection.insns.items[0].function->symbol->kind == SYMBOL_IFUNC
				      ? resolve_ifunc(object, selector, &selection)
				      : NULL;

	if (error)
		refuse(search, error);
	if (!selection.insns.count)
		return;

	struct probe *probe = probe_of_object(catalog, name, object);

	if (!probe->detail)
		probe->detail = ARENA_NEW(&catalog->arena, struct pid_probe, search->pid, object,
					  selection, search->is_inlined);
	vec_push_in(&catalog->arena, &search->found->probes, probe);
}

/* Uprobes attach in bulk, so far more of them are affordable than of the kernel's. */
static size_t site_limit(const struct pid_search *search)
{
	return MAX(SITE_LIMIT, search->catalog->options->instlimit);
}

static struct error *search_name(struct pid_search *search, struct user_object *object,
				 const char *name, bool inlined)
{
	CLEANUP(selector_free)
	struct selector selector = {
		.function = search->pattern->function,
		.name = name,
		.base = 16,
		.limit = site_limit(search) - search->found->sites,
		.search_inlined = inlined,
	};
	struct code_module *module;

	TRY(user_object_code_module(object, &module));
	TRY(selector_search(&selector, module));
	search->is_inlined = inlined;
	search->found->sites += selector.insn_count;
	search->found->found_function |= selector.found_function && !inlined;
	if (search->found->sites > site_limit(search))
		return error_new("that is more than %zu instructions; name fewer functions, or "
				 "raise the limit with -x instlimit=N",
				 site_limit(search));
	vec_for_each(selection, &selector.selections)
		add_probe(search, object, &selector, *selection);
	if (glob_is_literal(selector.function) && selector.selections.count) {
		instruction_report_skipped(&selector);
		instruction_report_early_returns(&selector);
		return NULL;
	}
	vec_for_each(insn, &selector.skipped)
		refuse(search, error_new("%s cannot be probed: it is %s", insn_ref_name(insn),
					 cfg_node_hazard(insn->node, false)));
	return NULL;
}

static struct error *search_object(struct pid_search *search, struct user_object *object)
{
	const char *name = search->pattern->name;

	if (!glob_is_literal(name) && glob_matches(name, "return"))
		TRY(search_name(search, object, "return", false));
	if (!glob_is_literal(name) && glob_matches(name, "entry"))
		TRY(search_name(search, object, "entry", false));
	return search_name(search, object, name, false);
}

/* Reading DWARF is slow, so inlined copies are sought only in one file, and as a last resort. */
static struct error *search_objects(struct pid_search *search, const user_object_list *objects)
{
	struct findings *found = search->found;

	vec_for_each(object, objects) {
		if (add_to_set(&found->searched, *object))
			TRY(search_object(search, *object));
	}
	if (found->found_function || !glob_is_literal(search->pattern->function))
		return NULL;

	struct error *error = NULL;

	vec_for_each(object, objects) {
		if (!error && (objects->count == 1 || (*object)->is_program) &&
		    add_to_set(&found->searched_inlined, *object))
			error = search_name(search, *object, search->pattern->name, true);
	}
	if (error && error->code == ENODATA)
		error_free(TAKE(error));
	return error;
}

static struct error *find_objects(struct pid_search *search, user_object_list *objects)
{
	struct catalog *catalog = search->catalog;
	const char *provider = search->pattern->provider, *module = search->pattern->module;
	const process_file_list *files;
	char *end;

	if (!strcmp(provider, "uprobe") && catalog->options->scope && *module)
		return user_objects_of_cgroup(catalog, catalog->options->scope, module, objects);
	if (!strcmp(provider, "uprobe")) {
		if (!strchr(module, '/'))
			return error_new("uprobe takes a path as its module, as in "
					 "uprobe:/usr/bin/bash:readline:entry");
		vec_push_in(&catalog->arena, objects, NULL);
		return user_object_at_path(catalog, module, objects->items);
	}

	long pid = strtol(provider + strlen("pid"), &end, 10);

	if (*end)
		return NULL;
	if (pid <= 0 || pid > INT_MAX)
		return error_new("there is no process %s", provider + strlen("pid"));
	if (pid == getpid())
		return error_new("Dowse cannot probe itself");
	search->pid = pid;
	TRY(user_files_of_process(catalog, pid, &files));
	if (!files->count)
		return error_new("process %ld cannot be probed: it has exited, or is the kernel's",
				 pid);
	TRY(user_objects_of_process(catalog, pid, module, objects));

	/* Even a file that is there may come again in a new version, by dlopen() or exec(). */
	user_objects_expect_more(catalog, pid);
	return NULL;
}

static bool is_ours(const struct probe_name *pattern)
{
	return !strcmp(pattern->provider, "uprobe") || glob_matches("pid[0-9]*", pattern->provider);
}

static struct error *match(struct catalog *catalog, UNUSED const struct provider *provider,
			   const struct probe_name *pattern, probe_list *matches)
{
	struct pid_search search = { catalog, pattern, pattern->provider };
	user_object_list objects = { 0 };

	if (!strcmp(pattern->provider, "pid") || !strcmp(pattern->provider, "pid*"))
		return error_new("pid needs a process, as in pid$target; for every process, use "
				 "uprobe:PATH:FUNCTION:NAME");
	if (!is_ours(pattern) || !selector_accepts(pattern->name, 16))
		return NULL;
	TRY(find_objects(&search, &objects));
	search.found = findings_of(catalog, pattern);

	struct error *error = search_objects(&search, &objects);

	/* A glob skips the functions that cannot be probed, as in the kernel's providers. */
	if (!error && glob_is_literal(pattern->function) && !search.found->probes.count)
		error = TAKE(search.refusal);
	if (!error && search.refusal && glob_is_literal(pattern->function) &&
	    glob_is_literal(pattern->name))
		error_report(error_wrap(TAKE(search.refusal), "warning"));
	error_free(search.refusal);
	give_probes(catalog, search.found, matches);
	if (error)
		findings_reset(search.found); /* so that it is found again */
	return error;
}

static user_object_list objects_called(struct catalog *catalog, struct probe_name pattern,
				       const char *module)
{
	user_object_list objects = { 0 };
	struct error *error;

	pattern.module = module;
	error = find_objects(&(struct pid_search){ catalog, &pattern }, &objects);
	objects.count = error ? 0 : objects.count;
	error_free(error);
	return objects;
}

static bool has_function(struct user_object *object, const char *function)
{
	struct code_module *module = NULL;
	symbol_list found = { 0 };

	error_free(user_object_code_module(object, &module));
	if (module)
		code_module_find(module, function, &found);
	return found.count;
}

static void offer_functions(struct catalog *catalog, const struct probe_name *pattern,
			    struct suggestion *near)
{
	user_object_list objects = objects_called(catalog, *pattern, pattern->module);

	if (findings_of(catalog, pattern)->found_function)
		return;
	vec_for_each(object, &objects) {
		if ((*object)->module)
			code_module_offer_functions((*object)->module, near);
	}
}

static void offer_modules(struct catalog *catalog, const struct probe_name *pattern,
			  struct suggestion *near)
{
	user_object_list objects = objects_called(catalog, *pattern, "");

	if (findings_of(catalog, pattern)->found_function)
		return;
	vec_for_each(object, &objects) {
		if (has_function(*object, pattern->function))
			user_object_offer_names(catalog, *object, near);
	}
}

/* The symbols have all that a hint needs, so no code is read. */
static bool offer_names(struct catalog *catalog, const struct probe_name *pattern,
			enum probe_field field, struct suggestion *near)
{
	if (!is_ours(pattern))
		return true;
	if (!selector_accepts(pattern->name, 16)) {
		if (field == PROBE_FIELD_NAME)
			selector_offer_names(near);
	} else if (field == PROBE_FIELD_FUNCTION) {
		offer_functions(catalog, pattern, near);
	} else if (field == PROBE_FIELD_MODULE) {
		offer_modules(catalog, pattern, near);
	}
	return true;
}

static struct error *append_sites(struct catalog *catalog, const struct probe *probe,
				  site_list *list)
{
	const struct pid_probe *detail = probe->detail;

	vec_for_each(insn, &detail->selection.insns) {
		struct site site = instruction_site(catalog, probe, insn,
						    detail->selection.kind == SELECTION_RETURN);

		go_place_arguments(catalog, &site, detail->selection.kind == SELECTION_RETURN);
		TRY(uprobe_site(catalog, detail->object, insn->node->instruction.address, 0,
				detail->pid, &site));
		if (detail->selection.kind == SELECTION_RETURN && instruction_returns_later(insn))
			site.on_return = uprobe_return_mechanism(catalog);
		vec_push_in(&catalog->arena, list, site);
	}
	return NULL;
}

static bool only_tail_calls(const struct code_function *function)
{
	vec_for_each(node, &function->cfg->nodes) {
		if (node->exit == EXIT_RETURN)
			return false;
	}
	return true;
}

/* See step 2 in abi/tail_call.h. The sites from `first` on are those of this round. */
static void append_early_sites(struct catalog *catalog, size_t first, site_list *list)
{
	CLEANUP(map_free) struct map jumps = { 0 };

	for (size_t i = first, count = list->count; i < count; i++) {
		const struct site *site = &list->items[i];
		const struct pid_probe *detail = site->probe->detail;
		const uintptr_t key[] = { (uintptr_t)site->insn->function->symbol, detail->pid };

		if (site->on_return && only_tail_calls(site->insn->function))
			*map_slot(&jumps, key, sizeof(key)) =
				arena_copy(&catalog->arena, site, sizeof(*site));

		const struct site *jump = map_get(&jumps, key, sizeof(key));

		if (!jump || detail->selection.kind != SELECTION_ENTRY || detail->is_inlined)
			continue;

		struct site early = *jump;

		list->items[i].may_move = false;
		early.precedes_entry = true;
		early.condition = NULL;
		early.mechanism = site->mechanism;
		early.detail = site->detail;
		vec_push_in(&catalog->arena, list, early);
	}
}

static void allow_entries_to_move(size_t first, site_list *list)
{
	for (size_t i = first; i < list->count; i++) {
		const struct pid_probe *detail = list->items[i].probe->detail;

		if (detail->is_inlined || (detail->selection.kind != SELECTION_ENTRY &&
					   detail->selection.kind != SELECTION_RETURN))
			return;
	}
	for (struct site *site = list->items + first; site < list->items + list->count; site++)
		site->may_move = ((const struct pid_probe *)site->probe->detail)->selection.kind ==
				 SELECTION_ENTRY;
}

/* Of the probes on one instruction, the kernel runs first the one that was attached last. */
static struct error *sites(struct catalog *catalog, const probe_list *enabled, site_list *list)
{
	static const enum selection_kind order[] = { SELECTION_RETURN, SELECTION_INSTRUCTION,
						     SELECTION_LINE, SELECTION_ENTRY };
	size_t first = list->count;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		vec_for_each(probe, enabled) {
			if (((const struct pid_probe *)(*probe)->detail)->selection.kind ==
			    order[i])
				TRY(append_sites(catalog, *probe, list));
		}
	}
	allow_entries_to_move(first, list);
	append_early_sites(catalog, first, list);
	return NULL;
}

static size_t insns(const struct probe *probe, const struct insn_ref **list)
{
	const struct pid_probe *detail = probe->detail;

	*list = detail->selection.insns.items;
	return detail->selection.insns.count;
}

static bool same_arguments(const struct typed_arguments *a, const struct typed_arguments *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++) {
		if (a->words[i] != b->words[i] || !type_same(a->types[i], b->types[i]))
			return false;
	}
	return a->count == b->count;
}

/* Static functions of one name share a probe, so they must agree. */
static struct error *typed_arguments(struct catalog *catalog, const struct probe *probe,
				     struct typed_arguments *arguments)
{
	const struct pid_probe *detail = probe->detail;
	const struct selection *selection = &detail->selection;
	struct typed_arguments other;

	if ((selection->kind != SELECTION_ENTRY && selection->kind != SELECTION_RETURN) ||
	    detail->is_inlined)
		return error_new("only the entry and return of a function that is not inlined "
				 "have typed arguments");
	vec_for_each(insn, &selection->insns) {
		bool is_first = insn == selection->insns.items;

		TRY(user_arguments(catalog, detail->object, insn->function,
				   selection->kind == SELECTION_RETURN,
				   is_first ? arguments : &other));
		if (!is_first && !same_arguments(arguments, &other))
			return error_new("%s has several functions %s, with different arguments",
					 detail->object->file->path, probe->name.function);
	}
	return NULL;
}

/* Most files have no DWARF, which is no fault until a clause reads args[]. */
static struct error *argument_types(struct catalog *catalog, const struct probe *probe,
				    type_list *types)
{
	struct typed_arguments arguments = { 0 };
	struct error *error = typed_arguments(catalog, probe, &arguments);

	for (size_t i = 0; !error && i < arguments.count; i++)
		vec_push_in(&catalog->arena, types, arguments.types[i]);
	error_free(error);
	return NULL;
}

static struct error *argument_names(struct catalog *catalog, const struct probe *probe,
				    const char *names[MAX_PROBE_ARGUMENTS])
{
	struct typed_arguments arguments = { 0 };

	TRY(typed_arguments(catalog, probe, &arguments));
	memcpy(names, arguments.names, sizeof(arguments.names));
	return NULL;
}

static struct error *argument_word(struct catalog *catalog, const struct probe *probe, size_t index,
				   size_t *word)
{
	struct typed_arguments arguments = { 0 };

	TRY(typed_arguments(catalog, probe, &arguments));
	*word = index < arguments.count ? arguments.words[index] : index;
	if (*word != NO_WORD)
		return NULL;
	if (!type_is_scalar(arguments.types[index]))
		return error_new("it is %s, and only integers and pointers can be read by value",
				 type_spelling(catalog->types, arguments.types[index]));
	return error_new("the calling convention leaves in doubt where it is; use argN or uregs[]");
}

static struct user_object *user_object(const struct probe *probe, uint64_t *function)
{
	const struct pid_probe *detail = probe->detail;

	*function = detail->selection.insns.items[0].function->symbol->address;
	return detail->object;
}

const struct provider pid_provider = {
	.match = match,
	.argument_types = argument_types,
	.argument_names = argument_names,
	.argument_word = argument_word,
	.user_object = user_object,
	.sites = sites,
	.insns = insns,
	.offer_names = offer_names,
};

#include "probe/user_variable.h"

#include <dwarf.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "elf/variables.h"
#include "probe/inode.h"
#include "probe/user_object.h"
#include "types/program.h"

enum {
	KERNEL_MINOR_BITS = 20
};

static void destroy_cache(void *cache)
{
	map_free(cache);
}

/* A search reads all of a file's DWARF, and a clause may be checked many times. */
static const elf_variable_list *variables_named(struct catalog *catalog, struct user_object *object,
						const char *name)
{
	struct catalog_state *state = catalog_state(catalog, variables_named);
	AUTO_FREE char *key = xasprintf("%p %s", (void *)object, name);

	if (!state->value) {
		state->value = arena_alloc(&catalog->arena, sizeof(struct map));
		state->destroy = destroy_cache;
	}

	void **list = map_slot(state->value, key, strlen(key));

	if (!*list) {
		*list = arena_alloc(&catalog->arena, sizeof(elf_variable_list));
		elf_file_variables(object->file, name, &catalog->arena, *list);
	}
	return *list;
}

static struct user_object *object_of(const struct probe *probe, uint64_t *function)
{
	return probe->provider->user_object ? probe->provider->user_object(probe, function) : NULL;
}

static struct user_object *common_object(const probe_list *probes)
{
	uint64_t function;
	struct user_object *first = probes->count ? object_of(probes->items[0], &function) : NULL;

	vec_for_each(probe, probes) {
		if (object_of(*probe, &function) != first)
			return NULL;
	}
	return first;
}

static bool is_in_scope(struct elf_variable *variable, const struct user_object *object,
			const probe_list *probes)
{
	vec_for_each(probe, probes) {
		uint64_t function = 0;

		if (!variable->scope.addr || object_of(*probe, &function) != object ||
		    dwarf_haspc(&variable->scope, function) <= 0)
			return false;
	}
	return probes->count;
}

/* As in C, one in scope hides a global one. NULL if several are equally likely. */
static struct elf_variable *choose(const elf_variable_list *variables,
				   const struct user_object *object, const probe_list *probes)
{
	struct elf_variable *best = NULL;
	int best_rank = -1;

	vec_for_each(variable, variables) {
		int rank = is_in_scope(variable, object, probes) ? 3
			   : variable->is_external               ? 2
								 : variable->place != PLACE_NONE;

		if (rank >= best_rank)
			best = rank > best_rank ? variable : NULL;
		best_rank = MAX(best_rank, rank);
	}
	return best;
}

/* Without DWARF, only the size is known. */
static struct error *find_type(struct catalog *catalog, struct user_object *object,
			       struct elf_variable *variable, const struct type **type)
{
	Dwarf_Attribute attribute;
	Dwarf_Die die;

	if (variable->die.addr &&
	    dwarf_formref_die(dwarf_attr_integrate(&variable->die, DW_AT_type, &attribute), &die))
		return program_type_at(catalog->types, object->file, &die, SPACE_USER, type);
	if (variable->size <= sizeof(uint64_t) && __builtin_popcountll(variable->size) == 1)
		*type = type_integer(variable->size, true);
	else
		*type = type_array(catalog->types, type_integer(1, true), variable->size);
	return NULL;
}

/* The program's definition replaces a library's: so `optind` and `stdout` are copied into it. */
static struct user_object *find_definition(struct catalog *catalog, struct user_object *object,
					   const char *name, uint64_t *address)
{
	user_object_list programs = { 0 };
	uint64_t exported;

	if (!catalog->target || !elf_file_exports_variable(object->file, name, &exported) ||
	    exported != *address)
		return object;
	error_free(user_objects_of_process(catalog, catalog->target, "a.out", &programs));
	if (!programs.count || !elf_file_exports_variable(programs.items[0]->file, name, &exported))
		return object;
	*address = exported;
	return programs.items[0];
}

static struct error *locate(struct catalog *catalog, const struct user_object *object,
			    struct user_variable *variable)
{
	struct inode_key key = inode_key_of(catalog, object->file->fd);
	uint64_t page_size = getpagesize();

	variable->device = (uint64_t)major(key.device) << KERNEL_MINOR_BITS | minor(key.device);
	variable->inode = key.inode;
	vec_for_each(segment, &object->file->segments) {
		if (segment->type != PT_LOAD || !(segment->flags & PF_X))
			continue;
		variable->code_page = segment->offset / page_size;
		variable->value -= segment->address / page_size * page_size;
		return NULL;
	}
	return error_new("%s has no code, by which to find it in a process", object->file->path);
}

static struct error *find_in(struct catalog *catalog, struct user_object *object,
			     const probe_list *probes, const char *name,
			     struct user_variable *variable)
{
	const elf_variable_list *all = variables_named(catalog, object, name);
	struct elf_variable *found = choose(all, object, probes);

	if (!all->count)
		return NULL;
	if (!found)
		return error_new("%s has %zu variables %s; read one from a pid probe in its own "
				 "function or source file",
				 object->name, all->count, name);
	if (found->place == PLACE_THREAD)
		return error_new("%s is thread-local, and so cannot be read by name", name);
	TRY(find_type(catalog, object, found, &variable->type));
	variable->is_constant = found->place == PLACE_CONSTANT;
	variable->value = found->value;
	if (found->place == PLACE_NONE ||
	    (variable->is_constant && !type_is_scalar(variable->type)))
		return error_new("%s is optimised out of %s", name, object->name);
	if (variable->is_constant)
		return NULL;
	return locate(catalog, find_definition(catalog, object, name, &variable->value), variable);
}

struct error *user_variable_find(struct catalog *catalog, const probe_list *probes,
				 const char *module, const char *name,
				 struct user_variable *variable, bool *has_module)
{
	bool is_anywhere = !strcmp(module, "pid");
	struct user_object *own = is_anywhere ? common_object(probes) : NULL;
	user_object_list objects = { 0 };

	*variable = (struct user_variable){ 0 };
	if (own)
		vec_push_in(&catalog->arena, &objects, own);
	if (catalog->target)
		error_free(user_objects_of_process(catalog, catalog->target,
						   is_anywhere ? "a.out" : module, &objects));
	*has_module = objects.count;
	for (size_t i = 0; i < objects.count && !variable->type; i++)
		TRY(find_in(catalog, objects.items[i], probes, name, variable));
	return NULL;
}

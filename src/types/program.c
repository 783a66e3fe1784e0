#include "types/program.h"

#include "elf/symbols.h"
#include "types/dwarf/convert.h"
#include "types/dwarf/lookup.h"
#include "types/type_store.h"

struct user_program {
	struct dwarf_lookup *lookup;
	struct error *failure; /* why there is no `lookup` */
	struct map functions;  /* by address: struct converted_type */
	struct map types;      /* by `near` and name, or by DIE: struct converted_type */
};

static struct error *open_program(struct type_store *store, struct elf_file *file,
				  struct user_program **opened)
{
	void **slot = map_slot(&store->programs, &file, sizeof(file));
	struct user_program *program = *slot;

	if (!program) {
		program = *slot = arena_alloc(&store->arena, sizeof(*program));
		program->failure = dwarf_lookup_open(file, &program->lookup);
	}
	*opened = program;
	if (!program->failure)
		return NULL;

	struct error *copy = error_new("%s", program->failure->message);

	copy->code = program->failure->code;
	return copy;
}

static const struct converted_type *keep(struct type_store *store, struct user_program *program,
					 struct map *cache, const void *key, size_t size,
					 struct converted_type converted)
{
	if (converted.btf)
		*map_slot(&store->program_btfs, &converted.btf, sizeof(converted.btf)) = program;
	return *map_slot(cache, key, size) =
		       arena_copy(&store->arena, &converted, sizeof(converted));
}

struct error *program_function(struct type_store *store, struct elf_file *file,
			       const struct symbol *symbol, struct program_function *function)
{
	const uint64_t *address = &symbol->address;
	struct user_program *program;
	struct converted_type fresh;

	TRY(open_program(store, file, &program));
	if (is_clone_name(symbol->name))
		return error_new("%s is a copy to which the compiler gave other parameters",
				 symbol->name);

	const struct converted_type *found =
		map_get(&program->functions, address, sizeof(*address));

	if (!found) {
		TRY(dwarf_lookup_function(program->lookup, *address, &fresh));
		found = keep(store, program, &program->functions, address, sizeof(*address), fresh);
	}
	if (!found->btf)
		return error_new("the DWARF of %s does not describe %s", file->path, symbol->name);
	*function = (struct program_function){
		type_from_btf(store, found->btf, found->id, SPACE_USER), found->is_c,
		btf_vlen(btf__type_by_id(found->btf, found->id)) == BTF_FUNC_GLOBAL
	};
	return NULL;
}

static struct error *find_type(struct type_store *store, struct user_program *program,
			       const char *name, uint64_t near, const struct converted_type **found)
{
	AUTO_FREE char *key = xasprintf("%ju %s", (uintmax_t)near, name);
	struct converted_type fresh;

	*found = map_get_string(&program->types, key);
	if (*found)
		return NULL;
	TRY(dwarf_lookup_type(program->lookup, name, near, &fresh));
	*found = keep(store, program, &program->types, key, strlen(key), fresh);
	return NULL;
}

struct error *program_find_type(struct type_store *store, struct elf_file *file, const char *name,
				uint64_t near, const struct type **type)
{
	const struct converted_type *found;
	struct user_program *program;

	*type = NULL;
	TRY(open_program(store, file, &program));
	TRY(find_type(store, program, name, near, &found));
	if (!found->btf)
		return NULL;
	*type = type_from_btf(store, found->btf, found->id, SPACE_USER);
	*map_slot(&store->program_types, type, sizeof(*type)) = program;
	return NULL;
}

struct error *program_type_at(struct type_store *store, struct elf_file *file, Dwarf_Die *die,
			      enum address_space space, const struct type **type)
{
	struct user_program *program;
	struct converted_type fresh;

	TRY(open_program(store, file, &program));

	const struct converted_type *found =
		map_get(&program->types, &die->addr, sizeof(die->addr));

	if (!found) {
		TRY(dwarf_lookup_die(program->lookup, die, &fresh));
		found = keep(store, program, &program->types, &die->addr, sizeof(die->addr), fresh);
	}
	*type = found->btf ? type_from_btf(store, found->btf, found->id, space) : type_void();
	return NULL;
}

bool type_is_of_program(const struct type_store *store, const struct type *type)
{
	while (!map_get(&store->program_types, &type, sizeof(type))) {
		if (type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY)
			return false;
		type = type->target;
	}
	return true;
}

void type_body_seek_definition(const struct type *type)
{
	struct type_body *body = type->body;
	struct user_program *program =
		map_get(&body->store->program_btfs, &body->btf, sizeof(body->btf));
	const struct converted_type *found = NULL;

	if (!program)
		return;

	AUTO_FREE char *name =
		xasprintf("%s %s", type->kind == TYPE_UNION ? "union" : "struct", type->name);

	error_report(find_type(body->store, program, name, 0, &found));
	if (!found || !found->btf || !btf_is_composite(btf__type_by_id(found->btf, found->id)))
		return;
	body->btf = found->btf;
	body->id = found->id;
	body->complete = body->pending = true;
	vec_for_each(sharer, &body->sharers)
		(*sharer)->size = btf__type_by_id(found->btf, found->id)->size;
}

static void free_converted(struct map *cache)
{
	map_for_each(entry, cache)
		btf__free(((struct converted_type *)entry->value)->btf);
	map_free(cache);
}

void type_store_close_programs(struct type_store *store)
{
	map_for_each(entry, &store->programs) {
		struct user_program *program = entry->value;

		free_converted(&program->functions);
		free_converted(&program->types);
		dwarf_lookup_close(program->lookup);
		error_free(program->failure);
	}
	map_free(&store->programs);
	map_free(&store->program_btfs);
	map_free(&store->program_types);
}

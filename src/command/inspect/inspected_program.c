#include "command/inspect/inspected_program.h"

#include <errno.h>
#include <inttypes.h>

#include "arch/arch.h"
#include "base/file.h"
#include "base/suggest.h"
#include "elf/debug_info.h"

enum {
	FUNCTION_ALIGNMENT = 64
};

static struct error *add(struct inspected_program *inspected, struct elf_file *file,
			 struct process_file mapping)
{
	struct inspected_file added = { file, .mapping = mapping };
	struct error *error = code_module_of_file(file, &added.module);

	if (error) {
		elf_file_close(file);
		return error;
	}
	if (inspected->pid)
		added.module->quirks = host_emulator_quirks();
	vec_push_in(&inspected->arena, &inspected->files, added);
	return NULL;
}

struct error *inspected_program_add_file(struct inspected_program *inspected, const char *path,
					 const char *const *objects, size_t object_count)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;

	TRY(elf_file_open(path, &file));
	for (size_t i = 0; i < object_count; i++) {
		if (!elf_file_offer_debug_file(file, objects[i]))
			return error_new("%s is not an ELF file with the build ID of %s",
					 objects[i], path);
	}
	inspected->name = arena_strdup(&inspected->arena, path);
	return add(inspected, TAKE(file), (struct process_file){ 0 });
}

static struct error *add_mapping(struct inspected_program *inspected,
				 const struct process_file *mapping, const char *const *objects,
				 size_t object_count)
{
	struct elf_file *file;
	int fd = process_open_file(inspected->process, mapping);

	if (fd < 0)
		return error_system(errno, "cannot open %s of pid %d", mapping->path,
				    inspected->pid);
	TRY(elf_file_adopt_from(inspected->process, fd, mapping->path, &file));
	for (size_t i = 0; i < object_count; i++)
		elf_file_offer_debug_file(file, objects[i]);
	return add(inspected, file, *mapping);
}

static struct error *add_if_new_library(struct inspected_program *inspected, const char *path)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;

	TRY(elf_file_open(path, &file));
	vec_for_each(known, &inspected->files) {
		if (build_id_equal(&known->file->build_id, &file->build_id))
			return NULL;
	}

	const struct elf_section *text = elf_file_section(file, ".text");

	if (elf_file_is_kernel(file))
		return NULL;
	if (file->type != ET_DYN || elf_file_segment(file, PT_INTERP) || file->fd < 0 ||
	    (text && text->type == SHT_NOBITS))
		return error_new("%s is not from the same build as any file of pid %d", path,
				 inspected->pid);
	return add(inspected, TAKE(file), (struct process_file){ 0 });
}

struct error *inspected_program_add_process(struct inspected_program *inspected,
					    struct process *process, const char *const *objects,
					    size_t object_count)
{
	process_file_list mappings = { 0 };

	inspected->name = arena_printf(&inspected->arena, "pid %d", process->pid);
	inspected->pid = process->pid;
	inspected->process = process_ref(process);
	TRY(process_files(process, &inspected->arena, &mappings));
	/* The loader has private copies of functions of the C library, so it goes last. */
	for (int rank = 0; rank < 3; rank++) {
		vec_for_each(mapping, &mappings) {
			if (mapping->is_vdso || rank != (mapping->is_program  ? 0
							 : mapping->is_loader ? 2
									      : 1))
				continue;

			struct error *error =
				add_mapping(inspected, mapping, objects, object_count);

			if (error && mapping->is_program)
				return error;
			error_report(error);
		}
	}
	for (size_t i = 0; i < object_count; i++)
		TRY(add_if_new_library(inspected, objects[i]));
	return NULL;
}

static struct inspected_file *file_of_mapping(const struct inspected_program *inspected,
					      const struct process_file *mapping)
{
	vec_for_each(each, &inspected->files) {
		if (each->mapping.inode ? process_files_equal(&each->mapping, mapping)
					: process_file_is(mapping, each->file->fd))
			return each;
	}
	return NULL;
}

void inspected_program_refresh(struct inspected_program *inspected)
{
	process_file_list mappings = { 0 };

	error_free(process_files(inspected->process, &inspected->arena, &mappings));
	vec_for_each(mapping, &mappings) {
		struct inspected_file *known = file_of_mapping(inspected, mapping);

		if (known)
			known->mapping = *mapping;
		else if (!mapping->is_vdso)
			error_free(add_mapping(inspected, mapping, NULL, 0));
	}
}

void inspected_program_free(struct inspected_program *inspected)
{
	vec_for_each(each, &inspected->files) {
		code_module_destroy(each->module);
		elf_file_close(each->file);
	}
	process_unref(inspected->process);
	arena_free(&inspected->arena);
	*inspected = (struct inspected_program){ 0 };
}

/* libc means libc.so.6, and a-b the module a_b. */
static bool is_module(const struct inspected_program *inspected,
		      const struct code_module *code_module, const char *module)
{
	const char *name = code_module->name;

	if (!module || (inspected->pid && !strcmp(module, "a.out") &&
			code_module == inspected->files.items[0].module))
		return true;
	for (; *module &&
	       (*name == *module || (strchr("-_", *module) && *name && strchr("-_", *name)));
	     module++)
		name++;
	return !*module && (!*name || *name == '.');
}

static struct error *list_modules(struct inspected_program *inspected, const char *module,
				  code_module_list *modules)
{
	const code_module_list *live = &(code_module_list){ 0 };

	if (inspected->kernel)
		TRY(kernel_code_modules(inspected->kernel, &live));
	vec_for_each(code_module, live) {
		if (is_module(inspected, *code_module, module))
			vec_push_in(&inspected->arena, modules, *code_module);
	}
	vec_for_each(each, &inspected->files) {
		if (is_module(inspected, each->module, module))
			vec_push_in(&inspected->arena, modules, each->module);
	}
	return NULL;
}

static struct error *not_found(struct error *error)
{
	error->code = ENOENT;
	return error;
}

static struct error *find_address(struct inspected_program *inspected,
				  const code_module_list *modules, uint64_t address,
				  struct function_match *match)
{
	uint64_t module_address = address;
	struct code_module *module =
		inspected->pid ? inspected_program_module_at(inspected, address, &module_address)
			       : NULL;
	const struct code_function *function;

	for (size_t i = 0; !inspected->pid && i < modules->count; i++) {
		if (symbol_at(modules->items[i]->symbols, address))
			module = modules->items[i];
	}
	if (!module)
		return not_found(error_new("no function of %s holds the address %#" PRIx64,
					   inspected->name, address));
	TRY(code_module_function_around(module, module_address, &function));
	vec_push_in(&inspected->arena, &match->functions, function);
	match->node = cfg_node_around(function->cfg, module_address);
	return match->node ? NULL
			   : error_new("%#" PRIx64 " lies past bytes that do not decode", address);
}

static void add_function(struct inspected_program *inspected, struct function_match *match,
			 const struct code_function *function)
{
	vec_for_each(known, &match->functions) {
		if (*known == function)
			return;
	}
	vec_push_in(&inspected->arena, &match->functions, function);
}

/* An oops counts the padding up to the next symbol too. */
static bool has_size(const struct code_module *module, const struct symbol *symbol, uint64_t size)
{
	uint64_t own = symbol_extent(module->symbols, symbol);

	return (own > size ? own - size : size - own) < FUNCTION_ALIGNMENT;
}

static struct error *find_offset(struct inspected_program *inspected, struct code_module *module,
				 const symbol_list *symbols, const struct location_spec *name,
				 struct function_match *match)
{
	const struct symbol *chosen = symbols->items[0];
	const struct code_function *function;

	for (size_t i = symbols->count; i--;) {
		if (!strcmp(symbols->items[i]->name, name->function) &&
		    (!name->size || has_size(module, symbols->items[i], name->size)))
			chosen = symbols->items[i];
	}
	if (name->size && !has_size(module, chosen, name->size))
		return error_new("%s is %#" PRIx64 " bytes long in %s, not %#" PRIx64
				 ": that is another build",
				 chosen->name, symbol_extent(module->symbols, chosen), module->name,
				 name->size);
	TRY(code_module_function(module, chosen, &function));
	add_function(inspected, match, function);
	vec_for_each(piece, &function->cfg->pieces) {
		if (piece->address != chosen->address)
			continue;
		if (name->offset < piece->size)
			match->node = cfg_node_around(function->cfg, piece->address + name->offset);
		if (!match->node)
			TRY(cfg_find_offset(function->cfg, piece, name->offset, &match->node));
	}
	return NULL;
}

static struct error *find_symbols(struct inspected_program *inspected,
				  const code_module_list *modules, const struct location_spec *name,
				  struct function_match *match)
{
	vec_for_each(module, modules) {
		symbol_list symbols = { 0 };
		const struct code_function *function;

		code_module_find(*module, name->function, &symbols);
		if (symbols.count && name->has_offset)
			return find_offset(inspected, *module, &symbols, name, match);
		vec_for_each(symbol, &symbols) {
			TRY(code_module_function(*module, *symbol, &function));
			add_function(inspected, match, function);
		}
		/* As the dynamic linker does, take the first library that has it. */
		if (symbols.count && inspected->pid)
			break;
	}
	return NULL;
}

static struct error *find_inlined(struct inspected_program *inspected,
				  const code_module_list *modules, const struct location_spec *name,
				  struct function_match *match)
{
	for (size_t i = 0; i < modules->count && !match->copies.count; i++)
		TRY(code_module_find_inlined(modules->items[i], name->function, &match->copies));
	vec_for_each(copy, &match->copies)
		add_function(inspected, match, copy->entry.function);
	match->is_inlined = match->copies.count;
	if (match->is_inlined && name->has_offset)
		return error_new("%s exists only inlined, so it has no offsets of its own",
				 name->function);
	return NULL;
}

static struct error *no_such_function(const struct inspected_program *inspected,
				      const code_module_list *modules,
				      const struct location_spec *name)
{
	struct suggestion near = { .wanted = name->function };

	vec_for_each(module, modules) {
		vec_for_each(symbol, &(*module)->symbols->symbols) {
			if (symbol->kind != SYMBOL_OBJECT)
				suggestion_offer(&near, symbol->name);
		}
	}
	if (near.best)
		return error_new("%s has no function %s; did you mean %s?", inspected->name,
				 name->function, near.best);
	return error_new("%s has no function %s; one that was inlined can be found only with debug "
			 "information",
			 inspected->name, name->function);
}

struct error *inspected_program_find(struct inspected_program *inspected,
				     const struct location_spec *name, struct function_match *match)
{
	code_module_list modules = { 0 };
	bool is_one_file = !inspected->pid && !inspected->kernel;

	*match = (struct function_match){ 0 };
	TRY(list_modules(inspected, is_one_file ? NULL : name->module, &modules));
	if (!modules.count)
		return not_found(error_new("%s has no module %s", inspected->name,
					   name->module ?: "at all"));
	if (!name->function)
		return find_address(inspected, &modules, name->address, match);
	TRY(find_symbols(inspected, &modules, name, match));
	if (!match->functions.count)
		TRY(find_inlined(inspected, &modules, name, match));
	return match->functions.count ? NULL
				      : not_found(no_such_function(inspected, &modules, name));
}

static const struct symbol *exported(const struct code_module *module, const char *name)
{
	const struct symbol *symbol = symbol_named(module->symbols, name);

	return symbol && !symbol->local ? symbol : NULL;
}

static const struct code_function *awaited_callee(struct kernel_code *kernel,
						  const struct insn_ref *insn)
{
	const struct instruction *instruction = &insn->node->instruction;
	const struct code_function *callee = NULL;

	if (instruction->is_indirect)
		return NULL;
	error_free(
		code_module_function_around(insn->function->module, instruction->target, &callee));
	return callee ?: kernel_code_function_named(kernel, insn->node->target_name);
}

const struct code_function *inspected_program_callee(struct inspected_program *inspected,
						     const struct insn_ref *insn)
{
	const struct instruction *instruction = &insn->node->instruction;
	const struct code_function *callee = NULL;
	struct code_module *module = insn->function->module;

	if (!insn->node->target_name)
		return NULL;
	if (module->is_awaited)
		return awaited_callee(inspected->kernel, insn);
	if (module->is_live)
		return instruction->is_indirect
			       ? NULL
			       : kernel_code_function_at(inspected->kernel, instruction->target);

	const struct symbol *symbol =
		instruction->is_indirect ? NULL : symbol_at(module->symbols, instruction->target);

	for (size_t i = 0; !symbol && i < inspected->files.count; i++) {
		module = inspected->files.items[i].module;
		symbol = exported(module, insn->node->target_name);
	}
	if (symbol && symbol->kind == SYMBOL_FUNCTION)
		error_free(code_module_function(module, symbol, &callee));
	return callee;
}

bool inspected_program_run_time_address(const struct inspected_program *inspected,
					const struct code_module *module, uint64_t in_file,
					uint64_t *address)
{
	uint64_t offset;

	vec_for_each(each, &inspected->files) {
		if (each->module == module && each->mapping.end &&
		    elf_file_offset_of(each->file, in_file, &offset)) {
			*address = each->mapping.start + (offset - each->mapping.offset);
			return true;
		}
	}
	return false;
}

struct code_module *inspected_program_module_at(const struct inspected_program *inspected,
						uint64_t address, uint64_t *in_file)
{
	vec_for_each(each, &inspected->files) {
		if (address >= each->mapping.start && address < each->mapping.end &&
		    elf_file_address_of(each->file,
					each->mapping.offset + (address - each->mapping.start),
					in_file))
			return each->module;
	}
	return NULL;
}

#include "probe/instruction.h"

#include <inttypes.h>

#include "arch/arch.h"
#include "elf/go_functions.h"
#include "flow/awaited_module.h"
#include "probe/attach/awaited_kprobe.h"
#include "probe/attach/kprobe.h"
#include "probe/kernel.h"
#include "probe/local_type.h"
#include "symbolize/symbolizer.h"

enum {
	NAMED_SKIPS = 8
};

static bool is_kernel_object(const char *path)
{
	AUTO_ELF_FILE struct elf_file *file = NULL;

	error_free(elf_file_open(path, &file));
	return !file || elf_file_is_kernel(file);
}

struct error *instruction_kernel(struct catalog *catalog, struct kernel_code **kernel)
{
	const string_list *paths = &catalog->options->objects;

	*kernel = catalog->symbolizer->kernel;
	for (; catalog->objects_read < paths->count; catalog->objects_read++) {
		const char *path = paths->items[catalog->objects_read];

		if (!catalog->target || is_kernel_object(path))
			TRY(kernel_code_add_object(*kernel, path));
	}
	vec_for_each(module, kernel_code_awaited(*kernel))
		type_store_add_module(catalog->types, (*module)->name,
				      awaited_module_of(*module)->file);
	return NULL;
}

struct error *instruction_kernel_for(struct catalog *catalog, const char *module,
				     struct kernel_code **kernel)
{
	TRY(instruction_kernel(catalog, kernel));
	if (module && *module && glob_is_literal(module))
		kernel_code_await(*kernel, module);
	return instruction_kernel(catalog, kernel);
}

/* It is only a hint, so a word that turns out to be no module is no error. */
struct error *instruction_await_modules_of(struct catalog *catalog, const char *command)
{
	AUTO_FREE char *words = xstrdup(command);
	const char *program = "";
	struct kernel_code *kernel;

	TRY(instruction_kernel(catalog, &kernel));
	for (char *rest = words, *word; (word = strsep(&rest, " \t\n'\";&|()"));) {
		if (!*word || *word == '-')
			continue;
		if (!strcmp(basename(program), "insmod"))
			error_free(kernel_code_add_object(kernel, word));
		else if (!strcmp(basename(program), "modprobe"))
			kernel_code_await(kernel, word);
		program = word;
	}
	return NULL;
}

struct error *instruction_check_limit(const struct options *options, size_t count)
{
	if (count <= options->instlimit)
		return NULL;
	return error_new("that would probe more than %" PRIu64
			 " instructions; name fewer, or raise the limit with -x instlimit=N",
			 options->instlimit);
}

const char *function_probe_obstacle(const struct code_function *function)
{
	struct code_module *module = function->module;
	const struct cfg_node *entry = function_entry_insn(function).node;
	const char *hazard =
		entry ? cfg_node_hazard(entry, module->is_live) : "not one that Dowse can decode";

	if (hazard)
		return arena_printf(&module->arena, "its first instruction is %s", hazard);
	if (module->is_live && !module->is_awaited &&
	    !kprobe_is_allowed(entry->instruction.address))
		return "the kernel marks it as notrace, or keeps kprobes out of it";
	return NULL;
}

void instruction_report_skipped(const struct selector *selector)
{
	for (size_t i = 0; i < MIN(selector->skipped.count, NAMED_SKIPS); i++) {
		const struct insn_ref *insn = &selector->skipped.items[i];

		notice("skipping %s: it is %s", insn_ref_name(insn),
		       cfg_node_hazard(insn->node, insn->function->module->is_live));
	}
	if (selector->skipped.count > NAMED_SKIPS)
		notice("skipping %zu more; `dowse disasm` marks them",
		       selector->skipped.count - NAMED_SKIPS);
}

static void destroy_shared(void *values)
{
	map_free(values);
}

/* One copy of each value for all sites. Those whose conditions are one can share a program. */
static const void *share(struct catalog *catalog, const void *value, size_t size)
{
	struct catalog_state *state = catalog_state(catalog, destroy_shared);

	state->value = state->value ?: arena_alloc(&catalog->arena, sizeof(struct map));
	state->destroy = destroy_shared;

	void **slot = map_slot(state->value, value, size);

	return *slot = *slot ?: arena_copy(&catalog->arena, value, size);
}

/* The arguments' locations at a function's entry. A 32-bit program has all on the stack. */
static const struct location *entry_arguments(struct catalog *catalog,
					      const struct code_module *module)
{
	const struct arch *arch = arch_host();
	unsigned word = module->decoder->word_size;
	struct location arguments[MAX_PROBE_ARGUMENTS] = { 0 };
	size_t in_registers = word == sizeof(void *) ? arch->argument_count : 0;
	int64_t offset = word == sizeof(void *) ? arch->stack_arguments_offset : word;

	for (size_t i = 0; i < MAX_PROBE_ARGUMENTS; i++) {
		bool on_stack = i >= in_registers;

		arguments[i] = (struct location){
			.kind = on_stack ? LOCATION_MEMORY : LOCATION_VALUE,
			.space = module->is_live ? SPACE_KERNEL : SPACE_USER,
			.offset = on_stack ? offset + (int64_t)(i - in_registers) * word : 0,
			.base = on_stack ? arch->sp : arch->arguments[i],
			.index = NO_REGISTER,
			.size = word,
		};
	}
	return share(catalog, arguments, sizeof(arguments));
}

const struct type *function_result_type(struct catalog *catalog,
					const struct code_function *function)
{
	struct code_module *module = function->module;
	const struct type *type = NULL;
	struct dwarf_scopes scopes;

	if (module->is_live)
		error_free(type_of_kernel_symbol(catalog->types, module->name,
						 function->symbol->name, &type));
	if (type && type->kind == TYPE_FUNCTION)
		return type->target;
	type = NULL;
	if (function->cfg->nodes.count && function_result_size(function) >= 0 &&
	    scopes_at(&(struct insn_ref){ function, function->cfg->nodes.items }, &scopes))
		error_free(local_d_type(catalog->types, module,
					&(struct local_variable){ .die = scopes.dies[0] }, &type));
	return type;
}

/* A kernel function's result is extended as its type says. */
static struct location result_location(struct catalog *catalog, const struct insn_ref *insn)
{
	const struct code_module *module = insn->function->module;
	const struct type *type =
		module->is_live ? function_result_type(catalog, insn->function) : NULL;
	struct location result = { LOCATION_VALUE, .base = arch_host()->return_value,
				   .index = NO_REGISTER, .size = module->decoder->word_size };

	return type && type->size ? location_of_type(result, type) : result;
}

/* Go moves a goroutine's stack, by which a pending return is known. */
bool instruction_returns_later(const struct insn_ref *insn)
{
	const struct code_module *module = insn->function->module;

	return insn->node->exit == EXIT_TAIL_CALL && !module->is_live &&
	       !elf_file_is_go(module->symbols->file);
}

static bool fires_before_return(const struct insn_ref *insn)
{
	return insn->node->exit == EXIT_TAIL_CALL && !instruction_returns_later(insn);
}

void instruction_report_early_returns(const struct selector *selector)
{
	vec_for_each(selection, &selector->selections) {
		vec_for_each(insn, &selection->insns) {
			if (selection->kind != SELECTION_RETURN || !fires_before_return(insn))
				continue;
			notice("warning: %s is a tail call, where return fires before the callee "
			       "has run%s",
			       insn_ref_name(insn),
			       insn->function->module->is_live ? "; fbt's return waits for it"
							       : "");
			return;
		}
	}
}

/* The instruction's offset, and the result. */
static const struct location *return_arguments(struct catalog *catalog, const struct insn_ref *insn)
{
	struct location arguments[] = { { LOCATION_TAG }, { LOCATION_UNKNOWN } };

	if (!fires_before_return(insn))
		arguments[1] = result_location(catalog, insn);
	return share(catalog, arguments, sizeof(arguments));
}

struct site instruction_site(struct catalog *catalog, const struct probe *probe,
			     const struct insn_ref *insn, bool is_return)
{
	const struct instruction *instruction = &insn->node->instruction;
	const struct code_module *module = insn->function->module;
	struct site site = {
		.probe = probe,
		.mechanism = module->is_live ? &kprobe_mechanism : NULL,
		.number = module->is_live ? instruction->address : 0,
		.arguments = is_return ? return_arguments(catalog, insn)
				       : entry_arguments(catalog, module),
		.argument_count = is_return ? 2 : MAX_PROBE_ARGUMENTS,
		.tag = cfg_node_offset(insn->node),
		.condition = is_return && instruction->is_conditional
				     ? share(catalog, &instruction->condition,
					     sizeof(instruction->condition))
				     : NULL,
		.insn = insn,
	};

	if (module->is_awaited)
		awaited_kprobe_site(catalog, insn, false, &site);
	return site;
}

/* The list stops at a parameter that takes more than a word, since the rest would be misplaced. */
void instruction_entry_types(struct catalog *catalog, const struct insn_ref *insn, type_list *types)
{
	const struct code_function *function = insn->function;
	const struct type *type = NULL;

	if (function->module->is_live && !insn->inlined &&
	    insn->node == function_entry_insn(function).node)
		error_free(type_of_kernel_symbol(catalog->types, function->module->name,
						 insn->node->piece->name, &type));
	if (!type || type->kind != TYPE_FUNCTION)
		return;

	struct member_list parameters = type_members(type);

	for (size_t i = 0; i < MIN(parameters.count, MAX_PROBE_ARGUMENTS) &&
			   parameters.items[i].type->size <= sizeof(void *);
	     i++)
		vec_push_in(&catalog->arena, types, kernel_word_type(parameters.items[i].type));
}

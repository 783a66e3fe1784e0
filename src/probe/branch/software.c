/*
 * The software branch recorder: a probe on each call, return and tail call of the chosen functions,
 * and on their other jumps if all branches are wanted. A probe on each entry notes where the
 * function is to return to, and so also shows the calls that come from unrecorded code.
 */
#include <inttypes.h>

#include "arch/arch.h"
#include "flow/awaited_module.h"
#include "flow/select.h"
#include "probe/attach/awaited_kprobe.h"
#include "probe/attach/kprobe.h"
#include "probe/attach/uprobe.h"
#include "probe/branch/recorder.h"
#include "probe/instruction.h"
#include "probe/kernel.h"
#include "unwind/cfi.h"

/* A probe that needs a link of its own can take a quarter of a second to remove. */
enum {
	MANY_SINGLE_PROBES = 500,
	FEW_PROBES = 2000,
	MANY_PROBES = 20000,
	MOST_PROBES = 250000,
};

struct hook_builder {
	struct catalog *catalog;
	struct branch_recorder *recorder;
	struct hook hook;
	struct user_object *object; /* NULL in the kernel */
	bool has_matched;           /* the present pattern */
	bool wants_few;             /* it fails as soon as the probes are too many for a default */
};

static uint16_t offset_of_register(const struct decoder *decoder, int number)
{
	return number == NOT_A_REGISTER
		       ? NO_OFFSET
		       : arch_register_named(register_name(decoder, number))->offset;
}

static struct branch_operand in_register(const struct decoder *decoder, int number)
{
	return (struct branch_operand){ .base = offset_of_register(decoder, number),
					.index = NO_OFFSET };
}

/* The return address has the same location at a function's entry and at its return. */
static struct branch_operand return_address(const struct decoder *decoder)
{
	bool is_pushed = decoder->return_address_size;
	struct branch_operand operand =
		in_register(decoder, is_pushed ? decoder->stack_register : decoder->link_register);

	operand.is_loaded = is_pushed;
	return operand;
}

static bool find_target_in_memory(const struct decoder *decoder, const struct cfg_node *node,
				  struct branch_operand *target)
{
	struct effective_address slot;

	if (!decoder->branch_slot ||
	    !decoder->branch_slot(node->piece->bytes + cfg_node_offset(node),
				  node->instruction.length, &slot))
		return false;
	*target = (struct branch_operand){
		.displacement = slot.displacement,
		.base = offset_of_register(decoder, slot.base),
		.index = offset_of_register(decoder, slot.index),
		.scale = slot.scale,
		.is_loaded = true,
		.is_relative = slot.is_relative,
	};
	return true;
}

static bool find_target(const struct decoder *decoder, const struct cfg_node *node,
			struct branch_operand *target)
{
	const struct instruction *instruction = &node->instruction;
	bool is_return = instruction->control == CONTROL_RETURN;

	if (is_return &&
	    (decoder->return_address_size || instruction->left.kind != OPERAND_REGISTER)) {
		*target = return_address(decoder);
	} else if (!is_return && !instruction->is_indirect) {
		*target = in_register(decoder, NOT_A_REGISTER);
		target->displacement = (int64_t)(instruction->target - instruction->address);
		target->is_relative = true;
	} else if (instruction->left.kind == OPERAND_REGISTER) {
		*target = in_register(decoder, instruction->left.reg);
	} else {
		return find_target_in_memory(decoder, node, target);
	}
	return true;
}

/* An indirect jump may be a tail call, unless its jump table is known. */
static enum branch_kind kind_to_record(const struct cfg_node *node, enum branch_filter filter)
{
	const struct instruction *instruction = &node->instruction;
	bool may_leave = node->exit || (instruction->is_indirect && !node->jumps_to.count);

	if (instruction->control == CONTROL_CALL && !instruction->is_system_call)
		return BRANCH_CALL;
	if (instruction->control == CONTROL_RETURN)
		return BRANCH_RETURN;
	if (instruction->control == CONTROL_JUMP && (may_leave || filter == BRANCHES_ALL))
		return BRANCH_JUMP;
	return BRANCH_UNKNOWN;
}

static void describe_condition(const struct insn_ref *insn, struct branch_site *site)
{
	const struct instruction *instruction = &insn->node->instruction;
	const struct condition *condition = &instruction->condition;

	site->truth = UINT64_MAX;
	if (!instruction_is_branch(instruction))
		return;
	site->truth = condition->truth;
	site->flags = condition->flags;
	site->counter = offset_of_register(insn->function->module->decoder, condition->counter);
	site->rival = offset_of_register(insn->function->module->decoder,
					 condition->has_rival ? condition->rival : NOT_A_REGISTER);
	site->sign = condition->sign;
	site->counter_mask = condition->counter_mask;
	site->counter_value = condition->counter_value;
}

static bool is_bulk(const struct hook *hook)
{
	const struct mechanism *mechanism = hook->sites.items[0].mechanism;

	return mechanism->attach_type || mechanism->cookie;
}

static struct error *check_count(const struct hook_builder *builder)
{
	size_t few = is_bulk(&builder->hook) ? FEW_PROBES : MANY_SINGLE_PROBES;

	if (builder->wants_few && builder->recorder->places > few)
		return error_new(
			"%s would need more than %zu probes, which can slow it down "
			"greatly; choose its functions with --in 'GLOB', or all with --in '*'",
			builder->object->name, few);
	if (builder->recorder->places > MOST_PROBES)
		return error_new("recording would take more than %d probes; name fewer functions "
				 "with --in or -x branchin",
				 MOST_PROBES);
	return NULL;
}

static struct error *add_site(struct hook_builder *builder, const struct insn_ref *insn,
			      const struct branch_site *description)
{
	struct catalog *catalog = builder->catalog;
	const struct cfg_node *node = insn->node;
	struct probe_name name = { "branches", insn->function->module->name, node->piece->name,
				   arena_printf(&catalog->arena, "0x%" PRIx64,
						cfg_node_offset(node)) };
	struct site site = { ARENA_NEW(&catalog->arena, struct probe, name), &kprobe_mechanism,
			     .number = node->instruction.address };

	if (insn->function->module->is_awaited)
		awaited_kprobe_site(catalog, insn, false, &site);
	/* Sites that are only counted name no process, so that they use up none of its family's. */
	if (builder->object)
		TRY(uprobe_site(catalog, builder->object, site.number, 0,
				builder->wants_few ? 0 : catalog->target, &site));
	vec_push_in(&catalog->arena, &builder->hook.sites, site);
	vec_push_in(&catalog->arena, &builder->hook.table, *description);
	builder->recorder->places++;
	return check_count(builder);
}

static bool has_caller(const struct hook_builder *builder, const struct code_function *function)
{
	GElf_Ehdr header;

	return !builder->object || !gelf_getehdr(builder->object->file->elf, &header) ||
	       header.e_entry != function->symbol->address;
}

/*
 * Only distances within a section survive loading. An import's address is known already, and a call
 * into another section is left to the probe at its callee's entry.
 */
static bool place_awaited(const struct hook_builder *builder, const struct insn_ref *insn,
			  struct branch_site *site)
{
	const struct elf_file *file = awaited_module_of(insn->function->module)->file;
	const struct instruction *instruction = &insn->node->instruction;
	const struct elf_section *section = elf_file_section_at(file, instruction->target);
	const struct kernel_symbol *import = NULL;

	site->address = 0;
	site->pc_excess = arch_host()->kprobe_pc_excess;
	if (!site->target.is_relative ||
	    (section && section == elf_file_section_at(file, instruction->address)))
		return true;
	if (!section && !instruction->is_indirect && insn->node->target_name)
		error_free(kallsyms_find(kernel_symbols(builder->catalog), NULL,
					 insn->node->target_name, &import));
	site->target.is_relative = false;
	site->target.displacement = import ? (int64_t)import->address : 0;
	site->kind = import ? site->kind : BRANCH_UNKNOWN;
	return site->kind || site->is_entry;
}

static struct error *add_node(struct hook_builder *builder, const struct insn_ref *insn)
{
	const struct code_function *function = insn->function;
	const struct decoder *decoder = function->module->decoder;
	const struct cfg_node *node = insn->node;
	struct branch_site site = {
		.address = node->instruction.address,
		.return_address = return_address(decoder),
		.function = builder->recorder->functions,
		.kind = kind_to_record(node, builder->catalog->options->branchfilter),
		.word_size = decoder->word_size,
		.is_entry =
			node == function_entry_insn(function).node && has_caller(builder, function),
		.is_jumped_to = node->is_jumped_to,
		.entry_offset = cfg_node_offset(node),
	};

	if (!site.kind && !site.is_entry)
		return NULL;
	if (cfg_node_hazard(node, !builder->object) ||
	    (site.kind && !find_target(decoder, node, &site.target))) {
		builder->recorder->skipped++;
		return NULL;
	}
	if (function->module->is_awaited && !place_awaited(builder, insn, &site))
		return NULL;
	describe_condition(insn, &site);
	return add_site(builder, insn, &site);
}

/* False if it is recorded already: a stripped .cold part is also met as if it were a function. */
static bool claim_piece(struct hook_builder *builder, struct code_module *module,
			const struct code_piece *piece)
{
	const uint64_t key[] = { (uintptr_t)module, piece->address };
	void **seen = map_slot(&builder->recorder->recorded, key, sizeof(key));
	bool is_new = !*seen;

	*seen = module;
	return is_new;
}

static struct error *add_function(struct hook_builder *builder, struct code_module *module,
				  const struct symbol *symbol)
{
	const struct code_function *function = NULL;

	/* Among many symbols, some are not code. */
	error_free(code_module_function(module, symbol, &function));
	if (!function || !function->cfg->nodes.count)
		return NULL;
	builder->has_matched = true;

	if (!claim_piece(builder, module, function->cfg->pieces.items))
		return NULL;
	builder->recorder->functions++;
	vec_for_each(piece, &function->cfg->pieces) {
		if (piece != function->cfg->pieces.items && !claim_piece(builder, module, piece))
			continue;
		vec_for_each(node, &function->cfg->nodes) {
			if (node->piece == piece)
				TRY(add_node(builder, &(struct insn_ref){ function, node }));
		}
	}
	return NULL;
}

static struct error *add_functions(struct hook_builder *builder, struct code_module *module,
				   const char *pattern)
{
	symbol_list symbols = { 0 };

	code_module_find(module, pattern, &symbols);
	vec_for_each(symbol, &symbols)
		TRY(add_function(builder, module, *symbol));
	return NULL;
}

/* A stripped file still has call-frame information, which says where its functions are. */
static struct error *add_stripped_functions(struct hook_builder *builder,
					    struct code_module *module)
{
	struct elf_file *file = builder->object->file;
	const struct cfi *cfi = code_module_cfi(module);

	/* From the end, since linkers put a .cold part before the function that it belongs to. */
	for (size_t i = cfi->fdes.count; i--;) {
		const struct cfi_fde *fde = &cfi->fdes.items[i];
		const struct elf_section *section = elf_file_section_at(file, fde->start);

		if (!section || strcmp(section->name, ".text") || fde->cie->is_signal_frame ||
		    fde->end <= fde->start || symbol_at(module->symbols, fde->start))
			continue;
		TRY(add_function(builder, module,
				 ARENA_NEW(&module->arena, struct symbol,
					   arena_printf(&module->arena, "0x%" PRIx64, fde->start),
					   fde->start, fde->end - fde->start,
					   .kind = SYMBOL_FUNCTION)));
	}
	return NULL;
}

static struct error *search_kernel(struct hook_builder *builder, const char *module,
				   const char *functions)
{
	struct kernel_code *kernel;
	const code_module_list *modules;

	TRY(kprobes_available());
	TRY(instruction_kernel_for(builder->catalog, module, &kernel));
	TRY(kernel_code_modules(kernel, &modules));
	vec_for_each(code_module, modules) {
		if (glob_matches(module, (*code_module)->name))
			TRY(add_functions(builder, *code_module, functions));
	}
	return NULL;
}

static struct error *add_object(struct hook_builder *builder, struct user_object *object,
				const char *functions)
{
	struct code_module *module;

	builder->object = object;
	TRY(user_object_code_module(object, &module));
	TRY(add_functions(builder, module, functions));
	if (!module->symbols->complete && !strcmp(functions, "*"))
		TRY(add_stripped_functions(builder, module));
	return NULL;
}

/* Counts the program's probes apart from the real recorder, and only until they are too many. */
static const char *reason_to_omit(struct catalog *catalog, struct user_object *program)
{
	struct branch_recorder scratch = { 0 };
	struct error *error = add_object(
		&(struct hook_builder){ catalog, &scratch, .wants_few = true }, program, "*");
	const char *reason = error ? arena_printf(&catalog->arena, "no branches are recorded: %s",
						  error->message)
				   : NULL;

	error_free(error);
	map_free(&scratch.recorded);
	return reason;
}

/* The question comes up again whenever a process loads code. Each program is judged once. */
static bool omits_program(struct hook_builder *builder, struct user_object *program)
{
	struct branch_recorder *recorder = builder->recorder;
	void **verdict = map_slot(&recorder->recorded, &program, sizeof(void *));

	if (!*verdict) {
		const char *reason = reason_to_omit(builder->catalog, program);

		if (reason && !builder->catalog->options->quiet)
			notice("%s", reason);
		recorder->omission = reason ?: recorder->omission;
		*verdict = (void *)(reason ?: "");
	}
	return *(const char *)*verdict;
}

static struct error *search_process(struct hook_builder *builder, const char *module,
				    const char *functions)
{
	struct catalog *catalog = builder->catalog;
	user_object_list objects = { 0 };

	TRY(user_objects_of_process(catalog, catalog->target, module, &objects));
	if (!glob_is_literal(module) || !objects.count)
		user_objects_expect_more(catalog, catalog->target);
	vec_for_each(object, &objects) {
		if (!builder->recorder->is_optional || !omits_program(builder, *object))
			TRY(add_object(builder, *object, functions));
	}
	return NULL;
}

/* A name of C++ has colons too, but always two together. */
static char *find_separator(char *pattern)
{
	char *colon = strchr(pattern, ':');

	return colon && colon[1] != ':' ? colon : NULL;
}

/* MODULE:FUNCTIONS, or FUNCTIONS alone for those of the program or of any part of the kernel. */
static struct error *search(struct hook_builder *builder, const char *pattern)
{
	bool in_kernel = builder->recorder->in_kernel;
	AUTO_FREE char *copy = xstrdup(pattern);
	char *separator = find_separator(copy);
	const char *module = separator ? copy : in_kernel ? "" : "a.out";

	if (separator)
		*separator = '\0';
	builder->has_matched = false;
	TRY((in_kernel ? search_kernel : search_process)(builder, module,
							 separator ? separator + 1 : copy));
	if (builder->has_matched || (builder->catalog->options->zdefs && !in_kernel))
		return NULL;
	return error_new("no function %s matches '%s'; %s",
			 in_kernel ? "of the kernel" : "in the process", pattern,
			 in_kernel ? "a module must be loaded first"
				   : "-Z waits for a library that is loaded later");
}

static struct error *search_all(struct hook_builder *builder)
{
	const string_list *patterns = &builder->catalog->options->branchin;
	const char *lack = builder->recorder->no_hardware;

	vec_for_each(pattern, patterns)
		TRY(search(builder, *pattern));
	if (patterns->count)
		return NULL;
	if (!builder->recorder->in_kernel)
		return search_process(builder, "a.out", "*");
	return error_usage(
		"%s%sname the kernel's functions to record, with --in or -x branchin='MODULE:GLOB'",
		lack ?: "", lack ? "; " : "");
}

static void warn_if_many(const struct hook *hook)
{
	if (hook->sites.count > (is_bulk(hook) ? MANY_PROBES : MANY_SINGLE_PROBES))
		notice("warning: about to probe %zu places, which %s; --in or -x "
		       "branchin names fewer",
		       hook->sites.count,
		       is_bulk(hook) ? "will slow the program down greatly"
				     : "this kernel may take minutes to remove again");
}

struct error *software_hooks(struct catalog *catalog, hook_list *hooks)
{
	struct hook_builder builder = { catalog, recorder_of(catalog) };

	if (builder.recorder->is_deferred)
		return NULL;
	builder.hook.program =
		builder.recorder->in_kernel ? "branch_in_kernel" : "branch_in_process";
	TRY(search_all(&builder));
	if (builder.hook.sites.count) {
		warn_if_many(&builder.hook);
		vec_push_in(&catalog->arena, hooks, builder.hook);
	}
	return NULL;
}

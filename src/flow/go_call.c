#include "flow/go_call.h"

#include <fnmatch.h>

enum {
	LONGEST_STACK_CHECK = 16, /* instructions */
	LONGEST_SPILL = 64,
};

static bool matches_any(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, 0))
		patterns++;
	return *patterns;
}

/* Methods and generic functions, whose names would read as globs, have no such twin. */
static bool has_twin(const struct code_function *function)
{
	symbol_list found = { 0 };

	if (!strpbrk(function->symbol->name, "*["))
		code_module_find(function->module, function->symbol->name, &found);
	return found.count > 1;
}

/* Without symbols, nothing says which of a function and its wrapper is the one for ABI0. */
static enum go_convention stripped_convention(const struct code_function *function,
					      const struct go_call *call)
{
	/* Only these packages may write assembly for ABIInternal. */
	static const char *const runtime[] = { "runtime[./]*", "internal/*", "reflect.*",
					       "syscall.*", NULL };
	/* cgo has some of its functions compiled for ABI0. */
	static const char *const cgo[] = { "*._Cfunc_*", "*._C2func_*", "*._Cmacro_*", "*._cgo_*",
					   NULL };
	const char *name = function->symbol->name;

	if (call->function.is_assembly)
		return matches_any(name, runtime) ? GO_IN_DOUBT : GO_STACK;
	if (call->function.id == elf_file_go_runtime(call->file)->wrapper_id && has_twin(function))
		return GO_IN_DOUBT;
	return strstr(name, "._") && matches_any(name, cgo) ? GO_IN_DOUBT : GO_REGISTERS;
}

static enum go_convention convention_of(const struct code_function *function, struct go_call *call)
{
	const struct go_runtime *runtime = elf_file_go_runtime(call->file);
	const char *name = function->symbol->name;

	/* Each function that Go can call has its package in its name. */
	if (!memchr(name, '.', stem_length(name)))
		return GO_NONE;
	if (!runtime->is_known)
		return GO_IN_DOUBT;
	if (!go_function_at(call->file, function->symbol->address, &call->function) ||
	    call->function.is_foreign)
		return GO_NONE;
	if (!runtime->wrapper_id || !fnmatch("*.abi0", name, 0))
		return GO_STACK;
	if (!call->abi)
		return GO_IN_DOUBT;
	return function->module->symbols->complete ? GO_REGISTERS
						   : stripped_convention(function, call);
}

struct go_call go_call_of(const struct code_function *function)
{
	struct go_call call = { .file = function->module->symbols->file };

	if (function->module->is_kernel || !call.file || !elf_file_is_go(call.file))
		return call;
	call.abi = go_abi_for(call.file->machine);
	call.convention = convention_of(function, &call);
	return call;
}

static bool leads_to_morestack(const struct cfg_node *node)
{
	for (int i = 0; node && node->instruction.control == CONTROL_NEXT && i < LONGEST_SPILL; i++)
		node = node->next;
	return node && node->instruction.control == CONTROL_CALL && node->target_name &&
	       !fnmatch("runtime.morestack*", node->target_name, 0);
}

/*
 * A function whose stack is too small, or whose goroutine is to be preempted, branches to a call of
 * runtime.morestack and then starts again. One with a huge frame has two such branches.
 */
const struct cfg_node *go_after_stack_check(const struct cfg *cfg)
{
	const struct cfg_node *node = cfg->nodes.items, *after = NULL;

	for (int i = 0; node && !node->stack_offset && i < LONGEST_STACK_CHECK; i++) {
		if (node->jumps_to.count == 1 && leads_to_morestack(node->jumps_to.items[0]))
			after = node->next;
		else if (node->instruction.control != CONTROL_NEXT)
			break;
		node = node->next;
	}
	return after;
}

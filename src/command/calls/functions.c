/* What is known of each function that appears in a tree. */
#include "command/calls/calls.h"

static void describe_result(struct called_function *function, const struct type *type)
{
	bool is_known = type && (type->kind == TYPE_VOID ||
				 (type_is_scalar(type) && type->size <= sizeof(uint64_t)));

	function->result_size = is_known ? (int)type->size : UNKNOWN_RESULT;
	function->is_unsigned = is_known && !type->is_signed;
}

struct called_function *function_of_code(struct calls_trace *trace,
					 const struct code_function *code)
{
	void **slot = map_slot(&trace->functions, (const void *)&code, sizeof(void *));

	if (*slot)
		return *slot;

	AUTO_FREE char *plain = demangle(code->symbol->name, false);
	struct called_function *function = *slot =
		ARENA_NEW(&trace->arena, struct called_function, code->module->name,
			  arena_strdup(&trace->arena, plain ?: code->symbol->name), code);

	describe_result(function, function_result_type(trace->inspection.session.catalog, code));
	return function;
}

struct called_function *function_named(struct calls_trace *trace, const char *module,
				       const char *name)
{
	/* It is longer than a pointer, so it equals no key of a function with code. */
	AUTO_FREE char *key = xasprintf("function %s`%s", module, name);
	struct called_function *function = map_get_string(&trace->functions, key);
	const struct type *type = NULL;

	if (function)
		return function;
	function =
		ARENA_NEW(&trace->arena, struct called_function,
			  arena_strdup(&trace->arena, module), arena_strdup(&trace->arena, name));
	if (trace->inspection.inspected.kernel && *module)
		error_free(type_of_kernel_symbol(trace->inspection.session.catalog->types, module,
						 name, &type));
	describe_result(function, type && type->kind == TYPE_FUNCTION ? type->target : NULL);
	map_put_string(&trace->functions, key, function);
	return function;
}

bool function_makes_calls(const struct called_function *function)
{
	if (!function->code)
		return true;
	vec_for_each(node, &function->code->cfg->nodes) {
		if (cfg_node_calls(node))
			return true;
	}
	return false;
}

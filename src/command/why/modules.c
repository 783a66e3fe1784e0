/*
 * A module that fails as it starts. Its init may be gone before anything could narrow in on it, and
 * a driver that has loaded cannot be loaded again. So its likely functions are watched at once.
 */
#include "command/why/plan.h"

static void request_matching(struct why_plan *plan, struct code_module *module, const char *glob)
{
	symbol_list symbols = { 0 };

	code_module_find(module, glob, &symbols);
	vec_for_each(symbol, &symbols) {
		const struct code_function *function = NULL;

		error_free(code_module_function(module, *symbol, &function));
		if (function && function_result_size(function))
			plan_anticipate(plan, function);
	}
}

void plan_add_awaited_modules(struct why_plan *plan)
{
	vec_for_each(module, kernel_code_awaited(plan->inspected->kernel)) {
		request_matching(plan, *module, "init_module");
		request_matching(plan, *module, "*probe");
	}
}

#include "command/inspect/endings.h"

enum {
	MAX_TAIL_CALLEES = 16
};

struct ending_finder {
	struct arena *arena;
	struct inspected_program *inspected;
	const struct code_function *function;
	call_ending_list *endings;
};

static bool has_hazard(const struct insn_ref *insn)
{
	const char *hazard = cfg_node_hazard(insn->node, insn->function->module->is_live);

	if (hazard)
		notice("skipping %s: it is %s", insn_ref_name(insn), hazard);
	return hazard;
}

static void add_ending(struct ending_finder *finder, struct call_ending ending)
{
	if (ending.kind == ENDING_RETURNED || !has_hazard(&ending.insn))
		vec_push_in(finder->arena, finder->endings, ending);
}

/* A kretprobe can miss calls, so it is only for tail calls and returns that cannot be probed. */
static void find_kernel_endings(struct ending_finder *finder)
{
	const struct code_function *function = finder->function;
	bool needs_return_probe = false;

	vec_for_each(node, &function->cfg->nodes) {
		if (node->exit == EXIT_RETURN && !cfg_node_hazard(node, true))
			add_ending(finder,
				   (struct call_ending){ { function, node }, ENDING_RETURN });
		else
			needs_return_probe |= node->exit && node->is_reached;
	}
	if (needs_return_probe)
		add_ending(finder, (struct call_ending){ { function, function->cfg->nodes.items },
							 ENDING_RETURNED });
}

static bool is_listed(const function_list *functions, const struct code_function *function)
{
	vec_for_each(known, functions) {
		if (*known == function)
			return true;
	}
	return false;
}

/* A uretprobe would harm the process, so follow tail calls and probe their targets' returns. */
static void find_user_endings(struct ending_finder *finder)
{
	function_list chain = { 0 };

	vec_push_in(finder->arena, &chain, finder->function);
	for (size_t i = 0; i < chain.count; i++) {
		vec_for_each(node, &chain.items[i]->cfg->nodes) {
			struct insn_ref insn = { chain.items[i], node };
			const struct code_function *next =
				node->exit == EXIT_TAIL_CALL
					? inspected_program_callee(finder->inspected, &insn)
					: NULL;

			if (next && !is_listed(&chain, next) && chain.count < MAX_TAIL_CALLEES)
				vec_push_in(finder->arena, &chain, next);
			if (node->exit && !(next && is_listed(&chain, next)))
				add_ending(finder,
					   (struct call_ending){ insn, node->exit == EXIT_RETURN
									       ? ENDING_RETURN
									       : ENDING_UNSEEN });
		}
	}
}

void find_endings(struct arena *arena, struct inspected_program *inspected,
		  const struct code_function *function, call_ending_list *endings)
{
	struct ending_finder finder = { arena, inspected, function, endings };

	if (function->module->is_live)
		find_kernel_endings(&finder);
	else
		find_user_endings(&finder);
}

const struct probe *probing_ending(struct probing *probing, const struct call_ending *ending)
{
	const struct probe *probe =
		probing_probe(probing, &ending->insn, ending->kind == ENDING_RETURNED);
	struct location_expr result = { 0 };

	location_expr_push(&result, TERM_REGISTER,
			   ending->insn.function->module->decoder->result_register);
	insn_probe_define(probing->catalog, probe, "dowse_result", &result);
	return probe;
}

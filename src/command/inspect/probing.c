#include "command/inspect/probing.h"

void probing_free(struct probing *probing)
{
	text_free(&probing->script);
	map_free(&probing->probes);
}

const struct probe *probing_probe(struct probing *probing, const struct insn_ref *insn,
				  bool returned)
{
	uintptr_t key[] = { (uintptr_t)insn->node, returned };
	void **slot = map_slot(&probing->probes, key, sizeof(key));
	const struct decoder *decoder = insn->function->module->decoder;
	struct location_expr frame = { 0 };

	if (*slot)
		return *slot;

	const struct probe *probe = insn_probe_add(probing->catalog, insn, returned, probing->pid);

	if (location_expr_push_entry_stack(&frame, decoder, insn->node)) {
		location_expr_apply(&frame, OPERATION_SUBTRACT,
				    returned ? decoder->return_address_size : 0);
		insn_probe_define(probing->catalog, probe, "dowse_frame", &frame);
	}
	*slot = (void *)probe;
	return probe;
}

static bool knows_frame(const struct code_function *function, const struct cfg_node *node)
{
	return location_expr_push_entry_stack(&(struct location_expr){ 0 },
					      function->module->decoder, node);
}

const char *probing_frame(struct probing *probing, const struct insn_ref *insn, size_t number)
{
	return knows_frame(insn->function, insn->node)
		       ? "dowse_frame"
		       : arena_printf(&probing->catalog->arena, "self->last[%zu]", number);
}

void probing_entry(struct probing *probing, const struct code_function *function, size_t number)
{
	vec_for_each(node, &function->cfg->nodes) {
		if (!cfg_node_is_filler(node) && !knows_frame(function, node)) {
			text_printf(&probing->script, "self->last[%zu] = dowse_frame; ", number);
			return;
		}
	}
}

void probing_describe(struct probing *probing, const struct probe *probe)
{
	text_printf(&probing->script, "%s:::%s ", probe->name.provider, probe->name.name);
}

bool probing_was_refused(const struct probing *probing, const struct cfg_node *node)
{
	uintptr_t key[] = { (uintptr_t)node, false }, returned[] = { (uintptr_t)node, true };
	const struct probe *probe =
		map_get(&probing->probes, key, sizeof(key))
			?: map_get(&probing->probes, returned, sizeof(returned));

	return probe && insn_probe_was_refused(probe);
}

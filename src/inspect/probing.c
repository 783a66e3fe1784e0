#include "inspect/probing.h"

void probing_free(struct probing *probing)
{
	text_free(&probing->script);
	map_free(&probing->probes);
}

const struct probe *probing_probe(struct probing *probing, const struct spot *spot, bool returned)
{
	uintptr_t key[] = { (uintptr_t)spot->point, returned };
	void **slot = map_slot(&probing->probes, key, sizeof(key));
	const struct decoder *decoder = spot->function->image->decoder;
	struct formula frame = { 0 };

	if (*slot)
		return *slot;

	const struct probe *probe = spot_probe_add(probing->catalog, spot, returned, probing->pid);

	if (formula_push_entry_stack(&frame, decoder, spot->point)) {
		formula_apply(&frame, OPERATION_SUBTRACT,
			      returned ? decoder->return_address_size : 0);
		spot_probe_define(probing->catalog, probe, "dowse_frame", &frame);
	}
	*slot = (void *)probe;
	return probe;
}

static bool knows_frame(const struct code_function *function, const struct point *point)
{
	return formula_push_entry_stack(&(struct formula){ 0 }, function->image->decoder, point);
}

const char *probing_frame(struct probing *probing, const struct spot *spot, size_t number)
{
	return knows_frame(spot->function, spot->point)
		       ? "dowse_frame"
		       : arena_printf(&probing->catalog->arena, "self->last%zu", number);
}

void probing_entry(struct probing *probing, const struct code_function *function, size_t number)
{
	vec_for_each(point, &function->code->points) {
		if (!point_is_filler(point) && !knows_frame(function, point)) {
			text_printf(&probing->script, "self->last%zu = dowse_frame; ", number);
			return;
		}
	}
}

void probing_describe(struct probing *probing, const struct probe *probe)
{
	text_printf(&probing->script, "%s:::%s ", probe->name.provider, probe->name.name);
}

bool probing_was_refused(const struct probing *probing, const struct point *point)
{
	uintptr_t key[] = { (uintptr_t)point, false };
	const struct probe *probe = map_get(&probing->probes, key, sizeof(key));

	return probe && spot_probe_was_refused(probe);
}

/* Reading what a probe on an instruction knows by name. */
#include "compile/lower/lower.h"
#include "probe/named.h"

static struct ir_value load(struct lowering *lowering, const struct recipe *recipe,
			    struct ir_value address, unsigned size)
{
	struct ir_value copy = local(lowering, WORD);

	read_foreign(lowering, copy, size, address, recipe->space);
	return ir_load(lowering->ir, copy, size);
}

struct ir_value lower_named(struct lowering *lowering, const char *name)
{
	const struct recipe *recipe =
		site_recipe(lowering->image->catalog, lowering->prog->sites.items[0], name);
	struct ir_value stack[MAX_RECIPE_STEPS] = { 0 }, *top = stack;

	if (!recipe) {
		fault(lowering, constant(FAULT_OPTIMISED_OUT), constant(0));
		return constant(0);
	}
	for (const struct recipe_step *step = recipe->steps; step < recipe->steps + recipe->count;
	     step++) {
		if (step->kind == STEP_CONSTANT) {
			*++top = constant(step->value);
		} else if (step->kind == STEP_REGISTER) {
			*++top = ir_load(lowering->ir, displaced(context(lowering), step->value),
					 WORD);
		} else if (step->kind == STEP_LOAD) {
			*top = load(lowering, recipe, *top, step->value);
		} else if (step->kind == STEP_ORDER) {
			top--;
			*top = lower_order(lowering, top[0], top[1]);
		} else {
			top--;
			*top = ir_alu(lowering->ir, step->value, top[0], top[1]);
		}
	}
	return *top;
}

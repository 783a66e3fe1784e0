/* Reading what a probe on an instruction knows by name. */
#include "compile/lower/lower.h"
#include "flow/scope.h"
#include "probe/named.h"

static struct ir_value load(struct lowering *lowering, const struct site *site,
			    struct ir_value address, unsigned size)
{
	struct ir_value copy = local(lowering, WORD);

	read_foreign(lowering, copy, size, address,
		     site->insn->function->module->is_live ? SPACE_KERNEL : SPACE_USER);
	return ir_load(lowering->ir, copy, size);
}

static struct ir_value operate(struct lowering *lowering, enum operation operation,
			       struct ir_value left, struct ir_value right)
{
	static const uint8_t codes[] = {
		[OPERATION_ADD] = BPF_ADD,
		[OPERATION_SUBTRACT] = BPF_SUB,
		[OPERATION_MULTIPLY] = BPF_MUL,
		[OPERATION_AND] = BPF_AND,
		[OPERATION_OR] = BPF_OR,
		[OPERATION_XOR] = BPF_XOR,
		[OPERATION_SHIFT_LEFT] = BPF_LSH,
		[OPERATION_SHIFT_RIGHT] = BPF_RSH,
		[OPERATION_SHIFT_SIGNED] = BPF_ARSH,
	};

	return operation == OPERATION_COMPARE ? lower_order(lowering, left, right)
					      : ir_alu(lowering->ir, codes[operation], left, right);
}

struct ir_value lower_named(struct lowering *lowering, const char *name)
{
	const struct site *site = lowering->prog->sites.items[0];
	const struct location_expr *expr = site_location(lowering->image->catalog, site, name);
	struct ir_value stack[MAX_TERMS + 1] = { 0 }, *top = stack;

	if (!expr) {
		fault(lowering, constant(FAULT_OPTIMISED_OUT), constant(0));
		return constant(0);
	}
	for (const struct term *term = expr->terms; term < expr->terms + expr->count; term++) {
		if (term->kind == TERM_CONSTANT) {
			*++top = constant(term->value);
		} else if (term->kind == TERM_SAVED_REGISTER) {
			*++top = ir_load(lowering->ir, displaced(context(lowering), term->value),
					 WORD);
		} else if (term->kind == TERM_LOAD) {
			*top = load(lowering, site, *top, term->value);
		} else {
			top--;
			*top = operate(lowering, term->value, top[0], top[1]);
		}
	}
	return *top;
}

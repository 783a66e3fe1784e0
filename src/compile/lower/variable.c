/* Variables, in each kind of storage that storage.c chooses from. */
#include "compile/lower/lower.h"

enum {
	TASK_SIZE_SHIFT = 10 /* every struct task_struct is larger than this power of two */
};

static const struct variable_storage *storage_of(const struct lowering *lowering,
						 const struct variable *variable)
{
	return &lowering->image->variables[variable->index];
}

static struct ir_value thread_start_time(struct lowering *lowering)
{
	uint64_t offset = 0;
	struct error *error = find_kernel_field(lowering->image, "task_struct.start_time", &offset);

	if (error)
		lowering_fail(lowering, "%s", error->message);
	error_free(error);
	return ir_load(lowering->ir, displaced(current_task(lowering), offset), WORD);
}

/*
 * A dead thread's values stay in the map, and its ID and its task's address are soon used again. So
 * the address tells living threads apart, and the start time those that have had that address.
 */
static uint32_t lead_key(struct lowering *lowering, const struct variable *variable,
			 struct ir_value key)
{
	struct ir_function *ir = lowering->ir;

	if (variable->scope != SCOPE_THREAD) {
		ir_store(ir, key, WORD, constant(variable->index));
		return WORD;
	}

	struct ir_value task = ir_alu(ir, BPF_RSH, ir_helper(ir, BPF_FUNC_get_current_task),
				      constant(TASK_SIZE_SHIFT));

	ir_store(ir, key, WORD,
		 ir_alu(ir, BPF_OR, ir_alu(ir, BPF_LSH, task, constant(32)),
			constant(variable->index)));
	ir_store(ir, displaced(key, WORD), WORD, thread_start_time(lowering));
	return 2 * WORD;
}

static struct ir_value build_key(struct lowering *lowering, const struct expr *expr)
{
	const struct variable_storage *storage = storage_of(lowering, expr->variable);
	size_t count = expr->operands.count;
	uint32_t size = lowering->image->maps.items[storage->map].key_size;
	struct ir_value key = local_for_fields(lowering, storage->keys, count, size);
	uint32_t used = lead_key(lowering, expr->variable, key);

	lower_fields(lowering, storage->keys, &expr->operands, key, true);
	if (count)
		used = storage->keys[count - 1].offset +
		       align_up(storage->keys[count - 1].size, WORD);
	zero_bytes(lowering, displaced(key, used), size - used);
	return key;
}

struct lvalue variable_lvalue(struct lowering *lowering, const struct expr *expr)
{
	const struct variable *variable = expr->variable;
	const struct variable_storage *storage = storage_of(lowering, variable);
	struct lvalue lvalue = { LVALUE_DIRECT, variable->type, .offset = constant(0),
				 .extent = variable->type->size, .variable = variable };

	if (storage->kind == STORED_IN_MEMORY)
		lvalue.base = memory_at(storage->offset);
	else if (storage->kind == STORED_IN_FIRING)
		lvalue.base = lowering->variables[variable->index];
	else
		lvalue.kind = LVALUE_DYNAMIC;
	if (storage->kind == STORED_IN_HASH)
		lvalue.base = build_key(lowering, expr);
	return lvalue;
}

static struct ir_value task_storage(struct lowering *lowering, uint64_t flags)
{
	return ir_helper(lowering->ir, BPF_FUNC_task_storage_get, { VALUE_MAP, MAP_THREADS },
			 current_task(lowering), constant(0), constant(flags));
}

static struct ir_value bytes_within(struct lowering *lowering, const struct lvalue *lvalue,
				    struct ir_value entry, label absent)
{
	struct ir_function *ir = lowering->ir;

	ir_branch(ir, BPF_JEQ, ir_tracked(ir, entry), constant(0), absent);
	return ir_index(ir, displaced(entry, storage_of(lowering, lvalue->variable)->offset),
			lvalue->offset, lvalue->extent - size_of_lvalue(lvalue));
}

struct ir_value find_dynamic(struct lowering *lowering, const struct lvalue *lvalue, label absent)
{
	const struct variable_storage *storage = storage_of(lowering, lvalue->variable);
	struct ir_value map = { VALUE_MAP, storage->map };

	if (storage->kind == STORED_IN_TASK)
		return bytes_within(lowering, lvalue, task_storage(lowering, 0), absent);
	return bytes_within(lowering, lvalue,
			    ir_helper(lowering->ir, BPF_FUNC_map_lookup_elem, map, lvalue->base),
			    absent);
}

struct ir_value create_dynamic(struct lowering *lowering, const struct lvalue *lvalue, label absent)
{
	struct ir_function *ir = lowering->ir;
	const struct variable_storage *storage = storage_of(lowering, lvalue->variable);
	struct ir_value map = { VALUE_MAP, storage->map };
	label dropped = ir_label(ir), created = ir_label(ir);
	struct ir_value entry = storage->kind == STORED_IN_TASK
					? task_storage(lowering, BPF_LOCAL_STORAGE_GET_F_CREATE)
					: ir_call(ir, "variable_create", map, lvalue->base);
	struct ir_value bytes = bytes_within(lowering, lvalue, entry, dropped);

	ir_jump(ir, created);
	ir_place(ir, dropped);
	ir_call(ir, "variable_dropped");
	ir_jump(ir, absent);
	ir_place(ir, created);
	return bytes;
}

void delete_dynamic(struct lowering *lowering, const struct lvalue *lvalue)
{
	struct ir_function *ir = lowering->ir;
	const struct variable_storage *storage = storage_of(lowering, lvalue->variable);
	label absent = ir_label(ir);

	if (storage->kind == STORED_IN_TASK)
		ir_store(ir, find_dynamic(lowering, lvalue, absent), WORD, constant(0));
	else
		ir_helper(ir, BPF_FUNC_map_delete_elem, { VALUE_MAP, storage->map }, lvalue->base);
	ir_place(ir, absent);
}

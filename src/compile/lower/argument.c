/* Reading a probe's arguments from where its site says that they are. */
#include "arch/arch.h"
#include "arch/condition.h"
#include "compile/lower/lower.h"

/* The verifier knows these two pointers' types, so plain loads can follow them. */
struct ir_value current_task(struct lowering *lowering)
{
	return ir_tracked(lowering->ir, ir_helper(lowering->ir, BPF_FUNC_get_current_task_btf));
}

struct ir_value user_registers(struct lowering *lowering)
{
	return ir_tracked(lowering->ir,
			  ir_helper(lowering->ir, BPF_FUNC_task_pt_regs, current_task(lowering)));
}

struct ir_value in_compat_syscall(struct lowering *lowering)
{
	const struct arch *arch = arch_host();
	struct ir_value flags = ir_load(
		lowering->ir, displaced(current_task(lowering), arch->compat_flag_offset), 4);

	return ir_alu(lowering->ir, BPF_AND, flags, constant(arch->compat_flag));
}

static struct ir_value from_context(struct lowering *lowering, int64_t offset)
{
	struct ir_value word = displaced(context(lowering), offset);

	if (lowering->prog->mechanism->program_type != BPF_PROG_TYPE_TRACING)
		return ir_load(lowering->ir, word, WORD);

	/* A plain load would give a BTF pointer, on which the verifier allows no arithmetic. */
	struct ir_value copy = local(lowering, WORD);

	ir_helper(lowering->ir, BPF_FUNC_probe_read_kernel, copy, constant(WORD), word);
	return ir_load(lowering->ir, copy, WORD);
}

static struct ir_value syscall_argument(struct lowering *lowering, size_t index)
{
	const struct arch *arch = arch_host();
	struct ir_function *ir = lowering->ir;
	struct ir_value registers = user_registers(lowering), compat = in_compat_syscall(lowering);
	struct ir_value value = ir_variable(ir);
	label done = ir_label(ir);

	ir_move(ir, value, ir_load(ir, displaced(registers, arch->native.arguments[index]), WORD));
	ir_branch(ir, BPF_JEQ, compat, constant(0), done);

	struct ir_value narrow =
		ir_load(ir, displaced(registers, arch->compat.arguments[index]), WORD);

	ir_move(ir, value, ir_extend(ir, narrow, arch->compat.word_size, false));
	ir_place(ir, done);
	return value;
}

static struct ir_value sampled_pc(struct lowering *lowering, bool in_kernel)
{
	const struct arch *arch = arch_host();
	struct ir_function *ir = lowering->ir;
	struct ir_value mode = ir_alu(ir, BPF_LSH, from_context(lowering, arch->mode_register),
				      constant(63 - arch->mode_bit));
	struct ir_value mask = ir_alu(ir, BPF_XOR, ir_alu(ir, BPF_ARSH, mode, constant(63)),
				      constant(in_kernel == arch->mode_is_set_in_kernel ? 0 : -1));

	return ir_alu(ir, BPF_AND, from_context(lowering, arch->pc), mask);
}

static struct ir_value effective_address(struct lowering *lowering, const struct location *location)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value sum = constant(location->offset);

	if (location->base != NO_REGISTER)
		sum = ir_alu(ir, BPF_ADD, from_context(lowering, location->base), sum);
	if (location->index != NO_REGISTER)
		sum = ir_alu(ir, BPF_ADD, sum,
			     ir_alu(ir, BPF_LSH, from_context(lowering, location->index),
				    constant(location->scale)));
	return sum;
}

/* The thread pointer is saved only at a context switch, but libc sets it once per thread. */
struct ir_value thread_pointer(struct lowering *lowering, bool is_compat)
{
	const char *path = arch_host()->thread_pointers[is_compat];
	uint64_t offset = 0;
	struct error *error =
		path ? type_kernel_offset(lowering->image->catalog->types, "struct task_struct",
					  path, &offset)
		     : error_new("thread-local arguments cannot be read on this processor");

	if (error)
		lowering_fail(lowering, "%s", error->message);
	error_free(error);
	return ir_load(lowering->ir, displaced(current_task(lowering), offset), WORD);
}

static struct ir_value load_from(struct lowering *lowering, const struct location *location)
{
	unsigned size = location->size ?: WORD, address_size = location->address_size ?: WORD;
	struct ir_value copy = local(lowering, WORD),
			address = effective_address(lowering, location);

	if (location->adds_thread_pointer)
		address = ir_alu(lowering->ir, BPF_ADD, address,
				 thread_pointer(lowering, address_size < WORD));
	read_foreign(lowering, copy, size, ir_extend(lowering->ir, address, address_size, false),
		     location->space);
	return ir_load(lowering->ir, copy, size);
}

static struct ir_value site_tag(struct lowering *lowering)
{
	const struct compiled_prog *prog = lowering->prog;

	if (prog->sites.count == 1)
		return constant(prog->sites.items[0]->tag);
	return ir_alu(lowering->ir, BPF_RSH, site_cookie(lowering), constant(32));
}

/* The verifier checks each load against the event's size, and requires alignment. */
static struct ir_value event_field(struct lowering *lowering, int64_t offset, unsigned size)
{
	return ir_load(lowering->ir, displaced(context(lowering), offset), size);
}

/* Storing the pointer in the frame and loading it back makes it a scalar for the verifier. */
static struct ir_value event_address(struct lowering *lowering, struct ir_value offset)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value pointer = frame_local(lowering, WORD);

	ir_store(ir, pointer, WORD, context(lowering));
	return ir_alu(ir, BPF_ADD, ir_load(ir, pointer, WORD), offset);
}

static struct ir_value read_location(struct lowering *lowering, const struct location *location)
{
	switch (location->kind) {
	case LOCATION_UNKNOWN:
		fault(lowering, constant(FAULT_ILLEGAL_OPERATION), constant(0));
		return constant(0);
	case LOCATION_FAULT:
		fault(lowering, constant(location->offset), constant(0));
		return constant(0);
	case LOCATION_CONSTANT:
		return constant(location->offset);
	case LOCATION_TAG:
		return site_tag(lowering);
	case LOCATION_EVENT_FIELD:
		return event_field(lowering, location->offset, location->size ?: WORD);
	case LOCATION_EVENT_ARRAY:
		return event_address(lowering, constant(location->offset));
	case LOCATION_EVENT_DATA:
		return event_address(lowering, ir_extend(lowering->ir,
							 event_field(lowering, location->offset, 4),
							 2, false));
	case LOCATION_CONTEXT:
		return from_context(lowering, location->offset);
	case LOCATION_VALUE:
		return effective_address(lowering, location);
	case LOCATION_MEMORY:
		return load_from(lowering, location);
	case LOCATION_SYSCALL:
		return syscall_argument(lowering, location->offset);
	case LOCATION_KERNEL_PC:
	case LOCATION_USER_PC:
		return sampled_pc(lowering, location->kind == LOCATION_KERNEL_PC);
	default:
		return constant(0);
	}
}

bool location_is_in_context(const struct location *location)
{
	return location->kind == LOCATION_CONTEXT || location->kind == LOCATION_EVENT_FIELD ||
	       location->kind == LOCATION_EVENT_ARRAY || location->kind == LOCATION_EVENT_DATA;
}

struct ir_value site_argument(struct lowering *lowering, uint64_t index)
{
	const struct location *location = &lowering->prog->sites.items[0]->arguments[index];
	struct ir_function *ir = lowering->ir;

	if (location_is_in_context(location) && lowering->saved_arguments.kind &&
	    lowering->usage.arguments & 1U << index)
		return ir_load(ir, displaced(lowering->saved_arguments, index * WORD), WORD);

	struct ir_value value =
		ir_alu(ir, BPF_RSH, read_location(lowering, location), constant(location->shift));

	return ir_extend(ir, value, location->size ?: WORD, location->is_signed);
}

struct ir_value lower_argument(struct lowering *lowering, uint64_t index)
{
	const struct probe_origin *origin = &lowering->origin;
	const struct site *site = lowering->prog->sites.items[0];

	if (index >= (origin->arguments.kind ? origin->argument_count : site->argument_count))
		return constant(0);
	if (origin->arguments.kind)
		return ir_load(lowering->ir, displaced(origin->arguments, index * WORD), WORD);
	return site_argument(lowering, index);
}

struct ir_value lower_order(struct lowering *lowering, struct ir_value left, struct ir_value right)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value order = ir_variable(ir);
	label done = ir_label(ir);

	ir_move(ir, order, constant(ORDER_ABOVE));
	ir_branch(ir, BPF_JGT, left, right, done);
	ir_move(ir, order, constant(ORDER_EQUAL));
	ir_branch(ir, BPF_JEQ, left, right, done);
	ir_move(ir, order, constant(ORDER_BELOW));
	ir_place(ir, done);
	return order;
}

static struct ir_value general_register(struct lowering *lowering, int number)
{
	return from_context(lowering, condition_register_offset(number));
}

static struct ir_value counter_order(struct lowering *lowering, const struct condition *condition)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value sides[] = { general_register(lowering, condition->counter),
				    constant(condition->counter_value) };

	if (condition->has_stride)
		sides[0] = ir_alu(ir, BPF_ADD, sides[0],
				  general_register(lowering, condition->stride));
	if (condition->has_rival)
		sides[1] = general_register(lowering, condition->rival);
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		sides[i] = ir_alu(ir, BPF_XOR,
				  ir_alu(ir, BPF_AND, sides[i], constant(condition->counter_mask)),
				  constant(condition->sign));
	return lower_order(lowering, sides[0], sides[1]);
}

struct ir_value lower_condition(struct lowering *lowering, const struct condition *condition)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value flags = from_context(lowering, condition_flags_offset()), row = constant(0);
	unsigned used = 0;

	for (uint64_t left = condition->flags; left; left &= left - 1, used++) {
		struct ir_value flag =
			ir_alu(ir, BPF_RSH, flags, constant(__builtin_ctzll(left) - used));

		row = ir_alu(ir, BPF_OR, row, ir_alu(ir, BPF_AND, flag, constant(1 << used)));
	}
	if (condition->counter != NOT_A_REGISTER)
		row = ir_alu(
			ir, BPF_OR, row,
			ir_alu(ir, BPF_LSH, counter_order(lowering, condition), constant(used)));
	return ir_alu(ir, BPF_AND, ir_alu(ir, BPF_RSH, constant(condition->truth), row),
		      constant(1));
}

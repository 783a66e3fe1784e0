#include "compile/lower/lower.h"

enum {
	STACK_FOR_LOCALS = 176,
	LONGEST_INLINE_COPY = 64,
	LONGEST_INLINE_ZEROING = 128,
	LARGEST_FRAME = 16 << 20,
};

struct ir_value frame_local(struct lowering *lowering, uint64_t size)
{
	struct ir_value address = { VALUE_FRAME, .number = lowering->used.frame };

	lowering->needs_frame = true;
	if (size > LARGEST_FRAME - lowering->used.frame) {
		lowering_fail(lowering,
			      "this needs more than the limit of %d MiB of temporary space",
			      LARGEST_FRAME >> 20);
		return address;
	}
	lowering->used.frame += align_up(size, WORD);
	lowering->most_used.frame = MAX(lowering->most_used.frame, lowering->used.frame);
	return address;
}

struct ir_value local(struct lowering *lowering, uint64_t size)
{
	if (!lowering->compact || size > STACK_FOR_LOCALS - lowering->used.stack)
		return frame_local(lowering, size);
	lowering->used.stack += align_up(size, WORD);
	lowering->most_used.stack = MAX(lowering->most_used.stack, lowering->used.stack);
	return (struct ir_value){ VALUE_STACK, .number = -(int64_t)lowering->used.stack };
}

struct ir_value memory_at(uint64_t offset)
{
	return (struct ir_value){ VALUE_MAP_DATA, MAP_MEMORY, offset };
}

static void need_reach(struct lowering *lowering, uint64_t size)
{
	struct memory_layout *memory = &lowering->image->memory;

	if (size > LARGEST_FRAME || (size > memory->reach && memory->sealed))
		lowering_fail(lowering, "a value of %lu bytes is too large here", size);
	else
		memory->reach = MAX(memory->reach, size);
}

struct ir_value zeros(struct lowering *lowering, uint64_t size)
{
	need_reach(lowering, size);
	return (struct ir_value){ VALUE_MAP_DATA, MAP_ZEROS };
}

struct ir_value offset_of(struct lowering *lowering, struct ir_value pointer)
{
	if (pointer.kind == VALUE_MAP_DATA)
		return constant(pointer.number);
	if (pointer.kind != VALUE_FRAME)
		return pointer;

	struct ir_value frame = ir_load(lowering->ir, (struct ir_value){ VALUE_FRAME }, WORD);

	return ir_alu(lowering->ir, BPF_ADD, frame, constant(pointer.number));
}

struct ir_value pointer_to(struct lowering *lowering, struct ir_value offset, uint64_t size)
{
	if (offset.kind != VALUE_REGISTER && !ir_is_constant(offset))
		return offset;
	need_reach(lowering, size);
	return ir_memory(lowering->ir, memory_at(0), offset, false);
}

static unsigned widest_piece(uint64_t size)
{
	return size >= WORD ? WORD : size >= 4 ? 4 : size >= 2 ? 2 : 1;
}

void copy_bytes(struct lowering *lowering, struct ir_value to, struct ir_value from, uint64_t size)
{
	struct ir_function *ir = lowering->ir;

	if (size > LONGEST_INLINE_COPY) {
		ir_helper(ir, BPF_FUNC_probe_read_kernel, to, constant(size), from);
		return;
	}
	for (unsigned done = 0, piece; done < size; done += piece) {
		piece = widest_piece(size - done);
		ir_store(ir, displaced(to, done), piece, ir_load(ir, displaced(from, done), piece));
	}
}

void zero_bytes(struct lowering *lowering, struct ir_value to, uint64_t size)
{
	if (size > LONGEST_INLINE_ZEROING) {
		copy_bytes(lowering, to, zeros(lowering, size), size);
		return;
	}
	for (unsigned done = 0, piece; done < size; done += piece) {
		piece = widest_piece(size - done);
		ir_store(lowering->ir, displaced(to, done), piece, constant(0));
	}
}

struct ir_value hide_from_verifier(struct lowering *lowering, struct ir_value value)
{
	struct ir_value zero =
		ir_load(lowering->ir, memory_at(offsetof(struct trace_control, zero)), WORD);

	return ir_alu(lowering->ir, BPF_ADD, value, zero);
}

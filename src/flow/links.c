/*
 * Links each instruction to those that can follow it, and walks the graph from the entry.
 *
 * A breakpoint written into data corrupts the program, and hand-written assembly does keep tables
 * among its code. So what the walk does not reach counts as code only if the whole function makes
 * sense: every byte decodes, every jump lands on a boundary, and nothing runs off its end.
 *
 * An indirect jump is a switch if a table of addresses inside the function goes with it, or if the
 * stack frame is still in place. Otherwise it is a tail call.
 */
#include "flow/links.h"

enum {
	MAX_CASES = 4096
};

struct cfg_builder {
	struct arena *arena;
	struct code *code;
	struct code_surroundings surroundings;
	VEC(struct point *) pending;
	VEC(struct point *) calls; /* whose way on is yet to be walked */
	bool is_suspect;
};

/* What follows a call to one of these belongs to some other path. */
static bool never_returns(const char *name)
{
	static const char *const names[] = {
		"abort",
		"exit",
		"_exit",
		"_Exit",
		"quick_exit",
		"err",
		"errx",
		"pthread_exit",
		"longjmp",
		"_longjmp",
		"siglongjmp",
		"__longjmp_chk",
		"__assert_fail",
		"__chk_fail",
		"__fortify_fail",
		"__libc_fatal",
		"__stack_chk_fail",
		"__stack_chk_fail_local",
		"_Unwind_Resume",
		"__cxa_throw",
		"__cxa_rethrow",
		"_ZSt9terminatev",
		"panic",
		"do_exit",
		"fortify_panic",
		"__fortify_panic",
		"usercopy_abort",
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i]))
			return true;
	}
	return false;
}

static void add_jump(struct cfg_builder *builder, struct point *from, struct point *to)
{
	vec_for_each(known, &from->jumps_to) {
		if (*known == to)
			return;
	}
	vec_push_in(builder->arena, &from->jumps_to, to);
	to->is_jumped_to = true;
}

static void link_direct_jump(struct cfg_builder *builder, struct point *point)
{
	uint64_t target = point->instruction.target;
	struct point *around = code_point_around(builder->code, target);

	/* The C library jumps over a lock prefix while there is only one thread. */
	if (around && (around->instruction.address == target ||
		       (around == point + 1 && around->instruction.address + 1 == target &&
			around->instruction.uprobe_hazard)))
		add_jump(builder, point, around);
	else if (code_piece_around(builder->code, target))
		builder->is_suspect = true;
	else
		point->exit = EXIT_TAIL_CALL;
}

static void link_point(struct cfg_builder *builder, struct point *point)
{
	const struct instruction *instruction = &point->instruction;
	bool is_last = point == &vec_last(&builder->code->points) || point[1].piece != point->piece;
	bool is_call = instruction->control == CONTROL_CALL;

	if (instruction_falls_through(instruction) && !is_last &&
	    !(is_call && never_returns(point->target_name)))
		point->next = point + 1;
	/* The kernel carries on after the trap of a WARN(). */
	if (instruction->control == CONTROL_STOP && !instruction->is_padding && !is_last &&
	    (int64_t)instruction->address < 0)
		point->next = point + 1;
	if (is_last && instruction->control == CONTROL_NEXT && !instruction->is_padding)
		builder->is_suspect = true;
	/* Another tracer's breakpoint hides the instruction under it, and so its length. */
	if (point->next && !is_call && !instruction->is_padding &&
	    instruction->control != CONTROL_STOP && point->next->instruction.is_padding &&
	    point->next->instruction.control == CONTROL_STOP)
		builder->is_suspect = true;
	if (instruction->control == CONTROL_RETURN)
		point->exit = EXIT_RETURN;
	else if (instruction->control == CONTROL_JUMP && !instruction->is_indirect)
		link_direct_jump(builder, point);
}

static bool starts_other_table(const struct code *code, uint64_t address)
{
	vec_for_each(point, &code->points) {
		if (point->instruction.reference == address)
			return true;
	}
	return false;
}

/* Entries are either addresses, or distances from the table. */
static bool link_table(struct cfg_builder *builder, struct point *jump, uint64_t table,
		       bool is_relative)
{
	const struct code_surroundings *around = &builder->surroundings;
	const struct decoder *decoder = builder->code->decoder;
	unsigned size = is_relative ? decoder->table_distance_size : decoder->word_size;

	for (unsigned i = 0; i < MAX_CASES; i++) {
		uint64_t entry, slot = table + i * size;

		if ((i && starts_other_table(builder->code, slot)) ||
		    !around->read(around->context, slot, size, &entry))
			break;
		struct point *target =
			code_point_at(builder->code, is_relative ? table + (int32_t)entry : entry);
		if (!target || target == builder->code->points.items)
			break;
		add_jump(builder, jump, target);
	}
	return jump->jumps_to.count;
}

static bool is_indirect_jump(const struct point *point)
{
	return point->instruction.control == CONTROL_JUMP && point->instruction.is_indirect;
}

/* The table is the nearest one that an earlier instruction names. */
static void link_switch(struct cfg_builder *builder, struct point *jump)
{
	for (size_t i = point_index(builder->code, jump) + 1; builder->surroundings.read && i--;) {
		const struct point *point = &builder->code->points.items[i];
		uint64_t table = point->instruction.reference;

		if (point != jump && is_indirect_jump(point) && !jump->stack_offset)
			return; /* that of an earlier switch; this may well be a tail call */
		if (table && (link_table(builder, jump, table, true) ||
			      link_table(builder, jump, table, false)))
			return;
	}
}

static int32_t offset_in(const struct code *code, const struct point *point,
			 const struct operand *operand)
{
	if (operand->kind != OPERAND_REGISTER)
		return UNKNOWN_OFFSET;
	if (operand->reg == code->decoder->stack_register)
		return point->stack_offset;
	return operand->reg == code->decoder->frame_register ? point->frame_offset : UNKNOWN_OFFSET;
}

static int32_t moved(int32_t offset, int64_t distance)
{
	int32_t sum;

	return offset == UNKNOWN_OFFSET || __builtin_add_overflow(offset, distance, &sum)
		       ? UNKNOWN_OFFSET
		       : sum;
}

/* What the stack or frame register holds after the instruction, given what it held before. */
static int32_t offset_after(const struct code *code, const struct point *point, int reg,
			    int32_t before)
{
	const struct instruction *instruction = &point->instruction;
	int32_t left = offset_in(code, point, &instruction->left);

	if (instruction->to.kind != OPERAND_REGISTER || instruction->to.reg != reg)
		return instruction->writes >> reg & 1 ? UNKNOWN_OFFSET : before;
	if (instruction->operation == OPERATION_MOVE)
		return left;
	if (instruction->right.kind == OPERAND_CONSTANT && instruction->operation == OPERATION_ADD)
		return moved(left, instruction->right.value);
	if (instruction->right.kind == OPERAND_CONSTANT &&
	    instruction->operation == OPERATION_SUBTRACT)
		return moved(left, -instruction->right.value);
	return UNKNOWN_OFFSET;
}

static void reach(struct cfg_builder *builder, const struct point *from, struct point *to)
{
	const struct code *code = builder->code;

	if (to->is_reached)
		return;
	to->is_reached = true;
	to->stack_offset =
		moved(offset_after(code, from, code->decoder->stack_register, from->stack_offset),
		      from->instruction.stack_change);
	to->frame_offset =
		offset_after(code, from, code->decoder->frame_register, from->frame_offset);
	vec_push(&builder->pending, to);
}

static bool is_bare_indirect_jump(const struct point *point)
{
	return is_indirect_jump(point) && !point->jumps_to.count && !point->exit;
}

/* A call never returns if what follows it is reached in another way, with another stack. */
static void walk_past_call(struct cfg_builder *builder, struct point *call)
{
	const struct point *next = call->next;

	while (next->instruction.is_padding && !next->is_reached && next->next)
		next = next->next;
	if (next->is_reached && next->stack_offset != call->stack_offset &&
	    next->stack_offset != UNKNOWN_OFFSET && call->stack_offset != UNKNOWN_OFFSET)
		call->next = NULL;
	else
		reach(builder, call, call->next);
}

static bool is_doubtful_call(const struct point *point)
{
	return point->instruction.control == CONTROL_CALL &&
	       (point->next->is_jumped_to || point->next->instruction.is_padding);
}

static int32_t position_of(const struct code *code, const struct point *point, struct operand place)
{
	if (place.kind != OPERAND_MEMORY || point->instruction.operation != OPERATION_MOVE)
		return UNKNOWN_OFFSET;
	place.kind = OPERAND_REGISTER;
	return moved(offset_in(code, point, &place), place.value);
}

/* GCC for s390x reloads the return address early, into whichever register is free. */
static bool jumps_to_saved_link(const struct code *code, const struct point *jump)
{
	uint32_t wanted = operand_registers(&jump->instruction.left);
	const struct point *load = jump;

	if (code->decoder->return_address_size)
		return false;
	while (load > code->points.items && !(load->instruction.writes & wanted))
		load--;

	int32_t position = position_of(code, load, load->instruction.left);

	for (const struct point *save = code->points.items; save < load; save++) {
		if (save->instruction.left.kind == OPERAND_REGISTER &&
		    save->instruction.left.reg == code->decoder->link_register &&
		    position != UNKNOWN_OFFSET &&
		    position == position_of(code, save, save->instruction.to))
			return true;
	}
	return false;
}

static void link_indirect_jump(struct cfg_builder *builder, struct point *jump)
{
	if (!jumps_to_saved_link(builder->code, jump)) {
		link_switch(builder, jump);
		return;
	}
	jump->instruction.control = CONTROL_RETURN;
	jump->instruction.is_indirect = false;
	jump->exit = EXIT_RETURN;
}

static void walk(struct cfg_builder *builder)
{
	while (builder->pending.count || builder->calls.count) {
		if (!builder->pending.count) {
			walk_past_call(builder, vec_pop(&builder->calls));
			continue;
		}

		struct point *point = vec_pop(&builder->pending);

		if (is_bare_indirect_jump(point) && !point->target_name)
			link_indirect_jump(builder, point);
		vec_for_each(target, &point->jumps_to)
			reach(builder, point, *target);
		if (point->next && is_doubtful_call(point))
			vec_push(&builder->calls, point);
		else if (point->next)
			reach(builder, point, point->next);
	}
}

/* Code that nothing known leads to. */
static bool starts_orphan(const struct code *code, const struct point *point)
{
	if (point->is_reached || point->is_jumped_to || point->instruction.is_padding)
		return false;
	while (point > code->points.items && point_is_filler(point - 1) && !point[-1].is_jumped_to)
		point--;
	return point == code->points.items || point[-1].next != point;
}

static bool has_frame(const struct code *code)
{
	vec_for_each(point, &code->points) {
		if (point->is_reached && point->stack_offset)
			return true;
	}
	return false;
}

/* arm64 adds a table's entry to a label. Nothing works out a function's address like that. */
static bool goes_to_a_sum(const struct code *code, const struct point *jump)
{
	const struct instruction *before = &jump[-(jump > code->points.items)].instruction;

	return !code->decoder->return_address_size &&
	       before->writes & operand_registers(&jump->instruction.left) &&
	       __builtin_popcount(before->reads) == 2 && before->left.kind != OPERAND_MEMORY;
}

/* A jump without a table that we can read may go to any orphan. */
static void link_orphans(struct cfg_builder *builder, struct point *jump)
{
	struct code *code = builder->code;

	if (jump->target_name ||
	    (!jump->stack_offset && has_frame(code) && !goes_to_a_sum(code, jump))) {
		jump->exit = EXIT_TAIL_CALL;
		return;
	}
	vec_for_each(point, &code->points) {
		if (jump->is_reached && !builder->is_suspect && starts_orphan(code, point))
			add_jump(builder, jump, point);
	}
	if (!jump->jumps_to.count && (!jump->stack_offset || jump->stack_offset == UNKNOWN_OFFSET))
		jump->exit = EXIT_TAIL_CALL;
	if (jump->jumps_to.count)
		vec_push(&builder->pending, jump);
}

static void build_graph(struct cfg_builder *builder)
{
	struct code *code = builder->code;
	struct point *entry = code_point_at(code, code->pieces.items[0].address);

	vec_for_each(point, &code->points)
		link_point(builder, point);
	if (entry) {
		entry->is_reached = true;
		entry->stack_offset = 0;
		vec_push(&builder->pending, entry);
	}
	walk(builder);
	vec_for_each(point, &code->points) {
		if (is_bare_indirect_jump(point))
			link_orphans(builder, point);
		walk(builder);
	}
	vec_for_each(point, &code->points)
		point->is_certain = point->is_reached || !builder->is_suspect;
}

void code_link(struct arena *arena, struct code *code, const struct code_surroundings *surroundings,
	       bool is_whole)
{
	struct cfg_builder builder = { arena, code, *surroundings, .is_suspect = !is_whole };

	build_graph(&builder);
	vec_free(&builder.pending);
	vec_free(&builder.calls);
}

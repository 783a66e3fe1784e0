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
#include "flow/cfg_edges.h"

enum {
	MAX_CASES = 4096
};

struct cfg_builder {
	struct arena *arena;
	struct cfg *cfg;
	struct cfg_environment env;
	VEC(struct cfg_node *) pending;
	VEC(struct cfg_node *) calls; /* whose fall-through is yet to be walked */
	bool is_suspect;
};

/* Known noreturn functions: a call to one has no fall-through edge. */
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

static void add_jump(struct cfg_builder *builder, struct cfg_node *from, struct cfg_node *to)
{
	vec_for_each(known, &from->jumps_to) {
		if (*known == to)
			return;
	}
	vec_push_in(builder->arena, &from->jumps_to, to);
	to->is_jumped_to = true;
}

static void link_direct_jump(struct cfg_builder *builder, struct cfg_node *node)
{
	uint64_t target = node->instruction.target;
	struct cfg_node *around = cfg_node_around(builder->cfg, target);

	/* The C library jumps over a lock prefix while there is only one thread. */
	if (around && (around->instruction.address == target ||
		       (around == node + 1 && around->instruction.address + 1 == target &&
			around->instruction.uprobe_hazard)))
		add_jump(builder, node, around);
	else if (cfg_piece_around(builder->cfg, target))
		builder->is_suspect = true;
	else
		node->exit = EXIT_TAIL_CALL;
}

static void link_node(struct cfg_builder *builder, struct cfg_node *node)
{
	const struct instruction *instruction = &node->instruction;
	bool is_last = node == &vec_last(&builder->cfg->nodes) || node[1].piece != node->piece;
	bool is_call = instruction->control == CONTROL_CALL;

	if (instruction_falls_through(instruction) && !is_last &&
	    !(is_call && never_returns(node->target_name)))
		node->next = node + 1;
	/* The kernel carries on after the trap of a WARN(). */
	if (instruction->control == CONTROL_STOP && !instruction->is_padding && !is_last &&
	    (int64_t)instruction->address < 0)
		node->next = node + 1;
	if (is_last && instruction->control == CONTROL_NEXT && !instruction->is_padding)
		builder->is_suspect = true;
	/* Another tracer's breakpoint hides the instruction under it, and so its length. */
	if (node->next && !is_call && !instruction->is_padding &&
	    instruction->control != CONTROL_STOP && node->next->instruction.is_padding &&
	    node->next->instruction.control == CONTROL_STOP)
		builder->is_suspect = true;
	if (instruction->control == CONTROL_RETURN)
		node->exit = EXIT_RETURN;
	else if (instruction->control == CONTROL_JUMP && !instruction->is_indirect)
		link_direct_jump(builder, node);
}

static bool starts_other_table(const struct cfg *cfg, uint64_t address)
{
	vec_for_each(node, &cfg->nodes) {
		if (node->instruction.reference == address)
			return true;
	}
	return false;
}

/* Entries are either addresses, or distances from the table. */
static bool link_table(struct cfg_builder *builder, struct cfg_node *jump, uint64_t table,
		       bool is_relative)
{
	const struct cfg_environment *around = &builder->env;
	const struct decoder *decoder = builder->cfg->decoder;
	unsigned size = is_relative ? decoder->table_distance_size : decoder->word_size;

	for (unsigned i = 0; i < MAX_CASES; i++) {
		uint64_t entry, slot = table + i * size;

		if ((i && starts_other_table(builder->cfg, slot)) ||
		    !around->read(around->context, slot, size, &entry))
			break;

		uint64_t address = is_relative ? table + (int32_t)entry : entry;
		struct cfg_node *target = cfg_node_at(builder->cfg, address);

		if (!target && (i || !jump->stray_case))
			jump->stray_case = address;
		if (!target || target == builder->cfg->nodes.items)
			break;
		add_jump(builder, jump, target);
	}
	return jump->jumps_to.count;
}

static bool is_indirect_jump(const struct cfg_node *node)
{
	return node->instruction.control == CONTROL_JUMP && node->instruction.is_indirect;
}

/* The jump table is the nearest one that an earlier instruction references. */
static void link_switch(struct cfg_builder *builder, struct cfg_node *jump)
{
	for (size_t i = cfg_node_index(builder->cfg, jump) + 1; builder->env.read && i--;) {
		const struct cfg_node *node = &builder->cfg->nodes.items[i];
		uint64_t table = node->instruction.reference;

		if (node != jump && is_indirect_jump(node) && !jump->stack_offset)
			return; /* that of an earlier switch; this may well be a tail call */
		if (table && (link_table(builder, jump, table, true) ||
			      link_table(builder, jump, table, false)))
			return;
	}
}

static int32_t offset_in(const struct cfg *cfg, const struct cfg_node *node,
			 const struct operand *operand)
{
	if (operand->kind != OPERAND_REGISTER)
		return UNKNOWN_OFFSET;
	if (operand->reg == cfg->decoder->stack_register)
		return node->stack_offset;
	return operand->reg == cfg->decoder->frame_register ? node->frame_offset : UNKNOWN_OFFSET;
}

static int32_t moved(int32_t offset, int64_t distance)
{
	int32_t sum;

	return offset == UNKNOWN_OFFSET || __builtin_add_overflow(offset, distance, &sum)
		       ? UNKNOWN_OFFSET
		       : sum;
}

/* What the stack or frame register holds after the instruction, given what it held before. */
static int32_t offset_after(const struct cfg *cfg, const struct cfg_node *node, int reg,
			    int32_t before)
{
	const struct instruction *instruction = &node->instruction;
	int32_t left = offset_in(cfg, node, &instruction->left);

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

static void reach(struct cfg_builder *builder, const struct cfg_node *from, struct cfg_node *to)
{
	const struct cfg *cfg = builder->cfg;

	if (to->is_reached)
		return;
	to->is_reached = true;
	to->stack_offset =
		moved(offset_after(cfg, from, cfg->decoder->stack_register, from->stack_offset),
		      from->instruction.stack_change);
	to->frame_offset =
		offset_after(cfg, from, cfg->decoder->frame_register, from->frame_offset);
	vec_push(&builder->pending, to);
}

static bool is_bare_indirect_jump(const struct cfg_node *node)
{
	return is_indirect_jump(node) && !node->jumps_to.count && !node->exit;
}

/* A call is noreturn if another path reaches its successor with a different stack depth. */
static void walk_past_call(struct cfg_builder *builder, struct cfg_node *call)
{
	const struct cfg_node *next = call->next;

	while (next->instruction.is_padding && !next->is_reached && next->next)
		next = next->next;
	if (next->is_reached && next->stack_offset != call->stack_offset &&
	    next->stack_offset != UNKNOWN_OFFSET && call->stack_offset != UNKNOWN_OFFSET)
		call->next = NULL;
	else
		reach(builder, call, call->next);
}

static bool is_doubtful_call(const struct cfg_node *node)
{
	return node->instruction.control == CONTROL_CALL &&
	       (node->next->is_jumped_to || node->next->instruction.is_padding);
}

static int32_t position_of(const struct cfg *cfg, const struct cfg_node *node, struct operand place)
{
	if (place.kind != OPERAND_MEMORY || node->instruction.operation != OPERATION_MOVE)
		return UNKNOWN_OFFSET;
	place.kind = OPERAND_REGISTER;
	return moved(offset_in(cfg, node, &place), place.value);
}

/* GCC for s390x reloads the return address early, into whichever register is free. */
static bool jumps_to_saved_link(const struct cfg *cfg, const struct cfg_node *jump)
{
	uint32_t wanted = operand_registers(&jump->instruction.left);
	const struct cfg_node *load = jump;

	if (cfg->decoder->return_address_size)
		return false;
	while (load > cfg->nodes.items && !(load->instruction.writes & wanted))
		load--;

	int32_t position = position_of(cfg, load, load->instruction.left);

	for (const struct cfg_node *save = cfg->nodes.items; save < load; save++) {
		if (save->instruction.left.kind == OPERAND_REGISTER &&
		    save->instruction.left.reg == cfg->decoder->link_register &&
		    position != UNKNOWN_OFFSET &&
		    position == position_of(cfg, save, save->instruction.to))
			return true;
	}
	return false;
}

static void link_indirect_jump(struct cfg_builder *builder, struct cfg_node *jump)
{
	if (!jumps_to_saved_link(builder->cfg, jump)) {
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

		struct cfg_node *node = vec_pop(&builder->pending);

		if (is_bare_indirect_jump(node) && !node->target_name)
			link_indirect_jump(builder, node);
		vec_for_each(target, &node->jumps_to)
			reach(builder, node, *target);
		if (node->next && is_doubtful_call(node))
			vec_push(&builder->calls, node);
		else if (node->next)
			reach(builder, node, node->next);
	}
}

static void walk_from(struct cfg_builder *builder, struct cfg_node *start)
{
	start->is_reached = true;
	start->stack_offset = 0;
	vec_push(&builder->pending, start);
	walk(builder);
}

/* Whether the node starts an orphan: a basic block with no known predecessor. */
static bool starts_orphan(const struct cfg *cfg, const struct cfg_node *node)
{
	if (node->is_reached || node->is_jumped_to || node->instruction.is_padding)
		return false;
	while (node > cfg->nodes.items && cfg_node_is_filler(node - 1) && !node[-1].is_jumped_to)
		node--;
	return node == cfg->nodes.items || node[-1].next != node;
}

static bool has_frame(const struct cfg *cfg)
{
	vec_for_each(node, &cfg->nodes) {
		if (node->is_reached && node->stack_offset)
			return true;
	}
	return false;
}

/* An arm64 switch jumps to label + table entry. No tail call computes its target that way. */
static bool goes_to_a_sum(const struct cfg *cfg, const struct cfg_node *jump)
{
	const struct instruction *before = &jump[-(jump > cfg->nodes.items)].instruction;

	return !cfg->decoder->return_address_size &&
	       before->writes & operand_registers(&jump->instruction.left) &&
	       __builtin_popcount(before->reads) == 2 && before->left.kind != OPERAND_MEMORY;
}

/* An indirect jump with no readable jump table may go to any block without a predecessor. */
static void link_orphans(struct cfg_builder *builder, struct cfg_node *jump)
{
	struct cfg *cfg = builder->cfg;

	if (jump->target_name ||
	    (!jump->stack_offset && has_frame(cfg) && !goes_to_a_sum(cfg, jump))) {
		jump->exit = EXIT_TAIL_CALL;
		return;
	}
	vec_for_each(node, &cfg->nodes) {
		if (jump->is_reached && !builder->is_suspect && starts_orphan(cfg, node))
			add_jump(builder, jump, node);
	}
	if (!jump->jumps_to.count && (!jump->stack_offset || jump->stack_offset == UNKNOWN_OFFSET))
		jump->exit = EXIT_TAIL_CALL;
	if (jump->jumps_to.count)
		vec_push(&builder->pending, jump);
}

/* What the node calls, if that is a subroutine inside the function, as assembly may have. */
static struct cfg_node *subroutine_called(const struct cfg *cfg, const struct cfg_node *node)
{
	const struct instruction *call = &node->instruction;
	const struct decoder *decoder = cfg->decoder;

	if (call->control != CONTROL_CALL || call->is_indirect ||
	    !(decoder->return_address_size || call->writes >> decoder->link_register & 1))
		return NULL;

	struct cfg_node *start = cfg_node_at(cfg, call->target);

	if (!start || start->is_reached)
		return NULL;

	/* A retpoline overwrites its return address, and so is a jump. */
	const struct operand *to = &start->instruction.to;
	bool is_retpoline =
		to->kind == OPERAND_MEMORY && to->reg == decoder->stack_register && !to->value;

	return is_retpoline ? NULL : start;
}

/*
 * An exit that has the stack as a subroutine found it ends only that subroutine. The walk that
 * shows this is undone, as its stack offsets are not from the function's entry.
 */
static void unmark_subroutine_exits(struct cfg_builder *builder)
{
	struct cfg *cfg = builder->cfg;
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct cfg_node *before = NULL;

	vec_for_each(node, &cfg->nodes) {
		struct cfg_node *start = subroutine_called(cfg, node);

		if (!start)
			continue;
		before = before
				 ?: arena_copy(&arena, cfg->nodes.items,
					       cfg->nodes.count * sizeof(*node));
		walk_from(builder, start);
	}
	for (size_t i = 0; before && i < cfg->nodes.count; i++) {
		if (!before[i].is_reached && !cfg->nodes.items[i].stack_offset)
			before[i].exit = EXIT_NONE;
		cfg->nodes.items[i] = before[i];
	}
}

static void build_graph(struct cfg_builder *builder)
{
	struct cfg *cfg = builder->cfg;
	struct cfg_node *entry = cfg_node_at(cfg, cfg->pieces.items[0].address);

	vec_for_each(node, &cfg->nodes)
		link_node(builder, node);
	if (entry)
		walk_from(builder, entry);
	vec_for_each(node, &cfg->nodes) {
		if (is_bare_indirect_jump(node))
			link_orphans(builder, node);
		walk(builder);
	}
	unmark_subroutine_exits(builder);
	vec_for_each(node, &cfg->nodes)
		node->is_certain = node->is_reached || !builder->is_suspect;
}

void cfg_add_edges(struct arena *arena, struct cfg *cfg, const struct cfg_environment *env,
		   bool is_whole)
{
	struct cfg_builder builder = { arena, cfg, *env, .is_suspect = !is_whole };

	build_graph(&builder);
	vec_free(&builder.pending);
	vec_free(&builder.calls);
}

/* A program's entry: from the kernel's call to the clauses, and then from IR to instructions. */
#include <linux/btf.h>

#include "abi/suspension.h"
#include "arch/arch.h"
#include "compile/lower/lower.h"
#include "probe/kernel.h"

enum {
	/* The verifier follows values on the stack, which multiplies a long program's paths. */
	HEAVIEST_COMPACT = 250,
	FUNCTION_WEIGHT = 300,
	MOST_PARTS = 60, /* of the kernel's 256 functions, given that parts may be half full */
	FEWEST_PARTS = 30,
	MOST_FUNCTIONS = 144, /* leaves the rest to the routines of bpf/ */

	/* For functions that are too long. Each IR instruction makes about two of BPF's. */
	SHORTEST_PIECE = 3000,
	MOST_WITH_PIECES = 192,
	MOST_BRANCHES = 8192, /* that the verifier can have pending in one function */

	/* All functions in a chain of calls share 512 bytes of stack, the runtime's among them. */
	COMPACT_STACK = 224,
};

struct frame_plan {
	bool compact, has_frame;
};

static void visit_everything(struct visitor *visitor, const struct lowering *lowering)
{
	clause_list on_error = clauses_of(lowering->image, PROBE_ERROR);

	vec_for_each(clause, &lowering->prog->clauses)
		visit_clause(visitor, *clause);
	vec_for_each(clause, &on_error)
		visit_clause(visitor, *clause);
}

struct setup {
	struct visitor visitor;
	struct lowering *lowering;
};

static struct ir_value zeroed_local(struct lowering *lowering, uint64_t size, bool needs_offset)
{
	struct ir_value address =
		needs_offset ? frame_local(lowering, size) : local(lowering, size);

	zero_bytes(lowering, address, align_up(size, WORD));
	return address;
}

static void set_up_variable(struct visitor *visitor, const struct expr *expr)
{
	struct lowering *lowering = CONTAINER_OF(visitor, struct setup, visitor)->lowering;

	if (expr->kind != EXPR_VARIABLE || expr->variable->scope != SCOPE_CLAUSE)
		return;

	const struct type *type = expr->variable->type;
	struct ir_value *address = &lowering->variables[expr->variable->index];

	lowering->keeps_scratch |= expr->variable->carries_scratch;
	if (!address->kind)
		*address = zeroed_local(lowering, type->size, !type_is_scalar(type));
}

static void set_up_cuts(struct visitor *visitor, const struct stmt *stmt)
{
	struct lowering *lowering = CONTAINER_OF(visitor, struct setup, visitor)->lowering;

	if (stmt->kind != STMT_ACTION || !action_cuts(stmt->action))
		return;
	vec_for_each(aggregation, &stmt->action->aggregations) {
		uint32_t index = (*aggregation)->index;

		if (lowering->image->aggregations[index].generation && !lowering->cuts[index].kind)
			lowering->cuts[index] = zeroed_local(lowering, WORD, true);
	}
}

static void set_up_locals(struct lowering *lowering)
{
	const struct bpf_image *image = lowering->image;
	const bool *uses = lowering->usage.builtins;
	struct setup setup = { { set_up_variable, set_up_cuts, image }, lowering };

	lowering->variables = arena_array(lowering->arena, image->program->variables.count,
					  sizeof(struct ir_value));
	lowering->cuts = arena_array(lowering->arena, image->program->aggregations.count,
				     sizeof(struct ir_value));
	lowering->fault = local(lowering, sizeof(struct fault_payload));
	visit_everything(&setup.visitor, lowering);

	if (uses[BUILTIN_ALLOCA] || uses[BUILTIN_COPYIN])
		lowering->scratch =
			frame_local(lowering, sizeof(struct scratch) + image->options->scratchsize +
						      SCRATCH_GUARD);
	if (lowering->scratch.kind && lowering->keeps_scratch)
		empty_scratch(lowering);
	if (uses[BUILTIN_STRTOK]) {
		lowering->tokens = frame_local(lowering, WORD + image->options->strsize + 1);
		ir_store(lowering->ir, lowering->tokens, WORD, constant(0));
	}
}

/* Whether the verifier lets no separate function take this program's context. */
static bool context_stays_in_entry(const struct lowering *lowering)
{
	enum bpf_prog_type type = lowering->prog->mechanism->program_type;

	/* The tag "arg:ctx" came with this struct, in Linux 6.8 (commit 94e1c70a3452). */
	if (type == BPF_PROG_TYPE_TRACEPOINT)
		return !kernel_btf_has(lowering->image->catalog, BTF_KIND_STRUCT,
				       "bpf_subprog_arg_info");
	return type == BPF_PROG_TYPE_TRACING;
}

static void save_arguments(struct lowering *lowering)
{
	const struct site *site = lowering->prog->sites.items[0];
	struct ir_value saved = frame_local(lowering, site->argument_count * WORD);

	for (size_t i = 0; i < site->argument_count; i++) {
		if (location_is_in_context(&site->arguments[i]) &&
		    lowering->usage.arguments & 1U << i)
			ir_store(lowering->ir, displaced(saved, i * WORD), WORD,
				 site_argument(lowering, i));
	}
	lowering->saved_arguments = saved;
}

/* Goes to `done` if tracing has not begun or has ended. */
static void check_open(struct lowering *lowering, label done)
{
	struct ir_function *ir = lowering->ir;

	if (lowering->prog->mechanism->attach)
		ir_branch(ir, BPF_JNE,
			  ir_load(ir, memory_at(offsetof(struct trace_control, closed)), WORD),
			  constant(0), done);
}

static void check_cpu(struct lowering *lowering, label done)
{
	int64_t cpu = lowering->image->options->cpu;

	if (lowering->prog->mechanism->attach && cpu >= 0)
		ir_branch(lowering->ir, BPF_JNE,
			  ir_helper(lowering->ir, BPF_FUNC_get_smp_processor_id), constant(cpu),
			  done);
}

static void check_scope(struct lowering *lowering, label done)
{
	if (scope_filters_prog(lowering->image, lowering->prog))
		ir_branch(lowering->ir, BPF_JEQ, ir_call(lowering->ir, "scope_has_current"),
			  constant(0), done);
}

static void skip_unless_due(struct lowering *lowering, const struct site *site, label not_due)
{
	struct ir_value due = { VALUE_MAP_DATA, lowering->prog->tick_map };

	ir_branch(lowering->ir, BPF_JEQ,
		  ir_call(lowering->ir, "tick_is_due", due, constant(site->period),
			  constant(site->number)),
		  constant(0), not_due);
}

/* A trace event whose program returns 0 is hidden from every other user of perf. */
static struct ir_value verdict(const struct lowering *lowering)
{
	return constant(lowering->prog->mechanism->context == CONTEXT_EVENT);
}

static void claim_frame(struct lowering *lowering, label none_free)
{
	struct ir_function *ir = lowering->ir;
	struct ir_value frame = ir_call(ir, "frame_claim");

	ir_branch(ir, BPF_JEQ, frame, constant(0), none_free);
	ir_set_frame(ir, ir_memory(ir, memory_at(0), frame, true));
}

static void release_frame(struct lowering *lowering)
{
	struct ir_value frame = { VALUE_FRAME };

	if (arch_host()->ordered_stores)
		ir_store(lowering->ir, frame, WORD, constant(0));
	else
		ir_call(lowering->ir, "frame_release", offset_of(lowering, frame));
}

/* Goes to `done` unless a probe has fired. Returns the offset of its row, if it has one. */
static struct ir_value begin_firing(struct lowering *lowering, struct frame_plan plan, label done)
{
	if (lowering->prog->resumes) {
		resume_firing(lowering, done);
		return lowering->origin.probe ? (struct ir_value){ 0 } : constant(0);
	}

	const struct site *site = lowering->prog->sites.items[0];
	struct ir_value row =
		site->on_return ? (struct ir_value){ 0 } : select_probe(lowering, done);

	check_open(lowering, done);
	if (site_repeats(site))
		skip_if_repeated(lowering, done);
	if (!site->on_return) {
		check_cpu(lowering, done);
		check_scope(lowering, done);
	}
	if (clauses_of_target_alone(lowering->prog))
		ir_call(lowering->ir, "target_note_firing",
			constant(clauses_of_target_alone(lowering->prog)));
	if (site->condition)
		ir_branch(lowering->ir, BPF_JEQ, lower_condition(lowering, site->condition),
			  constant(0), done);
	if (site->period)
		skip_unless_due(lowering, site, done);
	if (plan.has_frame)
		claim_frame(lowering, done);
	return row;
}

static void lower_firing(struct lowering *lowering, struct ir_value row)
{
	if (row.kind) {
		lowering->table.row = local(lowering, WORD);
		ir_store(lowering->ir, lowering->table.row, WORD, row);
	}
	set_up_locals(lowering);
	lower_error_probe(lowering);
	if (!lowering->compact && context_stays_in_entry(lowering) &&
	    !firings_may_wait(lowering->prog))
		save_arguments(lowering);
	lower_clauses(lowering, &lowering->prog->clauses, true);
}

/* A thread may change CPUs between a tail call and its return, so only the return is filtered. */
static void lower_pending_return(struct lowering *lowering)
{
	label done = ir_label(lowering->ir);

	check_cpu(lowering, done);
	check_scope(lowering, done);
	lower_firing(lowering, select_probe(lowering, done));
	ir_place(lowering->ir, done);
}

static void lower_entry(struct lowering *lowering, struct frame_plan plan)
{
	struct ir_function *ir = ir_function_create(lowering->arena, "dowse");
	struct lowered_function entry = { ir, ir_tracked(ir, ir_argument(ir, 0)), .depth = 1 };
	label done = ir_label(ir);

	vec_push_in(lowering->arena, &lowering->functions, ir);
	lowering->function = &entry;
	lowering->ir = ir;
	lowering->used.frame = lowering->most_used.frame = WORD; /* the frame's own offset */
	entry.exits[COMPLETION_STOP] = ir_label(ir);
	entry.exits[COMPLETION_SUSPEND] = ir_label(ir);
	if (firings_may_wait(lowering->prog))
		frame_local(lowering, sizeof(struct suspension));

	struct ir_value row = begin_firing(lowering, plan, done);

	if (lowering->prog->return_program)
		lower_tail_call(lowering);
	else if (lowering->prog->sites.items[0]->on_return)
		lower_pending_returns(lowering, lower_pending_return);
	else
		lower_firing(lowering, row);

	end_resume_chain(lowering);
	ir_place(ir, entry.exits[COMPLETION_STOP]);
	if (plan.has_frame)
		release_frame(lowering);
	ir_jump(ir, done);
	ir_place(ir, entry.exits[COMPLETION_SUSPEND]);
	save_suspended_firing(lowering);
	ir_place(ir, done);
	lower_emulation(lowering);
	ir_return(ir, verdict(lowering));
	ir->takes_context = false; /* the kernel knows what an entry takes */
	lowering->function = NULL;
}

/* Returns whether the function fits the stack. */
static bool allocate_function(struct lowering *lowering, struct ir_function *ir)
{
	struct spill_room room = { lowering->most_used.stack, lowering->compact ? COMPACT_STACK : 0,
				   lowering->most_used.frame };

	ir_optimize(ir);
	ir_allocate(ir, &room);
	lowering->most_used.frame = room.frame_used;
	return room.stack_used <= COMPACT_STACK;
}

/* Returns whether the program fits the plan. */
static bool allocate_registers(struct lowering *lowering, struct frame_plan plan)
{
	bool fits = !lowering->needs_frame;

	vec_for_each(ir, &lowering->functions)
		fits &= allocate_function(lowering, *ir);
	return fits || plan.has_frame;
}

static bool is_too_long(const struct ir_function *ir)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct object_function trial;
	size_t branches = 0;

	if (ir->code.count < SHORTEST_PIECE)
		return false;
	vec_for_each(instruction, &ir->code)
		branches += instruction->op == IR_BRANCH;

	struct error *error = emit_function(ir, &arena, &trial);
	bool jumps_fit = !error;

	error_free(error);
	return !jumps_fit || branches > MOST_BRANCHES;
}

/* One large statement, or a chain of `else if`, can overfill a function by itself. */
static void split_long_functions(struct lowering *lowering)
{
	size_t count = lowering->functions.count, length = 0;
	ir_function_list too_long = { 0 };

	vec_for_each(ir, &lowering->functions) {
		if (count < MOST_WITH_PIECES && is_too_long(*ir)) {
			vec_push_in(lowering->arena, &too_long, *ir);
			length += (*ir)->code.count;
		}
	}
	vec_for_each(ir, &too_long) {
		struct split_plan plan = { memory_at(0),
					   MAX(SHORTEST_PIECE, length / (MOST_WITH_PIECES - count)),
					   lowering->most_used.frame };

		ir_split(*ir, &plan, &lowering->functions);
		lowering->most_used.frame = plan.frame_used;
		allocate_function(lowering, *ir);
	}
	for (size_t i = count; i < lowering->functions.count; i++)
		allocate_function(lowering, lowering->functions.items[i]);
}

static struct error *emit_functions(const struct lowering *lowering)
{
	struct arena *arena = &lowering->image->arena;

	vec_for_each(ir, &lowering->functions) {
		struct object_function *function = arena_alloc(arena, sizeof(*function));

		TRY(emit_function(*ir, arena, function));
		if ((*ir)->takes_context && context_stays_in_entry(lowering))
			function->verified_alone = false;
		map_put_string(&lowering->prog->generated, function->name, function);
	}
	return NULL;
}

static struct error *reserve_frame(struct memory_layout *memory, uint64_t size)
{
	if (size > memory->frame_size && memory->sealed)
		return error_new("the new probes need more scratch space than was set aside");
	memory->frame_size = MAX(memory->frame_size, size);
	return NULL;
}

/* Each loop is a function too. */
static size_t most_parts(const struct clause_usage *usage)
{
	return MOST_PARTS - MIN(usage->loops / 2, MOST_PARTS - FEWEST_PARTS);
}

/* most_parts() is an estimate: whether fewer, larger functions are needed and could suffice. */
static bool has_too_many_parts(const struct lowering *lowering)
{
	return lowering->functions.count > MOST_FUNCTIONS &&
	       lowering->usage.loops + FEWEST_PARTS < MOST_FUNCTIONS &&
	       lowering->function_weight < lowering->usage.weight;
}

struct error *generate_code(struct bpf_image *image, struct compiled_prog *prog)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct lowering blank = { image, prog, &arena, clause_usage_start(image) };

	if (prog->generated.entries.count)
		return NULL;
	visit_everything(&blank.usage.visitor, &blank);
	blank.function_weight = MAX(FUNCTION_WEIGHT, blank.usage.weight / most_parts(&blank.usage));
	blank.compact = blank.usage.weight <= HEAVIEST_COMPACT && !blank.usage.loops &&
			!clauses_of(image, PROBE_ERROR).count && !firings_may_wait(prog);
	if (prog->sites.items[0]->on_return)
		blank.compact = prog->return_program; /* the return program has a loop */
	if (prog->probes.count == 1)
		blank.origin.probe = prog->probes.items[0];
	build_probe_table(&blank);
	if (prog->sites.items[0]->period)
		prog->tick_map = add_map(image, (struct map_spec){ "tick", BPF_MAP_TYPE_ARRAY,
								   sizeof(int), WORD, 1 });

	/* A frame costs each firing an atomic operation, so first try without. */
	struct frame_plan plan = { blank.compact, .has_frame = !blank.compact };
	struct lowering lowering;

	for (;; plan.has_frame = true) {
		lowering = blank;
		lower_entry(&lowering, plan);
		TRY(lowering.error);
		if (has_too_many_parts(&lowering))
			blank.function_weight += blank.function_weight / 4;
		else if (allocate_registers(&lowering, plan))
			break;
	}
	if (!plan.compact)
		split_long_functions(&lowering);
	if (plan.has_frame)
		TRY(reserve_frame(&image->memory, lowering.most_used.frame));
	return emit_functions(&lowering);
}

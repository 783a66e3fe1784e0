/*
 * What is particular to uprobes: emulating their instruction, and those that do not fire once for
 * each trap, on tail calls and on `rep` instructions.
 */
#include "abi/repeat.h"
#include "abi/tail_call.h"
#include "compile/lower/lower.h"
#include "probe/attach/emulation.h"

enum {
	MOST_PENDING_RETURNS = 32 * 1024,
	MOST_RETURN_SITES = 32 * 1024,
	MOST_REQUESTS = 1024,
	MOST_REPEATS = 4096,
};

static struct ir_value saved_register(struct lowering *lowering, uint16_t offset)
{
	return ir_load(lowering->ir, displaced(context(lowering), offset), WORD);
}

static struct ir_value register_named(struct lowering *lowering, const char *name)
{
	return saved_register(lowering, arch_register_named(name)->offset);
}

/* The process or the thread, as Dowse's pid namespace numbers it. */
static struct ir_value current_id(struct lowering *lowering, bool of_thread)
{
	struct ir_function *ir = lowering->ir;

	if (lowering->image->catalog->pid_namespace)
		return ir_call(ir, of_thread ? "current_thread_number" : "current_process_number");

	struct ir_value both = ir_helper(ir, BPF_FUNC_get_current_pid_tgid);

	return of_thread ? ir_extend(ir, both, 4, false) : ir_alu(ir, BPF_RSH, both, constant(32));
}

static uint32_t add_return_map(struct bpf_image *image, const char *name, uint32_t value_size,
			       uint32_t entries, uint32_t flags)
{
	return add_map(image, (struct map_spec){ name, BPF_MAP_TYPE_HASH, sizeof(struct return_key),
						 value_size, entries, flags });
}

/* The kernel cannot always allocate fast enough for a probe, so only `sites` grows on demand. */
static void add_tail_call_maps(struct bpf_image *image)
{
	struct tail_call_layout *maps = &image->tail_calls;

	maps->pending = add_return_map(image, "pending_returns", sizeof(struct pending_return),
				       MOST_PENDING_RETURNS, 0);
	maps->sites = add_return_map(image, "return_sites", sizeof(struct return_site),
				     MOST_RETURN_SITES, BPF_F_NO_PREALLOC);
	maps->requests = add_return_map(image, "return_requests", sizeof(struct return_key),
					MOST_REQUESTS, 0);
}

#define SET_FIELD(field, value) \
	ir_store(lowering->ir, displaced(call, offsetof(struct tail_call, field)), WORD, value)

static struct ir_value describe_call(struct lowering *lowering,
				     const struct compiled_prog *return_program)
{
	const struct decoder *decoder =
		lowering->prog->sites.items[0]->insn->function->module->decoder;
	struct ir_value call = local(lowering, sizeof(struct tail_call));

	if (!lowering->image->tail_calls.pending)
		add_tail_call_maps(lowering->image);
	SET_FIELD(pid, current_id(lowering, false));
	SET_FIELD(program, constant(return_program->number));
	SET_FIELD(pushed, constant(decoder->return_address_size));
	SET_FIELD(pc, saved_register(lowering, arch_host()->pc));
	SET_FIELD(sp, saved_register(lowering, arch_host()->sp));
	SET_FIELD(
		return_address,
		decoder->return_address_size
			? constant(0)
			: register_named(lowering, register_name(decoder, decoder->link_register)));
	SET_FIELD(cookie, site_cookie(lowering));
	return call;
}

static bool reads_clock(const struct compiled_prog *prog)
{
	struct clause_usage usage = clause_usage_start(NULL);

	vec_for_each(clause, &prog->clauses)
		visit_clause(&usage.visitor, *clause);
	return usage.builtins[BUILTIN_TIMESTAMP] || usage.builtins[BUILTIN_VTIMESTAMP];
}

void lower_tail_call(struct lowering *lowering)
{
	struct ir_function *ir = lowering->ir;
	bool is_early = lowering->prog->sites.items[0]->precedes_entry;
	bool is_timed = reads_clock(lowering->prog->return_program);
	struct ir_value call = describe_call(lowering, lowering->prog->return_program);
	struct ir_value has_waited = ir_variable(ir);
	label ready = ir_label(ir);

	lowering->prog->sleepable = true;
	ir_move(ir, has_waited, ir_call(ir, "tail_call_request", call));
	ir_branch(ir, BPF_JEQ, has_waited, constant(0), ready);

	struct ir_value thread = current_id(lowering, true);

	ir_move(ir, has_waited,
		ir_call(ir, "hold_for_engine", thread, saved_register(lowering, arch_host()->pc)));
	ir_call(ir, "tail_call_after_wait", call, constant(is_timed), constant(is_early));
	ir_place(ir, ready);
	if (!is_early)
		ir_call(ir, "tail_call_note", call, has_waited);
}

static void lower_next_return(struct lowering *lowering, void (*fire)(struct lowering *lowering))
{
	struct ir_function *ir = lowering->ir;
	label found = ir_label(ir);

	ir_branch(ir, BPF_JNE, ir_call(ir, "tail_call_next_return", lowering->tail_call),
		  constant(0), found);
	leave(lowering, COMPLETION_BREAK);
	ir_place(ir, found);
	fire(lowering);
}

void lower_pending_returns(struct lowering *lowering, void (*fire)(struct lowering *lowering))
{
	struct ir_function *ir = lowering->ir;
	struct lowered_function turn;
	label done = ir_label(ir);

	lowering->tail_call = describe_call(lowering, lowering->prog);
	ir_branch(ir, BPF_JEQ, ir_call(ir, "tail_call_has_returned", lowering->tail_call),
		  constant(0), done);

	struct lowered_function *caller = begin_function(lowering, &turn, "return");

	lower_next_return(lowering, fire);
	end_function(lowering, caller);
	call_until_break(lowering, &turn, LONGEST_TAIL_CHAIN);
	ir_place(ir, done);
}

void skip_if_repeated(struct lowering *lowering, label skip)
{
	struct bpf_image *image = lowering->image;
	struct ir_function *ir = lowering->ir;
	struct ir_value cookie = site_cookie(lowering);
	struct ir_value pointers = ir_alu(ir, BPF_ADD, register_named(lowering, "rsi"),
					  register_named(lowering, "rdi"));

	if (!image->repeats)
		image->repeats = add_map(image, (struct map_spec){ "repeats", BPF_MAP_TYPE_LRU_HASH,
								   sizeof(struct repeat_key),
								   sizeof(struct repeat_state),
								   MOST_REPEATS });
	ir_branch(ir, BPF_JNE,
		  ir_call(ir, "repeat_continues", constant(lowering->prog->number), cookie,
			  saved_register(lowering, arch_host()->pc),
			  register_named(lowering, "rcx"), pointers),
		  constant(0), skip);
}

/* A return program is attached to instructions that are not known yet. */
static enum trap_kind emulated_kind(struct catalog *catalog, const struct compiled_prog *prog)
{
	if (prog->mechanism->selector == SELECT_PENDING_RETURN && programs_can_emulate(catalog))
		return TRAP_PROGRAM_EMULATES;
	vec_for_each(site, &prog->sites) {
		enum trap_kind kind = (*site)->trap;

		if (kind == TRAP_PROGRAM_EMULATES || kind == TRAP_PROGRAM_EMULATES_ARITHMETIC)
			return kind;
	}
	return TRAP_NONE;
}

/* Sites whose flags are dead share their program with no others: see make_key() in group.c. */
void lower_emulation(struct lowering *lowering)
{
	struct catalog *catalog = lowering->image->catalog;
	enum trap_kind kind = emulated_kind(catalog, lowering->prog);

	if (kind)
		ir_call(lowering->ir, "emulate_instruction", context(lowering),
			constant(lowering->prog->mechanism->attach_type != 0),
			constant(kind == TRAP_PROGRAM_EMULATES_ARITHMETIC),
			constant(shadow_stack_features_offset(catalog)));
}

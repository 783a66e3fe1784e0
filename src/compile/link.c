/*
 * The linker. Starting from a program's entry, it appends each function that is called, and fills
 * in each symbol: a constant, `map.NAME`, `data.NAME` (that map's one value),
 * `field.STRUCT.MEMBER` (an offset in the running kernel), `enumerator.NAME`, `optional.NAME` (an
 * enumerator, or UINT64_MAX if the kernel lacks it), or one of the two that make a direct load: see
 * bpf/direct_load.h.
 */
#include <errno.h>
#include <unistd.h>

#include "arch/arch.h"
#include "compile/passes.h"
#include "probe/attach/direct_load.h"
#include "probe/attach/feature_probe.h"

/* The kernel's BPF_MAX_SUBPROGS. */
enum {
	MAX_FUNCTIONS = 256
};

struct linker {
	struct bpf_image *image;
	struct compiled_prog *prog;
};

static bool find_constant(const struct linker *linker, const char *symbol, uint64_t *value)
{
	const struct bpf_image *image = linker->image;
	const struct options *options = image->options;
	const struct {
		const char *name;
		uint64_t value;
	} constants[] = {
		{ "aggsize", aggregation_budget(options) },
		{ "branch_mask", image->recorder.mask },
		{ "buffer_mask", image->buffers.mask },
		{ "buffer_positions", image->memory.buffer_positions },
		{ "buffer_size", image->buffers.size },
		{ "cpu_area_size", image->memory.cpu_area_size },
		{ "cpu_areas", image->memory.cpu_areas },
		{ "cpu_mask", next_power_of_two(image->cpu_count) - 1 },
		{ "follow", options->follow },
		{ "frame_size", image->memory.frame_size },
		{ "frames", image->memory.frames },
		{ "globals", image->memory.globals },
		{ "globals_size", image->memory.globals_size },
		{ "is_return_program", linker->prog->mechanism->selector == SELECT_PENDING_RETURN },
		{ "last_branch_site", image->recorder.last_site },
		{ "memory_mask", image->memory.mask },
		{ "memory_reach", image->memory.reach },
		{ "nspec", options->nspec },
		{ "lowest_kernel_address", arch_host()->lowest_kernel_address },
		{ "ordered_stores", arch_host()->ordered_stores },
		{ "own_pid", getpid() },
		{ "page_size", getpagesize() },
		{ "pid_namespace", image->catalog->pid_namespace },
		{ "scratchsize", options->scratchsize },
		{ "shared_frames", image->memory.shared_frames },
		{ "slot_count", image->slot_count },
		{ "specsize", options->specsize },
		{ "speculations", image->memory.speculations },
		{ "stop_when_full", options->bufpolicy == BUFFER_FILL },
		{ "string_size", options->strsize + 1 },
		{ "target", image->catalog->target },
		{ "unwind_mask", image->unwinder.mask },
		{ "word_mask", image->memory.mask & ~UINT64_C(7) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		*value = constants[i].value;
		if (!strcmp(symbol, constants[i].name))
			return true;
	}
	return false;
}

/* The newest of that name. */
static bool find_map(const struct bpf_image *image, const char *name, uint64_t *index)
{
	for (*index = image->maps.count; (*index)--;) {
		if (!strcmp(name, image->maps.items[*index].name))
			return true;
	}
	return false;
}

struct error *find_kernel_field(struct bpf_image *image, const char *path, uint64_t *offset)
{
	const char *dot = strchr(path, '.');
	const char *name = arena_printf(&image->arena, "struct %.*s", (int)(dot - path), path);
	const struct type *type;
	struct member member;

	TRY(type_find_kernel(image->catalog->types, "vmlinux", name, &type));
	if (!type || !type_find_member(type, dot + 1, &member))
		return error_new("the script needs %s in %s, which this kernel lacks", dot + 1,
				 name);
	*offset = member.bit_offset / 8;
	return NULL;
}

static struct error *find_enumerator(struct bpf_image *image, const char *name, bool is_optional,
				     uint64_t *value)
{
	const struct type *type;

	TRY(type_of_kernel_enumerator(image->catalog->types, "vmlinux", name, &type));

	struct enumerator_list all = type ? type_enumerators(type) : (struct enumerator_list){ 0 };

	for (size_t i = 0; i < all.count; i++) {
		*value = all.items[i].value;
		if (!strcmp(all.items[i].name, name))
			return NULL;
	}
	*value = UINT64_MAX;
	return is_optional ? NULL : error_new("the script needs %s, which this kernel lacks", name);
}

static const char *after_prefix(const char *symbol, const char *prefix)
{
	return strncmp(symbol, prefix, strlen(prefix)) ? NULL : symbol + strlen(prefix);
}

static struct error *resolve_value(const struct linker *linker, const char *symbol,
				   struct bpf_insn *instruction)
{
	const char *map = after_prefix(symbol, "map."), *data = after_prefix(symbol, "data.");
	const char *field = after_prefix(symbol, "field.");
	const char *enumerator = after_prefix(symbol, "enumerator.");
	const char *optional = after_prefix(symbol, "optional.");
	uint64_t value = 0;

	if (field)
		TRY(find_kernel_field(linker->image, field, &value));
	else if (enumerator || optional)
		TRY(find_enumerator(linker->image, enumerator ?: optional, optional, &value));
	else if (!strcmp(symbol, "direct_load_type"))
		value = direct_load(linker->image->catalog)->type;
	else if (map || data ? !find_map(linker->image, map ?: data, &value)
			     : !find_constant(linker, symbol, &value))
		return error_new("the BPF runtime refers to an unknown symbol %s", symbol);

	instruction->imm = value;
	if (map || data)
		instruction->src_reg = map ? BPF_PSEUDO_MAP_FD : BPF_PSEUDO_MAP_VALUE;
	else if (instruction->code == LOAD_WIDE)
		instruction[1].imm = value >> 32;
	return NULL;
}

/*
 * From Linux 6.13, a function with 64 or more bytes of stack gets one private stack for each CPU,
 * even in a program that two threads can be inside at once. A program with a tail call keeps its
 * thread's stack, though the call be dead code: see check_max_stack_depth() in the verifier.
 */
static const struct bpf_insn refuse_private_stack[] = {
	{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 1 },
	{ BPF_JMP | BPF_JNE | BPF_K, BPF_REG_0, .off = 1 },
	{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call },
};

/* Without a JIT compiler, a program cannot have both calls and tail calls; nor a private stack. */
static bool allows_tail_call(struct catalog *catalog)
{
	const struct bpf_insn trial[] = {
		refuse_private_stack[0],
		refuse_private_stack[1],
		refuse_private_stack[2],
		{ BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = 1 },
		{ BPF_JMP | BPF_EXIT },
		{ BPF_ALU64 | BPF_MOV | BPF_K },
		{ BPF_JMP | BPF_EXIT },
	};
	struct catalog_state *state = catalog_state(catalog, refuse_private_stack);

	if (!state->value) {
		struct error *refusal = feature_probe_can_load_code(BPF_PROG_TYPE_KPROBE, trial,
								    ARRAY_SIZE(trial), NULL);

		state->value =
			arena_copy(&catalog->arena, &(bool){ !refusal || refusal->code != EINVAL },
				   sizeof(bool));
		error_free(refusal);
	}
	return *(bool *)state->value;
}

/* A program whose mechanism has a filter starts with this. */
static const struct bpf_insn call_filter[] = {
	{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1 },
	{ BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL },
	{ BPF_JMP | BPF_JNE | BPF_K, BPF_REG_0, .off = 1 },
	{ BPF_JMP | BPF_EXIT },
	{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_6 },
};

enum {
	FILTER_CALL = 1 /* its place above */
};

/* Returns where the function starts, appending it if it is new. */
static uint32_t include(const struct linker *linker, const struct object_function *function)
{
	struct compiled_prog *prog = linker->prog;
	struct arena *arena = &linker->image->arena;

	vec_for_each(linked, &prog->functions) {
		if (linked->function == function)
			return linked->start;
	}

	uint32_t start = prog->code.count;
	bool needs_own_stack =
		!start && prog->mechanism->may_sleep && allows_tail_call(linker->image->catalog);

	for (size_t i = 0; !start && prog->mechanism->filter && i < ARRAY_SIZE(call_filter); i++)
		vec_push_in(arena, &prog->code, call_filter[i]);
	for (size_t i = 0; needs_own_stack && i < ARRAY_SIZE(refuse_private_stack); i++)
		vec_push_in(arena, &prog->code, refuse_private_stack[i]);
	vec_push_in(arena, &prog->functions, { function, start, prog->code.count });
	vec_for_each(instruction, &function->code)
		vec_push_in(arena, &prog->code, *instruction);
	return start;
}

static const struct object_function *find_function(const struct linker *linker, const char *name)
{
	const struct map *runtime = &linker->image->runtime;
	struct object_function *found = map_get_string(&linker->prog->generated, name);

	if (!found && linker->prog->sleepable)
		found = map_get_string(runtime,
				       arena_printf(&linker->image->arena, "%s_sleeping", name));
	found = found ?: map_get_string(runtime, name);
	if (found && found->may_fall_into_loops)
		object_close_loops_by_jumps(&linker->image->arena, found);
	return found;
}

static struct error *resolve(const struct linker *linker, uint32_t at, const char *symbol)
{
	struct compiled_prog *prog = linker->prog;

	if (prog->code.items[at].code != (BPF_JMP | BPF_CALL))
		return resolve_value(linker, symbol, &prog->code.items[at]);

	if (!strcmp(symbol, DIRECT_LOAD_KFUNC)) {
		prog->code.items[at] = direct_load(linker->image->catalog)->cast;
		return NULL;
	}

	const struct object_function *callee = find_function(linker, symbol);

	if (!callee)
		return error_new("the BPF runtime has no function %s", symbol);

	uint32_t start = include(linker, callee);

	prog->code.items[at].imm = (int32_t)start - (int32_t)at - 1;
	return NULL;
}

static struct error *replace_cookie_helper(const struct linker *linker,
					   struct linked_function linked)
{
	struct compiled_prog *prog = linker->prog;

	for (size_t i = 0; i < linked.function->code.count; i++) {
		struct bpf_insn *insn = &prog->code.items[linked.body + i];

		if (insn->code != (BPF_JMP | BPF_CALL) || insn->src_reg ||
		    insn->imm != BPF_FUNC_get_attach_cookie)
			continue;
		insn->src_reg = BPF_PSEUDO_CALL;
		TRY(resolve(linker, linked.body + i, prog->mechanism->cookie));
	}
	return NULL;
}

static unsigned call_depth(const struct linker *linker, const struct object_function *function)
{
	unsigned deepest = 0;

	vec_for_each(reference, &function->references) {
		if (function->code.items[reference->at].code != (BPF_JMP | BPF_CALL) ||
		    !strcmp(reference->symbol, DIRECT_LOAD_KFUNC))
			continue;

		unsigned depth = call_depth(linker, find_function(linker, reference->symbol));

		deepest = MAX(deepest, depth);
	}
	return 1 + deepest;
}

struct error *link_prog(struct bpf_image *image, struct compiled_prog *prog)
{
	const struct linker linker = { image, prog };

	include(&linker, prog->generated.entries.items[0].value);
	if (prog->mechanism->filter)
		TRY(resolve(&linker, FILTER_CALL, prog->mechanism->filter));
	for (size_t i = 0; i < prog->functions.count; i++) {
		struct linked_function linked = prog->functions.items[i];

		vec_for_each(reference, &linked.function->references)
			TRY(resolve(&linker, linked.body + reference->at, reference->symbol));
		if (prog->mechanism->cookie)
			TRY(replace_cookie_helper(&linker, linked));
	}
	if (prog->functions.count > MAX_FUNCTIONS)
		return error_new(
			"the clauses of one probe need %zu BPF functions and the kernel allows "
			"%d: use fewer loops",
			prog->functions.count, MAX_FUNCTIONS);

	/* Newer kernels allow more, but a script that loads on one should load on all. */
	if (call_depth(&linker, prog->functions.items[0].function) > MAX_CALL_DEPTH)
		return error_new("the clauses of one probe make more than %d BPF calls in a chain: "
				 "nest fewer loops",
				 MAX_CALL_DEPTH);
	return NULL;
}

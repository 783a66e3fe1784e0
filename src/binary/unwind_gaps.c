/*
 * Rules for code that has no call-frame entry, from reading the code itself.
 *
 *  - lld and mold describe no PLT, and nobody describes .init and .fini. These are simple enough to
 *    follow exactly.
 *  - glibc ends the entry for clone() just before its system call, and has none for the start of
 *    its dynamic linker.
 *  - Anything else is unwound by its frame pointer, if it is seen to set one up. Where that would
 *    skip the caller, in a prologue, at a return or in a function with no frame, rules are exact.
 */
#include "arch/decoder.h"
#include "binary/symbols.h"
#include "binary/unwind_builder.h"

#define FUNCTION_ALIGNMENT 16
#define FUNCTION_WINDOW 4096 /* how much of a function is read */
#define STUBS_WINDOW (4 << 20)
#define SYSTEM_CALL_TAIL 64
#define CHEAPEST_SWEEP 128 /* as so many bytes of the budget */

struct sweep {
	struct unwind_builder *builder;
	const struct decoder *decoder;
	uint8_t *bytes;
	size_t size, offset;
	uint64_t start;
	struct instruction instruction;
};

static struct sweep sweep_begin(struct unwind_builder *builder, uint64_t start, size_t size)
{
	struct sweep sweep = { builder, decoder_for(builder->abi->machine), xcalloc(1, size),
			       .start = start };
	uint64_t offset = start - builder->range->start + builder->range->offset;
	struct error *error = elf_file_copy(builder->file, offset, sweep.bytes, size);

	builder->code_left -= MIN(builder->code_left, MAX(size, CHEAPEST_SWEEP));
	sweep.size = error || !sweep.decoder ? 0 : size;
	error_free(error);
	return sweep;
}

static void sweep_end(struct sweep *sweep)
{
	free(sweep->bytes);
}

static bool sweep_next(struct sweep *sweep)
{
	if (sweep->offset >= sweep->size ||
	    !sweep->decoder->decode(sweep->bytes + sweep->offset, sweep->size - sweep->offset,
				    sweep->start + sweep->offset, &sweep->instruction))
		return false;
	sweep->offset += sweep->instruction.length;
	return true;
}

static void add_kind(struct unwind_builder *builder, uint64_t address, enum unwind_rule_kind kind)
{
	unwind_builder_add(builder, address, &(struct unwind_rule){ kind });
}

/* The stack pointer is `depth` bytes lower than it was at the entry. */
static void add_depth(struct unwind_builder *builder, uint64_t address, int32_t depth)
{
	int word = builder->abi->word_size;
	struct unwind_rule rule = {
		.kind = RULE_CALL,
		.cfa = { depth + word, SLOT_SP },
		.caller = { { -word, SLOT_CFA, true },
			    { 0, SLOT_CFA },
			    { 0, SLOT_FP },
			    { 0, SLOT_SECOND_FP } },
	};

	if (builder->abi->has_link) {
		rule.cfa.offset = depth;
		rule.caller[SLOT_PC] = rule.caller[SLOT_SECOND_FP];
	}
	unwind_builder_add(builder, address, &rule);
}

static bool is_register(const struct operand *operand, int reg)
{
	return operand->kind == OPERAND_REGISTER && operand->reg == reg;
}

static bool writes(const struct sweep *sweep, unsigned reg)
{
	return !sweep->instruction.signs_link && sweep->instruction.writes >> reg & 1;
}

/* False if the instruction moves the stack pointer in a way that cannot be followed. */
static bool follow_depth(const struct sweep *sweep, int32_t *depth)
{
	const struct instruction *at = &sweep->instruction;
	bool adds = at->operation == OPERATION_ADD;

	if (at->control == CONTROL_NEXT)
		*depth -= at->stack_change;
	if (sweep->builder->abi->has_link && writes(sweep, sweep->builder->abi->second_fp))
		return false;
	if (!writes(sweep, sweep->builder->abi->sp))
		return true;
	if ((!adds && at->operation != OPERATION_SUBTRACT) ||
	    !is_register(&at->left, sweep->builder->abi->sp) ||
	    at->right.kind != OPERAND_CONSTANT || at->right.value != (int16_t)at->right.value ||
	    *depth > 1 << 20 || *depth < 0)
		return false;
	*depth += adds ? -at->right.value : at->right.value;
	return true;
}

/* Whether the stubs push a word before they jump to the first of them, as lazy ones do. */
static bool stubs_push(struct sweep sweep)
{
	for (bool pushed = false; sweep_next(&sweep);) {
		if (sweep.instruction.control == CONTROL_JUMP && !sweep.instruction.is_indirect &&
		    sweep.instruction.target == sweep.start)
			return pushed;
		pushed = sweep.instruction.stack_change < 0;
	}
	return false;
}

static void cover_stubs(struct unwind_builder *builder, uint64_t start, uint64_t end)
{
	CLEANUP(sweep_end)
	struct sweep sweep = sweep_begin(builder, start, MIN(end - start, STUBS_WINDOW));
	int32_t depth = stubs_push(sweep) ? builder->abi->word_size : 0;

	while (sweep_next(&sweep)) {
		add_depth(builder, sweep.instruction.address, depth);
		if (!follow_depth(&sweep, &depth))
			break;
		if (!instruction_falls_through(&sweep.instruction))
			depth = 0;
	}
	add_kind(builder, start + sweep.offset, RULE_NONE);
}

static bool sets_up_frame(const struct sweep *sweep)
{
	const struct frame_abi *abi = sweep->builder->abi;
	const struct instruction *at = &sweep->instruction;

	return writes(sweep, abi->fp) && is_register(&at->left, abi->sp);
}

/* Optimised code keeps pointers to locals in the same register. A frame saves it just before. */
static bool has_frame_pointer(struct sweep sweep)
{
	const struct instruction *at = &sweep.instruction;
	bool saved = false;

	while (sweep_next(&sweep)) {
		if (saved && sets_up_frame(&sweep))
			return true;
		if (at->to.kind == OPERAND_MEMORY && (uint8_t)at->to.reg == sweep.builder->abi->sp)
			saved = is_register(&at->left, sweep.builder->abi->fp);
		else if (at->control != CONTROL_NEXT || writes(&sweep, sweep.builder->abi->sp))
			saved = false;
	}
	return false;
}

/* Then the return address stays where the call put it. */
static bool is_frameless(struct sweep sweep)
{
	const struct frame_abi *abi = sweep.builder->abi;
	int32_t depth = 0;

	while (sweep_next(&sweep)) {
		if (!follow_depth(&sweep, &depth) || depth || writes(&sweep, abi->fp))
			return false;
	}
	return sweep.offset == sweep.size && sweep.size < FUNCTION_WINDOW;
}

static void cover_function(struct unwind_builder *builder, uint64_t start, uint64_t end,
			   bool is_entry)
{
	CLEANUP(sweep_end)
	struct sweep sweep = sweep_begin(builder, start, MIN(end - start, FUNCTION_WINDOW));
	bool is_unnamed_run = !is_entry && end - start > FUNCTION_WINDOW;
	enum unwind_rule_kind body =
		is_unnamed_run || has_frame_pointer(sweep) ? RULE_FRAME_POINTER : RULE_NONE;
	bool in_prologue = is_entry;
	int32_t depth = 0;

	if (is_entry && sweep.size && is_frameless(sweep)) {
		add_depth(builder, start, 0);
		return;
	}
	while (is_entry && sweep_next(&sweep)) {
		const struct instruction *at = &sweep.instruction;

		if (in_prologue || at->control == CONTROL_RETURN)
			add_depth(builder, at->address, in_prologue ? depth : 0);
		else
			add_kind(builder, at->address, body);
		in_prologue = in_prologue && instruction_falls_through(at) &&
			      (at->control != CONTROL_CALL || at->is_system_call) &&
			      !writes(&sweep, builder->abi->fp) &&
			      !writes(&sweep, builder->abi->second_fp) &&
			      follow_depth(&sweep, &depth);
	}
	add_kind(builder, start + sweep.offset, body);
}

/* Old linkers give a library the start of its code as an entry point. */
static bool is_program(const struct elf_file *file)
{
	const struct elf_section *text = elf_file_section(file, ".text");

	return file->type == ET_EXEC || elf_file_segment(file, PT_INTERP) || !text ||
	       file->entry != text->address;
}

/* Nothing calls the entry point. Returns where its code ends: at the first jump away. */
static uint64_t cover_start(struct unwind_builder *builder, uint64_t end)
{
	uint64_t start = builder->file->entry;
	CLEANUP(sweep_end)
	struct sweep sweep = sweep_begin(builder, start, MIN(end - start, FUNCTION_WINDOW));

	add_kind(builder, start, RULE_OUTERMOST);
	while (sweep_next(&sweep) && instruction_falls_through(&sweep.instruction))
		continue;
	return start + MAX(sweep.offset, 1);
}

static bool continues_with_system_call(struct unwind_builder *builder, uint64_t start, uint64_t end)
{
	if (start == builder->range->start || end - start > SYSTEM_CALL_TAIL)
		return false;

	CLEANUP(sweep_end) struct sweep sweep = sweep_begin(builder, start, end - start);

	return sweep_next(&sweep) && sweep.instruction.is_system_call;
}

static bool is_stubs(const char *section)
{
	return !strncmp(section, ".plt", strlen(".plt")) || !strcmp(section, ".iplt") ||
	       !strcmp(section, ".init") || !strcmp(section, ".fini");
}

void unwind_builder_cover_gap(struct unwind_builder *builder, uint64_t start, uint64_t end)
{
	if (start == end)
		return;
	if (is_stubs(builder->range->name) && builder->code_left) {
		cover_stubs(builder, start, end);
		return;
	}
	if (end - start < FUNCTION_ALIGNMENT && end % FUNCTION_ALIGNMENT == 0) {
		add_kind(builder, start, RULE_NONE);
		return;
	}
	if (builder->code_left && continues_with_system_call(builder, start, end))
		return;

	const struct symbol_table *symbols = elf_file_symbols(builder->file);

	while (start < end && builder->code_left) {
		const struct symbol *here = symbol_at(symbols, start);
		const struct symbol *next = symbol_after(symbols, start);
		uint64_t stop = next ? MIN(next->address, end) : end;

		if (here && here->size && here->address + here->size > start)
			stop = MIN(stop, here->address + here->size);
		if (start < builder->file->entry && builder->file->entry < stop)
			stop = builder->file->entry;
		if (start == builder->file->entry && is_program(builder->file)) {
			start = cover_start(builder, end);
			continue;
		}
		cover_function(builder, start, stop,
			       here && here->address == start && here->kind == SYMBOL_FUNCTION &&
				       !strstr(here->name, ".cold"));
		start = stop;
	}
	if (start < end)
		add_kind(builder, start, RULE_FRAME_POINTER);
}

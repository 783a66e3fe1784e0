/*
 * Rules for code that has no call-frame entry, from reading the code itself.
 *
 *  - lld and mold describe no PLT, and nobody describes .init and .fini. These are simple enough to
 *    follow exactly.
 *  - glibc ends the entry for clone() just before its system call, and has none for the start of
 *    its dynamic linker.
 *  - The compiler's start-up files have no entries, and in a stripped file no symbols either. Such
 *    short runs are read backwards from their returns, where the frame is known to be empty.
 *  - Anything else is unwound by its frame pointer, if it is seen to set one up. Where that would
 *    skip the caller, in a prologue, at a return or in a function with no frame, rules are exact.
 */
#include "arch/decoder.h"
#include "elf/symbols.h"
#include "unwind/builder.h"

#define FUNCTION_ALIGNMENT 16
#define FUNCTION_WINDOW 4096 /* how much of a function is read */
#define STUBS_WINDOW (4 << 20)
#define SYSTEM_CALL_TAIL 64
#define SHORT_RUN 512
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
static struct unwind_rule rule_at_depth(const struct unwind_builder *builder, int32_t depth)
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
	return rule;
}

static void add_depth(struct unwind_builder *builder, uint64_t address, int32_t depth)
{
	struct unwind_rule rule = rule_at_depth(builder, depth);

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

/* Whether the PLT stubs push a word before they jump to PLT0, as with lazy binding. */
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

/* Optimised code may point this register at locals; a real prologue saves it just before. */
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

/* In a frameless function, the return address stays where the call put it. */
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

/* The rule before an instruction, given the one after it. */
static struct unwind_rule undo(const struct sweep *sweep, struct unwind_rule rule)
{
	const struct frame_abi *abi = sweep->builder->abi;
	const struct instruction *at = &sweep->instruction;
	int32_t after = rule.cfa.offset, growth = 0;

	/* A call with an empty frame after it never returns: what follows is another function. */
	if (!rule.kind || !follow_depth(sweep, &growth) || after - growth < abi->word_size ||
	    (at->control == CONTROL_CALL && after == abi->word_size))
		return (struct unwind_rule){ RULE_NONE };
	rule.cfa.offset -= growth;
	for (unsigned slot = SLOT_FP; slot < FOLLOWED_SLOTS; slot++) {
		struct unwind_source *source = &rule.caller[slot];
		int reg = slot == SLOT_FP ? abi->fp : abi->second_fp;
		bool is_kept = source->slot == slot;
		bool is_made_here = source->is_in_memory && source->offset < -rule.cfa.offset;

		if (is_kept && at->stack_change > 0 && is_register(&at->to, reg))
			*source = (struct unwind_source){ -rule.cfa.offset, SLOT_CFA, true };
		else if (is_made_here && at->stack_change < 0 && is_register(&at->left, reg))
			*source = (struct unwind_source){ .slot = slot };
		else if (is_made_here || (is_kept && writes(sweep, reg)))
			*source = (struct unwind_source){ .slot = SLOT_UNKNOWN };
	}
	return rule;
}

/* One pass over the instructions. `rules` is by offset. False if two paths disagree. */
static bool read_backwards(struct sweep sweep, const uint16_t *offsets, size_t count,
			   struct unwind_rule *rules)
{
	const struct instruction *at = &sweep.instruction;

	while (count--) {
		struct unwind_rule next = { RULE_NONE }, taken = { RULE_NONE };

		sweep.offset = offsets[count];
		sweep_next(&sweep);
		if (instruction_falls_through(at))
			next = undo(&sweep, rules[sweep.offset]);
		if (at->control == CONTROL_RETURN)
			taken = rule_at_depth(sweep.builder, 0);
		else if (at->control == CONTROL_JUMP && !at->is_indirect &&
			 at->target - sweep.start < sweep.size)
			taken = rules[at->target - sweep.start];
		if (next.kind && taken.kind && next.cfa.offset != taken.cfa.offset)
			return false;
		rules[offsets[count]] = taken.kind ? taken : next;
	}
	return true;
}

/* Needs no function boundaries. Code that reaches no return gets the rule `body`. */
static bool cover_short_run(struct sweep sweep, enum unwind_rule_kind body)
{
	AUTO_FREE struct unwind_rule *rules = xcalloc(sweep.size + 1, sizeof(*rules));
	uint16_t offsets[SHORT_RUN];
	size_t count = 0;

	while (sweep_next(&sweep))
		offsets[count++] = sweep.instruction.address - sweep.start;
	if (!count || sweep.offset < sweep.size)
		return false;

	/* The second pass is for the jumps that go backwards. */
	for (int pass = 0; pass < 2; pass++) {
		if (!read_backwards(sweep, offsets, count, rules))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		struct unwind_rule *rule = &rules[offsets[i]];

		rule->kind = rule->kind ?: body;
		unwind_builder_add(sweep.builder, sweep.start + offsets[i], rule);
	}
	return true;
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

	if (!is_entry && sweep.size <= SHORT_RUN && sweep.size &&
	    sweep.decoder->return_address_size && cover_short_run(sweep, body))
		return;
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
	if (end - start > builder->bare_size) {
		builder->bare_offset = start - builder->range->start + builder->range->offset;
		builder->bare_size = end - start;
	}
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

		/* A label does not end the function around it. */
		if (here && next && next->kind == SYMBOL_LABEL && here->size > stop - here->address)
			stop = end;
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

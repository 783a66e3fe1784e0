/*
 * Machine code: decoding, the control-flow graph, the outcome analysis, and the replay of a call.
 * The input is an ELF file, or else a `struct header` and then the bytes of one function.
 */
#include <elf.h>

#include "base/reader.h"
#include "command/inspect/describe.h"
#include "flow/outcome.h"
#include "fuzz.h"

enum {
	MOST_STEPS = 256,
	MOST_FUNCTIONS = 16,
};

struct header {
	uint8_t machine;
	uint8_t flags;
	uint8_t cold_size, data_size; /* of what follows the body: a .cold part, then jump tables */
	uint8_t choices;              /* which way the replayed call goes at each branch */
};

enum {
	IN_KERNEL = 1,
	WHOLE_PATH = 2,
	INT_RESULT = 4,
	ANY_RESULT = 8,
	COPIED_TESTS = 16,
};

static void require(bool holds)
{
	if (!holds)
		abort();
}

/* A probe goes where the graph says that an instruction starts, so that must be consistent. */
static void check_graph(const struct cfg *cfg)
{
	static const uint64_t registers[32] = { 1, 2, 3 };

	vec_for_each(node, &cfg->nodes) {
		const struct instruction *instruction = &node->instruction;

		require(instruction->length &&
			cfg_node_offset(node) + instruction->length <= node->piece->size);
		require(!node->next ||
			node->next->instruction.address == instruction_end(instruction));
		vec_for_each(target, &node->jumps_to)
			require(cfg_node_index(cfg, *target) < cfg->nodes.count);
		if (instruction->is_conditional)
			condition_holds(&instruction->condition, instruction->address, registers);
	}
}

/* Follows one path from the entry, and lists the watches that would fire. Returns its exit. */
static const struct cfg_node *walk(const struct outcome_analysis *analysis, unsigned choices,
				   branch_edge_list *events)
{
	const struct cfg_node *node = analysis->cfg->nodes.items;

	for (int step = 0; node && step < MOST_STEPS; step++) {
		bool jumps =
			!node->next || (node->instruction.is_conditional && rand_r(&choices) & 1);
		struct branch_edge branch = { node, !node->instruction.is_conditional
							    ? DIRECTION_ANY
						    : jumps ? DIRECTION_TAKEN
							    : DIRECTION_NOT_TAKEN };

		if (branch_edge_list_has(&analysis->watches, branch))
			vec_push(events, branch);
		if (jumps && node->exit)
			return node;
		node = jumps && node->jumps_to.count
			       ? node->jumps_to.items[rand_r(&choices) % node->jumps_to.count]
			       : node->next;
	}
	return NULL;
}

static void replay(const struct outcome_analysis *analysis, unsigned choices)
{
	AUTO_VEC branch_edge_list events = { 0 };
	AUTO_VEC return_cause_list causes = { 0 };
	const struct cfg_node *exit = walk(analysis, choices, &events);
	size_t count = analysis->outcomes.count;

	analysis_explain(analysis, events.items, events.count, exit,
			 count ? analysis->outcomes.items[choices % count].value : 0, &causes);
	vec_for_each(cause, &causes)
		require(cause->events_seen <= events.count);
}

static struct error *analyse(const struct cfg *cfg, const struct header *header)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	uint64_t *source_tests = arena_array(&arena, cfg->nodes.count, sizeof(*source_tests));
	struct outcome_query query = {
		cfg,
		{ -MAX_ERRNO, header->flags & ANY_RESULT ? INT64_MAX : -1,
		  header->flags & INT_RESULT ? sizeof(int) : 0 },
		header->flags & WHOLE_PATH,
		header->flags & COPIED_TESTS ? source_tests : NULL,
	};
	struct outcome_analysis *analysis;

	for (size_t i = 0; i < cfg->nodes.count; i++)
		source_tests[i] = i % 4;
	check_graph(cfg);
	returns_its_argument(cfg);
	TRY(analyse_outcomes(&arena, &query, &analysis));
	analysis_avoid_hazards(analysis, &arena, header->flags & IN_KERNEL);
	replay(analysis, header->choices);
	return NULL;
}

static struct error *analyse_symbol(struct code_module *module, const struct symbol *symbol)
{
	CLEANUP(text_free) struct text assembly = { 0 };
	const struct code_function *function;

	TRY(code_module_function(module, symbol, &function));
	if (function->cfg->nodes.count)
		describe_instruction(&assembly,
				     &(struct insn_ref){ function, function->cfg->nodes.items });
	function_study_calls(function);
	return analyse(function->cfg, &(struct header){ 0 });
}

static struct error *analyse_file(struct elf_file *file)
{
	CLEANUP(code_module_destroy_at) struct code_module *module = NULL;
	symbol_list functions = { 0 };

	TRY(code_module_of_file(file, &module));
	code_module_find(module, "", &functions);
	for (size_t i = 0; i < MIN(functions.count, MOST_FUNCTIONS); i++)
		error_free(analyse_symbol(module, functions.items[i]));
	return NULL;
}

/* Every address outside the function has one of the names that the analysis treats specially. */
static const char *name_at(UNUSED void *context, uint64_t address)
{
	static const char *const names[] = {
		"abort",
		"callee",
		"__x86_return_thunk",
		"__x86_indirect_thunk_rax",
		"__s390_indirect_jump_r14",
		"__s390_indirect_jump_r1",
	};

	return address & 0x10000 ? names[address / 4 % ARRAY_SIZE(names)] : NULL;
}

/* The input repeats through the address space, so that any table can be read. */
static bool read_table(void *context, uint64_t address, unsigned size, uint64_t *value)
{
	const struct reader *memory = context;
	size_t offset = (uint16_t)address % reader_left(memory);
	struct reader entry = *memory;

	reader_seek(&entry, offset);
	if (reader_left(&entry) < size)
		return false;
	*value = reader_unsigned(&entry, size);
	return true;
}

/* Only one instruction, since Capstone takes longer to start than all the rest to run. */
static void print_one(const struct cfg *cfg, unsigned choice)
{
	const struct cfg_node *node = &cfg->nodes.items[choice % cfg->nodes.count];
	const uint8_t *bytes = node->piece->bytes + cfg_node_offset(node);
	const struct instruction *instruction = &node->instruction;
	CLEANUP(text_free) struct text assembly = { 0 };

	cfg->decoder->print(bytes, instruction->length, instruction->address, node->target_name,
			    &assembly);
	if (cfg->decoder->branch_slot)
		cfg->decoder->branch_slot(bytes, instruction->length,
					  &(struct effective_address){ 0 });
}

static struct error *analyse_bytes(const struct header *header, const uint8_t *bytes, size_t size)
{
	static const unsigned machines[] = { EM_X86_64, EM_AARCH64, EM_S390, EM_386 };
	const struct decoder *decoder =
		decoder_for(machines[header->machine % ARRAY_SIZE(machines)]);
	uint64_t start = header->flags & IN_KERNEL ? 0xffffffff81000000 : 0x400000;

	if (!decoder || size <= (size_t)header->cold_size + header->data_size)
		return NULL;

	CLEANUP(arena_free) struct arena arena = { 0 };
	size_t body_size = size - header->cold_size - header->data_size;
	struct code_piece pieces[] = {
		{ "f", start, bytes, body_size },
		{ "f.cold", start + body_size, bytes + body_size, header->cold_size },
	};
	struct reader memory = reader_over(bytes, size, decoder->is_big_endian);
	const struct cfg *cfg =
		cfg_build(&arena, decoder, pieces, header->cold_size ? 2 : 1,
			  &(struct cfg_environment){ name_at, read_table, &memory });

	if (cfg->nodes.count)
		print_one(cfg, header->choices);
	return analyse(cfg, header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ELF_FILE struct elf_file *file = input_as_elf(data, size);

	if (file)
		error_free(analyse_file(file));
	else if (size > sizeof(struct header))
		error_free(analyse_bytes((const struct header *)data, data + sizeof(struct header),
					 size - sizeof(struct header)));
	return 0;
}

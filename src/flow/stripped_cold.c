#include "flow/stripped_cold.h"

enum {
	LONGEST_PLAIN_NOP = 4,
	SEARCHED_BYTES = 1024, /* a part that needs no frame is short */
};

struct frame_test {
	const struct decoder *decoder;
	uint64_t address;
	bool has_frame;
};

static void test_row(void *context, UNUSED const struct cfi_fde *fde, const struct cfi_row *row)
{
	struct frame_test *test = context;

	if (row->start <= test->address && test->address < row->end)
		test->has_frame = row->cfa.kind != CFI_IN_REGISTER ||
				  row->cfa.column != test->decoder->stack_register ||
				  row->cfa.offset != test->decoder->entry_frame_size;
}

/* No function does, so this code goes on with the frame of another. */
static bool starts_with_a_frame(struct code_module *module, const struct cfi_fde *fde)
{
	struct frame_test test = { module->decoder, fde->start };
	size_t size = MIN(fde->end - fde->start, LONGEST_PLAIN_NOP);
	uint8_t bytes[LONGEST_PLAIN_NOP] = { 0 };
	struct instruction first;

	/* GCC puts a nop before a landing pad that would start the part, and gives it no frame. */
	error_free(module->ops->read(module, fde->start, bytes, size));
	if (module->decoder->decode(bytes, size, fde->start, &first) && first.is_padding)
		test.address += first.length;
	error_free(cfi_run(fde, test_row, &test));
	return test.has_frame;
}

/* A jump to the function's entry is only another tail call. */
static bool jumps_back(const struct code_function *function, const struct cfi_fde *fde)
{
	struct code_module *module = function->module;
	size_t size = MIN(fde->end - fde->start, SEARCHED_BYTES);
	uint8_t bytes[SEARCHED_BYTES] = { 0 };
	struct instruction instruction;

	error_free(module->ops->read(module, fde->start, bytes, size));
	for (size_t at = 0; at < size && module->decoder->decode(bytes + at, size - at,
								 fde->start + at, &instruction);
	     at += instruction.length) {
		if (instruction.control == CONTROL_JUMP &&
		    instruction.target != function->symbol->address &&
		    cfg_node_at(function->cfg, instruction.target))
			return true;
	}
	return false;
}

/* The FDE around an address that neither a symbol nor a PLT holds, or NULL. */
static const struct cfi_fde *unnamed_code_at(struct code_module *module, uint64_t address)
{
	const struct elf_section *section = elf_file_section_at(module->symbols->file, address);

	if (!section || string_starts_with(section->name, ".plt") ||
	    symbol_at(module->symbols, address))
		return NULL;
	return cfi_find(code_module_cfi(module), address);
}

static bool is_cold_part(const struct code_function *function, const struct cfi_fde *fde,
			 uint64_t target)
{
	const struct code_piece *body = function->cfg->pieces.items;

	if (fde->start < body->address + body->size && body->address < fde->end)
		return false;
	/* Assembly functions share code by jumping into each other's middle. */
	return starts_with_a_frame(function->module, fde) ||
	       (target == fde->start && jumps_back(function, fde));
}

static const struct cfi_fde *part_jumped_to(const struct code_function *function)
{
	vec_for_each(node, &function->cfg->nodes) {
		uint64_t target = node->instruction.target;
		const struct cfi_fde *fde =
			node->exit == EXIT_TAIL_CALL && !node->instruction.is_indirect
				? unnamed_code_at(function->module, target)
				: NULL;

		if (fde && is_cold_part(function, fde, target))
			return fde;
	}
	return NULL;
}

static bool is_stray_case(const struct cfg *cfg, uint64_t address)
{
	vec_for_each(node, &cfg->nodes) {
		if (node->stray_case == address)
			return true;
	}
	return false;
}

/*
 * For a part that only a jump table or an exception leads to. GCC describes it right after its
 * function, and the linker puts it before all hot code.
 */
static const struct cfi_fde *part_described_next(const struct code_function *function)
{
	struct code_module *module = function->module;
	const struct cfi_fde *body = cfi_find(code_module_cfi(module), function->symbol->address);
	const struct cfi_fde *next = body && body->next_start && body->next_start < body->start
					     ? unnamed_code_at(module, body->next_start)
					     : NULL;

	if (!next)
		return NULL;
	return is_cold_part(function, next, next->start) ||
			       is_stray_case(function->cfg, next->start)
		       ? next
		       : NULL;
}

bool find_stripped_cold_part(const struct code_function *function, struct symbol *part)
{
	if (function->module->is_kernel)
		return false;

	const struct cfi_fde *fde = part_jumped_to(function) ?: part_described_next(function);

	if (fde)
		*part = (struct symbol){ .address = fde->start,
					 .size = fde->end - fde->start,
					 .kind = SYMBOL_FUNCTION };
	return fde;
}

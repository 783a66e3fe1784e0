#include "flow/stripped_cold.h"

enum {
	SEARCHED_BYTES = 1024 /* a part that needs no frame is short */
};

struct frame_test {
	const struct decoder *decoder;
	bool has_frame;
};

static void test_first_row(void *context, const struct cfi_fde *fde, const struct cfi_row *row)
{
	struct frame_test *test = context;

	if (row->start == fde->start && row->end > row->start)
		test->has_frame = row->cfa.kind != CFI_IN_REGISTER ||
				  row->cfa.column != test->decoder->stack_register ||
				  row->cfa.offset != test->decoder->entry_frame_size;
}

/* No function does, so this code goes on with the frame of another. */
static bool starts_with_a_frame(const struct decoder *decoder, const struct cfi_fde *fde)
{
	struct frame_test test = { decoder };

	error_free(cfi_run(fde, test_first_row, &test));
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
	return starts_with_a_frame(function->module->decoder, fde) ||
	       (target == fde->start && jumps_back(function, fde));
}

bool find_stripped_cold_part(const struct code_function *function, struct symbol *part)
{
	struct code_module *module = function->module;

	if (module->is_kernel)
		return false;
	vec_for_each(node, &function->cfg->nodes) {
		uint64_t target = node->instruction.target;
		const struct cfi_fde *fde =
			node->exit == EXIT_TAIL_CALL && !node->instruction.is_indirect
				? unnamed_code_at(module, target)
				: NULL;

		if (fde && is_cold_part(function, fde, target)) {
			*part = (struct symbol){ .address = fde->start,
						 .size = fde->end - fde->start,
						 .kind = SYMBOL_FUNCTION };
			return true;
		}
	}
	return false;
}

/*
 * The resolver is read, not run: its targets are the functions whose addresses it takes. A process
 * calls only one of them, so probing them all needs no process, and is right for every process.
 */
#include "probe/ifunc.h"

#include "binary/cfi.h"

/* 32-bit code adds a constant to the address of the GOT instead. */
static uint64_t address_taken(struct elf_file *file, const struct instruction *instruction)
{
	const struct elf_section *got =
		elf_file_section(file, ".got.plt") ?: elf_file_section(file, ".got");

	if (instruction->control != CONTROL_NEXT)
		return 0;
	if (instruction->reference && !(file->address_size == 4 && file->type == ET_DYN))
		return instruction->reference;
	if (instruction->operation == OPERATION_MOVE && instruction->left.kind == OPERAND_CONSTANT)
		return instruction->left.value;
	if (got && instruction->operation == OPERATION_ADD &&
	    instruction->right.kind == OPERAND_CONSTANT)
		return (uint32_t)(got->address + instruction->right.value);
	return 0;
}

/* In a stripped library the targets have no symbols, but their call-frame entries bound them. */
static const struct symbol *function_starting_at(struct elf_file *file,
						 const struct function *resolver, struct cfi *cfi,
						 uint64_t address)
{
	struct image *image = resolver->image;
	const struct symbol *symbol = symbol_at(image->symbols, address);

	if (symbol)
		return symbol->address == address && symbol->kind == SYMBOL_FUNCTION ? symbol
										     : NULL;
	if (!cfi->eh_frame.file)
		error_free(cfi_read(file, cfi));

	const struct cfi_fde *fde = cfi_find(cfi, address);

	if (!fde || fde->start != address)
		return NULL;

	/* The second one ends the search for aliases. */
	struct symbol *made = arena_array(&image->arena, 2, sizeof(*made));

	*made = (struct symbol){ resolver->symbol->name, address, fde->end - address };
	return made;
}

struct error *ifunc_targets(struct elf_file *file, const struct function *resolver,
			    function_list *targets)
{
	CLEANUP(cfi_free) struct cfi cfi = { 0 };

	vec_for_each(point, &resolver->code->points) {
		uint64_t address = address_taken(file, &point->instruction);
		bool is_new = address;

		vec_for_each(known, targets)
			is_new &= (*known)->symbol->address != address;

		const struct symbol *symbol =
			is_new ? function_starting_at(file, resolver, &cfi, address) : NULL;
		const struct function *target;

		if (!symbol)
			continue;
		TRY(image_function(resolver->image, symbol, &target));
		vec_push_in(&resolver->image->arena, targets, target);
	}
	if (!targets->count)
		return error_new(
			"%s is an IFUNC, and its resolver does not show what it resolves to; "
			"probe that function by its own name",
			resolver->symbol->name);
	return NULL;
}

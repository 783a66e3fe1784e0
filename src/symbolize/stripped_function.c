#include "symbolize/stripped_function.h"

#include "unwind/cfi.h"

enum {
	LONGEST_RESOLVER = 1024,
	MOST_RESOLVERS = 4096, /* bounds the time that a hostile file can take */
};

struct stripped_function_index {
	VEC(struct symbol) functions; /* by address */
};

/* 32-bit code adds a constant to the address of the GOT instead. */
uint64_t resolver_address_taken(const struct elf_file *file, const struct instruction *instruction)
{
	if (instruction->control != CONTROL_NEXT)
		return 0;
	if (instruction->reference && !(file->address_size == 4 && file->type == ET_DYN))
		return instruction->reference;
	if (instruction->operation == OPERATION_MOVE && instruction->left.kind == OPERAND_CONSTANT)
		return instruction->left.value;
	if (instruction->operation != OPERATION_ADD || instruction->right.kind != OPERAND_CONSTANT)
		return 0;

	const struct elf_section *got =
		elf_file_section(file, ".got.plt") ?: elf_file_section(file, ".got");

	return got ? (uint32_t)(got->address + instruction->right.value) : 0;
}

static int compare_address(const void *key, const void *element)
{
	const struct symbol *function = element;
	uint64_t address = *(const uint64_t *)key;

	return address < function->address ? -1 : address - function->address >= function->size;
}

static struct symbol *find(const struct stripped_function_index *index, uint64_t address)
{
	return index->functions.count
		       ? bsearch(&address, index->functions.items, index->functions.count,
				 sizeof(struct symbol), compare_address)
		       : NULL;
}

static void add_functions(struct elf_file *file, struct stripped_function_index *index)
{
	CLEANUP(cfi_free) struct cfi cfi = { 0 };
	uint64_t covered = 0;

	/* Whoever unwinds through the file reports any damage. */
	error_free(cfi_read(file, &cfi));
	vec_for_each(fde, &cfi.fdes) {
		if (fde->start < covered || fde->end <= fde->start)
			continue;
		vec_push_in(&file->arena, &index->functions,
			    { .address = fde->start, .size = fde->end - fde->start });
		covered = fde->end;
	}
}

static void name_targets(struct elf_file *file, const struct symbol *resolver)
{
	const struct decoder *decoder = decoder_for(file->machine);
	size_t size = MIN(resolver->size, LONGEST_RESOLVER);
	uint8_t bytes[LONGEST_RESOLVER] = { 0 };
	struct instruction instruction;
	uint64_t offset;

	if (!decoder || !elf_file_offset_of(file, resolver->address, &offset))
		return;
	error_free(elf_file_copy(file, offset, bytes, size));
	for (size_t at = 0; at < size && decoder->decode(bytes + at, size - at,
							 resolver->address + at, &instruction);
	     at += instruction.length) {
		uint64_t address = resolver_address_taken(file, &instruction);
		struct symbol *target = find(file->stripped_functions, address);

		if (target && target->address == address &&
		    (!target->name || resolver->name[0] != '_'))
			target->name = resolver->name;
	}
}

static void index_file(struct elf_file *file)
{
	const struct symbol *last = NULL;
	size_t resolvers = 0;

	file->stripped_functions = arena_alloc(&file->arena, sizeof(*file->stripped_functions));
	add_functions(file, file->stripped_functions);
	vec_for_each(symbol, &elf_file_symbols(file)->symbols) {
		if (symbol->kind != SYMBOL_IFUNC || (last && last->address == symbol->address) ||
		    ++resolvers > MOST_RESOLVERS)
			continue;
		name_targets(file, symbol);
		last = symbol;
	}
}

const struct symbol *stripped_function_at(struct elf_file *file, uint64_t address)
{
	if (!file->stripped_functions)
		index_file(file);
	return find(file->stripped_functions, address);
}

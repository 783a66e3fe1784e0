/* Call-frame information: the CIEs and FDEs of .eh_frame and .debug_frame, and their rows. */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"

/* Rules for higher registers are read and dropped. No machine needs one to find a caller. */
#define CFI_REGISTERS 128

struct cfi_section {
	struct elf_file *file;
	const char *name;
	struct reader bytes; /* empty if the file has no such section */
	uint64_t address;
	bool is_eh;
	struct map cies;        /* by offset */
	struct map relocations; /* by offset; only in a relocatable file */
	struct arena arena;
};

struct cfi_cie {
	const struct cfi_section *section;
	uint64_t offset;
	const char *augmentation;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	uint8_t version, address_size, pointer_encoding;
	bool is_signal_frame;
	struct reader instructions;
};

struct cfi_fde {
	const struct cfi_cie *cie;
	uint64_t offset;
	uint64_t start, end;
	uint64_t next_start; /* of the FDE that follows it in its section, or 0 */
	struct reader instructions;
};

/* Both of a file's sections; .debug_frame may come from its debug file. */
struct cfi {
	struct cfi_section eh_frame, debug_frame;
	VEC(struct cfi_fde) fdes; /* by address; .eh_frame's first where both describe a function */
};

/* After an error, `cfi` still holds the entries before the damage, and must be freed. */
MUST_USE struct error *cfi_read(struct elf_file *file, struct cfi *cfi);
void cfi_free(struct cfi *cfi);

/* The FDE that covers an address, or NULL. */
const struct cfi_fde *cfi_find(const struct cfi *cfi, uint64_t address);

/* Reads an address in the encoding of a CIE, from a reader over part of its section. */
uint64_t cfi_read_address(const struct cfi_cie *cie, struct reader *reader);

enum cfi_operands {
	CFI_HAS_REGISTER = 1,
	CFI_HAS_OTHER_REGISTER = 2,
	CFI_HAS_NUMBER = 4,
	CFI_HAS_EXPRESSION = 8,
};

struct cfi_instruction {
	uint8_t opcode; /* DW_CFA_*, less any operand in its low bits */
	const char *name;
	unsigned operands; /* enum cfi_operands */
	uint64_t column;
	int64_t number; /* the other register, or bytes: the alignment factor is applied */
	struct reader expression;
};

/* Returns false at the end, and sets `instructions->failed` if that is a bad instruction. */
bool cfi_decode(const struct cfi_cie *cie, struct reader *instructions,
		struct cfi_instruction *instruction);

enum cfi_rule_kind {
	CFI_UNSPECIFIED,
	CFI_UNDEFINED,
	CFI_SAME,
	CFI_AT_OFFSET, /* from the CFA */
	CFI_IS_OFFSET,
	CFI_IN_REGISTER, /* for the CFA, plus the offset */
	CFI_AT_EXPRESSION,
	CFI_IS_EXPRESSION,
};

struct cfi_rule {
	uint8_t kind;
	uint16_t column;
	uint32_t expression_size;
	int64_t offset;
	const uint8_t *expression;
};

struct cfi_row {
	uint64_t start, end;
	struct cfi_rule cfa;
	unsigned column_count; /* the rules from here on are unspecified, whatever they hold */
	struct cfi_rule columns[CFI_REGISTERS];
};

static inline const struct cfi_rule *cfi_rule_of(const struct cfi_row *row, uint64_t column)
{
	static const struct cfi_rule unspecified;

	return column < row->column_count ? &row->columns[column] : &unspecified;
}

typedef void cfi_row_fn(void *context, const struct cfi_fde *fde, const struct cfi_row *row);

/* Runs an FDE's instructions, and passes on each row in order. A row may be empty. */
MUST_USE struct error *cfi_run(const struct cfi_fde *fde, cfi_row_fn *visit, void *context);

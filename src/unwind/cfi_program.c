/* The call-frame instructions, and the machine that runs them: DWARF 5 section 6.4.2. */
#include <dwarf.h>
#include <inttypes.h>

#include "unwind/cfi.h"

#define REMEMBERED_LIMIT 64

/*
 * The operands of each instruction, a letter for each:
 *   r  a register            o  another register       e  an expression
 *   u  unsigned bytes        a  an address             1 2 4 8  an advance of that size
 *   U  unsigned, factored    S  signed, factored       N  unsigned, factored and negated
 *   R  a register, and A an advance, in the opcode's low six bits
 */
#define FORM(name, operands) [DW_CFA_##name] = { #name, operands }
static const struct instruction_form {
	const char *name, *operands;
} forms[] = {
	FORM(nop, ""),
	FORM(set_loc, "a"),
	FORM(advance_loc1, "1"),
	FORM(advance_loc2, "2"),
	FORM(advance_loc4, "4"),
	FORM(offset_extended, "rU"),
	FORM(restore_extended, "r"),
	FORM(undefined, "r"),
	FORM(same_value, "r"),
	FORM(register, "ro"),
	FORM(remember_state, ""),
	FORM(restore_state, ""),
	FORM(def_cfa, "ru"),
	FORM(def_cfa_register, "r"),
	FORM(def_cfa_offset, "u"),
	FORM(def_cfa_expression, "e"),
	FORM(expression, "re"),
	FORM(offset_extended_sf, "rS"),
	FORM(def_cfa_sf, "rS"),
	FORM(def_cfa_offset_sf, "S"),
	FORM(val_offset, "rU"),
	FORM(val_offset_sf, "rS"),
	FORM(val_expression, "re"),
	FORM(MIPS_advance_loc8, "8"),
	FORM(AARCH64_negate_ra_state, ""),
	FORM(GNU_args_size, "u"),
	FORM(GNU_negative_offset_extended, "rN"),
	FORM(advance_loc, "A"),
	FORM(offset, "RU"),
	FORM(restore, "R"),
};

struct cfi_machine {
	const struct cfi_fde *fde;
	struct cfi_row row, initial;
	VEC(struct cfi_row) remembered;
	cfi_row_fn *visit;
	void *context;
};

static uint64_t read_number(const struct cfi_cie *cie, struct reader *reader, char letter,
			    uint8_t low_bits)
{
	switch (letter) {
	case 'A':
		return low_bits * cie->code_alignment;
	case 'a':
		return cfi_read_address(cie, reader);
	case 'o':
	case 'u':
		return reader_uleb128(reader);
	case 'U':
		return reader_uleb128(reader) * cie->data_alignment;
	case 'S':
		return (uint64_t)reader_sleb128(reader) * cie->data_alignment;
	case 'N':
		return -reader_uleb128(reader) * cie->data_alignment;
	default:
		return reader_unsigned(reader, letter - '0') * cie->code_alignment;
	}
}

bool cfi_decode(const struct cfi_cie *cie, struct reader *instructions,
		struct cfi_instruction *instruction)
{
	if (!reader_left(instructions))
		return false;

	uint8_t byte = reader_unsigned(instructions, 1), opcode = byte & 0xc0 ?: byte;
	const struct instruction_form *form = &forms[opcode];

	if (!form->name) {
		instructions->failed = true;
		return false;
	}
	*instruction = (struct cfi_instruction){ opcode, form->name };
	for (const char *letter = form->operands; *letter; letter++) {
		if (*letter == 'r' || *letter == 'R') {
			instruction->operands |= CFI_HAS_REGISTER;
			instruction->column =
				*letter == 'R' ? byte & 0x3fU : reader_uleb128(instructions);
		} else if (*letter == 'e') {
			instruction->operands |= CFI_HAS_EXPRESSION;
			instruction->expression =
				reader_slice(instructions, reader_uleb128(instructions));
		} else {
			instruction->operands |=
				*letter == 'o' ? CFI_HAS_OTHER_REGISTER : CFI_HAS_NUMBER;
			instruction->number = read_number(cie, instructions, *letter, byte & 0x3f);
		}
	}
	return !instructions->failed;
}

static void copy_rules(struct cfi_row *to, const struct cfi_row *from)
{
	to->cfa = from->cfa;
	to->column_count = from->column_count;
	memcpy(to->columns, from->columns, from->column_count * sizeof(struct cfi_rule));
}

static void set_column(struct cfi_row *row, uint64_t column, struct cfi_rule rule)
{
	if (column >= CFI_REGISTERS)
		return;
	while (row->column_count <= column)
		row->columns[row->column_count++] = (struct cfi_rule){ CFI_UNSPECIFIED };
	row->columns[column] = rule;
}

static struct cfi_rule rule_for(const struct cfi_instruction *instruction)
{
	struct cfi_rule rule = {
		.offset = instruction->number,
		.expression = instruction->expression.bytes,
		.expression_size = instruction->expression.size,
	};

	switch (instruction->opcode) {
	case DW_CFA_undefined:
		return (struct cfi_rule){ CFI_UNDEFINED };
	case DW_CFA_same_value:
		return (struct cfi_rule){ CFI_SAME };
	case DW_CFA_register:
		return (struct cfi_rule){ CFI_IN_REGISTER,
					  MIN((uint64_t)instruction->number, UINT16_MAX) };
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		rule.kind = CFI_IS_OFFSET;
		return rule;
	case DW_CFA_expression:
		rule.kind = CFI_AT_EXPRESSION;
		return rule;
	case DW_CFA_val_expression:
		rule.kind = CFI_IS_EXPRESSION;
		return rule;
	default:
		rule.kind = CFI_AT_OFFSET;
		return rule;
	}
}

static bool advance(struct cfi_machine *machine, uint64_t to)
{
	if (to < machine->row.start)
		return false;
	machine->row.end = MIN(to, machine->fde->end);
	machine->visit(machine->context, machine->fde, &machine->row);
	machine->row.start = machine->row.end;
	return true;
}

static bool remember(struct cfi_machine *machine)
{
	if (machine->remembered.count == REMEMBERED_LIMIT)
		return false;
	if (machine->remembered.count == machine->remembered.capacity)
		machine->remembered.items =
			xreallocarray(machine->remembered.items, ++machine->remembered.capacity,
				      sizeof(struct cfi_row));
	copy_rules(&machine->remembered.items[machine->remembered.count++], &machine->row);
	return true;
}

/* An expression leaves the register and the offset as they were: assembly code counts on that. */
static void define_cfa(struct cfi_rule *cfa, const struct cfi_instruction *instruction)
{
	if (instruction->operands & CFI_HAS_REGISTER) {
		cfa->kind = CFI_IN_REGISTER;
		cfa->column = MIN(instruction->column, UINT16_MAX);
	}
	if (instruction->operands & CFI_HAS_NUMBER)
		cfa->offset = instruction->number;
	if (instruction->operands & CFI_HAS_EXPRESSION) {
		cfa->kind = CFI_IS_EXPRESSION;
		cfa->expression = instruction->expression.bytes;
		cfa->expression_size = instruction->expression.size;
	}
}

static bool execute(struct cfi_machine *machine, const struct cfi_instruction *instruction)
{
	struct cfi_row *row = &machine->row;

	switch (instruction->opcode) {
	case DW_CFA_set_loc:
		return advance(machine, instruction->number);
	case DW_CFA_advance_loc:
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
	case DW_CFA_MIPS_advance_loc8:
		return advance(machine, row->start + instruction->number);
	case DW_CFA_remember_state:
		return remember(machine);
	case DW_CFA_restore_state:
		if (!machine->remembered.count)
			return false;
		copy_rules(row, &vec_pop(&machine->remembered));
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
	case DW_CFA_def_cfa_expression:
		define_cfa(&row->cfa, instruction);
		return true;
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		set_column(row, instruction->column,
			   *cfi_rule_of(&machine->initial, instruction->column));
		return true;
	default:
		if (instruction->operands & CFI_HAS_REGISTER)
			set_column(row, instruction->column, rule_for(instruction));
		return true;
	}
}

static bool execute_all(struct cfi_machine *machine, struct reader instructions)
{
	struct cfi_instruction instruction;

	while (cfi_decode(machine->fde->cie, &instructions, &instruction)) {
		if (!execute(machine, &instruction))
			return false;
	}
	return !instructions.failed;
}

struct error *cfi_run(const struct cfi_fde *fde, cfi_row_fn *visit, void *context)
{
	struct cfi_machine
		machine; /* mostly rules that are never used, so not cleared as a whole */

	machine.fde = fde;
	machine.visit = visit;
	machine.context = context;
	machine.remembered = (__typeof__(machine.remembered)){ 0 };
	machine.row.start = fde->start;
	machine.row.cfa = (struct cfi_rule){ CFI_UNSPECIFIED };
	machine.row.column_count = machine.initial.column_count = 0;

	bool sound = execute_all(&machine, fde->cie->instructions);

	copy_rules(&machine.initial, &machine.row);
	sound = sound && execute_all(&machine, fde->instructions) && advance(&machine, fde->end);
	vec_free(&machine.remembered);
	if (sound)
		return NULL;
	return error_new("%s: the entry at offset %#" PRIx64 " of %s has a bad instruction",
			 fde->cie->section->file->path, fde->offset, fde->cie->section->name);
}

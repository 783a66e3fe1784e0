/* Turns a variable's DWARF location, at one instruction, into a location expression. */
#include <dwarf.h>

#include "elf/variables.h"
#include "flow/scope.h"

static const char optimised_out[] = "optimised out";
static const char too_complex[] = "described in a way that Dowse cannot follow";

struct location_translation {
	const struct insn_ref *insn;
	const struct decoder *decoder;
	struct dwarf_scopes scopes;
	struct location_expr *expr;
	bool is_address;
	bool at_entry; /* evaluated at the entry, so entry values are usable */
	size_t entry_registers;
	int depth;               /* of the location expression's stack */
	struct byte_range *part; /* NULL for all; rebased to its DW_OP_piece */
};

static const char *translate(struct location_translation *translation, Dwarf_Attribute *attribute,
			     bool is_frame_base);

static const char *push(struct location_translation *translation, enum term_kind kind,
			int64_t value)
{
	translation->depth += kind == TERM_OPERATION ? -1 : kind != TERM_LOAD;
	location_expr_push(translation->expr, kind, value);
	return translation->depth > 0 ? NULL : too_complex;
}

static const char *apply(struct location_translation *translation, enum operation operation,
			 int64_t constant)
{
	location_expr_apply(translation->expr, operation, constant);
	return translation->depth ? NULL : too_complex;
}

static const char *push_register(struct location_translation *translation, uint64_t number,
				 int64_t offset)
{
	if (number >= (uint64_t)translation->decoder->register_count)
		return "in a register that a probe cannot read";
	return push(translation, TERM_REGISTER, number)
		       ?: apply(translation, OPERATION_ADD, offset);
}

static bool is_go(struct location_translation *translation)
{
	Dwarf_Die unit;

	return dwarf_srclang(dwarf_diecu(translation->scopes.dies, &unit, NULL, NULL)) ==
	       DW_LANG_Go;
}

/* Go's frames have no register save area, as C's have on s390x. */
static const char *push_frame_address(struct location_translation *translation)
{
	if (!location_expr_push_entry_stack(translation->expr, translation->decoder,
					    translation->insn->node))
		return "in a stack frame whose place is not known";
	translation->depth++;
	return apply(translation, OPERATION_ADD,
		     is_go(translation) ? translation->decoder->return_address_size
					: translation->decoder->entry_frame_size);
}

static const char *push_frame_base(struct location_translation *translation, int64_t offset)
{
	Dwarf_Attribute attribute;

	if (!die_location_attribute(&translation->scopes.dies[0], DW_AT_frame_base, &attribute))
		return too_complex;

	const char *failure = translate(translation, &attribute, true);

	translation->is_address = true;
	return failure ?: apply(translation, OPERATION_ADD, offset);
}

/* The load address is unknown, so a data address is computed relative to the pc. */
static const char *push_address(struct location_translation *translation, uint64_t in_file)
{
	const struct insn_ref *insn = translation->insn;
	uint64_t address;

	if (!code_module_from_debug_address(insn->function->module, in_file, &address))
		return "at an address that the kernel does not list";
	return push(translation, TERM_REGISTER, REGISTER_PC)
		       ?: apply(translation, OPERATION_ADD,
				address - insn->node->instruction.address);
}

static const char *push_indexed_address(struct location_translation *translation,
					Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
	Dwarf_Attribute entry;
	Dwarf_Addr address;

	if (dwarf_getlocation_attr(attribute, op, &entry) || dwarf_formaddr(&entry, &address))
		return too_complex;
	return push_address(translation, address);
}

static const char *push_entry_value(struct location_translation *translation,
				    Dwarf_Attribute *attribute, const Dwarf_Op *op)
{
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;

	if (!translation->at_entry || dwarf_getlocation_attr(attribute, op, &inner) ||
	    dwarf_getlocation(&inner, &ops, &count) || count != 1 || ops->atom < DW_OP_reg0 ||
	    ops->atom > DW_OP_reg31)
		return optimised_out;
	translation->entry_registers++;
	return push_register(translation, ops->atom - DW_OP_reg0, 0);
}

static const char *push_bytes(struct location_translation *translation, const Dwarf_Block *block)
{
	struct reader bytes = reader_over(block->data, block->length,
					  translation->insn->function->module->is_big_endian);

	translation->is_address = false;
	if (block->length > sizeof(uint64_t))
		return too_complex;
	return push(translation, TERM_CONSTANT, reader_unsigned(&bytes, block->length));
}

static const char *load(struct location_translation *translation, uint64_t size)
{
	if (!size || size > sizeof(uint64_t) || size & (size - 1))
		return too_complex;
	if (translation->decoder->word_size < sizeof(uint64_t))
		location_expr_apply(translation->expr, OPERATION_AND, UINT32_MAX);
	return push(translation, TERM_LOAD, size);
}

static const char *translate_arithmetic(struct location_translation *translation,
					const Dwarf_Op *op)
{
	static const struct {
		uint8_t atom;
		enum operation operation;
	} binary[] = {
		{ DW_OP_plus, OPERATION_ADD },
		{ DW_OP_minus, OPERATION_SUBTRACT },
		{ DW_OP_mul, OPERATION_MULTIPLY },
		{ DW_OP_and, OPERATION_AND },
		{ DW_OP_or, OPERATION_OR },
		{ DW_OP_xor, OPERATION_XOR },
		{ DW_OP_shl, OPERATION_SHIFT_LEFT },
		{ DW_OP_shr, OPERATION_SHIFT_RIGHT },
		{ DW_OP_shra, OPERATION_SHIFT_SIGNED },
	};

	if (op->atom == DW_OP_shra && translation->decoder->word_size < sizeof(uint64_t))
		return too_complex;
	for (size_t i = 0; i < ARRAY_SIZE(binary); i++) {
		if (binary[i].atom == op->atom)
			return push(translation, TERM_OPERATION, binary[i].operation);
	}
	switch (op->atom) {
	case DW_OP_plus_uconst:
		return apply(translation, OPERATION_ADD, op->number);
	case DW_OP_neg:
		return apply(translation, OPERATION_MULTIPLY, -1);
	case DW_OP_not:
		return apply(translation, OPERATION_XOR, -1);
	default:
		return too_complex;
	}
}

static const char *translate_op(struct location_translation *translation,
				Dwarf_Attribute *attribute, const Dwarf_Op *op, bool is_frame_base)
{
	Dwarf_Block block;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(translation, TERM_CONSTANT, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(translation, TERM_CONSTANT, op->number);
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		translation->is_address = false;
		return push_register(
			translation,
			op->atom == DW_OP_regx ? op->number : op->atom - (uint64_t)DW_OP_reg0, 0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(translation, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(translation, op->number, op->number2);
	case DW_OP_fbreg:
		return is_frame_base ? too_complex : push_frame_base(translation, op->number);
	case DW_OP_call_frame_cfa:
		return push_frame_address(translation);
	case DW_OP_addr:
		return push_address(translation, op->number);
	case DW_OP_addrx:
		return push_indexed_address(translation, attribute, op);
	case DW_OP_deref:
		return load(translation, translation->decoder->word_size);
	case DW_OP_deref_size:
		return load(translation, op->number);
	case DW_OP_stack_value:
		translation->is_address = false;
		return NULL;
	case DW_OP_implicit_value:
		return dwarf_getlocation_implicit_value(attribute, op, &block)
			       ? too_complex
			       : push_bytes(translation, &block);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return push_entry_value(translation, attribute, op);
	case DW_OP_GNU_parameter_ref:
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		return optimised_out;
	case DW_OP_piece:
	case DW_OP_bit_piece:
		return "split over several places";
	default:
		return translate_arithmetic(translation, op);
	}
}

/* If the operations describe pieces, keeps only those of the piece that holds the part. */
static void choose_piece(struct byte_range *part, Dwarf_Op **ops, size_t *count)
{
	uint64_t offset = part->offset;
	size_t first = 0;

	for (size_t i = 0; i < *count && (*ops)[i].atom != DW_OP_bit_piece; i++) {
		uint64_t size = (*ops)[i].number;

		if ((*ops)[i].atom != DW_OP_piece)
			continue;
		if (offset < size) {
			if (part->size > size - offset)
				return;
			part->offset = offset;
			*ops += first;
			*count = i - first;
			return;
		}
		offset -= size;
		first = i + 1;
	}
	if (first == *count)
		*count = 0;
}

static const char *translate(struct location_translation *translation, Dwarf_Attribute *attribute,
			     bool is_frame_base)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_getlocation_addr(attribute, translation->scopes.address, &ops, &count, 1) <= 0)
		return optimised_out;
	if (translation->part && !is_frame_base)
		choose_piece(translation->part, &ops, &count);
	if (!count)
		return optimised_out;
	for (size_t i = 0; i < count; i++) {
		const char *failure = translate_op(translation, attribute, &ops[i], is_frame_base);

		if (failure)
			return failure;
	}
	return NULL;
}

static const char *translate_constant(struct location_translation *translation,
				      Dwarf_Attribute *attribute)
{
	Dwarf_Block block;
	Dwarf_Word number;

	translation->is_address = false;
	if (!dwarf_formblock(attribute, &block))
		return push_bytes(translation, &block);
	return dwarf_formudata(attribute, &number) ? too_complex
						   : push(translation, TERM_CONSTANT, number);
}

static bool travels_in_register(const struct decoder *decoder, Dwarf_Die parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding = 0, size;
	Dwarf_Die type;

	if (!local_type(&(struct local_variable){ .die = parameter }, &type) ||
	    dwarf_aggregate_size(&type, &size))
		return false;
	dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
	return size <= decoder->word_size && encoding != DW_ATE_float &&
	       !dwarf_haschildren(&type) == (dwarf_tag(&type) != DW_TAG_enumeration_type);
}

/* At -O0 the prologue has yet to spill a parameter, so use the calling convention at entry. */
static bool push_passed(struct location_translation *translation,
			const struct local_variable *local, Dwarf_Attribute *location)
{
	const struct decoder *decoder = translation->decoder;
	const struct insn_ref *insn = translation->insn;
	int result_size = function_result_size(insn->function), index = 0;
	Dwarf_Die die;
	Dwarf_Op *ops;
	size_t count;

	if (!local->is_parameter || insn->node != insn->function->cfg->nodes.items ||
	    is_go(translation) || dwarf_getlocation(location, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_fbreg || result_size > 2 * (int)decoder->word_size ||
	    dwarf_child(&translation->scopes.dies[0], &die))
		return false;
	do {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;
		if (index == decoder->argument_count || !travels_in_register(decoder, die))
			return false;
		if (die.addr == local->die.addr)
			return !push_register(translation, decoder->argument_registers[index], 0);
		index++;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

/* Whether this is the entry, and the location is in a frame that the prologue has yet to make. */
static bool precedes_its_slot(const struct location_translation *translation,
			      Dwarf_Attribute *location)
{
	const struct insn_ref *insn = translation->insn;
	Dwarf_Op *ops;
	size_t count;

	return insn->node == insn->function->cfg->nodes.items &&
	       !dwarf_getlocation(location, &ops, &count) && count == 1 &&
	       ops->atom == DW_OP_fbreg && (int64_t)ops->number < 0;
}

static const char *locate(const struct local_variable *local, const struct insn_ref *insn,
			  struct byte_range *part, struct location_expr *expr, bool *is_address)
{
	struct location_translation translation = { insn, insn->function->module->decoder,
						    .expr = expr, .is_address = true,
						    .part = part };
	Dwarf_Die die = local->die;
	Dwarf_Attribute attribute;
	const char *failure = optimised_out;

	expr->count = 0;
	if (!scopes_at(insn, &translation.scopes))
		return failure;
	if (die_location_attribute(&die, DW_AT_location, &attribute)) {
		*is_address = false;
		if (push_passed(&translation, local, &attribute))
			return NULL;
		failure = precedes_its_slot(&translation, &attribute)
				  ? "not yet in its place"
				  : translate(&translation, &attribute, false);
	} else if (dwarf_attr_integrate(&die, DW_AT_const_value, &attribute)) {
		failure = translate_constant(&translation, &attribute);
	}
	*is_address = translation.is_address;
	/* Room is left for the caller to load the value. */
	return failure
		       ?: translation.depth != 1 || expr->count > MAX_TERMS - 4 ? too_complex
										: NULL;
}

const char *local_locate(const struct local_variable *local, const struct insn_ref *insn,
			 struct location_expr *expr, bool *is_address)
{
	return locate(local, insn, NULL, expr, is_address);
}

const char *local_locate_part(const struct local_variable *local, const struct insn_ref *insn,
			      struct byte_range part, struct location_expr *expr, bool *is_address)
{
	const struct decoder *decoder = insn->function->module->decoder;
	const char *failure = locate(local, insn, &part, expr, is_address);

	if (failure)
		return failure;
	if (*is_address)
		location_expr_apply(expr, OPERATION_ADD, part.offset);
	else if (part.offset + part.size > decoder->word_size ||
		 (decoder->is_big_endian && part.size < decoder->word_size))
		return too_complex;
	else
		location_expr_apply(expr, OPERATION_SHIFT_RIGHT, 8 * part.offset);
	return NULL;
}

bool local_locate_at_entry(const struct local_variable *local, const struct insn_ref *insn,
			   struct location_expr *expr)
{
	struct location_translation translation = { insn, insn->function->module->decoder,
						    .expr = expr, .is_address = true,
						    .at_entry = true };
	Dwarf_Die die = local->die;
	Dwarf_Attribute attribute;
	size_t inputs = 0;

	expr->count = 0;
	if (!scopes_at(insn, &translation.scopes) ||
	    !die_location_attribute(&die, DW_AT_location, &attribute) ||
	    translate(&translation, &attribute, false) || translation.is_address ||
	    translation.depth != 1 || expr->count > MAX_TERMS)
		return false;
	for (size_t i = 0; i < expr->count; i++)
		inputs += expr->terms[i].kind == TERM_REGISTER || expr->terms[i].kind == TERM_LOAD;
	return inputs == translation.entry_registers;
}

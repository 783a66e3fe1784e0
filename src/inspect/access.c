#include "inspect/access.h"

#include <ctype.h>
#include <dwarf.h>

#include "flow/select.h"

/* A variable, or what has been reached from one. */
struct access {
	const struct access_scope *scope;
	struct witness witness;
	bool is_address;
	unsigned shift; /* of a bit-field, whose width is then in witness.bits */

	/* A structure may be in pieces, so it is located only when the member is known. */
	const struct local *structure;
	uint64_t offset;
};

static uint64_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

static bool is_record(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_class_type;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	return local_type(&(struct local){ .die = *die }, type);
}

static bool follow_pointer(struct access *access)
{
	struct witness *witness = &access->witness;
	int tag = dwarf_tag(&witness->type);

	if ((tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type) ||
	    !type_of(&witness->type, &witness->type))
		return false;
	if (access->is_address)
		formula_push(&witness->formula, TERM_LOAD,
			     access->scope->insn.function->module->decoder->word_size);
	access->is_address = true;
	return true;
}

static void locate_member(struct access *access)
{
	struct witness *witness = &access->witness;
	struct byte_range part = { access->offset, witness->bits
							   ? (access->shift + witness->bits + 7) / 8
							   : size_of(&witness->type) };

	witness->absence = local_locate_part(TAKE(access->structure), &access->scope->insn, part,
					     &witness->formula, &access->is_address);
}

static bool enter_member(struct access *access, const char *name)
{
	struct witness *witness = &access->witness;
	Dwarf_Die record = witness->type, member;
	uint64_t bit_offset;

	if (!record_member(&record, name, &member, &bit_offset) ||
	    !type_of(&member, &witness->type))
		return false;
	witness->bits = attribute_number(&member, DW_AT_bit_size);
	if (witness->bits && access->scope->insn.function->module->is_big_endian)
		return false;
	/* Before version 5, DWARF counts from the top of the field's storage unit. */
	if (dwarf_hasattr(&member, DW_AT_bit_offset))
		bit_offset += 8 * attribute_number(&member, DW_AT_byte_size) -
			      attribute_number(&member, DW_AT_bit_offset) - witness->bits;
	access->shift = bit_offset % 8;
	if (!access->structure) {
		formula_apply(&witness->formula, OPERATION_ADD, bit_offset / 8);
		return access->is_address || witness->absence;
	}
	access->offset += bit_offset / 8;
	if (!is_record(&witness->type))
		locate_member(access);
	return true;
}

/* Pushes a witness's value, without whatever lies above it in its register. */
static void push_index(struct formula *formula, const struct witness *index)
{
	for (size_t i = 0; i < index->formula.count; i++)
		formula_push(formula, index->formula.terms[i].kind, index->formula.terms[i].value);
	formula_apply(formula, OPERATION_SHIFT_LEFT, 64 - index->bits);
	formula_apply(formula,
		      index->style == STYLE_SIGNED ? OPERATION_SHIFT_SIGNED : OPERATION_SHIFT_RIGHT,
		      64 - index->bits);
}

/* An array of several dimensions has them all in one entry, and is left alone. */
static bool enter_array(struct access *access)
{
	Dwarf_Die *type = &access->witness.type, range;

	return dwarf_tag(type) == DW_TAG_array_type &&
	       (access->is_address || access->witness.absence) && !dwarf_child(type, &range) &&
	       dwarf_siblingof(&range, &range) && type_of(type, type);
}

static bool enter_element(struct access *access, const char *subscript)
{
	struct witness *witness = &access->witness, index;

	if (!enter_array(access) && !follow_pointer(access))
		return false;

	uint64_t size = size_of(&witness->type);

	if (isdigit((unsigned char)*subscript)) {
		formula_apply(&witness->formula, OPERATION_ADD,
			      size * strtoull(subscript, NULL, 0));
		return size;
	}
	if (!size || !access_read(access->scope, subscript, &index))
		return false;
	if (index.absence || index.kept_at != witness->kept_at) {
		witness->absence = index.absence ?: "optimised out";
		return true;
	}
	push_index(&witness->formula, &index);
	formula_apply(&witness->formula, OPERATION_MULTIPLY, size);
	formula_push(&witness->formula, TERM_OPERATION, OPERATION_ADD);
	return true;
}

/* `step` is ".member", "->member" or "[index]". */
static bool take_step(struct access *access, const char *step, size_t length)
{
	size_t skipped = *step == '-' ? 2 : 1;
	AUTO_FREE char *inner =
		allocated(strndup(step + skipped, length - skipped - (*step == '[')));

	if (*step == '[')
		return enter_element(access, inner);
	/* In C++ and Rust, a dot too can go through a reference. */
	return (is_record(&access->witness.type) ? *step == '.' : follow_pointer(access)) &&
	       enter_member(access, inner);
}

static bool choose_style(struct witness *witness)
{
	Dwarf_Die *type = &witness->type;
	uint64_t encoding = attribute_number(type, DW_AT_encoding);

	switch (dwarf_tag(type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
		witness->style = STYLE_POINTER;
		return true;
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		witness->style =
			!encoding || encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
				? STYLE_SIGNED
				: STYLE_UNSIGNED;
		return encoding != DW_ATE_float && encoding != DW_ATE_complex_float;
	default:
		return false;
	}
}

static bool load_scalar(struct access *access)
{
	struct witness *witness = &access->witness;
	uint64_t size = size_of(&witness->type);

	if (!choose_style(witness) || !size || size > sizeof(uint64_t))
		return false;
	witness->bits = witness->bits ?: 8 * size;
	size = next_power_of_two((access->shift + witness->bits + 7) / 8);
	if (access->is_address)
		formula_push(&witness->formula, TERM_LOAD, size);
	formula_apply(&witness->formula, OPERATION_SHIFT_RIGHT, access->shift);
	if (witness->absence)
		*witness =
			(struct witness){ witness->name, witness->absence, .style = witness->style,
					  .bits = witness->bits, .type = witness->type };
	return size <= sizeof(uint64_t) && witness->formula.count <= MAX_TERMS;
}

/* A parameter may live on as what it was at the entry, and merged tests change no variable. */
static void seek_earlier(struct access *access, const struct local *local, bool is_whole)
{
	const struct access_scope *scope = access->scope;
	struct witness *witness = &access->witness;
	struct insn_ref earlier = scope->insn;

	if (is_whole && local_locate_at_entry(local, &scope->insn, &witness->formula)) {
		witness->kept_at = function_entry_insn(earlier.function).node;
		witness->absence = NULL;
		access->is_address = false;
	}
	while (witness->absence && earlier.node-- > scope->merged->start) {
		if (cfg_node_hazard(earlier.node, earlier.function->module->is_live) ||
		    local_locate(local, &earlier, &witness->formula, &access->is_address))
			continue;
		witness->kept_at = earlier.node;
		witness->absence = NULL;
	}
}

static bool start_at(struct access *access, const struct local *local, bool is_whole)
{
	struct witness *witness = &access->witness;

	if (!local_type(local, &witness->type))
		return false;
	if (is_record(&witness->type)) {
		access->structure = local;
		return true;
	}
	witness->absence =
		local_locate(local, &access->scope->insn, &witness->formula, &access->is_address);
	if (witness->absence)
		seek_earlier(access, local, is_whole);
	return true;
}

/* A name is that of a local, of a member of the C++ object, or of a global that can be found. */
static bool start_by_name(struct access *access, const char *name, bool is_whole,
			  struct local *global)
{
	const struct local *local = local_named(&access->scope->locals, name);
	const struct local *self = local_named(&access->scope->locals, "this");
	struct access member = *access;

	if (local)
		return start_at(access, local, is_whole);
	if (self && start_at(&member, self, false) && follow_pointer(&member) &&
	    enter_member(&member, name)) {
		*access = member;
		return true;
	}
	return global_at(&access->scope->insn, name, global) &&
	       start_at(access, global, is_whole) && !access->witness.absence;
}

bool access_read(const struct access_scope *scope, const char *text, struct witness *witness)
{
	bool has_star = *text == '*';
	const char *rest = text + has_star + word_length(text + has_star);
	AUTO_FREE char *name = allocated(strndup(text + has_star, rest - text - has_star));
	struct access access = { scope, { text } };
	struct local global;

	if (!start_by_name(&access, name, !has_star && !*rest, &global))
		return false;
	for (size_t length; (length = step_length(rest)); rest += length) {
		if (!take_step(&access, rest, length))
			return false;
	}
	if ((has_star && !follow_pointer(&access)) || !load_scalar(&access))
		return false;
	*witness = access.witness;
	return true;
}

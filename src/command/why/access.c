#include "command/why/access.h"

#include <ctype.h>
#include <dwarf.h>

#include "flow/select.h"

/* A variable, or what has been reached from one. */
struct access {
	const struct access_scope *scope;
	struct watched_value watched;
	bool is_address;
	unsigned shift; /* of a bit-field, whose width is then in watched.bits */

	/* A structure may be in pieces, so it is located only when the member is known. */
	const struct local_variable *structure;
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
	return local_type(&(struct local_variable){ .die = *die }, type);
}

static bool follow_pointer(struct access *access)
{
	struct watched_value *watched = &access->watched;
	int tag = dwarf_tag(&watched->type);

	if ((tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type) ||
	    !type_of(&watched->type, &watched->type))
		return false;
	if (access->is_address)
		location_expr_push(&watched->expr, TERM_LOAD,
				   access->scope->insn.function->module->decoder->word_size);
	access->is_address = true;
	return true;
}

static void locate_member(struct access *access)
{
	struct watched_value *watched = &access->watched;
	struct byte_range part = { access->offset, watched->bits
							   ? (access->shift + watched->bits + 7) / 8
							   : size_of(&watched->type) };

	watched->absence = local_locate_part(TAKE(access->structure), &access->scope->insn, part,
					     &watched->expr, &access->is_address);
}

static bool enter_member(struct access *access, const char *name)
{
	struct watched_value *watched = &access->watched;
	Dwarf_Die record = watched->type, member;
	uint64_t bit_offset;

	if (!record_member(&record, name, &member, &bit_offset) ||
	    !type_of(&member, &watched->type))
		return false;
	watched->bits = attribute_number(&member, DW_AT_bit_size);
	if (watched->bits && access->scope->insn.function->module->is_big_endian)
		return false;
	/* Before version 5, DWARF counts from the top of the field's storage unit. */
	if (dwarf_hasattr(&member, DW_AT_bit_offset))
		bit_offset += 8 * attribute_number(&member, DW_AT_byte_size) -
			      attribute_number(&member, DW_AT_bit_offset) - watched->bits;
	access->shift = bit_offset % 8;
	if (!access->structure) {
		location_expr_apply(&watched->expr, OPERATION_ADD, bit_offset / 8);
		return access->is_address || watched->absence;
	}
	access->offset += bit_offset / 8;
	if (!is_record(&watched->type))
		locate_member(access);
	return true;
}

/* Pushes a watched value, without whatever lies above it in its register. */
static void push_index(struct location_expr *expr, const struct watched_value *index)
{
	for (size_t i = 0; i < index->expr.count; i++)
		location_expr_push(expr, index->expr.terms[i].kind, index->expr.terms[i].value);
	location_expr_apply(expr, OPERATION_SHIFT_LEFT, 64 - index->bits);
	location_expr_apply(
		expr, index->style == STYLE_SIGNED ? OPERATION_SHIFT_SIGNED : OPERATION_SHIFT_RIGHT,
		64 - index->bits);
}

/* An array of several dimensions has them all in one entry, and is left alone. */
static bool enter_array(struct access *access)
{
	Dwarf_Die *type = &access->watched.type, range;

	return dwarf_tag(type) == DW_TAG_array_type &&
	       (access->is_address || access->watched.absence) && !dwarf_child(type, &range) &&
	       dwarf_siblingof(&range, &range) && type_of(type, type);
}

static bool enter_element(struct access *access, const char *subscript)
{
	struct watched_value *watched = &access->watched, index;

	if (!enter_array(access) && !follow_pointer(access))
		return false;

	uint64_t size = size_of(&watched->type);

	if (isdigit((unsigned char)*subscript)) {
		location_expr_apply(&watched->expr, OPERATION_ADD,
				    size * strtoull(subscript, NULL, 0));
		return size;
	}
	if (!size || !access_read(access->scope, subscript, &index))
		return false;
	if (index.absence || index.kept_at != watched->kept_at) {
		watched->absence = index.absence ?: "optimised out";
		return true;
	}
	push_index(&watched->expr, &index);
	location_expr_apply(&watched->expr, OPERATION_MULTIPLY, size);
	location_expr_push(&watched->expr, TERM_OPERATION, OPERATION_ADD);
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
	return (is_record(&access->watched.type) ? *step == '.' : follow_pointer(access)) &&
	       enter_member(access, inner);
}

static bool choose_style(struct watched_value *watched)
{
	Dwarf_Die *type = &watched->type;
	uint64_t encoding = attribute_number(type, DW_AT_encoding);

	switch (dwarf_tag(type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
		watched->style = STYLE_POINTER;
		return true;
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		watched->style =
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
	struct watched_value *watched = &access->watched;
	uint64_t size = size_of(&watched->type);

	if (!choose_style(watched) || !size || size > sizeof(uint64_t))
		return false;
	watched->bits = watched->bits ?: 8 * size;
	size = next_power_of_two((access->shift + watched->bits + 7) / 8);
	if (access->is_address)
		location_expr_push(&watched->expr, TERM_LOAD, size);
	location_expr_apply(&watched->expr, OPERATION_SHIFT_RIGHT, access->shift);
	if (watched->absence)
		*watched = (struct watched_value){ watched->name, watched->absence,
						   .style = watched->style, .bits = watched->bits,
						   .type = watched->type };
	return size <= sizeof(uint64_t) && watched->expr.count <= MAX_TERMS;
}

/* A parameter may live on as what it was at the entry, and merged tests change no variable. */
static void seek_earlier(struct access *access, const struct local_variable *local, bool is_whole)
{
	const struct access_scope *scope = access->scope;
	struct watched_value *watched = &access->watched;
	struct insn_ref earlier = scope->insn;

	if (is_whole && local_locate_at_entry(local, &scope->insn, &watched->expr)) {
		watched->kept_at = function_entry_insn(earlier.function).node;
		watched->absence = NULL;
		access->is_address = false;
	}
	while (watched->absence && earlier.node-- > scope->merged->start) {
		if (cfg_node_hazard(earlier.node, earlier.function->module->is_live) ||
		    local_locate(local, &earlier, &watched->expr, &access->is_address))
			continue;
		watched->kept_at = earlier.node;
		watched->absence = NULL;
	}
}

static bool start_at(struct access *access, const struct local_variable *local, bool is_whole)
{
	struct watched_value *watched = &access->watched;

	if (!local_type(local, &watched->type))
		return false;
	if (is_record(&watched->type)) {
		access->structure = local;
		return true;
	}
	watched->absence =
		local_locate(local, &access->scope->insn, &watched->expr, &access->is_address);
	if (watched->absence)
		seek_earlier(access, local, is_whole);
	return true;
}

/* A name is that of a local, of a member of the C++ object, or of a global that can be found. */
static bool start_by_name(struct access *access, const char *name, bool is_whole,
			  struct local_variable *global)
{
	const struct local_variable *local = local_named(&access->scope->locals, name);
	const struct local_variable *self = local_named(&access->scope->locals, "this");
	struct access member = *access;

	if (local)
		return start_at(access, local, is_whole);
	if (self && start_at(&member, self, false) && follow_pointer(&member) &&
	    enter_member(&member, name)) {
		*access = member;
		return true;
	}
	return global_at(&access->scope->insn, name, global) &&
	       start_at(access, global, is_whole) && !access->watched.absence;
}

bool access_read(const struct access_scope *scope, const char *text, struct watched_value *watched)
{
	bool has_star = *text == '*';
	const char *rest = text + has_star + word_length(text + has_star);
	AUTO_FREE char *name = allocated(strndup(text + has_star, rest - text - has_star));
	struct access access = { scope, { text } };
	struct local_variable global;

	if (!start_by_name(&access, name, !has_star && !*rest, &global))
		return false;
	for (size_t length; (length = step_length(rest)); rest += length) {
		if (!take_step(&access, rest, length))
			return false;
	}
	if ((has_star && !follow_pointer(&access)) || !load_scalar(&access))
		return false;
	*watched = access.watched;
	return true;
}

#include "command/why/access.h"

#include <ctype.h>

#include "flow/select.h"
#include "probe/local_type.h"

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

static bool follow_pointer(struct access *access)
{
	struct watched_value *watched = &access->watched;

	if (watched->type->kind != TYPE_POINTER)
		return false;
	watched->type = watched->type->target;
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
							   : watched->type->size };

	watched->absence = local_locate_part(TAKE(access->structure), &access->scope->insn, part,
					     &watched->expr, &access->is_address);
}

static bool enter_member(struct access *access, const char *name)
{
	struct watched_value *watched = &access->watched;
	struct member member;

	if (!type_is_record(watched->type) || !type_find_member(watched->type, name, &member) ||
	    (member.bit_size && access->scope->insn.function->module->is_big_endian))
		return false;
	watched->type = member.type;
	watched->bits = member.bit_size;
	access->shift = member.bit_offset % 8;
	if (!access->structure) {
		location_expr_apply(&watched->expr, OPERATION_ADD, member.bit_offset / 8);
		return access->is_address || watched->absence;
	}
	access->offset += member.bit_offset / 8;
	if (!type_is_record(watched->type))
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

static bool enter_array(struct access *access)
{
	if (access->watched.type->kind != TYPE_ARRAY ||
	    (!access->is_address && !access->watched.absence))
		return false;
	access->watched.type = access->watched.type->target;
	return true;
}

static bool enter_element(struct access *access, const char *subscript)
{
	struct watched_value *watched = &access->watched, index;

	if (!enter_array(access) && !follow_pointer(access))
		return false;

	uint64_t size = watched->type->size;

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
	return (type_is_record(access->watched.type) ? *step == '.' : follow_pointer(access)) &&
	       enter_member(access, inner);
}

static bool load_scalar(struct access *access)
{
	struct watched_value *watched = &access->watched;
	uint64_t size = watched->type->size;

	if (!type_is_scalar(watched->type) || !size || size > sizeof(uint64_t))
		return false;
	watched->style = watched->type->kind == TYPE_POINTER ? STYLE_POINTER
			 : watched->type->is_signed          ? STYLE_SIGNED
							     : STYLE_UNSIGNED;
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

/* Locates a dead variable earlier: a parameter at entry, or any before a merged test. */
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

static void start_at(struct access *access, const struct local_variable *local, bool is_whole)
{
	struct watched_value *watched = &access->watched;

	error_report(local_d_type(access->scope->types, access->scope->insn.function->module, local,
				  &watched->type));
	if (type_is_record(watched->type)) {
		access->structure = local;
		return;
	}
	watched->absence =
		local_locate(local, &access->scope->insn, &watched->expr, &access->is_address);
	if (watched->absence)
		seek_earlier(access, local, is_whole);
}

/* A name is that of a local, of a member of the C++ object, or of a global that can be found. */
static bool start_by_name(struct access *access, const char *name, bool is_whole,
			  struct local_variable *global)
{
	const struct local_variable *local = local_named(&access->scope->locals, name);
	const struct local_variable *self = local_named(&access->scope->locals, "this");
	struct access member = *access;

	if (self && !local) {
		start_at(&member, self, false);
		if (follow_pointer(&member) && enter_member(&member, name)) {
			*access = member;
			return true;
		}
	}
	if (!local && !global_at(&access->scope->insn, name, global))
		return false;
	start_at(access, local ?: global, is_whole);
	return local || !access->watched.absence;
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

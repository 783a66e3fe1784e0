/*
 * Go's DWARF gives no location for a result, and may omit a parameter that has no name, and the
 * dictionary of a generic function. So places are assigned from the types, as the compiler does it,
 * and then checked against the runtime's tables and against such locations as the DWARF has.
 */
#include "flow/go_signature.h"

#include <dwarf.h>

enum {
	TYPE_VISIT_LIMIT = 100000, /* for each function; damaged DWARF may have cycles */
	TYPE_DEPTH_LIMIT = 100,
	NO_INDEX = -1,
};

struct assigner {
	struct arena *arena;
	const struct go_abi *abi; /* has no registers for ABI0 */
	unsigned word;
	unsigned integers, floats; /* registers in use */
	uint64_t stack, spill;     /* bytes in use */
	unsigned visits, depth;
};

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;
	bool flag = false;

	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number))
		dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag);
	return number | flag;
}

static bool type_of(struct assigner *assigner, Dwarf_Die *die, Dwarf_Die *type)
{
	if (assigner->depth > TYPE_DEPTH_LIMIT ||
	    !local_type(&(struct local_variable){ .die = *die }, type))
		assigner->visits = TYPE_VISIT_LIMIT;
	return ++assigner->visits < TYPE_VISIT_LIMIT;
}

/* A pointer has no size of its own in DWARF. */
static uint64_t size_of(const struct assigner *assigner, Dwarf_Die *type)
{
	return dwarf_hasattr(type, DW_AT_byte_size) ? number_of(type, DW_AT_byte_size)
						    : assigner->word;
}

/* Of the type that a parameter, a member or an array's elements have. */
static uint64_t alignment_of(struct assigner *assigner, Dwarf_Die *typed)
{
	uint64_t alignment = 1;
	Dwarf_Die type, member;

	if (!type_of(assigner, typed, &type))
		return 1;
	assigner->depth++;
	if (dwarf_tag(&type) == DW_TAG_array_type) {
		alignment = alignment_of(assigner, &type);
	} else if (dwarf_tag(&type) == DW_TAG_structure_type) {
		for (int end = dwarf_child(&type, &member); !end && alignment < assigner->word;
		     end = dwarf_siblingof(&member, &member)) {
			uint64_t own = alignment_of(assigner, &member);

			alignment = MAX(alignment, own);
		}
	} else {
		alignment = size_of(assigner, &type) >>
			    (number_of(&type, DW_AT_encoding) == DW_ATE_complex_float);
	}
	assigner->depth--;
	return next_power_of_two(MIN(MAX(alignment, 1), assigner->word));
}

static bool assign_scalar(struct assigner *assigner, Dwarf_Die *type, uint64_t offset,
			  struct go_parameter *parameter)
{
	struct go_piece piece = { { offset, size_of(assigner, type) }, NOT_A_REGISTER };
	uint64_t encoding = number_of(type, DW_AT_encoding);

	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
		assigner->floats += encoding == DW_ATE_float ? 1 : 2;
	else if (assigner->integers < assigner->abi->integer_count)
		piece.reg = assigner->abi->integers[assigner->integers++];
	else
		return false;
	vec_push_in(assigner->arena, &parameter->pieces, piece);
	return assigner->floats <= assigner->abi->float_count;
}

/* Strings, slices and interfaces are structs in DWARF. False if the value does not fit. */
static bool assign_registers(struct assigner *assigner, Dwarf_Die *typed, uint64_t offset,
			     struct go_parameter *parameter)
{
	Dwarf_Die type, child;
	bool fits = true;

	if (!type_of(assigner, typed, &type))
		return false;
	assigner->depth++;
	if (dwarf_tag(&type) == DW_TAG_structure_type) {
		for (int end = dwarf_child(&type, &child); !end && fits;
		     end = dwarf_siblingof(&child, &child))
			fits = assign_registers(
				assigner, &child,
				offset + number_of(&child, DW_AT_data_member_location), parameter);
	} else if (dwarf_tag(&type) == DW_TAG_array_type) {
		uint64_t count = dwarf_child(&type, &child) ? 0 : number_of(&child, DW_AT_count);

		fits = !count ||
		       (count == 1 && assign_registers(assigner, &type, offset, parameter));
	} else {
		fits = assign_scalar(assigner, &type, offset, parameter);
	}
	assigner->depth--;
	return fits;
}

static void assign(struct assigner *assigner, struct go_parameter *parameter)
{
	Dwarf_Die *die = &parameter->local.die, type;
	unsigned integers = assigner->integers, floats = assigner->floats;
	uint64_t size = type_of(assigner, die, &type) ? size_of(assigner, &type) : 0;
	uint64_t alignment = alignment_of(assigner, die);

	if (size && assign_registers(assigner, die, 0, parameter)) {
		parameter->place = GO_PLACE_REGISTERS;
		if (parameter->local.is_parameter)
			assigner->spill = align_up(assigner->spill, alignment) + size;
		return;
	}
	assigner->integers = integers;
	assigner->floats = floats;
	assigner->stack = align_up(assigner->stack, alignment);
	parameter->place = GO_PLACE_STACK;
	parameter->pieces.count = 0;

	/* The return address, or a word that is kept for it, comes first. */
	parameter->stack_offset = assigner->word + assigner->stack;
	assigner->stack += size;
}

static void assign_all(struct assigner *assigner, go_parameter_list *list)
{
	assigner->integers = assigner->floats = 0;
	vec_for_each(parameter, list)
		assign(assigner, parameter);
	assigner->stack = align_up(assigner->stack, assigner->word);
}

/* Some versions of Go list a result twice. */
static bool is_listed(const go_parameter_list *list, const char *name)
{
	vec_for_each(parameter, list) {
		if (!strcmp(parameter->local.name, name))
			return strcmp(name, "_");
	}
	return false;
}

static void list_parameters(struct arena *arena, Dwarf_Die *function,
			    struct go_signature *signature)
{
	Dwarf_Die die;

	for (int end = dwarf_child(function, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;

		bool is_result = number_of(&die, DW_AT_variable_parameter);
		go_parameter_list *list = is_result ? &signature->results : &signature->parameters;
		const char *name = dwarf_diename(&die) ?: "_";

		if (!is_listed(list, name))
			vec_push_in(arena, list, { { name, 0, !is_result, die } });
	}
}

static int register_index(const struct go_abi *abi, int64_t reg)
{
	for (int i = 0; i < abi->integer_count; i++) {
		if (abi->integers[i] == reg)
			return i;
	}
	return NO_INDEX;
}

/* By how many registers the DWARF puts a parameter further on. False unless all pieces agree. */
static bool dwarf_shift(const struct go_abi *abi, const struct insn_ref *start,
			const struct go_parameter *parameter, int *shift)
{
	size_t located = 0;

	vec_for_each(piece, &parameter->pieces) {
		struct location_expr expr;
		bool is_address;

		if (piece->reg == NOT_A_REGISTER)
			continue;
		if (local_locate_part(&parameter->local, start, piece->range, &expr, &is_address) ||
		    is_address || expr.count != 1 || expr.terms[0].kind != TERM_REGISTER)
			return false;

		int index = register_index(abi, expr.terms[0].value);
		int own = index - register_index(abi, piece->reg);

		if (index == NO_INDEX || (located++ && own != *shift))
			return false;
		*shift = own;
	}
	return located;
}

static bool is_complete(const struct assigner *assigner, const struct go_call *call,
			const struct insn_ref *start, const struct go_signature *signature)
{
	size_t count;
	int shift = 0;

	if (assigner->stack + align_up(assigner->spill, assigner->word) !=
		    call->function.arguments_size ||
	    (go_count_parameters(call->file, &call->function, &count) &&
	     count != signature->parameters.count))
		return false;
	vec_for_each(parameter, &signature->parameters) {
		if (dwarf_shift(assigner->abi, start, parameter, &shift) && shift)
			return false;
	}
	return true;
}

/* With a parameter missing, only DWARF can place the others, and the stack's layout is unknown. */
static void keep_what_is_certain(const struct go_abi *abi, const struct insn_ref *start,
				 struct go_signature *signature)
{
	int shift = 0;

	vec_for_each(parameter, &signature->parameters) {
		if (!dwarf_shift(abi, start, parameter, &shift) || shift < 0) {
			parameter->place = GO_PLACE_UNKNOWN;
			continue;
		}
		vec_for_each(piece, &parameter->pieces) {
			if (piece->reg != NOT_A_REGISTER)
				piece->reg = abi->integers[register_index(abi, piece->reg) + shift];
		}
	}
	vec_for_each(result, &signature->results) {
		if (result->place == GO_PLACE_STACK)
			result->place = GO_PLACE_UNKNOWN;
	}
}

struct go_signature *go_signature_read(struct arena *arena, const struct code_function *function)
{
	static const struct go_abi abi0;
	struct go_call call = go_call_of(function);
	struct insn_ref start = { function, function->cfg->nodes.items };
	struct assigner assigner = { arena, call.convention == GO_REGISTERS ? call.abi : &abi0,
				     function->module->decoder->word_size };
	struct dwarf_scopes scopes;

	if (call.convention == GO_IN_DOUBT || call.function.is_assembly ||
	    !scopes_at(&start, &scopes))
		return NULL;

	struct go_signature *signature = arena_alloc(arena, sizeof(*signature));

	list_parameters(arena, scopes.dies, signature);
	assign_all(&assigner, &signature->parameters);
	assign_all(&assigner, &signature->results);
	if (assigner.visits >= TYPE_VISIT_LIMIT)
		return NULL;
	signature->is_complete = is_complete(&assigner, &call, &start, signature);
	if (!signature->is_complete)
		keep_what_is_certain(assigner.abi, &start, signature);
	return signature;
}

const char *go_parameter_locate(const struct go_parameter *parameter, const struct insn_ref *insn,
				struct byte_range part, struct location_expr *expr,
				bool *is_address)
{
	*is_address = parameter->place == GO_PLACE_STACK;
	if (parameter->place == GO_PLACE_UNKNOWN)
		return "in a place that Go's DWARF leaves in doubt";
	if (*is_address) {
		location_expr_push(expr, TERM_REGISTER,
				   insn->function->module->decoder->stack_register);
		location_expr_apply(expr, OPERATION_ADD,
				    (int64_t)(parameter->stack_offset + part.offset));
		return NULL;
	}
	vec_for_each(piece, &parameter->pieces) {
		if (piece->range.offset != part.offset || piece->range.size != part.size)
			continue;
		if (piece->reg == NOT_A_REGISTER)
			return "in a floating-point register, which a probe cannot read,";
		location_expr_push(expr, TERM_REGISTER, piece->reg);
		return NULL;
	}
	return "split over several registers";
}

#include "inspect/evidence.h"

#include <ctype.h>
#include <dwarf.h>
#include <inttypes.h>

enum {
	MAX_WITNESSES = 8,
	MAX_ANONYMOUS_DEPTH = 8,
};

static bool is_header(const char *path)
{
	const char *dot = strrchr(basename(path), '.');

	return !dot || dot[1] == 'h' || !strcmp(dot, ".tcc");
}

static bool has_frame_in(const struct source_frame *frames, size_t count, const char *function)
{
	for (size_t i = 0; function && i < count; i++) {
		if (frames[i].function && !strcmp(frames[i].function, function))
			return true;
	}
	return false;
}

/* A helper from a header is the place only if the outcome is made inside it too. */
void citation_find(const struct spot *spot, const struct outcome *outcome,
		   struct citation *citation)
{
	struct image *image = spot->function->image;
	struct source_frame made[SOURCE_FRAMES_MAX];
	size_t made_count = image_source_at(image, outcome->origin->instruction.address, made);

	citation->count =
		image_source_at(image, spot->point->instruction.address, citation->frames);
	for (citation->chosen = 0; citation->chosen + 1 < citation->count; citation->chosen++) {
		const struct source_frame *frame = &citation->frames[citation->chosen];

		if (frame->path && frame->line &&
		    (!is_header(frame->path) || (outcome->origin != spot->point &&
						 has_frame_in(made, made_count, frame->function))))
			break;
	}
	if (citation->count && !citation->frames[citation->chosen].line)
		citation->count = 0;
}

/* The instruction that is sure to have run just before, or NULL. */
static const struct point *previous(const struct code *code, const struct point *point)
{
	return point > code->points.items && !point->is_jumped_to && point[-1].next == point
		       ? point - 1
		       : NULL;
}

const struct point *comparison_before(const struct code *code, const struct point *test)
{
	const struct point *point = test->instruction.is_conditional ? previous(code, test) : NULL;

	while (point && !point->instruction.sets_flags &&
	       point->instruction.control != CONTROL_CALL)
		point = previous(code, point);
	return point && point->instruction.sets_flags ? point : NULL;
}

void citation_of_test(const struct spot *test, const struct outcome *outcome,
		      struct citation *citation)
{
	struct spot comparison = { test->function,
				   comparison_before(test->function->code, test->point) };

	citation_find(test, outcome, citation);
	if (comparison.point &&
	    (!citation->count || test->point->instruction.operation == OPERATION_SELECT))
		citation_find(&comparison, outcome, citation);
}

const struct point *tested_call(const struct code *code, const struct point *test)
{
	const struct point *point = comparison_before(code, test);

	if (!point || point->instruction.left.kind != OPERAND_REGISTER)
		return NULL;
	for (int reg = point->instruction.left.reg; (point = previous(code, point));) {
		const struct instruction *instruction = &point->instruction;
		bool is_copy = instruction->operation == OPERATION_MOVE ||
			       instruction->operation == OPERATION_EXTEND;

		if (instruction->control == CONTROL_CALL && reg == code->decoder->result_register &&
		    !point->keeps_result)
			return point;
		if (!(instruction->writes >> reg & 1))
			continue;
		if (!is_copy || instruction->left.kind != OPERAND_REGISTER)
			break;
		reg = instruction->left.reg;
	}
	return NULL;
}

struct search {
	struct arena *arena;
	struct spot spot;
	local_list locals;
	witness_list *witnesses;
};

/* A variable, or a member that has been reached from one. */
struct access {
	struct witness witness;
	bool is_address;
	unsigned shift; /* of a bit-field, whose width is then in witness.bits */
};

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
	return number;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	return local_type(&(struct local){ .die = *die }, type);
}

static bool find_member(Dwarf_Die *record, const char *name, unsigned depth, Dwarf_Die *member,
			uint64_t *bit_offset)
{
	Dwarf_Die die, inner;

	if (depth > MAX_ANONYMOUS_DEPTH || dwarf_child(record, &die))
		return false;
	do {
		const char *own = dwarf_tag(&die) == DW_TAG_member ? dwarf_diename(&die) : "";

		*member = die;
		if (own ? strcmp(own, name)
			: !type_of(&die, &inner) ||
				    !find_member(&inner, name, depth + 1, member, bit_offset))
			continue;
		*bit_offset += 8 * number_of(&die, DW_AT_data_member_location) +
			       number_of(&die, DW_AT_data_bit_offset);
		return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static bool enter_member(const struct search *search, struct access *access, bool through_pointer,
			 const char *name)
{
	const struct image *image = search->spot.function->image;
	struct witness *witness = &access->witness;
	Dwarf_Die record = witness->type, member;
	uint64_t bit_offset = 0;

	if (through_pointer
		    ? dwarf_tag(&record) != DW_TAG_pointer_type || !type_of(&witness->type, &record)
		    : !access->is_address && !witness->absence)
		return false;
	if (!find_member(&record, name, 0, &member, &bit_offset) ||
	    !type_of(&member, &witness->type))
		return false;
	witness->bits = number_of(&member, DW_AT_bit_size);
	if (witness->bits && image->is_big_endian)
		return false;
	/* Before version 5, DWARF counts from the top of the field's storage unit. */
	if (dwarf_hasattr(&member, DW_AT_bit_offset))
		bit_offset += 8 * number_of(&member, DW_AT_byte_size) -
			      number_of(&member, DW_AT_bit_offset) - witness->bits;
	if (through_pointer && access->is_address)
		formula_push(&witness->formula, TERM_LOAD, image->decoder->word_size);
	formula_apply(&witness->formula, OPERATION_ADD, bit_offset / 8);
	access->shift = bit_offset % 8;
	access->is_address = true;
	return true;
}

static bool choose_style(struct witness *witness)
{
	Dwarf_Die *type = &witness->type;
	uint64_t encoding = number_of(type, DW_AT_encoding);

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

static void add(const struct search *search, const struct witness *witness)
{
	vec_for_each(known, search->witnesses) {
		if (!strcmp(known->name, witness->name))
			return;
	}
	if (search->witnesses->count < MAX_WITNESSES && witness->formula.count <= MAX_TERMS)
		vec_push_in(search->arena, search->witnesses, *witness);
}

static void add_if_scalar(const struct search *search, struct access *access)
{
	struct witness *witness = &access->witness;
	Dwarf_Word size;

	if (!choose_style(witness) || dwarf_aggregate_size(&witness->type, &size) || !size ||
	    size > sizeof(uint64_t))
		return;
	witness->bits = witness->bits ?: 8 * size;
	size = next_power_of_two((access->shift + witness->bits + 7) / 8);
	if (size > sizeof(uint64_t))
		return;
	if (access->is_address)
		formula_push(&witness->formula, TERM_LOAD, size);
	formula_apply(&witness->formula, OPERATION_SHIFT_RIGHT, access->shift);
	add(search, witness);
}

static bool start_access(const struct search *search, const struct local *local,
			 struct access *access)
{
	*access = (struct access){ .witness.name = local->name };
	access->witness.absence =
		local_locate(local, &search->spot, &access->witness.formula, &access->is_address);
	return local_type(local, &access->witness.type);
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

/* `text` is a variable's name with the members that follow it. */
static void add_mentioned(const struct search *search, const char *text)
{
	const char *rest = text + word_length(text);
	struct access access = { 0 };
	bool is_known = false;

	vec_for_each(local, &search->locals) {
		if (!is_known && !strncmp(local->name, text, rest - text) &&
		    !local->name[rest - text])
			is_known = start_access(search, local, &access);
	}
	while (is_known && *rest) {
		bool through_pointer = *rest == '-';
		const char *name = rest + 1 + through_pointer;

		rest = name + word_length(name);
		is_known = enter_member(search, &access, through_pointer,
					arena_strndup(search->arena, name, rest - name));
	}
	access.witness.name = text;
	if (is_known)
		add_if_scalar(search, &access);
}

static void add_from_line(const struct search *search, const char *line)
{
	for (const char *at = line; *at && strncmp(at, "/*", 2) && strncmp(at, "//", 2);) {
		const char *end = at + word_length(at);

		if (end == at) {
			at = *at == '"' ? (strchr(at + 1, '"') ?: at) + 1 : at + 1;
			continue;
		}
		for (size_t link; (link = *end == '.'             ? 1
					  : strncmp(end, "->", 2) ? 0
								  : 2) &&
				  word_length(end + link);)
			end += link + word_length(end + link);
		if (at == line ||
		    (at[-1] != '.' && (at[-1] != '>' || at == line + 1 || at[-2] != '-')))
			add_mentioned(search, arena_strndup(search->arena, at, end - at));
		at = end;
	}
}

static void add_all_of_frame(const struct search *search, unsigned frame)
{
	struct access access;

	vec_for_each(local, &search->locals) {
		if (local->frame == frame && start_access(search, local, &access) &&
		    !access.witness.absence)
			add_if_scalar(search, &access);
	}
}

/* An operand of the comparison, if it still has the value that was compared. */
static void add_operand(const struct search *search, const struct point *comparison,
			const struct operand *operand)
{
	const struct decoder *decoder = search->spot.function->image->decoder;
	struct witness witness = { .style = STYLE_REGISTER, .bits = 8 * operand->size };

	if (!formula_push_operand(&witness.formula, operand))
		return;
	for (const struct point *point = comparison + 1; point < search->spot.point; point++) {
		if (point->instruction.writes >> operand->reg & 1 ||
		    (operand->kind == OPERAND_MEMORY && point->instruction.stack_change))
			return;
	}
	witness.name = register_name(decoder, operand->reg);
	if (operand->kind == OPERAND_MEMORY)
		witness.name = arena_printf(search->arena, "[%s%c0x%" PRIx64 "]", witness.name,
					    operand->value < 0 ? '-' : '+',
					    (uint64_t)llabs(operand->value));
	add(search, &witness);
}

static void add_registers(const struct search *search)
{
	const struct point *test = search->spot.point;
	const struct point *comparison = comparison_before(search->spot.function->code, test);

	if (!comparison) {
		add_operand(search, test, &test->instruction.left);
		return;
	}
	add_operand(search, comparison,
		    comparison->instruction.left.kind ? &comparison->instruction.left
						      : &comparison->instruction.to);
	add_operand(search, comparison, &comparison->instruction.right);
}

void witnesses_find(struct arena *arena, struct sources *sources, const struct spot *test,
		    const struct citation *citation, witness_list *witnesses)
{
	struct search search = { arena, *test, .witnesses = witnesses };
	const struct source_frame *frame = &citation->frames[citation->chosen];
	bool is_enough = false;

	if (citation->count) {
		search.spot.inlined = frame->function;
		locals_at(arena, &search.spot, &search.locals);
		add_from_line(&search, sources_line(sources, frame) ?: "");
		if (!witnesses->count && search.locals.count)
			add_all_of_frame(&search, search.locals.items[0].frame);
		is_enough = witnesses->count;
	}
	vec_for_each(witness, witnesses)
		is_enough &= !witness->absence;
	if (!is_enough)
		add_registers(&search);
}

static const char *enumerator_name(Dwarf_Die type, uint64_t value, uint64_t mask)
{
	Dwarf_Die die;

	if (dwarf_tag(&type) != DW_TAG_enumeration_type || dwarf_child(&type, &die))
		return NULL;
	do {
		if ((number_of(&die, DW_AT_const_value) & mask) == value)
			return dwarf_diename(&die);
	} while (!dwarf_siblingof(&die, &die));
	return NULL;
}

void witness_print(struct text *out, const struct witness *witness, uint64_t value)
{
	unsigned spare = 64 - witness->bits;
	uint64_t bits = value << spare >> spare;
	int64_t number = (int64_t)(value << spare) >> spare;
	const char *name = witness->style == STYLE_REGISTER
				   ? NULL
				   : enumerator_name(witness->type, bits, UINT64_MAX >> spare);

	if (name)
		text_puts(out, name);
	else if (witness->style == STYLE_SIGNED ||
		 (witness->style == STYLE_REGISTER && witness->bits >= 32 && number < 0 &&
		  number >= -MAX_ERRNO))
		text_printf(out, "%" PRId64, number);
	else if (witness->style == STYLE_POINTER ||
		 bits > (witness->style == STYLE_REGISTER ? UINT16_MAX : UINT32_MAX))
		text_printf(out, "0x%" PRIx64, bits);
	else
		text_printf(out, "%" PRIu64, bits);
}

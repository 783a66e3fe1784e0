#include "inspect/witness.h"

#include <dwarf.h>
#include <inttypes.h>

#include "flow/select.h"

enum {
	MAX_UNMENTIONED = 8,
	MAX_WITNESSES = 24,
	MAX_ANONYMOUS_DEPTH = 8,
};

struct search {
	struct arena *arena;
	struct spot spot;
	local_list locals;
	witness_list *witnesses;
	const struct merged *merged;
	uint32_t test; /* the bit of the merged test that is being read */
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

static void add(const struct search *search, struct witness witness)
{
	vec_for_each(known, search->witnesses) {
		if (!strcmp(known->name, witness.name)) {
			known->tests |= search->test;
			return;
		}
	}
	witness.tests = search->test;
	if (search->witnesses->count < MAX_WITNESSES && witness.formula.count <= MAX_TERMS)
		vec_push_in(search->arena, search->witnesses, witness);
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
	add(search, *witness);
}

/* A parameter may live on as what it was at the entry, and merged tests change no variable. */
static void seek_earlier(const struct search *search, const struct local *local, bool has_members,
			 struct access *access)
{
	struct witness *witness = &access->witness;
	struct spot earlier = search->spot;

	if (!has_members && local_locate_at_entry(local, &search->spot, &witness->formula)) {
		witness->kept_at = spot_of_entry(earlier.function).point;
		witness->absence = NULL;
		access->is_address = false;
	}
	while (witness->absence && earlier.point-- > search->merged->start) {
		if (point_hazard(earlier.point, earlier.function->image->is_live) ||
		    local_locate(local, &earlier, &witness->formula, &access->is_address))
			continue;
		witness->kept_at = earlier.point;
		witness->absence = NULL;
	}
}

static bool start_access(const struct search *search, const struct local *local, bool has_members,
			 struct access *access)
{
	*access = (struct access){ .witness.name = local->name };
	access->witness.absence =
		local_locate(local, &search->spot, &access->witness.formula, &access->is_address);
	if (access->witness.absence)
		seek_earlier(search, local, has_members, access);
	return local_type(local, &access->witness.type);
}

static bool find_enumerator(Dwarf_Die *parent, const char *name, Dwarf_Die *enumerator)
{
	Dwarf_Die die;

	if (dwarf_child(parent, &die))
		return false;
	do {
		*enumerator = die;
		if (dwarf_tag(&die) == DW_TAG_enumerator
			    ? !strcmp(dwarf_diename(&die) ?: "", name)
			    : dwarf_tag(parent) != DW_TAG_enumeration_type &&
				      dwarf_tag(&die) == DW_TAG_enumeration_type &&
				      find_enumerator(&die, name, enumerator))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static void add_enumerator(const struct search *search, const char *name)
{
	struct witness witness = { name, .style = STYLE_ENUMERATOR, .bits = 32 };
	Dwarf_Die unit, enumerator;

	if (!search->locals.count ||
	    !dwarf_diecu(&search->locals.items[0].die, &unit, NULL, NULL) ||
	    !find_enumerator(&unit, name, &enumerator))
		return;

	uint64_t value = number_of(&enumerator, DW_AT_const_value);

	formula_push(&witness.formula, TERM_CONSTANT, (int64_t)value);
	if ((int64_t)value == (int32_t)value)
		add(search, witness);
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
			is_known = start_access(search, local, *rest, &access);
	}
	if (!is_known && search->merged->tests.count)
		add_enumerator(search, text);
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
		const char *end = at + access_length(at);

		if (end == at) {
			at = *at == '"' ? (strchr(at + 1, '"') ?: at) + 1 : at + 1;
			continue;
		}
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
		if (local->frame == frame && search->witnesses->count < MAX_UNMENTIONED &&
		    start_access(search, local, false, &access) && !access.witness.absence)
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
	add(search, witness);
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

static void add_variables(struct search *search, struct sources *sources,
			  const struct source_frame *frame)
{
	const source_test_list *tests = &search->merged->tests;

	search->spot.inlined = frame->function;
	locals_at(search->arena, &search->spot, &search->locals);
	for (size_t i = 0; i < tests->count; i++) {
		search->test = 1U << i;
		add_from_line(search, tests->items[i].condition);
	}
	search->test = UINT32_MAX;
	if (!tests->count)
		add_from_line(search, sources_line(sources, frame) ?: "");
	if (!search->witnesses->count && search->locals.count)
		add_all_of_frame(search, search->locals.items[0].frame);
}

void witnesses_find(struct arena *arena, struct sources *sources, const struct spot *test,
		    const struct citation *citation, const struct merged *merged,
		    witness_list *witnesses)
{
	struct search search = { arena, *test, .witnesses = witnesses, merged, UINT32_MAX };
	bool lacks_any = false;

	if (citation->count)
		add_variables(&search, sources, &citation->frames[citation->chosen]);
	vec_for_each(witness, witnesses)
		lacks_any |= witness->absence != NULL;
	if (lacks_any || !witnesses->count)
		add_registers(&search);
}

struct number witness_number(const struct witness *witness, uint64_t value)
{
	unsigned spare = 64 - witness->bits;
	bool is_signed = witness->style == STYLE_SIGNED || witness->style == STYLE_ENUMERATOR;

	return (struct number){ true, witness->bits > 32, !is_signed && witness->bits >= 32,
				is_signed ? (uint64_t)((int64_t)(value << spare) >> spare)
					  : value << spare >> spare };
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

#include "command/why/watched_value.h"

#include <ctype.h>
#include <inttypes.h>

#include "command/why/access.h"
#include "flow/definitions.h"

enum {
	MAX_UNMENTIONED = 8,
	MAX_WATCHED_VALUES = 24,
};

struct value_search {
	struct arena *arena;
	struct access_scope scope;
	watched_value_list *watched_values;
	uint32_t test; /* the bit of the merged test that is being read */
};

static void add(const struct value_search *search, struct watched_value watched)
{
	vec_for_each(known, search->watched_values) {
		if (!strcmp(known->name, watched.name)) {
			known->tests |= search->test;
			return;
		}
	}
	watched.tests = search->test;
	if (search->watched_values->count < MAX_WATCHED_VALUES && watched.expr.count <= MAX_TERMS)
		vec_push_in(search->arena, search->watched_values, watched);
}

static void add_enumerator(const struct value_search *search, const char *name)
{
	struct watched_value watched = { name, .style = STYLE_ENUMERATOR, .bits = 32 };
	int64_t value;

	if (!search->scope.locals.count ||
	    !enumerator_near(search->scope.locals.items, name, &value))
		return;
	location_expr_push(&watched.expr, TERM_CONSTANT, value);
	if (value == (int32_t)value)
		add(search, watched);
}

/* As in `flags & O_DIRECT`, `mode & ~0x3` or `state & (BUSY | DEAD)`. */
static bool is_masked(const char *after)
{
	after += strspn(after, " ");
	if (*after != '&')
		return false;
	after += 1 + strspn(after + 1, " ~(");
	return isupper((unsigned char)*after) || !strncmp(after, "0x", 2);
}

static bool add_access(const struct value_search *search, const char *text, const char *end)
{
	struct watched_value watched;

	if (!access_read(&search->scope, arena_strndup(search->arena, text, end - text), &watched))
		return false;
	watched.is_mask = is_masked(end);
	add(search, watched);
	return true;
}

/* A star that neither multiplies nor declares, before a pointer that the line does not move. */
static bool is_dereferenced(const char *line, const char *name, const char *end)
{
	const char *before = name - 1;

	if (name == line || *before != '*' || !strncmp(end, "++", 2) || !strncmp(end, "--", 2))
		return false;
	while (before > line && before[-1] == ' ')
		before--;
	return before == line || strchr("(!&|=<>,?:+-~", before[-1]);
}

static void add_mentioned(const struct value_search *search, const char *line, const char *name,
			  const char *end)
{
	if (!(is_dereferenced(line, name, end) && add_access(search, name - 1, end)) &&
	    !add_access(search, name, end) && search->scope.merged->tests.count)
		add_enumerator(search, arena_strndup(search->arena, name, end - name));
	for (const char *at = name; (at = memchr(at, '[', end - at)); at++)
		add_access(search, at + 1, strchr(at, ']'));
}

static void add_from_line(const struct value_search *search, const char *line)
{
	for (const char *at = line; *at && strncmp(at, "/*", 2) && strncmp(at, "//", 2);) {
		const char *end = at + access_length(at);

		if (end == at) {
			at = *at == '"' ? (strchr(at + 1, '"') ?: at) + 1 : at + 1;
			continue;
		}

		bool is_member = at > line && (at[-1] == '.' ||
					       (at[-1] == '>' && at > line + 1 && at[-2] == '-'));
		bool is_called = end == at + word_length(at) && end[strspn(end, " ")] == '(';

		if (!is_member && !is_called)
			add_mentioned(search, line, at, end);
		at = end;
	}
}

static void add_all_of_frame(const struct value_search *search, unsigned frame)
{
	struct watched_value watched;

	vec_for_each(local, &search->scope.locals) {
		if (local->frame == frame && search->watched_values->count < MAX_UNMENTIONED &&
		    access_read(&search->scope, local->name, &watched) && !watched.absence)
			add(search, watched);
	}
}

static bool survives_until(const struct operand *operand, const struct cfg_node *comparison,
			   const struct cfg_node *test)
{
	for (const struct cfg_node *node = comparison + 1; node < test; node++) {
		if (node->instruction.writes >> operand->reg & 1 ||
		    (operand->kind == OPERAND_MEMORY && node->instruction.stack_change))
			return false;
	}
	return true;
}

static void add_operand(const struct value_search *search, const struct cfg_node *comparison,
			const struct operand *operand)
{
	const struct decoder *decoder = search->scope.insn.function->module->decoder;
	struct watched_value watched = { .style = STYLE_REGISTER, .bits = 8 * operand->size };

	if (!location_expr_push_operand(&watched.expr, operand) ||
	    !survives_until(operand, comparison, search->scope.insn.node))
		return;
	watched.name = register_name(decoder, operand->reg);
	if (operand->kind == OPERAND_MEMORY)
		watched.name = arena_printf(search->arena, "[%s%c0x%" PRIx64 "]", watched.name,
					    operand->value < 0 ? '-' : '+',
					    (uint64_t)llabs(operand->value));
	add(search, watched);
}

static void add_registers(const struct value_search *search)
{
	const struct cfg_node *test = search->scope.insn.node;
	const struct cfg_node *comparison =
		comparison_before(search->scope.insn.function->cfg, test);

	if (!comparison) {
		add_operand(search, test, &test->instruction.left);
		return;
	}
	add_operand(search, comparison,
		    comparison->instruction.left.kind ? &comparison->instruction.left
						      : &comparison->instruction.to);
	add_operand(search, comparison, &comparison->instruction.right);
}

static void add_variables(struct value_search *search, struct source_cache *sources,
			  const struct source_frame *frame)
{
	const source_test_list *tests = &search->scope.merged->tests;

	search->scope.insn.inlined = frame->function;
	locals_at(search->arena, &search->scope.insn, &search->scope.locals);
	for (size_t i = 0; i < tests->count; i++) {
		search->test = 1U << i;
		add_from_line(search, tests->items[i].condition);
	}
	search->test = UINT32_MAX;
	if (!tests->count)
		add_from_line(search, sources_line(sources, frame) ?: "");
	if (!search->watched_values->count && search->scope.locals.count)
		add_all_of_frame(search, search->scope.locals.items[0].frame);
}

void watched_values_find(struct arena *arena, struct type_store *types,
			 struct source_cache *sources, const struct insn_ref *test,
			 const struct inline_stack *inlines, const struct merged_tests *merged,
			 watched_value_list *watched_values)
{
	struct value_search search = {
		arena, { types, *test, merged }, watched_values, UINT32_MAX
	};
	bool lacks_any = false;

	if (inlines->count)
		add_variables(&search, sources, &inlines->frames[inlines->chosen]);
	vec_for_each(watched, watched_values)
		lacks_any |= watched->absence != NULL;
	if (lacks_any || !watched_values->count)
		add_registers(&search);
}

void watched_values_add_result(struct arena *arena, const struct insn_ref *test,
			       watched_value_list *watched_values)
{
	const struct cfg_node *comparison = comparison_before(test->function->cfg, test->node);
	const struct operand *left = comparison ? &comparison->instruction.left : NULL;
	AUTO_VEC definition_list definitions = { 0 };

	if (!left || left->kind != OPERAND_REGISTER || left->size < sizeof(int) ||
	    !instruction_compares(&comparison->instruction) ||
	    !survives_until(left, comparison, test->node))
		return;
	find_definitions(test->function->cfg, comparison, operand_registers(left), &definitions);
	vec_for_each(definition, &definitions) {
		struct watched_value watched = { "", .style = STYLE_RESULT,
						 .bits = 8 * left->size };

		if (definition->kind != DEFINED_BY_CALL)
			continue;
		location_expr_push_operand(&watched.expr, left);
		vec_push_in(arena, watched_values, watched);
		return;
	}
}

struct c_integer watched_value_number(const struct watched_value *watched, uint64_t value)
{
	unsigned spare = 64 - watched->bits;
	bool is_signed = watched->style == STYLE_SIGNED || watched->style >= STYLE_RESULT;

	return (struct c_integer){ true, watched->bits > 32, !is_signed && watched->bits >= 32,
				   is_signed ? (uint64_t)((int64_t)(value << spare) >> spare)
					     : value << spare >> spare };
}

static const char *enumerator_name(const struct type *type, uint64_t value, uint64_t mask)
{
	struct enumerator_list all =
		type->kind == TYPE_ENUM ? type_enumerators(type) : (struct enumerator_list){ 0 };

	for (size_t i = 0; i < all.count; i++) {
		if ((all.items[i].value & mask) == value)
			return all.items[i].name;
	}
	return NULL;
}

void watched_value_print(struct text *out, const struct watched_value *watched, uint64_t value)
{
	unsigned spare = 64 - watched->bits;
	uint64_t bits = value << spare >> spare;
	int64_t number = (int64_t)(value << spare) >> spare;
	const char *name = watched->style == STYLE_REGISTER
				   ? NULL
				   : enumerator_name(watched->type, bits, UINT64_MAX >> spare);

	if (name)
		text_puts(out, name);
	else if (watched->is_mask)
		text_printf(out, "%#" PRIx64, bits);
	else if (watched->style == STYLE_SIGNED || (watched->style == STYLE_REGISTER &&
						    watched->bits >= 32 && is_error_value(number)))
		text_printf(out, "%" PRId64, number);
	else if (watched->style == STYLE_POINTER ||
		 bits > (watched->style == STYLE_REGISTER ? UINT16_MAX : UINT32_MAX))
		text_printf(out, "0x%" PRIx64, bits);
	else
		text_printf(out, "%" PRIu64, bits);
}

#include "flow/select.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

enum name_form {
	FORM_NONE,
	FORM_GLOB,
	FORM_OFFSET,
	FORM_RANGE,
	FORM_ENTRY,
	FORM_RETURN,
	FORM_BRANCHES,
	FORM_CALLS,
	FORM_LINE,
};

struct insn_search {
	struct selector *selector;
	struct code_module *image;
	enum name_form form;
	uint64_t from, to; /* offsets, or a line */
	size_t file_length;
};

static bool is_glob(const char *pattern)
{
	return !*pattern || strpbrk(pattern, "*?[");
}

/* Returns what follows the number, or NULL. */
static const char *read_number(const char *text, unsigned base, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? (int)base : 16);
	return end == text || errno ? NULL : end;
}

static enum name_form parse_name(const char *name, unsigned base, struct insn_search *search)
{
	static const char *const words[] = { [FORM_ENTRY] = "entry",
					     [FORM_RETURN] = "return",
					     [FORM_BRANCHES] = "branches",
					     [FORM_CALLS] = "calls" };
	const char *rest = read_number(name, base, &search->from), *dash = strrchr(name, '-');

	if (is_glob(name))
		return FORM_GLOB;
	for (enum name_form form = FORM_ENTRY; form < ARRAY_SIZE(words); form++) {
		if (!strcmp(name, words[form]))
			return form;
	}
	if (rest && !*rest)
		return FORM_OFFSET;
	if (rest && rest == dash) {
		rest = read_number(dash + 1, base, &search->to);
		return rest && !*rest ? FORM_RANGE : FORM_NONE;
	}
	if (!dash || (strncmp(name, "line-", strlen("line-")) && !memchr(name, '.', dash - name)))
		return FORM_NONE;
	search->file_length = memchr(name, '.', dash - name) ? (size_t)(dash - name) : 0;
	rest = read_number(dash + 1, 10, &search->from);
	return rest && !*rest && search->from <= INT32_MAX ? FORM_LINE : FORM_NONE;
}

bool selector_accepts(const char *name, unsigned base)
{
	return parse_name(name, base, &(struct insn_search){ 0 });
}

const char *spot_name(const struct spot *spot)
{
	return arena_printf(&spot->function->image->arena, "%s+0x%" PRIx64,
			    spot->point->piece->name, point_offset(spot->point));
}

/* The kernel allows no probe on a landing pad. */
struct spot spot_of_entry(const struct code_function *function)
{
	const struct point *first = function->code->points.items;

	return (struct spot){ function, function->image->is_live && first->instruction.is_landing &&
							first->next
						? first->next
						: first };
}

static bool admit(const struct insn_search *search, const struct spot *spot)
{
	bool is_safe = !point_hazard(spot->point, search->image->is_live);

	if (is_safe)
		search->selector->spot_count++;
	else
		vec_push(&search->selector->skipped, *spot);
	return is_safe;
}

static void select_together(const struct insn_search *search, enum selection_kind kind,
			    const char *function, const spot_list *spots)
{
	struct arena *arena = &search->image->arena;
	struct selection selection = { kind, function,
				       arena_strdup(arena, search->selector->name) };

	vec_for_each(spot, spots) {
		if (admit(search, spot))
			vec_push_in(arena, &selection.spots, *spot);
	}
	if (selection.spots.count)
		vec_push(&search->selector->selections, selection);
}

static bool fits(const struct insn_search *search, const struct point *point, const char *name)
{
	const struct instruction *instruction = &point->instruction;

	switch (search->form) {
	case FORM_GLOB:
		return !*search->selector->name || !fnmatch(search->selector->name, name, 0);
	case FORM_RANGE:
		return point_offset(point) >= search->from && point_offset(point) <= search->to;
	case FORM_BRANCHES:
		return instruction_is_branch(instruction);
	case FORM_CALLS:
		return instruction->control == CONTROL_CALL;
	default:
		return true;
	}
}

static void select_if_fits(const struct insn_search *search, struct spot spot)
{
	struct arena *arena = &search->image->arena;
	char name[24];

	snprintf(name, sizeof(name), search->selector->base == 10 ? "%" PRIu64 : "%" PRIx64,
		 point_offset(spot.point));
	if ((point_is_filler(spot.point) && search->form != FORM_OFFSET) ||
	    !fits(search, spot.point, name) || !admit(search, &spot))
		return;

	struct selection selection = { SELECTION_INSTRUCTION, spot.point->piece->name,
				       arena_strdup(arena, name) };

	/* However it was chosen, it has the instruction's name, and so its variables too. */
	spot.inlined = NULL;
	vec_push_in(arena, &selection.spots, spot);
	vec_push(&search->selector->selections, selection);
}

static struct error *select_offset(const struct insn_search *search,
				   const struct code_function *function,
				   const struct code_piece *piece)
{
	struct spot spot = { function };

	TRY(code_find_offset(function->code, piece, search->from, &spot.point));

	const char *hazard = point_hazard(spot.point, search->image->is_live);

	if (hazard)
		return error_new("%s cannot be probed: it is %s", spot_name(&spot), hazard);
	select_if_fits(search, spot);
	return NULL;
}

/* The file that the function itself is written in, going by one of its instructions. */
static const char *own_file(const struct spot *spot)
{
	struct source_frame frames[SOURCE_FRAMES_MAX];
	size_t count =
		image_source_at(spot->function->image, spot->point->instruction.address, frames);

	for (size_t i = 0; i < count; i++) {
		if (i + 1 == count ||
		    (spot->inlined && !strcmp(frames[i].function ?: "", spot->inlined)))
			return frames[i].path;
	}
	return NULL;
}

static void find_line(const struct insn_search *search, const struct spot *sample, spot_list *spots)
{
	const char *file = search->file_length
				   ? arena_strndup(&search->image->arena, search->selector->name,
						   search->file_length)
				   : own_file(sample);

	if (file)
		function_find_line(sample->function, file, search->from, spots);
}

static void select_named(const struct insn_search *search, const struct code_function *function)
{
	struct arena *arena = &search->image->arena;
	struct spot entry = spot_of_entry(function);
	spot_list spots = { 0 };

	if (search->form == FORM_LINE)
		find_line(search, &entry, &spots);
	if (search->form == FORM_ENTRY)
		vec_push_in(arena, &spots, entry);
	vec_for_each(point, &function->code->points) {
		if (search->form == FORM_RETURN && point->exit)
			vec_push_in(arena, &spots, (struct spot){ function, point });
	}
	select_together(search,
			search->form == FORM_LINE    ? SELECTION_LINE
			: search->form == FORM_ENTRY ? SELECTION_ENTRY
						     : SELECTION_RETURN,
			function->code->pieces.items[0].name, &spots);
}

static struct error *search_function(const struct insn_search *search, const struct symbol *symbol)
{
	const struct code_function *function;

	TRY(image_function(search->image, symbol, &function));

	const struct point *start = code_point_at(function->code, symbol->address);

	if (!start)
		return error_new("%s does not start with an instruction", symbol->name);
	if (search->form == FORM_OFFSET)
		return select_offset(search, function, start->piece);
	if (search->form == FORM_ENTRY || search->form == FORM_RETURN ||
	    search->form == FORM_LINE) {
		select_named(search, function);
		return NULL;
	}
	vec_for_each(point, &function->code->points) {
		if (point->piece == start->piece ||
		    (search->form != FORM_RANGE && symbol == function->symbol))
			select_if_fits(search, (struct spot){ function, point });
	}
	return NULL;
}

/* An offset counts from one symbol, so it goes to the copies of f only if there is no f itself. */
static void prefer_exact(const struct insn_search *search, symbol_list *symbols)
{
	if (search->form != FORM_OFFSET && search->form != FORM_RANGE)
		return;
	vec_for_each(symbol, symbols) {
		if (!strcmp((*symbol)->name, search->selector->function)) {
			symbols->items[0] = *symbol;
			symbols->count = 1;
			return;
		}
	}
}

static struct error *search_symbols(const struct insn_search *search)
{
	struct selector *selector = search->selector;
	symbol_list symbols = { 0 };

	image_find(search->image, selector->function, &symbols);
	selector->found_function |= symbols.count > 0;
	prefer_exact(search, &symbols);
	for (size_t i = 0; i < symbols.count && selector->spot_count <= selector->limit; i++) {
		struct error *error = search_function(search, symbols.items[i]);

		if (error && (!is_glob(selector->function) || error->code))
			return error;
		error_free(error);
	}
	return NULL;
}

static void add_line_of_copy(const struct insn_search *search, const struct inlined_copy *copy,
			     spot_list *spots)
{
	spot_list in_function = { 0 };

	find_line(search, &copy->spots.items[0], &in_function);
	vec_for_each(spot, &copy->spots) {
		vec_for_each(start, &in_function) {
			if (start->point == spot->point)
				vec_push_in(&search->image->arena, spots, *spot);
		}
	}
}

static struct error *search_inlined(const struct insn_search *search)
{
	struct selector *selector = search->selector;
	inlined_list copies = { 0 };
	spot_list spots = { 0 };

	TRY(image_find_inlined(search->image, selector->function, &copies));
	if (!copies.count)
		return NULL;
	selector->found_function = true;
	if (search->form == FORM_OFFSET || search->form == FORM_RANGE ||
	    search->form == FORM_RETURN)
		return error_new("%s exists only inlined (as at %s), so it has no %s of its own",
				 selector->function, spot_name(&copies.items[0].entry),
				 search->form == FORM_RETURN ? "return" : "offsets");
	vec_for_each(copy, &copies) {
		if (search->form == FORM_ENTRY)
			vec_push_in(&search->image->arena, &spots, copy->entry);
		else if (search->form == FORM_LINE)
			add_line_of_copy(search, copy, &spots);
		for (size_t i = 0; search->form != FORM_ENTRY && search->form != FORM_LINE &&
				   i < copy->spots.count;
		     i++)
			select_if_fits(search, copy->spots.items[i]);
	}
	select_together(search, search->form == FORM_ENTRY ? SELECTION_ENTRY : SELECTION_LINE,
			copies.items[0].entry.inlined, &spots);
	return NULL;
}

struct error *selector_search(struct selector *selector, struct code_module *image)
{
	struct insn_search search = { selector, image };

	search.form = parse_name(selector->name, selector->base, &search);
	if (!search.form || (selector->search_inlined && is_glob(selector->function)))
		return NULL;
	if (search.form == FORM_RANGE && search.from > search.to)
		return error_new("the range %s ends before it starts", selector->name);
	return selector->search_inlined ? search_inlined(&search) : search_symbols(&search);
}

void selector_free(struct selector *selector)
{
	vec_free(&selector->selections);
	vec_free(&selector->skipped);
}

#include "flow/select.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "flow/excerpt.h"
#include "flow/go_call.h"

enum {
	OFFSET_NAME_SIZE = 24
};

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
	struct code_module *module;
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

static const char *const words[] = { [FORM_ENTRY] = "entry",
				     [FORM_RETURN] = "return",
				     [FORM_BRANCHES] = "branches",
				     [FORM_CALLS] = "calls" };

static enum name_form parse_name(const char *name, unsigned base, struct insn_search *search)
{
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

void selector_offer_names(struct suggestion *near)
{
	for (enum name_form form = FORM_ENTRY; form < ARRAY_SIZE(words); form++)
		suggestion_offer(near, words[form]);
}

const char *insn_ref_name(const struct insn_ref *insn)
{
	return arena_printf(&insn->function->module->arena, "%s+0x%" PRIx64,
			    insn->node->piece->name, cfg_node_offset(insn->node));
}

struct insn_ref function_entry_insn(const struct code_function *function)
{
	const struct cfg_node *first = function->cfg->nodes.items;

	if (function->entry)
		first = function->entry;
	else if (!function->module->is_live)
		first = go_after_stack_check(function->cfg)
				?: cfg_node_skip_hazards(first, UINT32_MAX);
	else if (first->instruction.is_landing && first->next)
		first = first->next; /* the kernel allows no probe on a landing pad */
	return (struct insn_ref){ function, first };
}

static bool admit(const struct insn_search *search, const struct insn_ref *insn)
{
	bool is_safe = !cfg_node_hazard(insn->node, search->module->is_live);

	if (is_safe)
		search->selector->insn_count++;
	else
		vec_push(&search->selector->skipped, *insn);
	return is_safe;
}

static void select_together(const struct insn_search *search, enum selection_kind kind,
			    const char *function, const insn_ref_list *insns)
{
	struct arena *arena = &search->module->arena;
	struct selection selection = { kind, function,
				       arena_strdup(arena, search->selector->name) };

	vec_for_each(insn, insns) {
		if (admit(search, insn))
			vec_push_in(arena, &selection.insns, *insn);
	}
	if (selection.insns.count)
		vec_push(&search->selector->selections, selection);
}

static void spell_offset(const struct insn_search *search, const struct cfg_node *node,
			 char name[static OFFSET_NAME_SIZE])
{
	snprintf(name, OFFSET_NAME_SIZE, search->selector->base == 10 ? "%" PRIu64 : "%" PRIx64,
		 cfg_node_offset(node));
}

static bool fits(const void *context, const struct cfg_node *node)
{
	const struct insn_search *search = context;
	const struct instruction *instruction = &node->instruction;
	char name[OFFSET_NAME_SIZE];

	switch (search->form) {
	case FORM_GLOB:
		spell_offset(search, node, name);
		return !*search->selector->name || !fnmatch(search->selector->name, name, 0);
	case FORM_OFFSET:
		return cfg_node_offset(node) == search->from;
	case FORM_RETURN:
		return node->exit;
	case FORM_RANGE:
		return cfg_node_offset(node) >= search->from && cfg_node_offset(node) <= search->to;
	case FORM_BRANCHES:
		return instruction_is_branch(instruction);
	case FORM_CALLS:
		return instruction->control == CONTROL_CALL;
	default:
		return true;
	}
}

static void select_if_fits(const struct insn_search *search, struct insn_ref insn)
{
	struct arena *arena = &search->module->arena;
	char name[OFFSET_NAME_SIZE];

	if ((cfg_node_is_filler(insn.node) && search->form != FORM_OFFSET) ||
	    !fits(search, insn.node) || !admit(search, &insn))
		return;
	spell_offset(search, insn.node, name);

	struct selection selection = { SELECTION_INSTRUCTION, insn.node->piece->name,
				       arena_strdup(arena, name) };

	/* The probe is named by offset, so its scope must not depend on how it was selected. */
	insn.inlined = NULL;
	vec_push_in(arena, &selection.insns, insn);
	vec_push(&search->selector->selections, selection);
}

static struct error *select_offset(const struct insn_search *search,
				   const struct code_function *function,
				   const struct code_piece *piece)
{
	struct insn_ref insn = { function };

	TRY(cfg_find_offset(function->cfg, piece, search->from, &insn.node));

	const char *hazard = cfg_node_hazard(insn.node, search->module->is_live);

	if (hazard)
		return error_new("%s cannot be probed: it is %s", insn_ref_name(&insn), hazard);
	select_if_fits(search, insn);
	return NULL;
}

/* The file that the function itself is written in, going by one of its instructions. */
static const char *own_file(const struct insn_ref *insn)
{
	struct source_frame frames[SOURCE_FRAMES_MAX];
	size_t count = code_module_source_at(insn->function->module,
					     insn->node->instruction.address, frames);

	for (size_t i = 0; i < count; i++) {
		if (i + 1 == count ||
		    (insn->inlined && !strcmp(frames[i].function ?: "", insn->inlined)))
			return frames[i].path;
	}
	return NULL;
}

static void find_line(const struct insn_search *search, const struct insn_ref *sample,
		      insn_ref_list *insns)
{
	const char *file = search->file_length
				   ? arena_strndup(&search->module->arena, search->selector->name,
						   search->file_length)
				   : own_file(sample);

	if (file)
		function_find_line(sample->function, file, search->from, insns);
}

static void select_named(const struct insn_search *search, const struct code_function *function)
{
	struct arena *arena = &search->module->arena;
	struct insn_ref entry = function_entry_insn(function);
	insn_ref_list insns = { 0 };

	if (search->form == FORM_LINE)
		find_line(search, &entry, &insns);
	if (search->form == FORM_ENTRY)
		vec_push_in(arena, &insns, entry);
	vec_for_each(node, &function->cfg->nodes) {
		if (search->form == FORM_RETURN && node->exit)
			vec_push_in(arena, &insns, (struct insn_ref){ function, node });
	}
	select_together(search,
			search->form == FORM_LINE    ? SELECTION_LINE
			: search->form == FORM_ENTRY ? SELECTION_ENTRY
						     : SELECTION_RETURN,
			function->cfg->pieces.items[0].name, &insns);
}

/* The start of a line is found by the edges, and an IFUNC's targets by all of its code. */
static struct error *read_function(const struct insn_search *search, const struct symbol *symbol,
				   const struct code_function **function)
{
	struct node_filter filter = { search->selector->name,
				      search->form == FORM_ENTRY ? NULL : fits, search };

	if (!is_glob(search->selector->function) || search->module->is_live ||
	    search->form == FORM_LINE || symbol->kind == SYMBOL_IFUNC)
		return code_module_function(search->module, symbol, function);
	return code_module_excerpt(search->module, symbol, &filter, function);
}

static struct error *search_function(const struct insn_search *search, const struct symbol *symbol)
{
	const struct code_function *function;

	TRY(read_function(search, symbol, &function));

	const struct cfg_node *start = cfg_node_at(function->cfg, symbol->address);

	if (!start)
		return error_new("%s does not start with an instruction", symbol->name);
	if (search->form == FORM_OFFSET)
		return select_offset(search, function, start->piece);
	if (search->form == FORM_ENTRY || search->form == FORM_RETURN ||
	    search->form == FORM_LINE) {
		select_named(search, function);
		return NULL;
	}
	vec_for_each(node, &function->cfg->nodes) {
		if (node->piece == start->piece ||
		    (search->form != FORM_RANGE && symbol == function->symbol))
			select_if_fits(search, (struct insn_ref){ function, node });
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

	code_module_find(search->module, selector->function, &symbols);
	selector->found_function |= symbols.count > 0;
	prefer_exact(search, &symbols);
	for (size_t i = 0; i < symbols.count && selector->insn_count <= selector->limit; i++) {
		struct error *error = search_function(search, symbols.items[i]);

		if (error && (!is_glob(selector->function) || error->code))
			return error;
		error_free(error);
	}
	return NULL;
}

static void add_line_of_copy(const struct insn_search *search, const struct inlined_copy *copy,
			     insn_ref_list *insns)
{
	insn_ref_list in_function = { 0 };

	find_line(search, &copy->insns.items[0], &in_function);
	vec_for_each(insn, &copy->insns) {
		vec_for_each(start, &in_function) {
			if (start->node == insn->node)
				vec_push_in(&search->module->arena, insns, *insn);
		}
	}
}

static struct error *search_inlined(const struct insn_search *search)
{
	struct selector *selector = search->selector;
	inlined_list copies = { 0 };
	insn_ref_list insns = { 0 };

	TRY(code_module_find_inlined(search->module, selector->function, &copies));
	if (!copies.count)
		return NULL;
	selector->found_function = true;
	if (search->form == FORM_OFFSET || search->form == FORM_RANGE ||
	    search->form == FORM_RETURN)
		return error_new("%s exists only inlined (as at %s), so it has no %s of its own",
				 selector->function, insn_ref_name(&copies.items[0].entry),
				 search->form == FORM_RETURN ? "return" : "offsets");
	vec_for_each(copy, &copies) {
		if (search->form == FORM_ENTRY)
			vec_push_in(&search->module->arena, &insns, copy->entry);
		else if (search->form == FORM_LINE)
			add_line_of_copy(search, copy, &insns);
		for (size_t i = 0; search->form != FORM_ENTRY && search->form != FORM_LINE &&
				   i < copy->insns.count;
		     i++)
			select_if_fits(search, copy->insns.items[i]);
	}
	select_together(search, search->form == FORM_ENTRY ? SELECTION_ENTRY : SELECTION_LINE,
			copies.items[0].entry.inlined, &insns);
	return NULL;
}

struct error *selector_search(struct selector *selector, struct code_module *module)
{
	struct insn_search search = { selector, module };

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

#include "flow/scope.h"

#include <dwarf.h>
#include <errno.h>

#include "elf/debug_info.h"

static bool is_function(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static bool is_scope(int tag)
{
	return is_function(tag) || tag == DW_TAG_lexical_block;
}

static bool may_hold_scopes(int tag)
{
	return is_scope(tag) || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type;
}

static bool descend(Dwarf_Die *parent, struct dwarf_scopes *scopes, unsigned depth)
{
	Dwarf_Die die;

	if (depth >= MAX_SCOPES || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		if (is_scope(tag) && dwarf_haspc(&die, scopes->address) > 0) {
			scopes->dies[scopes->count++] = die;
			descend(&die, scopes, depth + 1);
			return true;
		}
		if (may_hold_scopes(tag) && descend(&die, scopes, depth + 1))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

bool scopes_at(const struct insn_ref *insn, struct dwarf_scopes *scopes)
{
	struct code_module *module = insn->function->module;

	scopes->count = 0;
	if (!code_module_to_debug_address(module, insn->node->instruction.address,
					  &scopes->address))
		return false;

	Dwarf_Die *function = elf_file_function_at(code_module_debug_file(module), scopes->address);

	if (!function)
		return false;
	scopes->dies[scopes->count++] = *function;
	descend(scopes->dies, scopes, 1);
	return true;
}

static bool has_name(Dwarf_Die *die, const char *name)
{
	return !strcmp(dwarf_diename(die) ?: "", name);
}

const struct local_variable *local_named(const local_list *locals, const char *name)
{
	vec_for_each(local, locals) {
		if (!strcmp(local->name, name))
			return local;
	}
	return NULL;
}

static void add_children(struct arena *arena, Dwarf_Die *scope, unsigned frame, local_list *locals)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		const char *name = tag == DW_TAG_variable || tag == DW_TAG_formal_parameter
					   ? dwarf_diename(&die)
					   : NULL;

		if (name && !dwarf_hasattr(&die, DW_AT_declaration) && !local_named(locals, name))
			vec_push_in(arena, locals,
				    (struct local_variable){ name, frame,
							     tag == DW_TAG_formal_parameter, die });
	} while (!dwarf_siblingof(&die, &die));
}

/* A concrete DIE may omit optimised-out variables; its abstract origin lists them. */
static void add_scope(struct arena *arena, Dwarf_Die *scope, unsigned frame, local_list *locals)
{
	Dwarf_Attribute attribute;
	Dwarf_Die original;

	add_children(arena, scope, frame, locals);
	if (dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute), &original))
		add_children(arena, &original, frame, locals);
}

/* How many scopes lie inside the function that the instruction was chosen for. */
static size_t scopes_to_skip(const struct insn_ref *insn, struct dwarf_scopes *scopes)
{
	size_t skipped = 0;

	for (size_t i = scopes->count; insn->inlined && i--;) {
		if (!is_function(dwarf_tag(&scopes->dies[i])))
			continue;
		if (has_name(&scopes->dies[i], insn->inlined))
			return skipped;
		skipped = scopes->count - i;
	}
	return 0;
}

void locals_at(struct arena *arena, const struct insn_ref *insn, local_list *locals)
{
	struct dwarf_scopes scopes;
	unsigned frame = 0;

	if (!scopes_at(insn, &scopes))
		return;

	size_t visible = scopes.count - scopes_to_skip(insn, &scopes);

	for (size_t i = scopes.count; i--;) {
		if (i < visible)
			add_scope(arena, &scopes.dies[i], frame, locals);
		frame += is_function(dwarf_tag(&scopes.dies[i]));
	}
}

bool global_at(const struct insn_ref *insn, const char *name, struct local_variable *global)
{
	struct dwarf_scopes scopes;
	Dwarf_Die unit, die;

	if (!scopes_at(insn, &scopes) || !dwarf_diecu(scopes.dies, &unit, NULL, NULL) ||
	    dwarf_child(&unit, &die))
		return false;
	do {
		if (dwarf_tag(&die) == DW_TAG_variable && dwarf_hasattr(&die, DW_AT_location) &&
		    has_name(&die, name)) {
			*global = (struct local_variable){ dwarf_diename(&die), .die = die };
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static bool plain_type_of(Dwarf_Die die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}

bool local_type(const struct local_variable *local, Dwarf_Die *type)
{
	return plain_type_of(local->die, type);
}

unsigned local_scalar_size(const struct local_variable *local)
{
	Dwarf_Word size = 0;
	Dwarf_Die type;
	int tag = local_type(local, &type) ? dwarf_tag(&type) : DW_TAG_array_type;

	if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
	    tag == DW_TAG_array_type)
		return 0;
	dwarf_aggregate_size(&type, &size);
	return MIN(next_power_of_two(size), sizeof(uint64_t));
}

/* Looks among the children that have this tag, and in an enum among its enumerators. */
static bool find_enumerator(Dwarf_Die *parent, int tag, const char *name, int64_t *value)
{
	Dwarf_Attribute attribute;
	Dwarf_Die die;

	if (dwarf_child(parent, &die))
		return false;
	do {
		if (dwarf_tag(&die) != tag)
			continue;
		if (tag != DW_TAG_enumerator
			    ? find_enumerator(&die, DW_TAG_enumerator, name, value)
			    : has_name(&die, name) &&
				      !dwarf_formudata(
					      dwarf_attr(&die, DW_AT_const_value, &attribute),
					      (Dwarf_Word *)value))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

bool enumerator_near(const struct local_variable *local, const char *name, int64_t *value)
{
	Dwarf_Die die = local->die, unit;

	return dwarf_diecu(&die, &unit, NULL, NULL) &&
	       find_enumerator(&unit, DW_TAG_enumeration_type, name, value);
}

static int result_size(Dwarf_Die function)
{
	Dwarf_Die type, unit;
	Dwarf_Word size;

	/* An assembler describes its functions too, but knows nothing of their results. */
	if (dwarf_srclang(dwarf_diecu(&function, &unit, NULL, NULL)) == DW_LANG_Mips_Assembler)
		return -1;
	if (!plain_type_of(function, &type))
		return 0;
	return dwarf_aggregate_size(&type, &size) ? -1 : (int)MIN(size, INT32_MAX);
}

int function_result_size(const struct code_function *function)
{
	struct insn_ref entry = { function, function->cfg->nodes.items };
	struct dwarf_scopes scopes;

	return entry.node && scopes_at(&entry, &scopes) ? result_size(scopes.dies[0]) : -1;
}

int frame_result_size(const struct insn_ref *insn, size_t frame)
{
	struct dwarf_scopes scopes;

	scopes_at(insn, &scopes);
	for (size_t i = scopes.count; i--;) {
		if (is_function(dwarf_tag(&scopes.dies[i])) && !frame--)
			return result_size(scopes.dies[i]);
	}
	return -1;
}

struct inlined_search {
	struct code_module *module;
	const char *name;
	inlined_list *copies;
};

static bool insn_ref_at(struct code_module *module, uint64_t in_file, struct insn_ref *insn)
{
	uint64_t address;

	if (!code_module_from_debug_address(module, in_file, &address))
		return false;

	/* The code may have been discarded, by the linker or after the kernel started. */
	struct error *error = code_module_function_around(module, address, &insn->function);

	insn->node = error ? NULL : cfg_node_at(insn->function->cfg, address);
	error_free(error);
	return insn->node;
}

static void add_copy(const struct inlined_search *search, Dwarf_Die *die)
{
	struct code_module *module = search->module;
	struct inlined_copy copy = { .entry.inlined = search->name };
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct insn_ref insn = { .inlined = search->name };

		if (start >= end || !insn_ref_at(module, start, &insn))
			continue;

		const struct cfg_node *first = insn.node,
				      *last = &vec_last(&insn.function->cfg->nodes);

		for (; insn.node <= last &&
		       insn.node->instruction.address - first->instruction.address < end - start;
		     insn.node++)
			vec_push_in(&module->arena, &copy.insns, insn);
	}
	if (!copy.insns.count)
		return;
	if (dwarf_entrypc(die, &start) || !insn_ref_at(module, start, &copy.entry))
		copy.entry = copy.insns.items[0];
	vec_push_in(&module->arena, search->copies, copy);
}

static void search_below(const struct inlined_search *search, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	if (depth >= MAX_SCOPES || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && has_name(&die, search->name))
			add_copy(search, &die);
		if (is_scope(tag) || tag == DW_TAG_namespace)
			search_below(search, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

struct error *code_module_find_inlined(struct code_module *module, const char *name,
				       inlined_list *copies)
{
	struct inlined_search search = { module, arena_strdup(&module->arena, name), copies };
	struct elf_file *file = code_module_debug_file(module);
	Dwarf *dwarf = NULL;
	Dwarf_Die root;
	struct error *error = file ? elf_file_dwarf(file, &dwarf) : NULL;

	if (error && error->code != ENODATA)
		return error;
	error_free(error);
	for (Dwarf_CU *unit = NULL;
	     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);)
		search_below(&search, &root, 0);
	return NULL;
}

void function_find_inlined(const struct code_function *function, inlined_list *copies)
{
	struct insn_ref entry = { function, function->cfg->nodes.items };
	struct dwarf_scopes scopes;
	Dwarf_Die unit;

	if (entry.node && scopes_at(&entry, &scopes) &&
	    dwarf_hasattr(scopes.dies, DW_AT_abstract_origin) && dwarf_diename(scopes.dies) &&
	    dwarf_diecu(scopes.dies, &unit, NULL, NULL))
		search_below(&(struct inlined_search){ function->module, dwarf_diename(scopes.dies),
						       copies },
			     &unit, 0);
}

static bool ends_path(const char *path, const char *end)
{
	size_t extra = strlen(path) - strlen(end);

	return strlen(path) >= strlen(end) && !strcmp(path + extra, end) &&
	       (!extra || path[extra - 1] == '/');
}

static bool starts_line(Dwarf_Line *row, const char *file, unsigned line)
{
	int number;
	bool is_statement, is_end;

	return !dwarf_lineno(row, &number) && number == (int)line &&
	       !dwarf_linebeginstatement(row, &is_statement) && is_statement &&
	       !dwarf_lineendsequence(row, &is_end) && !is_end &&
	       ends_path(dwarf_linesrc(row, NULL, NULL) ?: "", file);
}

/* Identifies the innermost inlined instance at the instruction. Never 0. */
static uint64_t copy_at(const struct insn_ref *insn)
{
	struct dwarf_scopes scopes;

	scopes_at(insn, &scopes);
	while (scopes.count && !is_function(dwarf_tag(&scopes.dies[scopes.count - 1])))
		scopes.count--;
	return scopes.count ? dwarf_dieoffset(&scopes.dies[scopes.count - 1]) : 1;
}

/* Of a line's statements, adds those reachable from the entry without passing another. */
static void add_first_reached(const struct code_function *function, uint64_t *copies, uint64_t copy,
			      insn_ref_list *insns)
{
	const struct cfg *cfg = function->cfg;
	AUTO_FREE bool *seen = xcalloc(cfg->nodes.count, sizeof(*seen));
	AUTO_VEC VEC(const struct cfg_node *) pending = { 0 };

	vec_push(&pending, cfg_node_at(cfg, function->symbol->address));
	while (pending.count) {
		const struct cfg_node *node = vec_pop(&pending);

		if (!node || seen[cfg_node_index(cfg, node)])
			continue;
		seen[cfg_node_index(cfg, node)] = true;
		if (copies[cfg_node_index(cfg, node)] == copy)
			continue;
		vec_push(&pending, node->next);
		vec_for_each(target, &node->jumps_to)
			vec_push(&pending, *target);
	}
	for (size_t i = 0; i < cfg->nodes.count; i++) {
		if (copies[i] != copy)
			continue;
		if (seen[i] || !cfg->nodes.items[i].is_reached)
			vec_push_in(&function->module->arena, insns,
				    (struct insn_ref){ function, &cfg->nodes.items[i] });
		copies[i] = 0;
	}
}

void function_find_line(const struct code_function *function, const char *file, unsigned line,
			insn_ref_list *insns)
{
	const struct cfg *cfg = function->cfg;
	struct code_module *module = function->module;
	AUTO_FREE uint64_t *copies = xcalloc(cfg->nodes.count + 1, sizeof(*copies));
	Dwarf_Lines *rows = NULL;
	size_t count = 0;
	uint64_t address;

	if (!code_module_to_debug_address(module, function->symbol->address, &address) ||
	    dwarf_getsrclines(elf_file_unit_at(code_module_debug_file(module), address), &rows,
			      &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		struct insn_ref insn = { function };

		if (starts_line(row, file, line) && !dwarf_lineaddr(row, &address) &&
		    code_module_from_debug_address(module, address, &address) &&
		    (insn.node = cfg_node_at(cfg, address)))
			copies[cfg_node_index(cfg, insn.node)] = copy_at(&insn);
	}
	for (size_t i = 0; i < cfg->nodes.count; i++) {
		if (copies[i])
			add_first_reached(function, copies, copies[i], insns);
	}
}

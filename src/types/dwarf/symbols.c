/* Functions and variables. Only those that the linker kept are described. */
#include "types/dwarf/translate.h"

#define PER_CPU_SECTION ".data..percpu"

/* Attributes merged along a DIE's chain of origins. The nearest DIE wins. */
struct origins {
	const char *name, *linkage_name;
	struct die_ref type;
	bool external, prototyped, odd_convention;
};

static struct origins origins_of(const struct die *start)
{
	struct origins origins = { "", "" };
	struct die die = *start;
	unsigned hops = 0;

	do {
		if (!*origins.name)
			origins.name = die_string(&die, AT_NAME);
		if (!*origins.linkage_name)
			origins.linkage_name = die_string(&die, AT_LINKAGE_NAME);
		if (!origins.type.unit)
			origins.type = die_reference(&die, AT_TYPE);
		origins.external |= die_number(&die, AT_EXTERNAL);
		origins.prototyped |= die_number(&die, AT_PROTOTYPED);
		origins.odd_convention |= die_number(&die, AT_CONVENTION) == DW_CC_nocall;
	} while (die_follow_origin(&die, &hops));
	return origins;
}

bool is_clone_name(const char *symbol)
{
	static const char *const marks[] = { ".isra", ".constprop", ".part", ".cold",
					     ".specialized" };

	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
			size_t length = strlen(marks[i]);

			if (!strncmp(dot, marks[i], length) && (!dot[length] || dot[length] == '.'))
				return true;
		}
	}
	return false;
}

void linked_init(struct linked_symbols *linked, struct elf_file *elf)
{
	*linked = (struct linked_symbols){ .symbols = elf_file_symbols(elf) };
	vec_for_each(symbol, &linked->symbols->symbols) {
		if (symbol->kind != SYMBOL_FUNCTION || is_clone_name(symbol->name))
			continue;

		/* Link-time optimisation renames static functions, and leaves them whole. */
		const char *suffix =
			strstr(symbol->name, ".llvm.") ?: strstr(symbol->name, ".lto_priv.");
		AUTO_FREE char *stem =
			suffix ? allocated(strndup(symbol->name, suffix - symbol->name)) : NULL;

		pool_add_string(&linked->function_names, stem ?: symbol->name);
	}
}

/* The name under which a function can be traced, or "". */
static const char *linked_name(struct dwarf_translator *translator, const struct die *die,
			       const struct origins *origins)
{
	const struct linked_symbols *linked = translator->linked;
	bool is_c = language_is_c(translator->language);
	const char *first = is_c ? origins->name : origins->linkage_name;
	const char *second = is_c ? origins->linkage_name : origins->name;
	uint64_t address;
	bool placed = die_code_address(die, &address);

	if (!linked || !linked->symbols->symbols.count)
		return !placed ? "" : *first ? first : second;

	const struct symbol *symbol = placed ? symbol_at(linked->symbols, address) : NULL;

	if (symbol && is_clone_name(symbol->name) && translator->options->all_descriptions)
		return *first ? first : second;
	if (symbol && is_clone_name(symbol->name)) {
		omit(translator, OMIT_CLONE);
		return "";
	}
	if (pool_find_string(&linked->function_names, first))
		return first;
	return (is_c || !*first) && pool_find_string(&linked->function_names, second) ? second : "";
}

static void note_parameters(struct dwarf_translator *translator, const struct die *function)
{
	struct die child;
	int number = 0;

	if (!function->ref.unit->abbrevs->annotates)
		return;
	die_for_each_child(&child, function) {
		if (child.tag == DW_TAG_formal_parameter)
			record_notes(translator, &child, number++);
	}
}

uint32_t node_of_function(struct dwarf_translator *translator, const struct die *die)
{
	if (die_has(die, AT_DECLARATION))
		return 0;

	struct origins origins = origins_of(die);
	const char *name = linked_name(translator, die, &origins);
	bool wants_all = translator->options->all_descriptions;
	struct die source = *die;
	unsigned hops = 0;

	if (!*name)
		return 0;
	if (origins.odd_convention && !wants_all)
		return omit(translator, OMIT_CLONE);
	/* With -g1, every function appears to have no parameters and no result. */
	if (!wants_all && !translator->has_types && !origins.prototyped && !origins.type.unit &&
	    !die_has(die, AT_ORIGIN))
		return omit(translator, OMIT_UNTYPED_FUNCTION);

	/* A concrete instance may omit or reorder parameters, so use its abstract origin. */
	while (die_has(&source, AT_ORIGIN) && die_follow_origin(&source, &hops))
		continue;
	if (!source.tag)
		return 0;

	uint32_t prototype = node_of_prototype(translator, &source, origins.type, true);
	struct record_mark mark = record_begin(translator, name_of(translator, name), prototype);

	record_notes(translator, &source, -1);
	note_parameters(translator, &source);

	/* gcc gives no address to a function that it has merged with an identical one. */
	bool is_guess = !wants_all && !die_has(die, AT_LOW_PC) && !die_has(die, AT_RANGES);

	return record_end(translator, mark,
			  btf_info(BTF_KIND_FUNC,
				   origins.external ? BTF_FUNC_GLOBAL : BTF_FUNC_STATIC, is_guess));
}

/* Both a discarded variable and the first per-CPU one have address 0, so compare names too. */
static const struct symbol *object_at(const struct symbol_table *table, uint64_t address,
				      const struct origins *origins)
{
	const struct symbol *symbols = table->symbols.items;
	size_t low = 0, high = table->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < table->symbols.count && symbols[low].address == address; low++) {
		const struct symbol *symbol = &symbols[low];

		if (symbol->kind == SYMBOL_OBJECT && symbol->size &&
		    (strstr(symbol->name, origins->name) ||
		     !strcmp(symbol->name, origins->linkage_name)))
			return symbol;
	}
	return NULL;
}

static uint32_t variable_node(struct dwarf_translator *translator, const struct die *die,
			      const struct origins *origins)
{
	uint32_t type = node_at(translator, origins->type);

	if (!type)
		return 0;

	struct record_mark mark =
		record_begin(translator, qualified_name_of(translator, die), type);

	vec_push(&translator->words, origins->external ? BTF_VAR_GLOBAL_ALLOCATED : BTF_VAR_STATIC);
	record_notes(translator, die, -1);
	return record_end(translator, mark, btf_info(BTF_KIND_VAR, 0, false));
}

static bool is_thread_local(const struct die *die)
{
	struct reader expression = die_block(die, AT_LOCATION);
	unsigned first = reader_unsigned(&expression, 1);

	reader_seek(&expression, expression.size - 1);

	unsigned last = reader_unsigned(&expression, 1);

	return (first == DW_OP_const4u || first == DW_OP_const8u || first == DW_OP_constx ||
		first == DW_OP_GNU_const_index) &&
	       (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address);
}

/* A variable with an address becomes a section that holds it alone. */
uint32_t node_of_variable(struct dwarf_translator *translator, const struct die *die)
{
	bool wants_all = translator->options->variables == VARIABLES_ALL;
	uint64_t address;
	bool placed = die_data_address(die, &address);

	if (!placed && !(wants_all && is_thread_local(die)))
		return 0;

	struct origins origins = origins_of(die);

	if (!*origins.name)
		return 0;
	if (!placed || !translator->linked)
		return variable_node(translator, die, &origins);

	const struct symbol_table *symbols = translator->linked->symbols;
	const struct elf_section *section = elf_file_section_at(symbols->file, address);

	if (!section || section->size > UINT32_MAX ||
	    (!wants_all && strcmp(section->name, PER_CPU_SECTION)))
		return 0;

	const struct symbol *symbol = object_at(symbols, address, &origins);
	uint32_t variable = symbol ? variable_node(translator, die, &origins) : 0;

	if (!variable)
		return 0;

	struct record_mark mark =
		record_begin(translator, name_of(translator, section->name), section->size);

	vec_push(&translator->words, variable);
	vec_push(&translator->words, address - section->address);
	vec_push(&translator->words, MIN(symbol->size, section->address + section->size - address));
	return record_end(translator, mark, btf_info(BTF_KIND_DATASEC, 1, false));
}

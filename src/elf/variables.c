#include "elf/variables.h"

#include <dwarf.h>

#include "elf/debug_info.h"
#include "elf/symbols.h"

enum {
	DEEPEST_SCOPE = 64
};

struct variable_search {
	const char *name;
	bool in_functions;
	struct arena *arena;
	elf_variable_list *found;
	Dwarf_Die declaration; /* gives a type to a symbol whose own unit has no DWARF */
};

static bool is_called(const char *full, const char *name)
{
	static const char package[] = "main.";

	return full && (!strcmp(full, name) || (!strncmp(full, package, strlen(package)) &&
						!strcmp(full + strlen(package), name)));
}

static bool read_address(Dwarf_Attribute *location, const Dwarf_Op *op, uint64_t *address)
{
	Dwarf_Attribute entry;

	*address = op->number;
	if (op->atom == DW_OP_addrx)
		return !dwarf_getlocation_attr(location, op, &entry) &&
		       !dwarf_formaddr(&entry, address);
	return op->atom == DW_OP_addr;
}

static enum variable_place read_place(Dwarf_Die *die, uint64_t *value)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_attr(die, DW_AT_const_value, &attribute))
		return dwarf_formudata(&attribute, value) ? PLACE_NONE : PLACE_CONSTANT;
	if (!die_location_attribute(die, DW_AT_location, &attribute) ||
	    dwarf_getlocation(&attribute, &ops, &count) || !count)
		return PLACE_NONE;
	if (ops[count - 1].atom == DW_OP_form_tls_address ||
	    ops[count - 1].atom == DW_OP_GNU_push_tls_address)
		return PLACE_THREAD;

	/* The linker gives address 0 to what it discards. */
	if (!read_address(&attribute, ops, value) || !*value)
		return PLACE_NONE;
	if (count == 2 && ops[1].atom == DW_OP_plus_uconst)
		*value += ops[1].number;
	else if (count > 1)
		return PLACE_NONE;
	return PLACE_MEMORY;
}

static void add_variable(struct variable_search *search, struct elf_variable variable)
{
	vec_for_each(known, search->found) {
		if (known->place == variable.place && known->value == variable.value)
			return;
	}
	vec_push_in(search->arena, search->found, variable);
}

static void add_die(struct variable_search *search, Dwarf_Die *die, const Dwarf_Die *scope)
{
	struct elf_variable variable = { .is_external =
						 dwarf_hasattr_integrate(die, DW_AT_external),
					 .die = *die,
					 .scope = *scope };

	variable.place = read_place(die, &variable.value);
	if (variable.place == PLACE_NONE && variable.is_external)
		search->declaration = *die;
	else if (!search->in_functions || variable.place == PLACE_MEMORY ||
		 variable.place == PLACE_THREAD)
		add_variable(search, variable);
}

static void search_children(struct variable_search *search, Dwarf_Die *parent,
			    const Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die die;

	if (depth > DEEPEST_SCOPE || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable && is_called(dwarf_diename(&die), search->name))
			add_die(search, &die, scope);
		else if (tag == DW_TAG_namespace || tag == DW_TAG_lexical_block)
			search_children(search, &die, scope, depth + 1);
		else if (tag == DW_TAG_subprogram && search->in_functions)
			search_children(search, &die, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static void search_units(struct variable_search *search, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		search_children(search, &die, &die, 0);
}

static bool symbol_is_called(const struct symbol *symbol, const char *name)
{
	if (!strstr(symbol->name, name))
		return false;

	AUTO_FREE char *plain = demangle(symbol->name, false);
	const char *colon = plain ? strrchr(plain, ':') : NULL;

	return is_called(colon ? colon + 1 : plain ?: symbol->name, name);
}

static void search_symbols(struct variable_search *search, const struct symbol_table *table)
{
	vec_for_each(symbol, &table->symbols) {
		if (symbol->kind == SYMBOL_OBJECT && !symbol->obsolete &&
		    symbol_is_called(symbol, search->name))
			add_variable(search,
				     (struct elf_variable){ PLACE_MEMORY, symbol->address,
							    symbol->size, !symbol->local,
							    symbol->local ? (Dwarf_Die){ 0 }
									  : search->declaration });
	}
	vec_for_each(symbol, &table->thread_locals) {
		if (symbol_is_called(symbol, search->name))
			add_variable(search, (struct elf_variable){ PLACE_THREAD });
	}
}

void elf_file_variables(struct elf_file *file, const char *name, struct arena *arena,
			elf_variable_list *variables)
{
	struct variable_search search = { name, false, arena, variables };
	Dwarf *dwarf = NULL;

	error_free(elf_file_dwarf(file, &dwarf));
	search_units(&search, dwarf);
	search.in_functions = true;
	if (!variables->count && !search.declaration.addr)
		search_units(&search, dwarf);
	search_symbols(&search, elf_file_symbols(file));
}

bool elf_file_exports_variable(const struct elf_file *file, const char *name, uint64_t *address)
{
	const struct elf_section *section = elf_file_section_of_type(file, SHT_DYNSYM);
	Elf_Data *data = section ? elf_getdata(elf_getscn(file->elf, section->index), NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *own = elf_strptr(file->elf, section->link, symbol.st_name);

		*address = symbol.st_value;
		if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
		    own && !strcmp(own, name))
			return true;
	}
	return false;
}

/* Go writes a block where DWARF 4 has an exprloc, and libdw refuses it. Short ones are alike. */
bool die_location_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
	if (!dwarf_attr(die, name, attribute))
		return false;
	if (attribute->form == DW_FORM_block1 && *attribute->valp <= INT8_MAX)
		attribute->form = DW_FORM_exprloc;
	return true;
}

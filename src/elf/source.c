#include "elf/source.h"

#include <dwarf.h>
#include <errno.h>

#include "elf/debug_info.h"

#define NESTING_LIMIT 128

struct unit_range {
	uint64_t start, end;
	Dwarf_Die unit;
};

/* libdw's own look-up needs .debug_aranges, which clang does not write. */
struct source_index {
	VEC(struct unit_range) ranges;
	Dwarf_Die last_function; /* the outermost one that a look-up found */
};

/* The functions that hold an address, outermost first. */
struct inline_chain {
	Dwarf_Die functions[SOURCE_FRAMES_MAX];
	size_t count;
};

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void index_units(struct elf_file *file, Dwarf *dwarf)
{
	struct unit_range range;
	Dwarf_Addr base;

	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &range.unit, NULL);) {
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;) {
			/* The linker leaves code that it discarded at address 0. */
			if (range.start < range.end && (range.start || file->type == ET_REL))
				vec_push_in(&file->arena, &file->source_index->ranges, range);
		}
	}
	vec_sort(&file->source_index->ranges, compare_ranges);
}

static struct source_index *index_of(struct elf_file *file)
{
	Dwarf *dwarf;

	if (file->source_index)
		return file->source_index;
	file->source_index = arena_alloc(&file->arena, sizeof(*file->source_index));

	struct error *error = elf_file_dwarf(file, &dwarf);

	if (!error)
		index_units(file, dwarf);
	else if (error->code == ENODATA)
		error_free(error);
	else
		error_report(error_wrap(error, "warning"));
	return file->source_index;
}

static int compare_address(const void *key, const void *element)
{
	const struct unit_range *range = element;
	uint64_t address = *(const uint64_t *)key;

	return (address >= range->end) - (address < range->start);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block;
}

/* A lambda or a nested function lies outside the code of the function that declares it. */
static bool find_scopes(Dwarf_Die *parent, uint64_t address, struct inline_chain *scopes,
			unsigned depth)
{
	Dwarf_Die die;

	if (depth > NESTING_LIMIT || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);
		bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;

		if (is_function && dwarf_haspc(&die, address) > 0) {
			if (scopes->count < SOURCE_FRAMES_MAX)
				scopes->functions[scopes->count++] = die;
			find_scopes(&die, address, scopes, depth + 1);
			return true;
		}
		if (may_hold_functions(tag) && find_scopes(&die, address, scopes, depth + 1))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static const char *function_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *linkage =
		dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	/* In C, a linkage name is only an alias such as __GI_read. */
	if (linkage && (!strncmp(linkage, "_Z", 2) || !strncmp(linkage, "_R", 2)))
		return linkage;
	return dwarf_diename(function);
}

static Dwarf_Word number_or(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}

static void locate_address(Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number = 0, column = 0;

	dwarf_lineno(line, &number);
	dwarf_linecol(line, &column);
	frame->path = dwarf_linesrc(line, NULL, NULL);
	frame->line = number;
	frame->column = column;
}

static void locate_call(Dwarf_Die *unit, Dwarf_Die *inlined, struct source_frame *frame)
{
	Dwarf_Files *files;

	if (!dwarf_getsrcfiles(unit, &files, NULL))
		frame->path = dwarf_filesrc(files, number_or(inlined, DW_AT_call_file, UINT32_MAX),
					    NULL, NULL);
	frame->line = number_or(inlined, DW_AT_call_line, 0);
	frame->column = number_or(inlined, DW_AT_call_column, 0);
}

Dwarf_Die *elf_file_unit_at(struct elf_file *file, uint64_t address)
{
	const struct source_index *index = index_of(file);
	struct unit_range *range =
		index->ranges.count ? bsearch(&address, index->ranges.items, index->ranges.count,
					      sizeof(*range), compare_address)
				    : NULL;

	return range ? &range->unit : NULL;
}

/* Walking a unit's DIEs takes a millisecond, and look-ups come in runs within one function. */
Dwarf_Die *elf_file_function_at(struct elf_file *file, uint64_t address)
{
	Dwarf_Die *last = &index_of(file)->last_function, *unit = elf_file_unit_at(file, address);
	struct inline_chain scopes = { 0 };

	if (last->addr && dwarf_haspc(last, address) > 0)
		return last;
	if (!unit || !find_scopes(unit, address, &scopes, 0))
		return NULL;
	*last = scopes.functions[0];
	return last;
}

size_t elf_file_source_at(struct elf_file *file, uint64_t address,
			  struct source_frame frames[static SOURCE_FRAMES_MAX])
{
	Dwarf_Die *unit = elf_file_unit_at(file, address);
	struct inline_chain scopes = { 0 };
	Dwarf_Attribute attribute;

	if (!unit)
		return 0;

	Dwarf_Die *outermost = elf_file_function_at(file, address);

	if (outermost) {
		scopes.functions[scopes.count++] = *outermost;
		find_scopes(outermost, address, &scopes, 0);
	}

	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	struct source_frame blank = {
		.directory = directory, .process = file->process, .file = file, .unit = unit
	};

	frames[0] = blank;
	locate_address(unit, address, &frames[0]);
	for (size_t i = 0; i < scopes.count; i++) {
		Dwarf_Die *function = &scopes.functions[scopes.count - 1 - i];

		if (i) {
			frames[i] = blank;
			locate_call(unit, function + 1, &frames[i]);
		}
		frames[i].function = function_name(function);
	}
	return MAX(scopes.count, frames[0].path ? 1 : 0);
}

static int compare_lines(const void *left, const void *right)
{
	const struct declared_function *a = left, *b = right;

	return (a->line > b->line) - (a->line < b->line);
}

/* A function's concrete copies have no line of their own, and a prototype may be anywhere. */
void source_frame_list_functions(const struct source_frame *frame,
				 declared_function_list *functions)
{
	Dwarf_Die die;

	if (!frame->unit || dwarf_child(frame->unit, &die))
		return;
	do {
		bool is_definition = dwarf_tag(&die) == DW_TAG_subprogram &&
				     dwarf_hasattr(&die, DW_AT_name) &&
				     !dwarf_hasattr(&die, DW_AT_declaration) &&
				     !dwarf_hasattr(&die, DW_AT_artificial);
		struct declared_function function = { is_definition ? dwarf_diename(&die) : NULL,
						      is_definition
							      ? number_or(&die, DW_AT_decl_line, 0)
							      : 0 };

		if (function.name && function.line &&
		    !strcmp(dwarf_decl_file(&die) ?: "", frame->path))
			vec_push(functions, function);
	} while (!dwarf_siblingof(&die, &die));
	vec_sort(functions, compare_lines);
}
